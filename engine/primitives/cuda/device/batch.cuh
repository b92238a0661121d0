// Evaluates the integrand at a batch of points, one per thread.
#pragma once

#include "kernels/sampling.h"
#include "primitives/cuda/device/evaluate.cuh"

namespace orthant {

// `points` has one row per axis, and `values` one row per output. If `grid` is not null, the points are random instead,
// and `values` ends with a row of their Jacobians.
extern "C" __global__ void __launch_bounds__(kMaxFormulaThreadsPerBlock)
    batch(const __grid_constant__ Uniforms uniforms, LaunchContext context, u64 point_count,
          const double* __restrict__ points, const GridBin* __restrict__ grid, u64 seed, u64 first_index,
          double* __restrict__ values) {
  const KernelShape shape = get_shape(uniforms);
  const u64 i = u64{context.first_block + blockIdx.x} * blockDim.x + threadIdx.x;
  if (i >= point_count) return;
  ThreadMemory memory(uniforms);
  IntegrandFrame frame(uniforms, memory);
  if (grid != nullptr) {
    values[shape.output_count * point_count + i] = generate_independent_point(
        seed, first_index + i, shape.input_count, grid, [&](int axis, double u) { frame.get_input(axis) = u; });
  } else {
#pragma unroll kAxisUnrollFactor
    for (int axis = 0; axis < shape.input_count; ++axis) frame.get_input(axis) = points[axis * point_count + i];
  }
  evaluate(frame, uniforms, context);
  const double abs_sum = compute_abs_sum(frame, shape);
  if (request_check_if_non_finite(abs_sum, context)) return;
#pragma unroll kOutputUnrollFactor
  for (int k = 0; k < shape.output_count; ++k)
    values[k * point_count + i] = is_finite(abs_sum) ? frame.get_output(k) : not_a_number();
}

}  // namespace orthant
