#include "analysis/roots.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>

#include "core/cancellation.hpp"
#include "expression/predicates.hpp"

namespace orthant {
namespace {

using PositiveRegion = Roots::PositiveRegion;
using Polynomial = std::array<Expr, 3>;  // Coefficients in order of ascending degree.

constexpr int kMaxBranchDepth = 2;
constexpr int kMaxVisitedIntervals = 8000;
constexpr std::size_t kMaxRootCount = 40;
// On an unbounded axis, roots beyond this are left to the analysis of the tail.
constexpr double kMaxAbsRoot = 0x1p50;

// Returns a * b, or the constant zero if either factor is the constant zero.
Expr multiply_coefficients(Expr a, Expr b) { return a.equals_constant(0) ? a : (b.equals_constant(0) ? b : a * b); }

std::optional<Polynomial> multiply_polynomials(const Polynomial& a, const Polynomial& b) {
  if ((!a[2].equals_constant(0) && !(b[1].equals_constant(0) && b[2].equals_constant(0))) ||
      (!b[2].equals_constant(0) && !a[1].equals_constant(0)))
    return std::nullopt;
  return Polynomial{
      multiply_coefficients(a[0], b[0]), multiply_coefficients(a[0], b[1]) + multiply_coefficients(a[1], b[0]),
      multiply_coefficients(a[0], b[2]) + multiply_coefficients(a[1], b[1]) + multiply_coefficients(a[2], b[0])};
}

std::optional<Polynomial> to_polynomial(Expr root, int variable) {
  const Expr zero = root.get_graph().make_constant(0);
  const Expr one = root.get_graph().make_constant(1);
  std::map<NodeId, Polynomial> polynomials;
  const auto get_polynomial = [&](Expr node) {
    return node.get_last_input() < variable ? Polynomial{node, zero, zero} : polynomials.at(node.get_id());
  };
  for (const Expr node : find_reachable(root)) {
    if (node.get_last_input() < variable) continue;
    std::optional<Polynomial> result = Polynomial{zero, one, zero};
    const Op op = node.get_op();
    if (op == Op::add || op == Op::subtract) {
      for (int k = 0; k < 3; ++k)
        (*result)[k] = call(op, get_polynomial(node.get_operand(0))[k], get_polynomial(node.get_operand(1))[k]);
    } else if (op == Op::negate) {
      result = multiply_polynomials(get_polynomial(node.get_operand(0)), get_polynomial(-one));
    } else if (op == Op::multiply || op == Op::square) {
      result = multiply_polynomials(get_polynomial(node.get_operand(0)),
                                    get_polynomial(node.get_operand(op == Op::square ? 0 : 1)));
    } else if (op == Op::divide && node.get_operand(1).get_last_input() < variable) {
      result = multiply_polynomials(get_polynomial(node.get_operand(0)), get_polynomial(1 / node.get_operand(1)));
    } else if (op != Op::input) {
      return std::nullopt;
    }
    if (!result) return std::nullopt;
    polynomials[node.get_id()] = *result;
  }
  return get_polynomial(root);
}

Roots make_single_root(Expr root, int slope) {
  return {{root},
          {},
          slope == 0 ? PositiveRegion::kUnknown : (slope > 0 ? PositiveRegion::kAbove : PositiveRegion::kBelow)};
}

}  // namespace

std::optional<Roots> RootSolver::solve(Expr g) {
  variable_index_ = g.get_last_input();
  return isolate({g, g.get_graph().make_constant(0), 1}, 0);
}

// Walks down the graph in reverse topological order. A node that is the only unvisited operand dominates the inputs.
Expr find_sole_argument(Expr g) {
  Expr argument = g;
  for (std::set pending = {g.get_id()}; !pending.empty();) {
    const Expr node(&g.get_graph(), pending.extract(std::prev(pending.end())).value());
    if (pending.empty()) argument = node;
    if (node.get_op() == Op::input) break;
    for (const Expr operand : get_operands(node)) {
      if (!operand.is_uniform()) pending.insert(operand.get_id());
    }
  }
  return argument;
}

std::optional<Roots> RootSolver::solve_by_bisection(Expr g) {
  const Expr argument = find_sole_argument(g);
  const std::optional<std::vector<double>> levels =
      argument == g ? std::nullopt : isolate_roots(g, argument, bounds_(argument));
  if (!levels) return std::nullopt;
  Roots roots;
  variable_index_ = g.get_last_input();
  for (const double level : *levels) {
    const std::optional<Roots> level_roots = isolate({argument, g.get_graph().make_parameter(level), 0}, 0);
    if (!level_roots || (levels->size() > 1 && !level_roots->existence_conditions.empty())) return std::nullopt;
    roots.values.insert(roots.values.end(), level_roots->values.begin(), level_roots->values.end());
    roots.existence_conditions = level_roots->existence_conditions;
  }
  return roots;
}

// Bisects every interval on which interval arithmetic cannot exclude a zero, so no root is missed.
std::optional<std::vector<double>> isolate_roots(Expr g, Expr argument, Interval range) {
  const double scale = range.is_bounded() ? range.high - range.low : 1;
  if (!range.is_bounded()) range = {std::max(range.low, -kMaxAbsRoot), std::min(range.high, kMaxAbsRoot)};
  range = {range.low, range.high};
  const Program program = compile(std::span(&g, 1), std::span(&argument, 1));
  IntervalInterpreter interpreter(program);
  std::vector<double> root_values;
  int visited_count = 0;
  ExtendedInterpreter point_interpreter(program);
  for (std::vector pending = {range}; !pending.empty();) {
    check_cancellation();
    const Interval interval = pending.back();
    pending.pop_back();
    if (++visited_count > kMaxVisitedIntervals || root_values.size() > kMaxRootCount) return std::nullopt;
    if (!interpreter(&interval).contains(0)) continue;
    const double middle = std::midpoint(interval.low, interval.high);
    if (interval.high - interval.low > std::max(kEpsilon * std::abs(middle), 1e-30 * scale)) {
      pending.insert(pending.end(), {{middle, interval.high}, {interval.low, middle}});
      continue;
    }
    const double root = std::abs(middle) < 1e-29 * scale ? 0 : middle;
    const auto is_distinct = [&](double other) { return std::abs(root - other) > 1e-12 * std::abs(root); };
    if (!is_distinct(range.low) || !is_distinct(range.high)) continue;
    if (root_values.empty() || is_distinct(root_values.back())) root_values.push_back(root);
    // Outward rounding leaves several adjacent intervals for each root. The point of least residual represents them.
    const auto compute_residual = [&](double x) { return std::abs(to_double(point_interpreter(&x))); };
    for (const double x : {interval.low, interval.high}) {
      if (root != 0 && compute_residual(x) < compute_residual(root_values.back())) root_values.back() = x;
    }
  }
  return root_values;
}

Expr RootSolver::clamp_non_negative(Expr value, std::vector<Expr>& existence_conditions) {
  if (bounds_(value).low >= 0) return value;
  existence_conditions.push_back(value);
  return call(Op::max, value, 0);
}

std::optional<Roots> RootSolver::isolate(Equation equation, int depth) {
  std::vector<Expr> existence_conditions;
  while (const std::optional<Equation> inner = invert_outer_operation(equation, existence_conditions))
    equation = *inner;
  const Op op = equation.node.get_op();
  std::optional<Roots> roots;
  if (op == Op::input) {
    roots = make_single_root(equation.target, equation.slope);
  } else if (op == Op::abs || op == Op::square || op == Op::hypot || op == Op::cosh) {
    if (depth < kMaxBranchDepth) roots = solve_both_signs(equation, depth);
  } else {
    roots = solve_quadratic(equation);
  }
  if (!roots) return std::nullopt;
  // For kBetween, the existence conditions are necessary for g to be positive. Those from the outer operations may not
  // be.
  if (!existence_conditions.empty() && roots->positive_region == PositiveRegion::kBetween)
    roots->positive_region = PositiveRegion::kUnknown;
  roots->existence_conditions.insert(roots->existence_conditions.end(), existence_conditions.begin(),
                                     existence_conditions.end());
  return roots;
}

// Inverts the outermost operation of `equation.node`, if it is monotone in the variable.
std::optional<RootSolver::Equation> RootSolver::invert_outer_operation(const Equation& equation,
                                                                       std::vector<Expr>& existence_conditions) {
  const auto& [node, target, slope] = equation;
  if (get_arity(node.get_op()) == 2) return invert_binary_operation(equation);
  if (get_arity(node.get_op()) != 1) return std::nullopt;
  const Expr inner = node.get_operand(0);
  switch (node.get_op()) {
    case Op::negate: return Equation{inner, -target, -slope};
    case Op::sqrt:
      return Equation{inner, bounds_(target).low >= 0 ? target * target : target * call(Op::abs, target), slope};
    case Op::cbrt: return Equation{inner, target * target * target, slope};
    case Op::exp: return Equation{inner, call(Op::log, clamp_non_negative(target, existence_conditions)), slope};
    case Op::expm1: return Equation{inner, call(Op::log, clamp_non_negative(target + 1, existence_conditions)), slope};
    case Op::log: return Equation{inner, call(Op::exp, target), slope};
    case Op::log1p: return Equation{inner, call(Op::expm1, target), slope};
    case Op::log2: return Equation{inner, call(Op::pow, 2, target), slope};
    case Op::log10: return Equation{inner, call(Op::pow, 10, target), slope};
    case Op::tanh:
    case Op::atan:
    case Op::erfc: return invert_bounded_function(equation);
    case Op::sinh: return Equation{inner, call(Op::asinh, target), slope};
    default: return std::nullopt;
  }
}

// Only a constant target within the range of the function is inverted, so that the root always exists.
std::optional<RootSolver::Equation> RootSolver::invert_bounded_function(const Equation& equation) {
  const auto& [node, target, slope] = equation;
  if (!target.is_uniform() || (node.get_op() == Op::atan && std::abs(target.get_value()) >= M_PI / 2))
    return std::nullopt;
  Expr inverse;
  switch (node.get_op()) {
    case Op::tanh: inverse = call(Op::atanh, target); break;
    case Op::atan: inverse = call(Op::tan, target); break;
    default: inverse = -M_SQRT1_2 * call(Op::norminv, 0.5 * target);
  }
  if (!is_finite(inverse.get_value())) return std::nullopt;
  return Equation{node.get_operand(0), inverse, node.get_op() == Op::erfc ? -slope : slope};
}

std::optional<RootSolver::Equation> RootSolver::invert_binary_operation(const Equation& equation) {
  const auto& [node, target, slope] = equation;
  for (const int k : {0, 1}) {
    const Expr other_factor = node.get_operand(1 - k);
    if (node.get_op() == Op::multiply && other_factor.get_op() == Op::square &&
        other_factor.get_operand(0) == node.get_operand(k))
      return Equation{node.get_operand(k), call(Op::cbrt, target), slope};
  }
  const bool is_left = node.get_operand(0).get_last_input() == variable_index_;
  const Expr inner = node.get_operand(is_left ? 0 : 1);
  const Expr other = node.get_operand(is_left ? 1 : 0);
  if (other.get_last_input() == variable_index_ || is_infinite_constant(other)) return std::nullopt;
  const Interval range = bounds_(other);
  switch (node.get_op()) {
    case Op::add: return Equation{inner, target - other, slope};
    case Op::subtract:
      return is_left ? Equation{inner, target + other, slope} : Equation{inner, other - target, -slope};
    case Op::multiply:
      if (range.low == 0 && range.high == 0) break;
      return Equation{inner, target.equals_constant(0) ? target : target / other, slope * range.get_sign()};
    case Op::divide:
      if (is_left) return Equation{inner, multiply_coefficients(target, other), slope * range.get_sign()};
      if (range.low < 0 || bounds_(inner).low < 0 || !(bounds_(target).low > 0)) break;
      return Equation{inner, other / target, -slope};
    case Op::pow:
      if (!is_left || !(range.low > 0) || bounds_(inner).low < 0) break;
      return Equation{inner, call(Op::sign, target) * call(Op::pow, call(Op::abs, target), 1 / other), slope};
    case Op::max:
      if (other.equals_constant(0) && assumed_positive_.contains(inner.get_id())) return Equation{inner, target, slope};
      break;
    default: break;
  }
  return std::nullopt;
}

// The roots of |a| = r are those of a = -r and of a = r.
std::optional<Roots> RootSolver::solve_both_signs(const Equation& equation, int depth) {
  const auto& [node, target, slope] = equation;
  if (node.get_op() == Op::hypot) {
    const Expr squares = call(Op::square, node.get_operand(0)) + call(Op::square, node.get_operand(1));
    return isolate({call(Op::sqrt, squares), target, slope}, depth);
  }
  Roots roots;
  Expr radius = clamp_non_negative(node.get_op() == Op::cosh ? target - 1 : target, roots.existence_conditions);
  if (node.get_op() == Op::cosh) radius = call(Op::acosh, 1 + radius);
  if (node.get_op() == Op::square) radius = call(Op::sqrt, radius);
  const std::optional<Roots> negative_roots = isolate({node.get_operand(0), -radius, 1}, depth + 1);
  const std::optional<Roots> positive_roots = isolate({node.get_operand(0), radius, 1}, depth + 1);
  if (!negative_roots || !positive_roots) return std::nullopt;
  const bool is_monotone = negative_roots->existence_conditions.empty() &&
                           positive_roots->existence_conditions.empty() && positive_roots->values.size() == 1 &&
                           positive_roots->positive_region != PositiveRegion::kUnknown;
  for (const Roots* side : {&*negative_roots, &*positive_roots}) {
    roots.values.insert(roots.values.end(), side->values.begin(), side->values.end());
    roots.existence_conditions.insert(roots.existence_conditions.end(), side->existence_conditions.begin(),
                                      side->existence_conditions.end());
  }
  if (is_monotone && slope < 0) roots.positive_region = PositiveRegion::kBetween;
  if (is_monotone && positive_roots->positive_region == PositiveRegion::kBelow) std::ranges::reverse(roots.values);
  return roots;
}

std::optional<Roots> RootSolver::solve_quadratic(const Equation& equation) {
  const std::optional<Polynomial> polynomial = to_polynomial(equation.node, variable_index_);
  if (!polynomial) return std::nullopt;
  const Expr a = (*polynomial)[2];
  const Expr b = (*polynomial)[1];
  const Expr c = (*polynomial)[0] - equation.target;
  const auto is_zero_coefficient = [&](Expr e) { return e.is_uniform() && e.get_value() == 0; };
  if (is_zero_coefficient(a)) {
    if (is_zero_coefficient(b)) return std::nullopt;
    return make_single_root(-c / b, equation.slope * bounds_(b).get_sign());
  }
  if (bounds_(a).contains(0)) return std::nullopt;
  Roots roots;
  const Expr vertex = b.equals_constant(0) ? b : -b / (2 * a);
  const Expr radius = call(Op::sqrt, clamp_non_negative(vertex * vertex - c / a, roots.existence_conditions));
  roots.values = {vertex - radius, vertex + radius};
  if (equation.slope * bounds_(a).get_sign() < 0) roots.positive_region = PositiveRegion::kBetween;
  return roots;
}

}  // namespace orthant
