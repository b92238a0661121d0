// Adaptive cubature: each half of a warp applies the rule to one region. The halves read the same nodes and weights,
// which halves the loads and the shuffles per evaluation.
#pragma once

#include "kernels/region_list.h"
#include "primitives/cuda/device/evaluate.cuh"

namespace orthant {

constexpr int kLanesPerRegion = kWarpSize / 2;
constexpr int kMaxBoxDimensionInRegisters = 10;

struct RuleTables {
  const double* __restrict__ nodes;
  const double* __restrict__ weights;
  const double* __restrict__ axis_weights;
};

// The shared memory of one region. `sums` and `values` have a row for each output of a batch.
struct RegionScratch {
  double* box;
  double* sums;
  double* values;  // At the nodes of the per-axis null rules.
};

template <int kLaneCount>
ORTHANT_KERNEL double reduce_adjacent_lanes(double x) {
  ORTHANT_UNROLL
  for (int distance = kLaneCount / 2; distance > 0; distance /= 2) x += __shfl_xor_sync(kFullWarpMask, x, distance);
  return x;
}

// Computes the base sums and the mean of |f| for the batch of outputs from `first_output` on. Returns this lane's sum
// of the absolute values of all outputs. `memory` is a copy, so that its allocations end with the call.
ORTHANT_KERNEL double compute_base_sums(const Uniforms& uniforms, const LaunchContext& context, ThreadMemory memory,
                                        const RuleTables& rule, const RegionScratch& scratch, int first_output) {
  constexpr int kRowCount = kBaseSumCount + 1;
  constexpr int kSumUnrollFactor = ORTHANT_IS_INTERPRETER ? 1 : kRowCount * kShape.outputs_per_batch;
  constexpr int kBoxSize =
      kAxisUnrollFactor > 1 && kShape.input_count <= kMaxBoxDimensionInRegisters ? 2 * kShape.input_count : 0;
  const KernelShape shape = get_shape(uniforms);
  const int lane = threadIdx.x % kLanesPerRegion;
  IntegrandFrame frame(uniforms, memory);
  ThreadArray<double, kRowCount * kShape.outputs_per_batch> lane_sums(memory, kRowCount * shape.outputs_per_batch);
#pragma unroll kSumUnrollFactor
  for (int k = 0; k < kRowCount * shape.outputs_per_batch; ++k) lane_sums[k] = 0;
  double box_copy[kBoxSize + 1];
  ORTHANT_UNROLL
  for (int k = 0; k < kBoxSize; ++k) box_copy[k] = scratch.box[k];
  const double* const box = kBoxSize > 0 ? box_copy : scratch.box;
  double abs_sum = 0;
#pragma unroll 1
  for (int node = lane; node < shape.node_count; node += kLanesPerRegion) {
#pragma unroll kAxisUnrollFactor
    for (int axis = 0; axis < shape.input_count; ++axis)
      frame.get_input(axis) =
          multiply_add(box[shape.input_count + axis], rule.nodes[axis * shape.node_count + node], box[axis]);
    evaluate(frame, uniforms, context);
    if (shape.output_count > 1) abs_sum += compute_abs_sum(frame, shape);
#pragma unroll kOutputUnrollFactor
    for (int output = 0; output < shape.output_count; ++output) {
      const int k = output % shape.outputs_per_batch;
      if (shape.output_count > shape.outputs_per_batch && output - k != first_output) continue;
      const double value = frame.get_output(output);
      ORTHANT_UNROLL
      for (int row = 0; row < kRowCount; ++row) {
        double& sum = lane_sums[k * kRowCount + row];
        sum = row < kBaseSumCount ? multiply_add(rule.weights[row * shape.node_count + node], value, sum)
                                  : multiply_add(fabs(rule.weights[node]), fabs(value), sum);
      }
      if (node < shape.axis_node_count) scratch.values[k * shape.axis_node_count + node] = value;
    }
  }
  __syncwarp();
  const int sum_count = get_rule_sum_count(shape.input_count);
#pragma unroll kSumUnrollFactor
  for (int k = 0; k < kRowCount * shape.outputs_per_batch; ++k) {
    const double total = reduce_adjacent_lanes<kLanesPerRegion>(lane_sums[k]);
    const int row = k % kRowCount;
    if (lane == 0) scratch.sums[k / kRowCount * sum_count + (row < kBaseSumCount ? row : sum_count - 1)] = total;
  }
  return shape.output_count > 1 ? abs_sum : lane_sums[kBaseSumCount];
}

// Applies the per-axis null rules, each of which kLanesPerRow lanes share.
ORTHANT_KERNEL void compute_axis_sums(const KernelShape& shape, const RuleTables& rule, const RegionScratch& scratch) {
  constexpr int kLanesPerRow = 4;
  const int lane = threadIdx.x % kLanesPerRegion;
  const int row_count = kSumsPerAxis * shape.input_count;
#pragma unroll 1
  for (int k = 0; k < shape.outputs_per_batch; ++k) {
    for (int first_row = 0; first_row < row_count; first_row += kLanesPerRegion / kLanesPerRow) {
      const int row = min(first_row + lane / kLanesPerRow, row_count - 1);
      const double* const weights = rule.axis_weights + row * shape.axis_node_count + lane % kLanesPerRow;
      const double* const values = scratch.values + k * shape.axis_node_count + lane % kLanesPerRow;
      double total = 0;
      for (int node = 0; node < shape.axis_node_count; node += kLanesPerRow)
        total = multiply_add(weights[node], values[node], total);
      total = reduce_adjacent_lanes<kLanesPerRow>(total);
      if (lane % kLanesPerRow == 0 && row == first_row + lane / kLanesPerRow)
        scratch.sums[k * get_rule_sum_count(shape.input_count) + kBaseSumCount + row] = total;
    }
  }
}

// See RuleApplication. A warp takes one parent, or two new regions. A parent that needs the checked kernel is left
// unchanged, so the repeated launch recognises it by its older creation step.
extern "C" __global__ void __launch_bounds__(kMaxFormulaThreadsPerBlock)
    rule(const __grid_constant__ Uniforms uniforms, LaunchContext context, const double* __restrict__ nodes,
         const double* __restrict__ weights, const double* __restrict__ axis_weights, double first_null_rule_weight,
         const __grid_constant__ RuleApplication application) {
  const KernelShape shape = get_shape(uniforms);
  const RegionArray& regions = application.regions;
  const int dimension = shape.input_count;
  const int lane = threadIdx.x % kLanesPerRegion;
  const int side = threadIdx.x / kLanesPerRegion % 2;
  const u32 warp = (context.first_block + blockIdx.x) * (blockDim.x / kWarpSize) + threadIdx.x / kWarpSize;
  const bool is_split = application.parents != nullptr;
  const u32 first_item = is_split ? warp : 2 * warp;
  if (first_item >= application.count) return;
  const u32 new_index = regions.size + (is_split ? warp : min(first_item + side, application.count - 1));
  const u32 source_index = is_split ? application.parents[warp] : new_index;
  const u32 target_index = side == 0 ? source_index : new_index;
  const bool is_duplicate = !is_split && first_item + side >= application.count;
  const RegionState driving_state =
      is_split ? regions.get_state(source_index, application.driving_output_index) : RegionState{};
  if (is_split && driving_state.creation_step == application.creation_step) return;

  const int sum_count = get_rule_sum_count(dimension);
  RegionScratch scratch{};
  scratch.box =
      reinterpret_cast<double*>(get_shared_memory()) +
      threadIdx.x / kLanesPerRegion * (2 * dimension + shape.outputs_per_batch * (sum_count + shape.axis_node_count));
  scratch.sums = scratch.box + 2 * dimension;
  scratch.values = scratch.sums + shape.outputs_per_batch * sum_count;
  if (lane < dimension) {
    double center = regions.get_bounds(source_index)[lane];
    double half_width = regions.get_bounds(source_index)[dimension + lane];
    if (is_split && lane == driving_state.split_axis) bisect_interval(center, half_width, side);
    scratch.box[lane] = center;
    scratch.box[dimension + lane] = half_width;
  }

  const RuleTables tables{nodes, weights, axis_weights};
#pragma unroll 1
  for (int first_output = 0; first_output < shape.output_count; first_output += shape.outputs_per_batch) {
    __syncwarp();
    const double abs_sum = compute_base_sums(uniforms, context, ThreadMemory(uniforms), tables, scratch, first_output);
    if (__any_sync(kFullWarpMask, request_check_if_non_finite(abs_sum, context))) return;
    compute_axis_sums(shape, tables, scratch);
    __syncwarp();

    // Each output is processed by one lane of each half.
    const int k = min(lane, min(shape.outputs_per_batch, shape.output_count - first_output) - 1);
    const double* const sums = scratch.sums + k * sum_count;
    const RegionState parent =
        !is_split || shape.output_count == 1 ? driving_state : regions.get_state(source_index, first_output + k);
    RegionState state = estimate_region_error(sums, sums[sum_count - 1], scratch.box, scratch.box + dimension,
                                              dimension, first_null_rule_weight, application.creation_step);
    RegionState sibling = state;
    sibling.value = __shfl_xor_sync(kFullWarpMask, state.value, kLanesPerRegion);
    sibling.error = __shfl_xor_sync(kFullWarpMask, state.error, kLanesPerRegion);
    RegionState lower = side == 0 ? state : sibling;
    RegionState upper = side == 0 ? sibling : state;
    if (is_split) add_two_level_error(parent, lower, upper);
    __syncwarp();
    if (lane == k && !is_duplicate) regions.get_state(target_index, first_output + k) = side == 0 ? lower : upper;
  }
  for (int k = lane; is_split && k < 2 * dimension; k += kLanesPerRegion)
    regions.get_bounds(target_index)[k] = scratch.box[k];
}

}  // namespace orthant
