// The fully symmetric embedded rules for four or more dimensions.
#pragma once

#include "primitives/backend.hpp"

namespace orthant {

Rule make_genz_malik_rule(int dimension);  // Of degree 7.
Rule make_degree9_rule(int dimension);

}  // namespace orthant
