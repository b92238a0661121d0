// Exact changes of variable that turn a product with wide factors into one with narrow factors.
#pragma once

#include <map>
#include <optional>

#include "analysis/structure/factorization.hpp"

namespace orthant {

struct FactorRewrite {
  Factors factors = {};  // Their integral equals that of the original factors.
  // By variable index: each new variable as a function of the original ones, and each replaced variable as a function
  // of the new ones. A new variable may reuse the index of the one that it replaces.
  std::map<int, Expr> new_variables = {};
  std::map<int, Expr> replaced_variables = {};
  // At the values of `new_variables`, the product of `factors` is the original product times exp(log_ratio).
  Expr log_ratio = {};  // A function of the new variables.
};

// Makes each state of a recurrence a variable, in place of the innovation that enters it: h = 0.9 * g + z becomes the
// variable h, with z = h - 0.9 * g. An innovation must range over the real line. Returns nullopt if there is none.
std::optional<FactorRewrite> substitute_states(FactorizationContext& context, const Factors& factors);

// Replaces a wide factor exp(c * S^2), with c > 0, by exp(sqrt(2 c) m S) and a standard normal variable m (Hubbard and
// Stratonovich). Returns nullopt unless that is the only wide factor.
std::optional<FactorRewrite> linearize_square(FactorizationContext& context, const Factors& factors);

// Rewrites each sum of cumulative products in a wide factor, a + a b + a b c, in Horner's form, a (1 + b (1 + c)),
// which is a recurrence. Returns nullopt if there is none.
std::optional<Factors> nest_cumulative_products(FactorizationContext& context, const Factors& factors);

// Returns up to `max_count` sums and products in `roots`: those of the most variables first, and then the innermost.
std::vector<Expr> list_widest_reductions(std::span<const Expr> roots, std::size_t max_count);

// Returns the expressions of the wide factors.
std::vector<Expr> list_wide_expressions(const Factors& factors);

}  // namespace orthant
