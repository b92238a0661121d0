// Traversal and substitution whose cost depends on the size of an expression, and not on that of its graph.
#pragma once

#include <unordered_map>

#include "expression/program.hpp"

namespace orthant {

// Rebuilds expressions in a target graph, which may be their own, with some nodes replaced.
class NodeSubstitution {
 public:
  explicit NodeSubstitution(Graph& target) : target_(&target) {}

  // `replacement` belongs to the target graph, and is not rewritten further.
  void add_replacement(Expr node, Expr replacement) { replacements_[node.get_id()] = replacement; }
  // In another graph, uniform nodes become constants, and other inputs keep their indices.
  Expr apply(Expr root);

 private:
  Graph* target_;
  std::unordered_map<NodeId, Expr> replacements_;
};

// Returns a substitution into `target` that maps input variables[k] of `source` to input k.
NodeSubstitution make_renumbering(Graph& source, Graph& target, std::span<const int> variables);

// Compiles `outputs` as functions of the inputs `variables`, in that order.
Program compile_locally(std::span<const Expr> outputs, std::span<const int> variables);

inline int count_variables(Expr node) { return node.get_variables().size(); }

}  // namespace orthant
