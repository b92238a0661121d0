// Tests of the CUDA back end on the stand-in driver in stub/, with a real NVRTC. The hidden cases need a process of
// their own, which the visible cases start.
#include <fmt/core.h>

#include <csignal>
#include <thread>

#include "backends/cuda/compiler.hpp"
#include "backends/cuda/device.hpp"
#include "orthant/orthant.hpp"
#include "primitives/cpu/cpu_backend.hpp"
#include "primitives/cuda/cuda_backend.hpp"
#include "primitives/migrating_backend.hpp"
#include "primitives/primitive_checks.hpp"
#include "support/catch.hpp"
#include "support/shell.hpp"

using namespace orthant;

namespace {

constexpr std::string_view kLongIntegration =
    "orthant integrate 'abs(sin(9*x*y)-0.3*y)' --over x=0:1 --over y=0:1 --rel 1e-15 --threads 1 --json";

// `settings` are assignments without the prefix ORTHANT_STUB_. The kernel cache is in `directory`.
test::CommandResult run_on_stub(const std::vector<std::string>& settings, std::string_view command,
                                const std::filesystem::path& directory = test::make_temporary_directory()) {
  std::string environment =
      fmt::format("LD_PRELOAD='{}/../stub/libcuda.so.1' ASAN_OPTIONS=verify_asan_link_order=0 XDG_CACHE_HOME=\"$PWD\"",
                  std::filesystem::path(ORTHANT_PROGRAM).parent_path().string());
  for (const std::string& setting : settings) environment += " ORTHANT_STUB_" + setting;
  return test::run_shell_command(fmt::format("timeout -s KILL 200 env {} {}", environment, command), directory);
}

void check_hidden_case(const std::vector<std::string>& settings, std::string_view tag) {
  const test::CommandResult result = run_on_stub(settings, fmt::format("orthant-tests '{}'", tag));
  CAPTURE(result.standard_output, result.standard_error);
  CHECK(result.exit_code == 0);
  CHECK_THAT(result.standard_output, ORTHANT_CONTAINS("All tests passed"));
}

}  // namespace

#define ORTHANT_SKIP_IF_NVRTC_UNAVAILABLE() \
  if (!test::has_nvrtc()) ORTHANT_SKIP("NVRTC is not installed")

TEST_CASE("a GPU that is reported as available has a compiler", "[stub]") {
  ORTHANT_SKIP_IF_NVRTC_UNAVAILABLE();
  const int architecture = GENERATE(70, 75, 89, 120, 135);
  CAPTURE(architecture);
  const std::string setting = fmt::format("ARCHITECTURE={}", architecture);
  const std::string report = run_on_stub({setting}, "orthant devices").standard_output;
  if (report.find("cuda: Stub GPU") == std::string::npos) {
    CHECK(architecture == 70);
    CHECK_THAT(report, ORTHANT_CONTAINS("install NVRTC 12"));
    return;
  }
  if (architecture == 135) CHECK_THAT(report, ORTHANT_CONTAINS("compiling for compute_"));
  check_hidden_case({setting}, "[stub-context]");
}

TEST_CASE("with an unusable GPU, integrate and simulate name the remedy and use the CPU", "[stub]") {
  const std::vector<std::string> settings = {"DRIVER_VERSION=11080"};
  const std::string remedy = "install a driver for CUDA 12";
  CHECK_THAT(run_on_stub(settings, "orthant devices").standard_output, ORTHANT_CONTAINS(remedy));
  for (const std::string& command :
       {fmt::format("{} --max-time 1", kLongIntegration),
        fmt::format("{} --max-evals 1e4 --checkpoint c", kLongIntegration),
        std::string("orthant simulate nbody --set bodies=64 --set steps=2 --verify --json")}) {
    CAPTURE(command);
    const auto record = run_on_stub(settings, command).parse_json();
    CHECK(record["backend"] == "cpu");
    CHECK_THAT(record["warnings"].dump(), ORTHANT_CONTAINS(remedy));
  }
  CHECK(run_on_stub(settings, "orthant integrate x --over x=0:1 --backend cuda").exit_code == 3);
}

TEST_CASE("a run continues on the CPU after a driver error", "[stub]") {
  ORTHANT_SKIP_IF_NVRTC_UNAVAILABLE();
  check_hidden_case({GENERATE("FAIL=cuLaunchKernel", "FAIL=cuMemAlloc_v2", "FAIL=cuModuleLoadData")}, "[stub-error]");
}

TEST_CASE("a run with a failing GPU gives the right value", "[.][stub-error]") {
  for (const char* method : {"vegas", "cubature"}) {
    const Problem problem{"abs(x-y-y^3)^0.7*(1+sin(30*x+17*y)*sin(2*pi*z))",
                          {"x=0:1", "y=0:1", "z=0:1"},
                          {},
                          {},
                          {.method = method, .rel = 1e-15, .max_time = 150, .threads = 1}};
    const auto has_no_gpu_warning = [](const Result& result) {
      return std::ranges::none_of(
          result.warnings, [](const std::string& warning) { return warning.find("on the CPU") != std::string::npos; });
    };
    const Result result = integrate(problem, has_no_gpu_warning);
    CHECK(!has_no_gpu_warning(result));
    CHECK(result.backend == "cpu");
    const Result expected = integrate({"abs(x-y-y^3)^0.7", {"x=0:1", "y=0:1"}, {}, {}, {.backend = "cpu"}});
    CHECK_THAT(result.value.value(), WithinAbs(expected.value.value(), 2 * result.error.value() + 1e-6));
  }
}

TEST_CASE("the time limit holds while the driver starts or a kernel loads", "[stub]") {
  ORTHANT_SKIP_IF_NVRTC_UNAVAILABLE();
  const std::string setting = GENERATE("BLOCK=cuInit", "BLOCK=cuModuleLoadData");
  CAPTURE(setting);
  CHECK(run_on_stub({setting}, "orthant simulate cascade --set particles=2000 --backend cuda --max-time 0.2 --json")
            .parse_json()["status"] == "stopped");
  CHECK(run_on_stub({setting}, fmt::format("{} --backend cuda --max-time 0.2", kLongIntegration)).exit_code == 1);
}

TEST_CASE("a cached kernel that the driver refuses is replaced", "[stub]") {
  ORTHANT_SKIP_IF_NVRTC_UNAVAILABLE();
  const auto directory = test::make_temporary_directory();
  const auto run_and_get_write_time = [&](const std::vector<std::string>& settings) {
    REQUIRE(run_on_stub(settings, "orthant-tests [stub-context]", directory).exit_code == 0);
    return std::filesystem::directory_iterator(directory / "orthant/kernels")->last_write_time();
  };
  const auto write_time = run_and_get_write_time({});
  CHECK(run_and_get_write_time({}) == write_time);
  CHECK(run_and_get_write_time({"FAIL=cuModuleLoadData", "FAIL_COUNT=1"}) > write_time);
}

TEST_CASE("the host program's CUDA context stays current", "[.][stub-context]") {
  int host_context = 0;
  cuda::get_driver().push_context(&host_context);
  {
    RunStatistics statistics;
    const auto backend = make_cuda_backend(statistics);
    const auto evaluator = backend->make_batch_evaluator(test::make_integrand("x*y"));
    evaluator->evaluate(*evaluator->make_buffer(2), *evaluator->make_buffer(1));
  }
  cuda::Handle current_context = nullptr;
  cuda::get_driver().pop_context(&current_context);
  CHECK(current_context == &host_context);
}

TEST_CASE("steps are smaller on a GPU with a low FP64 rate and a display", "[stub]") {
  ORTHANT_SKIP_IF_NVRTC_UNAVAILABLE();
  check_hidden_case({"FP64_RATIO=64", "WATCHDOG=1"}, "[stub-granularity]");
}

TEST_CASE("the step cost follows the device attributes", "[.][stub-granularity]") {
  RunStatistics statistics;
  cuda::DeviceLimits server_limits = cuda::Device::get_current().get_limits();
  server_limits.single_to_double_ratio = 2;
  server_limits.has_watchdog = false;
  CHECK(make_cuda_backend(statistics)->get_granularity().max_step_cost ==
        cuda::get_max_launch_cost(server_limits, true) / 32 / 4);
}

TEST_CASE("a program can return from main during a background compilation", "[stub]") {
  ORTHANT_SKIP_IF_NVRTC_UNAVAILABLE();
  const auto directory = test::make_temporary_directory();
  CHECK(run_on_stub({}, "orthant-tests [stub-exit]", directory).exit_code == 0);
  CHECK(!std::filesystem::is_empty(directory / "orthant/kernels"));
}

TEST_CASE("a migration starts and is abandoned", "[.][stub-exit]") {
  RunStatistics statistics;
  std::array<double, 1> value{};
  make_migrating_backend(make_cpu_backend(1, statistics), make_cuda_backend, statistics, 0)
      ->make_batch_evaluator(test::make_integrand("besselj(x, y)"))
      ->evaluate(std::array{0.0, 0.0}, value);
  CHECK(value[0] == 1);
  std::this_thread::sleep_for(std::chrono::milliseconds(60));  // The compiler starts meanwhile.
}

TEST_CASE("signals during a compilation reach the program's handlers", "[stub]") {
  ORTHANT_SKIP_IF_NVRTC_UNAVAILABLE();
  check_hidden_case({}, "[stub-signals]");
}

TEST_CASE("the first compilation runs under a stream of signals", "[.][stub-signals]") {
  static std::atomic<int> handled_count = 0;
  struct sigaction action{};
  action.sa_sigaction = [](int, siginfo_t*, void*) { ++handled_count; };
  action.sa_flags = SA_SIGINFO;
  for (const int signal_number : {SIGINT, SIGTERM}) sigaction(signal_number, &action, nullptr);
  int raised_count = 0;
  {
    const std::jthread sender([&](const std::stop_token& stop_token) {
      for (; !stop_token.stop_requested(); std::this_thread::sleep_for(std::chrono::milliseconds(1)))
        std::raise(++raised_count % 2 == 0 ? SIGINT : SIGTERM);
    });
    cuda::compile("__global__ void kernel(double* x) { *x = sin(*x); }", 90);
  }
  CHECK(handled_count == raised_count);
  sigaction(SIGINT, nullptr, &action);
  CHECK((action.sa_flags & SA_SIGINFO) != 0);
}
