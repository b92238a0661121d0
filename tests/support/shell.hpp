// Runs the command-line program through a shell.
#pragma once

#include <fmt/core.h>
#include <sys/wait.h>

#include <nlohmann/json.hpp>

#include "support/suite.hpp"

namespace orthant::test {

// oob_tcp_if_include is set through the environment: Open MPI 4 reads the variable, while Open MPI 5 ignores it and
// would fail if it were passed as a flag.
// Open MPI does not free its memory at exit.
constexpr std::string_view kMpirunCommand =
    "env ASAN_OPTIONS=detect_leaks=0 OMPI_MCA_oob_tcp_if_include=lo timeout 120 mpirun --allow-run-as-root "
    "--oversubscribe --bind-to none --mca pml ob1 --mca btl self,vader --mca mpi_yield_when_idle 1";

struct CommandResult {
  int exit_code;
  std::string standard_output;
  std::string standard_error;

  [[nodiscard]] nlohmann::json parse_json() const { return nlohmann::json::parse(standard_output); }
};

// Runs `command` in `working_directory` (by default a new temporary directory), with the orthant executable on PATH.
inline CommandResult run_shell_command(const std::string& command,
                                       const std::filesystem::path& working_directory = make_temporary_directory()) {
  const std::string command_line = fmt::format(
      "cd '{}' && ln -sfn '{}' resources && PATH='{}':$PATH && ({}) >out 2>err", working_directory.string(),
      get_source_path("resources").string(), std::filesystem::path(ORTHANT_PROGRAM).parent_path().string(), command);
  const int wait_status = std::system(command_line.c_str());
  return {WEXITSTATUS(wait_status), read_file(working_directory / "out"), read_file(working_directory / "err")};
}

}  // namespace orthant::test
