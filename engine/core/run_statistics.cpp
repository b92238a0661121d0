#include "core/run_statistics.hpp"

#include <algorithm>

namespace orthant {

KernelTiming& RunStatistics::record_launch(std::string_view backend, std::string_view kernel, double seconds,
                                           std::uint64_t evaluation_count) {
  auto timing = std::ranges::find_if(
      kernel_timings, [&](const KernelTiming& entry) { return entry.name == kernel && entry.backend == backend; });
  if (timing == kernel_timings.end())
    timing = kernel_timings.insert(timing, {std::string(kernel), std::string(backend)});
  ++timing->launches;
  timing->seconds += seconds;
  timing->evaluations += evaluation_count;
  return *timing;
}

}  // namespace orthant
