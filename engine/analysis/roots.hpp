// Solves g = 0 for the innermost variable of g.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "expression/interval.hpp"

namespace orthant {

struct Roots {
  // Where g is positive relative to the roots, if that is known.
  enum class PositiveRegion { kUnknown, kAbove, kBelow, kBetween };

  std::vector<Expr> values;                // Functions of the outer variables. Ascending for kBetween.
  std::vector<Expr> existence_conditions;  // Roots appear or vanish where one of these changes sign.
  PositiveRegion positive_region = PositiveRegion::kUnknown;
};

// Returns the deepest node through which alone `g` depends on the variables. It may be `g` itself.
Expr find_sole_argument(Expr g);

// Returns the values of `argument` inside `range` at which `g`, a function of it alone, vanishes, in ascending order.
// Returns nullopt if there are too many.
std::optional<std::vector<double>> isolate_roots(Expr g, Expr argument, Interval range);

class RootSolver {
 public:
  explicit RootSolver(IntervalBounds& bounds) : bounds_(bounds) {}

  // Solves symbolically. `g` must be a chain of invertible operations, abs and squares, applied to a polynomial of
  // degree at most two.
  std::optional<Roots> solve(Expr g);

  // Solves numerically for the sole argument of `g`, and then symbolically for the variable. `g` must have few roots.
  std::optional<Roots> solve_by_bisection(Expr g);

  // Makes later calls treat max(condition, 0) as `condition`.
  void assume_positive(Expr condition) { assumed_positive_.insert(condition.get_id()); }

 private:
  // The equation node = target. g has the sign of slope * (node - target), or an unknown one if slope is 0.
  struct Equation {
    Expr node;
    Expr target;
    int slope;
  };

  std::optional<Roots> isolate(Equation equation, int depth);
  std::optional<Equation> invert_outer_operation(const Equation& equation, std::vector<Expr>& existence_conditions);
  static std::optional<Equation> invert_bounded_function(const Equation& equation);
  std::optional<Equation> invert_binary_operation(const Equation& equation);
  std::optional<Roots> solve_both_signs(const Equation& equation, int depth);
  std::optional<Roots> solve_quadratic(const Equation& equation);
  Expr clamp_non_negative(Expr value, std::vector<Expr>& existence_conditions);

  IntervalBounds& bounds_;
  std::set<NodeId> assumed_positive_;
  int variable_index_ = 0;
};

}  // namespace orthant
