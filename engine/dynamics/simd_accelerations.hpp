// All-pairs acceleration kernels for the CPU. They are compiled once for each instruction set.
#pragma once

#include "kernels/gravity.h"

namespace orthant::dynamics {

// Sums the accelerations of the bodies in [first, end) over all sources.
template <class Real>
using AccelerationKernel = void (*)(const AccelerationArguments<Real>& arguments, u32 first, u32 end);

// Both arrays are indexed by ExtraSum.
struct AccelerationKernels {
  AccelerationKernel<float> single_precision[3];
  AccelerationKernel<double> double_precision[3];
};

}  // namespace orthant::dynamics
