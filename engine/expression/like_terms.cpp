#include "expression/like_terms.hpp"

#include <cmath>

namespace orthant {
namespace {

// These bound the recursion depth, and the work on a graph whose shared nodes expand exponentially.
constexpr int kMaxVisitCount = 1024;
constexpr int kMaxMonomialDepth = 6;

bool is_coefficient(Expr node) { return node.is_uniform() && std::isnormal(node.get_value()); }

// Multiplies coefficient * monomial by node^power.
void multiply_monomial(Monomial& monomial, double& coefficient, Expr node, int power, int depth = 0) {
  const auto multiply_operand = [&](int i, int operand_power) {
    multiply_monomial(monomial, coefficient, node.get_operand(i), operand_power, depth + 1);
  };
  if (is_coefficient(node)) {
    coefficient *= std::pow(node.get_value(), power);
    return;
  }
  const Op op = depth < kMaxMonomialDepth && !node.is_uniform() ? node.get_op() : Op::input;
  const bool is_even = power % 2 == 0;
  if (op == Op::multiply || op == Op::divide) {
    multiply_operand(0, power);
    multiply_operand(1, op == Op::multiply ? power : -power);
  } else if (op == Op::square || (op == Op::sqrt && is_even)) {
    multiply_operand(0, op == Op::square ? 2 * power : power / 2);
  } else if (op == Op::negate || (op == Op::abs && is_even)) {
    coefficient *= is_even ? 1 : -1;
    multiply_operand(0, power);
  } else if ((monomial[node.get_id()] += power) == 0) {
    monomial.erase(node.get_id());
  }
}

// Returns, for each operand, the constant derivative of `node`, or 0 if the operand is a coefficient or absent. Both
// are 0 if `node` is not linear.
std::array<double, 2> get_linear_weights(Expr node, IntervalBounds& bounds) {
  if (node.is_uniform()) return {};
  const auto get_coefficient = [&](int i) {
    return is_coefficient(node.get_operand(i)) ? node.get_operand(i).get_value() : 0;
  };
  switch (node.get_op()) {
    case Op::add: return {1, 1};
    case Op::subtract: return {1, -1};
    case Op::negate: return {-1, 0};
    case Op::abs: return {static_cast<double>(bounds(node.get_operand(0)).get_sign()), 0};
    case Op::multiply: return {get_coefficient(1), get_coefficient(0)};
    case Op::divide: return {get_coefficient(1) == 0 ? 0 : 1 / get_coefficient(1), 0};
    default: return {};
  }
}

std::pair<Monomial, double> to_monomial(Expr node) {
  std::pair<Monomial, double> result{{}, 1};
  multiply_monomial(result.first, result.second, node, 1);
  return result;
}

}  // namespace

void accumulate_terms(LinearCombination& sum, const LinearCombination& addend, double scale) {
  for (const auto& [monomial, term] : addend) {
    LinearTerm& total =
        sum.try_emplace(monomial, LinearTerm{0, 0, term.example, term.example_coefficient}).first->second;
    total.coefficient += scale * term.coefficient;
    total.abs_coefficient_sum += std::abs(scale) * term.abs_coefficient_sum;
  }
}

std::optional<LinearCombination> collect_terms(Expr node, IntervalBounds& bounds) {
  LinearCombination sum;
  int visit_count = 0;
  for (std::vector pending = {std::pair{node, 1.0}}; !pending.empty();) {
    if (++visit_count > kMaxVisitCount) return std::nullopt;
    const auto [next, scale] = pending.back();
    pending.pop_back();
    const std::array<double, 2> weights = get_linear_weights(next, bounds);
    for (const int i : {0, 1}) {
      if (weights[i] != 0) pending.emplace_back(next.get_operand(i), scale * weights[i]);
    }
    if (weights[0] != 0 || weights[1] != 0) continue;
    const auto [monomial, coefficient] = to_monomial(next);
    if (!std::isnormal(scale * coefficient)) return std::nullopt;
    accumulate_terms(sum, {{monomial, {coefficient, std::abs(coefficient), next, coefficient}}}, scale);
  }
  return sum;
}

Expr remove_terms(Expr node, IntervalBounds& bounds, const std::function<bool(const Monomial&)>& is_removed) {
  const Expr zero = node.get_graph().make_constant(0);
  const std::array<double, 2> weights = get_linear_weights(node, bounds);
  if (weights[0] == 0 && weights[1] == 0) return is_removed(to_monomial(node).first) ? zero : node;
  std::vector<Expr> operands = get_operands(node);
  bool is_empty = true;
  for (const int i : {0, 1}) {
    if (weights[i] == 0) continue;
    operands[i] = remove_terms(operands[i], bounds, is_removed);
    is_empty = is_empty && operands[i] == zero;
  }
  if (is_empty) return zero;
  if (node.get_op() == Op::abs) return weights[0] > 0 ? operands[0] : -operands[0];
  return call(node.get_op(), operands.front(), operands.back());
}

}  // namespace orthant
