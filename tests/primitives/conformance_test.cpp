// Compares the back end named by ORTHANT_TEST_BACKEND with the CPU back end. CTest runs these tests once per back end
// and skips those that are unavailable.
#include <fmt/core.h>

#include <numeric>

#include "core/cancellation.hpp"
#include "methods/cubature/rules.hpp"
#include "methods/qmc/digital_net.hpp"
#include "methods/sampling.hpp"
#include "orthant/orthant.hpp"
#include "primitives/cpu/cpu_backend.hpp"
#include "primitives/primitive_checks.hpp"
#include "problem/model.hpp"
#include "support/catch.hpp"
#include "support/larger.hpp"
#include "support/suite.hpp"

using namespace orthant;

namespace {

std::string get_tested_backend_name() {
  const char* name = std::getenv("ORTHANT_TEST_BACKEND");
  return name == nullptr ? "kokkos" : name;
}

const DeviceReport& get_device_report() {
  static const std::vector<DeviceReport> device_reports = devices();
  return *std::ranges::find(device_reports, get_tested_backend_name(), &DeviceReport::backend);
}

#define ORTHANT_SKIP_IF_BACKEND_UNAVAILABLE() \
  if (!get_device_report().is_available) ORTHANT_SKIP(get_device_report().unavailable_reason.c_str())

Result integrate_on_backend(Problem problem, Settings settings) {
  settings.backend = get_tested_backend_name();
  problem.settings = std::move(settings);
  return integrate(problem);
}

// Holds the tested and CPU back ends, and integrands on the unit cube that include a constant, a duplicate and an input
// variable.
struct KernelFixture {
  RunStatistics statistics;
  std::unique_ptr<Backend> tested_backend = open_backend({.backend = get_tested_backend_name()}, statistics);
  std::unique_ptr<Backend> cpu_backend = make_cpu_backend(1, statistics);
  Model model = build_model({"[f, 2, f, y, sum(i,1,130,x/(i+sum(j,1,129,y*j/(j+i*z))))]",
                             {"x=0:1", "y=0:1", "z=0:1"},
                             {"f=1/(0.02+x+2*y*y+3.3*z)"}});
  std::shared_ptr<const Integrand> integrand =
      std::make_shared<Integrand>(Integrand{compile(std::span(model.integrands).first(4), 3), {}});
};

std::vector<GridBin> make_quadratic_grid() {
  std::vector<GridBin> grid;
  for (int k = 0; k < 3 * kGridBinCount; ++k) {
    const double low = k % kGridBinCount;
    constexpr double kScale = 1.0 / (kGridBinCount * kGridBinCount);
    grid.push_back({kScale * low * low, 2 * kScale * low, kScale, 0});
  }
  return grid;
}

void check_close(const std::vector<double>& actual, const std::vector<double>& expected, double tolerance = 1e-12) {
  REQUIRE(actual.size() == expected.size());
  double max_difference = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const double difference = std::abs(actual[i] - expected[i]) / (1 + std::abs(expected[i]));
    if (!(difference <= max_difference)) max_difference = is_nan(difference) ? infinity() : difference;
  }
  CHECK(max_difference <= tolerance);
}

// Flattens `regions` in sorted order, so that the result does not depend on their storage order.
std::vector<double> flatten_regions(const RegionList& regions) {
  std::vector<std::vector<double>> rows;
  for (std::size_t i = 0; i < regions.bounds.size() / 6; ++i) {
    std::vector<double>& row = rows.emplace_back(&regions.bounds[6 * i], &regions.bounds[6 * i] + 6);
    for (const RegionState& state : std::span(regions.states).subspan(4 * i, 4))
      row.insert(row.end(), {state.value, state.error, state.abs_integral, static_cast<double>(state.creation_step)});
  }
  std::ranges::sort(rows);
  std::vector<double> values;
  for (const std::vector<double>& row : rows) values.insert(values.end(), row.begin(), row.end());
  return values;
}

}  // namespace

TEST_CASE("sampling tasks match the CPU's sums and training histogram", "[conformance]") {
  ORTHANT_SKIP_IF_BACKEND_UNAVAILABLE();
  KernelFixture fixture;
  const auto periodization = static_cast<Periodization>(GENERATE(0, 1, 2, 3, 4, 5, 6));
  SamplePlan plan = make_sample_plan(3, 7, 1, periodization);
  plan.layout.point_bits = GENERATE(5, 8);
  if (has_grid(periodization)) plan.grid = make_quadratic_grid();
  if (is_net(periodization)) plan.net = make_scrambled_net(std::vector{0, 1, 2}, 7, 1);
  if (periodization == Periodization::kTentGrid) {
    plan.layout.training_scale = 0.3;
    plan.axes[1].stratum_bits = 2;
    plan.strata = {{10, 0.5F}, {12, 2}, {50, 0.5F}, {80, 1}};
  }
  const auto compute_sums = [&](Backend& backend) {
    std::vector<TaskSums> sums(4 * 77);
    std::vector<u64> histogram(plan.grid.size(), 1 << 20);
    backend.make_sampling_kernel(fixture.integrand, periodization)->run(plan, 3, sums, histogram);
    std::vector<double> values;
    for (const TaskSums& task : sums) values.insert(values.end(), {task.sum, task.abs_sum, task.max_abs_value});
    return std::pair(values, std::vector<double>(histogram.begin(), histogram.end()));
  };
  const auto [actual, expected] = std::pair(compute_sums(*fixture.tested_backend), compute_sums(*fixture.cpu_backend));
  check_close(actual.first, expected.first);
  check_close(actual.second, expected.second, 1e-5);
}

TEST_CASE("sampled points match the CPU's for an integrand with nested loops", "[conformance]") {
  ORTHANT_SKIP_IF_BACKEND_UNAVAILABLE();
  KernelFixture fixture;
  const auto sample_points = [&](Backend& backend) {
    std::vector<double> rows(6 * 131);
    backend.make_batch_evaluator(std::make_shared<Integrand>(Integrand{compile(fixture.model.integrands, 3), {}}))
        ->evaluate(RandomPoints{5, u64{1} << 33, make_quadratic_grid()}, rows);
    return rows;
  };
  check_close(sample_points(*fixture.tested_backend), sample_points(*fixture.cpu_backend));
}

TEST_CASE("batches are evaluated from host and device memory, with both non-finite policies", "[conformance]") {
  ORTHANT_SKIP_IF_BACKEND_UNAVAILABLE();
  const KernelFixture fixture;
  test::check_batch_evaluator(*fixture.tested_backend);
  RunStatistics statistics;
  test::check_batch_evaluator(*open_backend({.backend = get_tested_backend_name(), .verify = true}, statistics));
}

TEST_CASE("a cancelled call leaves the state unchanged", "[conformance]") {
  ORTHANT_SKIP_IF_BACKEND_UNAVAILABLE();
  RunStatistics statistics;
  test::check_cancellation_safety(
      *open_backend({.backend = get_tested_backend_name(), .verify = GENERATE(false, true)}, statistics));
}

TEST_CASE("a kernel on the host stops within an evaluation of a long loop", "[conformance]") {
  ORTHANT_SKIP_IF_BACKEND_UNAVAILABLE();
  const KernelFixture fixture;
  if (get_tested_backend_name() == "cuda" ||
      fixture.tested_backend->get_granularity().max_step_cost > fixture.cpu_backend->get_granularity().max_step_cost)
    return;  // A launch on a GPU cannot be stopped.
  const auto evaluator =
      fixture.tested_backend->make_batch_evaluator(test::make_integrand("sum(i,1,5000,sum(j,1,5000,sin(i*x+j*y)))"));
  std::vector<double> values(1 << 16);  // The complete batch would take hours.
  const std::vector<double> points(2 * values.size(), 0.3);
  const CancellationScope scope({}, 0.05);
  CHECK_THROWS_AS(evaluator->evaluate(points, values), Cancelled);
}

TEST_CASE("regions are split, reduced, sampled and removed as on the CPU", "[conformance]") {
  ORTHANT_SKIP_IF_BACKEND_UNAVAILABLE();
  KernelFixture fixture;
  const auto record_region_operations = [&](Backend& backend) {
    std::vector<double> values;
    const auto append_totals = [&](const RegionTotals& totals) {
      values.insert(values.end(), {totals.value, totals.error, totals.abs_integral});
    };
    const std::unique_ptr<RegionStore> store = backend.make_region_store(fixture.integrand, get_embedded_rule(3));
    REQUIRE(store->reserve(2));
    store->append({{0.25, 0.5, 0.5, 0.25, 0.5, 0.5, 0.75, 0.5, 0.5, 0.25, 0.5, 0.5}, {}}, 0);
    const RegionFilter large_error_filter{.min_bucket = 1023 - 39};
    for (u32 creation_step = 1; creation_step < 24; ++creation_step) {
      REQUIRE(store->reserve(2 * store->size()));
      store->split(large_error_filter, creation_step < 3 ? 1 : store->size(), creation_step);
    }
    REQUIRE(store->size() > 300);
    const RegionFilter sampling_filter{.sliced_axis_mask = 1, .point = {0.01}, .base_probability = 0.5};
    for (const RegionFilter& filter : {RegionFilter{}, sampling_filter, RegionFilter{.min_creation_step = 12}}) {
      for (const RegionSummary& summary : store->reduce_regions(filter)) {
        append_totals(summary.totals);
        values.push_back(std::reduce(summary.bucket_counts.begin(), summary.bucket_counts.end()));
      }
      std::ranges::copy(flatten_regions(store->gather(filter, 290)), std::back_inserter(values));
    }
    const RegionList removed_regions = store->gather(sampling_filter, 9);
    std::ranges::for_each(store->discard(sampling_filter, 9), append_totals);
    std::ranges::copy(flatten_regions(store->gather({}, store->size())), std::back_inserter(values));
    store->append(removed_regions, 99);
    append_totals(store->reduce_regions({}).front().totals);
    return values;
  };
  check_close(record_region_operations(*fixture.tested_backend), record_region_operations(*fixture.cpu_backend));
}

TEST_CASE("every method passes verification against the CPU and is bitwise reproducible", "[conformance]") {
  ORTHANT_SKIP_IF_BACKEND_UNAVAILABLE();
  const auto [family, dimension] =
      GENERATE(std::pair{0, 5}, std::pair{3, 1}, std::pair{8, 3}, std::pair{9, 2}, std::pair{10, 4});
  const auto [method, rule] = GENERATE(std::pair{"cubature", "auto"}, std::pair{"cubature", "adaptive"},
                                       std::pair{"vegas", "auto"}, std::pair{"qmc", "auto"});
  const test::ReferenceIntegral reference = test::make_random_integral(family, dimension, 5);
  CAPTURE(reference.name, method, rule);
  const Result verified =
      integrate_on_backend(reference.problem, {.method = method, .rule = rule, .rel = 1e-3, .verify = true});
  CHECK(test::classify_result(reference, verified) == test::Outcome::kSolved);
  CHECK(verified.verified_share.value() <= 1);
  Settings settings{.method = method,
                    .rule = rule,
                    .rel = 1e-6,
                    .max_evals = test::is_real_gpu(get_tested_backend_name()) ? 200'000'000U : 2'000'000U};
  const Result first = integrate_on_backend(reference.problem, settings);
  settings.threads = 1;
  const Result second = integrate_on_backend(reference.problem, settings);
  CHECK(test::classify_result(reference, first) != test::Outcome::kWrong);
  CHECK(first.value == second.value);
  CHECK(first.error == second.error);
}

TEST_CASE("verification accepts nodes that lie on a branch line", "[conformance]") {
  ORTHANT_SKIP_IF_BACKEND_UNAVAILABLE();
  const char* const integrand = GENERATE("abs(sin(3*x-3*y))^0.25", "[x*y, sqrt(abs(x^2-y^2)*exp(x))]");
  CAPTURE(integrand);
  const Result result = integrate_on_backend(
      {integrand, {"x=0:1", "y=0:1"}}, {.method = "cubature", .max_evals = 20'000, .verify = true, .analysis = "off"});
  CHECK(result.verified_share.value() <= 1);
}

TEST_CASE("every formula function matches the CPU's values", "[conformance]") {
  ORTHANT_SKIP_IF_BACKEND_UNAVAILABLE();
  std::string formula = "acosh(1+x)";
  for (const std::string& call : test::make_calls_to_all_functions({"x", "y", "0.4"})) {
    if (call != "acosh(x)") formula += "+" + call;
  }
  CHECK(integrate_on_backend({formula, {"x=0.1:0.9", "y=0.3:0.8"}}, {.method = "qmc", .rel = 1e-3, .verify = true})
            .verified_share.value() <= 1);
}

TEST_CASE(
    "overflowing samples are retried, extended-exponent arithmetic is used, and undefined integrands are reported",
    "[conformance]") {
  ORTHANT_SKIP_IF_BACKEND_UNAVAILABLE();
  for (const char* method : {"cubature", "qmc"}) {
    CAPTURE(method);
    const Settings settings{.method = method, .rel = 1e-8};
    CHECK_THAT(integrate_on_backend({"x^4*exp(x)/(exp(x)-1)^2", {"x=0:3000"}}, settings).value.value(),
               WithinRel(25.975757609067317, 1e-7));
    CHECK_THAT(integrate_on_backend({"exp(-5000-(x-1)^2)", {"x=-inf:inf"}}, settings).log_abs_value.value(),
               WithinAbs(-4999.427635, 1e-6));
    const Result undefined_result =
        integrate_on_backend({"sqrt(sin(x*y)-1e-5)", {"x=0:1", "y=0.5:1"}}, {.method = method, .rel = 1e-12});
    REQUIRE(undefined_result.status == Status::kUndefined);
    CHECK(undefined_result.point[0].value < 1e-4);
  }
}

TEST_CASE("regions are merged at the memory limit", "[conformance]") {
  ORTHANT_SKIP_IF_BACKEND_UNAVAILABLE();
  const test::ReferenceIntegral reference = test::make_random_integral(9, 2, 3);
  const double tolerance = get_tested_backend_name() == "cuda" && !test::is_real_gpu("cuda") ? 1e-4 : 1e-6;
  const Result unlimited = integrate_on_backend(reference.problem, {.method = "cubature", .rel = tolerance});
  const Result memory_limited = integrate_on_backend(
      reference.problem, {.method = "cubature", .rel = tolerance, .max_memory = unlimited.regions * 60});
  CHECK(memory_limited.regions < unlimited.regions);
  CHECK(test::get_absolute_error(reference, memory_limited) <= memory_limited.error.value());
  CHECK(integrate_on_backend(reference.problem, {.method = "cubature", .rel = 1e-9, .max_memory = 100'000}).status ==
        Status::kMemoryLimit);
}

TEST_CASE("integrals with hundreds of dimensions match the exact value", "[conformance]") {
  ORTHANT_SKIP_IF_BACKEND_UNAVAILABLE();
  const auto [method, dimension] = GENERATE(std::pair{"vegas", 100}, std::pair{"qmc", 360});
  Problem problem{"1"};
  for (int i = 1; i <= dimension; ++i) {
    problem.integrand += fmt::format("*(1+(x{0}-0.5)/{0})", i);
    problem.over.push_back(fmt::format("x{}=0:1", i));
  }
  CHECK_THAT(integrate_on_backend(problem, {.method = method, .rel = 1e-5}).value.value(), WithinRel(1, 3e-5));
}

TEST_CASE("the feature checks shared by all back ends pass", "[conformance]") {
  ORTHANT_SKIP_IF_BACKEND_UNAVAILABLE();
  SECTION("special functions") { test::check_special_functions(get_tested_backend_name()); }
  SECTION("tables and loops") { test::check_tables_and_loops(get_tested_backend_name()); }
  SECTION("multiple integrands") { test::check_multiple_integrands(get_tested_backend_name()); }
  SECTION("histograms and events") { test::check_histograms_and_events(get_tested_backend_name()); }
  SECTION("checkpoints") { test::check_checkpoint_resume(get_tested_backend_name()); }
}

TEST_CASE("a long, interpreted program matches the CPU's values", "[conformance]") {
  ORTHANT_SKIP_IF_BACKEND_UNAVAILABLE();
  const Problem problem{
      .integrand = fmt::format("[w[120], x*w[60]{}]", GENERATE("", "*exp(800*y)/exp(800*y)")),
      .over = {"x=0:1", "y=0:1", "z=0:1"},
      .let = {"w[0]=z", "w[i]=sin(w[i-1]+a*x/i)/(1+y/i)+(x<2*z+2 ? t.dv(0.1+0.3/(1+w[i-1]^2))/99 : 0)"},
      .parameters = {{"a", 0.5}},
      .tables = {"t=volume-element.csv"},
      .base_directory = test::get_source_path("resources/examples")};
  const Result result = integrate_on_backend(
      problem,
      {.method = GENERATE("cubature", "qmc"), .rel = 1e-2, .max_time = 600, .max_evals = 50'000, .verify = true});
  CHECK(result.verified_share.value() <= 1);
}
