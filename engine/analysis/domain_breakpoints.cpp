// The members of DomainBuilder that turn non-smooth loci into breakpoints.
#include <algorithm>

#include "analysis/domain_builder.hpp"
#include "expression/predicates.hpp"

namespace orthant {
namespace {

// Subintervals multiply the work and lengthen the kernel, so they are used only in low dimensions.
constexpr int kMaxSubintervalsPerAxis = 8;
constexpr int kMaxSubintervals1D = 48;
constexpr double kMaxCellCount = 256;
constexpr int kMaxSubintervalDimension = 6;
constexpr int kMaxPointPoleDimension = 4;
constexpr std::size_t kMaxLociPerAxis = 600;

bool is_straight_ridge(const NonSmoothLocus& locus) {
  return locus.kind == NonSmoothLocus::Kind::kRidge && !is_nonlinear(locus.g);
}

}  // namespace

// Converts the solvable non-smooth loci into breakpoints, innermost variable first. Where two breakpoints intersect,
// or one intersects a limit, the outer integrand has an additional kink.
void DomainBuilder::split_axes() {
  std::vector<Expr> roots = domain_.integrands;
  for (const DomainAxis& axis : domain_.axes)
    roots.insert(roots.end(), axis.breakpoints.begin(), axis.breakpoints.end());
  pending_loci_.resize(get_dimension());
  const std::vector<NonSmoothLocus> loci = find_non_smooth_loci(roots, bounds_);
  for (const NonSmoothLocus& locus : loci) {
    if (locus.is_singular() && locus.g) domain_.singular_loci.push_back(locus);
    if (!ignorable_kinks_.contains(locus.cause.get_id())) add_locus(locus);
  }
  for (const NonSmoothLocus& locus : unsolved_constraints_) add_locus(locus);
  for (const NarrowFeature& feature : features_) {
    if (feature.is_ridge) {
      const auto is_known = [&](const NonSmoothLocus& locus) {
        return locus.kind == Kind::kRidge && locus.cause == feature.cause;
      };
      if (model_.domain_version > 1 && std::ranges::none_of(loci, is_known))
        add_locus(
            {Kind::kRidge, feature.base - graph_.make_parameter((feature.low + feature.high) / 2), feature.cause});
      continue;
    }
    if (feature.is_hidden) core_loci_.emplace(feature.cause.get_id(), feature.make_core_locus());
    if (!feature.is_hidden && (feature.base.get_op() != Op::input || model_.domain_version == 1)) continue;
    for (const double edge : feature.list_edges())
      add_locus({feature.is_hidden ? Kind::kFeatureEdge : Kind::kSteepStep, feature.base - graph_.make_parameter(edge),
                 feature.cause});
  }
  for (int i = get_dimension() - 1; i >= 0; --i) split_axis(i);
}

void DomainBuilder::add_locus(const NonSmoothLocus& locus) {
  if (locus.kind == Kind::kPole && locus.is_partial) domain_.may_have_point_pole = true;
  if (!locus.g) return mark_unresolved(locus);
  // In two dimensions, subdivision can follow a ridge, but a shear that straightens it is cheaper.
  if (locus.g.is_uniform() || (locus.kind == Kind::kRidge && get_dimension() < 3 &&
                               !domain_.axes[locus.g.get_last_input()].is_unsplit_real_line()))
    return;
  // The mixture transforms handle straight ridges, except along a heavy tail.
  const auto is_narrow = [&](const NarrowFeature& feature) { return feature.is_ridge && feature.cause == locus.cause; };
  const bool needs_shear = model_.domain_version > 1 && std::ranges::any_of(features_, is_narrow) &&
                           domain_.axes[locus.g.get_last_input()].is_unsplit_real_line() &&
                           !domain_.axes[locus.g.get_first_input()].is_bounded();
  if (is_straight_ridge(locus) && !needs_shear && (get_dimension() > 2 || domain_.axes[0].is_bounded())) return;
  if (bounds_(locus.g).straddles_zero()) return pending_loci_[locus.g.get_last_input()].push_back(locus);
  if (locus.kind == Kind::kPole && locus.g.get_first_input() != locus.g.get_last_input())
    domain_.may_have_point_pole = true;
}

void DomainBuilder::mark_unresolved(const NonSmoothLocus& locus) {
  if (locus.kind <= Kind::kRidge || (locus.kind == Kind::kBranchPoint && locus.is_partial)) return;
  if (locus.kind == Kind::kFeatureEdge) {
    domain_.has_unresolved_feature = true;
    while (auto entry = core_loci_.extract(locus.cause.get_id())) domain_.unresolved_loci.push_back(entry.mapped());
  } else if (locus.g && !locus.is_singular()) {
    domain_.unresolved_loci.push_back(locus.g);
  }
  if (locus.kind == Kind::kPole) domain_.may_have_point_pole = true;
  if (locus.kind == Kind::kPole && locus.g && !locus.is_partial) domain_.unresolved_poles.push_back(locus);
  if (locus.kind != Kind::kKink) domain_.unresolved_causes.insert(locus.cause.get_id());
  if (!domain_.has_interior_discontinuity && locus.kind != Kind::kFeatureEdge) {
    using enum DiagnosticCode;
    domain_.findings.push_back(
        {locus.is_singular() ? kUnresolvedSingularity : (locus.kind == Kind::kJump ? kUnresolvedJump : kUnresolvedKink),
         {format_with_variable_names(locus.cause)}});
  }
  domain_.has_interior_discontinuity = true;
}

std::vector<DomainBuilder::BreakpointCandidate> DomainBuilder::solve_loci(int i) {
  const std::vector<Expr>& breakpoints = domain_.axes[i].breakpoints;
  std::vector<BreakpointCandidate> candidates;
  for (std::size_t k = 0; k < pending_loci_[i].size(); ++k) {
    const NonSmoothLocus& locus = pending_loci_[i][k];
    auto roots = k < kMaxLociPerAxis ? solver_.solve(locus.g) : std::nullopt;
    if (roots && has_costly_pole(*roots)) roots.reset();
    // A singularity needs its exact position, which a rounded level of an intermediate argument does not give.
    const bool may_bisect = (model_.domain_version > 1 && !locus.is_singular()) || locus.g.get_variables().size() == 1;
    if (!roots && may_bisect && k < kMaxConstraintsPerAxis) roots = solver_.solve_by_bisection(locus.g);
    if (roots && has_costly_pole(*roots)) roots.reset();
    if (!roots) mark_unresolved(locus);
    const std::size_t previous_count = candidates.size();
    for (const Expr root : roots ? roots->values : std::vector<Expr>{}) {
      const auto is_root = [&](Expr other) { return comparator_.is_same_function(root, other); };
      if (bounds_(root).high <= bounds_(breakpoints[0]).low || bounds_(root).low >= bounds_(breakpoints[1]).high ||
          (root.is_uniform() && is_nan(root.get_value())) || std::ranges::any_of(boundaries_[i], is_root)) {
        continue;
      }
      // Distinct roots coincide where an existence condition is negative, so duplicates must have equal conditions
      // too.
      const auto is_duplicate = [&](const BreakpointCandidate& existing) {
        return is_root(existing.position) &&
               std::ranges::equal(roots->existence_conditions, existing.existence_conditions,
                                  [&](Expr a, Expr b) { return comparator_.is_same_function(a, b); });
      };
      const auto end =
          candidates.begin() + static_cast<std::ptrdiff_t>(root.is_uniform() ? candidates.size() : previous_count);
      const auto duplicate = std::find_if(candidates.begin(), end, is_duplicate);
      if (duplicate == end) {
        candidates.push_back({root, locus, roots->existence_conditions});
      } else if (locus.kind > duplicate->locus.kind) {
        duplicate->locus = locus;
      }
    }
  }
  return candidates;
}

void DomainBuilder::split_axis(int i) {
  std::vector<BreakpointCandidate> candidates = solve_loci(i);
  DomainAxis& axis = domain_.axes[i];
  const auto is_straight = [](const BreakpointCandidate& candidate) { return is_straight_ridge(candidate.locus); };
  if (candidates.size() > 1) std::erase_if(candidates, is_straight);
  if (axis.is_unsplit_real_line() && candidates.size() == 1 && candidates[0].locus.kind == Kind::kRidge &&
      candidates[0].existence_conditions.empty() && !has_pole(candidates[0].position)) {
    axis.origin = candidates[0].position;
    return report_breakpoint(i, candidates[0]);
  }
  // A breakpoint that runs off to infinity would carry the adjacent half-line away from the mass.
  const auto runs_off = [&](const BreakpointCandidate& candidate) {
    return make_finite_position(i, candidate) != candidate.position;
  };
  if (const auto candidate = std::ranges::find_if(candidates, runs_off);
      axis.is_unsplit_real_line() && candidate != candidates.end())
    candidates.push_back({graph_.make_constant(0), {Kind::kKink, graph_.make_input(i), candidate->locus.cause}, {}});
  const bool has_constant_limits = axis.breakpoints[0].is_uniform() && axis.breakpoints[1].is_uniform();
  const auto is_feature_edge = [](const BreakpointCandidate& candidate) {
    return candidate.locus.kind == Kind::kFeatureEdge;
  };
  const auto needs_subinterval = [&](const BreakpointCandidate& candidate) {
    if (is_feature_edge(candidate)) return true;
    if (candidate.locus.is_partial)
      return candidate.locus.kind == Kind::kPole && get_dimension() <= kMaxPointPoleDimension;
    return candidate.locus.kind != Kind::kSteepStep &&
           (candidate.locus.is_singular() || !has_constant_limits || !candidate.position.is_uniform());
  };
  if (std::ranges::any_of(candidates, needs_subinterval))
    std::erase_if(candidates, [&](const BreakpointCandidate& candidate) {
      return candidate.locus.is_partial && candidate.locus.kind == Kind::kBranchPoint;
    });
  if (std::ranges::any_of(candidates, is_feature_edge) && std::ssize(candidates) >= kMaxSubintervalsPerAxis)
    std::erase_if(candidates,
                  [](const BreakpointCandidate& candidate) { return candidate.locus.kind == Kind::kSteepStep; });
  const auto subinterval_count = static_cast<int>(candidates.size()) + 1;
  const bool use_subintervals =
      level_ >= RewriteLevel::kBreakpoints && std::ranges::any_of(candidates, needs_subinterval) &&
      (get_dimension() <= kMaxSubintervalDimension || std::ranges::any_of(candidates, is_feature_edge)) &&
      subinterval_count <= (get_dimension() == 1 ? kMaxSubintervals1D : kMaxSubintervalsPerAxis) &&
      count_cells(domain_) * subinterval_count <= kMaxCellCount;
  for (const BreakpointCandidate& candidate : candidates) {
    const bool use_split_point = !use_subintervals && has_constant_limits && candidate.position.is_uniform();
    if (use_split_point) axis.fixed_split_points.push_back(candidate.position.get_value());
    if (use_subintervals || (use_split_point && !needs_subinterval(candidate))) {
      report_breakpoint(i, candidate);
    } else {
      mark_unresolved(candidate.locus);
    }
  }
  std::ranges::sort(axis.fixed_split_points);
  if (!use_subintervals) return;
  for (const BreakpointCandidate& candidate : candidates) {
    if (is_feature_edge(candidate)) domain_.feature_arguments.push_back(find_sole_argument(candidate.locus.g));
  }
  insert_breakpoints(i, candidates);
}

void DomainBuilder::report_breakpoint(int i, const BreakpointCandidate& candidate) {
  using enum DiagnosticCode;
  constexpr std::array kCodes = {kSteepStep, kRidge, kFeatureEdge, kKink, kJump, kBranchPoint, kVanishingDenominator};
  const bool is_logarithmic = candidate.locus.kind == Kind::kPole && candidate.locus.cause.get_op() != Op::divide &&
                              candidate.locus.cause.get_op() != Op::pow;
  domain_.findings.push_back(
      {is_logarithmic ? kLogarithmicSingularity : kCodes.at(static_cast<std::size_t>(candidate.locus.kind)),
       {model_.variable_names[i], format_with_variable_names(candidate.position)}});
}

// Where the root of an exponential does not exist, its formula is the logarithm of zero. An infinite breakpoint would
// lose the adjacent subinterval, and any finite one is valid.
Expr DomainBuilder::make_finite_position(int i, const BreakpointCandidate& candidate) {
  Expr position = candidate.position;
  if (domain_.axes[i].is_bounded()) return position;
  for (const Expr node : find_reachable(candidate.position)) {
    if (node.get_op() == Op::log && !node.is_uniform() && bounds_(node.get_operand(0)).contains(0))
      position = select(call(Op::less, 0, node.get_operand(0)), position, graph_.make_constant(0));
  }
  return position;
}

void DomainBuilder::insert_breakpoints(int i, const std::vector<BreakpointCandidate>& candidates) {
  const std::vector<Expr> limits = domain_.axes[i].breakpoints;
  sort_limits(i);
  std::vector<Expr>& breakpoints = domain_.axes[i].breakpoints;
  std::vector<Expr> sorted;
  std::vector<Expr> previous_positions = limits;
  const auto add_outer_locus = [this](const NonSmoothLocus& locus) {
    splits_at_intersections_ ? add_locus(locus) : mark_unresolved(locus);
  };
  for (const BreakpointCandidate& candidate : candidates) {
    for (const Expr condition : candidate.existence_conditions) {
      solver_.assume_positive(condition);
      add_outer_locus({Kind::kBranchPoint, condition, candidate.locus.cause});
      if (!condition.is_uniform())
        domain_.singular_loci.push_back({Kind::kBranchPoint, condition, candidate.locus.cause});
    }
    for (const Expr other : previous_positions) {
      const bool is_sibling_root =
          !candidate.existence_conditions.empty() &&
          std::ranges::any_of(candidates, [&](const BreakpointCandidate& sibling) {
            return sibling.position == other && sibling.existence_conditions == candidate.existence_conditions;
          });
      if (!is_infinite_constant(other) && !is_sibling_root && candidate.locus.kind > Kind::kRidge)
        add_outer_locus({Kind::kKink, candidate.position - other, candidate.locus.cause});
    }
    previous_positions.push_back(candidate.position);
    domain_.axes[i].has_ridge = domain_.axes[i].has_ridge || candidate.locus.kind == Kind::kRidge;
    // Insertion sort, built as a network of min and max nodes.
    Expr carry = make_min(make_max(make_finite_position(i, candidate), breakpoints[0]), breakpoints[1]);
    for (Expr& element : sorted) {
      const Expr low = make_min(element, carry);
      carry = make_max(element, carry);
      element = low;
    }
    sorted.push_back(carry);
  }
  breakpoints.insert(breakpoints.begin() + 1, sorted.begin(), sorted.end());
  domain_.may_have_empty_ranges = domain_.may_have_empty_ranges || !std::ranges::all_of(breakpoints, &Expr::is_uniform);
}

}  // namespace orthant
