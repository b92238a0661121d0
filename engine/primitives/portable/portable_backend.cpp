#include "primitives/portable/portable_backend.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <bit>
#include <mutex>

#include "primitives/cpu/cpu_backend.hpp"
#include "primitives/portable/loaded_program.hpp"

namespace orthant {
namespace portable {
namespace {

class PortableSamplingKernel final : public SamplingKernel {
 public:
  PortableSamplingKernel(std::shared_ptr<const Integrand> integrand, Queue& queue)
      : program_(std::move(integrand), queue), queue_(queue) {
    queue.warm_up(SamplingArguments{});
  }

  void run(const SamplePlan& plan, std::size_t first_task, std::span<TaskSums> sums,
           std::span<u64> histogram) override {
    const bool is_training = plan.layout.training_scale != 0;
    const std::size_t task_count = sums.size() / program_.get_code().output_count;
    const LaunchConfig launch_config =
        queue_.begin_batch(task_count, program_.get_bytes_per_worker() + plan.axes.size() * sizeof(LatticePhase));
    const SamplingArguments kernel{
        program_.make_workspace(launch_config),
        plan.layout,
        queue_.upload(plan.axes),
        queue_.upload(plan.list_tasks(first_task, task_count)),
        queue_.upload(plan.grid),
        queue_.upload(plan.net),
        static_cast<u32>(first_task),
        queue_.allocate_scratch<LatticePhase>(launch_config.worker_count * plan.axes.size()),
        queue_.allocate_scratch<TaskSums>(sums.size()),
        is_training ? allocate_histogram_copies<u64>(queue_, launch_config, histogram.size()) : nullptr};
    program_.launch_checked(kernel, launch_config, plan.get_kernel_label(), task_count << plan.layout.point_bits);
    queue_.download(kernel.sums, sums);
    if (is_training) accumulate_histogram_copies(queue_, kernel.histograms, launch_config, histogram);
  }

 private:
  LoadedProgram program_;
  Queue& queue_;
};

class PortableBatchEvaluator final : public BatchEvaluator {
 public:
  PortableBatchEvaluator(const std::shared_ptr<const Integrand>& integrand, Executor& executor)
      : BatchEvaluator(*integrand),
        program_(integrand, executor.get_queue()),
        executor_(executor),
        queue_(executor.get_queue()) {
    queue_.warm_up(BatchArguments{});
  }

  std::unique_ptr<DeviceBuffer> make_buffer(std::size_t size) override {
    return make_device_buffer(executor_, size, get_memory_space());
  }
  [[nodiscard]] const void* get_memory_space() const override { return &queue_.get_device(); }

  void run(const Batch& batch) override {
    const RandomPoints random_points = batch.random_points.value_or(RandomPoints{});
    const LaunchConfig launch_config = queue_.begin_batch(
        divide_round_up(batch.point_count, queue_.get_properties().lane_count), program_.get_bytes_per_worker());
    const BatchArguments kernel{
        program_.make_workspace(launch_config),
        batch.point_count,
        batch.is_on_device ? batch.points.data() : queue_.upload(batch.points),
        queue_.upload(random_points.grid),
        random_points.seed,
        random_points.first_index,
        batch.is_on_device ? batch.values.data() : queue_.allocate_scratch<double>(batch.values.size())};
    program_.launch_checked(kernel, launch_config, "evaluate batch", batch.point_count, batch.policy);
    if (!batch.is_on_device) queue_.download(kernel.values, batch.values);
  }

 private:
  LoadedProgram program_;
  Executor& executor_;
  Queue& queue_;
};

class PortableTensorProductKernel final : public TensorProductKernel {
 public:
  PortableTensorProductKernel(const SplitProgram& program, std::size_t target_item_count, Queue& queue)
      : outer_(program.outer, queue),
        mixed_(program.mixed, queue),
        target_item_count_(target_item_count),
        queue_(queue) {
    queue.warm_up(TensorProductArguments{});
  }

  std::vector<GridSums> run(const ProductGrid& grid, u64 first_point, u64 point_count) override {
    // When there are few outer points, the inner points are also partitioned over the items.
    const std::size_t outer_chunk_size = divide_round_up(point_count, target_item_count_);
    const std::size_t inner_chunk_size =
        kTileSize *
        divide_round_up(grid.inner_point_count, kTileSize * divide_round_up(target_item_count_, point_count));
    const std::size_t inner_chunk_count = divide_round_up(grid.inner_point_count, inner_chunk_size);
    const LaunchConfig launch_config =
        queue_.begin_batch(divide_round_up(point_count, outer_chunk_size) * inner_chunk_count,
                           outer_.get_bytes_per_worker() + mixed_.get_bytes_per_worker());
    std::vector<GridSums> total(mixed_.get_code().output_count);
    const TensorProductArguments kernel{outer_.make_workspace(launch_config),
                                        mixed_.make_workspace(launch_config),
                                        queue_.upload(grid.node_counts),
                                        queue_.upload(grid.nodes),
                                        queue_.upload(grid.weights),
                                        queue_.upload(grid.inner_table),
                                        static_cast<u32>(grid.nodes.size()),
                                        static_cast<u32>(grid.inner_point_count),
                                        static_cast<u32>(inner_chunk_size),
                                        static_cast<u32>(inner_chunk_count),
                                        static_cast<u32>(first_point),
                                        static_cast<u32>(point_count),
                                        static_cast<u32>(outer_chunk_size),
                                        queue_.allocate_scratch<TaskSums>(launch_config.item_count * total.size())};
    queue_.launch_cancellable(kernel, launch_config, "product rule", point_count * grid.inner_point_count);
    for (std::size_t i = 0;
         const TaskSums& item_sums : queue_.download(kernel.sums, launch_config.item_count * total.size()))
      total[i++ % total.size()].add({item_sums.sum, item_sums.abs_sum});
    return total;
  }

 private:
  LoadedProgram outer_;
  LoadedProgram mixed_;
  std::size_t target_item_count_;
  Queue& queue_;
};

class PortableBackend final : public Backend {
 public:
  PortableBackend(std::shared_ptr<PortableDevice> device, int thread_count, RunStatistics& statistics)
      : executor_(std::make_shared<Executor>(std::move(device), thread_count, statistics)),
        queue_(executor_->get_queue()) {}

  [[nodiscard]] std::string get_name() const override { return executor_->get_backend_name(); }
  [[nodiscard]] std::string get_device_name() const override {
    const u32 worker_count = queue_.get_properties().worker_count;
    return fmt::format("{}, {} thread{}", queue_.get_properties().name, worker_count, worker_count == 1 ? "" : "s");
  }
  [[nodiscard]] WorkGranularity get_granularity() const override {
    if (queue_.get_properties().is_host)
      return {.launch_overhead_cost = 2e4, .max_step_cost = 1e8, .log2_saturating_task_count = 10};
    const u32 worker_count = queue_.get_properties().worker_count;
    return {.launch_overhead_cost = 100.0 * worker_count,
            .max_step_cost = 5e4 * worker_count,
            .log2_saturating_task_count = std::clamp<int>(std::bit_width(worker_count), 10, 17)};
  }
  [[nodiscard]] std::size_t get_free_memory() const override { return executor_->get_free_memory(); }

  std::unique_ptr<SamplingKernel> make_sampling_kernel(std::shared_ptr<const Integrand> integrand,
                                                       Periodization /*initial_periodization*/) override {
    return std::make_unique<PortableSamplingKernel>(std::move(integrand), queue_);
  }
  std::unique_ptr<BatchEvaluator> make_batch_evaluator(std::shared_ptr<const Integrand> integrand) override {
    return std::make_unique<PortableBatchEvaluator>(integrand, *executor_);
  }
  std::unique_ptr<TensorProductKernel> make_tensor_product_kernel(
      std::shared_ptr<const SplitProgram> program) override {
    return std::make_unique<PortableTensorProductKernel>(
        *program, std::size_t{1} << get_granularity().log2_saturating_task_count, queue_);
  }
  std::unique_ptr<RegionStore> make_region_store(std::shared_ptr<const Integrand> integrand,
                                                 std::shared_ptr<const Rule> rule) override {
    return make_portable_region_store(std::move(integrand), std::move(rule), executor_);
  }

 private:
  std::shared_ptr<Executor> executor_;
  Queue& queue_;
};

// Throws MachineError if the program links a Kokkos library other than the module's. The module would bind to the
// program's library and crash.
void require_matching_kokkos() {
  Dl_info symbol_info{};
  if (dladdr(dlsym(RTLD_DEFAULT, "_ZN6Kokkos14is_initializedEv"), &symbol_info) == 0) return;
  if (std::error_code ignored; std::filesystem::equivalent(symbol_info.dli_fname, ORTHANT_KOKKOS_LIBRARY, ignored))
    return;
  throw MachineError(fmt::format(
      "this program has its own Kokkos ({}); build the module for it with ./run build -DKokkos_ROOT=PREFIX, "
      "or give the problem a kokkos_function(), whose kernels then run the formula",
      symbol_info.dli_fname));
}

std::shared_ptr<PortableDevice> open_module(const std::string& name) {
  static std::mutex mutex;
  // Never destroyed, because the device runtime may be unloaded first at exit.
  static auto& device_cache = *new std::map<std::string, std::shared_ptr<PortableDevice>>;
  const std::scoped_lock lock(mutex);
  std::shared_ptr<PortableDevice>& device = device_cache[name];
  if (device) return device;
  if (name == "kokkos") require_matching_kokkos();
  void* module = dlopen(fmt::format("liborthant-{}.so", name).c_str(), RTLD_NOW);
  if (module == nullptr) {
    throw MachineError(fmt::format("the {} module did not load ({}); build it with ./run build {}", name, dlerror(),
                                   name == "sycl"
                                       ? "-DORTHANT_SYCL_COMPILER=PATH/icpx, from oneAPI"
                                       : "-DKokkos_ROOT=PREFIX, where PREFIX is the Kokkos installation directory"));
  }
  device.reset(reinterpret_cast<PortableDevice* (*)()>(dlsym(module, "orthant_open_device"))());
  return device;
}

}  // namespace
}  // namespace portable

std::unique_ptr<Backend> make_portable_backend(const std::string& name, std::shared_ptr<PortableDevice> functor,
                                               int thread_count, RunStatistics& statistics) {
  const Stopwatch stopwatch;
  auto backend = std::make_unique<portable::PortableBackend>(functor ? std::move(functor) : portable::open_module(name),
                                                             thread_count, statistics);
  statistics.startup_seconds += stopwatch.get_elapsed_seconds();
  return backend;
}

DeviceReport get_portable_report(const std::string& name) {
  try {
    const PortableDevice::DeviceProperties properties = portable::open_module(name)->get_properties();
    DeviceReport report{name,
                        true,
                        properties.name,
                        "",
                        {{"run time", properties.runtime}, {"threads", fmt::to_string(properties.worker_count)}}};
    if (properties.memory_bytes != 0)
      report.limits.emplace_back("memory", fmt::format("{} MiB", properties.memory_bytes >> 20));
    return report;
  } catch (const MachineError& error) {
    return {name, false, "", error.what(), {}};
  }
}

std::function<void(std::span<const double>, std::span<double>)> make_functor_caller(
    std::shared_ptr<PortableDevice> device) {
  struct Caller {
    std::mutex mutex;
    RunStatistics statistics;
    portable::Queue queue;

    explicit Caller(std::shared_ptr<PortableDevice> functor_device) : queue(std::move(functor_device), 0, statistics) {}
  };
  return
      [caller = std::make_shared<Caller>(std::move(device))](std::span<const double> points, std::span<double> values) {
        const std::scoped_lock lock(caller->mutex);
        portable::Queue& queue = caller->queue;
        const LaunchConfig launch_config = queue.begin_batch(values.size());
        const FunctorCallArguments kernel{queue.upload(points), queue.allocate_scratch<double>(values.size())};
        queue.launch_cancellable(kernel, launch_config, "call");
        queue.download(kernel.values, values);
      };
}

}  // namespace orthant
