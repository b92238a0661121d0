// The Kokkos and SYCL kernels of adaptive cubature.
#pragma once

#include "kernels/region_list.h"
#include "kernels/worker.h"

namespace orthant {

struct CubatureRuleArguments : RuleApplication {
  Workspace workspace;
  RuleShape shape;
  const double* nodes;
  const double* weights;
  const double* axis_weights;
  double* sums;  // get_rule_sum_count() values per worker and output.
};

template <class Traits>
ORTHANT_KERNEL void compute_rule_sums(const CubatureRuleArguments& arguments, const Traits& traits, u32 worker,
                                      const double* bounds, double* all_sums) {
  constexpr int kLaneCount = Traits::kLaneCount;
  const int dimension = arguments.regions.dimension;
  const int sum_count = get_rule_sum_count(dimension);
  const int point_count = arguments.shape.point_count;
  const int axis_point_count = arguments.shape.axis_point_count;
  for (int k = 0; k < sum_count * arguments.regions.output_count; ++k) all_sums[k] = 0;
  for (int start = 0; start < point_count; start += kLaneCount) {
    const int count = get_active_lane_count<Traits>(point_count - start);
    for (int axis = 0; axis < dimension; ++axis) {
      const double center = bounds[axis];
      const double half_width = bounds[dimension + axis];
      const double* const nodes = arguments.nodes + axis * point_count + start;
      for_each_lane<kLaneCount>(count, get_register<Traits>(arguments.workspace, worker, axis),
                                [=](int i) { return center + half_width * nodes[i]; });
    }
    evaluate(arguments.workspace, traits, worker, count);
    for (int k = 0; k < arguments.regions.output_count; ++k) {
      const double* const f = get_output_register<Traits>(arguments.workspace, worker, k);
      const auto dot = [=](const double* weights, int lane_count) {
        if constexpr (kLaneCount > 1 && requires { Traits::dot_on_vectors(weights, f, lane_count); }) {
          return Traits::dot_on_vectors(weights, f, lane_count);
        } else {
          return sum_lanes<kLaneCount>(lane_count, [=](int i) { return weights[i] * f[i]; });
        }
      };
      double* const sums = all_sums + k * sum_count;
      const double* const weights = arguments.weights + start;
      for (int row = 0; row < kBaseSumCount; ++row) sums[row] += dot(weights + row * point_count, count);
      sums[sum_count - 1] += sum_lanes<kLaneCount>(count, [=](int i) { return ::fabs(weights[i] * f[i]); });
      for (int row = 0; start < axis_point_count && row < kSumsPerAxis * dimension; ++row)
        sums[kBaseSumCount + row] += dot(arguments.axis_weights + row * axis_point_count + start,
                                         get_active_lane_count<Traits>(axis_point_count - start));
    }
  }
}

template <class Traits>
ORTHANT_KERNEL void run_item(const CubatureRuleArguments& arguments, const Traits& traits, u32 worker, u32 item) {
  const RegionArray& regions = arguments.regions;
  const int dimension = regions.dimension;
  const int sum_count = get_rule_sum_count(dimension);
  double* const sums = arguments.sums + u64{worker} * regions.output_count * sum_count;
  const u32 new_index = regions.size + item;
  const u32 child_indices[2] = {new_index, arguments.parents == nullptr ? new_index : arguments.parents[item]};
  if (arguments.parents != nullptr) {
    const int axis = regions.get_state(child_indices[1], arguments.driving_output_index).split_axis;
    copy_region(regions, child_indices[1], regions, new_index);
    for (int k = 0; k < 2; ++k)
      bisect_interval(regions.get_bounds(child_indices[k])[axis],
                      regions.get_bounds(child_indices[k])[dimension + axis], 1 - k);
  }
  // The upper half is evaluated first, because the lower half overwrites the parent's states, which the two-level
  // estimate needs.
  for (int child = 0; child < (arguments.parents == nullptr ? 1 : 2); ++child) {
    const double* const bounds = regions.get_bounds(child_indices[child]);
    compute_rule_sums(arguments, traits, worker, bounds, sums);
    for (int k = 0; k < regions.output_count; ++k) {
      RegionState state =
          estimate_region_error(sums + k * sum_count, sums[k * sum_count + sum_count - 1], bounds, bounds + dimension,
                                dimension, arguments.shape.first_null_rule_weight, arguments.creation_step);
      if (child == 1)
        add_two_level_error(regions.get_state(child_indices[1], k), state, regions.get_state(new_index, k));
      regions.get_state(child_indices[child], k) = state;
    }
  }
}

template <class Traits>
ORTHANT_KERNEL void run_item(const RegionReduction& reduction, const Traits& /*traits*/, u32 /*worker*/, u32 item) {
  reduction.run(item, [](u32& counter) { Traits::add(&counter, u32{1}); });
}

template <class Item, class Traits>
ORTHANT_KERNEL void run_item(const Item& item_kernel, const Traits& /*traits*/, u32 /*worker*/, u32 item) {
  item_kernel(item);
}

}  // namespace orthant
