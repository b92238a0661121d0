#include "methods/estimate.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/region.h"

namespace orthant {
namespace {

// Below this fraction of the integral of |f|, a value counts as zero.
constexpr double kZeroRoundingFactor = 8 * kRoundingFactor;

}  // namespace

double Estimate::get_max_error() const {
  return components.empty() ? infinity() : std::ranges::max(components, {}, &ComponentEstimate::error).error;
}

double Estimate::get_total_abs_integral() const {
  double total = 0;
  for (const ComponentEstimate& component : components) total += component.abs_integral;
  return total;
}

bool Estimate::is_zero_within_rounding(std::size_t component_index) const {
  const ComponentEstimate& component = components[component_index];
  return component.abs_integral > 0 &&
         std::abs(component.value) <= std::min(component.error, kZeroRoundingFactor * component.abs_integral);
}

bool Estimate::agrees_with(const Estimate& other, double margin) const {
  return std::ranges::equal(components, other.components, [&](const ComponentEstimate& a, const ComponentEstimate& b) {
    return std::abs(a.value - b.value) <= margin * (a.error + b.error);
  });
}

void Estimate::widen_error_to_include(const Estimate& other) {
  for (std::size_t k = 0; k < components.size(); ++k)
    components[k].error = std::max(
        components[k].error, std::abs(other.components[k].value - components[k].value) + other.components[k].error);
}

void Estimate::set_correlation(const std::vector<double>& scaled_covariance) {
  const std::size_t n = components.size();
  correlation.resize(scaled_covariance.size());
  for (std::size_t k = 0; k < scaled_covariance.size(); ++k) {
    const double scale = std::sqrt(scaled_covariance[k / n * (n + 1)]) * std::sqrt(scaled_covariance[k % n * (n + 1)]);
    correlation[k] = scale > 0 ? std::clamp(scaled_covariance[k] / scale, -1.0, 1.0) : 0;
  }
}

double StoppingCriteria::get_tolerance(const Estimate& estimate, std::size_t component_index) const {
  ComponentEstimate combined = estimate.components[component_index];
  combined.value = std::abs(combined.value);
  const bool is_complex = analysis != nullptr && analysis->get_model().is_complex;
  if (is_complex) {
    const ComponentEstimate& other = estimate.components[component_index ^ 1];
    combined = {std::hypot(combined.value, other.value), std::hypot(combined.error, other.error),
                combined.abs_integral + other.abs_integral};
  }
  const double rounding_error = kZeroRoundingFactor * combined.abs_integral;
  // While a component of a list is indistinguishable from zero, its value is noise and cannot scale a relative
  // tolerance.
  const bool is_zero = combined.value <= rounding_error ||
                       (analysis != nullptr && analysis->get_model().is_list && combined.value <= combined.error);
  const double relative = !is_zero
                              ? relative_tolerance * combined.value
                              : std::max(relative_tolerance * (allows_fallback_tolerance ? combined.abs_integral : 0),
                                         relative_tolerance > 0 ? rounding_error : 0);
  const double absolute = analysis == nullptr
                              ? absolute_tolerance
                              : scale_by_power_of_two(absolute_tolerance, analysis->get_log2_unit() -
                                                                              analysis->get_log2_unit(component_index));
  const double tolerance = std::max(absolute, relative) * (is_complex ? M_SQRT1_2 : 1);
  // If little or nothing would remain, the tolerance is out of reach and more work is useless.
  const double remainder =
      tolerance - 1.01 * relative_truncation_error * estimate.components[component_index].abs_integral;
  return remainder > 0.01 * tolerance ? remainder : tolerance;
}

std::size_t StoppingCriteria::find_worst_component(const Estimate& estimate) const {
  std::size_t worst_index = 0;
  double max_ratio = 0;
  for (std::size_t k = 0; k < estimate.components.size() && estimate.components.size() > 1; ++k) {
    const double error_to_tolerance_ratio = estimate.components[k].error / std::max(get_tolerance(estimate, k), 1e-290);
    if (error_to_tolerance_ratio > max_ratio) std::tie(worst_index, max_ratio) = std::pair(k, error_to_tolerance_ratio);
  }
  return worst_index;
}

double StoppingCriteria::get_tolerance(const Estimate& estimate) const {
  if (estimate.components.empty()) return absolute_tolerance;
  const std::size_t worst_index = find_worst_component(estimate);
  const double error_ratio = estimate.get_max_error() / estimate.components[worst_index].error;
  return get_tolerance(estimate, worst_index) * (is_finite(error_ratio) ? error_ratio : 1);
}

double StoppingCriteria::get_error_ratio(const Estimate& estimate) const {
  return estimate.get_max_error() / std::max(get_tolerance(estimate), 1e-300);
}

bool StoppingCriteria::is_satisfied_by(const Estimate& estimate) const {
  if (!estimate.is_reliable() || estimate.is_warm_up) return false;
  const std::size_t worst_index = find_worst_component(estimate);
  return estimate.components[worst_index].error <= get_tolerance(estimate, worst_index);
}

}  // namespace orthant
