// Conversion of an estimate from the scaled units of the analysis to the values in a Result.
#pragma once

#include "methods/estimate.hpp"

namespace orthant {

// Sets the value, error, components and covariance of `result`. `log2_units` has the unit of each output.
void fill_integral_estimates(const Model& model, std::span<const double> log2_units, const Estimate& estimate,
                             bool has_error, Result& result);

// Returns one estimate for each integrand of `model`, or none if `estimate` is empty. `log2_units` has the unit of each
// output.
std::vector<IntegralEstimate> make_integral_estimates(const Model& model, std::span<const double> log2_units,
                                                      const Estimate& estimate);

}  // namespace orthant
