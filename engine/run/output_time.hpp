// Predicts the time that writing a large result takes. A run stops this much earlier, since its time limit covers the
// outputs too. The rates were measured on one core.
#pragma once

#include <algorithm>

namespace orthant {

constexpr double kSecondsPerCheckpointByte = 1.2e-8;
constexpr double kSecondsPerEventNumber = 3e-7;
constexpr double kSecondsPerSweepValue = 8e-5;

// Limits `output_seconds`, so that a run with a large stored state or a long sweep still makes progress.
inline double limit_reserved_seconds(double output_seconds, double time_limit_seconds) {
  return std::min(output_seconds, time_limit_seconds / 2);
}

}  // namespace orthant
