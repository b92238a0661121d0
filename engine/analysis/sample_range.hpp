// Compares the interval enclosure of a node with its samples.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "expression/interval.hpp"

namespace orthant {

// An enclosure is consistent if it exceeds the sampled range by at most these multiples of that range and of the
// largest sampled absolute value.
constexpr double kRangeSlack = 4;
constexpr double kMagnitudeSlack = 0.5;

// The range of a node's samples, with and without the most extreme sample at each end.
struct SampleRange {
  Interval full = {infinity(), -infinity()};
  Interval trimmed = full;
  Interval corners = full;  // A monotonic node has its extremes there.

  // Ignores NaN.
  void add(double value, bool is_corner) {
    if (is_corner) corners = {std::fmin(corners.low, value), std::fmax(corners.high, value)};
    if (value < trimmed.low) trimmed.low = std::max(value, std::exchange(full.low, std::min(full.low, value)));
    if (value > trimmed.high) trimmed.high = std::min(value, std::exchange(full.high, std::max(full.high, value)));
  }
};

// Returns by how many times the slack `range` reaches beyond `samples`.
inline double measure_excess(const Interval& range, const Interval& samples, double magnitude_slack) {
  const double slack =
      kRangeSlack * (samples.high - samples.low) + magnitude_slack * std::max(-samples.low, samples.high);
  const double excess = std::max(range.high - samples.high, samples.low - range.low);
  return samples.is_bounded() && excess > 1e-290 ? excess / slack : 0;
}

}  // namespace orthant
