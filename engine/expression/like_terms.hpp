// Sums of monomials with uniform coefficients, for recognising the like terms of different expressions.
#pragma once

#include <functional>
#include <map>
#include <optional>

#include "expression/interval.hpp"

namespace orthant {

// The power of each factor that is not itself a product. The empty monomial is 1.
using Monomial = std::map<NodeId, int>;

struct LinearTerm {
  double coefficient = 0;
  double abs_coefficient_sum = 0;  // Over the like terms that were added.
  Expr example;                    // A node that equals `example_coefficient` times the monomial.
  double example_coefficient = 0;

  // Returns true if the like terms cancel to within the rounding of their coefficients, as 3 * (1/3) and 1 do.
  [[nodiscard]] bool is_cancelled() const { return std::abs(coefficient) <= 8 * kEpsilon * abs_coefficient_sum; }
};

using LinearCombination = std::map<Monomial, LinearTerm>;

// Adds `scale` times `addend` to `sum`.
void accumulate_terms(LinearCombination& sum, const LinearCombination& addend, double scale);

// Expands sums and uniform factors, but no product of sums. `bounds` resolves abs() of a value of constant sign.
// Returns std::nullopt if `node` is too large.
std::optional<LinearCombination> collect_terms(Expr node, IntervalBounds& bounds);

// Returns `node` without the terms for which `is_removed` holds. The other terms keep their grouping, and so their
// rounding errors. collect_terms() must have accepted `node`.
Expr remove_terms(Expr node, IntervalBounds& bounds, const std::function<bool(const Monomial&)>& is_removed);

}  // namespace orthant
