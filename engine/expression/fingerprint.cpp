#include "expression/fingerprint.hpp"

#include "expression/program.hpp"

namespace orthant {

// Each round is a bijection that carries every bit into both halves of the word.
Fingerprint& Fingerprint::add(std::uint64_t word) {
  value_ += word;
  for (int round = 0; round < 2; ++round) value_ = (value_ ^ (value_ >> 32)) * 0x9E3779B97F4A7C15ULL + 1;
  return *this;
}

Fingerprint& Fingerprint::add(std::string_view text) {
  for (const unsigned char character : text) add(character);
  return add(text.size());
}

Fingerprint& Fingerprint::add(const Program& program) {
  add(program.input_count).add(program.uniforms.size()).add(program.instructions.size());
  for (const Program::Uniform& uniform : program.uniforms)
    add(to_bits(uniform.value.mantissa)).add(to_bits(uniform.value.exponent));
  for (const Program::Instruction& instruction : program.instructions) {
    add(get_op_name(instruction.op));
    for (const int slot : program.get_operands(instruction)) add(slot);
  }
  for (const auto& function : program.list_functions()) add(function->get_fingerprint());
  for (const int slot : program.outputs) add(slot);
  return *this;
}

}  // namespace orthant
