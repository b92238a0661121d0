// The first argument of a CUDA interpreter kernel, which takes the role of a compiled kernel's uniforms.
#pragma once

#include "kernels/bytecode.h"
#include "kernels/kernel_shape.h"

namespace orthant {

struct InterpreterArguments {
  Bytecode code;        // Its uniforms are not broadcast, and have the kernel's precision.
  Bytecode outer_code;  // Of the product kernel.
  KernelShape shape;
  // The threads' arrays are in `workspace`, or if that is null, in shared memory from `shared_offset` on.
  char* workspace;
  u32 shared_offset;
  u32 bytes_per_thread;
  bool is_always_extended;
};

// Returns the most memory that a thread of any interpreter kernel allocates, a multiple of 16. `register_count`
// includes the registers of the outer program.
ORTHANT_KERNEL u32 get_interpreter_bytes_per_thread(const KernelShape& shape, int register_count, bool is_checked) {
  const int accumulator_count = 4 * shape.output_count + 2 * shape.inner_row_count + 2;
  const int check_count = is_checked ? 2 * (register_count + shape.input_count) : 0;
  return 16 * ((register_count + accumulator_count + check_count + 1) / 2);
}

}  // namespace orthant
