// Measures the throughput of the simulations. All benchmarks run by default.
//   orthant-dynamics-bench cpu|cuda [flow] [solves] [nbody] [scan] [cascade]
#include <fmt/format.h>

#include <algorithm>

#include "dynamics/nbody/forces.hpp"
#include "kernels/guiding_centre.h"
#include "orthant/simulate.hpp"
#include "primitives/random.hpp"
#include "support/dense_solve.h"
#include "support/suite.hpp"

namespace {

using namespace orthant;
using namespace orthant::dynamics;

// Returns the median time of five calls to `work`, after one warm-up call.
double measure_median_seconds(const std::function<void()>& work) {
  work();
  std::array<double, 5> times{};
  for (double& time : times) {
    const Stopwatch stopwatch;
    work();
    time = stopwatch.get_elapsed_seconds();
  }
  std::ranges::sort(times);
  return times[2];
}

// Prints and returns the work per second over `step_count` complete steps, including their measurements, after 10
// warm-up steps.
double measure_rate(const Scenario& scenario, int step_count, double work_per_step) {
  Simulation simulation(scenario);
  for (int k = 0; k < 10; ++k) simulation.advance();
  const Stopwatch stopwatch;
  for (int k = 0; k < step_count; ++k) simulation.advance();
  const double rate = work_per_step * step_count / stopwatch.get_elapsed_seconds();
  const SimulationResult result = simulation.get_result();
  fmt::print("{:.3g} {} per second: {}{}\n   ", rate, result.work_unit, format_simulation_command(scenario),
             scenario.threads == 1 ? " --threads 1" : "");
  for (const KernelTiming& kernel : result.kernels)
    fmt::print(" {} {:.3g} ms", kernel.name, 1e3 * kernel.seconds / static_cast<double>(result.completed_step_count));
  fmt::print("\n");
  return rate;
}

void benchmark_flow(Executor& executor) {
  const std::string nodes_per_axis = executor.is_gpu() ? "256" : "64";
  measure_rate(
      {"guiding-center",
       "drift-3d",
       {{"nx", nodes_per_axis}, {"ny", nodes_per_axis}, {"nz", nodes_per_axis}, {"epsilon", "0.1"}, {"dt", "0.05"}},
       executor.get_backend_name()},
      40, std::pow(std::stod(nodes_per_axis), 3));
  measure_rate({"guiding-center", "vortices", {}, executor.get_backend_name()}, 100, 256 * 256);
  if (!executor.is_gpu()) return;
  const cuda::KernelRequirements resources =
      executor.get_kernel("trace", "items", Executor::make_kernel_source<TraceCharacteristics<3>>).requirements;
  fmt::print("the tracing kernel has {} registers and {} bytes of local memory\n", resources.registers_per_thread,
             resources.local_bytes_per_thread);
}

template <bool kUseSplitSolver>
double measure_solve_rate(Executor& executor) {
  constexpr int kChainLength = 200;
  const std::size_t chain_count = executor.is_gpu() ? 1 << 20 : 1 << 11;
  const Array<double> out = executor.make_array<double>(chain_count);
  if (!executor.is_gpu()) {
    return static_cast<double>(chain_count) * kChainLength / measure_median_seconds([&] {
             for (std::size_t i = 0; i < chain_count; ++i)
               out.data()[i] = run_solve_chain<kUseSplitSolver>(1e-6 * static_cast<double>(i), kChainLength);
           });
  }
  const std::string header = test::read_file(test::get_source_path("tests/support/dense_solve.h"));
  const std::string text = fmt::format(
      "{}\nextern \"C\" __global__ void solves(double* out, int count) {{ const int i = blockIdx.x * 128 + "
      "threadIdx.x; "
      "out[i] = orthant::dynamics::run_solve_chain<{}>(1e-6 * i, count); }}",
      header, kUseSplitSolver);
  const cuda::Kernel& kernel = executor.get_kernel(text, "solves", [&] { return cuda::KernelSource{text, 128}; });
  return static_cast<double>(chain_count) * kChainLength / measure_median_seconds([&] {
           executor.launch("solves", kernel, {chain_count / 128, 1}, 0, out.data(), kChainLength);
         });
}

void benchmark_solves(Executor& executor) {
  const double split_rate = measure_solve_rate<true>(executor);
  const double dense_rate = measure_solve_rate<false>(executor);
  fmt::print("{:.3g} split solves per second, and {:.3g} by 9x9 elimination: {:.1f} times\n", split_rate, dense_rate,
             split_rate / dense_rate);
}

template <class Real>
std::vector<Vec4<Real>> make_random_bodies(u32 body_count) {
  Random random(1, 0);
  const auto sample_real = [&] { return static_cast<Real>(random.draw_uniform()); };
  std::vector<Vec4<Real>> bodies(body_count);
  for (Vec4<Real>& body : bodies) body = {sample_real(), sample_real(), sample_real(), sample_real()};
  return bodies;
}

template <class Real>
double measure_interaction_rate(Executor& executor, u32 body_count, Tiling tiling) {
  const Array<Vec4<Real>> bodies = executor.make_array_from(make_random_bodies<Real>(body_count));
  const Array<Vec4<Real>> out = executor.make_array<Vec4<Real>>(body_count);
  ForceEvaluator<Real> force_evaluator(executor, body_count, 0.01, tiling);
  return 1.0 * body_count * body_count / measure_median_seconds([&] {
           force_evaluator.compute_accelerations(bodies.data(), out.data(), ExtraSum::kNone);
         });
}

template <class Real>
void compare_with_scalar_loop(Executor& single_thread_executor) {
  constexpr u32 kBodyCount = 4096;
  const std::vector<Vec4<Real>> bodies = make_random_bodies<Real>(kBodyCount);
  std::vector<Vec4<Real>> out(kBodyCount);
  const double scalar_rate =
      1.0 * kBodyCount * kBodyCount / measure_median_seconds([&] {
        for (u32 i = 0; i < kBodyCount; ++i) {
          Vec4<Real> sum{};
          for (const Vec4<Real>& source : bodies) {
            const Vec4<Real> d = {source.x - bodies[i].x, source.y - bodies[i].y, source.z - bodies[i].z,
                                  static_cast<Real>(1e-4)};
            const Real r2 = d.x * d.x + d.y * d.y + d.z * d.z + d.w;
            const Real force_factor = source.w / (r2 * std::sqrt(r2));
            sum = {sum.x + force_factor * d.x, sum.y + force_factor * d.y, sum.z + force_factor * d.z, 0};
          }
          out[i] = sum;
        }
      });
  const double simd_rate = measure_interaction_rate<Real>(single_thread_executor, kBodyCount, {});
  fmt::print("one core, {} bytes: {:.3g} interactions per second, and {:.3g} in a scalar loop: {:.1f} times\n",
             sizeof(Real), simd_rate, scalar_rate, simd_rate / scalar_rate);
}

void benchmark_nbody(Executor& executor) {
  const int body_count = executor.is_gpu() ? 262144 : 8192;
  for (const char* precision : {"single", "double"})
    measure_rate({"nbody",
                  "plummer",
                  {{"bodies", std::to_string(body_count)}, {"precision", precision}},
                  executor.get_backend_name()},
                 10, 1.0 * body_count * body_count);
  Executor single_thread_executor(Executor::Kind::kCpu, 1, executor.get_statistics());
  compare_with_scalar_loop<float>(single_thread_executor);
  compare_with_scalar_loop<double>(single_thread_executor);
}

void scan_tilings(Executor& executor) {
  constexpr u32 kBodyCount = 131072;
  if (!executor.is_gpu()) return;
  fmt::print(
      "1e12 interactions per second at {} bodies, single / double\n  block  tile 64       256           1024          "
      "4096\n",
      kBodyCount);
  for (const u32 block_size : {64, 128, 256, 512}) {
    fmt::print("  {:5}", block_size);
    for (const u32 tile_size : {64, 256, 1024, 4096}) {
      try {
        fmt::print("  {:5.2f} / {:4.2f}",
                   1e-12 * measure_interaction_rate<float>(executor, kBodyCount, {tile_size, block_size}),
                   1e-12 * measure_interaction_rate<double>(executor, kBodyCount, {tile_size, block_size}));
      } catch (const MachineError&) {
        fmt::print("  {:12}", "rejected");
      }
    }
    fmt::print("\n");
  }
}

void benchmark_cascade(Executor& executor) {
  Scenario scenario{"cascade", "cuba-box", {{"particles", "1e7"}}, executor.get_backend_name()};
  const double rate = measure_rate(scenario, executor.is_gpu() ? 100 : 3, 1e7);
  if (!executor.is_gpu()) return;
  measure_rate({"cascade", "cuba-box", {{"particles", "1e7"}, {"across", "200"}}, "cuda"}, 100, 1e7);
  measure_rate({"cascade", "riemann", {{"particles", "1e7"}}, "cuda"}, 100, 1e7);
  const std::size_t free_bytes = cuda::Device::get_memory_info().first;
  {
    const Simulation simulation(scenario);
    fmt::print("{:.0f} bytes per particle\n",
               static_cast<double>(free_bytes - cuda::Device::get_memory_info().first) / 1e7);
  }
  measure_rate({"cascade", "cuba-box", {{"particles", "1e8"}}, "cuda"}, 20, 1e8);
  scenario.backend = "cpu";
  scenario.threads = 1;
  fmt::print("the GPU is {:.0f} times as fast as one core\n", rate / measure_rate(scenario, 3, 1e7));
}

}  // namespace

int main(int argc, char** argv) try {
  std::vector<std::string> arguments(argv + 1, argv + argc);
  std::erase(arguments, "cpu");
  RunStatistics statistics;
  Executor executor(std::erase(arguments, "cuda") > 0 ? Executor::Kind::kCuda : Executor::Kind::kCpu, 0, statistics);
  fmt::print("{}\n", executor.get_device_name());
  for (const auto& [name, run] : {std::pair("flow", &benchmark_flow),
                                  {"solves", benchmark_solves},
                                  {"nbody", benchmark_nbody},
                                  {"scan", scan_tilings},
                                  {"cascade", benchmark_cascade}}) {
    if (arguments.empty() || std::ranges::count(arguments, name) > 0) run(executor);
    std::fflush(stdout);
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
