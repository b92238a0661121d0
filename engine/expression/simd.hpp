// SIMD loops over a block of points. The loops are compiled once for each instruction set, and one version is selected
// at run time.
#pragma once

#include "expression/operations.hpp"
#include "kernels/sampling.h"

namespace orthant {

constexpr int kSimdBlockSize = 128;  // The number of points in a block.
constexpr int kSimdLaneCount = 8;    // Every point count is a multiple of this.

// Both counts double for floats, so that a workspace has the same layout in either precision.
template <class Real>
constexpr int kValuesPerDouble = kIsSingle<Real> ? 2 : 1;

// One instruction of a Tape. `out` and `operands` are offsets into the workspace, in doubles. A mask of 0 broadcasts
// the operand's first kSimdLaneCount values.
struct TapeInstruction {
  // kSumOfProducts adds a * b to c for each of the `term_count` instructions that follow it, which hold a and b. In a
  // term that is a kScaledProduct, a and b are rows, and a is first multiplied by the broadcast c.
  enum class Fusion : unsigned char { kNone, kMultiplyAdd, kSquareDifference, kSumOfProducts, kScaledProduct };

  Op op;
  Fusion fusion;
  int out;
  int operands[3];
  int masks[3];
  int term_count;
};

// The loops that exist in both precisions.
template <class Real>
struct SamplingLoops {
  void (*run_tape)(const TapeInstruction* instructions, int instruction_count, Real* workspace, int count);
  // Writes one axis of points `first` to first + count - 1 of a task to `out`, and multiplies their Jacobians into
  // `weights`.
  void (*generate_coordinates)(Periodization periodization, LatticePhase phase, u32 first, int axis,
                               const BasicGridBin<Real>* grid, const NetAxis* net, Real* out, Real* weights, int count);
  // Returns the TaskSums of values[i] * weights[i].
  TaskSums (*compute_weighted_sums)(const Real* values, const Real* weights, int count);
};

struct SimdLoops : SamplingLoops<double> {
  SamplingLoops<float> single;
  const char* name;
  // out = center + half_width * nodes.
  void (*map_nodes_to_interval)(const double* nodes, double center, double half_width, double* out, int count);
  // Writes to `sums` the dot products of `values` with three rows that are `stride` apart.
  void (*dot3)(const double* values, const double* rows, int stride, int count, double* sums);
  bool (*all_finite)(const double* values, int count);
};

enum class InstructionSet { kGeneric, kAvx2, kAvx512 };

// Returns the best instruction set that this CPU supports. The environment variable ORTHANT_SIMD=generic or avx2 sets
// an upper limit.
InstructionSet get_instruction_set();
const SimdLoops& get_simd_loops();

template <class Real>
const SamplingLoops<Real>& get_sampling_loops() {
  if constexpr (kIsSingle<Real>) {
    return get_simd_loops().single;
  } else {
    return get_simd_loops();
  }
}

// Declares the `loops` table of each instruction set, and select_loops(), which returns the one to use.
// clang-format off
#ifdef __x86_64__
#define ORTHANT_FOR_EACH_INSTRUCTION_SET(Loops) \
  namespace generic { extern const Loops loops; } \
  namespace avx2 { extern const Loops loops; } \
  namespace avx512 { extern const Loops loops; } \
  static const Loops& select_loops() { \
    const InstructionSet set = get_instruction_set(); \
    return set == InstructionSet::kAvx512 ? avx512::loops : (set == InstructionSet::kAvx2 ? avx2::loops : generic::loops); \
  }
#else
#define ORTHANT_FOR_EACH_INSTRUCTION_SET(Loops) \
  namespace generic { extern const Loops loops; } \
  static const Loops& select_loops() { return generic::loops; }
#endif
// clang-format on

}  // namespace orthant
