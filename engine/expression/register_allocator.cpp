#include "expression/register_allocator.hpp"

namespace orthant {

int RegisterAllocator::allocate() {
  if (free_registers_.empty()) return allocate_unused();
  const int register_index = free_registers_.back();
  free_registers_.pop_back();
  return register_index;
}

void RegisterAllocator::assign_registers(const Program& program, std::vector<int>& registers,
                                         const std::function<void(int)>& emit,
                                         const std::function<std::span<const int>(int)>& get_operands) {
  constexpr int kNeverReleased = -1;
  const int first_result_slot = program.get_first_result_slot();
  const int instruction_count = static_cast<int>(program.instructions.size());
  const auto get_slots = [&](int i) {
    return get_operands ? get_operands(i) : program.get_operands(program.instructions[i]);
  };
  std::vector<int> last_uses(program.get_slot_count(), kNeverReleased);
  for (int i = 0; i < instruction_count; ++i) {
    for (const int slot : get_slots(i)) {
      if (slot >= first_result_slot || (options_.reuses_inputs && slot >= 0 && slot < program.input_count))
        last_uses[slot] = i;
    }
  }
  for (const int slot : program.outputs) last_uses[slot] = kNeverReleased;

  const auto release_operands = [&](int i) {
    for (const int slot : get_slots(i)) {
      if (slot < 0 || last_uses[slot] != i) continue;
      release(registers[slot]);
      last_uses[slot] = kNeverReleased;
    }
  };
  registers.resize(program.get_slot_count());
  for (int i = 0; i < instruction_count; ++i) {
    if (get_slots(i).empty()) continue;
    if (options_.allows_aliasing) release_operands(i);
    registers[first_result_slot + i] = allocate();
    emit(i);
    release_operands(i);
  }
}

}  // namespace orthant
