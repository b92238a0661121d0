#include "primitives/primitive_checks.hpp"

#include "core/cancellation.hpp"
#include "methods/cubature/rules.hpp"
#include "methods/sampling.hpp"
#include "problem/model.hpp"
#include "support/catch.hpp"

namespace orthant::test {
namespace {

void check_batch_values(Backend& backend) {
  const auto evaluator = backend.make_batch_evaluator(make_integrand("[exp(x)*y, 2, y]"));
  for (const std::size_t count : {0, 1, 2, 131, 1000}) {
    CAPTURE(count);
    std::vector<double> points(2 * count);
    for (std::size_t i = 0; i < points.size(); ++i) points[i] = 3 * std::sin(i);
    std::vector<double> values(3 * count);
    evaluator->evaluate(points, values);
    std::size_t mismatch_count = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const double y = points[count + i];
      const bool is_correct =
          std::abs(values[i] - std::exp(points[i]) * y) < 1e-13 && values[count + i] == 2 && values[2 * count + i] == y;
      mismatch_count += is_correct ? 0 : 1;
    }
    CHECK(mismatch_count == 0);

    const auto point_buffer = evaluator->make_buffer(points.size());
    point_buffer->upload(points);
    // The base class allocates in host memory.
    for (const auto& value_buffer :
         {evaluator->make_buffer(values.size()), evaluator->BatchEvaluator::make_buffer(values.size())}) {
      evaluator->evaluate(*point_buffer, *value_buffer);
      std::vector<double> buffer_values(values.size());
      value_buffer->download(buffer_values);
      CHECK(buffer_values == values);
    }
  }
  std::array<double, 6> values{};
  CHECK_THROWS_AS(evaluator->evaluate(std::array{0.5, 0.5}, values), std::invalid_argument);
}

void check_random_points(Backend& backend) {
  constexpr std::size_t kPointCount = 70;
  constexpr double kBinWidth = 0.5 / kGridBinCount;
  std::vector<GridBin> grid;
  for (int k = 0; k < 2 * kGridBinCount; ++k) grid.push_back({k * kBinWidth, kBinWidth, 0, 0});
  std::vector<double> values(3 * kPointCount);
  backend.make_batch_evaluator(make_integrand("[x, y]"))->evaluate(RandomPoints{5, 9, grid}, values);
  std::vector<double> expected(values.size(), 0.25);
  for (std::size_t i = 0; i < kPointCount; ++i)
    generate_independent_point(5, 9 + i, 2, grid.data(),
                               [&](int axis, double u) { expected[axis * kPointCount + i] = u; });
  CHECK(values == expected);
}

void check_non_finite_policies(Backend& backend) {
  // The points are regular, overflowing in double precision, a removable singularity, and undefined.
  const std::array points = {0.25, 0.99, 0.5, 0.25, /* y */ 0.75, 0.75, 0.75, 0.25};
  const auto integrand = make_integrand("[sqrt(y-0.5)*sin(x-0.5)/(x-0.5)*exp(800*x)/(1+exp(800*x)), y]");
  const auto evaluator = backend.make_batch_evaluator(integrand);
  std::array<double, 8> values{};
  try {
    evaluator->evaluate(points, values);
    FAIL("UndefinedSample was not thrown");
  } catch (const UndefinedSample& sample) {
    CHECK(sample.point == std::vector{0.25, 0.25});
  }
  evaluator->evaluate(points, values, NonFinitePolicy::kReturnNan);
  CHECK_THAT(values[0], WithinRel(2 * std::sin(0.25), 1e-12));
  CHECK_THAT(values[1], WithinRel(0.5 * std::sin(0.49) / 0.49, 1e-12));
  CHECK_THAT(values[2], WithinRel(0.5, 1e-6));
  CHECK((is_nan(values[3]) && is_nan(values[7])));

  const auto unchecked_integrand = make_integrand("[log(abs(x-0.5)), y]");
  unchecked_integrand->program.unchecked_output_count = 2;
  backend.make_batch_evaluator(unchecked_integrand)->evaluate(points, values);
  CHECK(values[2] == -infinity());
  CHECK(values[6] == 0.75);
}

// Returns the regions in sorted order, since a cancelled split may have moved some between ranks.
std::vector<std::vector<double>> list_regions(RegionStore& store) {
  const RegionList regions = store.gather({}, store.size());
  std::vector<std::vector<double>> rows;
  for (std::size_t i = 0; i < regions.states.size(); ++i) {
    const RegionState& state = regions.states[i];
    rows.emplace_back(&regions.bounds[4 * i], &regions.bounds[4 * i] + 4);
    rows.back().insert(rows.back().end(), {state.value, state.error, static_cast<double>(state.creation_step)});
  }
  std::ranges::sort(rows);
  return rows;
}

// Repeats `action` with growing timeouts until it completes, and calls `check_state` after each cancellation.
void repeat_until_complete(const TimedRunner& run_with_timeout, const std::function<void()>& action,
                           const std::function<void()>& check_state) {
  for (double timeout_seconds = -1;; timeout_seconds = std::max(1e-4, 3 * timeout_seconds)) {
    try {
      return run_with_timeout(timeout_seconds, action);
    } catch (const Cancelled&) {
      check_state();
    }
  }
}

}  // namespace

void run_in_cancellation_scope(double timeout_seconds, const std::function<void()>& action) {
  const CancellationScope scope({}, timeout_seconds);
  action();
}

void check_cancellation_safety(Backend& backend, const TimedRunner& run_with_timeout) {
  // The exponentials overflow only near x = 1, so a GPU first needs its checked kernel in one of the splits.
  const auto integrand = make_integrand("sum(i,1,300,sin(i*x*y)/i) + (2+exp(712*x))/(1+exp(712*x)) + x^40");
  std::vector<std::vector<std::vector<double>>> results;
  int cancellation_count = 0;
  for (const TimedRunner& runner : {run_with_timeout, TimedRunner([](double, const auto& action) { action(); })}) {
    const std::unique_ptr<RegionStore> store = backend.make_region_store(integrand, get_embedded_rule(2));
    REQUIRE(store->reserve(1024));
    for (u32 step = 0; step < 9; ++step) {
      const auto regions = list_regions(*store);
      repeat_until_complete(
          runner,
          [&] {
            step == 0 ? store->append({{0.5, 0.5, 0.5, 0.5}, {}}, 0)
                      : store->split({.min_bucket = 1}, store->size(), step);
          },
          [&] {
            ++cancellation_count;
            REQUIRE((list_regions(*store) == regions));
          });
    }
    results.push_back(list_regions(*store));

    SamplePlan plan = make_sample_plan(2, 7, 1, Periodization::kTent);
    plan.layout.point_bits = 7;
    std::vector<TaskSums> sums(64);
    const auto kernel = backend.make_sampling_kernel(integrand, Periodization::kTent);
    repeat_until_complete(runner, [&] { kernel->run(plan, 0, sums, {}); }, [&] { ++cancellation_count; });
    for (const TaskSums& task : sums) results.back().push_back({task.sum});
  }
  CHECK(cancellation_count >= 10);
  REQUIRE(results[0].size() == results[1].size());
  CHECK((results[0] == results[1]));
}

std::shared_ptr<Integrand> make_integrand(const std::string& formula) {
  const std::vector<std::string> ranges = {"x=0:1", "y=0:1"};
  return std::make_shared<Integrand>(Integrand{compile(build_model({formula, ranges}).integrands, 2),
                                               compile(build_model({"[x, y]", ranges}).integrands, 2)});
}

void check_batch_evaluator(Backend& backend) {
  check_batch_values(backend);
  check_random_points(backend);
  check_non_finite_policies(backend);
}

}  // namespace orthant::test
