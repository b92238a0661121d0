#include "methods/elimination/breakpoints.hpp"

#include "analysis/roots.hpp"
#include "analysis/structure/local_graph.hpp"
#include "methods/structured_integrator.hpp"

namespace orthant {

LociByVariable assign_loci(FactorizationContext& context, const ComponentPlan& plan) {
  std::vector<Expr> roots;
  std::set<int> inner_variables;
  const auto add_factors = [&](const Factors& factors) {
    for (const Factor& factor : factors) roots.push_back(call(Op::pow, factor.expression, factor.power));
  };
  const auto add_inner_variable = [&](const InnerVariable& inner) {
    add_factors(inner.factors);
    inner_variables.insert(inner.variable);
    for (const Expr root :
         {inner.addend, context.get_lower_limit(inner.variable), context.get_upper_limit(inner.variable)}) {
      if (root) roots.push_back(root);
    }
  };
  add_factors(plan.factors);
  std::ranges::for_each(plan.leaves, add_inner_variable);
  if (plan.sum) {
    add_inner_variable(plan.sum->total);
    std::ranges::for_each(plan.sum->terms, add_inner_variable);
  }
  LociByVariable loci;
  for (const NonSmoothLocus& locus : find_non_smooth_loci(roots, context.get_bounds())) {
    if (locus.kind < NonSmoothLocus::Kind::kKink) continue;
    if (!locus.g) throw UnusableStructure("a factor has kinks or jumps that cannot be listed");
    const std::vector<int> variables = locus.g.get_variables().to_vector();
    const auto inner =
        std::ranges::find_if(variables, [&](int variable) { return inner_variables.contains(variable); });
    if (inner != variables.end() || variables.size() == 1) {
      loci[inner != variables.end() ? *inner : variables.front()].push_back(locus);
    } else if (context.get_bounds()(locus.g).straddles_zero()) {
      throw UnusableStructure("a kink, a jump or a pole crosses the grid of several variables");
    }
  }
  return loci;
}

Breakpoints::Breakpoints(FactorizationContext& context, int variable, const std::vector<int>& parents,
                         const std::vector<NonSmoothLocus>& loci)
    : is_singular_(2) {
  const Expr lower = context.get_lower_limit(variable);
  const Expr upper = context.get_upper_limit(variable);
  if (loci.empty() && context.has_uniform_limits(variable) && lower.get_value() < upper.get_value()) {
    points_ = {{lower.get_value()}, {upper.get_value()}};
    program_.uniforms = {{lower.get_extended_value(), true}, {upper.get_extended_value(), true}};
    return;
  }
  // RootSolver solves for the last variable.
  std::vector<int> variables = parents;
  variables.push_back(variable);
  std::vector<Interval> box;
  for (const int index : variables) box.push_back(context.get_range(index));
  Graph graph;
  NodeSubstitution renumbering = make_renumbering(context.get_graph(), graph, variables);
  IntervalBounds bounds(box);
  RootSolver solver(bounds);
  std::vector<Expr> outputs = {renumbering.apply(lower), renumbering.apply(upper)};
  for (const NonSmoothLocus& locus : loci) {
    const Expr g = renumbering.apply(locus.g);
    std::optional<Roots> roots = solver.solve(g);
    if (!roots) roots = solver.solve_by_bisection(g);
    // A function of constant sign reaches 0 only at a limit, or in a double root that slows the convergence visibly.
    const bool is_touching = locus.is_singular() && !bounds(g).straddles_zero();
    if (!roots && !is_touching) throw UnusableStructure("the position of a kink, a jump or a pole is not known");
    if (locus.is_singular() && (!roots || roots->values.empty())) is_singular_[0] = is_singular_[1] = true;
    for (const Expr root : roots ? roots->values : std::vector<Expr>()) {
      outputs.push_back(root);
      is_singular_.push_back(locus.is_singular());
    }
  }
  program_ = compile(outputs, static_cast<int>(parents.size()));
  interpreter_.emplace(program_);
}

const std::vector<IntervalEnd>& Breakpoints::compute_points(std::span<const double> parent_values) {
  if (!interpreter_) return points_;
  (*interpreter_)(parent_values);
  const auto get_point = [&](std::size_t k) {
    return IntervalEnd{to_double(interpreter_->get_output(k)), is_singular_[k]};
  };
  points_ = {get_point(0), get_point(1)};
  if (!(points_[0].position <= points_[1].position)) throw UnusableStructure("a lower limit exceeds its upper limit");
  for (std::size_t k = 2; k < is_singular_.size(); ++k) {
    const IntervalEnd root = get_point(k);
    const auto equal = std::ranges::find_if(points_, [&](const IntervalEnd& point) {
      return std::abs(point.position - root.position) <= 16 * kEpsilon * std::abs(root.position);
    });
    if (!is_finite(root.position)) continue;
    if (equal != points_.end()) {
      equal->is_singular = equal->is_singular || root.is_singular;
    } else if (root.position > points_[0].position && root.position < points_[1].position) {
      points_.push_back(root);
    }
  }
  if (points_[0].position == points_[1].position) points_.pop_back();
  std::ranges::sort(points_, {}, &IntervalEnd::position);
  return points_;
}

}  // namespace orthant
