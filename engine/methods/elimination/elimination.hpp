// Variable elimination: integrates a sum of products of narrow factors one variable at a time.
#pragma once

#include "methods/structured_integrator.hpp"

namespace orthant {

// Throws UnusableStructure if the formula has no such structure.
std::unique_ptr<StructuredIntegrator> make_elimination_integrator(const StructureContext& context);

}  // namespace orthant
