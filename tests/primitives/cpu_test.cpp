#include <fmt/core.h>

#include <thread>

#include "core/cancellation.hpp"
#include "methods/cubature/adaptive.hpp"
#include "methods/cubature/product.hpp"
#include "methods/vegas/vegas.hpp"
#include "orthant/orthant.hpp"
#include "primitives/cpu/cpu_backend.hpp"
#include "primitives/cpu/host_function.hpp"
#include "primitives/migrating_backend.hpp"
#include "primitives/primitive_checks.hpp"
#include "primitives/verifying_backend.hpp"
#include "support/catch.hpp"
#include "support/larger.hpp"
#include "support/suite.hpp"

using namespace orthant;

namespace {

// Wraps the CPU back end and injects a relative error of 1e-9 into every uniform value of the integrand's program.
class FaultInjectingBackend final : public Backend {
 public:
  explicit FaultInjectingBackend(RunStatistics& statistics, std::optional<WorkGranularity> granularity = {})
      : cpu_backend_(make_cpu_backend(1, statistics)),
        granularity_(granularity.value_or(cpu_backend_->get_granularity())) {}
  [[nodiscard]] std::string get_name() const override { return "faulty"; }
  [[nodiscard]] std::string get_device_name() const override { return get_name(); }
  [[nodiscard]] WorkGranularity get_granularity() const override { return granularity_; }
  [[nodiscard]] std::size_t get_free_memory() const override { return cpu_backend_->get_free_memory(); }
  std::unique_ptr<SamplingKernel> make_sampling_kernel(std::shared_ptr<const Integrand> integrand,
                                                       Periodization initial_periodization) override {
    return cpu_backend_->make_sampling_kernel(perturb_uniforms(*integrand, &Integrand::program), initial_periodization);
  }
  std::unique_ptr<TensorProductKernel> make_tensor_product_kernel(
      std::shared_ptr<const SplitProgram> program) override {
    return cpu_backend_->make_tensor_product_kernel(perturb_uniforms(*program, &SplitProgram::outer));
  }
  std::unique_ptr<BatchEvaluator> make_batch_evaluator(std::shared_ptr<const Integrand> integrand) override {
    return cpu_backend_->make_batch_evaluator(perturb_uniforms(*integrand, &Integrand::program));
  }
  std::unique_ptr<RegionStore> make_region_store(std::shared_ptr<const Integrand> integrand,
                                                 std::shared_ptr<const Rule> rule) override {
    return cpu_backend_->make_region_store(perturb_uniforms(*integrand, &Integrand::program), rule);
  }

 private:
  template <class Holder>
  static std::shared_ptr<const Holder> perturb_uniforms(Holder holder, Program Holder::* program_member) {
    for (Program::Uniform& uniform : (holder.*program_member).uniforms) uniform.value.mantissa *= 1 + 1e-9;
    return std::make_shared<const Holder>(std::move(holder));
  }

  std::unique_ptr<Backend> cpu_backend_;
  WorkGranularity granularity_;
};

Estimate run_steps(const MethodDescriptor& method, Backend& backend, int step_count) {
  const Model model = build_model(test::make_random_integral(3, 4, 1).problem);
  TransformSet transforms(model, 1);
  const Settings settings;
  const std::unique_ptr<Integrator> integrator = method.create_integrator({transforms, backend, settings}, {}, 0);
  for (int step = 0; step < step_count; ++step) integrator->step({.relative_tolerance = 1e-7});
  return integrator->get_estimate();
}

}  // namespace

TEST_CASE("VEGAS runs when one sample costs more than the maximum step cost", "[backends]") {
  RunStatistics statistics;
  FaultInjectingBackend small_step_backend(
      statistics, WorkGranularity{.launch_overhead_cost = 1, .max_step_cost = 1, .log2_saturating_task_count = 10});
  CHECK(run_steps(kVegasMethod, small_step_backend, 2000).has_finite_error());
}

TEST_CASE("host evaluation is interrupted after its deadline", "[backends]") {
  HostFunction function(compile(build_model({"x", {"x=0:1"}}).integrands, 1));
  const CancellationScope expired_deadline({}, -1);
  CHECK_THROWS_AS(function(Matrix(1, 1)), Cancelled);
}

TEST_CASE("Philox matches its published test vectors", "[backends]") {
  const auto to_array = [](PhiloxWords w) { return std::array{w.a, w.b, w.c, w.d}; };
  CHECK(to_array(philox({0, 0, 0, 0}, 0)) == std::array<u32, 4>{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8});
  CHECK(to_array(philox({~0U, ~0U, ~0U, ~0U}, ~0ULL)) ==
        std::array<u32, 4>{0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd});
  CHECK(to_array(philox({0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}, 0x299f31d0a4093822)) ==
        std::array<u32, 4>{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1});
}

TEST_CASE("the vector tape agrees with scalar arithmetic on every function", "[backends]") {
  Matrix points;
  for (const double x : {-700.0, -3.5, -1.0, -0.3, 0.0, 1e-9, 0.7, 1.0, 2.5, 40.0, 1e8}) {
    for (const double y : {-2.0, 0.0, 0.3, 3.0}) points.append(std::array{x, y});
  }
  std::vector<std::string> formulas = {"(x-y)^2+x*y+3*x", "x<y ? x : y==0", "x", "7"};
  std::ranges::move(test::make_calls_to_all_functions({"x", "y", "0.4"}), std::back_inserter(formulas));
  for (const std::string& formula : formulas) {
    const Program program = compile(build_model({formula, {"x=0:1", "y=0:1"}}).integrands[0], 2);
    const Matrix vector_values = HostFunction(program)(points);
    const Matrix scalar_values = HostFunction(program, true)(points);
    for (std::size_t k = 0; k < points.get_row_count(); ++k) {
      CAPTURE(formula, points[k][0], points[k][1]);
      CHECK_THAT(vector_values[k][0], WithinRel(scalar_values[k][0], 1e-13) || WithinAbs(scalar_values[k][0], 1e-300) ||
                                          Catch::Matchers::Predicate<double>(
                                              [&](double v) { return is_nan(v) && is_nan(scalar_values[k][0]); }));
    }
  }
}

TEST_CASE("the same seed gives bitwise identical results for any thread count", "[backends]") {
  test::ReferenceIntegral reference = test::make_random_integral(GENERATE(3, 9), 5, 2);
  Settings& settings = reference.problem.settings;
  settings = {.method = GENERATE("auto", "cubature", "vegas", "qmc"),
              .backend = "cpu",
              .rel = 1e-13,
              .max_evals = 8'000'000,
              .threads = 1};
  const Result single_threaded = integrate(reference.problem);
  settings.threads = 3;
  const Result multithreaded = integrate(reference.problem);
  CHECK(single_threaded.value.value() == multithreaded.value.value());
  CHECK(single_threaded.error == multithreaded.error);
  CHECK(single_threaded.evaluations == multithreaded.evaluations);
}

TEST_CASE("verification accepts identical back ends and detects an injected error", "[backends]") {
  const MethodDescriptor* method = GENERATE(&kAdaptiveCubatureMethod, &kProductCubatureMethod, &kVegasMethod);
  RunStatistics statistics;
  CHECK(run_steps(*method,
                  *make_verifying_backend(make_cpu_backend(2, statistics), make_cpu_backend(1, statistics), statistics),
                  4)
            .has_finite_error());
  CHECK(statistics.max_tolerance_fraction.value() <= 1);
  CHECK_THROWS_WITH(run_steps(*method,
                              *make_verifying_backend(std::make_unique<FaultInjectingBackend>(statistics),
                                                      make_cpu_backend(1, statistics), statistics),
                              4),
                    ORTHANT_CONTAINS("verification failed"));
}

TEST_CASE("the CPU back end and its decorators evaluate batches", "[backends]") {
  RunStatistics statistics;
  test::check_batch_evaluator(*make_cpu_backend(GENERATE(1, 3), statistics));
  test::check_batch_evaluator(
      *make_migrating_backend(make_cpu_backend(1, statistics), std::bind_front(make_cpu_backend, 2), statistics, 0));
  test::check_batch_evaluator(
      *make_verifying_backend(make_cpu_backend(2, statistics), make_cpu_backend(1, statistics), statistics));
}

TEST_CASE("a cancelled call leaves the CPU back end's state unchanged", "[backends]") {
  RunStatistics statistics;
  test::check_cancellation_safety(*make_cpu_backend(GENERATE(1, 3), statistics));
}

TEST_CASE("verification detects an error in a batch", "[backends]") {
  RunStatistics statistics;
  const auto backend = make_verifying_backend(std::make_unique<FaultInjectingBackend>(statistics),
                                              make_cpu_backend(1, statistics), statistics);
  std::array<double, 2> values{};
  CHECK_THROWS_WITH(
      backend->make_batch_evaluator(test::make_integrand("3.5*x+y"))->evaluate(std::array{0.1, 0.2, 0.3, 0.4}, values),
      ORTHANT_CONTAINS("verification failed"));
}

TEST_CASE("back-end migration preserves the estimate, and a failed migration keeps the original back end",
          "[backends]") {
  const bool is_available = GENERATE(true, false);
  const auto make_target_backend = [is_available](RunStatistics& statistics) {
    return is_available ? make_cpu_backend(2, statistics) : throw MachineError("no such device");
  };
  RunStatistics statistics;
  const std::unique_ptr<Backend> backend =
      make_migrating_backend(make_cpu_backend(1, statistics), make_target_backend, statistics, 0);
  const Model model = build_model(test::make_random_integral(3, 4, 1).problem);
  TransformSet transforms(model, 1);
  const Settings settings;
  const std::unique_ptr<Integrator> integrator =
      kAdaptiveCubatureMethod.create_integrator({transforms, *backend, settings}, {}, 0);
  int step_count = 0;
  for (; !statistics.migration_step && statistics.diagnostics.empty(); ++step_count) {
    integrator->step({.relative_tolerance = 1e-7});
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  CHECK(statistics.migration_step.has_value() == is_available);
  CHECK(integrator->get_estimate().components[0].value ==
        run_steps(kAdaptiveCubatureMethod, *make_cpu_backend(1, statistics), step_count).components[0].value);
}
