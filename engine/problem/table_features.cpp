#include "problem/table_features.hpp"

#include <algorithm>
#include <cmath>
#include <queue>
#include <tuple>

#include "core/cancellation.hpp"

namespace orthant {
namespace {

constexpr std::size_t kMinNoiseSampleCount = 20;
constexpr double kMinRelativeExtremumHeight = 1e-4;  // Relative to the value at the extremum.

// Returns eight times the median distance of a value from the line through its two neighbours.
double estimate_noise_level(std::span<const double> x, std::span<const double> y) {
  check_cancellation();
  std::vector<double> distances;
  distances.reserve(x.size());
  for (std::size_t k = 1; k + 1 < x.size(); ++k)
    distances.push_back(std::abs(y[k] - std::lerp(y[k - 1], y[k + 1], (x[k] - x[k - 1]) / (x[k + 1] - x[k - 1]))));
  if (distances.size() < kMinNoiseSampleCount) return 0;
  check_cancellation();
  const auto median = distances.begin() + std::ssize(distances) / 2;
  std::ranges::nth_element(distances, median);
  return 8 * *median;
}

// Returns the half-width at half maximum of the extremum at `knot`, on its wider side. Heights are measured from the
// line between the knots `low` and `high`.
double compute_half_width(std::span<const double> x, std::span<const double> y, std::size_t knot, std::size_t low,
                          std::size_t high) {
  const auto height = [&](std::size_t k) {
    return y[k] - std::lerp(y[low], y[high], (x[k] - x[low]) / (x[high] - x[low]));
  };
  double width = 0;
  for (const int side : {-1, 1}) {
    std::size_t k = knot;
    while (height(k + side) / height(knot) > 0.5) k += side;
    const double crossing =
        std::lerp(x[k], x[k + side], (height(k) - height(knot) / 2) / (height(k) - height(k + side)));
    width = std::max(width, std::abs(crossing - x[knot]));
  }
  return width;
}

}  // namespace

TableFeatures find_significant_knots(std::span<const double> x, std::span<const double> y) {
  using Candidate =
      std::tuple<double, std::size_t, std::size_t, std::size_t>;  // Distance, knot, and the two enclosing knots.
  std::priority_queue<Candidate> candidates;
  const auto push_candidate = [&](std::size_t low, std::size_t high) {
    check_cancellation();
    Candidate best{-1, 0, low, high};
    const double slope = (y[high] - y[low]) / (x[high] - x[low]);
    for (std::size_t k = low + 1; k < high; ++k)
      best = std::max(best, {std::abs(y[k] - y[low] - slope * (x[k] - x[low])), k, low, high});
    if (high > low + 1) candidates.push(best);
  };
  TableFeatures features;
  const double noise = estimate_noise_level(x, y);
  for (push_candidate(0, x.size() - 1); !candidates.empty() && features.knots.size() < kMaxListedKnots;) {
    const auto [distance, knot, low, high] = candidates.top();
    candidates.pop();
    features.knots.push_back(x[knot]);
    if (distance > noise && distance > kMinRelativeExtremumHeight * std::abs(y[knot])) {
      const double width = compute_half_width(x, y, knot, low, high);
      const auto is_near_knot = [&, position = x[knot]](const OpaqueFunction::NarrowExtremum& extremum) {
        return std::abs(position - extremum.center) < 4 * extremum.half_width;
      };
      // Where knots are dense, as on a logarithmic axis, a change of slope is narrow too. An extremum must also reverse
      // direction, or be narrow relative to its enclosing knots.
      const bool is_extremum = (y[knot] - y[low]) * (y[knot] - y[high]) > 0 || width < (x[high] - x[low]) / 50;
      if (is_extremum && width < (x.back() - x.front()) / 200 &&
          std::ranges::none_of(features.narrow_extrema, is_near_knot))
        features.narrow_extrema.push_back({x[knot], width});
    }
    push_candidate(low, knot);
    push_candidate(knot, high);
  }
  return features;
}

}  // namespace orthant
