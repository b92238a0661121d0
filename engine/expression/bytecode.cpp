#include "expression/bytecode.hpp"

#include <fmt/core.h>

#include <numeric>

#include "expression/multiply_adds.hpp"
#include "expression/register_allocator.hpp"
#include "orthant/errors.hpp"

namespace orthant {
namespace {

using UploadCallback = std::function<const double*(const std::shared_ptr<const OpaqueFunction>&)>;

// Loop bodies are inlined, because devices do not support recursion.
class Assembler {
 public:
  Assembler(const Program& program, const UploadCallback& upload_data)
      : upload_data_(upload_data), allocator_(program.input_count + static_cast<int>(program.outputs.size()), {}) {
    std::vector<int> inputs(program.input_count);
    std::iota(inputs.begin(), inputs.end(), 0);
    for (int out = program.input_count; const int result : emit_program(program, inputs))
      emit_invoke(CallKind::kCopy, out++, result);
    assembly_.register_count = allocator_.get_register_count();
  }

  AssembledProgram take_result() && { return std::move(assembly_); }

 private:
  void emit_invoke(CallKind call_kind, int out, int a = 0, int b = 0, std::size_t immediate = 0,
                   const double* data = nullptr) {
    assembly_.instructions.push_back({Op::invoke, call_kind, out, a, b, 0, static_cast<int>(immediate), data});
  }

  // Emits `program`, whose inputs are in `registers`, and returns the registers of its outputs.
  std::vector<int> emit_program(const Program& program, std::vector<int> registers) {
    for (const Program::Uniform& uniform : program.uniforms) {
      registers.push_back(~static_cast<int>(assembly_.uniforms.size()));
      assembly_.uniforms.push_back(uniform.value);
    }
    const std::vector<MultiplyAdd> fusions = find_multiply_adds(program);
    const auto get_operands = [&](int i) {
      if (fusions[i].is_absorbed) return std::span<const int>();
      return fusions[i].operands ? std::span<const int>(*fusions[i].operands)
                                 : program.get_operands(program.instructions[i]);
    };
    const auto emit = [&](int i) {
      const Program::Instruction& instruction = program.instructions[i];
      std::vector<int> in;
      for (const int slot : get_operands(i)) in.push_back(registers[slot]);
      const int out = registers[program.get_first_result_slot() + i];
      if (instruction.op == Op::invoke) return emit_call(program.calls[instruction.call_index].function, in, out);
      in.resize(3);
      assembly_.instructions.push_back({instruction.op, fusions[i].operands ? CallKind::kMultiplyAdd : CallKind{}, out,
                                        in[0], in[1], in[2], fusions[i].signs, nullptr});
    };
    allocator_.assign_registers(program, registers, emit, get_operands);
    std::vector<int> outputs;
    for (const int slot : program.outputs) outputs.push_back(registers[slot]);
    return outputs;
  }

  void emit_call(const std::shared_ptr<const OpaqueFunction>& function, const std::vector<int>& arguments, int out) {
    if (function->get_call_kind() == CallKind::kInnerIntegral)
      throw InputError("this back end cannot evaluate integral(); choose the back end cpu or cuda");
    const double* data = upload_data_(function);
    emit_invoke(function->get_call_kind(), out, arguments.front(), arguments.back(),
                assembly_.argument_registers.size(), data);
    if (function->get_call_kind() == CallKind::kFunctor || function->get_call_kind() == CallKind::kHypergeometric)
      assembly_.argument_registers.insert(assembly_.argument_registers.end(), arguments.begin(), arguments.end());
    const Program* body = function->get_body();
    if (body == nullptr) return;
    if (++loop_depth_ > kMaxLoopDepth)
      throw InputError(fmt::format("long sums are nested over the depth limit of {} for this back end", kMaxLoopDepth));
    const std::size_t loop_start = assembly_.instructions.size();
    std::vector<int> columns(body->input_count - arguments.size());
    for (std::size_t k = 0; k < columns.size(); ++k)
      emit_invoke(CallKind::kLoadColumn, columns[k] = allocator_.allocate(), 0, 0, k, data);
    std::vector<int> inputs = columns;
    inputs.insert(inputs.end(), arguments.begin(), arguments.end());
    const int term = emit_program(*body, inputs).front();
    emit_invoke(CallKind::kRepeat, out, term, 0, loop_start, data);
    for (const int column : columns) allocator_.release(column);
    if (body->outputs.front() >= body->get_first_result_slot()) allocator_.release(term);
    --loop_depth_;
  }

  const UploadCallback& upload_data_;
  AssembledProgram assembly_;
  RegisterAllocator allocator_;
  int loop_depth_ = 0;
};

}  // namespace

AssembledProgram assemble(const Program& program, const UploadCallback& upload_data) {
  return Assembler(program, upload_data).take_result();
}

}  // namespace orthant
