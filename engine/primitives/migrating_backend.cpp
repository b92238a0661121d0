#include "primitives/migrating_backend.hpp"

#include "backends/background_task.hpp"
#include "core/diagnostics.hpp"

namespace orthant {
namespace {

// The prediction of a run's remaining time is trusted after this fraction of the migration delay.
constexpr double kMinDelayFraction = 1.0 / 40;

class MigratingBackend final : public Backend {
 public:
  MigratingBackend(std::unique_ptr<Backend> initial_backend, BackendFactory make_target_backend,
                   RunStatistics& statistics, double migration_delay_seconds)
      : initial_backend_(std::move(initial_backend)),
        make_target_backend_(std::move(make_target_backend)),
        statistics_(statistics),
        migration_delay_seconds_(migration_delay_seconds) {}

  [[nodiscard]] std::string get_name() const override { return get_active_backend().get_name(); }
  [[nodiscard]] std::string get_device_name() const override { return get_active_backend().get_device_name(); }
  [[nodiscard]] WorkGranularity get_granularity() const override { return get_active_backend().get_granularity(); }
  [[nodiscard]] std::size_t get_free_memory() const override { return get_active_backend().get_free_memory(); }

  std::unique_ptr<SamplingKernel> make_sampling_kernel(std::shared_ptr<const Integrand> integrand,
                                                       Periodization initial_periodization) override;
  std::unique_ptr<BatchEvaluator> make_batch_evaluator(std::shared_ptr<const Integrand> integrand) override;
  std::unique_ptr<TensorProductKernel> make_tensor_product_kernel(std::shared_ptr<const SplitProgram> program) override;
  std::unique_ptr<RegionStore> make_region_store(std::shared_ptr<const Integrand> integrand,
                                                 std::shared_ptr<const Rule> rule) override;

 private:
  template <class Kernel>
  friend class MigratableKernel;

  enum class State { kOnInitial, kOnTarget, kTargetFailed };

  [[nodiscard]] const Backend& get_active_backend() const {
    return state_ == State::kOnTarget ? *target_backend_ : *initial_backend_;
  }

  [[nodiscard]] bool is_migration_due() const {
    const double elapsed_seconds = stopwatch_.get_elapsed_seconds();
    return elapsed_seconds >= migration_delay_seconds_ ||
           (elapsed_seconds > kMinDelayFraction * migration_delay_seconds_ &&
            statistics_.estimated_remaining_seconds > migration_delay_seconds_);
  }

  void abandon_target(const MachineError& error) {
    if (state_ == State::kTargetFailed) return;
    statistics_.diagnostics.push_back(
        {state_ == State::kOnTarget ? DiagnosticCode::kReturnedToCpu : DiagnosticCode::kMigrationFailed,
         {error.what()}});
    state_ = State::kTargetFailed;
  }

  std::unique_ptr<Backend> initial_backend_;
  std::unique_ptr<Backend> target_backend_;
  BackendFactory make_target_backend_;
  RunStatistics& statistics_;
  double migration_delay_seconds_;
  Stopwatch stopwatch_;
  State state_ = State::kOnInitial;
};

// A kernel that runs on the initial back end until the target back end has compiled it, and again after the target
// has failed.
template <class Kernel>
class MigratableKernel {
 public:
  using Factory = std::function<std::unique_ptr<Kernel>(Backend&)>;
  using StateTransfer = std::function<void(Kernel& from, Kernel& to)>;  // Throws MachineError.

  MigratableKernel(MigratingBackend& owner, Factory make_kernel, StateTransfer transfer_state = nullptr)
      : owner_(owner), make_kernel_(std::move(make_kernel)), transfer_state_(std::move(transfer_state)) {
    if (owner_.state_ == State::kOnTarget) try_move_to_target();
    if (!kernel_) move_to(*owner_.initial_backend_);
  }

  [[nodiscard]] Kernel& get_current() const { return *kernel_; }

  // Returns call(kernel), after migrating the kernel if that is due. If the call fails on the target, it is repeated
  // on the initial back end, provided that `is_stateless` is set or the state has only just left the initial back end.
  template <class Call>
  auto run(const Call& call, bool is_stateless = true) {
    if (is_on_target_ && owner_.state_ == State::kTargetFailed) move_to(*owner_.initial_backend_);
    std::unique_ptr<Kernel> previous_kernel = is_ready_to_migrate() ? try_move_to_target() : nullptr;
    try {
      return call(*kernel_);
    } catch (const MachineError& error) {
      if (!is_on_target_ || !(is_stateless || previous_kernel)) throw;
      owner_.abandon_target(error);
    }
    if (previous_kernel) {
      kernel_ = std::move(previous_kernel);
      is_on_target_ = false;
    } else {
      move_to(*owner_.initial_backend_);
    }
    return call(*kernel_);
  }

 private:
  using State = MigratingBackend::State;

  bool is_ready_to_migrate() {
    if (is_on_target_ || owner_.state_ == State::kTargetFailed) return false;
    // The run now sizes its steps for the target, so waiting for a compilation is faster than running them here.
    if (owner_.state_ == State::kOnTarget) return true;
    if (!warm_up_.valid() && owner_.is_migration_due()) {
      // Creating a temporary kernel initialises the device and fills the kernel cache.
      warm_up_ = run_in_background([make_backend = owner_.make_target_backend_, make_kernel = make_kernel_] {
        RunStatistics discarded_statistics;
        make_kernel(*make_backend(discarded_statistics));
      });
    }
    return warm_up_.valid() && is_ready(warm_up_);
  }

  // Returns the previous kernel, or null if the move failed.
  std::unique_ptr<Kernel> try_move_to_target() {
    try {
      if (warm_up_.valid() && is_ready(warm_up_)) warm_up_.get();
      if (!owner_.target_backend_) owner_.target_backend_ = owner_.make_target_backend_(owner_.statistics_);
      std::unique_ptr<Kernel> previous_kernel = move_to(*owner_.target_backend_);
      owner_.state_ = State::kOnTarget;
      if (!owner_.statistics_.migration_step) owner_.statistics_.migration_step = owner_.statistics_.step;
      return previous_kernel;
    } catch (const MachineError& error) {
      owner_.abandon_target(error);
      return nullptr;
    }
  }

  // Returns the previous kernel. An exception leaves the kernel unchanged.
  std::unique_ptr<Kernel> move_to(Backend& backend) {
    std::unique_ptr<Kernel> new_kernel = make_kernel_(backend);
    if (kernel_ && transfer_state_) transfer_state_(*kernel_, *new_kernel);
    is_on_target_ = &backend == owner_.target_backend_.get();
    return std::exchange(kernel_, std::move(new_kernel));
  }

  MigratingBackend& owner_;
  Factory make_kernel_;
  StateTransfer transfer_state_;
  std::unique_ptr<Kernel> kernel_;
  bool is_on_target_ = false;
  std::shared_future<void> warm_up_;
};

class MigratingSamplingKernel final : public SamplingKernel {
 public:
  MigratingSamplingKernel(MigratingBackend& owner, MigratableKernel<SamplingKernel>::Factory make_kernel)
      : kernel_(owner, std::move(make_kernel)) {}
  void run(const SamplePlan& plan, std::size_t first_task, std::span<TaskSums> sums,
           std::span<u64> histogram) override {
    kernel_.run([&](SamplingKernel& kernel) { kernel.run(plan, first_task, sums, histogram); });
  }

 private:
  MigratableKernel<SamplingKernel> kernel_;
};

class MigratingBatchEvaluator final : public BatchEvaluator {
 public:
  MigratingBatchEvaluator(const Integrand& integrand, MigratingBackend& owner,
                          MigratableKernel<BatchEvaluator>::Factory make_kernel)
      : BatchEvaluator(integrand), kernel_(owner, std::move(make_kernel)) {}

  std::unique_ptr<DeviceBuffer> make_buffer(std::size_t size) override {
    return kernel_.get_current().make_buffer(size);
  }
  [[nodiscard]] const void* get_memory_space() const override { return kernel_.get_current().get_memory_space(); }
  void run(const Batch& batch) override {
    if (batch.is_on_device) return kernel_.get_current().run(batch);
    kernel_.run([&](BatchEvaluator& evaluator) { evaluator.run(batch); });
  }

 private:
  MigratableKernel<BatchEvaluator> kernel_;
};

class MigratingTensorProductKernel final : public TensorProductKernel {
 public:
  MigratingTensorProductKernel(MigratingBackend& owner, MigratableKernel<TensorProductKernel>::Factory make_kernel)
      : kernel_(owner, std::move(make_kernel)) {}
  std::vector<GridSums> run(const ProductGrid& grid, u64 first_point, u64 point_count) override {
    return kernel_.run([&](TensorProductKernel& kernel) { return kernel.run(grid, first_point, point_count); });
  }

 private:
  MigratableKernel<TensorProductKernel> kernel_;
};

class MigratingRegionStore final : public RegionStore {
 public:
  MigratingRegionStore(MigratingBackend& owner, MigratableKernel<RegionStore>::Factory make_kernel)
      : store_(owner, std::move(make_kernel), std::bind_front(&MigratingRegionStore::copy_regions, this)) {}

  [[nodiscard]] std::size_t size() const override { return store_.get_current().size(); }
  bool reserve(std::size_t capacity) override {
    const auto reserve_in = [&](RegionStore& store) { return store.reserve(capacity); };
    // A store with regions migrates only before a kernel launch, which tests the target while the CPU has a copy.
    if (!(size() == 0 ? store_.run(reserve_in) : reserve_in(store_.get_current()))) return false;
    capacity_ = capacity;
    return true;
  }
  void append(const RegionList& regions, u32 creation_step) override {
    store_.run([&](RegionStore& store) { store.append(regions, creation_step); }, size() == 0);
  }
  std::vector<RegionSummary> reduce_regions(const RegionFilter& filter) override {
    return store_.get_current().reduce_regions(filter);
  }
  void split(const RegionFilter& filter, std::size_t count, u32 creation_step) override {
    store_.run([&](RegionStore& store) { store.split(filter, count, creation_step); }, false);
  }
  std::vector<RegionTotals> discard(const RegionFilter& filter, std::size_t count) override {
    return store_.get_current().discard(filter, count);
  }
  RegionList gather(const RegionFilter& filter, std::size_t count) override {
    return store_.get_current().gather(filter, count);
  }

 private:
  void copy_regions(RegionStore& from, RegionStore& to) const {
    if (!to.reserve(capacity_))
      throw MachineError("there is not enough memory to move " + std::to_string(capacity_) + " regions");
    if (from.size() > 0) to.append(from.gather({}, from.size()), 0);
  }

  std::size_t capacity_ = 0;
  MigratableKernel<RegionStore> store_;
};

std::unique_ptr<SamplingKernel> MigratingBackend::make_sampling_kernel(std::shared_ptr<const Integrand> integrand,
                                                                       Periodization initial_periodization) {
  return std::make_unique<MigratingSamplingKernel>(
      *this, [=](Backend& backend) { return backend.make_sampling_kernel(integrand, initial_periodization); });
}

std::unique_ptr<BatchEvaluator> MigratingBackend::make_batch_evaluator(std::shared_ptr<const Integrand> integrand) {
  return std::make_unique<MigratingBatchEvaluator>(
      *integrand, *this, [=](Backend& backend) { return backend.make_batch_evaluator(integrand); });
}

std::unique_ptr<TensorProductKernel> MigratingBackend::make_tensor_product_kernel(
    std::shared_ptr<const SplitProgram> program) {
  return std::make_unique<MigratingTensorProductKernel>(
      *this, [=](Backend& backend) { return backend.make_tensor_product_kernel(program); });
}

std::unique_ptr<RegionStore> MigratingBackend::make_region_store(std::shared_ptr<const Integrand> integrand,
                                                                 std::shared_ptr<const Rule> rule) {
  return std::make_unique<MigratingRegionStore>(
      *this, [=](Backend& backend) { return backend.make_region_store(integrand, rule); });
}

}  // namespace

std::unique_ptr<Backend> make_migrating_backend(std::unique_ptr<Backend> initial_backend,
                                                BackendFactory make_target_backend, RunStatistics& statistics,
                                                double migration_delay_seconds) {
  return std::make_unique<MigratingBackend>(std::move(initial_backend), std::move(make_target_backend), statistics,
                                            migration_delay_seconds);
}

}  // namespace orthant
