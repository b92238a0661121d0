// Evaluates one sample of a formula. Every kernel is written once on this interface, and is instantiated both for a
// compiled formula and as an interpreter, so that the two give the same bits. The source defines Real,
// ORTHANT_CHECK_MODE and ORTHANT_IS_INTERPRETER.
#pragma once

#include "backends/cuda/device/common.cuh"
#include "kernels/kernel_shape.h"

namespace orthant {

ORTHANT_KERNEL char* get_shared_memory() {
  extern __shared__ double2 formula_shared_memory[];
  return reinterpret_cast<char*>(formula_shared_memory);
}

// Calls retry_non_finite_sample(), and records a perturbation or a failure for the host.
template <class ExtendedFunction>
ORTHANT_KERNEL void retry_sample(const double* u, double* perturbed_point, int dimension, const LaunchContext& context,
                                 const ExtendedFunction& evaluate_abs_sum) {
  const RetryOutcome outcome = retry_non_finite_sample(evaluate_abs_sum, u, perturbed_point, dimension);
  if (outcome == RetryOutcome::kExtended) return;
  *context.fault_flag = 1;
  if (outcome == RetryOutcome::kPerturbed) atomicAdd(&context.faults->perturbed_sample_count, 1ULL);
  if (outcome == RetryOutcome::kFailed && atomicExch(&context.faults->has_undefined_sample, 1U) == 0) {
    for (int axis = 0; axis < dimension; ++axis) context.faults->point[axis] = u[axis];
  }
}

}  // namespace orthant

#if ORTHANT_IS_INTERPRETER
#include "primitives/cuda/device/interpreted.cuh"
#else
#include "primitives/cuda/device/compiled.cuh"
#endif

namespace orthant {

using IntegrandFrame = Frame<false>;

ORTHANT_KERNEL Real compute_abs_sum(IntegrandFrame& frame, const KernelShape& shape) {
  Real abs_sum = shape.checked_output_count > 0 ? op::abs(frame.get_output(0)) : 0;
#pragma unroll kOutputUnrollFactor
  for (int k = 1; k < shape.checked_output_count; ++k) abs_sum += op::abs(frame.get_output(k));
  return abs_sum;
}

ORTHANT_KERNEL void evaluate(IntegrandFrame& frame, const Uniforms& uniforms, const LaunchContext& context) {
#if ORTHANT_CHECK_MODE
  if (!is_always_extended(uniforms)) {
    frame.run(uniforms);
    if (is_finite(compute_abs_sum(frame, get_shape(uniforms)))) return;
  }
  frame.run_extended(uniforms, context);
#else
  frame.run(uniforms);
#endif
}

// In an unchecked kernel, a non-finite sample makes `sum` non-finite. In double precision, this function then sets the
// fault flags and returns true, and the host repeats the launch with the checked kernel.
ORTHANT_KERNEL bool request_check_if_non_finite(double sum, const LaunchContext& context) {
  if (ORTHANT_CHECK_MODE != 0 || kIsSingle<Real> || is_finite(sum)) return false;
  context.faults->needs_checked_kernel = 1;
  *context.fault_flag = 1;
  return true;
}

}  // namespace orthant
