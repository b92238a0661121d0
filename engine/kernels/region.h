// One region of adaptive cubature: its error estimate, its bisection, and the filters that select regions.
#pragma once

#include "kernels/portable.h"

namespace orthant {

constexpr int kMaxCubatureDimension = 15;

// A rule is a list of weighted sums over its nodes: the base sums (the value and two null rules), then three null rules
// for each axis.
constexpr int kBaseSumCount = 3;
constexpr int kSumsPerAxis = 3;

struct RuleShape {
  int point_count;       // Padded to a multiple of 8 with zero-weight copies of the first node.
  int axis_point_count;  // The per-axis null rules use only this many leading nodes.
  // The weight of each axis's first null rule in the error. If it is 0, that rule only selects the split axis.
  double first_null_rule_weight;
};

// The bounds of a region are stored separately: its centre, then its half-widths, in unit-cube coordinates.
struct RegionState {
  double value;
  double error;
  double abs_integral;  // The integral of |f|, which determines the rounding error.
  int split_axis;       // The axis of the next split, or kUnsplittable.
  u32 creation_step;    // The step that created the region.
};

// The split_axis of a region that splitting cannot improve: its width is at the resolution of a double, or its error is
// rounding error.
constexpr int kUnsplittable = -1;
constexpr double kRoundingFactor = 16 * kEpsilon;

// `sums` are the rule's weighted means over the region, and `mean_abs_value` is the mean of |f|.
ORTHANT_KERNEL RegionState estimate_region_error(const double* sums, double mean_abs_value, const double* center,
                                                 const double* half_width, int dimension, double first_null_rule_weight,
                                                 u32 creation_step) {
  double volume = 1;
  double error = ::fabs(sums[1]) + ::fabs(sums[2]);
  double rounding_error = kRoundingFactor;
  double max_axis_error = 0;
  double max_half_width = 0;
  int max_error_axis = kUnsplittable;
  int widest_axis = kUnsplittable;
  ORTHANT_UNROLL
  for (int axis = 0; axis < dimension; ++axis) {
    const double* null_sums = sums + kBaseSumCount + kSumsPerAxis * axis;
    const double other_null_error = ::fabs(null_sums[1]) + ::fabs(null_sums[2]);
    const double axis_error = ::fabs(null_sums[0]) + other_null_error;
    volume *= 2 * half_width[axis];
    // In a very small region, the rounding of the node coordinates is significant.
    if (half_width[axis] < 1e-5 * center[axis]) rounding_error += kEpsilon * center[axis] / half_width[axis];
    error += first_null_rule_weight * ::fabs(null_sums[0]) + other_null_error;
    const bool is_splittable = half_width[axis] > 0x1p-44 * center[axis] && half_width[axis] > 1e-250;
    // The factor 1.001 keeps rounding from breaking ties, so that back ends agree on symmetric integrands.
    if (axis_error > 1.001 * max_axis_error) {
      max_axis_error = axis_error;
      max_error_axis = is_splittable ? axis : kUnsplittable;
    }
    if (is_splittable && half_width[axis] > 1.001 * max_half_width) {
      max_half_width = half_width[axis];
      widest_axis = axis;
    }
  }
  rounding_error *= mean_abs_value;
  // An error that no axis accounts for comes from a corner of the region, so the widest axis is split.
  int split_axis = max_axis_error * 16 * dimension < error ? widest_axis : max_error_axis;
  if (error <= rounding_error) split_axis = kUnsplittable;
  return {volume * sums[0], volume * ::fmax(error, rounding_error), volume * mean_abs_value, split_axis, creation_step};
}

// Replaces the interval by its lower half if `side` is 0, and by its upper half otherwise.
ORTHANT_KERNEL void bisect_interval(double& center, double& half_width, int side) {
  half_width *= 0.5;
  center += side == 0 ? -half_width : half_width;
}

// The two-level error estimate (Berntsen, 1989): adds the difference between `parent` and the sum of its halves to the
// errors of `left` and `right`.
ORTHANT_KERNEL void add_two_level_error(const RegionState& parent, RegionState& left, RegionState& right) {
  const double difference = ::fabs(parent.value - left.value - right.value);
  if (!(difference > kRoundingFactor * parent.abs_integral)) return;
  // A half whose error is at rounding level becomes splittable again: a feature that the parent sampled may lie between
  // its nodes.
  if (left.split_axis == kUnsplittable &&
      left.error <= ::fmax(2 * kRoundingFactor * left.abs_integral, difference / 64))
    left.split_axis = parent.split_axis;
  if (right.split_axis == kUnsplittable &&
      right.error <= ::fmax(2 * kRoundingFactor * right.abs_integral, difference / 64))
    right.split_axis = parent.split_axis;
  const double total_error = left.error + right.error;
  const double left_fraction = total_error > 0 ? left.error / total_error : 0.5;
  left.error += difference * (0.125 + 0.5 * left_fraction);
  right.error += difference * (0.625 - 0.5 * left_fraction);
}

// Regions are bucketed by the binary exponent of their error. Unsplittable regions are in bucket 0.
constexpr int kErrorBucketCount = 2048;

ORTHANT_KERNEL int get_error_bucket(const RegionState& region) {
  return region.split_axis == kUnsplittable ? 0
                                            : static_cast<int>(to_bits(region.error) >> 52) & (kErrorBucketCount - 1);
}

struct RegionFilter {
  int min_bucket = 0;
  int max_bucket = kErrorBucketCount - 1;
  u32 min_creation_step = 0;
  u32 sliced_axis_mask = 0;  // Bit k is set if the region must contain `point` along axis k.
  double point[kMaxCubatureDimension] = {};
  // If base_probability is below 1, only a subsample matches. Regions of large volume or error are the most likely to
  // be included.
  double base_probability = 1;
  double probability_per_error = 0;
  double probability_per_volume = 0;
  int output = 0;  // The index of the output whose states are tested.
};

ORTHANT_KERNEL double get_inclusion_probability(const RegionFilter& filter, const RegionState& region,
                                                const double* bounds, int dimension) {
  double volume = 1;
  for (int axis = 0; axis < dimension; ++axis)
    volume *= ((filter.sliced_axis_mask >> axis) & 1U) == 0 ? 2 * bounds[dimension + axis] : 1;
  return ::fmin(1.0, filter.base_probability + filter.probability_per_error * region.error +
                         filter.probability_per_volume * volume);
}

// Returns a pseudo-random number in [0, 1) that depends only on the region's bounds, so that a subsample changes little
// between steps.
ORTHANT_KERNEL double hash_to_unit_interval(const double* center, int dimension) {
  u64 hash = 0;
  for (int axis = 0; axis <= dimension; ++axis) {
    hash ^= to_bits(center[axis]);
    hash = (hash ^ (hash >> 32)) * 0x9E3779B97F4A7C15ULL;
  }
  return static_cast<double>(hash >> 40) * 0x1p-24;
}

ORTHANT_KERNEL bool matches_filter(const RegionFilter& filter, const RegionState& region, const double* bounds,
                                   int dimension) {
  const int bucket = get_error_bucket(region);
  if (bucket < filter.min_bucket || bucket > filter.max_bucket || region.creation_step < filter.min_creation_step)
    return false;
  for (int axis = 0; (filter.sliced_axis_mask >> axis) != 0; ++axis) {
    if (((filter.sliced_axis_mask >> axis) & 1U) == 0) continue;
    const double offset = filter.point[axis] - bounds[axis];
    if (offset < -bounds[dimension + axis] || offset >= bounds[dimension + axis]) return false;
  }
  return filter.base_probability >= 1 ||
         hash_to_unit_interval(bounds, dimension) < get_inclusion_probability(filter, region, bounds, dimension);
}

struct RegionTotals {
  double value;
  double error;
  double abs_integral;
  double irreducible_error;  // The part of `error` that splitting cannot reduce.
};

ORTHANT_KERNEL void accumulate(RegionTotals& totals, const RegionTotals& partial) {
  totals.value += partial.value;
  totals.error += partial.error;
  totals.abs_integral += partial.abs_integral;
  totals.irreducible_error += partial.irreducible_error;
}

ORTHANT_KERNEL RegionTotals to_totals(const RegionState& region) {
  return {region.value, region.error, region.abs_integral, get_error_bucket(region) == 0 ? region.error : 0};
}

}  // namespace orthant
