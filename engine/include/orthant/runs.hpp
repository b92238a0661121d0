// Stored runs: their file records, their comparison, and figures and reports of several runs.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "orthant/figure.hpp"

namespace orthant {

// A finished run. Its result has the problem, the estimates, the status, the work and a subsample of the history.
struct StoredRun {
  int number = 0;
  std::string stored_at;  // ISO 8601, in UTC.
  Color color = kGray;
  Result result;
};

// Returns the record of `run`: a JSON object on one line. It omits the rest of the result.
std::string format_run_record(const StoredRun& run);
// Throws InputError if `record` is damaged or has a later format.
StoredRun parse_run_record(std::string_view record);

// Returns the colour that `method` has in every figure.
Color get_method_color(std::string_view method);
// Returns a colour that no method has. `index` wraps around.
Color get_run_color(std::size_t index);

// Returns text such as "a = 2, b = 0.5" or "a = 1:10:50".
std::string format_parameters(const Problem& problem);
// Returns a legend label with the number and the method of `run`, and whatever distinguishes it from `current`.
std::string format_run_label(const StoredRun& run, const Result& current);
// Returns text such as "converged" or "time limit".
std::string format_status_label(Status status);

// How a run compares with the best one of the same integral: that of smallest error.
struct RunAgreement {
  std::optional<std::size_t> best_index;  // Empty if the run has no error bound.
  // The difference from the best, in standard deviations of the difference, if each error is a normal 99% bound. It is
  // empty for the best run, and not negative for a complex integral.
  std::optional<double> pull;
};

// Returns one entry for each of `runs`.
std::vector<RunAgreement> compare_runs(std::span<const StoredRun> runs);

// Plots the deviations and the times of the latest runs of the same integral as `problem`. The figure has no rows if
// there are none.
Figure make_runs_figure(std::span<const StoredRun> runs, const Problem& problem);

// Runs that are drawn over the current one.
struct RunOverlays {
  std::vector<NamedRun> runs = {};
  std::vector<Color> colors = {};  // One for each of `runs`.
};

Figure make_overlaid_convergence_figure(const Result& result, const RunOverlays& overlays,
                                        const ConvergenceOptions& options);
Figure make_overlaid_timing_figure(const Result& result, const RunOverlays& overlays);

enum class AxisScale { kAutomatic, kLinear, kLogarithmic };

// Like make_outputs_figure(result). `scale` applies to a sweep's values; kAutomatic is logarithmic if they have one
// sign and span over three decades. Sweeps of the same single parameter are overlaid.
Figure make_outputs_figure(const Result& result, AxisScale scale, const RunOverlays& overlays);

// Returns the table of runs, with one line for each run, or for each value of a stored sweep.
std::string format_runs_csv(std::span<const StoredRun> runs);
// Returns to_html(result), with the table of `runs` and the comparison of their methods and devices.
std::string to_html(const Result& result, std::span<const StoredRun> runs);

}  // namespace orthant
