// The expression graph. Nodes are shared, immutable and stored in topological order, so every pass over the graph is a
// loop.
#pragma once

#include <array>
#include <climits>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "expression/opaque_function.hpp"
#include "expression/operations.hpp"
#include "expression/variable_set.hpp"

namespace orthant {

using NodeId = int;

struct Node {
  Op op = Op::constant;
  std::array<NodeId, 3> operands = {-1, -1, -1};
  int index = 0;  // The index of the input, parameter or opaque function.
  // The range of input indices that the node depends on. A node that depends on no input is called uniform, and `value`
  // holds its value.
  int first_input = INT_MAX;
  int last_input = -1;
  ExtendedFloat value = {0, 0};
  const VariableSet* variables = nullptr;  // Owned by the graph.
};

class Graph;

// A handle to a node. Its operators add nodes to the same graph.
class Expr {
 public:
  Expr() = default;
  Expr(Graph* graph, NodeId id) : graph_(graph), id_(id) {}

  [[nodiscard]] Graph& get_graph() const { return *graph_; }
  [[nodiscard]] NodeId get_id() const { return id_; }
  [[nodiscard]] Op get_op() const { return get_node().op; }
  [[nodiscard]] Expr get_operand(int i) const { return {graph_, get_node().operands[i]}; }
  [[nodiscard]] int get_index() const { return get_node().index; }
  [[nodiscard]] const std::shared_ptr<const OpaqueFunction>& get_function() const;
  [[nodiscard]] int get_first_input() const { return get_node().first_input; }
  [[nodiscard]] int get_last_input() const { return get_node().last_input; }
  // Returns the inputs that the node depends on. In one graph, equal sets have the same address.
  [[nodiscard]] const VariableSet& get_variables() const { return *get_node().variables; }
  [[nodiscard]] bool is_uniform() const { return get_last_input() < 0; }
  // Valid only if is_uniform().
  [[nodiscard]] ExtendedFloat get_extended_value() const { return get_node().value; }
  [[nodiscard]] double get_value() const { return to_double(get_node().value); }
  [[nodiscard]] bool equals_constant(double constant) const {
    return get_op() == Op::constant && get_node().value.exponent == 0 && get_node().value.mantissa == constant;
  }

  explicit operator bool() const { return graph_ != nullptr; }
  bool operator==(const Expr&) const = default;

 private:
  [[nodiscard]] const Node& get_node() const;

  Graph* graph_ = nullptr;
  NodeId id_ = -1;
};

class Graph {
 public:
  Graph() = default;
  Graph(const Graph&) = delete;  // Each Expr points to its graph.
  Graph& operator=(const Graph&) = delete;

  Expr make_constant(double value) { return make_constant(to_extended(value)); }
  Expr make_constant(ExtendedFloat value);
  Expr make_input(int index);
  // A parameter is passed to kernels as an argument, so changing its value needs no recompilation.
  Expr make_parameter(double value, std::string name = {});
  [[nodiscard]] const std::string& get_parameter_name(int index) const { return parameter_names_[index]; }
  // Folds constants, expands integer powers, rewrites common cancellations and reuses equal nodes.
  Expr apply(Op op, Expr a, Expr b = {}, Expr c = {});

  Expr invoke(std::shared_ptr<const OpaqueFunction> function, std::span<const Expr> arguments);
  // Applies the operation of `node` to the operands `a`, `b` and `c`.
  Expr reapply(Expr node, Expr a, Expr b, Expr c);

  [[nodiscard]] const std::shared_ptr<const OpaqueFunction>& get_function(int index) const { return functions_[index]; }
  [[nodiscard]] const Node& operator[](NodeId id) const { return nodes_[id]; }
  [[nodiscard]] int size() const { return static_cast<int>(nodes_.size()); }

 private:
  Expr intern(const Node& node);
  const VariableSet* intern_variables(const Node& node);
  Expr invoke(int function_index, Expr pack);
  std::optional<Expr> simplify(Op op, Expr a, Expr b, Expr c);
  std::optional<Expr> simplify_sum(Op op, Expr a, Expr b);
  std::optional<Expr> expand_power(Expr base, double exponent);

  std::vector<Node> nodes_;
  std::set<VariableSet> variable_sets_ = {VariableSet()};
  std::vector<std::shared_ptr<const OpaqueFunction>> functions_;
  std::vector<NodeId> hash_table_;            // Uses open addressing.
  std::vector<std::string> parameter_names_;  // Empty for parameters that the user did not declare.
};

inline const Node& Expr::get_node() const { return (*graph_)[id_]; }

inline const std::shared_ptr<const OpaqueFunction>& Expr::get_function() const {
  return graph_->get_function(get_index());
}

inline Expr call(Op op, Expr a, Expr b = {}) { return a.get_graph().apply(op, a, b); }
inline Expr call(Op op, Expr a, double b) { return call(op, a, a.get_graph().make_constant(b)); }
inline Expr call(Op op, double a, Expr b) { return call(op, b.get_graph().make_constant(a), b); }
inline Expr select(Expr condition, Expr a, Expr b) { return a.get_graph().apply(Op::select, condition, a, b); }
inline Expr operator-(Expr a) { return call(Op::negate, a); }

#define ORTHANT_OPERATOR(symbol, name)                                           \
  inline Expr operator symbol(Expr a, Expr b) { return call(Op::name, a, b); }   \
  inline Expr operator symbol(Expr a, double b) { return call(Op::name, a, b); } \
  inline Expr operator symbol(double a, Expr b) { return call(Op::name, a, b); }
ORTHANT_OPERATOR(+, add)
ORTHANT_OPERATOR(-, subtract)
ORTHANT_OPERATOR(*, multiply)
ORTHANT_OPERATOR(/, divide)
#undef ORTHANT_OPERATOR

// Returns the operands of `node`. For Op::invoke, these are the unpacked arguments.
std::vector<Expr> get_operands(Expr node);

// Returns every node that `roots` depend on, in topological order. The traversal does not descend into uniform nodes or
// `leaves`.
std::vector<Expr> find_reachable(std::span<const Expr> roots, std::span<const Expr> leaves = {});
inline std::vector<Expr> find_reachable(Expr root) { return find_reachable(std::span(&root, 1)); }

// Applies the operation of `node` to get_replacement(operand) for each of its operands.
template <class Lookup>
Expr rebuild(Expr node, const Lookup& get_replacement) {
  std::array<Expr, 3> operands;
  for (int i = 0; i < get_arity(node.get_op()); ++i) operands[i] = get_replacement(node.get_operand(i));
  return node.get_graph().reapply(node, operands[0], operands[1], operands[2]);
}

}  // namespace orthant
