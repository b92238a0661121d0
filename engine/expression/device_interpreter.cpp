#include "expression/device_interpreter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "expression/register_allocator.hpp"

namespace orthant {
namespace {

constexpr int kCopyOpcode = 255;
constexpr int kFirstFunctionOpcode = 256;

// Maps each slot to a register, or to ~k for uniform k.
struct RegisterAllocation {
  std::vector<int> by_slot;
  int register_count = 0;

  explicit RegisterAllocation(const Program& program) {
    for (int slot = 0; slot < program.get_first_result_slot(); ++slot)
      by_slot.push_back(slot < program.input_count ? slot : ~(slot - program.input_count));
    RegisterAllocator allocator(program.input_count, {.allows_aliasing = true, .reuses_inputs = true});
    allocator.assign_registers(program, by_slot, [](int) {});
    register_count = allocator.get_register_count();
  }
};

}  // namespace

std::string generate_interpreter_body(const Program& program, const InterpreterSourceOptions& options) {
  const RegisterAllocation registers(program);
  const auto functions = program.list_functions();
  std::map<int, std::string> cases;
  std::string instruction_table;
  std::size_t scratch_register_count = 0;
  int slot = program.get_first_result_slot();
  for (const Program::Instruction& instruction : program.instructions) {
    const std::span<const int> operands = program.get_operands(instruction);
    std::vector<std::string> operand_expressions = {"a", "b"};
    operand_expressions.resize(std::min<std::size_t>(operands.size(), 2));
    // A table entry has two operands. Any further operands are first copied to scratch registers.
    for (std::size_t k = 2; k < operands.size(); ++k) {
      instruction_table += fmt::format("{{{0},{1},{2},{2}}},", kCopyOpcode, registers.register_count + k - 2,
                                       registers.by_slot[operands[k]]);
      operand_expressions.push_back(fmt::format("registers[{}]", registers.register_count + k - 2));
      scratch_register_count = std::max(scratch_register_count, k - 1);
    }
    int opcode = static_cast<int>(instruction.op);
    if (instruction.op == Op::invoke) {
      const std::size_t k =
          std::ranges::find(functions, program.calls[instruction.call_index].function) - functions.begin();
      opcode = kFirstFunctionOpcode + static_cast<int>(k);
      cases[opcode] = fmt::format(
          "const {} arguments[] = {{{}}}; value = {}_{}(reinterpret_cast<const double*>(to_bits({})), arguments);",
          options.type, fmt::join(operand_expressions, ", "), options.name, k, options.format_data_address(k));
    } else {
      cases[opcode] =
          fmt::format("value = op::{}({});", get_op_name(instruction.op), fmt::join(operand_expressions, ", "));
    }
    instruction_table +=
        fmt::format("{{{},{},{},{}}},", opcode, registers.by_slot[slot++], registers.by_slot[operands[0]],
                    registers.by_slot[operands[operands.size() > 1 ? 1 : 0]]);
  }
  const bool is_extended = options.type == "ExtendedFloat";
  // Tables are read only before the switch, and the lanes reconverge after it. With reads inside the cases, the code
  // from CUDA 13.0 keeps a table's address in a register that the whole warp shares, and loses it.
  std::string text = fmt::format(R"(  static const int4 instructions[] = {{{1}}};
  {0} registers[{2}];
  const auto read_operand = [&](int operand) -> {0} {{ const int k = ~operand; return operand >= 0 ? registers[operand] : {3}; }};
  const unsigned lane_mask = __activemask();
#pragma unroll 1
  for (int i = 0; i < {4}; ++i) registers[i] = {5}(in[i]);
#pragma unroll 1
  for (int i = 0; i < sizeof(instructions) / sizeof(int4); ++i) {{
    const int4 instruction = instructions[i];
    const {0} a = read_operand(instruction.z), b = read_operand(instruction.w);
    {0} value = a;
    switch (instruction.x) {{
)",
                                 options.type, instruction_table, registers.register_count + scratch_register_count,
                                 options.uniform_expression, program.input_count, is_extended ? "to_extended" : "");
  for (const auto& [opcode, statement] : cases)
    text += fmt::format("      case {}: {{ {} break; }}\n", opcode, statement);
  text += "    }\n    registers[instruction.y] = value;\n    __syncwarp(lane_mask);\n  }\n";
  for (std::size_t i = 0; i < program.outputs.size(); ++i)
    text += fmt::format("  out[{}] = {}(read_operand({}));\n", i, is_extended ? "to_double" : "",
                        registers.by_slot[program.outputs[i]]);
  return text;
}

}  // namespace orthant
