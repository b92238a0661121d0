// The state that each thread keeps for the CPU back end's block loops.
#pragma once

#include <optional>
#include <vector>

#include "backends/cpu/threads.hpp"
#include "core/cancellation.hpp"

namespace orthant {

// Calls check_cancellation() only after enough work to make its time negligible.
class CancellationPoller {
 public:
  // `cost` is in units of Program::get_cost().
  void add_work(double cost) {
    if ((unchecked_cost_ += cost) < kMaxUncheckedCost) return;
    unchecked_cost_ = 0;
    check_cancellation();
  }

 private:
  static constexpr double kMaxUncheckedCost = 5e5;  // About 0.1 ms.

  double unchecked_cost_ = 0;
};

// Runs numbered chunks in parallel. Each chunk writes only its own results, so the outcome does not depend on the
// thread count. Each thread has a Workspace, constructed on first use.
template <class Workspace>
class ThreadWorkspaces {
 public:
  explicit ThreadWorkspaces(int thread_count) : workspaces_(thread_count) {}

  // Calls body(chunk, workspace, thread) for each chunk, with workspaces constructed from `source`. `total_cost` is in
  // units of Program::get_cost(). An exception discards all workspaces.
  template <class Source, class Body>
  void run(std::size_t chunk_count, double total_cost, const Source& source, const Body& body) {
    check_cancellation();
    const int thread_count = total_cost < kMinParallelWork ? 1 : static_cast<int>(workspaces_.size());
    try {
      run_parallel_chunks(chunk_count, thread_count, [&](std::size_t chunk, int thread) {
        std::optional<Workspace>& workspace = workspaces_[thread];
        if (!workspace) workspace.emplace(source);
        body(chunk, *workspace, thread);
      });
    } catch (...) {
      for (std::optional<Workspace>& workspace : workspaces_) workspace.reset();
      throw;
    }
  }

  std::vector<std::optional<Workspace>>& get_workspaces() { return workspaces_; }

 private:
  static constexpr double kMinParallelWork = 1e6;

  std::vector<std::optional<Workspace>> workspaces_;
};

}  // namespace orthant
