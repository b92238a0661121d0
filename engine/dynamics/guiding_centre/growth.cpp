#include "dynamics/guiding_centre/growth.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "dynamics/guiding_centre/theory.hpp"
#include "dynamics/plots.hpp"

namespace orthant::dynamics {
namespace {

constexpr double kRoundingNoise = 1e-15;  // Noise level of the first harmonic, relative to the total potential.
constexpr double kMaxRelativeRateChange = 0.05;

// Returns the least-squares slope of the samples in [start_time, end_time], or nullopt if there are fewer than three or
// the slope is not finite.
std::optional<double> fit_slope(const std::vector<double>& times, const std::vector<double>& values, double start_time,
                                double end_time) {
  double sample_count = 0, sum_t = 0, sum_v = 0, sum_tt = 0, sum_tv = 0;
  for (std::size_t k = 0; k < times.size(); ++k) {
    if (times[k] < start_time * (1 - 1e-12) || times[k] > end_time * (1 + 1e-12)) continue;
    sample_count += 1, sum_t += times[k] - start_time, sum_v += values[k];
    sum_tt += (times[k] - start_time) * (times[k] - start_time), sum_tv += (times[k] - start_time) * values[k];
  }
  const double slope = (sample_count * sum_tv - sum_t * sum_v) / (sample_count * sum_tt - sum_t * sum_t);
  return sample_count > 2 && std::isfinite(slope) ? std::optional(slope) : std::nullopt;
}

void measure_growth_rate(const ParameterValues& parameters, const std::vector<double>& times,
                         const std::vector<double>& log_amplitudes, SimulationResult& result) {
  const double start_time = parameters["fit_from"];
  const double end_time = std::min(parameters["fit_to"], result.time);
  const std::optional<double> rate = fit_slope(times, log_amplitudes, start_time, end_time);
  const double initial_log_relative_amplitude = log_amplitudes.front() -
                                                std::log(2 * result.series.get_column("energy").front()) / 2 -
                                                std::log(parameters["lx"]);
  const bool has_perturbation = initial_log_relative_amplitude > std::log(kRoundingNoise);
  if (rate && has_perturbation) result.measured["growth_rate"] = *rate;
  if (!result.is_finished() && end_time < parameters["fit_to"]) return;
  const double first_half_rate =
      fit_slope(times, log_amplitudes, start_time, (start_time + end_time) / 2).value_or(NAN);
  const double second_half_rate = fit_slope(times, log_amplitudes, (start_time + end_time) / 2, end_time).value_or(NAN);
  if (!rate || !has_perturbation) {
    result.notes.emplace_back(
        "there is no growth rate: it needs a wave along x, and three samples between fit_from and fit_to");
  } else if (result.expected.contains("growth_rate") && result.expected.at("growth_rate") == 0) {
    result.notes.emplace_back("this wave is stable, so growth_rate is only the slope of its residual on the grid");
  } else if (std::abs(second_half_rate - first_half_rate) > kMaxRelativeRateChange * std::abs(*rate)) {
    result.notes.push_back(fmt::format(
        "the wave does not grow steadily: its rate is {:.3g} in the first half of the fit, and {:.3g} in the "
        "second. It may have saturated, or still be in its initial transient; adjust fit_from and fit_to",
        first_half_rate, second_half_rate));
  }
}

}  // namespace

std::map<std::string, double> compute_expected_growth(SimulationContext& context) {
  std::map<std::string, double> expected;
  const ParameterValues& parameters = context.parameters;
  const std::string& preset = parameters.get_preset().name;
  if (preset == "translation-3d") return {};
  if (!parameters.matches_preset({"density", "lx", "ly", "lz", "bx", "by", "bz"})) {
    context.notes.emplace_back(
        "no growth rate is expected, since the theory applies only to the preset's density, box and field");
    return {};
  }
  const bool has_walls = preset == "kelvin-helmholtz-walls";
  // In the oblique flow, the cosine of the angle between the wave vector and the stream is 0.96.
  const double rate = compute_rayleigh_growth_rate(parameters["k"], has_walls) * (preset == "drift-3d" ? 0.96 : 1);
  if (std::isfinite(rate)) expected["growth_rate"] = rate;
  if (has_walls) expected["growth_rate_shoucri"] = compute_shoucri_growth_rate(parameters["k"]);
  return expected;
}

Panel fit_growth_rate(const ParameterValues& parameters, const Axis& time_axis, SimulationResult& result) {
  const std::vector<double> times = result.series.get_column("time");
  std::vector<double> log_amplitudes = result.series.get_column("first_harmonic");
  const double max_amplitude = std::ranges::max(log_amplitudes);
  for (double& value : log_amplitudes) value = std::log(value);
  const double start_time = parameters["fit_from"];
  if (start_time < parameters["fit_to"]) measure_growth_rate(parameters, times, log_amplitudes, result);
  std::vector<Series> curves = {make_line_series(times, log_amplitudes, 0, "measured")};
  if (const auto rate = result.expected.find("growth_rate"); rate != result.expected.end()) {
    // The line passes through the sample at fit_from (at t = 8 if fit_from is 0), and ends at log(max_amplitude) + 1.
    const std::size_t anchor_index = std::min<std::size_t>(
        std::ranges::lower_bound(times, start_time > 0 ? start_time : 8) - times.begin(), times.size() - 1);
    const auto evaluate_theory_line = [&](double t) {
      const double value = log_amplitudes[anchor_index] + rate->second * (t - times[anchor_index]);
      return value < std::log(max_amplitude) + 1 ? value : NAN;
    };
    curves.push_back(
        make_theory_series(times, evaluate_theory_line, fmt::format("Rayleigh, γ = {:.4f}", rate->second)));
  }
  return make_panel("Growth of the first harmonic along x", time_axis, "ln |φ₁|", std::move(curves));
}

}  // namespace orthant::dynamics
