// An expression graph flattened to straight-line code, from which the CPU tape and the device source are generated.
#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "expression/graph.hpp"

namespace orthant {

// Values are numbered by slot: first the inputs, then the uniforms, then the result of each instruction.
struct Program {
  struct Instruction {
    Op op;
    std::array<int, 3> operands;
    int call_index = -1;  // For Op::invoke, the entry of `calls` that holds the operands.
  };
  struct Call {
    std::shared_ptr<const OpaqueFunction> function;
    std::vector<int> arguments;
  };
  struct Uniform {
    ExtendedFloat value;
    bool is_literal;  // True for a constant of the formula; false if the value can change without recompiling.
  };

  int input_count = 0;
  std::vector<Uniform> uniforms;
  std::vector<Instruction> instructions;
  std::vector<Call> calls;
  std::vector<int> outputs;
  std::size_t unchecked_output_count = 0;  // This many trailing outputs may be NaN or infinite.

  [[nodiscard]] int get_first_result_slot() const { return input_count + static_cast<int>(uniforms.size()); }
  [[nodiscard]] int get_slot_count() const { return get_first_result_slot() + static_cast<int>(instructions.size()); }
  [[nodiscard]] std::span<const int> get_operands(const Instruction& instruction) const {
    return instruction.call_index < 0 ? std::span(instruction.operands.data(), get_arity(instruction.op))
                                      : std::span(calls[instruction.call_index].arguments);
  }
  // Returns the distinct opaque functions in `calls`.
  [[nodiscard]] std::vector<std::shared_ptr<const OpaqueFunction>> list_functions() const;
  // Returns true if the program or a loop in it calls a function for which OpaqueFunction::is_host_only().
  [[nodiscard]] bool is_host_only() const;
  // Returns the approximate cost of one evaluation, in multiplications.
  [[nodiscard]] double get_cost() const;
};

// Compiles `outputs` as functions of `inputs`, which can be any nodes.
Program compile(std::span<const Expr> outputs, std::span<const Expr> inputs);
// Compiles `outputs` as functions of the graph's inputs 0 to dimension - 1.
Program compile(std::span<const Expr> outputs, int dimension);
inline Program compile(Expr output, int dimension) { return compile(std::span(&output, 1), dimension); }

// A program for a tensor-product grid. Sub-expressions that depend only on the outer axes, or only on the inner axes,
// are computed once per outer or inner point. `mixed` runs at every point; its inputs are the outputs of `inner`
// followed by those of `outer`.
struct SplitProgram {
  Program outer;
  Program inner;
  Program mixed;
};

SplitProgram split_program(std::span<const Expr> outputs, int dimension, int outer_axis_count);

// Adds the instructions of `program` to `graph`, as functions of `inputs`, and returns its outputs. The uniforms become
// constants.
std::vector<Expr> inline_program(const Program& program, Graph& graph, std::span<const Expr> inputs);
// Does the same with the inputs of `graph` as `inputs`.
std::vector<Expr> inline_program(const Program& program, Graph& graph);

// Evaluates a program at one point. An Arithmetic provides:
//   Value                  the type of a slot
//   convert(x)             the Value of a uniform or of an input
//   apply(op, a, b, c)     the Value of an operation
//   make_callee(function)  a function object that maps a span of Values to the Value of an opaque function
// The program must outlive the interpreter. Not thread-safe.
template <class Arithmetic>
class Interpreter {
 public:
  using Value = typename Arithmetic::Value;

  explicit Interpreter(const Program& program, Arithmetic arithmetic = {})
      : program_(&program), arithmetic_(arithmetic), slots_(program.get_slot_count()) {
    for (int slot = program.input_count; const Program::Uniform& uniform : program.uniforms)
      slots_[slot++] = arithmetic_.convert(uniform.value);
    for (const Program::Call& call : program.calls) {
      callees_.push_back(arithmetic_.make_callee(call.function));
      arguments_.resize(std::max(arguments_.size(), call.arguments.size()));
    }
  }

  // Returns the first output. visit(instruction, slot, value) can modify each result before it is used.
  template <class Inputs, class Visitor>
  Value operator()(const Inputs& inputs, const Visitor& visit) {
    for (int i = 0; i < program_->input_count; ++i) slots_[i] = arithmetic_.convert(inputs[i]);
    int slot = program_->get_first_result_slot();
    for (const Program::Instruction& instruction : program_->instructions) {
      const auto& [a, b, c] = instruction.operands;
      slots_[slot] = instruction.call_index < 0 ? arithmetic_.apply(instruction.op, slots_[a], slots_[b], slots_[c])
                                                : invoke(instruction.call_index);
      visit(instruction, slot, slots_[slot]);
      ++slot;
    }
    return program_->outputs.empty() ? Value{} : get_output(0);
  }
  // `inputs` is a pointer or a container with Program::input_count elements.
  template <class Inputs>
  Value operator()(const Inputs& inputs) {
    return (*this)(inputs, [](const Program::Instruction&, int, Value&) {});
  }

  [[nodiscard]] Value get_output(std::size_t i) const { return slots_[program_->outputs[i]]; }
  [[nodiscard]] Value get_slot(int slot) const { return slots_[slot]; }

 private:
  Value invoke(int call_index) {
    std::size_t count = 0;
    for (const int slot : program_->calls[call_index].arguments) arguments_[count++] = slots_[slot];
    return callees_[call_index](std::span(arguments_).first(count));
  }

  const Program* program_;
  Arithmetic arithmetic_;
  std::vector<Value> slots_;
  std::vector<Value> arguments_;
  std::vector<std::function<Value(std::span<const Value>)>> callees_;  // One per entry of Program::calls.
};

struct ExtendedArithmetic {
  using Value = ExtendedFloat;

  static Value convert(double value) { return to_extended(value); }
  static Value convert(ExtendedFloat value) { return value; }
  static Value apply(Op op, Value a, Value b, Value c) { return orthant::apply(op, a, b, c); }
  static auto make_callee(const std::shared_ptr<const OpaqueFunction>& function) {
    return [function, evaluate = function->make_evaluator()](std::span<const Value> arguments) {
      return function->evaluate_extended(arguments, evaluate);
    };
  }
};

using ExtendedInterpreter = Interpreter<ExtendedArithmetic>;

}  // namespace orthant
