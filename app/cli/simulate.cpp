// The `orthant simulate` subcommand.
#include <fmt/core.h>
#include <unistd.h>

#include <chrono>
#include <climits>
#include <cmath>
#include <cstring>

#include "commands.hpp"
#include "orthant/simulate.hpp"

namespace orthant::cli {
namespace {

using Clock = std::chrono::steady_clock;

struct SimulateOptions {
  Scenario scenario;
  std::vector<std::string> settings;
  std::string seed = "1";
  std::string threads = "0";
  double max_time = HUGE_VAL;
  bool should_list = false;
  bool print_json = false;
  std::vector<std::string> output_paths;
  std::string series_path;
  std::string profile_path;
  std::string state_path;
};

// Prints all presets if `scenario.system` is empty, otherwise the parameters of the selected preset.
void print_presets(const Scenario& scenario) {
  if (scenario.system.empty()) {
    for (const Preset& preset : list_presets())
      write_stdout(fmt::format("{:15} {:23} {}\n", preset.system, preset.name, preset.note));
    return;
  }
  for (const SimulationParameter& parameter : find_preset(scenario.system, scenario.preset).parameters)
    write_stdout(fmt::format("{:11} {:12} {}\n", parameter.name, parameter.value, parameter.description));
}

Scenario make_scenario(const SimulateOptions& options) {
  Scenario scenario = options.scenario;
  if (scenario.system.empty())
    throw InputError("specify a system: guiding-center, nbody or cascade. --list shows their presets");
  scenario.seed = parse_count(options.seed, "--seed");
  scenario.threads = static_cast<int>(std::min<std::uint64_t>(parse_count(options.threads, "--threads"), INT_MAX));
  for (const std::string& setting : options.settings) {
    const std::size_t equals_offset = setting.find('=');
    if (equals_offset == std::string::npos)
      throw InputError(fmt::format("'=' is missing in --set {}; write NAME=VALUE", setting));
    if (!scenario.settings.emplace(setting.substr(0, equals_offset), setting.substr(equals_offset + 1)).second)
      throw InputError(fmt::format("the setting '{}' is given twice", setting.substr(0, equals_offset)));
  }
  return scenario;
}

void validate_output_options(const SimulateOptions& options, const Scenario& scenario) {
  std::vector<std::filesystem::path> written_paths(options.output_paths.begin(), options.output_paths.end());
  for (const std::string& output_path : options.output_paths) validate_benchmark_path(output_path);
  for (const std::string& csv_path : {options.series_path, options.profile_path, options.state_path}) {
    if (csv_path.empty()) continue;
    written_paths.emplace_back(csv_path);
    if (CLI::detail::to_lower(csv_path).ends_with(".json"))
      throw InputError(fmt::format("{} would contain CSV; use the extension .csv", csv_path));
  }
  validate_output_paths({}, written_paths);
  // Write access is checked in advance, so that a long run does not fail at its end.
  for (const std::filesystem::path& path : written_paths) {
    if (!std::filesystem::exists(path) && access(std::filesystem::absolute(path).parent_path().c_str(), W_OK) != 0)
      throw MachineError(fmt::format("cannot write {}: {}", path.string(), std::strerror(errno)));
  }
  if (!options.profile_path.empty() && find_preset(scenario.system, scenario.preset).system != "cascade")
    throw InputError("only the cascade has a profile; --state writes every node or body");
}

int run_simulate_command(const SimulateOptions& options) {
  if (options.should_list) return print_presets(options.scenario), kSuccess;
  const Scenario scenario = make_scenario(options);
  validate_output_options(options, scenario);
  const auto get_elapsed_seconds = [start = Clock::now()] {
    return std::chrono::duration<double>(Clock::now() - start).count();
  };
  Simulation simulation(scenario, enable_graceful_stop(), options.max_time);
  const bool is_terminal = isatty(STDERR_FILENO) != 0;
  for (double last_report_seconds = 0; simulation.advance();) {
    if (!is_terminal || get_elapsed_seconds() < last_report_seconds + 0.1) continue;
    write_stderr(
        fmt::format("\r\033[Kstep {} of {}", simulation.get_completed_step_count(), simulation.get_total_step_count()));
    last_report_seconds = get_elapsed_seconds();
  }
  if (is_terminal) write_stderr("\r\033[K");
  const SimulationResult result =
      simulation.get_result(options.output_paths.empty() ? std::nullopt : std::optional(FieldSlice{}));
  OutputWriters writers = {[&] { write_stdout(options.print_json ? to_json(result) : to_text(result)); }};
  for (const std::string& output_path : options.output_paths)
    writers.emplace_back([&] { export_result(result, output_path); });
  if (!options.series_path.empty())
    writers.emplace_back([&] { write_file(options.series_path, to_csv(result.series)); });
  if (!options.profile_path.empty())
    writers.emplace_back([&] { write_file(options.profile_path, to_csv(result.profile)); });
  if (!options.state_path.empty())
    writers.emplace_back([&] { write_file(options.state_path, to_csv(simulation.get_state())); });
  write_outputs(writers);
  return result.is_finished() ? kSuccess : kNotConverged;
}

}  // namespace

void add_simulate_command(CLI::App& app, int& exit_code) {
  auto options = std::make_shared<SimulateOptions>();
  Scenario& scenario = options->scenario;
  CLI::App& command = *app.add_subcommand("simulate", "Run a simulation, and compare it with theory");
  command.add_option("system", scenario.system, "guiding-center, nbody or cascade");
  command.add_option("--preset", scenario.preset, "Preset to start from (the system's first)")->type_name("NAME");
  command.add_option("--set", options->settings, "Change a setting")->type_name("NAME=VALUE")->allow_extra_args(false);
  command.add_flag("--list", options->should_list, "List the presets; with a system, the settings of one");
  command.add_option("--backend", scenario.backend, "auto, cpu or cuda");
  command.add_flag("--verify", scenario.verify, "Check every step against the CPU");
  command.add_option("--seed", options->seed, "Random seed (1)")->type_name("N");
  command.add_option("--threads", options->threads, "CPU threads (all cores)")->type_name("N");
  command.add_option("--max-time", options->max_time, "Time limit (none)")
      ->type_name("SECONDS")
      ->check(CLI::PositiveNumber);
  command.add_flag("--json", options->print_json, "Print the result as JSON");
  command.add_option("--output", options->output_paths, "Export the result and timings to a .json, .csv or .html file")
      ->type_name("FILE")
      ->allow_extra_args(false);
  command.add_option("--series", options->series_path, "Write the time series of the measurements")
      ->type_name("FILE.csv");
  command.add_option("--profile", options->profile_path, "Write the cascade's final profile along x")
      ->type_name("FILE.csv");
  command.add_option("--state", options->state_path, "Write the final state of every node or particle")
      ->type_name("FILE.csv");
  command.footer("Example: orthant simulate guiding-center --preset kelvin-helmholtz --set k=0.75");
  command.callback([options, &exit_code] {
    if (get_launcher_rank() == 0) exit_code = run_simulate_command(*options);
  });
}

}  // namespace orthant::cli
