// Gauss product rules of increasing order. For a smooth integrand, raising the order is more efficient than
// subdividing.
#pragma once

#include "methods/method_descriptor.hpp"

namespace orthant {

extern const MethodDescriptor kProductCubatureMethod;

}  // namespace orthant
