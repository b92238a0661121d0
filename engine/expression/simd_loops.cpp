// This file is compiled once for each instruction set. It must use no inline function with external linkage, because
// the linker could then select this copy for a CPU that cannot run it.
#include "expression/simd.hpp"

#include "expression/simd_operations.hpp"

namespace orthant {
namespace {

// Adds or subtracts the product of the factors of `term` to the kCount vectors of `sums`.
template <bool kIsAdded, class Real, int kCount>
[[gnu::always_inline]] inline void accumulate_term(const TapeInstruction& term, const Real* workspace, int start,
                                                   Vector<Real> (&sums)[kCount]) {
  const auto get_row = [&](int k) {
    return reinterpret_cast<const Vector<Real>*>(workspace + kValuesPerDouble<Real> * term.operands[k] +
                                                 (start & term.masks[k]));
  };
  const auto* a = get_row(0);
  const auto* b = get_row(1);
  const auto* c = get_row(2);
  const auto accumulate = [&](auto get_a, auto get_b) {
#pragma GCC unroll 8
    for (int k = 0; k < kCount; ++k) sums[k] = kIsAdded ? sums[k] + get_a(k) * get_b(k) : sums[k] - get_a(k) * get_b(k);
  };
  if (term.fusion == TapeInstruction::Fusion::kScaledProduct)
    return accumulate([a, c](int k) { return a[k] * *c; }, [b](int k) { return b[k]; });
  // A broadcast factor is never the first, unless both are.
  if (term.masks[1] != 0) return accumulate([a](int k) { return a[k]; }, [b](int k) { return b[k]; });
  if (term.masks[0] != 0) return accumulate([a](int k) { return a[k]; }, [b](int) { return *b; });
  accumulate([a](int) { return *a; }, [b](int) { return *b; });
}

// The sums of a chunk of points stay in registers. The last chunk may extend beyond `count`, but not beyond the block.
template <class Real>
void run_sum_of_products(const TapeInstruction* instruction, Real* workspace, int count) {
  constexpr int kVectorCount = kVectorBytes == 64 ? 4 : 8;
  Real* const out = workspace + kValuesPerDouble<Real> * instruction->out;
  for (int start = 0; start < count; start += kVectorCount * kVectorBytes / sizeof(Real)) {
    Vector<Real> sums[kVectorCount] = {};
    for (const TapeInstruction* term = instruction + 1; term <= instruction + instruction->term_count; ++term) {
      if (term->op == Op::add) {
        accumulate_term<true>(*term, workspace, start, sums);
      } else {
        accumulate_term<false>(*term, workspace, start, sums);
      }
    }
#pragma GCC unroll 8
    for (int k = 0; k < kVectorCount; ++k) reinterpret_cast<Vector<Real>*>(out + start)[k] = sums[k];
  }
}

template <class Real>
[[gnu::noinline]] void run_tape(const TapeInstruction* instructions, int instruction_count, Real* workspace,
                                int count) {
  const auto get_row = [=](int offset) { return workspace + kValuesPerDouble<Real> * offset; };
  for (const TapeInstruction* instruction = instructions; instruction != instructions + instruction_count;
       instruction += 1 + instruction->term_count) {
    if (instruction->fusion == TapeInstruction::Fusion::kSumOfProducts) {
      run_sum_of_products(instruction, workspace, count);
      continue;
    }
    run_instruction<Real>(*instruction, {get_row(instruction->out),
                                         {get_row(instruction->operands[0]), get_row(instruction->operands[1]),
                                          get_row(instruction->operands[2])},
                                         {instruction->masks[0], instruction->masks[1], instruction->masks[2]},
                                         count});
  }
}

void run_in_double_precision(const TapeInstruction& instruction, const Operands<float>& operands) {
  constexpr int kRowSize = 2 * kSimdBlockSize;
  alignas(64) double rows[3 * kRowSize];
  for (int k = 0; k < 3; ++k) {
    for (int i = 0; i < operands.count; ++i) rows[k * kRowSize + i] = operands.in[k][i & operands.masks[k]];
  }
  const TapeInstruction widened = {instruction.op, instruction.fusion, 0, {0, kRowSize, 2 * kRowSize}, {-1, -1, -1}, 0};
  run_tape(&widened, 1, rows, operands.count);
  for (int i = 0; i < operands.count; ++i) operands.out[i] = static_cast<float>(rows[i]);
}

// Floats become subnormal in the tail of an ordinary peak, where many processors are a hundred times slower.
void run_single_precision_tape(const TapeInstruction* instructions, int instruction_count, float* workspace,
                               int count) {
#ifdef __AVX2__
  const unsigned control_bits = _mm_getcsr();
  _mm_setcsr(control_bits | _MM_FLUSH_ZERO_ON);
#endif
  run_tape(instructions, instruction_count, workspace, count);
#ifdef __AVX2__
  _mm_setcsr(control_bits);
#endif
}

constexpr int kChunkSize = 1 << kNetDigitBits;  // Every task has a multiple of this many points.

// Maps a chunk of `positions` through the `bins` of one axis.
template <class Real>
[[gnu::always_inline]] inline void map_chunk(const u32* positions, const BasicGridBin<Real>* __restrict bins,
                                             Real* __restrict out, Real* __restrict weights) {
#ifdef __AVX2__
  // Whole bins are loaded and transposed, which is faster than four gathers.
  alignas(64) u32 byte_offsets[kChunkSize];
  for (int i = 0; i < kChunkSize; ++i) byte_offsets[i] = to_bin_index(positions[i]) * sizeof(*bins);
  const auto get_bin = [&](int i) {
    return reinterpret_cast<const Real*>(reinterpret_cast<const char*>(bins) + byte_offsets[i]);
  };
  const auto map_points = [&](int start, int count, const auto& columns) {
#pragma omp simd
    for (int i = 0; i < count; ++i) {
      out[start + i] = map_through_bin<Real>(
          positions[start + i], {columns[0][i], columns[1][i], columns[2][i], columns[3][i]}, weights[start + i]);
    }
  };
  if constexpr (kIsSingle<Real>) {
    for (int start = 0; start < kChunkSize; start += 8) {
      __m256 rows[4];
      for (int i = 0; i < 4; ++i)
        rows[i] = _mm256_blend_ps(_mm256_castps128_ps256(_mm_load_ps(get_bin(start + i))),
                                  _mm256_broadcast_ps(reinterpret_cast<const __m128*>(get_bin(start + i + 4))), 0xf0);
      const __m256 low[2] = {_mm256_unpacklo_ps(rows[0], rows[1]), _mm256_unpacklo_ps(rows[2], rows[3])};
      const __m256 high[2] = {_mm256_unpackhi_ps(rows[0], rows[1]), _mm256_unpackhi_ps(rows[2], rows[3])};
      const Vector<float, 8> columns[4] = {
          _mm256_shuffle_ps(low[0], low[1], 0x44), _mm256_shuffle_ps(low[0], low[1], 0xee),
          _mm256_shuffle_ps(high[0], high[1], 0x44), _mm256_shuffle_ps(high[0], high[1], 0xee)};
      map_points(start, 8, columns);
    }
  } else {
    alignas(64) double columns[4][kChunkSize];
    for (int i = 0; i < kChunkSize; i += 4) {
      for (int column = 0; column < 4; column += 2) {
        const __m256d even = _mm256_loadu2_m128d(get_bin(i + 2) + column, get_bin(i) + column);
        const __m256d odd = _mm256_loadu2_m128d(get_bin(i + 3) + column, get_bin(i + 1) + column);
        _mm256_store_pd(columns[column] + i, _mm256_unpacklo_pd(even, odd));
        _mm256_store_pd(columns[column + 1] + i, _mm256_unpackhi_pd(even, odd));
      }
    }
    map_points(0, kChunkSize, columns);
  }
#else
  for (int i = 0; i < kChunkSize; ++i)
    out[i] = map_through_bin(positions[i], bins[to_bin_index(positions[i])], weights[i]);
#endif
}

template <Periodization kPeriodization, class Real>
void generate_periodized_coordinates(LatticePhase phase, u32 first, int axis, const BasicGridBin<Real>* __restrict grid,
                                     const NetAxis* __restrict net, Real* __restrict out, Real* __restrict weights,
                                     int count) {
  if constexpr (kPeriodization < Periodization::kNet && kPeriodization != Periodization::kTentGrid) {
    for (int i = 0; i < count; ++i)
      out[i] = compute_coordinate<kPeriodization>(phase, first + i, axis, grid, net, weights[i]);
  } else {
    alignas(64) u32 positions[kSimdBlockSize * kValuesPerDouble<Real>];
    if constexpr (kPeriodization == Periodization::kTentGrid) {
      for (int i = 0; i < count; ++i) positions[i] = compute_tent_position(phase, first + i);
    }
    // Only the lowest digit of a net's index varies within a chunk, so its entries are loaded as vectors.
    for (int start = 0; kPeriodization != Periodization::kTentGrid && start < count; start += kChunkSize) {
      const u32 base = phase.start ^ compute_net_position<kMaxNetPointBits / kNetDigitBits>(net[axis], first + start);
      for (int i = 0; i < kChunkSize; ++i) {
        if constexpr (kPeriodization == Periodization::kNet) {
          out[start + i] = to_unit_interval<Real>(base ^ net[axis].entries[0][i]);
        } else {
          positions[start + i] = base ^ net[axis].entries[0][i];
        }
      }
    }
    for (int start = 0; kPeriodization != Periodization::kNet && start < count; start += kChunkSize)
      map_chunk(positions + start, grid + axis * kGridBinCount, out + start, weights + start);
  }
}

template <class Real>
void generate_coordinates(Periodization periodization, LatticePhase phase, u32 first, int axis,
                          const BasicGridBin<Real>* grid, const NetAxis* net, Real* out, Real* weights, int count) {
  dispatch_periodization(periodization, [&]<Periodization kPeriodization>() {
    generate_periodized_coordinates<kPeriodization>(phase, first, axis, grid, net, out, weights, count);
  });
}

void map_nodes_to_interval(const double* nodes, double center, double half_width, double* out, int count) {
#pragma omp simd
  for (int i = 0; i < count; ++i) out[i] = center + half_width * nodes[i];
}

// Calls body(index, lane), so that each lane has its own accumulator and the summation order is fixed.
template <class Real = double, class Body>
[[gnu::always_inline]] inline void for_each_index_and_lane(int count, Body body) {
  for (int i = 0; i < count; i += kLaneCount<Real>) {
#pragma omp simd
    for (int k = 0; k < kLaneCount<Real>; ++k) body(i + k, k);
  }
}

double reduce_lanes(const double (&lanes)[kSimdLaneCount]) {
  return ((lanes[0] + lanes[4]) + (lanes[2] + lanes[6])) + ((lanes[1] + lanes[5]) + (lanes[3] + lanes[7]));
}

double reduce_lanes(const float (&lanes)[kLaneCount<float>]) {
  double pair_sums[kSimdLaneCount];
  for (int k = 0; k < kSimdLaneCount; ++k) pair_sums[k] = double{lanes[k]} + lanes[k + kSimdLaneCount];
  return reduce_lanes(pair_sums);
}

// A lane adds up at most 16 samples in their own precision.
template <class Real>
TaskSums compute_weighted_sums(const Real* values, const Real* weights, int count) {
  Real sum[kLaneCount<Real>] = {};
  Real abs_sum[kLaneCount<Real>] = {};
  Real lane_maxima[kLaneCount<Real>] = {};
  for_each_index_and_lane<Real>(count, [&](int i, int lane) {
    const Real sample = values[i] * weights[i];
    const Real abs_value = op::abs(sample);
    sum[lane] += sample;
    abs_sum[lane] += abs_value;
    lane_maxima[lane] = abs_value > lane_maxima[lane] ? abs_value : lane_maxima[lane];
  });
  Real max_abs_value = 0;
  for (const Real abs_value : lane_maxima) max_abs_value = abs_value > max_abs_value ? abs_value : max_abs_value;
  return {reduce_lanes(sum), reduce_lanes(abs_sum), max_abs_value};
}

void dot3(const double* values, const double* rows, int stride, int count, double* sums) {
  double first[kSimdLaneCount] = {};
  double second[kSimdLaneCount] = {};
  double third[kSimdLaneCount] = {};
  for_each_index_and_lane(count, [&](int i, int lane) {
    first[lane] += values[i] * rows[i];
    second[lane] += values[i] * rows[stride + i];
    third[lane] += values[i] * rows[2 * stride + i];
  });
  sums[0] = reduce_lanes(first);
  sums[1] = reduce_lanes(second);
  sums[2] = reduce_lanes(third);
}

bool all_finite(const double* values, int count) {
  double zero[kSimdLaneCount] = {};
  for_each_index_and_lane(count, [&](int i, int lane) { zero[lane] += values[i] * 0; });
  return reduce_lanes(zero) == 0;
}

}  // namespace

#define ORTHANT_TEXT(name) #name
#define ORTHANT_DEFINE_LOOPS(name)                                                                          \
  namespace name {                                                                                          \
  extern const SimdLoops loops = {{run_tape, generate_coordinates, compute_weighted_sums},                  \
                                  {run_single_precision_tape, generate_coordinates, compute_weighted_sums}, \
                                  ORTHANT_TEXT(name),                                                       \
                                  map_nodes_to_interval,                                                    \
                                  dot3,                                                                     \
                                  all_finite};                                                              \
  }
ORTHANT_DEFINE_LOOPS(ORTHANT_INSTRUCTION_SET)

}  // namespace orthant
