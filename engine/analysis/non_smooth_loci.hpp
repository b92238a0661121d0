// Finds, from the structure of an expression, the sets on which it may be non-smooth.
#pragma once

#include <span>
#include <vector>

#include "expression/interval.hpp"

namespace orthant {

// A set on which an expression is non-smooth or varies sharply: the zeros of `g`.
struct NonSmoothLocus {
  enum class Kind {
    kSteepStep,    // The midpoint of a smooth but steep step.
    kRidge,        // The center line of a narrow curved ridge.
    kFeatureEdge,  // The edge of a hidden NarrowFeature.
    kKink,
    kJump,
    kBranchPoint,  // A root or a fractional power of zero.
    kPole,         // A division by zero, or the logarithm of zero.
  };

  Kind kind;
  Expr g;      // Empty if the locations cannot be enumerated.
  Expr cause;  // The operation that causes the locus, for messages.
  // `g` is one term of a sum of squares, so the singular set is only a subset of the zeros of `g`.
  bool is_partial = false;

  [[nodiscard]] bool is_singular() const { return kind >= Kind::kBranchPoint; }
};

// Returns whether `root` is a nonlinear function of the variables.
bool is_nonlinear(Expr root);

// Returns whether `integrand` has a steep exponential whose width varies over the domain, such as exp(-x y^3). In that
// case, sampling along a few lines cannot determine the order that a rule needs everywhere.
bool has_variable_width_boundary_layer(Expr integrand, IntervalBounds& bounds);

// Returns every locus in the expressions `roots` that the interval `bounds` cannot exclude.
std::vector<NonSmoothLocus> find_non_smooth_loci(std::span<const Expr> roots, IntervalBounds& bounds);

// A constraint g > 0 outside which the integrand is zero.
struct SupportConstraint {
  Expr g;
  Expr comparison;  // The node that states the constraint, if any. It equals `comparison_value` where g > 0.
  double comparison_value = 1;
  bool is_strict = true;  // If false, the integrand may also be nonzero where g = 0.

  bool operator==(const SupportConstraint&) const = default;
};

std::vector<SupportConstraint> find_support_constraints(Expr integrand);

}  // namespace orthant
