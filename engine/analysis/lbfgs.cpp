#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "analysis/objective.hpp"

namespace orthant {
namespace {

constexpr int kMaxIterations = 120;
constexpr std::size_t kHistorySize = 8;
constexpr double kGainTolerance =
    1e-3;  // In log density. At this gain, the position is within 0.05 standard deviations of the maximum.
constexpr std::array kStepLengths = {1.0, 0.4, 2.5, 0.1, 16.0, 0.01, 1024.0, 1e-4};

using Vector = std::vector<double>;

double dot(const Vector& a, const Vector& b) { return std::inner_product(a.begin(), a.end(), b.begin(), 0.0); }

void add_scaled(Vector& a, double factor, const Vector& b) {
  for (std::size_t i = 0; i < a.size(); ++i) a[i] += factor * b[i];
}

class LbfgsState {
 public:
  LbfgsState(const Objective& objective, std::span<const double> start, double log_density)
      : objective_(&objective),
        maximum_{{start.begin(), start.end()}, log_density},
        gradient_(start.size()),
        inverse_curvature_(start.size()) {
    for (std::size_t i = 0; i < start.size(); ++i) spacing_.push_back(0.01 * get_max_step(i));
    is_done_ = !is_finite(log_density);
  }

  [[nodiscard]] bool is_done() const { return is_done_; }
  [[nodiscard]] const LocalMaximum& get_maximum() const { return maximum_; }

  void append_gradient_stencil(Matrix& points) const {
    for (std::size_t i = 0; i < spacing_.size(); ++i) {
      for (const double side : {-1.0, 1.0}) points.append(maximum_.position)[i] += side * spacing_[i];
    }
  }

  // Consumes the values at the points from append_gradient_stencil(), advances log_densities past them, and computes
  // the search direction.
  void update_direction(const double*& log_densities) {
    Vector gradient_change = gradient_;
    bool is_resolved = true;
    for (std::size_t i = 0; i < spacing_.size(); ++i, log_densities += 2)
      is_resolved = estimate_derivatives(i, log_densities[0], log_densities[1]) && is_resolved;
    add_scaled(gradient_change, -1, gradient_);
    if (!step_.empty() && dot(step_, gradient_change) > 0) {
      if (history_.size() == kHistorySize) history_.erase(history_.begin());
      history_.push_back({step_, gradient_change, 1 / dot(step_, gradient_change), 0});
    }
    direction_ = gradient_;
    for (auto correction = history_.rbegin(); correction != history_.rend(); ++correction) {
      correction->alpha = correction->rho * dot(correction->step, direction_);
      add_scaled(direction_, -correction->alpha, correction->gradient_change);
    }
    for (std::size_t i = 0; i < direction_.size(); ++i) direction_[i] *= inverse_curvature_[i];
    for (const CorrectionPair& correction : history_)
      add_scaled(direction_, correction.alpha - correction.rho * dot(correction.gradient_change, direction_),
                 correction.step);
    // A narrow diagonal ridge resembles a maximum along every axis, so one small gain does not imply convergence.
    const double predicted_gain = dot(direction_, gradient_);
    small_gain_count_ = is_resolved && predicted_gain < kGainTolerance ? small_gain_count_ + 1 : 0;
    is_done_ = small_gain_count_ > 1 || (is_resolved && predicted_gain < 1e-9) || !is_finite(predicted_gain);
  }

  void append_line_search_points(Matrix& points) const {
    for (const double step_length : kStepLengths) {
      const std::span<double> point = points.append(maximum_.position);
      for (std::size_t i = 0; i < point.size(); ++i) point[i] += step_length * direction_[i];
    }
  }

  void apply_line_search(const double*& log_densities) {
    const double* best = std::max_element(log_densities, log_densities + kStepLengths.size());
    if (*best > maximum_.log_density) {
      step_.assign(direction_.size(), 0);
      add_scaled(step_, kStepLengths[best - log_densities], direction_);
      add_scaled(maximum_.position, 1, step_);
      if (*best > maximum_.log_density + kGainTolerance) failure_count_ = small_gain_count_ = 0;
      maximum_.log_density = *best;
      is_done_ = !is_finite(*best);
    } else {
      history_.clear();
      step_.clear();
      for (double& spacing : spacing_) spacing *= 0.01;
      is_done_ = ++failure_count_ > 2 || small_gain_count_ > 0;
    }
    log_densities += kStepLengths.size();
  }

 private:
  struct CorrectionPair {
    Vector step;
    Vector gradient_change;  // The decrease in the gradient over `step`.
    double rho;
    double alpha;
  };

  // Returns the maximum step along axis i in the absence of measurable curvature.
  [[nodiscard]] double get_max_step(std::size_t i) const {
    return objective_->is_unscaled[i] ? 1 + std::abs(maximum_.position[i]) : 2;
  }

  // Updates gradient_, inverse_curvature_ and spacing_ for axis i. Returns whether the previous spacing was fine
  // enough.
  bool estimate_derivatives(std::size_t i, double below, double above) {
    const double center = maximum_.log_density;
    const double spacing = spacing_[i];
    double second_difference = 2 * center - below - above;
    gradient_[i] = (above - below) / (2 * spacing);
    if (!is_finite(second_difference)) {  // Next to the support boundary, move only away from it.
      gradient_[i] = is_finite(above) ? std::max(above - center, 0.0) / spacing
                                      : (is_finite(below) ? -std::max(below - center, 0.0) / spacing : 0);
      second_difference = 0;
    }
    const double noise = 1e3 * kEpsilon * std::abs(center);
    const double curvature = second_difference > noise ? second_difference / (spacing * spacing) : 0;
    inverse_curvature_[i] = curvature > 0 && objective_->is_unscaled[i]
                                ? 1 / curvature
                                : 1 / std::max({curvature, std::abs(gradient_[i]) / get_max_step(i), 1e-300});
    const double target_spacing = curvature > 0 ? std::sqrt(std::max(0.0025, 1e3 * noise) / curvature) : 30 * spacing;
    const double max_spacing = curvature > 0 && objective_->is_unscaled[i] ? infinity() : 0.02 * get_max_step(i);
    spacing_[i] = std::max(std::min(target_spacing, max_spacing), 64 * kEpsilon * std::abs(maximum_.position[i]));
    return spacing_[i] > 0.1 * spacing;
  }

  const Objective* objective_;
  LocalMaximum maximum_;
  Vector spacing_;
  Vector gradient_;
  Vector inverse_curvature_;
  Vector direction_;
  Vector step_;
  std::vector<CorrectionPair> history_;
  int failure_count_ = 0;
  int small_gain_count_ = 0;
  bool is_done_;
};

}  // namespace

std::vector<LocalMaximum> maximize_multistart(const Objective& objective, const Matrix& start_points) {
  const Vector initial_log_densities = objective.evaluate_log_density(start_points);
  std::vector<LbfgsState> states;
  for (std::size_t i = 0; i < start_points.get_row_count(); ++i)
    states.emplace_back(objective, start_points[i], initial_log_densities[i]);
  Matrix points;
  const auto run_phase = [&](auto append_points, auto consume_values) {
    points.clear();
    for (const LbfgsState& state : states) {
      if (!state.is_done()) (state.*append_points)(points);
    }
    const Vector log_densities = objective.evaluate_log_density(points);
    const double* next_value = log_densities.data();
    for (LbfgsState& state : states) {
      if (!state.is_done()) (state.*consume_values)(next_value);
    }
  };
  for (int iteration = 0; iteration < kMaxIterations && !std::ranges::all_of(states, &LbfgsState::is_done);
       ++iteration) {
    run_phase(&LbfgsState::append_gradient_stencil, &LbfgsState::update_direction);
    run_phase(&LbfgsState::append_line_search_points, &LbfgsState::apply_line_search);
  }
  std::vector<LocalMaximum> maxima;
  maxima.reserve(states.size());
  for (const LbfgsState& state : states) maxima.push_back(state.get_maximum());
  return maxima;
}

}  // namespace orthant
