// The `orthant bench` subcommand.
#include <fmt/core.h>

#include <algorithm>

#include "commands.hpp"

namespace orthant::cli {
namespace {

constexpr double kDefaultMaxTimeSeconds = 3;

struct BenchOptions {
  ProblemOptions problem;
  std::string title_filter;
  std::vector<std::string> methods = get_method_names();
  std::vector<std::string> backends;
  std::vector<double> tolerances = {1e-3, 1e-5, 1e-7};
  bool print_json = false;
  std::vector<std::string> output_paths;
};

std::vector<Problem> select_problems(const BenchOptions& options) {
  std::vector<Problem> problems =
      options.problem.has_source() ? std::vector{options.problem.make_problem()} : load_benchmark_suite();
  std::erase_if(problems,
                [&](const Problem& problem) { return problem.title.find(options.title_filter) == std::string::npos; });
  if (problems.empty()) throw InputError(fmt::format("no problem's title contains '{}'", options.title_filter));
  for (Problem& problem : problems) {
    problem.settings.max_time = kDefaultMaxTimeSeconds;
    options.problem.apply_settings(problem.settings);
  }
  return problems;
}

// Appends to `benchmark.runs`. Returns false if a run was cancelled.
bool run_problem(Problem problem, const BenchOptions& options, bool should_print, std::stop_token stop_token,
                 Benchmark& benchmark) {
  for (const std::string& backend : options.backends) {
    for (const std::string& method : options.methods) {
      for (const double tolerance : options.tolerances) {
        problem.settings.backend = backend;
        problem.settings.method = method;
        problem.settings.rel = tolerance;
        const Result& result = benchmark.runs.emplace_back(integrate(problem, nullptr, {}, stop_token));
        if (should_print) write_stdout(format_benchmark_line(result));
        if (result.status == Status::kCancelled) return false;
        if (result.status != Status::kConverged) break;  // Tighter tolerances would not converge either.
      }
    }
  }
  return true;
}

int run_bench_command(BenchOptions options, bool is_root_rank) {
  for (const std::string& output_path : options.output_paths) validate_benchmark_path(output_path);
  const std::vector<Problem> problems = select_problems(options);
  const std::stop_token stop_token = enable_graceful_stop();
  Benchmark benchmark{devices(), {}};
  const bool use_all_backends = options.backends.empty();
  for (const DeviceReport& device : benchmark.hardware) {
    if (use_all_backends && device.is_available) options.backends.push_back(device.backend);
  }
  bool is_complete = false;
  // The runs are the first writer, so that the report keeps the finished ones if a later one fails.
  OutputWriters writers = {[&] {
    is_complete = std::ranges::all_of(problems, [&](const Problem& problem) {
      return run_problem(problem, options, is_root_rank && !options.print_json, stop_token, benchmark);
    });
  }};
  const auto add_report_writer = [&](const std::function<void()>& write) {
    writers.emplace_back([&, write] {
      if (is_root_rank && !benchmark.runs.empty()) write();
    });
  };
  if (options.print_json) add_report_writer([&] { write_stdout(to_json(benchmark)); });
  for (const std::string& output_path : options.output_paths)
    add_report_writer([&] { export_benchmark(benchmark, output_path); });
  write_outputs(writers);
  return is_complete || !is_root_rank ? kSuccess : kNotConverged;
}

}  // namespace

void add_bench_command(CLI::App& app, std::optional<Ranks>& ranks, int& exit_code) {
  auto options = std::make_shared<BenchOptions>();
  CLI::App& command =
      *app.add_subcommand("bench", "Time a problem, or the built-in suite, across methods, back ends and tolerances");
  options->problem.add_to(command, true);
  command.add_option("--only", options->title_filter, "Run only the problems whose title contains this text");
  command.add_option("--methods", options->methods, "Comma-separated methods (all)")
      ->delimiter(',')
      ->allow_extra_args(false);
  command.add_option("--backends", options->backends, "Comma-separated back ends (all that are available)")
      ->delimiter(',')
      ->allow_extra_args(false);
  command.add_option("--rels", options->tolerances, "Relative tolerances, loosest first (1e-3,1e-5,1e-7)")
      ->delimiter(',')
      ->allow_extra_args(false);
  command.add_flag("--json", options->print_json, "Print the report as JSON");
  command.add_option("--output", options->output_paths, "Write the report to a .json, .csv or .html file")
      ->type_name("FILE")
      ->allow_extra_args(false);
  command.footer("Each run has a time limit of 3 seconds, unless --max-time is given.");
  command.callback(
      [options, &ranks, &exit_code] { exit_code = run_bench_command(*options, ranks.emplace().get_rank() == 0); });
}

}  // namespace orthant::cli
