#include "orthant/benchmark.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "report/html.hpp"
#include "visualization/plotting.hpp"

namespace orthant {
namespace {

std::string get_title(const Result& run) {
  return run.problem.title.empty() ? run.problem.integrand : run.problem.title;
}

// These two return a relative error, or null if it is unavailable.
Json compute_true_error(const Result& run) {
  return run.value && run.expected ? Json(std::abs(*run.value / *run.expected - 1)) : Json();
}
Json compute_claimed_error(const Result& run) {
  return run.value && run.error ? Json(std::abs(*run.error / *run.value)) : to_json_or_null(run.relative_error);
}

Json make_run_row(const Result& run) {
  const Settings& settings = run.problem.settings;
  double kernel_seconds = 0;
  for (const KernelTiming& kernel : run.kernels) kernel_seconds += kernel.seconds;
  const Json record = make_record(run);
  Json row = {{"problem", get_title(run)},
              {"asked", settings.method},
              {"method", run.method},
              {"backend", run.backend},
              {"device", run.device},
              {"rel", to_json_or_null(settings.rel)},
              {"status", record["status"]},
              {"claimed_error", compute_claimed_error(run)},
              {"true_error", compute_true_error(run)},
              {"evaluations", run.evaluations},
              {"evaluations_per_second", static_cast<double>(run.evaluations) / run.seconds.integrate},
              {"seconds", record["seconds"]},
              {"kernels", record["kernels"]}};
  row["seconds"]["kernels"] = kernel_seconds;
  return row;
}

Json make_report(const Benchmark& benchmark) {
  Json report = {{"version", get_version()}, {"hardware", Json::array()}, {"runs", Json::array()}};
  for (const DeviceReport& device : benchmark.hardware) {
    if (!device.is_available) continue;
    Json& entry = report["hardware"].emplace_back(Json{{"backend", device.backend}, {"name", device.name}});
    for (const auto& [limit, value] : device.limits) entry[limit] = value;
  }
  for (const Result& run : benchmark.runs) report["runs"].push_back(make_run_row(run));
  return report;
}

std::string format_problem_section(const std::string& title, const Json& runs) {
  Panel panel{.x = {"seconds"}};
  Json rows = Json::array();
  Json kernels = Json::array();
  bool has_true_error = false;
  for (const Json& run : runs) {
    if (run["problem"] != title) continue;
    has_true_error = has_true_error || run["true_error"].is_number();
    const Json& error = run[run["true_error"].is_number() ? "true_error" : "claimed_error"];
    const std::string name = fmt::format("{} on {}", to_plain_text(run["asked"]), to_plain_text(run["backend"]));
    auto line = std::ranges::find(panel.series, name, &Series::name);
    if (line == panel.series.end())
      line = panel.series.insert(line, {Series::Style::kMarkedLine, get_series_color(panel.series.size()), {{}}, name});
    if (error.is_number())
      line->paths[0].push_back({run["seconds"]["integrate"], std::max(error.get<double>(), 1e-16)});
    const Json label = {{"run", name}, {"rel", run["rel"]}};
    Json& row = rows.emplace_back(label);
    for (const char* key : {"status", "claimed_error", "true_error", "evaluations_per_second"}) row[key] = run[key];
    for (const char* phase : {"integrate", "scout", "kernels", "compile"})
      row[fmt::format("{} (s)", phase)] = run["seconds"][phase];
    for (const Json& kernel : run["kernels"]) kernels.emplace_back(label).update(kernel);
  }
  panel.y.label = has_true_error ? "true relative error" : "claimed relative error";
  fit_logarithmic_axes(panel);
  return fmt::format("<h2>{}</h2>{}{}<details><summary>Kernels</summary>{}</details>\n", html::escape(title),
                     to_svg({{{{panel}}}}, 740, 370), html::make_table(rows), html::make_table(kernels));
}

std::string to_html(const Benchmark& benchmark) {
  const Json report = make_report(benchmark);
  std::string body = "<h2>Hardware</h2>";
  for (const Json& device : report["hardware"]) body += html::make_table(Json::array({device}));
  std::vector<std::string> titles;
  for (const Result& run : benchmark.runs) {
    if (std::ranges::find(titles, get_title(run)) == titles.end())
      body += format_problem_section(titles.emplace_back(get_title(run)), report["runs"]);
  }
  return html::make_page("Timing report", body);
}

}  // namespace

std::vector<Problem> load_benchmark_suite() {
  const std::vector<std::pair<const char*, const char*>> files = {
#include "benchmark_problems.inc"
  };
  std::vector<Problem> problems;
  problems.reserve(files.size());
  for (const auto& [name, text] : files) problems.push_back(parse_problem_toml(text, name));
  return problems;
}

std::string format_benchmark_line(const Result& run) {
  const Json error = compute_true_error(run);
  return fmt::format("{:18.18} {:8} {:4} {:7.0e} {:11} {:10.3f} ms {:8.1e} evals/s{}\n", get_title(run),
                     run.problem.settings.method, run.backend, run.problem.settings.rel.value_or(0),
                     to_string(run.status), 1e3 * run.seconds.integrate,
                     static_cast<double>(run.evaluations) / run.seconds.integrate,
                     error.is_number() ? fmt::format("  true error {:.1e}", error.get<double>()) : "");
}

std::string to_json(const Benchmark& benchmark) { return format_json(make_report(benchmark)); }

void validate_benchmark_path(const std::filesystem::path& path) { get_export_format(path, ExportFormat::kHtml); }

void export_benchmark(const Benchmark& benchmark, const std::filesystem::path& path) {
  const ExportFormat format = get_export_format(path, ExportFormat::kHtml);
  write_file(path, format == ExportFormat::kJson
                       ? to_json(benchmark)
                       : (format == ExportFormat::kCsv ? format_csv_records(make_report(benchmark)["runs"])
                                                       : to_html(benchmark)));
}

}  // namespace orthant
