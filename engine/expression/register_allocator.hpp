// Linear-scan register allocation, shared by the CPU tape, the bytecode and the device interpreter.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "expression/program.hpp"

namespace orthant {

class RegisterAllocator {
 public:
  struct Options {
    bool allows_aliasing = false;  // A result may share a register with an operand of its instruction.
    bool reuses_inputs = false;    // An input's register is free after the input's last use.
  };

  // The first `reserved_count` registers start as allocated.
  RegisterAllocator(int reserved_count, Options options) : register_count_(reserved_count), options_(options) {}

  int allocate();
  // Returns a register that has never been allocated.
  int allocate_unused() { return register_count_++; }
  void release(int register_index) { free_registers_.push_back(register_index); }
  [[nodiscard]] int get_register_count() const { return register_count_; }

  // For each instruction i of `program` in turn, stores the register of its result in `registers`, which is indexed by
  // slot, and calls emit(i). The registers of the outputs stay allocated. If get_operands is given, get_operands(i)
  // replaces the operands of instruction i: negative slots are ignored, and an instruction without operands is skipped.
  void assign_registers(const Program& program, std::vector<int>& registers, const std::function<void(int)>& emit,
                        const std::function<std::span<const int>(int)>& get_operands = nullptr);

 private:
  int register_count_;
  Options options_;
  std::vector<int> free_registers_;
};

}  // namespace orthant
