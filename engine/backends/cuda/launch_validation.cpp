#include "backends/cuda/launch_validation.hpp"

#include <fmt/core.h>

#include "orthant/errors.hpp"

namespace orthant::cuda {

double get_max_launch_cost(const DeviceLimits& limits, bool is_double_precision) {
  constexpr double kSinglePrecisionCostPerMultiprocessor = 3e9;
  constexpr double kWatchdogDivisor = 4;  // The display freezes during a launch, so launches last about one frame.
  return kSinglePrecisionCostPerMultiprocessor * static_cast<double>(limits.multiprocessor_count) /
         static_cast<double>(is_double_precision ? limits.single_to_double_ratio : 1) /
         (limits.has_watchdog ? kWatchdogDivisor : 1);
}

void validate_launch(const DeviceLimits& limits, const KernelRequirements& requirements, long blocks_x, long blocks_y) {
  const auto require_within_limit = [&](const char* resource_name, long required, long available) {
    if (required <= available) return;
    throw MachineError(fmt::format("the kernel '{}' cannot be launched: it needs {} {}, and this device's limit is {}",
                                   requirements.name, required, resource_name, available));
  };
  require_within_limit("threads per block", requirements.threads_per_block, limits.threads_per_block);
  require_within_limit("registers per block", requirements.threads_per_block * requirements.registers_per_thread,
                       limits.registers_per_block);
  require_within_limit("bytes of shared memory per block",
                       requirements.shared_bytes + requirements.dynamic_shared_bytes, limits.shared_bytes_per_block);
  require_within_limit("blocks along x", blocks_x, limits.max_blocks_x);
  require_within_limit("blocks along y", blocks_y, limits.max_blocks_y);
  require_within_limit("resident block per multiprocessor", 1, requirements.resident_block_count);
}

}  // namespace orthant::cuda
