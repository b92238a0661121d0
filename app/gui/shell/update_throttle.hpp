// Limits how often the views follow a running job, so that drawing takes only a small fraction of the CPU from it.
#pragma once

#include <QElapsedTimer>
#include <algorithm>
#include <ctime>

namespace orthant::gui {

// It must be used on the GUI thread, whose CPU time it measures.
class UpdateThrottle {
 public:
  void recordUpdate() {
    elapsed_timer_.start();
    cpu_seconds_at_update_ = readCpuSeconds();
  }
  // Returns whether the time since the last update is at least `interval_to_cost_ratio` times its cost.
  [[nodiscard]] bool isUpdateDue(double interval_to_cost_ratio) const {
    return !elapsed_timer_.isValid() ||
           1e-3 * static_cast<double>(elapsed_timer_.elapsed()) >=
               std::min(interval_to_cost_ratio * (readCpuSeconds() - cpu_seconds_at_update_), kMaxIntervalSeconds);
  }

 private:
  static constexpr double kMaxIntervalSeconds = 1;

  static double readCpuSeconds() {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
  }

  QElapsedTimer elapsed_timer_;
  double cpu_seconds_at_update_ = 0;
};

}  // namespace orthant::gui
