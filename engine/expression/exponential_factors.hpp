// A graph pass that cancels the exponents of a product symbolically, so that its factors do not overflow.
#pragma once

#include <vector>

#include "expression/interval.hpp"

namespace orthant {

// Rewrites each product, quotient and uniform power in `f` whose factors have large exponents with like terms of
// opposite signs. The factors exp, erfc, cosh and sinh become one exp() times scaled functions, and gamma functions
// whose arguments differ by a constant become pochhammer(). For example, exp(x^2) * erfc(x) becomes erfcx(x).
// The result equals `f` for inputs in `box`, and wherever `f` is defined. Loop bodies are not rewritten.
Expr combine_exponential_factors(Expr f, const std::vector<Interval>& box = {});

// Returns a box that contains every point between the limits. Those of input i depend on earlier inputs only.
std::vector<Interval> bound_variables(std::span<const Expr> lower_limits, std::span<const Expr> upper_limits);

}  // namespace orthant
