#include "run/result_builder.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/region.h"

namespace orthant {
namespace {

// `components` holds one real integral, or the real and imaginary parts of a complex one.
IntegralEstimate make_integral_estimate(std::span<const ComponentEstimate> components, double log2_unit,
                                        bool has_error) {
  const ComponentEstimate& real = components[0];
  const ComponentEstimate imaginary = components.size() > 1 ? components[1] : ComponentEstimate{0, 0, 0, 0};
  const double abs_value = std::hypot(real.value, imaginary.value);
  const double error = std::hypot(real.error, imaginary.error);
  IntegralEstimate integral;
  integral.sign = real.value > 0 ? 1 : (real.value < 0 ? -1 : 0);
  if (std::isnormal(scale_by_power_of_two(std::max(abs_value, error), log2_unit)) ||
      real.abs_integral + imaginary.abs_integral == 0 || (abs_value == 0 && error == 0)) {
    integral.value = scale_by_power_of_two(real.value, log2_unit);
    if (components.size() > 1) integral.imag = scale_by_power_of_two(imaginary.value, log2_unit);
    if (has_error) integral.error = scale_by_power_of_two(error, log2_unit);
    if (has_error && real.standard_error)
      integral.standard_error =
          scale_by_power_of_two(std::hypot(*real.standard_error, imaginary.standard_error.value_or(0)), log2_unit);
  } else {
    integral.log_abs_value = std::log(abs_value) + log2_unit * kLn2;
    if (components.size() > 1) integral.phase = std::atan2(imaginary.value, real.value);
    if (has_error) integral.relative_error = error / abs_value;
  }
  return integral;
}

// The error of `ratio` = component k / component 0 follows from that of (component k - ratio * component 0), in which
// correlated noise cancels.
std::optional<double> compute_ratio_error(const Estimate& estimate, std::size_t k, double ratio) {
  const ComponentEstimate& numerator = estimate.components[k];
  const ComponentEstimate& denominator = estimate.components[0];
  if (std::abs(denominator.value) <= denominator.error) return std::nullopt;
  double error = numerator.error + std::abs(ratio) * denominator.error;
  if (!estimate.correlation.empty() && numerator.standard_error > 0 && denominator.standard_error > 0) {
    const double a = *numerator.standard_error;
    const double b = ratio * *denominator.standard_error;
    // The correlation is estimated from few replicates, so the result is bounded below by a tenth of `a`.
    const double combined_standard_error =
        std::sqrt(std::max(a * a + b * b - 2 * estimate.correlation[k] * a * b, 0.01 * a * a));
    error = std::min(error, combined_standard_error *
                                    std::max(numerator.error / a, denominator.error / *denominator.standard_error) +
                                2 * kRoundingFactor * numerator.abs_integral);
  }
  return k == 0 ? 0 : error / (std::abs(denominator.value) - denominator.error);
}

}  // namespace

std::vector<IntegralEstimate> make_integral_estimates(const Model& model, std::span<const double> log2_units,
                                                      const Estimate& estimate) {
  const std::size_t stride = model.is_complex ? 2 : 1;
  std::vector<IntegralEstimate> integrals;
  for (std::size_t k = 0; k < estimate.components.size(); k += stride)
    integrals.push_back(make_integral_estimate(std::span(estimate.components).subspan(k, stride), log2_units[k],
                                               estimate.is_reliable()));
  return integrals;
}

void fill_integral_estimates(const Model& model, std::span<const double> log2_units, const Estimate& estimate,
                             bool has_error, Result& result) {
  const std::size_t stride = model.is_complex ? 2 : 1;
  const std::size_t output_count = model.integrands.size();
  std::vector<Component> components(output_count / stride);
  for (std::size_t k = 0; k < output_count; k += stride) {
    Component& component = components[k / stride];
    if (estimate.has_finite_error())
      static_cast<IntegralEstimate&>(component) =
          make_integral_estimate(std::span(estimate.components).subspan(k, stride), log2_units[k], has_error);
    if (!model.expected_values.empty()) component.expected = model.expected_values[k];
    if (!model.expected_values.empty() && model.is_complex) component.expected_imag = model.expected_values[k + 1];
    if (!model.is_list) continue;
    component.label = model.labels[k / stride];
    if (!estimate.has_finite_error() || model.is_complex || estimate.components[0].value == 0) continue;
    const double ratio = estimate.components[k].value / estimate.components[0].value;
    const double log2_unit = log2_units[k] - log2_units[0];
    if (ratio != 0 && !std::isnormal(scale_by_power_of_two(ratio, log2_unit))) continue;
    component.ratio = scale_by_power_of_two(ratio, log2_unit);
    if (const auto error = compute_ratio_error(estimate, k, ratio); error && has_error)
      component.ratio_error = scale_by_power_of_two(*error, log2_unit);
  }
  static_cast<IntegralEstimate&>(result) = components.front();
  result.is_complex = model.is_complex;
  if (model.is_list) result.components = std::move(components);
  for (std::size_t k = 0; has_error && k < estimate.correlation.size(); ++k) {
    const std::size_t row = k / output_count;
    const std::size_t column = k % output_count;
    if (column == 0) result.covariance.emplace_back();
    result.covariance.back().push_back(
        scale_by_power_of_two(estimate.correlation[k] * estimate.components[row].standard_error.value_or(0) *
                                  estimate.components[column].standard_error.value_or(0),
                              log2_units[row] + log2_units[column]));
  }
}

}  // namespace orthant
