#include "analysis/structure/local_graph.hpp"

namespace orthant {

Expr NodeSubstitution::apply(Expr root) {
  const bool is_same_graph = &root.get_graph() == target_;
  for (std::vector pending = {root}; !pending.empty();) {
    const Expr node = pending.back();
    if (replacements_.contains(node.get_id())) {
      pending.pop_back();
    } else if (node.is_uniform()) {
      add_replacement(node, is_same_graph ? node : target_->make_constant(node.get_extended_value()));
    } else if (node.get_op() == Op::input) {
      add_replacement(node, target_->make_input(node.get_index()));
    } else {
      std::vector<Expr> operands = get_operands(node);
      for (Expr& operand : operands) {
        const auto found = replacements_.find(operand.get_id());
        if (found == replacements_.end()) pending.push_back(operand);
        if (found != replacements_.end()) operand = found->second;
      }
      if (pending.back() != node) continue;
      if (node.get_op() != Op::invoke) operands.resize(3);
      add_replacement(node, node.get_op() == Op::invoke
                                ? target_->invoke(node.get_function(), operands)
                                : target_->apply(node.get_op(), operands[0], operands[1], operands[2]));
    }
  }
  return replacements_.at(root.get_id());
}

NodeSubstitution make_renumbering(Graph& source, Graph& target, std::span<const int> variables) {
  NodeSubstitution substitution(target);
  for (int index = 0; const int variable : variables)
    substitution.add_replacement(source.make_input(variable), target.make_input(index++));
  return substitution;
}

Program compile_locally(std::span<const Expr> outputs, std::span<const int> variables) {
  Graph graph;
  NodeSubstitution substitution = make_renumbering(outputs.front().get_graph(), graph, variables);
  std::vector<Expr> local_outputs;
  for (const Expr output : outputs) local_outputs.push_back(substitution.apply(output));
  return compile(local_outputs, static_cast<int>(variables.size()));
}

}  // namespace orthant
