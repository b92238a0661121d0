#include "analysis/function_comparator.hpp"

#include <algorithm>
#include <cmath>

namespace orthant {
namespace {

constexpr int kProbeCount = 4;

}  // namespace

bool FunctionComparator::is_same_function(Expr a, Expr b) {
  if (a == b) return true;
  const auto is_close = [](double x, double y) { return x == y || std::abs(x - y) < 8 * kEpsilon * std::abs(x); };
  if (a.is_uniform() || b.is_uniform())
    return a.is_uniform() && b.is_uniform() && is_close(a.get_value(), b.get_value());
  if (a.get_last_input() != b.get_last_input()) return false;
  if (probe_bounds_.empty()) generate_probe_points();
  return std::ranges::all_of(probe_bounds_, [&](IntervalBounds& probe_bounds) {
    return probe_bounds(a).is_bounded() &&
           std::abs(probe_bounds(a).low - probe_bounds(b).low) <= 1e-11 * std::abs(probe_bounds(a).low);
  });
}

void FunctionComparator::generate_probe_points() {
  for (int probe = 0; probe < kProbeCount; ++probe) {
    std::vector<Interval> point;
    for (int i = 0; i < domain_.get_dimension(); ++i) {
      IntervalBounds outer_bounds(point);
      const double a = outer_bounds(domain_.axes[i].breakpoints.front()).low;
      const double b = outer_bounds(domain_.axes[i].breakpoints.back()).low;
      const double t = std::fmod(0.37 + 0.7548776662 * probe + 0.5698402910 * i, 1.0);
      const double x = is_finite(b - a) ? a + t * (b - a) : (is_finite(a) ? a + t : (is_finite(b) ? b - t : t - 0.5));
      point.push_back({x, x});
    }
    probe_bounds_.emplace_back(point);
  }
}

}  // namespace orthant
