#include "methods/elimination/interval_rule.hpp"

#include <cmath>

#include "methods/cubature/rules.hpp"
#include "methods/elimination/log_arithmetic.hpp"

namespace orthant {
namespace {

constexpr double kMaxAbsCoordinate = 1e150;  // Its square is finite.
constexpr double kMinEndDistance = 1e-300;
constexpr double kInitialHalfWidth = 1e6;
constexpr double kInitialLogHalfWidth = 30;
constexpr double kMaxInitialLinearWidth = 100;
// The window keeps densities that are this much below the cutoff, so that it does not shrink and grow in turn.
constexpr double kCutoffHysteresis = 5;
constexpr double kMaxEdgeStep = 1.5;  // In t.
// A Gaussian peak has this second difference of its logarithm if the node spacing is 4.5 standard deviations.
constexpr double kMaxResolvedCurvature = 20;
// A window of fewer units in the last place is degenerate.
constexpr double kMinWindowUlps = 1000;

double get_min_log_distance(double position) {
  return std::log(std::max(4 * kEpsilon * std::abs(position), kMinEndDistance));
}

}  // namespace

void IntervalRule::reset_interval(IntervalEnd low, IntervalEnd high) {
  low_ = low.position;
  high_ = high.position;
  is_periodic_ = false;
  center_ = 0;
  scale_ = 1;
  if (!(low.is_singular && is_finite(low_)) && !(high.is_singular && is_finite(high_))) {
    map_ = Map::kIdentity;
    is_closed_ = {is_finite(low_), is_finite(high_)};
    limits_ = {is_closed_[0] ? low_ : -kMaxAbsCoordinate, is_closed_[1] ? high_ : kMaxAbsCoordinate};
    const bool is_short = high_ - low_ <= kMaxInitialLinearWidth;
    center_ = is_short ? std::midpoint(low_, high_) : std::clamp(0.0, low_, high_);
    scale_ = is_short ? 4 * (high_ - low_) : 1;
    window_ = {is_closed_[0] ? low_ : center_ - kInitialHalfWidth, is_closed_[1] ? high_ : center_ + kInitialHalfWidth};
    return;
  }
  is_closed_ = {false, false};
  map_ = !is_finite(high_) ? Map::kAboveLow : (!is_finite(low_) ? Map::kBelowHigh : Map::kLogistic);
  const double log_length = map_ == Map::kLogistic ? std::log(high_ - low_) : 0;
  limits_ = {is_finite(low_) ? std::min(get_min_log_distance(low_) - log_length, -1.0) : -std::log(kMaxAbsCoordinate),
             is_finite(high_) ? std::max(log_length - get_min_log_distance(high_), 1.0) : std::log(kMaxAbsCoordinate)};
  window_ = {std::max(limits_[0], -kInitialLogHalfWidth), std::min(limits_[1], kInitialLogHalfWidth)};
}

double IntervalRule::map_to_variable(double u) const {
  switch (map_) {
    case Map::kIdentity: break;
    case Map::kAboveLow: return low_ + std::exp(u);
    case Map::kBelowHigh: return high_ - std::exp(-u);
    case Map::kLogistic:
      return u < 0 ? low_ + (high_ - low_) / (1 + std::exp(-u)) : high_ - (high_ - low_) / (1 + std::exp(u));
  }
  return u;
}

void IntervalRule::narrow_window(Interval mass) {
  if (map_ != Map::kIdentity) return;
  // An interval in a tail has its mass next to the end that is nearest.
  const double reach = (mass.high - mass.low) / 2;
  window_ = {std::max(limits_[0], std::min(mass.low, limits_[1] - reach)),
             std::min(limits_[1], std::max(mass.high, limits_[0] + reach))};
  center_ = std::clamp(std::midpoint(mass.low, mass.high), window_[0], window_[1]);
  scale_ = reach;
}

void IntervalRule::place_nodes(int node_count) {
  const auto count = static_cast<std::size_t>(node_count);
  for (std::vector<double>* array : {&t_nodes_, &u_nodes_, &nodes_, &log_t_weights_, &log_u_weights_})
    array->resize(count);
  for (const int side : {0, 1})
    t_edges_[side] = is_periodic_ ? window_[side] : std::asinh((window_[side] - center_) / scale_);
  const double length = t_edges_[1] - t_edges_[0];
  if (!is_periodic_ && (is_edge_closed(0) || is_edge_closed(1))) {
    const LineRule& rule = get_gauss_legendre_rule(node_count);
    for (std::size_t k = 0; k < count; ++k) {
      t_nodes_[k] = std::midpoint(t_edges_[0], t_edges_[1]) + length / 2 * rule.nodes[k];
      log_t_weights_[k] = length * rule.weights[k];
    }
    apply_elementwise(Op::log, log_t_weights_);
  } else {
    const double spacing = length / node_count;
    for (std::size_t k = 0; k < count; ++k) t_nodes_[k] = t_edges_[0] + spacing * (static_cast<double>(k) + 0.5);
    std::ranges::fill(log_t_weights_, std::log(spacing));
  }
  u_nodes_ = t_nodes_;
  if (!is_periodic_) apply_elementwise(Op::exp, u_nodes_);
  for (std::size_t k = 0; k < count; ++k) {
    const double growth = u_nodes_[k];
    const double decay = 1 / growth;
    if (!is_periodic_) u_nodes_[k] = center_ + scale_ / 2 * (growth - decay);
    log_u_weights_[k] = is_periodic_ ? 1 : scale_ / 2 * (growth + decay);
  }
  apply_elementwise(Op::log, log_u_weights_);
  std::ranges::transform(log_u_weights_, log_t_weights_, log_u_weights_.begin(), std::plus());
  log_weights_ = log_u_weights_;
  for (std::size_t k = 0; k < count; ++k) {
    const double u = u_nodes_[k];
    nodes_[k] = map_to_variable(u);
    if (map_ == Map::kAboveLow || map_ == Map::kBelowHigh) log_weights_[k] += map_ == Map::kAboveLow ? u : -u;
    if (map_ == Map::kLogistic)
      log_weights_[k] += std::log(high_ - low_) - std::abs(u) - 2 * std::log1p(std::exp(-std::abs(u)));
  }
  node_window_ = {map_to_variable(window_[0]), map_to_variable(window_[1])};
}

double IntervalRule::get_node_rounding_error() const {
  const double magnitude = std::max(std::abs(node_window_.low), std::abs(node_window_.high));
  const double ratio = kMinWindowUlps * kEpsilon * magnitude / (node_window_.high - node_window_.low);
  // The second term approaches 1 before a window is degenerate, and so covers the mass that such windows omit.
  return ratio / 100 + ratio * ratio;
}

// A local maximum below `threshold` is significant too if a peak between its neighbors may exceed the threshold.
bool IntervalRule::is_significant(std::size_t index, double threshold, Assessment& assessment) const {
  const double density = log_densities_[index];
  const bool is_outermost = index == 0 || index + 1 == log_densities_.size();
  const double left_drop = density - log_densities_[index == 0 ? 1 : index - 1];
  const double right_drop = density - log_densities_[index + 1 == log_densities_.size() ? index - 1 : index + 1];
  if (!(left_drop >= 0 && right_drop >= 0 && is_finite(left_drop + right_drop))) return density >= threshold;
  if (is_outermost && !is_edge_closed(index == 0 ? 0 : 1)) return true;
  if (density + std::max(left_drop, right_drop) / 2 < threshold) return false;
  if (left_drop + right_drop > kMaxResolvedCurvature) assessment.is_resolved = false;
  return true;
}

double IntervalRule::extend_edge(int side, double threshold, Assessment& assessment) const {
  const std::size_t outer = side == 0 ? 0 : t_nodes_.size() - 1;
  const std::size_t inner = side == 0 ? 1 : outer - 1;
  const double decay_rate =
      (log_densities_[inner] - log_densities_[outer]) / std::abs(t_nodes_[inner] - t_nodes_[outer]);
  const double excess = log_densities_[outer] - threshold;
  if (window_[side] == limits_[side] || (decay_rate > 0 && excess < kCutoffHysteresis)) return window_[side];
  assessment.is_window_settled = false;
  const double step = decay_rate > 0 ? std::min(excess / decay_rate, kMaxEdgeStep) : kMaxEdgeStep;
  return std::clamp(center_ + scale_ * std::sinh(t_edges_[side] + (side == 0 ? -step : step)), limits_[0], limits_[1]);
}

IntervalRule::Assessment IntervalRule::adapt_window(std::span<const double> log_masses, double log_cutoff) {
  Assessment assessment{.log_mass = compute_log_sum(log_masses)};
  if (!is_finite(assessment.log_mass)) return assessment;
  const std::size_t count = log_masses.size();
  log_densities_.resize(count);
  std::ranges::transform(log_masses, log_t_weights_, log_densities_.begin(), std::minus());
  const double threshold = find_maximum(log_densities_) - log_cutoff - kCutoffHysteresis;
  std::size_t first = count;
  std::size_t last = 0;
  for (std::size_t k = 0; k < count; ++k) {
    if (!is_significant(k, threshold, assessment)) continue;
    first = std::min(first, k);
    last = k;
  }
  assessment.relative_error = get_node_rounding_error();
  if (is_periodic_) return assessment;
  for (const int side : {0, 1}) {
    const std::size_t outer = side == 0 ? 0 : count - 1;
    const std::size_t inner = side == 0 ? 1 : count - 2;
    if (is_edge_closed(side) || !is_finite(log_densities_[outer])) continue;
    // The tail is extrapolated as an exponential. One that doubles cannot reach may be heavier.
    const double margin = window_[side] == limits_[side] ? 20 : 2;
    const double decay_rate =
        (log_densities_[inner] - log_densities_[outer]) / std::abs(t_nodes_[inner] - t_nodes_[outer]);
    assessment.relative_error +=
        decay_rate > 0 ? margin * std::exp(log_densities_[outer] - assessment.log_mass) / decay_rate : 1;
  }
  assessment.is_window_settled = 2 * (last - first + 1) >= count;
  const std::array<double, 2> window = {first > 0 ? u_nodes_[first - 1] : extend_edge(0, threshold, assessment),
                                        last + 1 < count ? u_nodes_[last + 1] : extend_edge(1, threshold, assessment)};
  window_ = window;
  assessment.is_predicted =
      first > 0 && last + 1 < count && fit_gaussian(log_masses, first - 1, last + 1, log_cutoff + kCutoffHysteresis);
  if (!assessment.is_predicted) fit_quartiles(log_masses, assessment.log_mass);
  return assessment;
}

// Sets the window from a parabola through the log densities at `first`, `last` and the maximum, if the nodes around
// them lie on it. This finds a narrow Gaussian in one step.
bool IntervalRule::fit_gaussian(std::span<const double> log_masses, std::size_t first, std::size_t last,
                                double log_range) {
  const auto get_log_density = [&](std::size_t k) { return log_masses[k] - log_u_weights_[k]; };
  std::size_t peak = first + 1;
  for (std::size_t k = peak; k < last; ++k) peak = get_log_density(k) > get_log_density(peak) ? k : peak;
  const auto get_slope = [&](std::size_t k) {
    return (get_log_density(k) - get_log_density(peak)) / (u_nodes_[k] - u_nodes_[peak]);
  };
  const double quadratic = (get_slope(last) - get_slope(first)) / (u_nodes_[last] - u_nodes_[first]);
  const double linear = get_slope(last) - quadratic * (u_nodes_[last] - u_nodes_[peak]);
  if (!(quadratic < 0 && is_finite(quadratic))) return false;
  for (std::size_t k = first - (first > 0); k < std::min(last + 2, log_masses.size()); ++k) {
    const double offset = u_nodes_[k] - u_nodes_[peak];
    const double drop = get_log_density(peak) - get_log_density(k);
    if (!(std::abs(offset * (linear + quadratic * offset) + drop) < 0.1 - 0.01 * quadratic * offset * offset))
      return false;
  }
  const double center = u_nodes_[peak] - linear / (2 * quadratic);
  const double half_width = std::max(std::sqrt(-log_range / quadratic), 8 * kEpsilon * std::abs(center));
  if (!(center > window_[0] && center < window_[1])) return false;
  center_ = center;
  scale_ = 2 * half_width;
  window_ = {std::max(center - half_width, limits_[0]), std::min(center + half_width, limits_[1])};
  return true;
}

// The nodes are almost equidistant if the window spans a few standard deviations, and geometric in heavy tails.
void IntervalRule::fit_quartiles(std::span<const double> log_masses, double log_mass) {
  std::vector<double>& fractions = log_densities_;
  std::ranges::transform(log_masses, fractions.begin(),
                         [&](double value) { return std::max(value - log_mass, -50.0); });
  apply_elementwise(Op::exp, fractions);
  std::array<double, 2> quartiles = window_;
  double cumulative = 0;
  for (std::size_t k = 0, side = 0; k < fractions.size(); cumulative += fractions[k++]) {
    for (; side < 2 && cumulative + fractions[k] > (side == 0 ? 0.25 : 0.75); ++side) {
      const double low = k == 0 ? t_edges_[0] : std::midpoint(t_nodes_[k - 1], t_nodes_[k]);
      const double high = k + 1 == fractions.size() ? t_edges_[1] : std::midpoint(t_nodes_[k], t_nodes_[k + 1]);
      quartiles[side] =
          center_ + scale_ * std::sinh(std::lerp(low, high, ((side == 0 ? 0.25 : 0.75) - cumulative) / fractions[k]));
    }
  }
  center_ = std::midpoint(quartiles[0], quartiles[1]);
  const double deviation = std::max((quartiles[1] - quartiles[0]) / 1.35, kMinEndDistance);
  const double reach = std::max(window_[1] - center_, center_ - window_[0]) / deviation;
  scale_ = deviation * std::clamp(60 / reach, 0.7, 12.0);
}

}  // namespace orthant
