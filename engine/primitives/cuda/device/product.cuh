// A tensor-product rule: each thread takes an outer point and iterates over a chunk of `inner_chunk_size` inner points.
#pragma once

#include "kernels/product.h"
#include "primitives/cuda/device/evaluate.cuh"

namespace orthant {

// `blocks_per_chunk` consecutive blocks share a chunk of the inner points.
extern "C" __global__ void __launch_bounds__(kMaxFormulaThreadsPerBlock)
    product(const __grid_constant__ Uniforms uniforms, LaunchContext context, const u32* __restrict__ node_counts,
            const double* __restrict__ nodes, const double* __restrict__ weights, u32 total_node_count,
            const double* __restrict__ inner_table, u32 inner_point_count, u32 inner_chunk_size, u32 blocks_per_chunk,
            u32 first_point, u32 point_count, double2* __restrict__ results) {
  const KernelShape shape = get_shape(uniforms);
  const u32 block = context.first_block + blockIdx.x;
  const u32 start = block / blocks_per_chunk * inner_chunk_size;
  const u32 end = min(start + inner_chunk_size, inner_point_count);
  ThreadMemory memory(uniforms);
  Frame<true> outer(uniforms, memory);
  IntegrandFrame mixed(uniforms, memory);
  // x is the weighted sum, and y the weighted sum of absolute values.
  ThreadArray<double2, kShape.output_count> totals(memory, shape.output_count);
  ThreadArray<double2, kShape.output_count> sums(memory, shape.output_count);
  ThreadArray<double2, kShape.inner_row_count + 1> rows(memory, shape.inner_row_count + 1);  // Of two inner points.
  constexpr int kRowUnrollFactor = kShape.input_count + 1;
#pragma unroll kOutputUnrollFactor
  for (int k = 0; k < shape.output_count; ++k) totals[k] = {0, 0};
  for (u32 i = block % blocks_per_chunk * blockDim.x + threadIdx.x; i < point_count;
       i += blocks_per_chunk * blockDim.x) {
    const double weight = compute_outer_point(first_point + i, shape.outer_axis_count, node_counts, nodes, weights,
                                              total_node_count, [&](int axis, double u) { outer.get_input(axis) = u; });
    outer.run(uniforms);
#pragma unroll kRowUnrollFactor
    for (int k = shape.inner_row_count; k < shape.input_count; ++k)
      mixed.get_input(k) = outer.get_output(k - shape.inner_row_count);
#pragma unroll kOutputUnrollFactor
    for (int k = 0; k < shape.output_count; ++k) sums[k] = {0, 0};
#pragma unroll 1
    for (u32 j = start; j < end; j += 2) {
#pragma unroll kRowUnrollFactor
      for (int k = 0; k <= shape.inner_row_count; ++k)
        rows[k] = *reinterpret_cast<const double2*>(inner_table + k * inner_point_count + j);
      ORTHANT_UNROLL
      for (int component = 0; component < 2; ++component) {
        const auto get_row = [&](int k) { return component == 0 ? rows[k].x : rows[k].y; };
#pragma unroll kRowUnrollFactor
        for (int k = 0; k < shape.inner_row_count; ++k) mixed.get_input(k) = get_row(k);
        mixed.run(uniforms);
        const double inner_weight = get_row(shape.inner_row_count);
#pragma unroll kOutputUnrollFactor
        for (int k = 0; k < shape.output_count; ++k) {
          const double value = mixed.get_output(k);
          sums[k] = {multiply_add(inner_weight, value, sums[k].x), multiply_add(inner_weight, fabs(value), sums[k].y)};
        }
      }
    }
#pragma unroll kOutputUnrollFactor
    for (int k = 0; k < shape.output_count; ++k)
      totals[k] = {multiply_add(weight, sums[k].x, totals[k].x), multiply_add(weight, sums[k].y, totals[k].y)};
  }
#pragma unroll kOutputUnrollFactor
  for (int k = 0; k < shape.output_count; ++k) {
    const double2 total = {block_reduce_sum(totals[k].x), block_reduce_sum(totals[k].y)};
    if (threadIdx.x == 0) results[block * shape.output_count + k] = total;
  }
}

}  // namespace orthant
