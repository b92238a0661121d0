// Adaptive cubature: each step bisects the regions with the largest errors. The other regions stay in device memory.
#pragma once

#include "methods/method_descriptor.hpp"

namespace orthant {

extern const MethodDescriptor kAdaptiveCubatureMethod;

}  // namespace orthant
