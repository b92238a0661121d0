// Compares single with double precision: orthant-precision BACKEND [PROBLEM_COUNT]. It prints the ratio of their
// evaluation rates on the benchmark suite or, with a count, how many error bars hold in single precision.
#include <cstdio>

#include "methods/sampling.hpp"
#include "methods/vegas/grid.hpp"
#include "methods/vegas/vegas.hpp"
#include "orthant/orthant.hpp"
#include "support/suite.hpp"

namespace {

using namespace orthant;

// Returns the best evaluation rate of several launches of the sampling kernel, in double and in single precision.
std::array<double, 2> measure_rates(const Problem& problem, const std::string& backend_name, bool is_vegas) {
  const Model model = build_model(problem);
  TransformSet transforms(model, 1);
  const TransformedIntegrand& transformed =
      is_vegas ? choose_vegas_transform(transforms) : transforms.get_product_transform();
  SamplePlan plan =
      make_sample_plan(model.get_dimension(), 1, 0, is_vegas ? Periodization::kTentGrid : Periodization::kTent);
  plan.layout.point_bits = backend_name == "cpu" ? 10 : 13;
  if (is_vegas) plan.grid = VegasGrid(transforms.get_analysis(), transformed).get_bins();
  RunStatistics statistics;
  const auto backend = open_backend({.backend = backend_name, .threads = 1}, statistics);
  const auto kernel = backend->make_sampling_kernel(transformed.integrand, plan.layout.periodization);
  const std::size_t task_count = backend_name == "cpu" ? 64 : 1 << 14;
  std::array<double, 2> rates{};
  for (int round = 0; round < 30; ++round) {
    plan.layout.is_single_precision = round % 2 == 1;
    const Stopwatch stopwatch;
    kernel->summarize(plan, 0, task_count, 1, {});
    rates[round % 2] = std::max(
        rates[round % 2], static_cast<double>(task_count << plan.layout.point_bits) / stopwatch.get_elapsed_seconds());
  }
  return rates;
}

void compare_rates(const std::string& backend, const std::string& method) {
  const std::vector<test::ReferenceIntegral> references = test::load_benchmarks();
  double log_ratio_sum = 0;
  for (const test::ReferenceIntegral& reference : references) {
    const auto [double_rate, single_rate] = measure_rates(reference.problem, backend, method == "vegas");
    std::printf("%-6s %-18s %.2e a second in double; single is %.2fx\n", method.c_str(), reference.name.c_str(),
                double_rate, single_rate / double_rate);
    log_ratio_sum += std::log(single_rate / double_rate);
  }
  std::printf("%s: %.2fx in the geometric mean\n", method.c_str(),
              std::exp(log_ratio_sum / static_cast<double>(references.size())));
}

void count_error_bars(const std::string& backend, const std::string& method, int problem_count) {
  int bar_count = 0;
  int miss_count = 0;
  for (int k = 0; k < problem_count; ++k) {
    test::ReferenceIntegral reference =
        test::make_random_integral(k % test::kFamilyCount, 2 + k / test::kFamilyCount % 6, 24000 + k);
    reference.problem.settings = {.method = method,
                                  .backend = backend,
                                  .rel = std::pow(10, -3 - k % 5),
                                  .max_evals = 4'000'000,
                                  .threads = 1,
                                  .precision = "single"};
    const Result result = integrate(reference.problem);
    if (result.precision != "single" || !result.error) continue;
    ++bar_count;
    const double error_ratio = test::get_absolute_error(reference, result) / *result.error;
    if (error_ratio <= 1) continue;
    ++miss_count;
    std::printf("%s %s: the error is %.2f times its bar\n", method.c_str(), reference.name.c_str(), error_ratio);
  }
  std::printf("%s: %d of %d error bars in single precision held\n", method.c_str(), bar_count - miss_count, bar_count);
}

}  // namespace

int main(int argc, char** argv) try {
  setenv("ORTHANT_CUDA_KERNELS", "compiled", 0);
  const std::string backend = argc > 1 ? argv[1] : "cpu";
  for (const char* method : {"vegas", "qmc"}) {
    if (argc > 2) {
      count_error_bars(backend, method, std::stoi(argv[2]));
    } else {
      compare_rates(backend, method);
    }
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
