#include "expression/program.hpp"

#include <algorithm>

namespace orthant {
namespace {

std::vector<Expr> make_input_range(Graph& graph, int first, int last) {
  std::vector<Expr> inputs;
  for (int i = first; i < last; ++i) inputs.push_back(graph.make_input(i));
  return inputs;
}

// Each operation adds a node to `graph`.
struct SymbolicArithmetic {
  using Value = Expr;

  [[nodiscard]] Expr convert(ExtendedFloat value) const { return graph->make_constant(value); }
  static Expr convert(Expr value) { return value; }
  [[nodiscard]] Expr apply(Op op, Expr a, Expr b, Expr c) const { return graph->apply(op, a, b, c); }
  [[nodiscard]] auto make_callee(const std::shared_ptr<const OpaqueFunction>& function) const {
    return [function, *this](std::span<const Expr> arguments) { return graph->invoke(function, arguments); };
  }

  Graph* graph;
};

}  // namespace

double Program::get_cost() const {
  double total = 1;
  for (const Instruction& instruction : instructions)
    total += instruction.call_index < 0 ? get_traits(instruction.op).cost
                                        : calls[instruction.call_index].function->get_cost();
  return total;
}

std::vector<std::shared_ptr<const OpaqueFunction>> Program::list_functions() const {
  std::vector<std::shared_ptr<const OpaqueFunction>> functions;
  for (const Call& call : calls) {
    if (std::ranges::find(functions, call.function) == functions.end()) functions.push_back(call.function);
  }
  return functions;
}

bool Program::is_host_only() const {
  return std::ranges::any_of(calls, [](const Call& call) {
    return call.function->is_host_only() ||
           (call.function->get_body() != nullptr && call.function->get_body()->is_host_only());
  });
}

Program compile(std::span<const Expr> outputs, std::span<const Expr> inputs) {
  Program program;
  program.input_count = static_cast<int>(inputs.size());
  if (outputs.empty()) return program;
  const std::vector<Expr> nodes = find_reachable(outputs, inputs);
  std::vector<int> slot_by_node(outputs.front().get_graph().size(), -1);
  for (int i = 0; i < program.input_count; ++i) slot_by_node[inputs[i].get_id()] = i;
  for (const Expr node : nodes) {
    if (!node.is_uniform() || node.get_op() == Op::pack || slot_by_node[node.get_id()] >= 0) continue;
    slot_by_node[node.get_id()] = program.get_first_result_slot();
    program.uniforms.push_back({node.get_extended_value(), node.get_op() == Op::constant});
  }
  for (const Expr node : nodes) {
    if (slot_by_node[node.get_id()] >= 0 || node.get_op() == Op::pack) continue;
    Program::Instruction instruction{node.get_op(), {0, 0, 0}};
    if (node.get_op() == Op::invoke) {
      instruction.call_index = static_cast<int>(program.calls.size());
      program.calls.push_back({node.get_function(), {}});
      for (const Expr argument : get_operands(node))
        program.calls.back().arguments.push_back(slot_by_node[argument.get_id()]);
    } else {
      for (int i = 0; i < get_arity(node.get_op()); ++i)
        instruction.operands[i] = slot_by_node[node.get_operand(i).get_id()];
    }
    slot_by_node[node.get_id()] = program.get_slot_count();
    program.instructions.push_back(instruction);
  }
  for (const Expr output : outputs) program.outputs.push_back(slot_by_node[output.get_id()]);
  return program;
}

Program compile(std::span<const Expr> outputs, int dimension) {
  if (outputs.empty()) return {dimension, {}, {}, {}, {}};
  return compile(outputs, make_input_range(outputs.front().get_graph(), 0, dimension));
}

SplitProgram split_program(std::span<const Expr> outputs, int dimension, int outer_axis_count) {
  std::vector<Expr> outer;
  std::vector<Expr> inner;
  const auto is_mixed = [&](Expr node) {
    return node.get_first_input() < outer_axis_count && node.get_last_input() >= outer_axis_count;
  };
  const auto add_hoisted_node = [&](Expr node) {
    if (node.is_uniform() || is_mixed(node)) return;
    std::vector<Expr>& destination = node.get_last_input() < outer_axis_count ? outer : inner;
    if (std::ranges::find(destination, node) == destination.end()) destination.push_back(node);
  };
  std::ranges::for_each(outputs, add_hoisted_node);
  for (const Expr node : find_reachable(outputs)) {
    if (is_mixed(node) && node.get_op() != Op::pack) std::ranges::for_each(get_operands(node), add_hoisted_node);
  }
  std::vector<Expr> mixed_inputs = inner;
  mixed_inputs.insert(mixed_inputs.end(), outer.begin(), outer.end());
  Graph& graph = outputs.front().get_graph();
  return {compile(outer, make_input_range(graph, 0, outer_axis_count)),
          compile(inner, make_input_range(graph, outer_axis_count, dimension)), compile(outputs, mixed_inputs)};
}

std::vector<Expr> inline_program(const Program& program, Graph& graph, std::span<const Expr> inputs) {
  Interpreter<SymbolicArithmetic> interpreter(program, {&graph});
  interpreter(inputs);
  std::vector<Expr> outputs;
  for (const int slot : program.outputs) outputs.push_back(interpreter.get_slot(slot));
  return outputs;
}

std::vector<Expr> inline_program(const Program& program, Graph& graph) {
  return inline_program(program, graph, make_input_range(graph, 0, program.input_count));
}

}  // namespace orthant
