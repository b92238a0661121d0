// Formatting and export of results.
#pragma once

#include <filesystem>
#include <string>

#include "orthant/result.hpp"

namespace orthant {

// A value rounded to its error, such as 0.196349541 and 1.2e-09. The first `significant_length` characters of `value`
// are more significant than the error.
struct RoundedEstimate {
  std::string value;
  std::string error;
  std::size_t significant_length = 0;
  std::string imag = {};
};

RoundedEstimate round_to_error(const IntegralEstimate& estimate);
// Returns text such as "0.25 - 1.50 I ± 1.2e-2", or an empty string if `estimate` has no value.
std::string format_estimate(const IntegralEstimate& estimate);
IntegralEstimate get_ratio(const Component& component);
// Returns a sentence that explains `result.status`.
std::string format_status_message(const Result& result);

// Settings under which a run that stopped early may converge.
struct SuggestedSettings {
  std::string label;
  Settings settings;
};

std::vector<SuggestedSettings> suggest_settings(const Result& result);

std::string to_text(const Result& result);
std::string to_json(const Result& result);
std::string to_csv(const Result& result);
// The report includes `result.visualization`, if it is not null.
std::string to_html(const Result& result);
std::string to_latex(const Result& result);
std::string format_history_csv(const Result& result);
// These two throw InputError if `result` has no histograms or no events, respectively.
std::string format_histograms_csv(const Result& result);
std::string format_events_csv(const Result& result);
// These two read `result.visualization`. They throw InputError if the method has no regions or no grid, respectively.
std::string format_regions_csv(const Result& result);
std::string format_grid_csv(const Result& result);

// Throws InputError unless the extension of `path` is .json, .csv, .html or .tex.
void validate_export_path(const std::filesystem::path& path);
// Returns whether the export format of `path` includes Result::visualization.
bool needs_visualization(const std::filesystem::path& path);
void export_result(const Result& result, const std::filesystem::path& path);

}  // namespace orthant
