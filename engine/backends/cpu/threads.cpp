#include "backends/cpu/threads.hpp"

#include <omp.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <exception>

#include "backends/cpu/cgroup.hpp"
#include "core/cancellation.hpp"

namespace orthant {
namespace {

constexpr std::size_t kBatchesPerThread = 32;  // Balances uneven chunks without contention for the work queue.

// A child process would wait forever for the parent's OpenMP threads, so they are ended before fork(). Both processes
// start new ones on demand.
[[maybe_unused]] const int fork_handler_status =
    pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr);

}  // namespace

int resolve_thread_count(int requested_count) {
  if (requested_count > 0) return requested_count;
  static const std::optional<int> quota =
      std::getenv("OMP_NUM_THREADS") == nullptr ? read_cgroup_core_count() : std::nullopt;
  return quota ? std::min(omp_get_max_threads(), *quota) : omp_get_max_threads();
}

void run_parallel_chunks(std::size_t chunk_count, int thread_count, const std::function<void(std::size_t, int)>& body) {
  if (thread_count == 1 || chunk_count <= 1) {
    for (std::size_t chunk = 0; chunk < chunk_count; ++chunk) body(chunk, 0);
    return;
  }
  const std::size_t chunks_per_batch = 1 + chunk_count / (kBatchesPerThread * thread_count);
  const CancellationScope* caller_scope = CancellationScope::get_current();
  std::atomic<bool> has_failed = false;
  std::exception_ptr exception;
#pragma omp parallel num_threads(thread_count)
  {
    const CancellationScope scope(caller_scope);
#pragma omp for schedule(dynamic, chunks_per_batch) nowait
    for (std::size_t chunk = 0; chunk < chunk_count; ++chunk) {
      try {
        if (!has_failed.load(std::memory_order_relaxed)) body(chunk, omp_get_thread_num());
      } catch (...) {
        if (!has_failed.exchange(true)) exception = std::current_exception();
      }
    }
  }
  if (exception) std::rethrow_exception(exception);
}

}  // namespace orthant
