// Fits a mixture to the integrand by moment matching.
#pragma once

#include "transforms/mixture.hpp"
#include "transforms/transformed_integrand.hpp"

namespace orthant {

// Performs one round of adaptive importance sampling. `y` holds the unconstrained coordinates of pilot.points.
Mixture match_moments(Mixture mixture, const PilotSample& pilot, const Matrix& y);

}  // namespace orthant
