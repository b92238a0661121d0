// The CPU back end: each stage of a kernel runs over a block of points, in parallel on all cores.
#pragma once

#include "backends/cpu/host_info.hpp"
#include "primitives/backend.hpp"

namespace orthant {

// A `thread_count` of 0 selects all cores.
std::unique_ptr<Backend> make_cpu_backend(int thread_count, RunStatistics& statistics);

std::unique_ptr<RegionStore> make_cpu_region_store(std::shared_ptr<const Integrand> integrand,
                                                   std::shared_ptr<const Rule> rule,
                                                   std::shared_ptr<Executor> executor);

}  // namespace orthant
