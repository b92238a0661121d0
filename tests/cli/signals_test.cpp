// Tests that a command keeps its results and its output files, whatever ends it.
#include <csignal>

#include "orthant/problem.hpp"
#include "support/catch.hpp"
#include "support/shell.hpp"

using namespace orthant;

using test::run_shell_command;

namespace {

constexpr std::string_view kNonConvergingProblem =
    "'(x+y+z-1)*(1+x^2)+(x+y+z-1)^3<0' --over x=0:1 --over y=0:1 --over z=0:1 --threads 1 --max-time 600";

// Returns shell code that starts `command`, waits until it has used `tick_count` hundredths of a second of CPU time,
// and then runs `action`, in which $! is its process id. The exit code is that of `command`.
std::string run_with_action(const std::string& command, const std::string& action, int tick_count = 30) {
  return fmt::format(
      "{} & until [ \"$(cut -d' ' -f14 /proc/$!/stat || echo {})\" -ge {} ]; do sleep 0.02; done; {}; wait $!", command,
      tick_count, tick_count, action);
}

}  // namespace

TEST_CASE("each signal, sent twice, cancels integrate and keeps the estimate, the outputs and the checkpoint",
          "[cli]") {
  const int signal = GENERATE(SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGXCPU, SIGALRM);
  CAPTURE(signal);
  const auto directory = test::make_temporary_directory();
  const std::string command = fmt::format(
      "orthant integrate {} --method vegas --rel 1e-14 --backend cpu --json --checkpoint c --checkpoint-every 600",
      kNonConvergingProblem);
  const test::CommandResult result = run_shell_command(
      run_with_action(command + " --output r.json", fmt::format("kill -{0} $!; kill -{0} $!", signal)), directory);
  REQUIRE(result.exit_code == 1);
  const auto record = result.parse_json();
  CHECK(record["status"] == "cancelled");
  CHECK_THAT(record["value"].get<double>(), WithinAbs(1.0 / 6, 2 * record["error"].get<double>()));
  CHECK(test::read_file(directory / "r.json") == result.standard_output);
  CHECK(run_shell_command(command + " --max-evals 1", directory).parse_json()["resumed_evaluations"] ==
        record["evaluations"]);
}

TEST_CASE("a run under nohup ignores SIGHUP", "[cli]") {
  const test::CommandResult result = run_shell_command(run_with_action(
      fmt::format("nohup orthant integrate {} --rel 1e-14 --backend cpu", kNonConvergingProblem),
      "kill -HUP $!; sleep 0.5; cut -d' ' -f3 /proc/$!/stat | grep -q '[RS]' && echo still running; kill $!"));
  CHECK_THAT(result.standard_output, ORTHANT_CONTAINS("still running"));
}

TEST_CASE("simulate and bench write their outputs after a signal", "[cli]") {
  const auto [command, expected_fragment] =
      GENERATE(std::pair<std::string, std::string>{"simulate nbody --set bodies=300 --set steps=1e9 --backend cpu",
                                                   "\"stopped\""},
               std::pair<std::string, std::string>{
                   fmt::format("bench {} --backends cpu --rels 1e-14", kNonConvergingProblem), "\"cancelled\""});
  const auto directory = test::make_temporary_directory();
  CHECK(run_shell_command(run_with_action("orthant " + command + " --output r.json", "kill -USR1 $!; kill -TERM $!"),
                          directory)
            .exit_code == 1);
  CHECK_THAT(test::read_file(directory / "r.json"), ORTHANT_CONTAINS(expected_fragment));
}

TEST_CASE("the time limit covers reading a table and setting up a simulation", "[cli]") {
  const test::CommandResult result = run_shell_command(
      "mkfifo pipe; timeout -s KILL 60 orthant integrate 't.c2(x)' --over x=0:1 --table t=pipe --max-time 0.1 --json");
  CHECK(result.parse_json()["status"] == "time_limit");
  CHECK(run_shell_command("timeout -s KILL 60 orthant simulate nbody --set bodies=1e6 --backend cpu --max-time 0.1")
            .exit_code == 1);
}

TEST_CASE("a signal ends a command that waits for a pipe", "[cli]") {
  const auto [arguments, expected_exit_code] =
      GENERATE(std::pair{"integrate 't.c2(x)' --over x=0:1 --table t=pipe", 1}, std::pair{"fft pipe", 128 + SIGTERM});
  // Opening the pipe for writing returns once the command has opened it for reading.
  CHECK(
      run_shell_command(fmt::format("mkfifo pipe; orthant {} & exec 3>pipe; kill $!; wait $!", arguments)).exit_code ==
      expected_exit_code);
}

TEST_CASE("a closed or full standard output does not lose the output files", "[cli]") {
  const std::string arguments = GENERATE("integrate x --over x=0:1", "simulate nbody --preset kepler --backend cpu",
                                         "bench x --over x=0:1 --backends cpu", "fft s.csv --json");
  // Descriptor 4 is a pipe whose only reader has been closed.
  const auto [redirection, expected_exit_code] = GENERATE(std::pair{">&4", 128 + SIGPIPE}, std::pair{">/dev/full", 3});
  CAPTURE(arguments, redirection);
  const auto directory = test::make_temporary_directory();
  CHECK(run_shell_command(
            fmt::format("seq 4 >s.csv; mkfifo pipe; exec 3<>pipe 4>pipe 3<&-; orthant {} --output r.json {}; exit $?",
                        arguments, redirection),
            directory)
            .exit_code == expected_exit_code);
  CHECK(nlohmann::json::accept(test::read_file(directory / "r.json")));
}

TEST_CASE("an output on a descriptor is appended to the log or pipe behind it", "[cli]") {
  const std::string command = GENERATE("integrate x --over x=0:1 --events 3 --events-file",
                                       "simulate nbody --preset kepler --backend cpu --state /dev/stdout --series");
  const std::string target = GENERATE("/dev/stdout", "/dev/stderr", "/dev/fd/3", "/proc/self/fd/1", "link");
  const std::string redirection = GENERATE(">log", "| cat >log");
  CAPTURE(command, target, redirection);
  const auto directory = test::make_temporary_directory();
  run_shell_command(fmt::format("ln -s /dev/stdout link; (echo first; orthant {} {} 2>&1 3>&1; echo last $?) {}",
                                command, target, redirection),
                    directory);
  const std::string log = test::read_file(directory / "log");
  CHECK(log.starts_with("first\n"));
  CHECK(log.ends_with("\r\nlast 0\n"));
}
