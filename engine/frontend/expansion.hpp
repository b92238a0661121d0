// Converts syntax trees to graph nodes: substitutes names, inlines functions and indexed definitions, and unrolls sums.
#pragma once

#include <set>

#include "expression/interval.hpp"
#include "frontend/scope.hpp"

namespace orthant {

// The member functions throw InputError for an invalid formula.
class FormulaExpander {
 public:
  using Locals = std::vector<std::pair<std::string, Complex>>;  // Later entries shadow earlier ones.

  FormulaExpander(Scope& scope, Graph& graph) : scope_(scope), graph_(graph) {}

  // Makes `I` stand for the input `unit`, so that complex operations are not expanded into parts.
  void set_symbolic_unit(Expr unit) { symbolic_unit_ = unit; }
  [[nodiscard]] bool has_used_imaginary_unit() const { return has_used_imaginary_unit_; }

  // Expands the subtree at `node_index`, or all of `formula` if it is negative. Scope::validate_names() must have
  // accepted `formula`.
  Complex expand(const Formula& formula, Locals locals = {}, int node_index = -1);
  Expr expand_real(const Formula& formula, Locals locals = {}, int node_index = -1);
  long long expand_integer(const Formula& formula);
  // Expands a definition that has no arguments or indices.
  Complex expand(const Definition& definition);

  // Returns the names of the parameters that have been used as indices or counts.
  [[nodiscard]] const std::set<std::string>& get_integer_parameters() const { return integer_parameters_; }
  // Returns the name and value of each expanded indexed definition or function whose arguments are constant.
  [[nodiscard]] std::vector<std::pair<std::string, Complex>> list_instances() const;

 private:
  struct Instance {
    const Symbol* symbol;
    std::vector<Complex> arguments;

    [[nodiscard]] std::pair<const Symbol*, std::vector<NodeId>> get_key() const;
  };

  // Thrown when an expression needs the value of the loop index `index_input`, so that its loop must be unrolled.
  struct IndexValueRequired {
    int index_input;
  };

  static Expr require_real(const Token& token, const Complex& value);
  Complex evaluate(const Formula& formula, int root, Locals& locals);
  Complex expand_node(const SyntaxTree::Node& node, std::span<const Complex> operands, const Locals& locals);
  Complex expand_reduction(const Formula& formula, const SyntaxTree::Node& node, Locals& locals);
  std::optional<Complex> expand_as_loop(const Formula& formula, const SyntaxTree::Node& node, Locals& locals,
                                        long long first, long long last);
  Complex expand_inner_integral(const Formula& formula, const SyntaxTree::Node& node, Locals& locals);
  Complex get_array_entry(const Token& token, const Formula& array, std::span<const Complex> indices);
  Complex get_indexed_variable(const Token& token, const Symbol& symbol, const Complex& index);
  Complex expand_table_lookup(const SyntaxTree::Node& node, const TableSource& table,
                              std::span<const Complex> operands);
  Complex instantiate(const Token& token, Instance instance);
  void validate_recurrence_step(const Instance& previous, const Instance& next, const Token& token);
  Complex build_instance(const Token& token, const Instance& instance);
  long long to_integer(const Token& token, const Complex& index);
  void count_step(const Token& token);

  Scope& scope_;
  Graph& graph_;
  std::map<std::pair<const Symbol*, std::vector<NodeId>>, std::optional<Complex>>
      instances_;                      // An entry is nullopt while it is being built.
  std::vector<Interval> loop_ranges_;  // The index range of each enclosing loop, or a point for an inner integral.
  std::set<std::string> integer_parameters_;
  Expr symbolic_unit_;
  bool has_used_imaginary_unit_ = false;
  int depth_ = 0;
  int instance_depth_ = 0;
  int condition_depth_ = 0;  // Number of conditional branches that enclose the current node.
  long long step_count_ = 0;
  long long source_node_allowance_ = 0;  // Extra node budget for source text, as opposed to unrolled or inlined code.
  long long loop_iteration_count_ = 0;
};

}  // namespace orthant
