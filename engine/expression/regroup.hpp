// Reorders sums and products so that the operands of each of two groups of variables are combined first. Those parts
// can then be computed once for many values of the other group.
#pragma once

#include <span>
#include <vector>

#include "expression/graph.hpp"

namespace orthant {

// The inputs range over the unit cube, and the second group is those from `first_input` to `last_input`. The results
// equal `roots` except for rounding. An exponential, sine or cosine of a sum is expanded into parts too.
std::vector<Expr> regroup_operands(std::span<const Expr> roots, int dimension, int first_input, int last_input);

}  // namespace orthant
