// Formatting and diagnosis of sub-expressions, for messages.
#pragma once

#include <span>
#include <string>

#include "expression/graph.hpp"

namespace orthant {

// Returns `node` as formula text. If the text is long, the most deeply nested sub-expressions are replaced by "...".
std::string format_expression(Expr node, std::span<const std::string> input_names);

// Returns the innermost sub-expression that makes `root` infinite or NaN at `point`, or std::nullopt if `root` is
// finite there.
std::optional<Expr> find_non_finite_cause(Expr root, std::span<const double> point);

}  // namespace orthant
