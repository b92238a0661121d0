// Translation of a Program to instructions for the bytecode interpreter.
#pragma once

#include "expression/program.hpp"

namespace orthant {

struct AssembledProgram {
  std::vector<Instruction> instructions;
  std::vector<int> argument_registers;
  std::vector<ExtendedFloat> uniforms;
  int register_count = 0;
};

// `upload_data` returns the device address of an opaque function's data().
AssembledProgram assemble(
    const Program& program,
    const std::function<const double*(const std::shared_ptr<const OpaqueFunction>&)>& upload_data);

}  // namespace orthant
