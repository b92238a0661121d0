#include "analysis/structure/factorization.hpp"

#include <cmath>
#include <map>

#include "analysis/structure/local_graph.hpp"
#include "expression/exponential_factors.hpp"
#include "expression/predicates.hpp"

namespace orthant {
namespace {

// A recurrence with a variable coefficient would otherwise expand into a quadratic number of addends.
constexpr int kMaxDistributionDepth = 3;
constexpr int kMaxMultiplierArity = 2;
// A larger constant stays with the single variable that it is added to, since the two may cancel.
constexpr double kMaxSeparatedOffset = 100;

// Nodes in descending order of id, so that a shared node is visited once, after all of its consumers.
using PendingNodes = std::map<NodeId, double, std::greater<>>;

bool is_finite_coefficient(Expr node) {
  return node.is_uniform() && node.get_extended_value().exponent == 0 && is_finite(node.get_value());
}

bool is_integer_power(double power) { return power == std::floor(power); }

// Returns whether `node` is a comparison, or a conjunction of comparisons.
bool is_boolean_conjunction(Expr node) {
  while (node.get_op() == Op::select && node.get_operand(2).equals_constant(0)) node = node.get_operand(1);
  return is_comparison(node.get_op()) || node.equals_constant(1);
}

// Returns an expression that is 1 where the truth of `condition` equals `expected`, and 0 elsewhere.
Expr make_indicator(Expr condition, bool expected) {
  if (expected && is_boolean_conjunction(condition)) return condition;
  if (is_comparison(condition.get_op()))
    return call(condition.get_op() == Op::less ? Op::less_equal : Op::less, condition.get_operand(1),
                condition.get_operand(0));
  Graph& graph = condition.get_graph();
  return select(condition, graph.make_constant(expected ? 1 : 0), graph.make_constant(expected ? 0 : 1));
}

// max(a, b) < c is (a < c) * (b < c), and c < min(a, b) is (c < a) * (c < b). Returns nothing for other inequalities.
std::vector<Expr> split_extremum_inequality(Expr node) {
  for (const int side : {0, 1}) {
    const Op extremum = side == 0 ? Op::max : Op::min;
    if (node.get_operand(side).get_op() != extremum) continue;
    std::vector<Expr> inequalities;
    std::set<NodeId> visited;
    for (std::vector pending = {node.get_operand(side)}; !pending.empty();) {
      const Expr next = pending.back();
      pending.pop_back();
      if (!visited.insert(next.get_id()).second) continue;
      if (next.get_op() == extremum) {
        pending.insert(pending.end(), {next.get_operand(0), next.get_operand(1)});
      } else {
        inequalities.push_back(side == 0 ? call(node.get_op(), next, node.get_operand(1))
                                         : call(node.get_op(), node.get_operand(0), next));
      }
    }
    return inequalities;
  }
  return {};
}

}  // namespace

FactorizationContext::FactorizationContext(const Model& model) : model_dimension_(model.get_dimension()) {
  NodeSubstitution copy(*graph_);
  for (int variable = 0; variable < model_dimension_; ++variable) {
    graph_->make_input(variable);
    lower_limits_.push_back(copy.apply(model.lower_limits[variable]));
    upper_limits_.push_back(copy.apply(model.upper_limits[variable]));
  }
  for (const Expr integrand : model.integrands) integrands_.push_back(copy.apply(integrand));
  box_ = bound_variables(lower_limits_, upper_limits_);
  bounds_ = IntervalBounds(box_);
}

int FactorizationContext::add_variable(Interval range) {
  lower_limits_.push_back(graph_->make_constant(range.low));
  upper_limits_.push_back(graph_->make_constant(range.high));
  box_.push_back({range.low, range.high});
  bounds_ = IntervalBounds(box_);
  return static_cast<int>(box_.size()) - 1;
}

std::vector<Expr> FactorizationContext::split_sum(Expr root, int depth) {
  std::vector<Expr> addends;
  for (PendingNodes pending = {{root.get_id(), 1}}; !pending.empty();) {
    const Expr node(graph_.get(), pending.begin()->first);
    const double coefficient = pending.begin()->second;
    pending.erase(pending.begin());
    if (coefficient == 0) continue;
    const Op op = node.get_op();
    const int arity = count_variables(node);
    const bool is_scaling = op == Op::multiply || op == Op::divide;
    // For a product, `a` is the operand with more variables.
    const bool is_swapped =
        op == Op::multiply && count_variables(node.get_operand(0)) < count_variables(node.get_operand(1));
    const Expr a = node.get_operand(is_swapped ? 1 : 0);
    const Expr b = node.get_operand(is_swapped ? 0 : 1);
    const auto is_small_offset = [&](Expr offset) {
      return offset.is_uniform() && std::abs(coefficient * offset.get_value()) < kMaxSeparatedOffset;
    };
    if ((op == Op::add || op == Op::subtract) &&
        (arity > 1 || (arity == 1 && (is_small_offset(a) || is_small_offset(b))))) {
      pending[a.get_id()] += coefficient;
      pending[b.get_id()] += op == Op::add ? coefficient : -coefficient;
    } else if (arity > 0 && op == Op::negate) {
      pending[a.get_id()] -= coefficient;
    } else if (arity > 0 && is_scaling && is_finite_coefficient(b) && (op == Op::multiply || b.get_value() != 0)) {
      pending[a.get_id()] += op == Op::multiply ? coefficient * b.get_value() : coefficient / b.get_value();
    } else if (arity >= kMaxFactorArity && is_scaling && count_variables(b) <= kMaxMultiplierArity &&
               depth < kMaxDistributionDepth) {
      for (const Expr addend : split_sum(a, depth + 1)) addends.push_back(coefficient * call(op, addend, b));
    } else if (arity > 1 && op == Op::log && a.get_op() == Op::multiply && is_non_negative(a.get_operand(0)) &&
               is_non_negative(a.get_operand(1))) {
      for (const int side : {0, 1}) pending[call(Op::log, a.get_operand(side)).get_id()] += coefficient;
    } else {
      addends.push_back(coefficient * node);
    }
  }
  return addends;
}

Factors FactorizationContext::split_exponent(Expr exponent, Factor::Kind kind) {
  Factors factors;
  for (const Expr addend : split_sum(exponent)) factors.push_back({kind, addend});
  return factors;
}

std::vector<std::pair<Expr, double>> FactorizationContext::split_product_node(Expr node, double power) {
  const Op op = node.get_op();
  const Expr a = node.get_operand(0);
  const Expr b = node.get_operand(1);
  const bool is_integer = is_integer_power(power);
  if ((op == Op::multiply || op == Op::divide) && (is_integer || (is_non_negative(a) && is_non_negative(b))))
    return {{a, power}, {b, op == Op::multiply ? power : -power}};
  if (op == Op::negate && is_integer) return {{a, power}, {graph_->make_constant(-1), power}};
  if (op == Op::square && (is_integer || is_non_negative(a))) return {{a, 2 * power}};
  if (op == Op::sqrt && is_non_negative(a)) return {{a, power / 2}};
  if (op == Op::pow && is_finite_coefficient(b) && is_non_negative(a)) return {{a, power * b.get_value()}};
  if (op == Op::pow && bounds_(a).is_positive()) return {{call(Op::exp, b * call(Op::log, a)), power}};
  if (count_variables(node) < 2) return {};
  if (op == Op::abs && a.get_op() == Op::multiply)
    return {{call(Op::abs, a.get_operand(0)), power}, {call(Op::abs, a.get_operand(1)), power}};
  if (power != 1) return {};
  if (op == Op::select && node.get_operand(2).equals_constant(0) && make_indicator(a, true) != node)
    return {{make_indicator(a, true), 1}, {b, 1}};
  if (op == Op::select && b.equals_constant(0) && make_indicator(a, false) != node)
    return {{make_indicator(a, false), 1}, {node.get_operand(2), 1}};
  std::vector<std::pair<Expr, double>> inequalities;
  for (const Expr inequality : is_comparison(node.get_op()) ? split_extremum_inequality(node) : std::vector<Expr>())
    inequalities.emplace_back(inequality, 1);
  return inequalities;
}

Factors FactorizationContext::split_product(Expr root, double power) {
  Factors factors;
  Expr exponent = graph_->make_constant(0);
  for (PendingNodes pending = {{root.get_id(), power}}; !pending.empty();) {
    const Expr node(graph_.get(), pending.begin()->first);
    const double node_power = pending.begin()->second;
    pending.erase(pending.begin());
    // A quotient such as log(x) / log(x) keeps the domain of its operand.
    if (node_power == 0 && bounds_(node).may_be_undefined)
      factors.insert(factors.end(), {{Factor::Kind::kPower, node, 1}, {Factor::Kind::kPower, node, -1}});
    if (node_power == 0) continue;
    if (node.get_op() == Op::exp) {
      exponent = exponent + node_power * node.get_operand(0);
      continue;
    }
    const auto operands =
        node.is_uniform() ? std::vector<std::pair<Expr, double>>() : split_product_node(node, node_power);
    for (const auto& [base, base_power] : operands) pending[base.get_id()] += base_power;
    if (operands.empty()) factors.push_back({Factor::Kind::kPower, node, node_power});
  }
  // The exponents are split together, so that the partial sums that they share are traversed once.
  for (const Factor& factor : split_exponent(exponent, Factor::Kind::kExponent)) factors.push_back(factor);
  return factors;
}

PolarForm FactorizationContext::make_polar_form(std::span<const Factor> factors) {
  PolarForm form{graph_->make_constant(0), graph_->make_constant(0)};
  for (const auto& [kind, expression, power] : factors) {
    if (kind == Factor::Kind::kExponent) form.log_modulus = form.log_modulus + expression;
    if (kind == Factor::Kind::kPhase) form.angle = form.angle + expression;
    if (kind != Factor::Kind::kPower) continue;
    const bool has_sign = is_integer_power(power) && !is_non_negative(expression);
    form.log_modulus = form.log_modulus + power * call(Op::log, has_sign ? call(Op::abs, expression) : expression);
    if (has_sign && std::fmod(power, 2) != 0) form.angle = form.angle + M_PI * call(Op::less, expression, 0);
  }
  return form;
}

}  // namespace orthant
