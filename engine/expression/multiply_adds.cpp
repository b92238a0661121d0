#include "expression/multiply_adds.hpp"

namespace orthant {

std::vector<MultiplyAdd> find_multiply_adds(const Program& program) {
  std::vector<int> use_counts(program.get_slot_count());
  for (const Program::Instruction& instruction : program.instructions) {
    for (const int slot : program.get_operands(instruction)) ++use_counts[slot];
  }
  for (const int slot : program.outputs) ++use_counts[slot];
  std::vector<MultiplyAdd> fusions(program.instructions.size());
  for (std::size_t i = 0; i < fusions.size(); ++i) {
    const Program::Instruction& sum = program.instructions[i];
    if (sum.op != Op::add && sum.op != Op::subtract) continue;
    for (int side = 1; side >= 0 && !fusions[i].operands; --side) {
      const int product_index = sum.operands[side] - program.get_first_result_slot();
      if (product_index < 0 || use_counts[sum.operands[side]] != 1) continue;
      const Program::Instruction& product = program.instructions[product_index];
      if (product.op != Op::multiply && product.op != Op::square) continue;
      fusions[product_index].is_absorbed = true;
      fusions[i].operands = {product.operands[0], product.operands[get_arity(product.op) - 1], sum.operands[1 - side]};
      if (sum.op == Op::subtract) fusions[i].signs = side == 1 ? kNegatesProduct : kNegatesAddend;
    }
  }
  return fusions;
}

}  // namespace orthant
