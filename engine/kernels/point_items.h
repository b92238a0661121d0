// The Kokkos and SYCL kernels that sum or output sample points.
#pragma once

#include "kernels/product.h"
#include "kernels/sampling.h"
#include "kernels/worker.h"

namespace orthant {

// Each item is one VEGAS or lattice task.
struct SamplingArguments {
  Workspace workspace;
  SampleLayout layout;
  const SampleAxis* axes;
  const SampleTask* tasks;  // If null, every task is in stratum 0.
  const GridBin* grid;
  const NetAxis* net;
  u32 first_task;
  LatticePhase* phases;  // One per worker and axis.
  TaskSums* sums;        // One per item and output.
  u64* histograms;       // At most kHistogramCopyCount histograms, or null.
};

template <class Traits>
ORTHANT_KERNEL void run_item(const SamplingArguments& arguments, const Traits& traits, u32 worker, u32 item) {
  constexpr int kLaneCount = Traits::kLaneCount;
  const Workspace& workspace = arguments.workspace;
  const int dimension = workspace.code.input_count;
  const int output_count = workspace.code.output_count;
  const SampleTask task = arguments.tasks == nullptr ? SampleTask{0, 1} : arguments.tasks[item];
  LatticePhase* const phases = arguments.phases + u64{worker} * dimension;
  for (int axis = 0; axis < dimension; ++axis)
    phases[axis] = make_lattice_phase(arguments.layout, arguments.axes[axis], arguments.net, axis,
                                      arguments.first_task + item, task.stratum);
  TaskSums* const sums = arguments.sums + u64{item} * output_count;
  for (int k = 0; k < output_count; ++k) sums[k] = {};

  const u32 point_count = 1U << arguments.layout.point_bits;
  const int count = get_active_lane_count<Traits>(point_count);
  for (u32 first = 0; first < point_count; first += count) {
    double weights[kLaneCount];
    for (double& weight : weights) weight = 1;
    dispatch_periodization(arguments.layout.periodization, [&]<Periodization kPeriodization>() {
      for (int axis = 0; axis < dimension; ++axis) {
        const LatticePhase phase = phases[axis];
        for_each_lane<kLaneCount>(count, get_register<Traits>(workspace, worker, axis), [&](int i) {
          return compute_coordinate<kPeriodization>(phase, first + i, axis, arguments.grid, arguments.net, weights[i]);
        });
      }
    });
    evaluate(workspace, traits, worker, count);
    double* const values = get_output_register<Traits>(workspace, worker, 0);
    for (int k = 0; k < output_count; ++k) {
      double* const row = values + k * kTileSize;
      double max_abs_value = sums[k].max_abs_value;
      for (int i = 0; i < count; ++i) row[i] *= weights[i];
      for (int i = 0; i < count; ++i) max_abs_value = ::fabs(row[i]) > max_abs_value ? ::fabs(row[i]) : max_abs_value;
      sums[k] = {sums[k].sum + sum_lanes<kLaneCount>(count, [=](int i) { return row[i]; }),
                 sums[k].abs_sum + sum_lanes<kLaneCount>(count, [=](int i) { return ::fabs(row[i]); }), max_abs_value};
    }
    for (int i = 0; arguments.histograms != nullptr && i < count; ++i) {
      u64* const histogram = arguments.histograms + u64{worker % kHistogramCopyCount} * dimension * kGridBinCount;
      double abs_sum = 0;
      for (int k = 0; k < output_count; ++k) abs_sum += ::fabs(values[k * kTileSize + i]);
      const u64 training_weight = compute_training_weight(abs_sum, arguments.layout.training_scale, task.weight);
      for (int axis = 0; training_weight != 0 && axis < dimension; ++axis)
        Traits::add(&histogram[axis * kGridBinCount + to_bin_index(compute_tent_position(phases[axis], first + i))],
                    training_weight);
    }
  }
}

// Each item evaluates kLaneCount points of a batch.
struct BatchArguments {
  Workspace workspace;
  u64 point_count;
  const double* points;  // One row per axis.
  const GridBin* grid;   // If not null, the points are random, and `values` ends with a row of their Jacobians.
  u64 seed;
  u64 first_index;
  double* values;  // One row per output.
};

template <class Traits>
ORTHANT_KERNEL void run_item(const BatchArguments& arguments, const Traits& traits, u32 worker, u32 item) {
  const Workspace& workspace = arguments.workspace;
  const Bytecode& code = workspace.code;
  const u64 start = u64{item} * Traits::kLaneCount;
  const int count = get_active_lane_count<Traits>(arguments.point_count - start);
  double* const inputs = get_register<Traits>(workspace, worker, 0);
  for (int i = 0; arguments.grid != nullptr && i < count; ++i) {
    arguments.values[code.output_count * arguments.point_count + start + i] =
        generate_independent_point(arguments.seed, arguments.first_index + start + i, code.input_count, arguments.grid,
                                   [&](int axis, double u) { inputs[axis * kTileSize + i] = u; });
  }
  for (int axis = 0; arguments.grid == nullptr && axis < code.input_count; ++axis) {
    for (int i = 0; i < count; ++i)
      inputs[axis * kTileSize + i] = arguments.points[axis * arguments.point_count + start + i];
  }
  evaluate(workspace, traits, worker, count);
  const double* const outputs = get_output_register<Traits>(workspace, worker, 0);
  for (int i = 0; i < count; ++i) {
    const bool is_defined = are_checked_outputs_finite(code, outputs + i);
    for (int k = 0; k < code.output_count; ++k)
      arguments.values[k * arguments.point_count + start + i] =
          is_defined ? outputs[k * kTileSize + i] : not_a_number();
  }
}

// Each item combines `outer_points_per_item` outer points of a product rule with one chunk of the inner points.
struct TensorProductArguments {
  Workspace outer;
  Workspace mixed;
  const u32* node_counts;
  const double* nodes;
  const double* weights;
  const double* inner_rows;
  u32 node_count, inner_point_count, chunk_size, chunk_count, first_outer_point, outer_point_count,
      outer_points_per_item;
  TaskSums* sums;  // One per item and output.
};

template <class Traits>
ORTHANT_KERNEL void run_item(const TensorProductArguments& arguments, const Traits& traits, u32 worker, u32 item) {
  constexpr int kLaneCount = Traits::kLaneCount;
  const int outer_row_count = arguments.outer.code.output_count;
  const int inner_row_count = arguments.mixed.code.input_count - outer_row_count;
  TaskSums* const sums = arguments.sums + u64{item} * arguments.mixed.code.output_count;
  for (int k = 0; k < arguments.mixed.code.output_count; ++k) sums[k] = {};
  const u32 start = item % arguments.chunk_count * arguments.chunk_size;
  const u32 end = arguments.inner_point_count - start < arguments.chunk_size ? arguments.inner_point_count
                                                                             : start + arguments.chunk_size;
  const u64 first = u64{item / arguments.chunk_count} * arguments.outer_points_per_item;
  for (u64 point = first; point < first + arguments.outer_points_per_item && point < arguments.outer_point_count;
       ++point) {
    const double weight =
        compute_outer_point(arguments.first_outer_point + static_cast<u32>(point), arguments.outer.code.input_count,
                            arguments.node_counts, arguments.nodes, arguments.weights, arguments.node_count,
                            [&](int axis, double u) { *get_register<Traits>(arguments.outer, worker, axis) = u; });
    evaluate(arguments.outer, traits, worker, 1);
    for (int k = 0; k < outer_row_count; ++k) {
      const double value = *get_output_register<Traits>(arguments.outer, worker, k);
      for_each_lane<kLaneCount>(kLaneCount, get_register<Traits>(arguments.mixed, worker, inner_row_count + k),
                                [=](int) { return value; });
    }
    for (u32 j = start; j < end; j += kLaneCount) {
      const int count = get_active_lane_count<Traits>(end - j);
      for (int k = 0; k < inner_row_count; ++k) {
        const double* const row = arguments.inner_rows + u64{arguments.inner_point_count} * k + j;
        for_each_lane<kLaneCount>(count, get_register<Traits>(arguments.mixed, worker, k),
                                  [=](int i) { return row[i]; });
      }
      evaluate(arguments.mixed, traits, worker, count);
      const double* const weights = arguments.inner_rows + u64{arguments.inner_point_count} * inner_row_count + j;
      for (int k = 0; k < arguments.mixed.code.output_count; ++k) {
        const double* const f = get_output_register<Traits>(arguments.mixed, worker, k);
        sums[k].sum += weight * sum_lanes<kLaneCount>(count, [=](int i) { return weights[i] * f[i]; });
        sums[k].abs_sum += weight * sum_lanes<kLaneCount>(count, [=](int i) { return weights[i] * ::fabs(f[i]); });
      }
    }
  }
}

// Each item is one call of the functor. The integrand analysis uses this kernel.
struct FunctorCallArguments {
  const double* points;
  double* values;
};

template <class Traits>
ORTHANT_KERNEL void run_item(const FunctorCallArguments& arguments, const Traits& traits, u32 /*worker*/, u32 item) {
  arguments.values[item] = traits.functor(arguments.points + u64{item} * Traits::kArgumentCount);
}

}  // namespace orthant
