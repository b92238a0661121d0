// Formats a simulation result as text, JSON, CSV and HTML.
#include <fmt/format.h>

#include "core/shell_quote.hpp"
#include "orthant/simulate.hpp"
#include "report/html.hpp"
#include "visualization/plotting.hpp"

namespace orthant {
namespace {

constexpr double kFigureWidth = 760;

Json make_json_record(const SimulationResult& result) {
  const Scenario& scenario = result.scenario;
  const Seconds& seconds = result.seconds;
  return {{"status", result.is_finished() ? "finished" : "stopped"},
          {"system", scenario.system},
          {"preset", scenario.preset},
          {"time", result.time},
          {"steps", result.completed_step_count},
          {"measured", result.measured},
          {"expected", result.expected},
          {"warnings", result.notes},
          {"backend", result.backend},
          {"device", result.device},
          {"verified_share", to_json_or_null(result.verified_share)},
          {"rate", {{"unit", result.work_unit}, {"per_second", result.work_per_second}}},
          {"seconds",
           {{"total", seconds.total},
            {"startup", seconds.startup},
            {"compile", seconds.compile},
            {"integrate", seconds.integrate}}},
          {"kernels", make_kernel_records(result.kernels)},
          {"settings", scenario.settings},
          {"seed", scenario.seed},
          {"version", get_version()}};
}

}  // namespace

std::string to_text(const SimulationResult& result) {
  std::string text =
      fmt::format("{}, {}: {} at t = {:.6g}, after {} steps\n\n  {:30}{:>16}{:>16}\n", result.scenario.system,
                  result.scenario.preset, result.is_finished() ? "finished" : "stopped", result.time,
                  result.completed_step_count, "", "measured", "expected");
  std::map<std::string, std::array<std::string, 2>> rows;
  for (const auto& [name, value] : result.measured) rows[name][0] = fmt::format("{:>16.7g}", value);
  for (const auto& [name, value] : result.expected) rows[name][1] = fmt::format("{:>16.7g}", value);
  for (const auto& [name, cells] : rows) text += fmt::format("  {:30}{:16}{}\n", name, cells[0], cells[1]);
  text += result.backend.empty() ? fmt::format("\n{:.3g} s\n", result.seconds.total)
                                 : fmt::format("\n{:.3g} s on {} ({}), {:.3g} {} per second\n", result.seconds.total,
                                               result.backend, result.device, result.work_per_second, result.work_unit);
  if (result.verified_share)
    text +=
        fmt::format("Verified: the largest difference is {:.2g} of the rounding tolerance.\n", *result.verified_share);
  for (const std::string& note : result.notes) text += "Note: " + note + "\n";
  return text;
}

std::string to_json(const SimulationResult& result) { return format_json(make_json_record(result)); }

std::string to_csv(const NumericTable& table) {
  if (table.names.empty()) return {};
  return format_csv_numbers(table.names, table.get_row_count(), [&](std::size_t row, std::size_t column) {
    return table.values[row * table.names.size() + column];
  });
}

std::string format_simulation_command(const Scenario& scenario) {
  const Preset& preset = find_preset(scenario.system, scenario.preset);
  std::string command = fmt::format("orthant simulate {} --preset {}", preset.system, preset.name);
  for (const auto& [name, value] : scenario.settings) {
    const auto parameter = std::ranges::find(preset.parameters, name, &SimulationParameter::name);
    if (parameter == preset.parameters.end() || parameter->value != value)
      command += " --set " + quote_for_shell(fmt::format("{}={}", name, value));
  }
  if (scenario.backend != "auto") command += " --backend " + quote_for_shell(scenario.backend);
  if (scenario.seed != 1) command += fmt::format(" --seed {}", scenario.seed);
  return scenario.verify ? command + " --verify" : command;
}

Figure make_timing_figure(const SimulationResult& result) {
  return {{{{make_time_breakdown_panel(result.seconds, result.kernels)}}}};
}

std::string to_html(const SimulationResult& result) {
  std::string body = fmt::format("<pre>{}</pre>\n", html::escape(to_text(result)));
  if (result.field)
    body +=
        html::make_section("The field", to_svg({{{{*result.field}}}, result.field->raster->scale}, kFigureWidth, 480));
  body += html::make_section("Comparison with theory", to_svg(result.figure, kFigureWidth, 620));
  body += html::make_section("Timing", to_svg(make_timing_figure(result), kFigureWidth, 260) +
                                           html::make_table(make_kernel_records(result.kernels)));
  body += html::make_section("Command",
                             fmt::format("<pre>{}</pre>", html::escape(format_simulation_command(result.scenario))));
  return html::make_page(result.scenario.preset, body);
}

void export_result(const SimulationResult& result, const std::filesystem::path& path) {
  const ExportFormat format = get_export_format(path, ExportFormat::kHtml);
  write_file(path, format == ExportFormat::kJson
                       ? to_json(result)
                       : (format == ExportFormat::kCsv ? format_csv_records(Json::array({make_json_record(result)}))
                                                       : to_html(result)));
}

}  // namespace orthant
