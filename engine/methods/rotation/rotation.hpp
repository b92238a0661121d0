// Sobol points for normal variables, rotated so that the gradient is concentrated in the first directions. If the
// formula has kinks or jumps, the first direction is integrated by quadrature between them at each point.
#pragma once

#include "methods/structured_integrator.hpp"

namespace orthant {

// Throws UnusableStructure unless all variables are independent and normal, with the same law in every output.
std::unique_ptr<StructuredIntegrator> make_rotation_integrator(const StructureContext& context);

}  // namespace orthant
