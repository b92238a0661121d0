#include <fmt/core.h>

#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <span>
#include <thread>

#include "commands.hpp"
#include "orthant/devices.hpp"

namespace orthant::cli {

void add_devices_command(CLI::App& app) {
  CLI::App* command = app.add_subcommand("devices", "List the back ends, their limits, and why one is unavailable");
  const CLI::Option* compile_flag =
      command->add_flag("--compile-kernels")
          ->description("First compile the interpreter kernels of the GPU into the cache");
  command->callback([compile_flag] {
    if (*compile_flag) compile_interpreter_kernels();
    for (const DeviceReport& device : devices()) {
      write_stdout(fmt::format("{}: {}{}\n", device.backend, device.is_available ? "" : "unavailable: ",
                               device.is_available ? device.name : device.unavailable_reason));
      for (const auto& [limit, value] : device.limits) write_stdout(fmt::format("  {:24} {}\n", limit, value));
    }
  });
}

namespace {

// Returns whether a subcommand of `app` has an option called `name` that takes no value.
bool is_flag(const CLI::App& app, const std::string& name) {
  return std::ranges::any_of(app.get_subcommands(nullptr), [&](const CLI::App* command) {
    const CLI::Option* option = command->get_option_no_throw(name);
    return option != nullptr && option->get_expected_max() == 0;
  });
}

// Returns the arguments in reverse order, as CLI11 expects. The only short option is -h, so an argument such as "-x^2"
// must be a formula and gets kFormulaPrefix.
std::vector<std::string> preprocess_arguments(const CLI::App& app, std::span<char*> raw_arguments) {
  std::vector<std::string> arguments;
  bool is_option_value = false;
  for (std::string argument : raw_arguments.subspan(1)) {
    const bool is_long_option = argument.starts_with("--") && argument.find_first_of("^*/(+") >= argument.find('=');
    if (argument.starts_with('-') && !is_long_option && !is_option_value && argument != "-h" && !arguments.empty())
      argument.insert(0, 1, ProblemOptions::kFormulaPrefix);
    is_option_value = is_long_option && argument.find('=') == std::string::npos && !is_flag(app, argument);
    arguments.insert(arguments.begin(), argument);
  }
  return arguments;
}

ExitCode get_exit_code(const std::exception& error) {
  if (dynamic_cast<const InputError*>(&error) != nullptr) return kBadInput;
  // Orthant's only other exception is a cancellation before there is a result.
  const bool is_cancellation =
      dynamic_cast<const Error*>(&error) != nullptr && dynamic_cast<const MachineError*>(&error) == nullptr;
  return is_cancellation ? kNotConverged : kMachineFailure;
}

int run(std::span<char*> arguments) {
  int exit_code = kSuccess;
  std::optional<Ranks> ranks;
  CLI::App app("Orthant integrates formulas of many variables.", "orthant");
  try {
    app.set_version_flag("--version", std::string(get_version()));
    app.require_subcommand(1);
    add_integrate_command(app, ranks, exit_code);
    add_import_command(app);
    add_simulate_command(app, exit_code);
    add_fft_command(app);
    add_devices_command(app);
    add_bench_command(app, ranks, exit_code);
    app.parse(preprocess_arguments(app, arguments));
    return exit_code;
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kSuccess : kBadInput;
  } catch (const std::exception& error) {
    const int rank = ranks ? ranks->get_rank() : 0;
    // Most errors occur on every rank. Rank 0 then reports the error and aborts the job while the others sleep here.
    if (rank > 0) std::this_thread::sleep_for(std::chrono::seconds(2));
    if (!ranks || ranks->size() == 1) deliver_pending_sigpipe();
    write_stderr(fmt::format("orthant{}: {}\n", rank > 0 ? fmt::format(", rank {}", rank) : "", error.what()));
    exit_code = get_exit_code(error);
    if (ranks) ranks->abort(exit_code);
    return exit_code;
  }
}

}  // namespace
}  // namespace orthant::cli

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): run() catches all reportable errors

  setenv("SYCL_CACHE_PERSISTENT", "1", 0);  // Otherwise SYCL recompiles its kernels in every process.
  orthant::cli::initialize_signals();
  const int exit_code = orthant::cli::run({argv, static_cast<std::size_t>(argc)});
  // quick_exit() avoids waiting for the initialization of a GPU that is no longer needed.
  std::fflush(nullptr);
  if (exit_code == orthant::cli::kSuccess) orthant::wait_for_kernel_cache();
  std::quick_exit(exit_code);
}
