#include "expression/graph.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

namespace orthant {
namespace {

constexpr double kMaxExpandedExponent = 64;

// Sums and products compare equal in either operand order. The node keeps the order in which it was first written, for
// messages.
std::array<NodeId, 3> get_canonical_operands(const Node& node) {
  const auto [a, b, c] = node.operands;
  return (node.op == Op::add || node.op == Op::multiply) && a > b ? std::array{b, a, c} : node.operands;
}

std::vector<Expr> unpack(Expr pack) {
  std::vector<Expr> arguments;
  for (; pack.get_op() == Op::pack; pack = pack.get_operand(0)) arguments.push_back(pack.get_operand(1));
  arguments.push_back(pack);
  std::ranges::reverse(arguments);
  return arguments;
}

std::size_t hash_node(const Node& node) {
  u64 hash = node.op == Op::constant ? to_bits(node.value.mantissa) + to_bits(node.value.exponent) : node.index;
  for (const NodeId operand : get_canonical_operands(node))
    hash = (hash ^ (hash >> 29)) * 0x9E3779B97F4A7C15ULL + operand;
  return ((hash + static_cast<u64>(node.op)) * 0x9E3779B97F4A7C15ULL) >> 32;
}

bool are_equal(const Node& a, const Node& b) {
  return a.op == b.op && get_canonical_operands(a) == get_canonical_operands(b) && a.index == b.index &&
         to_bits(a.value.mantissa) == to_bits(b.value.mantissa) && a.value.exponent == b.value.exponent;
}

}  // namespace

Expr Graph::intern(const Node& node) {
  const auto find_slot = [this](const Node& key) -> NodeId& {
    std::size_t slot = hash_node(key) & (hash_table_.size() - 1);
    while (hash_table_[slot] >= 0 && !are_equal(nodes_[hash_table_[slot]], key))
      slot = (slot + 1) & (hash_table_.size() - 1);
    return hash_table_[slot];
  };
  if (2 * nodes_.size() >= hash_table_.size()) {
    hash_table_.assign(std::max<std::size_t>(1024, 4 * hash_table_.size()), -1);
    for (NodeId id = 0; id < size(); ++id) find_slot(nodes_[id]) = id;
  }
  NodeId& id = find_slot(node);
  if (id < 0) {
    id = size();
    nodes_.push_back(node);
    nodes_.back().variables = intern_variables(nodes_.back());
  }
  return {this, id};
}

const VariableSet* Graph::intern_variables(const Node& node) {
  if (node.op == Op::input) return &*variable_sets_.emplace(node.index).first;
  const VariableSet* variables = &*variable_sets_.begin();  // The empty set.
  for (int i = 0; i < get_arity(node.op); ++i) {
    const VariableSet* other = nodes_[node.operands[i]].variables;
    if (other == variables || other->is_subset_of(*variables)) continue;
    variables = variables->is_subset_of(*other) ? other : &*variable_sets_.insert(*variables | *other).first;
  }
  return variables;
}

Expr Graph::make_constant(ExtendedFloat value) { return intern({.op = Op::constant, .value = value}); }
Expr Graph::make_parameter(double value, std::string name) {
  parameter_names_.push_back(std::move(name));
  return intern(
      {.op = Op::parameter, .index = static_cast<int>(parameter_names_.size()) - 1, .value = to_extended(value)});
}
Expr Graph::make_input(int index) {
  return intern({.op = Op::input, .index = index, .first_input = index, .last_input = index});
}

Expr Graph::apply(Op op, Expr a, Expr b, Expr c) {
  Node node{.op = op};
  const std::array operands = {a, b, c};
  std::array<ExtendedFloat, 3> values{};
  bool are_all_constant = true;
  for (int i = 0; i < get_arity(op); ++i) {
    node.operands[i] = operands[i].get_id();
    node.first_input = std::min(node.first_input, operands[i].get_first_input());
    node.last_input = std::max(node.last_input, operands[i].get_last_input());
    values[i] = operands[i].get_extended_value();
    are_all_constant = are_all_constant && operands[i].get_op() == Op::constant;
  }
  if (op == Op::pack) return intern(node);
  if (node.last_input < 0) node.value = orthant::apply(op, values[0], values[1], values[2]);
  // A NaN result is not folded, so that a message can name the operation that produced it.
  if (are_all_constant && !is_nan(node.value.mantissa)) return intern({.op = Op::constant, .value = node.value});
  if (const auto simplified = simplify(op, a, b, c)) return *simplified;

  return intern(node);
}

Expr Graph::invoke(std::shared_ptr<const OpaqueFunction> function, std::span<const Expr> arguments) {
  const auto index = static_cast<int>(std::ranges::find(functions_, function) - functions_.begin());
  if (index == std::ssize(functions_)) functions_.push_back(std::move(function));
  return invoke(index, std::accumulate(arguments.begin() + 1, arguments.end(), arguments[0],
                                       [](Expr pack, Expr next) { return call(Op::pack, pack, next); }));
}

// A call with uniform arguments is not folded: its value depends on the function's data, and a message may need to name
// it.
Expr Graph::invoke(int function_index, Expr pack) {
  Node node{Op::invoke, {pack.get_id(), -1, -1}, function_index, pack.get_first_input(), pack.get_last_input()};
  if (pack.is_uniform()) {
    std::vector<ExtendedFloat> values;
    for (const Expr argument : unpack(pack)) values.push_back(argument.get_extended_value());
    node.value = functions_[function_index]->evaluate_extended(values, functions_[function_index]->make_evaluator());
  }
  return intern(node);
}

Expr Graph::reapply(Expr node, Expr a, Expr b, Expr c) {
  return node.get_op() == Op::invoke ? invoke(node.get_index(), a) : apply(node.get_op(), a, b, c);
}

std::vector<Expr> get_operands(Expr node) {
  if (node.get_op() == Op::invoke) return unpack(node.get_operand(0));
  std::vector<Expr> operands(get_arity(node.get_op()));
  for (int i = 0; i < get_arity(node.get_op()); ++i) operands[i] = node.get_operand(i);
  return operands;
}

std::optional<Expr> Graph::simplify(Op op, Expr a, Expr b, Expr c) {
  switch (op) {
    case Op::add:
    case Op::subtract: return simplify_sum(op, a, b);
    case Op::multiply:
      if (a.equals_constant(1)) return b;
      if (b.equals_constant(1)) return a;
      if (a == b) return apply(Op::square, a);
      if (a.get_op() == Op::negate && b.is_uniform()) return a.get_operand(0) * -b;
      // besseli(n, x) * exp(-x): combine the two exponents, so that they cancel before exp() is evaluated.
      for (const auto& [bessel, other] : {std::pair{a, b}, std::pair{b, a}}) {
        if (other.get_op() != Op::exp || bessel.get_op() != Op::multiply || bessel.is_uniform()) continue;
        for (const int side : {0, 1}) {
          const Expr scaled_form = bessel.get_operand(side);
          const Expr exponential = bessel.get_operand(1 - side);
          if ((scaled_form.get_op() == Op::ive || scaled_form.get_op() == Op::kve) && exponential.get_op() == Op::exp)
            return scaled_form * apply(Op::exp, exponential.get_operand(0) + other.get_operand(0));
        }
      }
      break;
    case Op::divide:
      if (b.equals_constant(1)) return a;
      break;
    case Op::negate:
      if (a.get_op() == Op::negate) return a.get_operand(0);
      break;
    case Op::square:
      if (a.get_op() == Op::hypot) return apply(Op::square, a.get_operand(0)) + apply(Op::square, a.get_operand(1));
      break;
    case Op::log:
      if (a.get_op() == Op::exp) return a.get_operand(0);
      if (a.get_op() == Op::add && a.get_operand(0).equals_constant(1)) return apply(Op::log1p, a.get_operand(1));
      if (a.get_op() == Op::add && a.get_operand(1).equals_constant(1)) return apply(Op::log1p, a.get_operand(0));
      break;
    case Op::norminv:
      if (a.get_op() == Op::subtract && a.get_operand(0).equals_constant(1))
        return -apply(Op::norminv, a.get_operand(1));
      break;
    case Op::pow:
      if (a.equals_constant(M_E)) return apply(Op::exp, b);
      if (b.get_op() == Op::constant) return expand_power(a, b.get_value());
      break;
    case Op::min:
    case Op::max:
      if (a == b) return a;
      break;
    case Op::select:
      if (a.get_op() == Op::constant) return a.equals_constant(0) ? c : b;
      break;
    default: break;
  }
  return std::nullopt;
}

// exp(a) - 1 and 1 - cos(a) suffer catastrophic cancellation near a = 0, where they are usually divided by a small
// value.
std::optional<Expr> Graph::simplify_sum(Op op, Expr a, Expr b) {
  if (b.equals_constant(0)) return a;
  if (a.equals_constant(0)) return op == Op::add ? b : -b;
  if (op == Op::add) return std::nullopt;
  if (a == b && !a.is_uniform()) return a * 0;  // Not the constant 0, because `a` may be NaN.
  // Rewrite 1 - (x + y) as 1 - x - y. It then shares the node 1 - x with the limit of a simplex, and is exactly 0 on
  // the simplex's face.
  if (a.is_uniform() && b.get_op() == Op::add && b.get_operand(1).get_op() == Op::input) {
    std::vector<Expr> terms;
    for (; b.get_op() == Op::add && b.get_operand(1).get_op() == Op::input; b = b.get_operand(0))
      terms.push_back(b.get_operand(1));
    return std::accumulate(terms.rbegin(), terms.rend(), a - b, std::minus());
  }
  if (b.equals_constant(1) && a.get_op() == Op::exp) return apply(Op::expm1, a.get_operand(0));
  if (b.equals_constant(1) && a.get_op() == Op::cos)
    return -2 * apply(Op::square, apply(Op::sin, 0.5 * a.get_operand(0)));
  if (b.equals_constant(1) && a.get_op() == Op::cosh)
    return 2 * apply(Op::square, apply(Op::sinh, 0.5 * a.get_operand(0)));
  if (a.equals_constant(1) && (b.get_op() == Op::exp || b.get_op() == Op::cos || b.get_op() == Op::cosh))
    return -(b - a);
  if (a.equals_constant(1) && b.get_op() == Op::erf) return apply(Op::erfc, b.get_operand(0));
  // 1 - normcdf(a) = normcdf(-a).
  const auto is_normcdf = [](Expr node) {
    return node.get_op() == Op::multiply && node.get_operand(0).equals_constant(0.5) &&
           node.get_operand(1).get_op() == Op::erfc;
  };
  if (a.equals_constant(1) && is_normcdf(b)) return 0.5 * apply(Op::erfc, -b.get_operand(1).get_operand(0));
  if (b.equals_constant(1) && is_normcdf(a)) return -(b - a);
  return std::nullopt;
}

// Expands integer and half-integer powers by repeated squaring.
std::optional<Expr> Graph::expand_power(Expr base, double exponent) {
  if (std::abs(exponent) > kMaxExpandedExponent || 2 * exponent != std::floor(2 * exponent)) return std::nullopt;
  Expr result = exponent == std::floor(exponent) ? make_constant(1) : apply(Op::sqrt, base);
  for (auto remaining_exponent = static_cast<unsigned>(std::abs(exponent)); remaining_exponent != 0;
       remaining_exponent /= 2) {
    if (remaining_exponent % 2 == 1) result = result * base;
    if (remaining_exponent > 1) base = apply(Op::square, base);
  }
  return exponent < 0 ? 1 / result : result;
}

std::vector<Expr> find_reachable(std::span<const Expr> roots, std::span<const Expr> leaves) {
  if (roots.empty()) return {};
  Graph& graph = roots.front().get_graph();
  enum VisitState : char { kUnvisited, kLeaf, kVisited };
  std::vector<VisitState> states(graph.size(), kUnvisited);
  for (const Expr leaf : leaves) states[leaf.get_id()] = kLeaf;
  // Depth-first order computes each value close to its use, so few values are live at once.
  std::vector<Expr> order;
  std::vector<std::pair<Expr, int>> stack;
  for (const Expr root : roots) {
    stack.emplace_back(root, 0);
    while (!stack.empty()) {
      const auto [node, next] = stack.back();
      if (states[node.get_id()] == kUnvisited && (!node.is_uniform() || node.get_op() == Op::pack) &&
          next < get_arity(node.get_op())) {
        ++stack.back().second;
        stack.emplace_back(node.get_operand(next), 0);
        continue;
      }
      if (states[node.get_id()] != kVisited) order.push_back(node);
      states[node.get_id()] = kVisited;
      stack.pop_back();
    }
  }
  return order;
}

}  // namespace orthant
