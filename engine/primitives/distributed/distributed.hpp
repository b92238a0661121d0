// Combines the back ends of all MPI ranks into one. Every rank runs the same method and makes the same calls; each
// computes its partition of a call, and all receive the complete result.
#pragma once

#include "backends/mpi/communicator.hpp"
#include "core/cancellation.hpp"
#include "primitives/backend.hpp"

namespace orthant {

// Suspends the cancellation of the current thread, except inside the calls of a distributed back end. Those throw
// Cancelled on all ranks if any rank is cancelled, so the ranks stay in step.
class CollectiveCancellationScope {
 public:
  CollectiveCancellationScope() { suspended_ = enclosing_scope_; }
  CollectiveCancellationScope(const CollectiveCancellationScope&) = delete;
  CollectiveCancellationScope& operator=(const CollectiveCancellationScope&) = delete;
  ~CollectiveCancellationScope() { suspended_ = previous_; }

  // Returns the scope that applies inside the calls of a distributed back end, or null.
  static const CancellationScope* get_suspended() { return suspended_; }

 private:
  static inline thread_local const CancellationScope* suspended_ = nullptr;
  const CancellationScope* previous_ = suspended_;
  const CancellationScope* enclosing_scope_ = CancellationScope::get_current();
  CancellationScope uncancellable_{nullptr};
};

std::unique_ptr<Backend> make_distributed_backend(std::unique_ptr<Backend> local_backend, Communicator& communicator,
                                                  RunStatistics& statistics);

}  // namespace orthant
