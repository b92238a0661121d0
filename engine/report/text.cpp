// Human-readable formatting of results.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "orthant/diagnosis.hpp"
#include "orthant/report.hpp"

namespace orthant {
namespace {

constexpr double kMinForecastSeconds = 1;

std::string format_rough_duration(double seconds) {
  constexpr std::array<std::pair<double, const char*>, 4> kUnits = {
      {{3.156e7, "years"}, {86400, "days"}, {3600, "h"}, {60, "min"}}};
  for (const auto& [unit_seconds, name] : kUnits) {
    if (seconds >= 2 * unit_seconds) return fmt::format("{:.3g} {}", std::round(seconds / unit_seconds), name);
  }
  return fmt::format("{} s", std::ceil(seconds));
}

// Formats mantissa * 10^exponent, rounded to two significant digits of `error`. The error is rounded up.
RoundedEstimate round_scaled_value(double mantissa, std::optional<double> error, double exponent) {
  if (!std::isfinite(mantissa)) return {};
  if (error && !std::isfinite(*error)) error.reset();
  const auto get_decimal_exponent = [](double x) {
    return x == 0 ? 0 : static_cast<int>(std::floor(std::log10(std::abs(x))));
  };
  const int leading_exponent = get_decimal_exponent(std::max(std::abs(mantissa), error.value_or(0)));
  const int digit_count =
      !error ? 6 : (*error == 0 ? 16 : std::clamp(leading_exponent - get_decimal_exponent(*error) + 2, 2, 16));
  const bool uses_fixed_notation =
      exponent == 0 && leading_exponent >= -4 && leading_exponent < digit_count && leading_exponent < 9;
  const auto format_number = [&](double x) {
    if (uses_fixed_notation) return fmt::format("{:.{}f}", x, digit_count - 1 - leading_exponent);
    return fmt::format("{:.{}f}e{:+.0f}", static_cast<double>(x * std::pow(10.0L, -leading_exponent)), digit_count - 1,
                       exponent + leading_exponent);
  };
  RoundedEstimate text{mantissa == 0 ? "0" : format_number(mantissa), "", 0};
  // A value that rounds to zero has no sign.
  if (text.value.starts_with('-') && text.value.find_first_of("123456789") >= text.value.find('e'))
    text.value.erase(0, 1);
  if (!error) return text;
  const auto error_digits =
      static_cast<double>(std::ceil(*error * std::pow(10.0L, 1 - get_decimal_exponent(*error)) - 1e-9L));
  text.error = *error == 0 ? "0"
                           : fmt::format("{:.1f}e{:+.0f}", error_digits < 100 ? error_digits / 10 : 1,
                                         exponent + get_decimal_exponent(*error) + (error_digits < 100 ? 0 : 1));
  const std::size_t end = std::min(text.value.find('e'), text.value.size());
  text.significant_length = *error == 0 || mantissa == 0 ? end : end - std::min<std::size_t>(end, 2);
  return text;
}

std::string format_estimate_lines(const Result& result, const std::string& prefix) {
  if (result.components.empty()) return format_estimate(result).empty() ? "" : prefix + format_estimate(result) + "\n";
  std::string text;
  for (const Component& component : result.components) {
    if (component.status >= Status::kDivergent)
      text += fmt::format("{}{}: {}\n", prefix, component.label, to_string(component.status));
    if (format_estimate(component).empty()) continue;
    const bool has_ratio = component.ratio_error && &component != result.components.data();
    text += fmt::format("{}{}: {}{}\n", prefix, component.label, format_estimate(component),
                        has_ratio ? ", ratio to the first " + format_estimate(get_ratio(component)) : "");
  }
  return text;
}

std::string format_sweep_lines(const Result& result) {
  std::string text;
  for (const Result& run : result.sweep) {
    std::string prefix;
    for (const SweepAxis& axis : result.sweep_axes)
      prefix += fmt::format("{} = {:<12.10g} ", axis.name,
                            std::ranges::find(run.problem.parameters, axis.name, &Parameter::name)->value);
    text += format_estimate_lines(run, prefix);
    if (run.expected && run.value && !run.is_complex && run.components.empty())
      text.insert(text.size() - 1, fmt::format(", expected {:.12g}", *run.expected));
    if (run.status != Status::kConverged || run.used_fallback_tolerance)
      text += fmt::format("{}{} {}\n", prefix, format_status_message(run), fmt::join(run.warnings, "; "));
  }
  return text;
}

std::string format_histogram_lines(const Histogram& histogram) {
  std::string text =
      fmt::format("\nThe integral over bins of {}{}:\n", histogram.expression,
                  histogram.log_unit == 0 ? "" : fmt::format(", divided by exp({})", histogram.log_unit));
  for (std::size_t k = 0; k < histogram.values.size(); ++k) {
    const RoundedEstimate bin = round_scaled_value(histogram.values[k], histogram.errors[k], 0);
    text += fmt::format("  {:>10.6g} to {:<10.6g} {} ± {}\n", histogram.get_edge(k), histogram.get_edge(k + 1),
                        bin.value, bin.error);
  }
  return text + fmt::format("  {:^24} {:.6g}\n", "outside", histogram.outside);
}

std::string format_diagnosis_lines(const Result& result) {
  std::string text = "\nDiagnosis:\n";
  for (const Diagnosis::Source& source : result.diagnosis->sources)
    text += fmt::format("  {}\n", format_source(source));
  if (result.diagnosis->sources.empty()) text += "  the variance concentrates at no value of an expression\n";
  if (const double seconds = forecast_remaining_seconds(result).value_or(0); seconds > 0)
    text += fmt::format("  the tolerance needs about {} more\n", format_rough_duration(seconds));
  for (const auto& [variable, index, error] : result.diagnosis->sensitivity)
    text += fmt::format("  total index of {}: {:.3f} ± {:.3f}\n", variable, index, error);
  return text;
}

}  // namespace

std::string_view to_string(Status status) {
  constexpr std::array kNames = {"running",         "converged", "time_limit", "evaluation_limit", "memory_limit",
                                 "precision_limit", "cancelled", "unreliable", "divergent",        "undefined"};
  return kNames.at(static_cast<std::size_t>(status));
}

std::string format_status_message(const Result& result) {
  constexpr std::array kStatusMessages = {"Running.",
                                          "Converged: the tolerance is met.",
                                          "Stopped at the time limit, short of the tolerance.",
                                          "Stopped at the limit on evaluations, short of the tolerance.",
                                          "Stopped at the memory limit, short of the tolerance.",
                                          "Stopped: doubles cannot resolve this integral any better.",
                                          "Stopped on request, short of the tolerance.",
                                          "Unreliable: no error bar can be given.",
                                          "Divergent: the integral has no finite value.",
                                          "Undefined: the integrand has no value on part of the range."};
  if (result.status == Status::kConverged && result.used_fallback_tolerance)
    return "Converged to 1e-3 only: the default tolerance 1e-6 was not attainable.";
  if (result.status == Status::kRunning && result.seconds.total > kMinForecastSeconds) {
    if (const std::optional<double> seconds = forecast_remaining_seconds(result))
      return fmt::format("Running: about {} left.", format_rough_duration(*seconds));
  }
  return kStatusMessages.at(static_cast<std::size_t>(result.status));
}

RoundedEstimate round_to_error(const IntegralEstimate& estimate) {
  if (estimate.value) {
    RoundedEstimate text = round_scaled_value(*estimate.value, estimate.error, 0);
    if (estimate.imag) text.imag = round_scaled_value(*estimate.imag, estimate.error, 0).value;
    return text;
  }
  if (!estimate.log_abs_value || !std::isfinite(*estimate.log_abs_value)) return {};
  const long double log10_abs_value = *estimate.log_abs_value / std::log(10.0L);
  const auto mantissa = static_cast<double>(std::pow(10.0L, log10_abs_value - std::floor(log10_abs_value)));
  std::optional<double> error = estimate.relative_error;
  if (error) *error *= mantissa;
  const auto round_part = [&](double factor) {
    return round_scaled_value(factor * mantissa, error, static_cast<double>(std::floor(log10_abs_value)));
  };
  RoundedEstimate text = round_part(estimate.phase ? std::cos(*estimate.phase) : estimate.sign);
  if (estimate.phase) text.imag = round_part(std::sin(*estimate.phase)).value;
  return text;
}

std::string format_estimate(const IntegralEstimate& estimate) {
  const auto [value, error, significant_length, imag] = round_to_error(estimate);
  if (value.empty()) return {};
  const std::string imaginary_text =
      imag.empty() ? "" : (imag[0] == '-' ? fmt::format(" - {} I", imag.substr(1)) : fmt::format(" + {} I", imag));
  return value + imaginary_text + (error.empty() ? " (no error bar)" : " ± " + error);
}

IntegralEstimate get_ratio(const Component& component) {
  IntegralEstimate ratio;
  ratio.value = component.ratio;
  ratio.error = component.ratio_error;
  return ratio;
}

std::string to_text(const Result& result) {
  std::string text = result.sweep.empty() ? format_estimate_lines(result, "") : format_sweep_lines(result);
  text += format_status_message(result) + "\n";
  const auto add_line = [&](std::string_view label, const std::string& contents) {
    text += fmt::format("  {:9} {}\n", label, contents);
  };
  for (const std::string& warning : result.warnings) add_line("warning", warning);
  if (result.log_abs_value) add_line("log", fmt::format("{:.12g}", *result.log_abs_value));
  if (result.resumed_evaluations) add_line("resumed", fmt::format("from {} evaluations", *result.resumed_evaluations));
  for (const EarlierEstimate& earlier : result.earlier_estimates) {
    for (const IntegralEstimate& estimate : earlier.components) add_line("earlier", format_estimate(estimate));
  }
  if (result.expected && result.value && !result.is_complex && result.components.empty())
    add_line("expected", fmt::format("{:.15g}, absolute difference {:.1e}", *result.expected,
                                     std::abs(*result.value - *result.expected)));
  for (const std::string& finding : result.findings) add_line("found", finding);
  if (!result.reason.empty()) add_line("method", result.reason);
  if (result.chi2_per_dof && result.q)
    add_line("chi2/dof", fmt::format("{:.2f}, Q = {:.2f}", *result.chi2_per_dof, *result.q));
  if (result.verified_share)
    add_line("verified", fmt::format("{} and cpu differ by at most {:.2g} of the rounding tolerance", result.backend,
                                     *result.verified_share));
  if (!result.backend.empty())
    add_line("work", fmt::format("{} evaluations in {:.3g} s on {} ({})", result.evaluations, result.seconds.integrate,
                                 result.backend, result.device));
  for (const Histogram& histogram : result.histograms) text += format_histogram_lines(histogram);
  return result.diagnosis ? text + format_diagnosis_lines(result) : text;
}

}  // namespace orthant
