// Point generation for VEGAS and the lattice method.
//
// A task is 2^k points of a randomly shifted rank-1 lattice sequence, mapped into one stratum of the unit cube. VEGAS
// uses many strata and a new shift for each task; the lattice method uses one stratum and a few shifts, each shared by
// many tasks. In place of the lattice, it can use a digitally shifted net.
#pragma once

#include "kernels/philox.h"

namespace orthant {

constexpr int kGridBits = 6;
constexpr int kGridBinCount = 1 << kGridBits;

// The periodising transform that is applied to a lattice coordinate t.
enum class Periodization : u32 {
  kNone,      // For integrands that already vanish on the boundary.
  kTent,      // 1 - |2t - 1|
  kTentGrid,  // The tent transform, then the adapted grid.
  kKorobov2,  // Jacobian 30 t^2 (1-t)^2
  kKorobov3,  // Jacobian 140 t^3 (1-t)^3
  kNet,       // The points are those of a digital net, which needs no periodization.
  kNetGrid,   // The net, then the adapted grid.
};

ORTHANT_KERNEL bool is_net(Periodization periodization) { return periodization >= Periodization::kNet; }
ORTHANT_KERNEL bool has_grid(Periodization periodization) {
  return periodization == Periodization::kTentGrid || periodization == Periodization::kNetGrid;
}

constexpr int kNetDigitBits = 5;
constexpr int kNetDigitCount = 7;
constexpr int kMaxNetPointBits = 15;  // Of one task.

// One axis of a digital net. Point i is the XOR of entries[k][digit k of i].
struct NetAxis {
  u32 entries[kNetDigitCount][1 << kNetDigitBits];
};

// Returns the coordinate of point `index`, which has at most kDigitCount digits, as a 32-bit fraction.
template <int kDigitCount>
ORTHANT_KERNEL u32 compute_net_position(const NetAxis& axis, u32 index) {
  u32 position = 0;
  for (int k = 0; k < kDigitCount; ++k)
    position ^= axis.entries[k][(index >> (k * kNetDigitBits)) & ((1U << kNetDigitBits) - 1)];
  return position;
}

// One bin of the adapted grid: u = c0 + c1 t + c2 t^2 + c3 t^3 for t in [0, 1).
template <class Real>
struct alignas(4 * sizeof(Real)) BasicGridBin {
  Real c0, c1, c2, c3;
};
using GridBin = BasicGridBin<double>;

struct SampleAxis {
  u32 generator;
  u32 stratum_bits;   // The axis has 2^stratum_bits strata.
  u32 stratum_shift;  // The position of those bits in a stratum index.
};

struct SampleLayout {
  u64 seed;
  u32 stream;       // The random stream; it differs between iterations and methods.
  u32 point_bits;   // A task has 2^point_bits points.
  u32 block_bits;   // 2^block_bits consecutive tasks share a shift.
  u32 first_block;  // The block index of the first such task in the lattice sequence.
  Periodization periodization;
  double training_scale;  // The factor that scales a typical sample to 1, or 0 if not training.
  // If set, the coordinates and the integrand are floats, and a non-finite sample makes its task's sums non-finite
  // instead of being retried. It excludes training.
  bool is_single_precision = false;
};

struct SampleTask {
  u32 stratum;
  float weight;  // The weight of the task's samples in the training histogram.
};

struct TaskSums {
  double sum;
  double abs_sum;  // The sum of |sample|.
  double max_abs_value;
};

// The parameters of one axis of one task: point j has the 32-bit phase start + j * step.
struct alignas(16) LatticePhase {
  u32 start, step, stratum_origin, stratum_bits;
};

ORTHANT_KERNEL u32 reverse_bits(u32 x) {
  x = (x >> 16) | (x << 16);
  x = ((x >> 8) & 0x00ff00ffU) | ((x & 0x00ff00ffU) << 8);
  x = ((x >> 4) & 0x0f0f0f0fU) | ((x & 0x0f0f0f0fU) << 4);
  x = ((x >> 2) & 0x33333333U) | ((x & 0x33333333U) << 2);
  return ((x >> 1) & 0x55555555U) | ((x & 0x55555555U) << 1);
}

// Point i of the sequence is frac(radical_inverse(i) * z + shift); an aligned block of them is a shifted lattice.
// `net` has one entry per axis, and is read only if is_net(layout.periodization).
ORTHANT_KERNEL LatticePhase make_lattice_phase(const SampleLayout& layout, const SampleAxis& axis, const NetAxis* net,
                                               u32 axis_index, u32 task, u32 stratum) {
  const u32 shift = philox({task >> layout.block_bits, axis_index, layout.stream, 0}, layout.seed).a;
  const u32 block = layout.first_block + (task & ((1U << layout.block_bits) - 1));
  if (is_net(layout.periodization))
    return {shift ^ compute_net_position<kNetDigitCount>(net[axis_index], block << layout.point_bits), 0, 0, 0};
  const u32 stratum_origin = axis.stratum_bits == 0 ? 0 : (stratum >> axis.stratum_shift) << (32 - axis.stratum_bits);
  return {shift + axis.generator * reverse_bits(block << layout.point_bits), axis.generator << (32 - layout.point_bits),
          stratum_origin, axis.stratum_bits};
}

// Returns the coordinate of point j as a 32-bit fraction, after the tent transform and the mapping into its stratum.
ORTHANT_KERNEL u32 compute_tent_position(const LatticePhase& phase, u32 j) {
  const u32 t = phase.start + j * phase.step;
  return phase.stratum_origin | (((t << 1) ^ static_cast<u32>(static_cast<int>(t) >> 31)) >> phase.stratum_bits);
}

ORTHANT_KERNEL u32 to_bin_index(u32 position) { return position >> (32 - kGridBits); }

// Returns the centre of the cell of the 32-bit fraction `t`; a float has 2^23 cells. It is built from bits because
// conversions from integers are slow on GPUs.
template <class Real = double>
ORTHANT_KERNEL Real to_unit_interval(u32 t) {
  if constexpr (kIsSingle<Real>) {
    return from_single_bits(0x3f800000U | t >> 9) - (1 - 0x1p-24F);
  } else {
    return from_bits(0x4130000000000000ULL | t) - (0x1p20 - 0x1p-33);
  }
}

// A float also keeps its distance from 0, so that a transform can form 1 - u.
template <class Real>
ORTHANT_KERNEL Real clamp_to_open_interval(Real u) {
  constexpr auto kMargin = static_cast<Real>(kIsSingle<Real> ? 0x1p-24 : 0x1p-53);
  if (kIsSingle<Real>) u = u > kMargin ? u : kMargin;
  return u < 1 - kMargin ? u : 1 - kMargin;
}

// Maps a 32-bit fraction to a coordinate through its `bin`, and multiplies the Jacobian into `weight`.
template <class Real>
ORTHANT_KERNEL Real map_through_bin(u32 position, const BasicGridBin<Real>& bin, Real& weight) {
  Real t = 0;
  if constexpr (kIsSingle<Real>) {
    t = to_unit_interval<float>(position << kGridBits);
  } else {
    t = from_bits(0x4130000000000000ULL | (position << kGridBits) | (kGridBinCount / 2)) - 0x1p20;
  }
  const Real quadratic = multiply_add(t, bin.c3, bin.c2);
  const Real linear = multiply_add(t, quadratic, bin.c1);
  weight *= kGridBinCount * multiply_add(t, multiply_add(t, bin.c3, quadratic), linear);
  return multiply_add(t, linear, bin.c0);
}

// Returns the bin of `position` in a grid of kGridBinCount bins per axis. A CUDA kernel has an overload for its layout.
template <class Real>
ORTHANT_KERNEL const BasicGridBin<Real>& load_bin(const BasicGridBin<Real>* grid, int axis, u32 position,
                                                  u32 /*stratum_bits*/) {
  return (grid + axis * kGridBinCount)[to_bin_index(position)];
}

template <Periodization kPeriodization, class Real>
ORTHANT_KERNEL Real apply_korobov_transform(Real position, Real& weight) {
  // The polynomials cancel near 1, so floats use their symmetry.
  const bool is_reflected = kIsSingle<Real> && position > Real{0.5};
  const Real t = is_reflected ? 1 - position : position;
  const Real parabola = multiply_add(-t, t, t);
  Real u = 0;
  if constexpr (kPeriodization == Periodization::kKorobov2) {
    weight *= 30 * parabola * parabola;
    u = t * t * t * multiply_add(t, multiply_add(t, Real{6}, Real{-15}), Real{10});
  } else {
    weight *= 140 * parabola * parabola * parabola;
    u = t * t * t * t * multiply_add(t, multiply_add(t, multiply_add(t, Real{-20}, Real{70}), Real{-84}), Real{35});
  }
  return clamp_to_open_interval(is_reflected ? 1 - u : u);
}

// Returns coordinate `axis` of point j and multiplies its Jacobian into `weight`. `grid` and `net` cover all axes, and
// each may be null if kPeriodization does not use it.
template <Periodization kPeriodization, class Grid, class Real>
ORTHANT_KERNEL Real compute_coordinate(const LatticePhase& phase, u32 j, int axis, Grid grid, const NetAxis* net,
                                       Real& weight) {
  u32 position = phase.start + j * phase.step;
  if constexpr (kPeriodization >= Periodization::kNet) {
    position = phase.start ^ compute_net_position<kMaxNetPointBits / kNetDigitBits>(net[axis], j);
  } else if constexpr (kPeriodization == Periodization::kTent || kPeriodization == Periodization::kTentGrid) {
    position = compute_tent_position(phase, j);
  }
  if constexpr (kPeriodization == Periodization::kTentGrid || kPeriodization == Periodization::kNetGrid) {
    return map_through_bin(position, load_bin(grid, axis, position, phase.stratum_bits), weight);
  } else if constexpr (kPeriodization == Periodization::kKorobov2 || kPeriodization == Periodization::kKorobov3) {
    return apply_korobov_transform<kPeriodization>(to_unit_interval<Real>(position), weight);
  } else {
    return to_unit_interval<Real>(position);
  }
}

// Generates point `index` of a stream of independent points and maps it through `grid`. Calls set_coordinate(axis, u)
// for each axis, and returns the Jacobian.
template <class Setter>
ORTHANT_KERNEL double generate_independent_point(u64 seed, u64 index, int dimension, const GridBin* grid,
                                                 const Setter& set_coordinate) {
  double weight = 1;
  PhiloxWords words{};
  for (int axis = 0; axis < dimension; ++axis) {
    if (axis % 4 == 0)
      words = philox({static_cast<u32>(index), static_cast<u32>(index >> 32), static_cast<u32>(axis), 2}, seed);
    const u32 word = axis % 4 < 2 ? (axis % 4 == 0 ? words.a : words.b) : (axis % 4 == 2 ? words.c : words.d);
    set_coordinate(axis, compute_coordinate<Periodization::kTentGrid>({word, 0, 0, 0}, 0, axis, grid, nullptr, weight));
  }
  return weight;
}

// Calls body.operator()<periodization>(), so that a loop in `body` is compiled for each Periodization.
template <class Body>
ORTHANT_KERNEL void dispatch_periodization(Periodization periodization, const Body& body) {
  switch (periodization) {
    case Periodization::kNone: return body.template operator()<Periodization::kNone>();
    case Periodization::kTent: return body.template operator()<Periodization::kTent>();
    case Periodization::kTentGrid: return body.template operator()<Periodization::kTentGrid>();
    case Periodization::kKorobov2: return body.template operator()<Periodization::kKorobov2>();
    case Periodization::kNet: return body.template operator()<Periodization::kNet>();
    case Periodization::kNetGrid: return body.template operator()<Periodization::kNetGrid>();
    default: return body.template operator()<Periodization::kKorobov3>();
  }
}

// Returns the weighted square of the scaled sample in fixed point, because integer sums do not depend on their order.
// The upper bound keeps a sum of 2^22 samples from overflowing.
ORTHANT_KERNEL u64 compute_training_weight(double sample, double scale, float task_weight) {
  const double scaled_sample = sample * scale;
  return static_cast<u64>(::fmin(scaled_sample * scaled_sample * task_weight, 0x1p21) * 0x1p20);
}

}  // namespace orthant
