#include "expression/exponential_factors.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "expression/like_terms.hpp"

namespace orthant {
namespace {

// Below these sizes the factors neither overflow nor lose more than two digits, so a product stays as it was written.
constexpr double kMinExponentSize = 200;
constexpr double kMinGammaArgument = 100;
constexpr double kMaxSmallPower = 1.0 / 16;  // A larger power of the smallest double is negligible.
constexpr double kMinErfcxArgument = -26;    // erfcx() overflows below this.
// A larger constant means that the terms are differences such as x - 1e6, which lose digits if they are regrouped.
constexpr double kMaxRegroupedConstant = 1000;
constexpr int kMaxFactorVisitCount = 128;  // For one product. It keeps the pass linear in the size of the graph.

bool is_exponential(Op op) {
  return op == Op::exp || op == Op::erfc || op == Op::cosh || op == Op::sinh || op == Op::gamma;
}

// Returns the power to which `node` raises each operand, or zeros if it is not a product.
std::array<double, 2> get_operand_powers(Expr node) {
  switch (node.is_uniform() ? Op::constant : node.get_op()) {
    case Op::multiply: return {1, 1};
    case Op::divide: return {1, -1};
    case Op::negate:
    case Op::abs: return {1, 0};
    case Op::square: return {2, 0};
    case Op::sqrt: return {0.5, 0};
    case Op::cbrt: return {1.0 / 3, 0};
    case Op::pow: return {node.get_operand(1).is_uniform() ? node.get_operand(1).get_value() : 0, 0};
    default: return {};
  }
}

struct Factor {
  Expr node;
  double power;
  Expr exponent = {};  // node = scaled * exp(exponent).
  Expr scaled = {};
  LinearCombination terms = {};  // Those of `exponent`, or of the argument of gamma.
};

double get_constant_term(const LinearCombination& terms) { return terms.contains({}) ? terms.at({}).coefficient : 0; }

// Returns the sum of the absolute coefficients of the terms that are not constant.
double sum_abs_coefficients(const LinearCombination& terms) {
  double sum = 0;
  for (const auto& [monomial, term] : terms)
    sum += monomial.empty() || term.is_cancelled() ? 0 : std::abs(term.coefficient);
  return sum;
}

LinearCombination sum_exponents(const std::vector<Factor>& factors) {
  LinearCombination sum;
  for (const Factor& factor : factors) accumulate_terms(sum, factor.terms, factor.power);
  return sum;
}

class FactorCombiner {
 public:
  FactorCombiner(Graph& graph, const std::vector<Interval>& box) : graph_(graph), bounds_(box) {}

  Expr run(Expr root) {
    std::vector<Expr> replacements(root.get_id() + 1);
    for (const Expr node : find_reachable(root)) {
      const auto get_replacement = [&](Expr operand) { return replacements[operand.get_id()]; };
      bool is_changed = false;
      for (int i = 0; !node.is_uniform() && i < get_arity(node.get_op()); ++i)
        is_changed = is_changed || get_replacement(node.get_operand(i)) != node.get_operand(i);
      const Expr rebuilt = extract_from_small_power(is_changed ? rebuild(node, get_replacement) : node);
      replacements[node.get_id()] = count_factors(rebuilt) > 1 ? combine_exponents(combine_gammas(rebuilt)) : rebuilt;
    }
    return replacements.back();
  }

 private:
  using Replacements = std::map<NodeId, Expr>;

  // Returns the number of exponential factors of `product`, up to 2.
  int count_factors(Expr product) {
    for (auto id = static_cast<NodeId>(factor_counts_.size()); id <= product.get_id(); ++id) {
      const Expr node(&graph_, id);
      int count = !node.is_uniform() && is_exponential(node.get_op()) ? 1 : 0;
      for (const int i : {0, 1})
        count += get_operand_powers(node)[i] != 0 ? factor_counts_[node.get_operand(i).get_id()] : 0;
      factor_counts_.push_back(std::min(count, 2));
    }
    return factor_counts_[product.get_id()];
  }

  // Returns the exponential factors of `product`, or none if it is too large.
  std::vector<Factor> list_factors(Expr product) {
    std::map<NodeId, double> powers;
    int visit_count = 0;
    for (std::vector pending = {std::pair{product, 1.0}}; !pending.empty();) {
      const auto [node, power] = pending.back();
      pending.pop_back();
      if (count_factors(node) == 0) continue;
      if (++visit_count > kMaxFactorVisitCount || !is_finite(power)) return {};
      if (is_exponential(node.get_op())) powers[node.get_id()] += power;
      for (const int i : {0, 1}) {
        if (const double operand_power = get_operand_powers(node)[i]; operand_power != 0)
          pending.emplace_back(node.get_operand(i), power * operand_power);
      }
    }
    std::vector<Factor> factors;
    for (const auto& [id, power] : powers) factors.push_back({{&graph_, id}, power});
    return factors;
  }

  // Each replacement differs from its factor by a positive number, so the signs under a root are unchanged.
  Expr replace_factors(Expr node, const Replacements& replacements) {
    if (replacements.contains(node.get_id())) return replacements.at(node.get_id());
    if (count_factors(node) == 0 || is_exponential(node.get_op())) return node;
    return rebuild(node, [&](Expr operand) { return replace_factors(operand, replacements); });
  }

  // A parameter's value can be folded into `value`, so it must not become a literal of the kernel's source.
  Expr multiply(double value, Expr node) {
    if (std::abs(value) == 1) return value > 0 ? node : -node;
    return node.equals_constant(0) ? node : graph_.make_parameter(value) * node;
  }

  // Sets factor.exponent and factor.scaled. They stay null if the factor has no scaled form in the box.
  void split_factor(Factor& factor) {
    const Op op = factor.node.get_op();
    const Expr a = factor.node.get_operand(0);
    if (op == Op::exp) {
      factor.exponent = a;
      factor.scaled = graph_.make_constant(1);
    } else if (op == Op::erfc && bounds_(a).high > 0) {
      factor.exponent = -(a.get_op() == Op::sqrt ? a.get_operand(0) : call(Op::square, a));
      factor.scaled = call(Op::erfcx, a);
    } else if ((op == Op::cosh || op == Op::sinh) && bounds_(a).get_sign() != 0) {
      const double sign = bounds_(a).get_sign();
      factor.exponent = multiply(sign, a);
      factor.scaled = op == Op::cosh ? 0.5 + 0.5 * call(Op::exp, -2 * factor.exponent)
                                     : -0.5 * sign * call(Op::expm1, -2 * factor.exponent);
    }
  }

  // Returns the factors of `product` that are to be written as scaled * exp(exponent).
  std::vector<Factor> select_factors(Expr product) {
    std::vector<Factor> factors;
    std::set<Monomial> exp_monomials;
    for (Factor& factor : list_factors(product)) {
      split_factor(factor);
      const std::optional<LinearCombination> terms =
          factor.exponent ? collect_terms(factor.exponent, bounds_) : std::nullopt;
      if (!terms) continue;
      factor.terms = *terms;
      for (const auto& entry : *terms) {
        if (factor.node.get_op() == Op::exp) exp_monomials.insert(entry.first);
      }
      factors.push_back(std::move(factor));
    }
    // erfcx() must not introduce an overflow that the formula does not have already.
    std::erase_if(factors, [&](const Factor& factor) {
      return factor.node.get_op() == Op::erfc && bounds_(factor.node.get_operand(0)).low < kMinErfcxArgument &&
             !exp_monomials.contains(factor.terms.rbegin()->first);
    });
    // A function keeps its form unless its exponent makes the total smaller.
    LinearCombination total = sum_exponents(factors);
    std::erase_if(factors, [&](const Factor& factor) {
      if (factor.node.get_op() == Op::exp) return false;
      LinearCombination remainder = total;
      accumulate_terms(remainder, factor.terms, -factor.power);
      if (sum_abs_coefficients(remainder) > sum_abs_coefficients(total)) return false;
      total = std::move(remainder);
      return true;
    });
    return factors;
  }

  // An exponential that underflows to 0 can have a small power that is far from 0.
  Expr extract_from_small_power(Expr node) {
    if (node.get_op() != Op::pow || !(std::abs(get_operand_powers(node)[0]) < kMaxSmallPower)) return node;
    Expr exponent = graph_.make_constant(0);
    Replacements replacements;
    for (const Factor& factor : list_factors(node)) {
      const Expr argument = factor.node.get_operand(0);
      if (factor.node.get_op() != Op::exp || bound_operation(Op::abs, bounds_(argument)).high < kMinExponentSize)
        continue;
      replacements[factor.node.get_id()] = graph_.make_constant(1);
      exponent = exponent + multiply(factor.power, argument);
    }
    return replacements.empty() ? node : replace_factors(node, replacements) * call(Op::exp, exponent);
  }

  Expr combine_exponents(Expr product) {
    std::vector<Factor> factors = select_factors(product);
    const bool allows_regrouping = std::ranges::all_of(factors, [](const Factor& factor) {
      return std::abs(get_constant_term(factor.terms)) < kMaxRegroupedConstant;
    });
    LinearCombination cancelling_terms = sum_exponents(factors);
    std::erase_if(cancelling_terms, [&](const auto& entry) {
      const LinearTerm& term = entry.second;
      const bool has_opposite_signs = std::abs(term.coefficient) < (1 - 8 * kEpsilon) * term.abs_coefficient_sum;
      if (entry.first.empty() || !(allows_regrouping ? has_opposite_signs : term.is_cancelled())) return true;
      const double size = bound_operation(Op::abs, bounds_(term.example)).high / std::abs(term.example_coefficient);
      return size * term.abs_coefficient_sum < kMinExponentSize;
    });
    if (cancelling_terms.empty()) return product;

    const auto is_cancelling = [&](const Monomial& monomial) { return cancelling_terms.contains(monomial); };
    Expr exponent = graph_.make_constant(0);
    Replacements replacements;
    for (const Factor& factor : factors) {
      if (std::ranges::none_of(factor.terms, is_cancelling, &LinearCombination::value_type::first)) continue;
      replacements[factor.node.get_id()] = factor.scaled;
      exponent = exponent + multiply(factor.power, remove_terms(factor.exponent, bounds_, is_cancelling));
    }
    for (const auto& [monomial, term] : cancelling_terms) {
      if (!term.is_cancelled()) {
        exponent = exponent + multiply(term.coefficient / term.example_coefficient, term.example);
      } else if (bounds_(term.example).may_be_undefined) {
        exponent = exponent + 0 * call(Op::sign, term.example);  // Keeps the NaN of the cancelled term.
      }
    }
    return replace_factors(product, replacements) * call(Op::exp, exponent);
  }

  // Divides each gamma function by the one with the smallest like argument, if the powers of that one then cancel.
  Expr combine_gammas(Expr product) {
    std::vector<Factor> gammas;
    for (Factor& factor : list_factors(product)) {
      const Expr a = factor.node.get_operand(0);
      if (factor.node.get_op() != Op::gamma || bounds_(a).low < 0 || bounds_(a).high < kMinGammaArgument) continue;
      if (const auto terms = collect_terms(a, bounds_)) gammas.push_back({factor.node, factor.power, {}, {}, *terms});
    }
    std::ranges::stable_sort(gammas, {}, [](const Factor& factor) { return get_constant_term(factor.terms); });
    Replacements replacements;
    for (auto base = gammas.begin(); base != gammas.end(); ++base) {
      std::vector<std::pair<Expr, double>> offsets;
      double total_power = 0;
      for (auto other = base; other != gammas.end(); ++other) {
        LinearCombination difference = other->terms;
        accumulate_terms(difference, base->terms, -1);
        if (replacements.contains(other->node.get_id()) || sum_abs_coefficients(difference) > 0) continue;
        offsets.emplace_back(other->node, get_constant_term(difference));
        total_power += other->power;
      }
      if (total_power != 0 || offsets.size() < 2) continue;
      for (const auto& [node, offset] : offsets)
        replacements[node.get_id()] =
            offset == 0 ? graph_.make_constant(1)
                        : call(Op::pochhammer, base->node.get_operand(0), graph_.make_parameter(offset));
    }
    return replacements.empty() ? product : replace_factors(product, replacements);
  }

  Graph& graph_;
  IntervalBounds bounds_;
  std::vector<int> factor_counts_;  // Indexed by NodeId, for a prefix of the graph.
};

}  // namespace

Expr combine_exponential_factors(Expr f, const std::vector<Interval>& box) {
  return FactorCombiner(f.get_graph(), box).run(f);
}

std::vector<Interval> bound_variables(std::span<const Expr> lower_limits, std::span<const Expr> upper_limits) {
  std::vector<Interval> box;
  for (std::size_t i = 0; i < lower_limits.size(); ++i) {
    const auto bound_limit = [&](Expr limit) {
      return limit.is_uniform() ? make_point_interval(limit.get_extended_value()) : IntervalBounds(box)(limit);
    };
    const Interval hull = make_hull(bound_limit(lower_limits[i]), bound_limit(upper_limits[i]));
    box.push_back({hull.low, hull.high});
  }
  return box;
}

}  // namespace orthant
