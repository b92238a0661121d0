// The compiled and the interpreted CUDA kernels. These tests need a GPU, or the stand-in driver and compiler.
#include <fmt/core.h>

#include <numeric>
#include <random>

#include "methods/cubature/rules.hpp"
#include "methods/qmc/digital_net.hpp"
#include "methods/sampling.hpp"
#include "primitives/cpu/cpu_backend.hpp"
#include "primitives/cuda/cuda_backend.hpp"
#include "problem/model.hpp"
#include "support/catch.hpp"
#include "support/suite.hpp"

using namespace orthant;

namespace {

// Sets ORTHANT_CUDA_KERNELS for its lifetime.
class KernelKindScope {
 public:
  explicit KernelKindScope(const char* kind) {
    if (const char* previous = std::getenv(kVariable)) previous_kind_ = previous;
    setenv(kVariable, kind, 1);
  }
  ~KernelKindScope() { setenv(kVariable, previous_kind_.c_str(), 1); }

 private:
  static constexpr const char* kVariable = "ORTHANT_CUDA_KERNELS";
  std::string previous_kind_;
};

SamplePlan make_grid_plan(int dimension, Periodization periodization) {
  SamplePlan plan = make_sample_plan(dimension, 3, 1, periodization);
  plan.layout.point_bits = 10;
  for (int k = 0; has_grid(periodization) && k < dimension * kGridBinCount; ++k)
    plan.grid.push_back({op::square(k % kGridBinCount / 64.0), k % kGridBinCount / 2048.0, 1 / 4096.0, 0});
  std::vector<int> ranks(dimension);
  std::iota(ranks.begin(), ranks.end(), 0);
  if (is_net(periodization)) plan.net = make_scrambled_net(ranks, 3, 1);
  return plan;
}

// Returns the numbers that the sampling kernel computes with each periodization.
std::vector<double> run_sampling_kernel(Backend& backend, const std::shared_ptr<Integrand>& integrand,
                                        bool is_single_precision) {
  std::vector<double> numbers;
  for (const Periodization periodization :
       {Periodization::kTentGrid, Periodization::kKorobov3, Periodization::kNetGrid}) {
    if (integrand->get_dimension() > 3 && periodization != Periodization::kTentGrid) continue;
    SamplePlan plan = make_grid_plan(integrand->get_dimension(), periodization);
    plan.layout.is_single_precision = is_single_precision;
    std::vector<TaskSums> sums(5 * integrand->get_output_count());
    backend.make_sampling_kernel(integrand, periodization)->run(plan, 0, sums, {});
    for (const TaskSums& task : sums) numbers.insert(numbers.end(), {task.sum, task.abs_sum, task.max_abs_value});
  }
  return numbers;
}

std::vector<double> run_rule_kernel(Backend& backend, const std::shared_ptr<Integrand>& integrand) {
  const auto store = backend.make_region_store(integrand, get_embedded_rule(3));
  REQUIRE(store->reserve(64));
  store->append({std::vector(6, 0.5), {}}, 0);
  for (u32 step = 1; step < 5; ++step) store->split({.min_bucket = 1}, store->size(), step);
  std::vector<double> numbers;
  for (const RegionSummary& summary : store->reduce_regions({})) numbers.push_back(summary.totals.value);
  return numbers;
}

std::vector<double> run_product_kernel(Backend& backend, const Model& model) {
  const auto program = std::make_shared<SplitProgram>(split_program(model.integrands, 3, 2));
  ProductGrid grid{{2, 3}, {0.2, 0.7, 0.1, 0.5, 0.8}, {0.5, 0.5, 0.3, 0.4, 0.3}, 40, {}};
  for (std::size_t k = 0; k < 40 * (program->inner.outputs.size() + 1); ++k)
    grid.inner_table.push_back(0.5 + 0.3 * std::sin(k));
  std::vector<double> numbers;
  for (const GridSums& sums : backend.make_tensor_product_kernel(program)->run(grid, 1, 5))
    numbers.insert(numbers.end(), {sums.sum, sums.abs_sum});
  return numbers;
}

// `compute` maps a back end to numbers.
template <class Compute>
void check_kernel_kinds(double tolerance, const Compute& compute) {
  const auto compute_with = [&](const char* kind) {
    const KernelKindScope scope(kind);
    RunStatistics statistics;
    const std::vector<double> numbers = compute(*make_cuda_backend(statistics));
    CHECK(std::ranges::any_of(statistics.kernel_timings, [](const KernelTiming& timing) {
            return timing.name.ends_with("interpreted");
          }) == (kind == std::string_view("interpreted")));
    return numbers;
  };
  const std::vector<double> compiled = compute_with("compiled");
  CHECK(compute_with("interpreted") == compiled);
  RunStatistics statistics;
  const std::vector<double> expected = compute(*make_cpu_backend(1, statistics));
  REQUIRE(compiled.size() == expected.size());
  for (std::size_t i = 0; i < expected.size(); ++i)
    CHECK_THAT(compiled[i], WithinAbs(expected[i], tolerance * (1 + std::abs(expected[i]))));
}

Model make_cube_model(const std::string& formula, int dimension) {
  return build_model({.integrand = formula,
                      .over = {fmt::format("x[1..{}]=0:1", dimension)},
                      .parameters = {{"a", 0.7}},
                      .tables = {"t=volume-element.csv"},
                      .base_directory = test::get_source_path("resources/examples")});
}

std::shared_ptr<Integrand> make_cube_integrand(const Model& model) {
  return std::make_shared<Integrand>(Integrand{compile(model.integrands, model.get_dimension()), {}});
}

}  // namespace

#define ORTHANT_SKIP_IF_GPU_UNAVAILABLE() \
  if (!get_cuda_report().is_available) ORTHANT_SKIP("no GPU is available")

TEST_CASE("compiled and interpreted kernels give the same bits, and match the CPU", "[kernels]") {
  ORTHANT_SKIP_IF_GPU_UNAVAILABLE();
  const Model model = make_cube_model(
      "[exp(-a*x[1]*x[2]-x[3]^2)/(0.3+x[1]-x[2]*x[3]/9), "
      "(x[1]<x[3]+1)*(1+x[2])^a*cos(7*x[1]*x[3])-t.dv.cubic(0.1+x[2]/3)*x[1]/999]",
      3);
  const auto integrand = make_cube_integrand(model);
  check_kernel_kinds(1e-12, [&](Backend& backend) { return run_sampling_kernel(backend, integrand, false); });
  check_kernel_kinds(1e-4, [&](Backend& backend) { return run_sampling_kernel(backend, integrand, true); });
  check_kernel_kinds(1e-12, [&](Backend& backend) { return run_rule_kernel(backend, integrand); });
  check_kernel_kinds(1e-12, [&](Backend& backend) { return run_product_kernel(backend, model); });
}

TEST_CASE("the kernels agree with loops, overflows and many dimensions", "[kernels]") {
  ORTHANT_SKIP_IF_GPU_UNAVAILABLE();
  const auto with_loop =
      make_cube_integrand(make_cube_model("sum(i,1,200,1/(i+a*x[1]*x[70]))*sum(i,1,70,x[i]*x[71-i]/i)", 70));
  check_kernel_kinds(1e-12, [&](Backend& backend) { return run_sampling_kernel(backend, with_loop, false); });
  const auto with_overflow = make_cube_integrand(make_cube_model("(2+x[2]*exp(900*x[1]))/(1+exp(900*x[1]))+x[3]*a", 3));
  check_kernel_kinds(1e-11, [&](Backend& backend) { return run_sampling_kernel(backend, with_overflow, false); });
  check_kernel_kinds(1e-11, [&](Backend& backend) { return run_rule_kernel(backend, with_overflow); });
}

TEST_CASE("a new formula starts in the interpreter, and its compiled kernel takes over with the same bits",
          "[kernels]") {
  ORTHANT_SKIP_IF_GPU_UNAVAILABLE();
  // The constant keeps the kernel out of every cache.
  const auto integrand =
      make_cube_integrand(make_cube_model(fmt::format("sin(x[1]*x[2]+x[3]/{})", std::random_device()() + 1.5), 3));
  SamplePlan plan = make_grid_plan(3, Periodization::kTentGrid);
  RunStatistics statistics;
  const auto backend = make_cuda_backend(statistics);
  const auto compute_sum = [&](SamplingKernel& kernel) { return kernel.summarize(plan, 0, 256, 1, {}).encode(); };
  const KernelKindScope interpreted_scope("interpreted");
  const std::vector<double> expected = compute_sum(*backend->make_sampling_kernel(integrand, Periodization::kTentGrid));
  const KernelKindScope default_scope("");
  const auto kernel = backend->make_sampling_kernel(integrand, Periodization::kTentGrid);
  statistics.kernel_timings.clear();
  int mismatch_count = 0;
  while (statistics.kernel_timings.size() < 2) mismatch_count += compute_sum(*kernel) == expected ? 0 : 1;
  CHECK(mismatch_count == 0);
  CHECK(statistics.kernel_timings[0].name == "sample, interpreted");
  CHECK(statistics.kernel_timings[1].name == "sample");
}
