// The members of DomainBuilder that turn conditions into limits.
#include <algorithm>

#include "analysis/domain_builder.hpp"
#include "analysis/reparametrization.hpp"

namespace orthant {

// Returns the constraints outside which every integrand is zero.
std::vector<SupportConstraint> DomainBuilder::find_common_constraints() const {
  std::optional<std::vector<SupportConstraint>> common;
  for (const Expr integrand : domain_.integrands) {
    if (integrand.equals_constant(0)) continue;
    const std::vector<SupportConstraint> constraints = find_support_constraints(integrand);
    if (!common) common = constraints;
    if (domain_.integrands.size() > 1)
      std::erase_if(*common,
                    [&](const SupportConstraint& r) { return std::ranges::find(constraints, r) == constraints.end(); });
  }
  return common.value_or(std::vector<SupportConstraint>{});
}

// Narrows the limits to the region where the support constraints hold, innermost variable first, as in
// Fourier-Motzkin elimination. The condition that a range is non-empty becomes a constraint on the outer variables.
void DomainBuilder::tighten_limits() {
  std::vector<std::vector<SupportConstraint>> constraints_by_axis(get_dimension());
  const auto add_constraint = [&](const SupportConstraint& constraint) {
    const Interval range = bounds_(constraint.g);
    if (range.high < 0 || (range.high == 0 && constraint.is_strict && !constraint.g.is_uniform()))
      domain_.is_empty = true;
    if (range.straddles_zero() && !constraint.g.is_uniform())
      constraints_by_axis[constraint.g.get_last_input()].push_back(constraint);
  };
  for (const SupportConstraint& constraint : find_common_constraints()) add_constraint(constraint);
  std::map<NodeId, Expr> replacements;
  for (int i = get_dimension() - 1; i >= 0; --i) {
    for (std::size_t k = 0; k < constraints_by_axis[i].size(); ++k) {
      const SupportConstraint constraint = constraints_by_axis[i][k];
      const auto implied = k < kMaxConstraintsPerAxis ? tighten_axis(i, constraint.g) : std::nullopt;
      if (!implied) {
        unsolved_constraints_.push_back({Kind::kKink, constraint.g, constraint.g});
        continue;
      }
      for (const Expr g : *implied) add_constraint({g, {}});
      if (!constraint.comparison) continue;
      replacements[constraint.comparison.get_id()] = graph_.make_constant(constraint.comparison_value);
      domain_.findings.push_back({DiagnosticCode::kConditionBecameLimit,
                                  {format_with_variable_names(constraint.comparison), model_.variable_names[i]}});
    }
    collapse_empty_range(i);
  }
  if (!replacements.empty()) replace_nodes(domain_.integrands, replacements);
}

std::optional<std::vector<Expr>> DomainBuilder::tighten_axis(int i, Expr g) {
  const std::optional<Roots> roots = solver_.solve(g);
  if (!roots || roots->positive_region == PositiveRegion::kUnknown) return std::nullopt;
  if (has_costly_pole(*roots)) return std::nullopt;
  const bool is_between_roots = roots->positive_region == PositiveRegion::kBetween;
  // Above three dimensions, a half-line whose limit depends on the other variables is harder to integrate than the
  // kink that it removes.
  if (!is_between_roots && !domain_.axes[i].is_bounded() && !roots->values[0].is_uniform() && get_dimension() > 3)
    return std::nullopt;
  // A root that can diverge to infinity must be clamped by a finite limit.
  if (!domain_.axes[i].is_bounded() && !roots->existence_conditions.empty() && !is_between_roots) return std::nullopt;
  sort_limits(i);
  std::vector<Expr> implied;
  if (is_between_roots) implied = roots->existence_conditions;
  for (const Expr condition : implied) solver_.assume_positive(condition);
  std::vector<Expr>& breakpoints = domain_.axes[i].breakpoints;
  const std::vector<Expr> old_limits = breakpoints;
  const bool is_unbounded_below = domain_.axes[i].is_unbounded_below();
  const bool is_unbounded_above = domain_.axes[i].is_unbounded_above();
  if (roots->positive_region != PositiveRegion::kBelow) {
    if (!is_unbounded_above) implied.push_back(old_limits[1] - roots->values.front());
    breakpoints[0] = make_max(old_limits[0], roots->values.front());
  }
  if (roots->positive_region != PositiveRegion::kAbove) {
    if (!is_unbounded_below) implied.push_back(roots->values.back() - old_limits[0]);
    breakpoints[1] = make_min(old_limits[1], roots->values.back());
  }
  boundaries_[i].insert(boundaries_[i].end(), roots->values.begin(), roots->values.end());
  tightened_axes_.insert(i);
  comparator_.reset_probe_points();
  return implied;
}

void DomainBuilder::collapse_empty_range(int i) {
  if (!tightened_axes_.contains(i)) return;
  std::vector<Expr>& breakpoints = domain_.axes[i].breakpoints;
  if (breakpoints[0].is_uniform() && breakpoints[1].is_uniform()) {
    domain_.is_empty = domain_.is_empty || breakpoints[0].get_value() >= breakpoints[1].get_value();
  } else if (domain_.axes[i].is_bounded()) {
    const Expr clamped_upper = make_max(breakpoints[0], breakpoints[1]);
    if (clamped_upper != breakpoints[1]) ignorable_kinks_.insert(clamped_upper.get_id());
    breakpoints[1] = clamped_upper;
    domain_.may_have_empty_ranges = true;
  }
}

}  // namespace orthant
