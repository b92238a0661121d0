#include "analysis/enclosure_formula.hpp"

#include <algorithm>

#include "analysis/reparametrization.hpp"

namespace orthant {

bool is_black_box_call(Expr node) {
  return node.get_op() == Op::invoke && !node.get_function()->get_body() && !node.get_function()->make_derivative(0);
}

std::map<NodeId, int> compute_degrees(std::span<const Expr> nodes) {
  std::map<NodeId, int> degrees;
  for (const Expr node : nodes) {
    const Op op = node.get_op();
    const auto get_degree = [&](int k) { return degrees[node.get_operand(std::min(k, get_arity(op) - 1)).get_id()]; };
    int degree = kMaxUnwatchedDegree + 1;
    if (node.is_uniform() || op == Op::input) {
      degree = node.is_uniform() ? 0 : 1;
    } else if (op == Op::multiply || op == Op::square) {
      degree = std::min(get_degree(0) + get_degree(1), degree);
    } else if (op == Op::add || op == Op::subtract || op == Op::negate || (op == Op::divide && get_degree(1) == 0)) {
      degree = std::max(get_degree(0), get_degree(1));
    }
    degrees[node.get_id()] = degree;
  }
  return degrees;
}

ShearedFormula::ShearedFormula(const Domain& domain, const VariableTransform& transform)
    : integrands(domain.integrands), coordinates(transform.domain_x) {
  Substitution substitute = transform.substitute;
  std::vector<Expr> roots = integrands;
  for (const NodeId cause : domain.unresolved_causes) roots.emplace_back(&domain.get_graph(), cause);
  roots.insert(roots.end(), domain.feature_arguments.begin(), domain.feature_arguments.end());
  for (int i = domain.get_dimension() - 1; i >= 0; --i) {
    const Expr origin = domain.axes[i].origin;
    if (!origin) continue;
    const Expr x = domain.get_graph().make_input(i);
    replace_nodes(roots, {{x.get_id(), x + origin}});
    coordinates[i] = coordinates[i] - substitute(origin);
  }
  std::copy_n(roots.begin(), integrands.size(), integrands.begin());
  for (const Expr cause : std::span(roots).subspan(integrands.size(), domain.unresolved_causes.size()))
    unresolved_causes.insert(cause.get_id());
  for (const Expr argument : std::span(roots).last(domain.feature_arguments.size())) {
    if (argument.get_op() == Op::input) continue;  // Its cells are boxes, whose enclosures are tight.
    std::set functions = {argument.get_id()};
    const auto is_function = [&](Expr node) { return node.is_uniform() || functions.contains(node.get_id()); };
    for (const Expr node : find_reachable(integrands)) {
      if (!is_function(node) && node.get_op() != Op::input && std::ranges::all_of(get_operands(node), is_function))
        functions.insert(node.get_id());
    }
    feature_nodes.merge(functions);
  }
}

}  // namespace orthant
