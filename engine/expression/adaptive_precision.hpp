// Functions that raise their precision only at the samples where doubles are not accurate enough.
#pragma once

#include <span>
#include <vector>

#include "expression/graph.hpp"

namespace orthant {

// Returns nodes with the values of `outputs`, which are functions of the inputs 0 to dimension - 1. Each is a call of
// an OpaqueFunction for which is_host_only(), unless it is uniform. The function evaluates a block in doubles with a
// running error bound, and passes to a PreciseEvaluator the samples whose bound exceeds both tolerances. A sample that
// misses them even at PreciseEvaluator::kMaxPrecisionBits gets the best value, or 0 if that is within its error bound.
std::vector<Expr> wrap_in_adaptive_precision(std::span<const Expr> outputs, int dimension, double relative_tolerance,
                                             double absolute_tolerance);

}  // namespace orthant
