#include "report/run_comparison.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <cmath>
#include <complex>
#include <map>

#include "orthant/report.hpp"
#include "problem/sweep.hpp"
#include "report/html.hpp"
#include "visualization/plotting.hpp"

namespace orthant {
namespace {

constexpr double kStandardDeviationsPerError = 2.5758293035489;  // The normal two-sided 99% quantile.
constexpr std::size_t kMaxPlottedRunCount = 12;

// Equal for two problems that differ only in whitespace, or in the order of their definitions and parameters.
std::string make_formula_key(const Problem& problem) {
  std::vector<std::string> entries = problem.let;
  entries.insert(entries.end(), problem.tables.begin(), problem.tables.end());
  for (std::string& entry : entries) std::erase(entry, ' ');
  std::ranges::sort(entries);
  std::string key = fmt::format("{};{};{};{}", problem.integrand, fmt::join(problem.over, ";"), fmt::join(entries, ";"),
                                problem.settings.principal_value);
  std::erase_if(key, [](unsigned char c) { return std::isspace(c) != 0; });
  return key;
}

bool is_swept(const Problem& problem, const std::string& name) {
  return std::ranges::count(problem.sweeps, name, get_declared_name) > 0;
}

std::string make_integral_key(const Problem& problem) {
  std::vector<std::string> entries;
  for (const auto& [name, value] : problem.parameters) {
    if (!is_swept(problem, name)) entries.push_back(fmt::format("{}={}", name, value));
  }
  std::ranges::sort(entries);
  return fmt::format("{};{};{}", make_formula_key(problem), fmt::join(entries, ";"), fmt::join(problem.sweeps, ";"));
}

// An estimate as (value +- error) * exp(log_scale), which also holds those outside the range of a double.
struct ScaledEstimate {
  std::complex<long double> value;
  long double error;
  long double log_scale;

  [[nodiscard]] long double get_log_error() const { return std::log(error) + log_scale; }
  [[nodiscard]] ScaledEstimate rescale(long double new_log_scale) const {
    const long double factor = std::exp(log_scale - new_log_scale);
    return {value * factor, error * factor, new_log_scale};
  }
};

std::optional<ScaledEstimate> get_scaled_estimate(const Result& result) {
  if (result.value && result.error) return ScaledEstimate{{*result.value, result.imag.value_or(0)}, *result.error, 0};
  if (!result.log_abs_value || !result.relative_error) return std::nullopt;
  return ScaledEstimate{
      result.phase ? std::polar<long double>(1, *result.phase) : std::complex<long double>(result.sign),
      *result.relative_error, *result.log_abs_value};
}

long double get_signed_difference(const ScaledEstimate& estimate, const ScaledEstimate& reference, bool is_complex) {
  return is_complex ? std::abs(estimate.value - reference.value) : (estimate.value - reference.value).real();
}

// Returns the indices of the latest runs of the integral of `problem`, oldest first.
std::vector<std::size_t> find_comparable_runs(std::span<const StoredRun> runs, const Problem& problem) {
  const std::string key = make_integral_key(problem);
  std::vector<std::size_t> indices;
  for (std::size_t k = runs.size(); k-- > 0 && indices.size() < kMaxPlottedRunCount;) {
    if (make_integral_key(runs[k].result.problem) == key) indices.insert(indices.begin(), k);
  }
  return indices;
}

// Row k of the panel belongs to runs[indices[k]]. Intervals much wider than the median one are clipped.
Panel make_deviation_panel(std::span<const StoredRun> runs, const std::vector<std::size_t>& indices,
                           const Axis& y_axis) {
  const std::vector<RunAgreement> agreements = compare_runs(runs);
  Panel panel{.x = {"deviation from the best", -1, 1}, .y = y_axis};
  std::vector<double> half_widths;
  for (std::size_t row = 0; row < indices.size(); ++row) {
    const StoredRun& run = runs[indices[row]];
    const std::optional<std::size_t> best_index = agreements[indices[row]].best_index;
    if (!best_index) continue;
    const ScaledEstimate best = *get_scaled_estimate(runs[*best_index].result);
    const ScaledEstimate estimate = get_scaled_estimate(run.result)->rescale(best.log_scale);
    const bool is_relative = std::abs(best.value) > best.error;
    const long double unit = is_relative ? std::abs(best.value) : 1;
    const auto deviation = static_cast<double>(get_signed_difference(estimate, best, run.result.is_complex) / unit);
    const auto error = static_cast<double>(estimate.error / unit);
    if (!std::isfinite(deviation + error)) continue;
    const auto y = static_cast<double>(row);
    panel.series.push_back({Series::Style::kLine, run.color, {{{deviation - error, y}, {deviation + error, y}}}});
    panel.series.push_back({Series::Style::kMarkedLine, run.color, {{{deviation, y}}}});
    half_widths.push_back(std::abs(deviation) + error);
    if (is_relative) panel.x.label = "relative deviation";
  }
  std::ranges::sort(half_widths);
  if (half_widths.empty() || half_widths.back() == 0) return panel;
  const double median = half_widths[half_widths.size() / 2];
  const double half_range = 1.1 * (median > 0 ? std::min(half_widths.back(), 20 * median) : half_widths.back());
  const int exponent = static_cast<int>(std::floor(std::log10(half_range)));
  const double decade = std::pow(10.0, exponent);
  for (Series& series : panel.series) {
    for (Point& point : series.paths[0]) point.x = std::clamp(point.x / decade, -1e3, 1e3);
  }
  panel.x = {panel.x.label + (exponent == 0 ? "" : fmt::format(" (×{})", format_power_of_ten(exponent))),
             -half_range / decade, half_range / decade};
  return panel;
}

std::string format_report_estimate(const Result& result) {
  return result.sweep.empty() ? format_estimate(result) : fmt::format("{} values", result.sweep.size());
}

}  // namespace

std::string format_parameters(const Problem& problem) {
  std::vector<std::string> entries = problem.sweeps;
  for (const auto& [name, value] : problem.parameters) {
    if (!is_swept(problem, name)) entries.push_back(fmt::format("{} = {:.10g}", name, value));
  }
  return fmt::format("{}", fmt::join(entries, ", "));
}

std::string format_run_label(const StoredRun& run, const Result& current) {
  constexpr std::size_t kMaxListedParameterCount = 3;
  const Problem& problem = run.result.problem;
  std::string label = fmt::format("#{} {}", run.number, run.result.method);
  if (run.result.backend != current.backend && !run.result.backend.empty()) label += " on " + run.result.backend;
  if (make_formula_key(problem) != make_formula_key(current.problem)) return label + ", other formula";
  std::size_t difference_count = 0;
  for (const Parameter& parameter : problem.parameters) {
    if (is_swept(problem, parameter.name) || std::ranges::count(current.problem.parameters, parameter) > 0) continue;
    if (++difference_count > kMaxListedParameterCount) return label + ", …";
    label += fmt::format(", {}={:.6g}", parameter.name, parameter.value);
  }
  return label;
}

std::string format_status_label(Status status) {
  return status == Status::kCancelled ? "stopped" : boost::replace_all_copy(std::string(to_string(status)), "_", " ");
}

std::vector<RunAgreement> compare_runs(std::span<const StoredRun> runs) {
  std::map<std::string, std::vector<std::pair<std::size_t, ScaledEstimate>>> groups;
  for (std::size_t k = 0; k < runs.size(); ++k) {
    if (const auto estimate = get_scaled_estimate(runs[k].result);
        estimate && runs[k].result.status < Status::kUnreliable)
      groups[make_integral_key(runs[k].result.problem)].emplace_back(k, *estimate);
  }
  std::vector<RunAgreement> agreements(runs.size());
  for (const auto& [key, group] : groups) {
    const auto [best_index, best] =
        std::ranges::min(group, {}, [](const auto& entry) { return entry.second.get_log_error(); });
    for (const auto& [index, unscaled] : group) {
      agreements[index].best_index = best_index;
      if (index == best_index) continue;
      const ScaledEstimate estimate = unscaled.rescale(best.log_scale);
      const long double difference = get_signed_difference(estimate, best, runs[index].result.is_complex);
      agreements[index].pull = static_cast<double>(
          difference == 0 ? 0 : kStandardDeviationsPerError * difference / std::hypot(estimate.error, best.error));
    }
  }
  return agreements;
}

Figure make_runs_figure(std::span<const StoredRun> runs, const Problem& problem) {
  constexpr double kMinPlottedSeconds = 1e-6;
  std::vector<std::size_t> indices = find_comparable_runs(runs, problem);
  if (indices.empty()) return {};
  std::ranges::reverse(indices);  // The first row is at the bottom.
  Axis y_axis{"", -0.6, static_cast<double>(indices.size()) - 0.4};
  Range seconds{HUGE_VAL, 0};
  const auto get_seconds = [&](std::size_t k) {
    return std::max(runs[k].result.seconds.integrate, kMinPlottedSeconds);
  };
  for (const std::size_t k : indices) {
    y_axis.category_names.push_back(format_run_label(runs[k], runs[indices.back()].result));
    seconds = {std::min(seconds.low, get_seconds(k)), std::max(seconds.high, get_seconds(k))};
  }
  Panel time_panel{.x = {"seconds", seconds.low / 10, 2 * seconds.high, true},
                   .y = {.low = y_axis.low, .high = y_axis.high, .hide_ticks = true}};
  for (std::size_t row = 0; row < indices.size(); ++row) {
    const StoredRun& run = runs[indices[row]];
    const auto y = static_cast<double>(row);
    const bool has_converged = run.result.status == Status::kConverged;
    time_panel.series.push_back({Series::Style::kArea,
                                 apply_opacity(has_converged ? run.color : kGray, has_converged ? 255 : 110),
                                 {make_rectangle({time_panel.x.low, y - 0.3}, {get_seconds(indices[row]), y + 0.3})},
                                 has_converged ? "" : "not converged"});
  }
  return {{{{make_deviation_panel(runs, indices, y_axis), std::move(time_panel)}}}};
}

std::string format_runs_csv(std::span<const StoredRun> runs) {
  const std::vector<RunAgreement> agreements = compare_runs(runs);
  std::vector<std::string> names;
  const auto add_name = [&](const std::string& name) {
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  };
  for (const StoredRun& run : runs) {
    for (const Parameter& parameter : run.result.problem.parameters) add_name(parameter.name);
    for (const SweepAxis& axis : run.result.sweep_axes) add_name(axis.name);
  }
  Json header = {"run",  "stored_at", "integrand",     "method",         "backend", "device",  "status",     "value",
                 "imag", "error",     "log_abs_value", "relative_error", "pull",    "seconds", "evaluations"};
  for (const std::string& name : names) header.push_back("parameters." + name);
  std::string text = format_csv_line(header);
  for (std::size_t k = 0; k < runs.size(); ++k) {
    const Result& run = runs[k].result;
    for (std::size_t point = 0; point < std::max<std::size_t>(run.sweep.size(), 1); ++point) {
      const Result& result = run.sweep.empty() ? run : run.sweep[point];
      const Problem problem = make_sweep_point_problem(run.problem, run.sweep_axes, point);
      Json cells = {runs[k].number, runs[k].stored_at, problem.integrand,       result.method,
                    run.backend,    run.device,        to_string(result.status)};
      for (const std::optional<double>& number :
           {result.value, result.imag, result.error, result.log_abs_value, result.relative_error, agreements[k].pull})
        cells.push_back(to_json_or_null(number));
      cells.push_back(result.seconds.integrate);
      cells.push_back(result.evaluations);
      for (const std::string& name : names) {
        const auto parameter = std::ranges::find(problem.parameters, name, &Parameter::name);
        cells.push_back(parameter == problem.parameters.end() ? Json() : Json(parameter->value));
      }
      text += format_csv_line(cells);
    }
  }
  return text;
}

std::string format_run_sections(const Result& result, std::span<const StoredRun> runs, double figure_width) {
  if (runs.empty()) return {};
  const std::vector<RunAgreement> agreements = compare_runs(runs);
  Json rows = Json::array();
  for (std::size_t k = 0; k < runs.size(); ++k) {
    const Result& run = runs[k].result;
    const bool is_other_formula = make_formula_key(run.problem) != make_formula_key(result.problem);
    rows.push_back(
        {{"Run", runs[k].number},
         {"Parameters", (is_other_formula ? run.problem.integrand + "; " : "") + format_parameters(run.problem)},
         {"Method", run.method},
         {"Device", fmt::format("{} ({})", run.backend, run.device)},
         {"Value", format_report_estimate(run)},
         {"Status", format_status_label(run.status)},
         {"Seconds", run.seconds.integrate},
         {"Evaluations", run.evaluations},
         {"Pull", agreements[k].best_index == k ? Json("best") : to_json_or_null(agreements[k].pull)}});
  }
  std::string text = html::make_section(
      "Runs", html::make_table(rows),
      "Each error is a 99% bound. The pull is the difference from the run of the same integral that has the smallest "
      "error, in standard deviations.");
  const bool has_match = !find_comparable_runs(runs, result.problem).empty();
  const Problem& problem = has_match ? result.problem : runs.back().result.problem;
  const std::vector<std::size_t> indices = find_comparable_runs(runs, problem);
  if (indices.size() < 2) return text;
  Panel panel{.x = {"seconds"}, .y = {"relative error"}};
  for (const std::size_t k : indices)
    panel.series.push_back(
        make_error_curve(runs[k].result, true, runs[k].color, format_run_label(runs[k], runs[indices[0]].result)));
  fit_logarithmic_axes(panel);
  const std::string parameters = format_parameters(problem);
  return text +
         html::make_section(
             "Methods and devices",
             to_svg(make_runs_figure(runs, problem), figure_width, 90 + 26 * static_cast<double>(indices.size())) +
                 to_svg({{{{panel}}}}, figure_width, 340),
             fmt::format("The agreement of the runs{}, their times, and the time to each accuracy.",
                         parameters.empty() ? "" : " at " + parameters));
}

}  // namespace orthant
