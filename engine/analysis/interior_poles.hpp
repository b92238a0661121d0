// Tests the poles that cross the interior of the domain for integrability.
#pragma once

#include "analysis/boundary_asymptotics.hpp"

namespace orthant {

// Locates points on the unresolved poles of `domain` by bisection. Returns a divergence if an integrand grows at least
// like 1/distance at all the points of one pole.
std::optional<Divergence> find_divergent_pole(const Domain& domain, const TransformParameters& transform_parameters);

}  // namespace orthant
