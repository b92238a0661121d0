// Measures the sensitivity of a program to rounding, by injecting small random errors.
#pragma once

#include <functional>
#include <vector>

#include "expression/program.hpp"

namespace orthant {

// Returns the outputs of `program` with a random relative error of the order of `noise` in every inexact operation.
// `point` seeds the errors.
std::vector<ExtendedFloat> evaluate_with_rounding_noise(const Program& program, std::span<const ExtendedFloat> inputs,
                                                        double noise, u32 point);

// Returns the factor by which one rounding error is amplified in the sum of evaluate(noise, point) over `point_count`
// points.
double estimate_rounding_amplification(int point_count, const std::function<double(double noise, u32 point)>& evaluate);

}  // namespace orthant
