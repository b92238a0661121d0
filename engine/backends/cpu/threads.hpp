// The host's thread count and its parallel loop.
#pragma once

#include <cstddef>
#include <functional>

namespace orthant {

// Returns `requested_count` if it is positive. The default is OMP_NUM_THREADS if that is set, and otherwise the number
// of cores that the affinity mask and the cgroup's CPU quota allow.
int resolve_thread_count(int requested_count = 0);

// Calls body(chunk, thread) for each chunk, where thread < thread_count. The threads adopt the caller's
// CancellationScope. After an exception, no further chunk starts, and the exception is rethrown.
void run_parallel_chunks(std::size_t chunk_count, int thread_count,
                         const std::function<void(std::size_t chunk, int thread)>& body);

}  // namespace orthant
