// Predicates on operations and nodes that several passes share.
#pragma once

#include "expression/graph.hpp"

namespace orthant {

// Returns whether `op` is an inequality, whose truth value changes across a surface.
inline bool is_comparison(Op op) { return op == Op::less || op == Op::less_equal; }

// Returns whether `node` is a constant without a finite value, such as the limit of an unbounded range.
inline bool is_infinite_constant(Expr node) { return node.is_uniform() && !is_finite(node.get_value()); }

}  // namespace orthant
