#include "report/json_writer.hpp"

#include <fmt/compile.h>
#include <fmt/format.h>
#include <omp.h>

#include <algorithm>
#include <cmath>

#include "backends/cpu/threads.hpp"
#include "orthant/diagnosis.hpp"
#include "orthant/report.hpp"
#include "orthant/setting_descriptors.hpp"

namespace orthant {
namespace {

// JSON cannot represent infinity, so it is written as a string, as in a formula.
Json make_parameter_record(const std::vector<Parameter>& entries) {
  Json object = Json::object();
  for (const auto& [name, value] : entries)
    object[name] = std::isinf(value) ? Json(fmt::to_string(value)) : Json(value);
  return object;
}

Json make_settings_record(const Settings& settings) {
  Json record = Json::object();
  for (const SettingDescriptor& descriptor : get_setting_descriptors())
    record[descriptor.key] =
        std::visit([&](auto member) { return to_json_or_null(std::optional(settings.*member)); }, descriptor.member);
  return record;
}

// For a list of integrands, the value of each key is an array.
void add_estimates(const Result& result, Json& record) {
  const std::vector<Component> single_component = {{result, "", {}, {}}};
  const std::vector<Component>& components = result.components.empty() ? single_component : result.components;
  const auto has_any = [&](auto member) {
    return std::ranges::any_of(components, [&](const Component& component) { return (component.*member).has_value(); });
  };
  const auto add_field = [&](const char* key, auto member) {
    Json list = Json::array();
    for (const Component& component : components) list.push_back(to_json_or_null(std::optional(component.*member)));
    record[key] = result.components.empty() ? list[0] : list;
  };
  add_field("value", &IntegralEstimate::value);
  if (result.is_complex) add_field("imag", &IntegralEstimate::imag);
  add_field("error", &IntegralEstimate::error);
  if (has_any(&IntegralEstimate::log_abs_value)) {
    add_field("log_abs_value", &IntegralEstimate::log_abs_value);
    result.is_complex ? add_field("phase", &IntegralEstimate::phase) : add_field("sign", &IntegralEstimate::sign);
    add_field("relative_error", &IntegralEstimate::relative_error);
  }
  if (result.method == "vegas" || result.method == "qmc")
    add_field("standard_error", &IntegralEstimate::standard_error);
  if (has_any(&IntegralEstimate::expected)) add_field("expected", &IntegralEstimate::expected);
  if (has_any(&IntegralEstimate::expected_imag)) add_field("expected_imag", &IntegralEstimate::expected_imag);
  if (!result.components.empty()) add_field("integrands", &Component::label);
  if (!result.components.empty() && !result.is_complex) {
    add_field("ratio", &Component::ratio);
    add_field("ratio_error", &Component::ratio_error);
  }
  if (!result.components.empty() || result.is_complex)
    record["covariance"] = result.covariance.empty() ? Json() : Json(result.covariance);
}

Json make_earlier_record(const Result& result, const EarlierEstimate& estimate) {
  Result earlier;
  earlier.is_complex = result.is_complex;
  earlier.components = result.components;
  for (std::size_t k = 0; k < estimate.components.size(); ++k) {
    if (earlier.components.empty()) static_cast<IntegralEstimate&>(earlier) = estimate.components[k];
    if (k < earlier.components.size())
      earlier.components[k] = {estimate.components[k], result.components[k].label, {}, {}};
  }
  Json record = {{"evaluations", estimate.evaluations}};
  add_estimates(earlier, record);
  return record;
}

Json make_histogram_record(const Histogram& histogram) {
  std::vector<double> edges;
  for (std::size_t k = 0; k <= histogram.values.size(); ++k) edges.push_back(histogram.get_edge(k));
  return {{"expression", histogram.expression}, {"edges", edges},
          {"values", histogram.values},         {"errors", histogram.errors},
          {"outside", histogram.outside},       {"log_unit", histogram.log_unit}};
}

Json make_diagnosis_record(const Result& result) {
  Json record = {{"sources", Json::array()},
                 {"sensitivity", Json::array()},
                 {"remaining_seconds", to_json_or_null(forecast_remaining_seconds(result))}};
  for (const Diagnosis::Source& source : result.diagnosis->sources)
    record["sources"].push_back(
        {{"expression", source.expression}, {"at", source.at}, {"variance_fraction", source.variance_fraction}});
  for (const auto& [variable, index, error] : result.diagnosis->sensitivity)
    record["sensitivity"].push_back({{"variable", variable}, {"index", index}, {"error", error}});
  return record;
}

void add_timings(const Result& result, Json& record) {
  const Seconds& seconds = result.seconds;
  record["seconds"] = {{"total", seconds.total},
                       {"startup", seconds.startup},
                       {"compile", seconds.compile},
                       {"integrate", seconds.integrate},
                       {"scout", seconds.scout}};
  record["kernels"] = make_kernel_records(result.kernels);
}

// A spreadsheet evaluates a cell that starts with = + - or @ as a formula, so such text gets a leading apostrophe.
std::string format_csv_cell(const Json& value) {
  std::string text = to_plain_text(value);
  if (!value.is_string()) return text;
  if (const std::size_t first_index = text.find_first_not_of(" \t\r\n");
      first_index != std::string::npos && std::string_view("=+-@").find(text[first_index]) != std::string_view::npos)
    text = fmt::format("'{}", text);
  std::string quoted = "\"";
  for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + "\"";
}

// Arrays of strings are joined by semicolons. Other arrays get one column per element, numbered from 1.
void flatten_json(const std::string& name, const Json& value, Json& cells) {
  if (value.is_object()) {
    for (const auto& [key, child] : value.items())
      flatten_json(name.empty() ? key : fmt::format("{}.{}", name, key), child, cells);
  } else if (!value.is_array()) {
    cells[name] = value;
  } else if (value.empty() || value[0].is_string()) {
    cells[name] = fmt::format("{}", fmt::join(value.get<std::vector<std::string>>(), "; "));
  } else {
    for (std::size_t k = 0; k < value.size(); ++k) flatten_json(fmt::format("{}.{}", name, k + 1), value[k], cells);
  }
}

}  // namespace

std::string to_plain_text(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  const std::string text = value.dump(-1, ' ', false, Json::error_handler_t::replace);
  return text == "null" ? "" : text;
}

Json make_record(const Result& result) {
  Json record = {{"status", to_string(result.status)}};
  for (const Result& run : result.sweep) record["sweep"].push_back(make_record(run));
  if (result.sweep.empty()) add_estimates(result, record);
  for (const Histogram& histogram : result.histograms) record["histograms"].push_back(make_histogram_record(histogram));
  if (result.events) record["events"] = result.events->weights.size();
  if (result.resumed_evaluations) record["resumed_evaluations"] = *result.resumed_evaluations;
  if (result.method == "vegas")
    record.update({{"chi2_per_dof", to_json_or_null(result.chi2_per_dof)}, {"q", to_json_or_null(result.q)}});

  if (!result.point.empty())
    record.update({{"point", make_parameter_record(result.point)}, {"expression", result.expression}});
  record.update({{"evaluations", result.evaluations},
                 {"scout_evaluations", result.scout_evaluations},
                 {"regions", result.regions},
                 {"method", result.method},
                 {"reason", result.reason},
                 {"backend", result.backend},
                 {"device", result.device},
                 {"precision", result.precision},
                 {"handover_step", to_json_or_null(result.handover_step)},
                 {"warnings", result.warnings},
                 {"findings", result.findings},
                 {"diagnostics", Json::array()},
                 {"tolerance", result.relative_tolerance},
                 {"completeness",
                  std::array{"none", "statistical", "enclosure"}.at(static_cast<std::size_t>(result.completeness))}});
  for (const Diagnostic& diagnostic : result.diagnostics)
    record["diagnostics"].push_back({{"code", diagnostic.get_code_name()},
                                     {"severity", to_string(diagnostic.get_severity())},
                                     {"message", format_diagnostic(diagnostic)}});
  for (const Component& component : result.components) record["statuses"].push_back(to_string(component.status));
  for (const EarlierEstimate& estimate : result.earlier_estimates)
    record["earlier_estimates"].push_back(make_earlier_record(result, estimate));
  if (result.diagnosis) record["diagnosis"] = make_diagnosis_record(result);
  record["ranks"] = result.ranks;
  if (result.ranks > 1)
    record["traffic"] = {
        {"steps", result.steps}, {"collectives", result.collectives}, {"bytes", result.exchanged_bytes}};
  if (result.problem.settings.verify) record["verified_share"] = to_json_or_null(result.verified_share);
  add_timings(result, record);
  const Problem& problem = result.problem;
  record["problem"] = {{"title", problem.title},
                       {"integrand", problem.integrand},
                       {"over", problem.over},
                       {"let", problem.let},
                       {"parameters", make_parameter_record(problem.parameters)},
                       {"expect", problem.expect},
                       {"note", problem.note},
                       {"table", problem.tables},
                       {"sweep", problem.sweeps},
                       {"histogram", problem.histograms}};
  record.update({{"settings", make_settings_record(problem.settings)},
                 {"seed", problem.settings.seed},
                 {"version", get_version()}});
  return record;
}

std::string format_json(const Json& value) { return value.dump(2, ' ', false, Json::error_handler_t::replace) + "\n"; }

Json make_kernel_records(const std::vector<KernelTiming>& timings) {
  Json kernels = Json::array();
  for (const KernelTiming& kernel : timings) {
    const bool is_on_gpu = kernel.registers > 0;
    kernels.push_back({{"name", kernel.name},
                       {"backend", kernel.backend},
                       {"launches", kernel.launches},
                       {"evaluations", kernel.evaluations},
                       {"seconds", kernel.seconds},
                       {"registers", is_on_gpu ? Json(kernel.registers) : Json()},
                       {"occupancy", is_on_gpu ? Json(kernel.occupancy) : Json()}});
  }
  return kernels;
}

std::string format_csv_line(const Json& cells) {
  std::string line;
  for (const Json& cell : cells) line += format_csv_cell(cell) + ",";
  line.pop_back();
  return line + "\r\n";
}

std::string format_csv_numbers(const Json& header, std::size_t row_count,
                               const std::function<double(std::size_t, std::size_t)>& get_cell) {
  constexpr std::size_t kRowsPerChunk = 4096;
  constexpr std::size_t kMaxCellLength = 26;  // Includes the comma or the line terminator.
  const std::size_t column_count = header.size();
  std::string text = format_csv_line(header);
  text.reserve(text.size() +
               row_count * column_count * kMaxCellLength);  // Ensures that the parallel loop cannot throw.
  const std::size_t chunk_count = (row_count + kRowsPerChunk - 1) / kRowsPerChunk;
  const int thread_count = static_cast<int>(std::clamp<std::size_t>(chunk_count, 1, resolve_thread_count()));
  std::vector<std::string> buffers(
      thread_count, std::string(std::min(row_count, kRowsPerChunk) * column_count * kMaxCellLength, ' '));
#pragma omp parallel for ordered schedule(static, 1) num_threads(thread_count)
  for (std::size_t chunk_index = 0; chunk_index < chunk_count; ++chunk_index) {
    char* const start = buffers[omp_get_thread_num()].data();
    char* end = start;
    for (std::size_t row = chunk_index * kRowsPerChunk; row < std::min(row_count, (chunk_index + 1) * kRowsPerChunk);
         ++row) {
      for (std::size_t column = 0; column < column_count; ++column) {
        end = fmt::format_to(end, FMT_COMPILE("{}"), get_cell(row, column));
        *end++ = column + 1 < column_count ? ',' : '\r';
      }
      *end++ = '\n';
    }
#pragma omp ordered
    text.append(start, end);
  }
  return text;
}

std::string format_csv_records(Json records) {
  Json rows = Json::array();
  Json columns = Json::object();
  for (Json& record : records) {
    for (const Json& kernel : Json(record["kernels"]))
      record["seconds"][fmt::format("{} {}", to_plain_text(kernel["backend"]), to_plain_text(kernel["name"]))] =
          kernel["seconds"];
    record.erase("kernels");
    record.erase("histograms");
    record.erase("diagnostics");
    flatten_json("", record, rows.emplace_back(Json::object()));
    for (const auto& cell : rows.back().items()) columns[cell.key()] = cell.key();
  }
  rows.insert(rows.begin(), columns);
  std::string text;
  for (const Json& row : rows) {
    Json cells = Json::array();
    for (const auto& column : columns.items()) cells.push_back(row.value(column.key(), Json()));
    text += format_csv_line(cells);
  }
  return text;
}

ExportFormat get_export_format(const std::filesystem::path& path, ExportFormat last_allowed) {
  std::string extension = path.extension().string();
  std::ranges::transform(extension, extension.begin(), [](unsigned char c) { return std::tolower(c); });
  if (extension == ".json") return ExportFormat::kJson;
  if (extension == ".csv") return ExportFormat::kCsv;
  if (extension == ".html") return ExportFormat::kHtml;
  if (extension == ".tex" && last_allowed == ExportFormat::kLatex) return ExportFormat::kLatex;
  throw InputError(fmt::format("cannot determine the format of '{}'; use the extension .json, .csv{}", path.string(),
                               last_allowed == ExportFormat::kLatex ? ", .html or .tex" : " or .html"));
}

std::string to_json(const Result& result) { return format_json(make_record(result)); }

std::string to_csv(const Result& result) {
  if (result.sweep.empty())
    return format_csv_records(Json::array({make_record(result)})) +
           (result.histograms.empty() ? "" : "\r\n" + format_histograms_csv(result));
  // The swept parameters are the first columns, for plotting.
  Json records = Json::array();
  for (const Result& run : result.sweep) {
    Json& record = records.emplace_back(Json::object());
    for (const SweepAxis& axis : result.sweep_axes)
      record["swept"][axis.name] = std::ranges::find(run.problem.parameters, axis.name, &Parameter::name)->value;
    record.update(make_record(run));
  }
  return format_csv_records(std::move(records));
}

void validate_export_path(const std::filesystem::path& path) { get_export_format(path); }
bool needs_visualization(const std::filesystem::path& path) { return get_export_format(path) == ExportFormat::kHtml; }

void export_result(const Result& result, const std::filesystem::path& path) {
  constexpr std::array<std::string (*)(const Result&), 4> kWriters = {to_json, to_csv, to_html, to_latex};
  write_file(path, kWriters.at(static_cast<std::size_t>(get_export_format(path)))(result));
}

}  // namespace orthant
