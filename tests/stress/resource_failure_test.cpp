// Tests resource failures: the disk, the kernel cache and GPU memory.
#include <sys/wait.h>
#include <unistd.h>

#include "backends/cuda/compiler.hpp"
#include "orthant/orthant.hpp"
#include "support/executors.hpp"
#include "support/shell.hpp"

using namespace orthant;

TEST_CASE("a full disk leaves the existing file intact, and the result is still printed", "[stress]") {
  const auto [command, expected_fragment] = GENERATE(table<std::string, std::string>(
      {{"integrate x --over x=0:1 --events 1000 --events-file kept.csv", "0.5"},
       {"simulate nbody --preset kepler --series kept.csv", "return_error"},
       {"simulate cascade --set particles=2000 --set time=0.1 --state kept.csv", "energy_drift"}}));
  const auto directory = test::make_temporary_directory();
  write_file(directory / "kept.csv", "old");
  const test::CommandResult command_result =
      test::run_shell_command("ulimit -f 8; orthant " + command + " --backend cpu", directory);
  CHECK(command_result.exit_code == 3);
  CHECK_THAT(command_result.standard_output, ORTHANT_CONTAINS(expected_fragment));
  CHECK_THAT(command_result.standard_error, ORTHANT_CONTAINS("cannot write kept.csv"));
  CHECK(test::read_file(directory / "kept.csv") == "old");
  CHECK(test::run_shell_command("ls -A | grep tmp", directory).standard_output.empty());
}

TEST_CASE("a failed checkpoint write preserves the result and the previous checkpoint", "[stress]") {
  const auto directory = test::make_temporary_directory();
  const std::string command =
      "orthant integrate 'exp(x*y*z)' --over x=0:1 --over y=0:1 --over z=0:1 --method vegas --backend cpu --json "
      "--checkpoint c";
  REQUIRE(test::run_shell_command(command + " --rel 1e-3", directory).exit_code == 0);
  const std::string original_checkpoint = test::read_file(directory / "c");
  const test::CommandResult command_result =
      test::run_shell_command("ulimit -f 8; " + command + " --rel 1e-6 --checkpoint-every 1e-9", directory);
  CHECK(command_result.exit_code == 3);
  CHECK(test::read_file(directory / "c") == original_checkpoint);
  CHECK_THAT(command_result.standard_output + command_result.standard_error, ORTHANT_CONTAINS("cannot write"));
  CHECK_THAT(command_result.parse_json()["value"].get<double>(),
             WithinAbs(1.1464990725, command_result.parse_json()["error"].get<double>()));
}

TEST_CASE("two processes share a kernel cache", "[cuda]") {
  if (!test::has_nvrtc()) ORTHANT_SKIP("NVRTC is not installed");
  const auto directory = test::make_temporary_directory();
  const auto compile_and_verify_kernels = [&] {
    bool are_all_valid = true;
    for (int k = 0; k < 24; ++k) {
      const std::string name = fmt::format("kernel_{}_", k % 8);
      are_all_valid =
          are_all_valid &&
          cuda::compile_cached("extern \"C\" __global__ void " + name + "() {}", 90, directory).find(name) !=
              std::string::npos;
    }
    return are_all_valid;
  };
  const pid_t child_pid = fork();
  if (child_pid == 0) _exit(compile_and_verify_kernels() ? 0 : 1);
  CHECK(compile_and_verify_kernels());
  int wait_status = -1;
  waitpid(child_pid, &wait_status, 0);
  CHECK(wait_status == 0);
  CHECK(std::distance(std::filesystem::directory_iterator(directory), {}) == 8);
}

TEST_CASE("low GPU memory gives an error message or keeps the estimate", "[gpu][alone]") {
  if (!devices().at(1).is_available) ORTHANT_SKIP("no GPU is available");
  const Problem memory_intensive_problem{
      "sin(9*x*y)+cos(7*z*w+x)<0.3",
      {"x=0:1", "y=0:1", "z=0:1", "w=0:1"},
      {},
      {},
      {.method = "cubature", .backend = "cuda", .rel = 1e-12, .max_evals = 20'000'000'000, .max_memory = 1ULL << 36}};
  {
    const cuda::Buffer reserved_memory(cuda::Device::get_memory_info().first - (400 << 20),
                                       cuda::Buffer::Location::kDevice);
    const Result result = integrate(memory_intensive_problem);
    CHECK((result.status == Status::kMemoryLimit || result.status == Status::kEvaluationLimit));
    CHECK(result.error.value() < 0.1 * result.value.value());
    CHECK_THROWS_WITH(simulate({"cascade", "", {{"particles", "1e7"}}, "cuda"}),
                      ORTHANT_CONTAINS("not enough memory on the GPU"));
    std::vector<std::complex<double>> data(1 << 25);
    CHECK_THROWS_WITH(Fft<double>({1024}, {.batch = 1 << 15, .backend = "cuda"}).forward(data),
                      ORTHANT_CONTAINS("memory"));
  }
  CHECK_THAT(integrate({"x", {"x=0:1"}, {}, {}, {.backend = "cuda"}}).value.value(), WithinRel(0.5, 1e-9));
}
