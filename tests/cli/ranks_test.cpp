// Tests with several MPI ranks on the local host.
#include <fmt/core.h>

#include "support/catch.hpp"
#include "support/shell.hpp"

using namespace orthant;
using test::run_shell_command;

namespace {

// The integrand peaks in a corner, so all the refinement falls on one rank's regions.
constexpr std::string_view kCornerPeakArguments =
    "integrate '[f, (1+x)*f]' --let 'f=1/(0.01+x+y+z)^4' --over x=0:1 --over y=0:1 --over z=0:1 --threads 1 --backend "
    "cpu --json";
const double kCornerPeakIntegral = (1 / 0.01 - 3 / 1.01 + 3 / 2.01 - 1 / 3.01) / 6;

std::string make_mpi_command(int rank_count, std::string_view arguments) {
  return fmt::format("{} -n {} orthant {}", test::kMpirunCommand, rank_count, arguments);
}

// Runs a different command on each of two ranks. A script selects the command, because Open MPI 5.0.7 crashes on its
// own syntax for per-rank commands.
test::CommandResult run_per_rank_commands(const std::string& rank0_command, const std::string& rank1_command,
                                          const std::filesystem::path& directory = test::make_temporary_directory()) {
  write_file(directory / "ranks",
             fmt::format("[ $OMPI_COMM_WORLD_RANK = 0 ] && exec {}\nexec {}\n", rank0_command, rank1_command));
  return run_shell_command(fmt::format("{} -n 2 sh ranks", test::kMpirunCommand), directory);
}

}  // namespace

TEST_CASE("an MPI run prints one correct result with every method", "[ranks]") {
  const int rank_count = GENERATE(2, 3);
  const std::string method =
      GENERATE("cubature --rel 1e-6", "cubature --rule adaptive --rel 1e-9", "vegas --rel 1e-4", "qmc --rel 1e-7",
               "auto --histogram x=0:1:2", "smc --rel 1e-2", "channels --rel 1e-3");
  CAPTURE(rank_count, method);
  const auto record = run_shell_command(make_mpi_command(rank_count, fmt::format("{} --method {} --output r.html",
                                                                                 kCornerPeakArguments, method)))
                          .parse_json();
  CHECK(record["status"] == "converged");
  CHECK(record["ranks"] == rank_count);
  CHECK_THAT(record["value"][0].get<double>(), WithinAbs(kCornerPeakIntegral, 2 * record["error"][0].get<double>()));
}

TEST_CASE("ranks on two hosts agree with those of one, and exchange few bytes in a step", "[ranks]") {
  const std::string method = GENERATE("cubature --rule adaptive", "vegas", "qmc");
  CAPTURE(method);
  const std::string arguments = fmt::format("{} --method {} --rel 1e-13 --max-evals 3e6", kCornerPeakArguments, method);
  const test::CommandResult result = run_shell_command(
      fmt::format("timeout 200 '{}' '{}' {}", test::get_source_path("tests/cli/run-on-two-hosts").string(),
                  ORTHANT_PROGRAM, arguments));
  if (result.exit_code == 77) {
    WARN("network namespaces are not available");
    return;
  }
  CAPTURE(result.standard_error);
  const auto record = result.parse_json();
  CHECK(record["ranks"] == 4);
  CHECK_THAT(record["value"][0].get<double>(), WithinAbs(kCornerPeakIntegral, 2 * record["error"][0].get<double>()));
  CHECK(record["value"] == run_shell_command(make_mpi_command(4, arguments)).parse_json()["value"]);
  CHECK(record["traffic"]["bytes"].get<double>() < 2e4 * record["traffic"]["steps"].get<double>());
}

TEST_CASE("an MPI run uses the structure, and its ranks stop together", "[ranks]") {
  const std::string lattice =
      "integrate 'exp(sum(i,2,d,cos(x[i]-x[i-1]))+w*sum(i,5,d,cos(x[i]-x[i-4])))' --over 'x[1..d]~uniform(-pi,pi)' "
      "--threads 1 --backend cpu --json ";
  const auto record =
      run_shell_command(make_mpi_command(2, lattice + "--param d=8 --param w=0 --rel 1e-9")).parse_json();
  CHECK(record["method"] == "elimination");
  CHECK_THAT(record["value"].get<double>(), WithinRel(std::pow(std::cyl_bessel_i(0, 1), 7), 1e-9));
  const auto stopped =
      run_shell_command(make_mpi_command(2, lattice + "--param d=200 --param w=30 --method elimination --max-time 0.1"))
          .parse_json();
  CHECK(stopped["status"] == "time_limit");
}

TEST_CASE("the collective tests pass on every rank", "[ranks]") {
  const test::CommandResult result = run_shell_command(fmt::format(
      "{} {}", test::kMpirunCommand, GENERATE("-n 3 orthant-tests [collective]", "-n 2 orthant-tests [finalize]")));
  CAPTURE(result.standard_output, result.standard_error);
  CHECK(result.exit_code == 0);
}

TEST_CASE("commands that are not distributed print once", "[ranks]") {
  const auto directory = test::make_temporary_directory();
  write_file(directory / "signal.csv", "1\n2\n");
  const std::string arguments = GENERATE("simulate nbody --preset kepler --json", "fft signal.csv --json");
  CHECK(run_shell_command(make_mpi_command(2, arguments), directory).parse_json().is_object());
}

TEST_CASE("a launcher that cannot connect the ranks is an error, and a Slurm shell is not", "[ranks]") {
  const auto run_with = [](std::string_view environment) {
    return run_shell_command(fmt::format("{} orthant integrate x --over x=0:1 --backend cpu", environment));
  };
  CHECK(run_with("SLURM_STEP_NUM_TASKS=4 SLURM_PROCID=0").exit_code == 0);
  CHECK_THAT(run_with("SLURM_STEP_NUM_TASKS=4 SLURM_PROCID=1").standard_error, ORTHANT_CONTAINS("--mpi=pmix"));
  CHECK_THAT(run_with("OMPI_MCA_ess_singleton_isolated=1 OMPI_MCA_pml=ob1 OMPI_MCA_btl=self PMI_SIZE=2 PMI_RANK=0")
                 .standard_error,
             ORTHANT_CONTAINS("cannot connect them"));
}

TEST_CASE("regions of a portable back end are distributed across ranks", "[ranks]") {
  if (run_shell_command("orthant devices | grep 'kokkos: unavailable'").exit_code == 0) return;
  std::string arguments = fmt::format("{} --method cubature --rule adaptive --rel 1e-9", kCornerPeakArguments);
  const auto record =
      run_shell_command(make_mpi_command(2, arguments.replace(arguments.find("cpu"), 3, "kokkos"))).parse_json();
  CHECK(record["backend"] == "kokkos");
  CHECK_THAT(record["value"][0].get<double>(), WithinRel(kCornerPeakIntegral, 1e-9));
}

TEST_CASE("a sweep distributed across ranks is bitwise identical to a single-process sweep", "[ranks]") {
  constexpr std::string_view kSweepArguments =
      "integrate 'exp(-a*x*y)' --over x=0:1 --over y=0:1 --sweep a=1:9:40 --method vegas --rel 1e-4 --backend cpu "
      "--threads 1 --json";
  const auto single_process = run_shell_command(fmt::format("orthant {}", kSweepArguments)).parse_json()["sweep"];
  const auto distributed = run_shell_command(make_mpi_command(3, kSweepArguments)).parse_json()["sweep"];
  REQUIRE(distributed.size() == 40);
  for (std::size_t k = 0; k < 40; ++k) CHECK(distributed[k]["value"] == single_process[k]["value"]);
}

TEST_CASE("a checkpoint resumes bitwise identically with the same rank count, and correctly with a different one",
          "[ranks]") {
  const std::string arguments = fmt::format("{} --method {}", kCornerPeakArguments,
                                            GENERATE("cubature --rule adaptive --rel 1e-13", "vegas --rel 1e-6"));
  const auto uninterrupted =
      run_shell_command(make_mpi_command(2, arguments + " --checkpoint a --max-evals 1e7")).parse_json();
  const std::filesystem::path directory = test::make_temporary_directory();
  // --max-time stops the run without affecting its decisions. A loaded machine needs longer for the first step.
  for (double time_limit = 0.004; time_limit < 60; time_limit *= 2) {
    const std::string limits = fmt::format(" --checkpoint b --max-evals 1e7 --max-time {}", time_limit);
    if (run_shell_command(make_mpi_command(2, arguments + limits), directory).parse_json()["evaluations"] > 0) break;
  }
  std::filesystem::copy_file(directory / "b", directory / "c");
  const auto resumed_on_two_ranks =
      run_shell_command(make_mpi_command(2, arguments + " --checkpoint b --max-evals 1e7"), directory).parse_json();
  CHECK(resumed_on_two_ranks["resumed_evaluations"] > 0);
  CHECK(resumed_on_two_ranks["value"] == uninterrupted["value"]);
  const auto resumed_on_three_ranks =
      run_shell_command(make_mpi_command(3, arguments + " --checkpoint c --max-evals 1e7"), directory).parse_json();
  CHECK_THAT(resumed_on_three_ranks["value"][0].get<double>(),
             WithinAbs(kCornerPeakIntegral, 2 * resumed_on_three_ranks["error"][0].get<double>()));
}

TEST_CASE("an error on one rank terminates the job with a message", "[ranks]") {
  const auto undefined_record =
      run_shell_command(
          make_mpi_command(2, "integrate 'sqrt(sin(99*x*y)+0.99999)' --over x=0:1 --over y=0:1 --method vegas --json"))
          .parse_json();
  CHECK(undefined_record["status"] == "undefined");

  const std::string command_prefix = "orthant integrate 'exp(a*x*y)' --over x=0:1 --over y=0:1 --param a=";
  const test::CommandResult mismatch_result = run_per_rank_commands(command_prefix + "1", command_prefix + "2");
  CHECK(mismatch_result.exit_code == 3);
  CHECK_THAT(mismatch_result.standard_error, ORTHANT_CONTAINS("diverged"));
  const test::CommandResult invalid_input_result = run_per_rank_commands(command_prefix + "1", command_prefix + "oops");
  CHECK(invalid_input_result.exit_code == 2);
  CHECK_THAT(invalid_input_result.standard_error, ORTHANT_CONTAINS("rank 1"));
}

TEST_CASE("a run resumes from its checkpoint after a rank is killed", "[ranks]") {
  const std::filesystem::path directory = test::make_temporary_directory();
  const std::string arguments =
      fmt::format("{} --method vegas --checkpoint c --checkpoint-every 0", kCornerPeakArguments);
  write_file(
      directory / "kill_after_checkpoint",
      fmt::format("(while [ ! -s c ]; do sleep 0.1; done; sleep 0.3; kill -9 $$) &\nexec orthant {} --rel 1e-15\n",
                  arguments));
  const test::CommandResult killed =
      run_per_rank_commands("orthant " + arguments + " --rel 1e-15", "sh kill_after_checkpoint", directory);
  CHECK(killed.exit_code == 137);
  const auto resumed = run_shell_command(fmt::format("orthant {} --rel 1e-4", arguments), directory).parse_json();
  CHECK(resumed.contains("resumed_evaluations"));
  CHECK_THAT(resumed["value"][0].get<double>(), WithinRel(kCornerPeakIntegral, 2e-4));
}
