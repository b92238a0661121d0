// Variable transforms from other coordinates onto a Domain, built as nodes of the expression graph.
//
// Every range is parameterised by odds: x = a + (b - a) odds / (1 + odds) on a finite interval, and x = a + odds on a
// half-line. The logarithm of the odds (x itself on the real line) is the unconstrained coordinate y, in which the
// analysis searches for modes.
#pragma once

#include <span>
#include <vector>

#include "analysis/domain.hpp"
#include "analysis/substitution.hpp"

namespace orthant {

// The map from the unit interval onto one axis, or onto each of its subintervals:
// odds = scale * u^lower_power / (1 - u)^upper_power.
// On the real line, x = center + scale * (r - 1/r) / 4, where r is the same ratio of powers.
struct AxisTransformParameters {
  int lower_power = 1;
  int upper_power = 1;
  double scale = 1;
  double center = 0;
  bool needs_exact_offset = false;  // A sub-expression vanishes at an endpoint, so offsets from it are kept exact.
  double max_abs_logit = 600;       // The formula cannot be evaluated where |y| exceeds this.

  void serialize(auto& archive) {
    archive("lower_power", lower_power)("upper_power", upper_power)("scale", scale)("center", center)(
        "needs_exact_offset", needs_exact_offset)("max_abs_logit", max_abs_logit);
  }
  [[nodiscard]] bool is_identity() const { return lower_power == 1 && upper_power == 1 && scale == 1; }
};

using TransformParameters = std::vector<AxisTransformParameters>;

struct VariableTransform {
  Substitution substitute;                // Rewrites expressions of the user's variables in the new coordinates.
  std::vector<Expr> x;                    // The user's variables in the new coordinates.
  std::vector<Expr> jacobians;            // One Jacobian factor per axis.
  std::vector<Expr> weighted_integrands;  // The integrands multiplied by the Jacobian.
  std::vector<Expr> domain_x = {};  // The variables of the domain, which differ from `x` after a reparametrization.
};

// Builds the per-axis transform from the unit cube.
VariableTransform make_unit_cube_transform(const Domain& domain, const TransformParameters& parameters);

// Builds the transform from the unconstrained coordinates `y`, which are expressions of the graph's inputs.
VariableTransform make_unconstrained_transform(const Domain& domain, const TransformParameters& parameters,
                                               std::span<const Expr> y);

// Builds a transform whose inputs are, for every axis, the log-odds within a subinterval (inputs 0 to d - 1) and the
// index of that subinterval (inputs d to 2d - 1). It can approach each endpoint arbitrarily closely.
VariableTransform make_subinterval_transform(const Domain& domain);

// Returns the coordinate of make_unit_cube_transform() that corresponds to the unconstrained coordinate `y`.
double map_unconstrained_to_unit(const DomainAxis& axis, const AxisTransformParameters& parameters, double y);
// Returns the unconstrained coordinate of `x`. `axis` must have one subinterval with constant limits.
double map_user_to_unconstrained(const DomainAxis& axis, double x);

}  // namespace orthant
