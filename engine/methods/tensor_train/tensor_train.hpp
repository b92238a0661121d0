// A tensor train as a control variate: its integral is exact, and shifted Sobol points measure the formula minus the
// train.
#pragma once

#include "methods/structured_integrator.hpp"

namespace orthant {

// Throws UnusableStructure unless the formula is smooth, and its factors of single variables are integrable.
std::unique_ptr<StructuredIntegrator> make_tensor_train_integrator(const StructureContext& context);

}  // namespace orthant
