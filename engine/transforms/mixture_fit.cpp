#include "transforms/mixture_fit.hpp"

#include <algorithm>
#include <cmath>

#include "core/linear.hpp"
#include "core/sample_statistics.hpp"

namespace orthant {
namespace {

constexpr int kMaxCorrelatedDimension = 24;
constexpr double kMaxAbsZScore =
    5;  // In standard deviations. Mixture::tail_distributions accounts for larger deviations.

struct WhitenedSamples {
  Matrix z;
  std::vector<double> weights;
};

// Applies only statistically significant changes, because in high dimensions the noise of all axes accumulates.
void refit_component(MixtureComponent& component, WhitenedSamples samples) {
  const int d = component.get_dimension();
  std::vector<double>& weights = samples.weights;
  // Tempering lets a sample that is dominated by a few large weights still indicate the direction of the update.
  for (int round = 0; round < 4 && compute_effective_sample_size(weights) < 8; ++round) {
    for (double& weight : weights) weight = std::sqrt(weight);
  }
  const double effective_size = compute_effective_sample_size(weights);
  if (effective_size < 4) return;
  double total = 0;
  for (const double weight : weights) total += weight;
  const bool use_full_covariance = d <= kMaxCorrelatedDimension;
  std::vector<double> mean(d);
  std::vector<double> covariance(component.cholesky_factor.size());
  for (std::size_t k = 0; k < weights.size(); ++k) {
    const std::span<const double> z = samples.z[k];
    for (int i = 0; i < d; ++i) {
      const double weighted_z = weights[k] / total * z[i];
      mean[i] += weighted_z;
      for (int j = use_full_covariance ? 0 : i; j <= i; ++j) covariance[i * d + j] += weighted_z * z[j];
    }
  }
  const double noise_threshold = std::sqrt(2 * std::log(2.0 + d) / effective_size);
  double pooled_variance = 0;
  for (int i = 0; i < d; ++i) pooled_variance += (covariance[i * d + i] - mean[i] * mean[i]) / d;
  pooled_variance = (effective_size * pooled_variance + 4) / (effective_size + 4);
  for (int i = 0; i < d; ++i) {
    for (int j = use_full_covariance ? 0 : i; j <= i; ++j) {
      double& entry = covariance[i * d + j];
      const double prior = i == j ? pooled_variance : 0;
      entry -= mean[i] * mean[j];
      entry = std::abs(entry - prior) > 1.5 * noise_threshold * pooled_variance
                  ? (effective_size * entry + 4 * prior) / (effective_size + 4)
                  : prior;
    }
  }
  const std::optional<std::vector<double>> covariance_factor = compute_cholesky(covariance, d);
  if (!covariance_factor) return;
  std::vector<double> factor(component.cholesky_factor.size());
  for (int i = 0; i < d; ++i) {
    for (int k = 0; k <= i; ++k) {
      const double entry = component.cholesky_factor[i * d + k];
      if (entry == 0) continue;
      if (std::abs(mean[k]) > noise_threshold) component.center[i] += entry * mean[k];
      for (int j = 0; j <= k; ++j) factor[i * d + j] += entry * (*covariance_factor)[k * d + j];
    }
  }
  component.cholesky_factor = std::move(factor);
}

}  // namespace

Mixture match_moments(Mixture mixture, const PilotSample& pilot, const Matrix& y) {
  const double base_weight = 0.3 / static_cast<double>(mixture.components.size());
  double interval_start = 0;
  double total_weight = 0;
  for (MixtureComponent& component : mixture.components) {
    const bool is_diagonal = std::ssize(component.cholesky_factor) - std::ranges::count(component.cholesky_factor, 0) ==
                             component.get_dimension();
    WhitenedSamples samples;
    double integral_fraction = 0;
    for (std::size_t k = 0; k < y.get_row_count(); ++k) {
      if (pilot.points[k][0] < interval_start || pilot.points[k][0] >= interval_start + component.weight ||
          pilot.values[k] == 0)
        continue;
      const std::span<double> z = samples.z.append(y[k]);
      for (std::size_t i = 0; i < z.size(); ++i) z[i] -= component.center[i];
      if (!is_diagonal) solve_lower_triangular(component.cholesky_factor, z);
      for (std::size_t i = 0; is_diagonal && i < z.size(); ++i)
        z[i] /= component.get_conditional_stddev(static_cast<int>(i));
      for (double& coordinate : z) coordinate = std::clamp(coordinate, -kMaxAbsZScore, kMaxAbsZScore);
      samples.weights.push_back(std::abs(pilot.values[k]) / pilot.abs_integral);
      integral_fraction += samples.weights.back() / static_cast<double>(y.get_row_count());
    }
    interval_start += component.weight;
    if (!component.is_defensive) refit_component(component, std::move(samples));
    component.weight = std::max(base_weight + 0.7 * integral_fraction, component.is_defensive ? 0.2 : 0.0);
    total_weight += component.weight;
  }
  for (MixtureComponent& component : mixture.components) component.weight /= total_weight;
  return mixture;
}

}  // namespace orthant
