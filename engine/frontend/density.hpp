// The probability densities that a variable can be declared with.
#pragma once

#include "frontend/expansion.hpp"

namespace orthant {

struct Density {
  Expr lower;
  Expr upper;
  Expr exponent;  // The density is exp(exponent) * factor.
  Expr factor;
};

// Expands `formula`, such as normal(0, 1), into the support and density of the variable `x`. Throws InputError.
Density expand_density(const Formula& formula, Expr x, Scope& scope, FormulaExpander& expander,
                       const FormulaExpander::Locals& locals);

}  // namespace orthant
