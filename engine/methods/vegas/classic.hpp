// VEGAS as published (Lepage, 1978 and 2021): a piecewise linear grid that starts uniform, and independent points in
// strata. The settings give its parameters. Points are generated on the host and evaluated on the back end.
#pragma once

#include "methods/method_descriptor.hpp"

namespace orthant {

extern const MethodDescriptor kClassicVegasMethod;

}  // namespace orthant
