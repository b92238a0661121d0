// Tests of the decorators that move work between a device and the CPU.
#include <thread>

#include "core/diagnostics.hpp"
#include "expression/opaque_function.hpp"
#include "methods/cubature/rules.hpp"
#include "primitives/cpu/cpu_backend.hpp"
#include "primitives/migrating_backend.hpp"
#include "primitives/primitive_checks.hpp"
#include "problem/model.hpp"
#include "support/catch.hpp"

using namespace orthant;

namespace {

constexpr double kDeviceStepCost = 1e12;
constexpr RegionFilter kSplittable{.min_bucket = 1};

struct Failures {
  std::atomic<bool> is_device_lost = false;
  bool is_memory_full = false;

  void check_device() const {
    if (is_device_lost) throw MachineError("the device is lost");
  }
};

class FailingEvaluator final : public BatchEvaluator {
 public:
  FailingEvaluator(const Integrand& integrand, std::unique_ptr<BatchEvaluator> evaluator, const Failures& failures)
      : BatchEvaluator(integrand), evaluator_(std::move(evaluator)), failures_(failures) {}
  void run(const Batch& batch) override { failures_.check_device(), evaluator_->run(batch); }

 private:
  std::unique_ptr<BatchEvaluator> evaluator_;
  const Failures& failures_;
};

class FailingStore final : public RegionStore {
 public:
  FailingStore(std::unique_ptr<RegionStore> store, const Failures& failures)
      : store_(std::move(store)), failures_(failures) {}
  [[nodiscard]] std::size_t size() const override { return store_->size(); }
  bool reserve(std::size_t capacity) override { return !failures_.is_memory_full && store_->reserve(capacity); }
  void append(const RegionList& regions, u32 step) override {
    if (regions.states.empty()) failures_.check_device();
    store_->append(regions, step);
  }
  std::vector<RegionSummary> reduce_regions(const RegionFilter& filter) override {
    return store_->reduce_regions(filter);
  }
  void split(const RegionFilter& filter, std::size_t count, u32 step) override {
    store_->split(filter, count, step), failures_.check_device();
  }
  std::vector<RegionTotals> discard(const RegionFilter& filter, std::size_t count) override {
    return store_->discard(filter, count);
  }
  RegionList gather(const RegionFilter& filter, std::size_t count) override { return store_->gather(filter, count); }

 private:
  std::unique_ptr<RegionStore> store_;
  const Failures& failures_;
};

class FailingBackend final : public Backend {
 public:
  FailingBackend(RunStatistics& statistics, std::shared_ptr<const Failures> failures)
      : cpu_(make_cpu_backend(1, statistics)), failures_(std::move(failures)) {}
  [[nodiscard]] std::string get_name() const override { return "device"; }
  [[nodiscard]] std::string get_device_name() const override { return get_name(); }
  [[nodiscard]] WorkGranularity get_granularity() const override { return {1, kDeviceStepCost, 1}; }
  [[nodiscard]] std::size_t get_free_memory() const override { return 0; }
  std::unique_ptr<SamplingKernel> make_sampling_kernel(std::shared_ptr<const Integrand> /*integrand*/,
                                                       Periodization /*periodization*/) override {
    throw MachineError("the kernel does not compile");
  }
  std::unique_ptr<TensorProductKernel> make_tensor_product_kernel(
      std::shared_ptr<const SplitProgram> /*program*/) override {
    throw MachineError("the kernel does not compile");
  }
  std::unique_ptr<BatchEvaluator> make_batch_evaluator(std::shared_ptr<const Integrand> integrand) override {
    return std::make_unique<FailingEvaluator>(*integrand, cpu_->make_batch_evaluator(integrand), *failures_);
  }
  std::unique_ptr<RegionStore> make_region_store(std::shared_ptr<const Integrand> integrand,
                                                 std::shared_ptr<const Rule> rule) override {
    return std::make_unique<FailingStore>(cpu_->make_region_store(integrand, rule), *failures_);
  }

 private:
  std::unique_ptr<Backend> cpu_;
  std::shared_ptr<const Failures> failures_;
};

struct MigrationFixture {
  RunStatistics statistics;
  std::shared_ptr<Failures> failures = std::make_shared<Failures>();
  std::unique_ptr<Backend> backend = make_migrating_backend(
      make_cpu_backend(1, statistics),
      [shared_failures = failures](RunStatistics& target_statistics) {
        return std::make_unique<FailingBackend>(target_statistics, shared_failures);
      },
      statistics, 0);
  std::shared_ptr<const Integrand> integrand = test::make_integrand("sqrt(x*y)");

  void repeat_until_migration(const std::function<void()>& action) const {
    for (; !statistics.migration_step && statistics.diagnostics.empty();
         std::this_thread::sleep_for(std::chrono::milliseconds(1)))
      action();
  }

  [[nodiscard]] std::unique_ptr<RegionStore> make_unit_square_store() const {
    auto store = backend->make_region_store(integrand, get_embedded_rule(2));
    REQUIRE(store->reserve(1000));
    store->append({{0.5, 0.5, 0.5, 0.5}, {}}, 0);
    return store;
  }

  void check_runs_on_cpu(DiagnosticCode expected_code) const {
    CHECK(backend->get_name() == "cpu");
    CHECK(backend->get_granularity().max_step_cost < kDeviceStepCost);
    REQUIRE(statistics.diagnostics.size() == 1);
    CHECK(statistics.diagnostics[0].code == expected_code);
  }
};

class HostOnlyFunction final : public OpaqueFunction {
 public:
  [[nodiscard]] std::string get_name() const override { return "triple"; }
  [[nodiscard]] double get_cost() const override { return 1; }
  [[nodiscard]] bool is_host_only() const override { return true; }
  [[nodiscard]] Evaluator make_evaluator() const override {
    return [](std::span<const double* const> arguments, std::span<double> out) {
      for (std::size_t i = 0; i < out.size(); ++i) out[i] = 3 * arguments[0][i];
    };
  }
  [[nodiscard]] Smoothness get_smoothness(std::span<const Interval> /*arguments*/) const override {
    return Smoothness::kSmooth;
  }
  [[nodiscard]] CallKind get_call_kind() const override { return CallKind::kFunctor; }
  [[nodiscard]] std::string generate_device_source(const std::string& /*name*/) const override { return "#error"; }
};

}  // namespace

TEST_CASE("a batch that fails on the device is repeated on the CPU", "[backends]") {
  const MigrationFixture fixture;
  const auto evaluator = fixture.backend->make_batch_evaluator(fixture.integrand);
  std::array<double, 1> value{};
  fixture.repeat_until_migration([&] { evaluator->evaluate(std::array{1.0, 1.0}, value); });
  REQUIRE(fixture.backend->get_granularity().max_step_cost == kDeviceStepCost);

  SECTION("when the device is lost") {
    fixture.failures->is_device_lost = true;
    evaluator->evaluate(std::array{4.0, 9.0}, value);
    CHECK(value[0] == 6);
  }
  SECTION("when a later kernel does not compile") {
    CHECK(fixture.backend->make_sampling_kernel(fixture.integrand, Periodization::kTent) != nullptr);
  }
  fixture.check_runs_on_cpu(DiagnosticCode::kReturnedToCpu);
}

TEST_CASE("regions stay on the CPU if the device has no memory or fails at once", "[backends]") {
  const MigrationFixture fixture;
  const bool is_memory_full = GENERATE(true, false);
  fixture.failures->is_memory_full = is_memory_full;
  fixture.failures->is_device_lost = !is_memory_full;
  const std::unique_ptr<RegionStore> store = fixture.make_unit_square_store();
  u32 step = 0;
  while (fixture.statistics.diagnostics.empty()) {
    store->split(kSplittable, 1, ++step);
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  CHECK(store->size() == 1 + step);
  CHECK_THAT(store->reduce_regions({})[0].totals.value, WithinRel(4.0 / 9, 0.01));
  fixture.check_runs_on_cpu(is_memory_full ? DiagnosticCode::kMigrationFailed : DiagnosticCode::kReturnedToCpu);
}

TEST_CASE("the loss of regions on the device is an error", "[backends]") {
  const MigrationFixture fixture;
  const std::unique_ptr<RegionStore> store = fixture.make_unit_square_store();
  u32 step = 0;
  fixture.repeat_until_migration([&] { store->split(kSplittable, 1, ++step); });
  fixture.failures->is_device_lost = true;
  CHECK_THROWS_AS(store->split(kSplittable, 1, ++step), MachineError);
}

TEST_CASE("a host-only function runs on the CPU whichever back end is named", "[backends]") {
  const std::vector<ExternalFunction> functions = {{"triple", 1, std::make_shared<HostOnlyFunction>()}};
  const Program program = compile(build_model({"sum(i,1,200,triple(i*x))", {"x=0:1"}}, functions).integrands, 1);
  for (const DeviceReport& device : devices()) {
    if (!device.is_available) continue;
    RunStatistics statistics;
    const auto backend = open_backend({.backend = device.backend}, statistics);
    std::array<double, 1> value{};
    backend->make_batch_evaluator(std::make_shared<Integrand>(Integrand{program, {}}))
        ->evaluate(std::array{1.0}, value);
    CHECK(value[0] == 3 * 20100);
    CHECK(backend->get_name() == "cpu");
  }
}
