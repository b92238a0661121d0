// The integration domain, restricted and subdivided so that the integrand's jumps, kinks and poles lie on boundaries.
#pragma once

#include <string>
#include <vector>

#include <set>

#include "analysis/non_smooth_loci.hpp"
#include "core/diagnostics.hpp"
#include "problem/model.hpp"

namespace orthant {

struct DomainAxis {
  // The lower limit, the interior breakpoints in ascending order, and the upper limit. Only the lower limit can be -inf
  // and only the upper limit +inf. Each subinterval takes an equal fraction of the unit interval.
  std::vector<Expr> breakpoints;
  // Constant points, inside a single subinterval, that a quadrature rule should not straddle.
  std::vector<double> fixed_split_points;
  // On the real line only: a function of the earlier variables that is added to this one to straighten a ridge.
  Expr origin = {};
  bool has_ridge = false;  // A ridge runs along one of the breakpoints.

  [[nodiscard]] int get_subinterval_count() const { return static_cast<int>(breakpoints.size()) - 1; }
  [[nodiscard]] bool is_unbounded_below() const {
    return breakpoints.front().is_uniform() && !is_finite(breakpoints.front().get_value());
  }
  [[nodiscard]] bool is_unbounded_above() const {
    return breakpoints.back().is_uniform() && !is_finite(breakpoints.back().get_value());
  }
  [[nodiscard]] bool is_bounded() const { return !is_unbounded_below() && !is_unbounded_above(); }
  [[nodiscard]] bool is_unsplit_real_line() const {
    return is_unbounded_below() && is_unbounded_above() && get_subinterval_count() == 1;
  }
};

struct Domain {
  std::vector<DomainAxis> axes;
  std::vector<Expr> integrands;               // Includes the sign change from reversed limits.
  std::vector<NonSmoothLocus> singular_loci;  // Branch points and poles, which may lie on the boundary.
  // The user's variables as functions of those of `axes`, or empty if they are the same.
  std::vector<Expr> user_variables;
  std::vector<NonSmoothLocus> unresolved_poles;  // They may cross the interior.
  std::set<NodeId> unresolved_causes;            // The operations whose jumps or poles may cross the interior.
  std::vector<Expr> feature_arguments;           // The functions whose narrow features have subintervals of their own.
  std::vector<Expr> unresolved_loci;  // Their signs change at the kinks, jumps and narrow features that have none.
  bool has_unresolved_feature = false;
  Diagnostics findings;
  bool is_empty = false;
  std::vector<bool> is_zero_where_defined;  // One flag per integrand.
  bool has_interior_discontinuity = false;  // A jump, a kink or a branch line still crosses the interior.
  bool may_have_point_pole = false;         // A pole may lie in the interior, or on only part of a face.
  bool has_variable_width_boundary_layer = false;
  bool may_have_empty_ranges = false;  // The integrand may be undefined where a range is empty.

  [[nodiscard]] int get_dimension() const { return static_cast<int>(axes.size()); }
  [[nodiscard]] Graph& get_graph() const { return integrands.front().get_graph(); }
};

// Only what interval arithmetic proves removes a part of the domain. The result is also checked on samples of `model`,
// and a rewrite that fails the check is dropped.
Domain analyze_domain(const Model& model);

}  // namespace orthant
