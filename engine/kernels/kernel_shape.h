// What the host and the CUDA kernels that evaluate a formula agree on.
#pragma once

#include "kernels/non_finite_check.h"

namespace orthant {

constexpr int kWarpSize = 32;
constexpr int kMaxFormulaThreadsPerBlock = 128;
// Up to this dimension, a sampling kernel keeps the grid and the training histogram in shared memory.
constexpr int kMaxSharedGridDimension = 16;
// With longer tasks, the 32-bit counters of that histogram could overflow.
constexpr u32 kMaxSharedHistogramPointBits = 9;

// The sizes of a kernel's loops. They are constants in a compiled kernel, and arguments of an interpreter kernel.
struct KernelShape {
  int input_count = 0;
  int output_count = 0;
  int checked_output_count = 0;
  // The rule kernel.
  int node_count = 0;
  int axis_node_count = 0;
  int outputs_per_batch = 0;  // The number of outputs whose sums fit in shared memory at once.
  // The product kernel, whose inputs are the inner rows and then the outputs of the outer program.
  int outer_axis_count = 0;
  int inner_row_count = 0;
};

// The second argument of every such kernel.
struct LaunchContext {
  u32 first_block;  // A grid can be split over several launches.
  u32* fault_flag;  // In host memory; set to 1 when `faults` has been written.
  Faults* faults;
  const void* extended_uniforms;
};

}  // namespace orthant
