// Handling of samples that are not finite in double arithmetic. Such a sample is never counted as zero.
#pragma once

#include "kernels/portable.h"

namespace orthant {

constexpr int kMaxDimension = 1024;

// The kernels write this record and the host reads it.
struct Faults {
  u64 perturbed_sample_count;  // Samples that were moved off an isolated 0/0 or pole.
  u32 has_undefined_sample;    // Set if a sample has no finite neighbour; `point` then holds it.
  u32 needs_checked_kernel;    // Set if a kernel without extended arithmetic met a non-finite sample.
  double point[kMaxDimension];
};

enum class RetryOutcome { kExtended, kPerturbed, kFailed };

// Evaluates `u` in extended-exponent arithmetic and, if the result is not finite, at `perturbed` points slightly
// further inside the unit cube. Each axis has a different offset, so that the point leaves any diagonal. `u` is not
// modified. `evaluate` returns the sum of the absolute values of all outputs, so that all outputs use the same point.
template <class ExtendedFunction>
ORTHANT_KERNEL RetryOutcome retry_non_finite_sample(const ExtendedFunction& evaluate, const double* u,
                                                    double* perturbed, int dimension) {
  for (double distance = 0; distance < 0.2; distance = distance == 0 ? 0x1p-27 : 64 * distance) {
    for (int axis = 0; axis < dimension; ++axis) {
      const double golden_multiple = 0.6180339887498949 * (axis + 1);
      perturbed[axis] =
          u[axis] + ::copysign(distance * (0.5 + golden_multiple - ::floor(golden_multiple)), 0.5 - u[axis]);
    }
    const double value = evaluate(perturbed);
    if (is_finite(value)) return distance == 0 ? RetryOutcome::kExtended : RetryOutcome::kPerturbed;
    // A variable transform can enlarge the set where a denominator rounds to zero, so an infinite value is retried at a
    // larger `distance` than a NaN.
    if (is_nan(value) && distance > 0x1p-22) break;
  }
  return RetryOutcome::kFailed;
}

}  // namespace orthant
