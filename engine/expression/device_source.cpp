#include "expression/device_source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <iterator>

#include "expression/device_interpreter.hpp"
#include "expression/multiply_adds.hpp"

namespace orthant {
namespace {

// Above these limits, NVRTC takes more than a few seconds to compile straight-line code.
constexpr std::size_t kMaxStraightLineCost = 9000;
constexpr std::size_t kMaxExtendedStraightLineLength = 300;
constexpr std::size_t kExpensiveOperationCost = 10;

bool is_expensive(Op op) {
  return op == Op::divide || op == Op::invoke || (is_function(op) && op != Op::min && op != Op::max && op != Op::abs);
}

// Generates a replacement for namespace `op` in which the expensive operations of `program` are not inlined.
std::string generate_noinline_wrappers(const Program& program, std::string_view name) {
  std::set<Op> expensive_ops;
  for (const Program::Instruction& instruction : program.instructions) {
    if (is_expensive(instruction.op) && instruction.op != Op::invoke) expensive_ops.insert(instruction.op);
  }
  std::string text = fmt::format("namespace {}_calls {{\nusing namespace op;\n", name);
  for (const Op op : expensive_ops) {
    const auto operands = std::string_view("abc").substr(0, get_arity(op));
    text += fmt::format("ORTHANT_NOINLINE Real {0}(Real {1}) {{ return op::{0}({2}); }}\n", get_op_name(op),
                        fmt::join(operands, ", Real "), fmt::join(operands, ", "));
  }
  return text + "}\n";
}

// Defines each opaque function of `program` after the functions that it calls.
std::string generate_callee_sources(const Program& program, std::string_view name, bool is_extended) {
  std::string text;
  const auto functions = program.list_functions();
  for (std::size_t k = 0; k < functions.size(); ++k) {
    const std::string function_name = fmt::format("{}_{}", name, k);
    if (const Program* body = functions[k]->get_body())
      text += generate_callee_sources(*body, function_name, is_extended);
    text += functions[k]->generate_device_source(function_name);
    if (is_extended)
      text += functions[k]->generate_extended_device_source(
          function_name, std::ranges::find(program.calls, functions[k], &Program::Call::function)->arguments.size());
  }
  return text;
}

}  // namespace

bool is_slow_to_compile(const Program& program) {
  return program.instructions.size() + kExpensiveOperationCost * std::ranges::count_if(program.instructions,
                                                                                       is_expensive,
                                                                                       &Program::Instruction::op) >
         kMaxStraightLineCost;
}

std::string format_device_literal(double value) {
  return is_finite(value) ? fmt::format("{:#}", value) : fmt::format("from_bits({:#x}ULL)", to_bits(value));
}

std::string generate_device_instructions(const Program& program, std::string_view type, std::string_view name,
                                         const std::function<std::string(std::size_t)>& format_data_address) {
  std::string text;
  const auto out = std::back_inserter(text);
  const auto functions = program.list_functions();
  const std::vector<MultiplyAdd> fusions =
      type == "ExtendedFloat" ? std::vector<MultiplyAdd>(program.instructions.size()) : find_multiply_adds(program);
  int slot = program.get_first_result_slot();
  for (const Program::Instruction& instruction : program.instructions) {
    const std::span<const int> operands = program.get_operands(instruction);
    const MultiplyAdd& fusion = fusions[slot - program.get_first_result_slot()];
    if (fusion.is_absorbed) {
      ++slot;
    } else if (fusion.operands) {
      const auto& [a, b, c] = *fusion.operands;
      fmt::format_to(out, "  const {} v{} = multiply_add({}v{}, v{}, {}v{});\n", type, slot++,
                     fusion.signs == kNegatesProduct ? "-" : "", a, b, fusion.signs == kNegatesAddend ? "-" : "", c);
    } else if (instruction.op == Op::invoke) {
      const std::size_t k =
          std::ranges::find(functions, program.calls[instruction.call_index].function) - functions.begin();
      fmt::format_to(out,
                     "  const {6} a{1}[] = {{v{2}}};\n  const {0} v{1} = {3}_{4}(reinterpret_cast<const "
                     "double*>(to_bits({5})), a{1});\n",
                     type, slot++, fmt::join(operands, ", v"), name, k, format_data_address(k),
                     type == "float" ? "double" : type);
    } else {
      fmt::format_to(out, "  const {} v{} = op::{}(v{});\n", type, slot++, get_op_name(instruction.op),
                     fmt::join(operands, ", v"));
    }
  }
  return text;
}

std::string generate_function_source(const Program& program, std::string_view name, FunctionForm form,
                                     std::size_t first_uniform) {
  std::string text = generate_callee_sources(program, name, false);
  const auto out = std::back_inserter(text);
  const auto format_data_address = [&](std::size_t k) { return fmt::format("uniforms.values[{}]", first_uniform + k); };
  if (form == FunctionForm::kInstructionTable) {
    std::vector<std::string> literals = {"0"};
    std::vector<int> uniform_indices = {0};  // Each uniform's index in the arguments, or ~k for literal k.
    for (const Program::Uniform& uniform : program.uniforms) {
      uniform_indices.insert(uniform_indices.end() - 1, uniform.is_literal ? ~static_cast<int>(literals.size())
                                                                           : static_cast<int>(first_uniform++));
      if (uniform.is_literal) literals.push_back(fmt::format("{:#x}ULL", to_bits(to_double(uniform.value))));
    }
    fmt::format_to(
        out,
        "ORTHANT_NOINLINE void {}(const double* in, const Uniforms& uniforms, double* out) {{\n  static const "
        "u64 literals[] = {{{}}};\n  static const int uniform_indices[] = {{{}}};\n",
        name, fmt::join(literals, ","), fmt::join(uniform_indices, ","));
    return text +
           generate_interpreter_body(program, {"double", name,
                                               "(uniform_indices[k] < 0 ? from_bits(literals[~uniform_indices[k]]) : "
                                               "uniforms.values[uniform_indices[k]])",
                                               format_data_address}) +
           "}\n";
  }
  const bool uses_noinline_wrappers = program.input_count > kMaxDimensionInRegisters;
  if (uses_noinline_wrappers) text += generate_noinline_wrappers(program, name);
  const bool is_single = form == FunctionForm::kSingle;
  const char* type = is_single ? "float" : "double";
  fmt::format_to(out, "ORTHANT_KERNEL void {0}(const {1}* in, const Uniforms& uniforms, {1}* out) {{\n", name, type);
  if (uses_noinline_wrappers) fmt::format_to(out, "  namespace op = {}_calls;\n", name);
  int slot = 0;
  for (; slot < program.input_count; ++slot) fmt::format_to(out, "  const {1} v{0} = in[{0}];\n", slot, type);
  for (const Program::Uniform& uniform : program.uniforms) {
    fmt::format_to(
        out, "  const {} v{} = {};\n", type, slot++,
        is_single ? fmt::format("from_single_bits(static_cast<u32>(to_bits(uniforms.values[{}])))", first_uniform++)
        : uniform.is_literal ? format_device_literal(to_double(uniform.value))
                             : fmt::format("uniforms.values[{}]", first_uniform++));
  }
  text += generate_device_instructions(program, type, name, format_data_address);
  for (std::size_t i = 0; i < program.outputs.size(); ++i)
    fmt::format_to(out, "  out[{}] = v{};\n", i, program.outputs[i]);
  return text + "}\n";
}

std::string generate_extended_source(const Program& program, std::string_view name) {
  std::string text = generate_callee_sources(program, name, true);
  const auto out = std::back_inserter(text);
  fmt::format_to(out, "ORTHANT_NOINLINE void {}(const double* in, const ExtendedFloat* uniforms, double* out) {{\n",
                 name);
  const auto format_data_address = [&](std::size_t k) {
    return fmt::format("uniforms[{}].mantissa", program.uniforms.size() + k);
  };
  if (program.instructions.size() > kMaxExtendedStraightLineLength)
    return text + generate_interpreter_body(program, {"ExtendedFloat", name, "uniforms[k]", format_data_address}) +
           "}\n";
  for (int slot = 0; slot < program.input_count; ++slot)
    fmt::format_to(out, "  const ExtendedFloat v{0} = to_extended(in[{0}]);\n", slot);
  for (int slot = program.input_count; slot < program.get_first_result_slot(); ++slot)
    fmt::format_to(out, "  const ExtendedFloat v{} = uniforms[{}];\n", slot, slot - program.input_count);
  text += generate_device_instructions(program, "ExtendedFloat", name, format_data_address);
  for (std::size_t i = 0; i < program.outputs.size(); ++i)
    fmt::format_to(out, "  out[{}] = to_double(v{});\n", i, program.outputs[i]);
  return text + "}\n";
}

std::string generate_nested_instructions(const Program& body, int first_argument, bool is_extended,
                                         std::string_view name) {
  const char* type = is_extended ? "ExtendedFloat" : "double";
  std::string text;
  const auto out = std::back_inserter(text);
  int slot = first_argument;
  for (; slot < body.input_count; ++slot)
    fmt::format_to(out, "  const {} v{} = in[{}];\n", type, slot, slot - first_argument);
  for (const Program::Uniform& uniform : body.uniforms)
    fmt::format_to(out, "  const {} v{} = {};\n", type, slot++,
                   is_extended ? fmt::format("{{{}, {}}}", format_device_literal(uniform.value.mantissa),
                                             format_device_literal(uniform.value.exponent))
                               : format_device_literal(to_double(uniform.value)));
  return text +
         generate_device_instructions(body, type, name, [](std::size_t k) { return fmt::format("data[{}]", k); });
}

void add_preambles(const Program& program, std::set<std::string>& preambles) {
  if (std::ranges::any_of(program.instructions, is_special, &Program::Instruction::op))
    preambles.insert("#include \"kernels/operations.h\"\n");
  for (const auto& function : program.list_functions()) {
    preambles.insert(function->get_device_preamble());
    if (const Program* body = function->get_body()) add_preambles(*body, preambles);
  }
}

std::vector<double> collect_runtime_uniforms(const Program& program, const DataUploader& upload_data,
                                             bool is_single_precision) {
  std::vector<double> values;
  for (const Program::Uniform& uniform : program.uniforms) {
    if (is_single_precision) {
      values.push_back(from_bits(std::bit_cast<u32>(static_cast<float>(to_double(uniform.value)))));
    } else if (!uniform.is_literal) {
      values.push_back(to_double(uniform.value));
    }
  }
  std::ranges::transform(program.list_functions(), std::back_inserter(values), upload_data);
  return values;
}

std::vector<ExtendedFloat> collect_extended_uniforms(const Program& program, const DataUploader& upload_data) {
  std::vector<ExtendedFloat> values;
  for (const Program::Uniform& uniform : program.uniforms) values.push_back(uniform.value);
  for (const auto& function : program.list_functions()) values.push_back({upload_data(function), 0});
  return values;
}

}  // namespace orthant
