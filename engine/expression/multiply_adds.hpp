// The choice of the multiplications that are fused with an addition. The device source and the bytecode share it, so
// that they round alike.
#pragma once

#include <optional>

#include "expression/program.hpp"

namespace orthant {

// How one instruction of a Program is emitted.
struct MultiplyAdd {
  bool is_absorbed = false;                    // It is a product that a later instruction computes.
  std::optional<std::array<int, 3>> operands;  // If set, the slots of a * b + c, which replaces the instruction.
  int signs = 0;                               // kNegatesProduct and kNegatesAddend.
};

// Returns one entry per instruction. A product is fused if its only use is a sum or a difference.
std::vector<MultiplyAdd> find_multiply_adds(const Program& program);

}  // namespace orthant
