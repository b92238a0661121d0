// Finds conditions, kinks and layers of which a few hundred samples see only one side, although the other side exists.
#pragma once

#include "analysis/variable_transform.hpp"
#include "primitives/cpu/host_function.hpp"

namespace orthant {

// Returns the largest absolute value of the weighted integrands of `transform` that is found in such a region of
// `domain`, or 0 if there is none. `points` are uniform samples of the unit cube.
double measure_rare_region_peak(const Domain& domain, VariableTransform transform, const Matrix& points);

}  // namespace orthant
