#include "analysis/substitution.hpp"

namespace orthant {
namespace {

// Returns op(a + da, b + db) - op(a, b) without cancellation, where `anchor_value` is op(a, b). An empty `da` or `db`
// means zero. Returns an empty Expr if there is no rule for `op`.
Expr compute_delta(Op op, Expr anchor_value, Expr a, Expr da, Expr b, Expr db) {
  const auto add_optional = [](Expr x, Expr y) { return x && y ? x + y : (x ? x : y); };
  const auto twice_half_angle_sine = [&] { return 2 * call(Op::sin, 0.5 * da); };
  switch (op) {
    case Op::add: return add_optional(da, db);
    case Op::subtract: return add_optional(da, db ? -db : db);
    case Op::negate: return -da;
    case Op::multiply: return add_optional(da ? da * add_optional(b, db) : da, db ? a * db : db);
    case Op::divide: return add_optional(da, db ? -(anchor_value * db) : db) / add_optional(b, db);
    case Op::square: return da * (2 * a + da);
    case Op::sqrt: return da / (call(Op::sqrt, a + da) + anchor_value);
    case Op::exp: return anchor_value * call(Op::expm1, da);
    case Op::log: return call(Op::log1p, da / a);
    case Op::log1p: return call(Op::log1p, da / (1 + a));
    case Op::expm1: return (anchor_value + 1) * call(Op::expm1, da);
    case Op::tan: return call(Op::sin, da) / (call(Op::cos, a) * call(Op::cos, a + da));
    case Op::sin: return twice_half_angle_sine() * call(Op::cos, a + 0.5 * da);
    case Op::cos: return -(twice_half_angle_sine() * call(Op::sin, a + 0.5 * da));
    case Op::pow: return db ? Expr{} : anchor_value * call(Op::expm1, b * call(Op::log1p, da / a));
    default: return {};
  }
}

}  // namespace

Substitution::Substitution(Graph& graph, std::span<const NonSmoothLocus> vanishing_loci) : graph_(graph) {
  std::vector<Expr> roots;
  for (const NonSmoothLocus& locus : vanishing_loci) {
    get_entry(locus.g).is_vanishing = true;
    roots.push_back(locus.g);
  }
  for (const Expr node : find_reachable(roots)) get_entry(node).is_vanishing_dependency = true;
}

Substitution::Entry& Substitution::get_entry(Expr node) {
  if (node.get_id() >= static_cast<int>(entries_.size())) entries_.resize(graph_.size());
  return entries_[node.get_id()];
}

void Substitution::bind(int variable, Expr value, Expr anchor, Expr offset) {
  Entry& input = get_entry(graph_.make_input(variable));
  input.value = value;
  input.anchor_value = anchor;
  input.delta = offset;
}

Expr Substitution::operator()(Expr root) {
  if (root.is_uniform()) return root;
  for (const Expr node : find_reachable(root)) {
    if (!node.is_uniform()) substitute_node(node);
  }
  return get_value(root);
}

void Substitution::substitute_node(Expr node) {
  if (get_entry(node).value) return;
  Expr value;
  if (node.get_op() == Op::divide && node.get_operand(1).is_uniform()) {
    value = get_value(node.get_operand(0)) * (1 / node.get_operand(1));
  } else if (node.get_op() == Op::tan && get_entry(call(Op::cos, node.get_operand(0))).is_vanishing) {
    const Expr cosine = call(Op::cos, node.get_operand(0));
    substitute_node(cosine);
    value = call(Op::sin, get_value(node.get_operand(0))) / get_value(cosine);
  } else if (node.get_op() == Op::norminv && get_entry(1 - node.get_operand(0)).is_vanishing) {
    // Next to 1, only the complement of the probability has its full precision.
    const Expr complement = 1 - node.get_operand(0);
    substitute_node(complement);
    const Expr probability = get_value(node.get_operand(0));
    const Expr is_lower_half = call(Op::less, probability, 0.5);
    const Expr lower_quantile = call(Op::norminv, select(is_lower_half, probability, get_value(complement)));
    value = select(is_lower_half, lower_quantile, -lower_quantile);
  } else {
    value = rebuild(node, [this](Expr operand) { return get_value(operand); });
  }
  get_entry(node).value = value;
  if (get_entry(node).is_vanishing_dependency) propagate_delta(node);
}

void Substitution::propagate_delta(Expr node) {
  if (node.get_op() >= Op::betainc) return;
  std::array<Expr, 2> anchor_values;
  std::array<Expr, 2> deltas;
  for (int i = 0; i < get_arity(node.get_op()); ++i) {
    const Expr operand = node.get_operand(i);
    const bool depends_on_variable = operand.get_last_input() == node.get_last_input();
    if (depends_on_variable && !get_entry(operand).delta) return;
    anchor_values[i] = depends_on_variable ? get_entry(operand).anchor_value : get_value(operand);
    if (depends_on_variable) deltas[i] = get_entry(operand).delta;
  }
  Expr anchor_value = graph_.apply(node.get_op(), anchor_values[0], anchor_values[1]);
  const Expr delta =
      compute_delta(node.get_op(), anchor_value, anchor_values[0], deltas[0], anchor_values[1], deltas[1]);
  if (!delta) return;
  const Op op = node.get_op();
  const bool may_cancel = op == Op::add || op == Op::subtract || op == Op::sin || op == Op::cos || op == Op::log;
  Entry& result = get_entry(node);
  if (may_cancel && result.is_vanishing) {
    // A root or a limit such as pi/2 is itself rounded, so the test for zero allows for the operand's rounding error.
    const Expr is_zero_at_anchor =
        call(Op::less, call(Op::abs, anchor_value), 4 * kEpsilon * call(Op::abs, anchor_values[0]));
    result.value = select(is_zero_at_anchor, delta, result.value);
  }
  result.anchor_value = anchor_value;
  result.delta = delta;
}

}  // namespace orthant
