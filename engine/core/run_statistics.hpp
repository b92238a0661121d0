// Timings and counters that the back ends of one run report. Only the run's thread may access them.
#pragma once

#include <chrono>
#include <optional>
#include <string_view>
#include <vector>

#include "orthant/result.hpp"

namespace orthant {

class Stopwatch {
 public:
  [[nodiscard]] double get_elapsed_seconds() const {
    return std::chrono::duration<double>(Clock::now() - start_).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

struct RunStatistics {
  bool is_profiling = false;  // If set, kernel time is measured separately from transfer time.
  double startup_seconds = 0;
  double compile_seconds = 0;
  std::uint64_t step = 0;
  double estimated_remaining_seconds = 0;
  std::uint64_t perturbed_sample_count = 0;
  std::optional<std::uint64_t> migration_step;
  std::optional<double> max_tolerance_fraction;
  std::vector<KernelTiming> kernel_timings;
  std::vector<Diagnostic> diagnostics;

  KernelTiming& record_launch(std::string_view backend, std::string_view kernel, double seconds,
                              std::uint64_t evaluation_count);
};

}  // namespace orthant
