// The record of a stored run. Format 1 must stay readable: add optional keys, and rename none.
#include <fmt/format.h>

#include <cmath>

#include "orthant/report.hpp"
#include "orthant/runs.hpp"
#include "report/json_writer.hpp"

namespace orthant {
namespace {

constexpr int kRunRecordFormat = 1;
constexpr std::size_t kMaxStoredIterationCount = 48;

constexpr auto kEstimateKeys = std::to_array<std::pair<const char*, std::optional<double> IntegralEstimate::*>>(
    {{"value", &IntegralEstimate::value},
     {"error", &IntegralEstimate::error},
     {"imag", &IntegralEstimate::imag},
     {"log_abs_value", &IntegralEstimate::log_abs_value},
     {"relative_error", &IntegralEstimate::relative_error},
     {"phase", &IntegralEstimate::phase}});

// The library would cast a floating-point number, which is undefined outside the range of `Integer`.
template <class Integer>
Integer read_record_integer(const Json& value) {
  if (value.is_number_float())
    throw InputError(fmt::format("the run record has {} where an integer is expected", value.get<double>()));
  return value.get<Integer>();
}

Json write_estimate(const IntegralEstimate& estimate, Status status) {
  Json record = {{"status", to_string(status)}};
  for (const auto& [key, member] : kEstimateKeys) {
    if (std::isfinite((estimate.*member).value_or(NAN))) record[key] = *(estimate.*member);
  }
  if (estimate.log_abs_value) record["sign"] = estimate.sign;
  return record;
}

Status read_estimate(const Json& record, IntegralEstimate& estimate) {
  for (const auto& [key, member] : kEstimateKeys) {
    if (record.contains(key)) estimate.*member = record[key].get<double>();
  }
  estimate.sign = record.contains("sign") ? read_record_integer<int>(record["sign"]) : 0;
  const auto name = record.at("status").get<std::string>();
  for (int k = 0; k <= static_cast<int>(Status::kUndefined); ++k) {
    if (to_string(static_cast<Status>(k)) == name) return static_cast<Status>(k);
  }
  throw InputError(fmt::format("the run record has the unknown status '{}'", name));
}

Json write_outcome(const Result& result) {
  Json record = write_estimate(result, result.status);
  record.update(
      {{"method", result.method}, {"evaluations", result.evaluations}, {"seconds", result.seconds.integrate}});
  for (const Component& component : result.components)
    record["components"].emplace_back(write_estimate(component, component.status))["label"] = component.label;
  return record;
}

void read_outcome(const Json& record, Result& result) {
  result.status = read_estimate(record, result);
  result.is_complex = result.imag || result.phase;
  result.method = record.at("method").get<std::string>();
  result.evaluations = read_record_integer<std::uint64_t>(record.at("evaluations"));
  result.seconds.total = result.seconds.integrate = record.at("seconds").get<double>();
  for (const Json& entry : record.value("components", Json::array())) {
    Component& component = result.components.emplace_back();
    component.status = read_estimate(entry, component);
    component.label = entry.at("label").get<std::string>();
  }
}

// Keeps the estimates of the final method, including the first and the last.
Json write_history(const Result& result) {
  std::vector<const Iteration*> iterations;
  for (const Iteration& iteration : result.history) {
    if (iteration.method == result.method && std::isfinite(iteration.value + iteration.error))
      iterations.push_back(&iteration);
  }
  const std::size_t count = std::min(iterations.size(), kMaxStoredIterationCount);
  Json rows = Json::array();
  for (std::size_t k = 0; k < count; ++k) {
    const Iteration& iteration = *iterations[k * (iterations.size() - 1) / std::max<std::size_t>(count - 1, 1)];
    rows.push_back(
        {iteration.evaluations, iteration.method_evaluations, iteration.seconds, iteration.value, iteration.error});
  }
  return rows;
}

void read_history(const Json& rows, Result& result) {
  for (const Json& row : rows) {
    Iteration& iteration = result.history.emplace_back();
    iteration.method = result.method;
    iteration.evaluations = read_record_integer<std::uint64_t>(row.at(0));
    iteration.method_evaluations = read_record_integer<std::uint64_t>(row.at(1));
    iteration.seconds = row.at(2).get<double>();
    iteration.value = row.at(3).get<double>();
    iteration.error = row.at(4).get<double>();
  }
}

void read_sweep(const Json& record, Result& result) {
  std::size_t point_count = 1;
  for (const Json& axis : record.at("sweep_axes")) {
    result.sweep_axes.push_back({axis.at("name").get<std::string>(), axis.at("values").get<std::vector<double>>(),
                                 axis.at("is_logarithmic").get<bool>()});
    point_count *= result.sweep_axes.back().values.size();
  }
  for (const Json& entry : record.at("sweep")) read_outcome(entry, result.sweep.emplace_back());
  if (result.sweep_axes.empty() || result.sweep_axes.size() > 2 || point_count == 0 ||
      point_count != result.sweep.size())
    throw InputError(fmt::format("the run record has {} sweep results for {} values on {} axes", result.sweep.size(),
                                 point_count, result.sweep_axes.size()));
}

}  // namespace

std::string format_run_record(const StoredRun& run) {
  const Result& result = run.result;
  Problem problem = result.problem;
  problem.source = {};
  problem.title = problem.note = problem.settings.checkpoint = "";
  Json record = {{"format", kRunRecordFormat}, {"number", run.number},    {"stored_at", run.stored_at},
                 {"version", get_version()},   {"color", run.color},      {"problem", to_toml(problem)},
                 {"backend", result.backend},  {"device", result.device}, {"log_unit", result.log_unit},
                 {"warnings", result.warnings}};
  if (!problem.tables.empty()) record["base_directory"] = problem.base_directory.string();
  record.update(write_outcome(result));
  record["history"] = write_history(result);
  for (const SweepAxis& axis : result.sweep_axes)
    record["sweep_axes"].push_back(
        {{"name", axis.name}, {"values", axis.values}, {"is_logarithmic", axis.is_logarithmic}});
  for (const Result& value : result.sweep) record["sweep"].push_back(write_outcome(value));
  return record.dump(-1, ' ', false, Json::error_handler_t::replace);
}

StoredRun parse_run_record(std::string_view text) try {
  constexpr int kMaxRecordDepth = 16;  // Copying a JSON value is recursive.
  constexpr int kMaxRunNumber = 1'000'000'000;
  const Json record = Json::parse(text, [](int depth, Json::parse_event_t, Json&) { return depth <= kMaxRecordDepth; });
  if (const int format = read_record_integer<int>(record.at("format")); format != kRunRecordFormat)
    throw InputError(fmt::format("the run record has format {}, and this release reads {}", format, kRunRecordFormat));
  StoredRun run{std::clamp(read_record_integer<int>(record.at("number")), 0, kMaxRunNumber),
                record.at("stored_at").get<std::string>(),
                read_record_integer<Color>(record.at("color")),
                {}};
  Result& result = run.result;
  result.problem = parse_problem_toml(record.at("problem").get<std::string>(), "run record");
  result.problem.source = {};
  result.problem.base_directory = record.value("base_directory", "");
  result.backend = record.at("backend").get<std::string>();
  result.device = record.at("device").get<std::string>();
  result.log_unit = record.at("log_unit").get<double>();
  result.warnings = record.at("warnings").get<std::vector<std::string>>();
  read_outcome(record, result);
  read_history(record.at("history"), result);
  if (record.contains("sweep")) read_sweep(record, result);
  return run;
} catch (const Json::exception& error) {
  throw InputError(fmt::format("the run record is damaged: {}", error.what()));
}

}  // namespace orthant
