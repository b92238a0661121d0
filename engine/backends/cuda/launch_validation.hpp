// Validation of a kernel launch against the device limits.
#pragma once

#include <string>

namespace orthant::cuda {

struct DeviceLimits {
  long threads_per_block = 0;
  long registers_per_block = 0;
  long shared_bytes_per_block = 0;
  long max_blocks_x = 0;
  long max_blocks_y = 0;
  long threads_per_multiprocessor = 0;
  long multiprocessor_count = 0;
  long single_to_double_ratio = 2;  // The ratio of the FP32 and FP64 rates.
  bool has_watchdog = false;        // The GPU drives a display, and the driver ends a kernel after a few seconds.
};

struct KernelRequirements {
  std::string name;
  long threads_per_block = 0;
  long registers_per_thread = 0;
  long shared_bytes = 0;
  long resident_block_count = 0;  // Per multiprocessor.
  long dynamic_shared_bytes = 0;
  long local_bytes_per_thread = 0;
};

// Returns the work of a launch that takes a few hundredths of a second, in units of Program::get_cost().
double get_max_launch_cost(const DeviceLimits& limits, bool is_double_precision);

// Throws MachineError, naming the limit, if the launch would exceed any of `limits`.
void validate_launch(const DeviceLimits& limits, const KernelRequirements& requirements, long blocks_x, long blocks_y);

}  // namespace orthant::cuda
