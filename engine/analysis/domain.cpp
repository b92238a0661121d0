#include "analysis/domain.hpp"

#include <algorithm>

#include "analysis/domain_builder.hpp"
#include "analysis/domain_verification.hpp"

namespace orthant {

double count_cells(const Domain& domain) {
  double count = 1;
  for (const DomainAxis& axis : domain.axes) count *= axis.get_subinterval_count();
  return count;
}

Domain DomainBuilder::build() {
  domain_.integrands = model_.integrands;
  for (int i = 0; i < get_dimension(); ++i) orient_axis(i);
  for (const Expr integrand : domain_.integrands)
    domain_.is_zero_where_defined.push_back(bounds_(integrand).low == 0 && bounds_(integrand).high == 0);
  if (domain_.is_empty) return std::move(domain_);
  if (level_ == RewriteLevel::kTightenedLimits) tighten_limits();
  // In one dimension, the enclosure check is quick and finds every feature.
  if (get_dimension() > 1) features_ = find_narrow_features(model_, bounds_);
  split_axes();
  const auto has_dependent_breakpoints = [](const DomainAxis& axis) {
    return !std::ranges::all_of(axis.breakpoints, &Expr::is_uniform);
  };
  // Next to a singular corner, rounding can reduce the width of a range to zero.
  if (!domain_.singular_loci.empty() && std::ranges::any_of(domain_.axes, has_dependent_breakpoints))
    domain_.may_have_empty_ranges = true;
  domain_.has_variable_width_boundary_layer = std::ranges::any_of(
      domain_.integrands, [&](Expr integrand) { return has_variable_width_boundary_layer(integrand, bounds_); });
  return std::move(domain_);
}

void DomainBuilder::orient_axis(int i) {
  Expr lower = model_.lower_limits[i];
  Expr upper = model_.upper_limits[i];
  const bool has_constant_limits = lower.is_uniform() && upper.is_uniform();
  domain_.is_empty =
      domain_.is_empty || lower == upper || (has_constant_limits && lower.get_value() == upper.get_value());
  if ((has_constant_limits && lower.get_value() > upper.get_value()) ||
      (lower.is_uniform() && lower.get_value() == infinity()) ||
      (upper.is_uniform() && upper.get_value() == -infinity())) {
    std::swap(lower, upper);
    for (Expr& integrand : domain_.integrands) integrand = -integrand;
  }
  domain_.axes.push_back({{lower, upper}, {}});
  boundaries_[i] = {lower, upper};
}

// Dependent limits may cross. Axis `i` needs sorted limits only once a breakpoint or a tighter limit is inserted.
void DomainBuilder::sort_limits(int i) {
  std::vector<Expr>& breakpoints = domain_.axes[i].breakpoints;
  if (!domain_.axes[i].is_bounded() || sorted_axes_.contains(i)) return;
  sorted_axes_.insert(i);
  const Expr width = breakpoints[1] - breakpoints[0];
  if (bounds_(width).low >= 0) return;
  for (Expr& integrand : domain_.integrands) integrand = integrand * call(Op::sign, width);
  breakpoints = {call(Op::min, breakpoints[0], breakpoints[1]), call(Op::max, breakpoints[0], breakpoints[1])};
  for (const Expr node : {breakpoints[0], breakpoints[1], call(Op::sign, width)})
    ignorable_kinks_.insert(node.get_id());
}

Expr DomainBuilder::make_min(Expr a, Expr b) {
  if (bounds_(a).high <= bounds_(b).low) return a;
  return bounds_(b).high <= bounds_(a).low ? b : call(Op::min, a, b);
}

Expr DomainBuilder::make_max(Expr a, Expr b) {
  if (bounds_(a).high <= bounds_(b).low) return b;
  return bounds_(b).high <= bounds_(a).low ? a : call(Op::max, a, b);
}

bool DomainBuilder::has_pole(Expr root) {
  return std::ranges::any_of(find_non_smooth_loci(std::span(&root, 1), bounds_),
                             [](const NonSmoothLocus& locus) { return locus.kind == Kind::kPole; });
}

// In more than three dimensions, a limit or breakpoint with a pole is harder to integrate than the kink it removes.
bool DomainBuilder::has_costly_pole(const Roots& roots) {
  return get_dimension() > 3 && std::ranges::any_of(roots.values, [this](Expr root) { return has_pole(root); });
}

Domain analyze_domain(const Model& model) {
  constexpr double kMaxNonSmoothCellCount = 8;
  for (const RewriteLevel level : {RewriteLevel::kTightenedLimits, RewriteLevel::kBreakpoints}) {
    Domain domain = DomainBuilder(model, level).build();
    // Many cells pay off only if the integrand is smooth in each.
    if (model.domain_version > 1 && domain.get_dimension() > 3 && domain.has_interior_discontinuity &&
        count_cells(domain) > kMaxNonSmoothCellCount)
      domain = DomainBuilder(model, level, false).build();
    if (verify_domain(model, domain)) return domain;
  }
  return DomainBuilder(model, RewriteLevel::kFixedSplitPoints).build();
}

}  // namespace orthant
