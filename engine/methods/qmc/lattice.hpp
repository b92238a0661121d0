// Randomly shifted rank-1 lattices. Several combinations of variable transform and periodization are compared, and the
// most promising one gets most of the work.
#pragma once

#include "methods/method_descriptor.hpp"

namespace orthant {

extern const MethodDescriptor kLatticeMethod;

}  // namespace orthant
