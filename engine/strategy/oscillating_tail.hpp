// One-dimensional integrals that converge only because their tail cancels, such as that of sin(x)/x.
//
// With a smooth window of length L, a tail of frequency w leaves an error of order exp(-(w L / 12)^2), whereas a sharp
// cut-off would leave the area of the last half-period.
#pragma once

#include "methods/method_descriptor.hpp"

namespace orthant {

extern const MethodDescriptor kOscillatingTailMethod;

}  // namespace orthant
