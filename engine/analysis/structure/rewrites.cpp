#include "analysis/structure/rewrites.hpp"

#include <cmath>

#include "analysis/structure/local_graph.hpp"
#include "core/cancellation.hpp"

namespace orthant {
namespace {

// Splitting every addend of a sum of cumulative products takes quadratic time.
constexpr std::size_t kMaxNestedAddendCount = 400;

bool is_additive(Op op) { return op == Op::add || op == Op::subtract; }

// The nodes from an innovation up to its state. Each is the only consumer of the one before.
struct InnovationPath {
  std::vector<Expr> nodes;
  bool has_exponential = false;  // If so, the new variable is the logarithm of the state.
};

Expr get_other_operand(Expr node, Expr operand) { return node.get_operand(node.get_operand(0) == operand ? 1 : 0); }

class InnovationFinder {
 public:
  InnovationFinder(FactorizationContext& context, const std::vector<Expr>& roots)
      : context_(context), consumer_counts_(context.get_graph().size()), consumers_(consumer_counts_.size()) {
    for (const Expr root : roots) consumer_counts_[root.get_id()] += 2;
    for (const Expr node : find_reachable(roots)) {
      if (node.get_op() == Op::input) inputs_.push_back(node);
      for (int i = 0; !node.is_uniform() && i < get_arity(node.get_op()); ++i) {
        ++consumer_counts_[node.get_operand(i).get_id()];
        consumers_[node.get_operand(i).get_id()] = node;
      }
    }
  }

  std::vector<InnovationPath> find_paths() {
    std::ranges::sort(inputs_, std::greater(), &Expr::get_index);
    std::vector<InnovationPath> paths;
    for (const Expr input : inputs_) {
      const Interval range = context_.get_range(input.get_index());
      if (range.low > -infinity() || range.high < infinity()) continue;
      InnovationPath path{{input}};
      while (count_variables(path.nodes.back()) == 1 && extend_path(path)) continue;
      if (count_variables(path.nodes.back()) > 1) paths.push_back(std::move(path));
    }
    // The state may add further terms to the first node that has other variables.
    for (InnovationPath& path : paths) {
      while (!path.has_exponential && consumer_counts_[path.nodes.back().get_id()] == 1 &&
             is_additive(consumers_[path.nodes.back().get_id()].get_op()) && extend_path(path))
        continue;
    }
    return paths;
  }

 private:
  // Appends the consumer of the last node, if it is the only one, invertible and not part of another path.
  bool extend_path(InnovationPath& path) {
    const Expr node = path.nodes.back();
    const Expr consumer = consumers_[node.get_id()];
    if (consumer_counts_[node.get_id()] != 1 || claimed_.contains(consumer.get_id())) return false;
    const Op op = consumer.get_op();
    if (op == Op::multiply || (op == Op::divide && consumer.get_operand(0) == node)) {
      const Interval other = context_.get_bounds()(get_other_operand(consumer, node));
      if (other.get_sign() == 0 || other.is_zero() || (path.has_exponential && !other.is_positive())) return false;
    } else if (path.has_exponential || !(is_additive(op) || op == Op::negate || op == Op::exp)) {
      return false;
    }
    path.has_exponential = path.has_exponential || op == Op::exp;
    path.nodes.push_back(consumer);
    claimed_.insert(consumer.get_id());
    return true;
  }

  FactorizationContext& context_;
  std::vector<int> consumer_counts_;  // This and `consumers_` are indexed by NodeId.
  std::vector<Expr> consumers_;
  std::vector<Expr> inputs_;
  std::set<NodeId> claimed_;
};

// Returns the innovation as a function of the new variables, and adds the derivative's logarithm to `log_jacobian`.
Expr invert_path(const InnovationPath& path, NodeSubstitution& substitution, Expr& log_jacobian) {
  Expr value = path.nodes.front();
  bool is_logarithm = path.has_exponential;
  for (std::size_t k = path.nodes.size() - 1; k > 0; --k) {
    const Expr node = path.nodes[k];
    const Op op = node.get_op();
    if (op == Op::exp) is_logarithm = false;
    if (op == Op::negate) value = -value;
    if (get_arity(op) == 1) continue;
    const Expr other = substitution.apply(get_other_operand(node, path.nodes[k - 1]));
    if (op == Op::add) {
      value = value - other;
    } else if (op == Op::subtract) {
      value = node.get_operand(0) == path.nodes[k - 1] ? value + other : other - value;
    } else if (is_logarithm) {
      value = call(op == Op::multiply ? Op::subtract : Op::add, value, call(Op::log, other));
    } else {
      value = call(op == Op::multiply ? Op::divide : Op::multiply, value, other);
      log_jacobian =
          call(op == Op::multiply ? Op::subtract : Op::add, log_jacobian, call(Op::log, call(Op::abs, other)));
    }
  }
  return value;
}

// Appends the factors of `factor` with its expression replaced.
void append_split_factor(FactorizationContext& context, const Factor& factor, Expr expression, Factors& factors) {
  const Factors parts = factor.kind == Factor::Kind::kPower ? context.split_product(expression, factor.power)
                                                            : context.split_exponent(expression, factor.kind);
  factors.insert(factors.end(), parts.begin(), parts.end());
}

// Returns the product of the positive `factors`.
Expr multiply_factors(FactorizationContext& context, const Factors& factors) {
  return call(Op::exp, context.make_polar_form(factors).log_modulus);
}

std::optional<Expr> nest_sum(FactorizationContext& context, Expr sum) {
  std::vector<Expr> addends = context.split_sum(sum);
  if (addends.size() > kMaxNestedAddendCount) return std::nullopt;
  std::ranges::stable_sort(addends, {}, count_variables);
  Expr offset = context.get_graph().make_constant(0);
  std::set<std::pair<NodeId, double>> previous_keys;
  std::vector<std::pair<Expr, Expr>> links;  // The new factor and the coefficient of each addend.
  for (const Expr addend : addends) {
    check_cancellation();
    if (addend.is_uniform()) {
      offset = offset + addend;
      continue;
    }
    if (!context.get_bounds()(addend).is_positive()) return std::nullopt;
    Factors coefficients;
    Factors new_factors;
    std::set<std::pair<NodeId, double>> keys;
    for (const Factor& factor : context.split_product(addend)) {
      const std::pair key(factor.expression.get_id(), factor.kind == Factor::Kind::kPower ? factor.power : 0);
      if (factor.expression.is_uniform()) {
        coefficients.push_back(factor);
      } else if (keys.insert(key).second && !previous_keys.contains(key)) {
        new_factors.push_back(factor);
      }
    }
    if (new_factors.size() != 1 || !std::ranges::includes(keys, previous_keys)) return std::nullopt;
    previous_keys = std::move(keys);
    links.emplace_back(multiply_factors(context, new_factors), multiply_factors(context, coefficients));
  }
  if (links.size() <= kMaxFactorArity) return std::nullopt;
  Expr nested = context.get_graph().make_constant(0);
  for (auto link = links.rbegin(); link != links.rend(); ++link) nested = link->first * (link->second + nested);
  return offset + nested;
}

}  // namespace

std::vector<Expr> list_wide_expressions(const Factors& factors) {
  std::vector<Expr> expressions;
  for (const Factor& factor : factors) {
    if (factor.is_wide()) expressions.push_back(factor.expression);
  }
  return expressions;
}

std::vector<Expr> list_widest_reductions(std::span<const Expr> roots, std::size_t max_count) {
  std::vector<std::pair<int, NodeId>> keys;
  for (const Expr node : find_reachable(roots)) {
    if (!is_additive(node.get_op()) && node.get_op() != Op::multiply) continue;
    const int arity = count_variables(node);
    if (arity > kMaxFactorArity && !node.get_operand(0).is_uniform() && !node.get_operand(1).is_uniform())
      keys.emplace_back(-arity, node.get_id());
  }
  std::ranges::sort(keys);
  keys.resize(std::min(keys.size(), max_count));
  std::vector<Expr> reductions;
  for (const auto& key : keys) reductions.emplace_back(&roots.front().get_graph(), key.second);
  return reductions;
}

std::optional<FactorRewrite> substitute_states(FactorizationContext& context, const Factors& factors) {
  const std::vector<InnovationPath> paths = InnovationFinder(context, list_wide_expressions(factors)).find_paths();
  if (paths.empty()) return std::nullopt;
  Graph& graph = context.get_graph();
  FactorRewrite rewrite{.log_ratio = graph.make_constant(0)};
  NodeSubstitution states(graph);
  for (const auto& [nodes, has_exponential] : paths) {
    states.add_replacement(nodes.back(), has_exponential ? call(Op::exp, nodes.front()) : nodes.front());
    rewrite.new_variables[nodes.front().get_index()] = has_exponential ? call(Op::log, nodes.back()) : nodes.back();
  }
  NodeSubstitution states_and_innovations = states;
  for (const InnovationPath& path : paths) {
    const Expr innovation = invert_path(path, states, rewrite.log_ratio);
    states_and_innovations.add_replacement(path.nodes.front(), innovation);
    rewrite.replaced_variables[path.nodes.front().get_index()] = innovation;
  }
  for (const Factor& factor : factors)
    append_split_factor(context, factor, states_and_innovations.apply(factor.expression), rewrite.factors);
  append_split_factor(context, {Factor::Kind::kExponent, {}}, rewrite.log_ratio, rewrite.factors);
  return rewrite;
}

std::optional<FactorRewrite> linearize_square(FactorizationContext& context, const Factors& factors) {
  const auto wide = std::ranges::find_if(factors, &Factor::is_wide);
  if (std::ranges::count_if(factors, &Factor::is_wide) != 1 || wide->kind != Factor::Kind::kExponent)
    return std::nullopt;
  Expr square = wide->expression;
  double coefficient = 1;
  for (int side = 0; side < 2 && square.get_op() == Op::multiply; ++side) {
    if (!square.get_operand(side).is_uniform()) continue;
    coefficient *= square.get_operand(side).get_value();
    square = square.get_operand(1 - side);
  }
  if (square.get_op() != Op::square || !(coefficient > 0)) return std::nullopt;
  const Expr scaled_sum = std::sqrt(2 * coefficient) * square.get_operand(0);
  const int variable = context.add_variable({});
  const Expr field = context.get_graph().make_input(variable);
  // At field = scaled_sum, the new exponent is the original one plus log_ratio.
  FactorRewrite rewrite{.new_variables = {{variable, scaled_sum}},
                        .log_ratio = context.get_graph().make_constant(-0.5 * std::log(2 * M_PI))};
  std::ranges::remove_copy_if(factors, std::back_inserter(rewrite.factors), &Factor::is_wide);
  append_split_factor(context, *wide, scaled_sum * field - 0.5 * call(Op::square, field) + rewrite.log_ratio,
                      rewrite.factors);
  return rewrite;
}

std::optional<Factors> nest_cumulative_products(FactorizationContext& context, const Factors& factors) {
  const std::vector<Expr> roots = list_wide_expressions(factors);
  // The partial sums in the exponents have as many variables as the sum of the products, but come first.
  for (const Expr node : find_reachable(roots)) {
    if (node.get_op() != Op::add || count_variables(node) != count_variables(roots.front()) ||
        !context.get_bounds()(node).is_positive())
      continue;
    const std::optional<Expr> nested = nest_sum(context, node);
    if (!nested) return std::nullopt;
    NodeSubstitution substitution(context.get_graph());
    substitution.add_replacement(node, *nested);
    Factors result = factors;
    for (Factor& factor : result) factor.expression = substitution.apply(factor.expression);
    return result;
  }
  return std::nullopt;
}

}  // namespace orthant
