#include "primitives/cuda/cuda_backend.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <bit>

#include "backends/cpu/threads.hpp"
#include "backends/cuda/compiler.hpp"
#include "backends/cuda/nvrtc.hpp"
#include "backends/executor.hpp"
#include "core/cancellation.hpp"
#include "primitives/cuda/formula_kernel.hpp"

namespace orthant {
namespace cuda {
namespace {

// Above this dimension the periodization is fixed at compile time, because a kernel that selects it at run time has to
// hold every coordinate in registers at once.
constexpr int kMaxDynamicPeriodizationDimension = 16;

// The product kernel's grid decides the order of its sums, so it cannot depend on a kernel's actual occupancy.
constexpr std::size_t kProductBlocksPerMultiprocessor = 32;

template <class... Vectors>
std::size_t get_total_bytes(const Vectors&... vectors) {
  return (std::span(vectors).size_bytes() + ...);
}

class CudaSamplingKernel final : public SamplingKernel {
 public:
  CudaSamplingKernel(const std::shared_ptr<const Integrand>& integrand, Periodization initial_periodization,
                     Stream& stream)
      : kernel_(make_sample_spec(integrand->program), integrand, stream),
        point_cost_(integrand->get_cost()),
        stream_(stream) {
    kernel_.prepare(0, false, get_fixed_periodization(initial_periodization));
  }

  void run(const SamplePlan& plan, std::size_t first_task, std::span<TaskSums> sums,
           std::span<u64> histogram) override {
    check_cancellation();
    const SampleLayout& layout = plan.layout;
    const bool is_training = layout.training_scale != 0;
    const std::size_t task_count = sums.size() / kernel_.get_spec().shape.output_count;
    const u64 evaluation_count = task_count << layout.point_bits;
    const std::vector<SampleTask> tasks = plan.list_tasks(first_task, task_count);
    const std::size_t shared_bytes_per_bin =
        (layout.is_single_precision ? sizeof(BasicGridBin<float>) : sizeof(GridBin)) + (is_training ? sizeof(u64) : 0);
    const TaskSums* results = nullptr;
    u64* updated_histogram = nullptr;
    do {
      kernel_.prepare(static_cast<double>(evaluation_count) * point_cost_, layout.is_single_precision,
                      get_fixed_periodization(layout.periodization));
      kernel_.begin_batch(get_total_bytes(plan.axes, tasks, plan.grid, plan.net, sums, histogram));
      const auto* axes = stream_.upload(plan.axes);
      const auto* device_tasks = stream_.upload(tasks);
      const void* grid = layout.is_single_precision
                             ? static_cast<void*>(stream_.upload(plan.make_single_precision_grid()))
                             : stream_.upload(plan.grid);
      const auto* net = stream_.upload(plan.net);
      updated_histogram = is_training ? stream_.upload(std::span<const u64>(histogram)) : nullptr;
      // The sums are collected in device memory and downloaded in one copy, because thousands of small writes across
      // the bus are slow.
      const TaskSums* device_sums = stream_.allocate_device_scratch<TaskSums>(sums.size());
      kernel_.launch(divide_round_up(task_count, kernel_.get_spec().threads_per_block / kWarpSize),
                     plan.axes.size() <= kMaxSharedGridDimension ? plan.grid.size() * shared_bytes_per_bin : 0, layout,
                     axes, device_tasks, grid, net, static_cast<u32>(first_task), static_cast<u32>(task_count),
                     device_sums, updated_histogram);
      results = stream_.download(device_sums, sums.size());
      if (is_training) updated_histogram = stream_.download(updated_histogram, histogram.size());
    } while (!kernel_.finish_batch(plan.get_kernel_label(), evaluation_count));
    std::copy_n(results, sums.size(), sums.begin());
    if (is_training) std::copy_n(updated_histogram, histogram.size(), histogram.begin());
  }

 private:
  [[nodiscard]] std::optional<Periodization> get_fixed_periodization(Periodization periodization) const {
    return kernel_.get_spec().shape.input_count > kMaxDynamicPeriodizationDimension ? std::optional(periodization)
                                                                                    : std::nullopt;
  }

  FormulaKernel kernel_;
  double point_cost_;
  Stream& stream_;
};

class CudaBatchEvaluator final : public BatchEvaluator {
 public:
  CudaBatchEvaluator(const std::shared_ptr<const Integrand>& integrand, Executor& executor)
      : BatchEvaluator(*integrand),
        kernel_(make_batch_spec(integrand->program), integrand, executor.get_stream()),
        point_cost_(integrand->get_cost()),
        executor_(executor) {
    kernel_.prepare(0);
  }

  std::unique_ptr<DeviceBuffer> make_buffer(std::size_t size) override {
    return make_device_buffer(executor_, size, get_memory_space());
  }
  [[nodiscard]] const void* get_memory_space() const override { return &Device::get_current(); }

  void run(const Batch& batch) override {
    check_cancellation();
    Stream& stream = executor_.get_stream();
    const RandomPoints random_points = batch.random_points.value_or(RandomPoints{});
    const double* host_values = nullptr;
    do {
      kernel_.prepare(static_cast<double>(batch.point_count) * point_cost_);
      kernel_.begin_batch(random_points.grid.size_bytes() +
                          (batch.is_on_device ? 0 : get_total_bytes(batch.points, batch.values)));
      const double* points = batch.is_on_device ? batch.points.data() : stream.upload(batch.points);
      const GridBin* grid = stream.upload(random_points.grid);
      double* values =
          batch.is_on_device ? batch.values.data() : stream.allocate_device_scratch<double>(batch.values.size());
      kernel_.launch(divide_round_up(batch.point_count, kernel_.get_spec().threads_per_block), 0,
                     u64{batch.point_count}, points, grid, random_points.seed, random_points.first_index, values);
      if (!batch.is_on_device) host_values = stream.download(values, batch.values.size());
    } while (!kernel_.finish_batch("evaluate batch", batch.point_count, batch.policy));
    if (host_values != nullptr) std::copy_n(host_values, batch.values.size(), batch.values.begin());
  }

 private:
  FormulaKernel kernel_;
  double point_cost_;
  Executor& executor_;
};

class CudaTensorProductKernel final : public TensorProductKernel {
 public:
  CudaTensorProductKernel(std::shared_ptr<const SplitProgram> program, Stream& stream)
      : program_(std::move(program)), kernel_(make_product_spec(*program_), nullptr, stream), stream_(stream) {
    kernel_.prepare(0);
  }

  std::vector<GridSums> run(const ProductGrid& grid, u64 first_point, u64 point_count) override {
    check_cancellation();
    // Launching several times the resident block count balances the load. When there are few outer points, the inner
    // points are also partitioned over the blocks.
    const std::size_t target_block_count =
        kProductBlocksPerMultiprocessor * Device::get_current().get_limits().multiprocessor_count;
    const std::size_t outer_block_count = divide_round_up(point_count, kernel_.get_spec().threads_per_block);
    const std::size_t blocks_per_chunk =
        divide_round_up(outer_block_count, divide_round_up(outer_block_count, 2 * target_block_count));
    const std::size_t inner_chunk_size =
        2 * divide_round_up(std::max<std::size_t>(
                                16, grid.inner_point_count / divide_round_up(target_block_count, blocks_per_chunk)),
                            2);
    const std::size_t block_count = blocks_per_chunk * divide_round_up(grid.inner_point_count, inner_chunk_size);
    const u64 evaluation_count = point_count * grid.inner_point_count;
    std::vector<GridSums> total(program_->mixed.outputs.size());
    const std::size_t result_count = block_count * total.size();

    kernel_.prepare(static_cast<double>(evaluation_count) * program_->mixed.get_cost());
    kernel_.begin_batch(get_total_bytes(grid.node_counts, grid.nodes, grid.weights, grid.inner_table) +
                        result_count * sizeof(GridSums));
    const auto* node_counts = stream_.upload(grid.node_counts);
    const auto* nodes = stream_.upload(grid.nodes);
    const auto* weights = stream_.upload(grid.weights);
    const auto* inner_table = stream_.upload(grid.inner_table);
    const GridSums* block_sums = stream_.allocate_device_scratch<GridSums>(result_count);
    kernel_.launch(block_count, 0, node_counts, nodes, weights, static_cast<u32>(grid.nodes.size()), inner_table,
                   static_cast<u32>(grid.inner_point_count), static_cast<u32>(inner_chunk_size),
                   static_cast<u32>(blocks_per_chunk), static_cast<u32>(first_point), static_cast<u32>(point_count),
                   block_sums);
    block_sums = stream_.download(block_sums, result_count);
    kernel_.finish_batch("product rule", evaluation_count);
    for (std::size_t i = 0; i < result_count; ++i) total[i % total.size()].add(block_sums[i]);
    return total;
  }

 private:
  std::shared_ptr<const SplitProgram> program_;
  FormulaKernel kernel_;
  Stream& stream_;
};

class CudaBackend final : public Backend {
 public:
  explicit CudaBackend(RunStatistics& statistics) : statistics_(statistics) {
    try {
      get_executor();
    } catch (const Cancelled&) {  // NOLINT(bugprone-empty-catch): the first use of the device resumes the wait
    }
  }

  [[nodiscard]] std::string get_name() const override { return "cuda"; }
  [[nodiscard]] std::string get_device_name() const override {
    return executor_ ? executor_->get_device_name() : "GPU, still starting";
  }
  [[nodiscard]] WorkGranularity get_granularity() const override {
    const DeviceLimits& limits = Device::get_current().get_limits();
    return {.launch_overhead_cost = 8e5 * static_cast<double>(limits.multiprocessor_count) /
                                    static_cast<double>(limits.single_to_double_ratio),
            .max_step_cost = get_max_launch_cost(limits, true),
            .log2_saturating_task_count = static_cast<int>(std::bit_width(
                static_cast<u64>(limits.multiprocessor_count * limits.threads_per_multiprocessor / kWarpSize))),
            .single_precision_speedup = static_cast<double>(limits.single_to_double_ratio)};
  }
  [[nodiscard]] std::size_t get_free_memory() const override { return Device::get_memory_info().first; }

  std::unique_ptr<SamplingKernel> make_sampling_kernel(std::shared_ptr<const Integrand> integrand,
                                                       Periodization initial_periodization) override {
    return std::make_unique<CudaSamplingKernel>(integrand, initial_periodization, get_executor()->get_stream());
  }
  std::unique_ptr<BatchEvaluator> make_batch_evaluator(std::shared_ptr<const Integrand> integrand) override {
    return std::make_unique<CudaBatchEvaluator>(integrand, *get_executor());
  }
  std::unique_ptr<TensorProductKernel> make_tensor_product_kernel(
      std::shared_ptr<const SplitProgram> program) override {
    return std::make_unique<CudaTensorProductKernel>(std::move(program), get_executor()->get_stream());
  }
  std::unique_ptr<RegionStore> make_region_store(std::shared_ptr<const Integrand> integrand,
                                                 std::shared_ptr<const Rule> rule) override {
    return make_cuda_region_store(std::move(integrand), std::move(rule), get_executor());
  }

 private:
  const std::shared_ptr<Executor>& get_executor() {
    if (!executor_) executor_ = std::make_shared<Executor>(Executor::Kind::kCuda, 1, statistics_);
    return executor_;
  }

  RunStatistics& statistics_;
  std::shared_ptr<Executor> executor_;
};

}  // namespace
}  // namespace cuda

std::unique_ptr<Backend> make_cuda_backend(RunStatistics& statistics) {
  return std::make_unique<cuda::CudaBackend>(statistics);
}

void compile_interpreter_kernels() {
  const int architecture = cuda::Device::get_current().get_architecture();
  const std::vector<cuda::KernelSource> sources = cuda::list_interpreter_sources();
  run_parallel_chunks(sources.size(), resolve_thread_count(0), [&](std::size_t i, int /*thread*/) {
    cuda::compile_cached(sources[i].text, architecture, cuda::get_cache_directory());
  });
}

bool is_cuda_driver_present() {
  return access("/dev/nvidiactl", F_OK) == 0 || access("/dev/dxg", F_OK) == 0;  // WSL has /dev/dxg.
}

DeviceReport get_cuda_report() {
  DeviceReport report{"cuda", false, "", "", {}};
  try {
    const cuda::Device& device = cuda::Device::get_current();
    const cuda::DeviceLimits& limits = device.get_limits();
    const auto [free_bytes, total_bytes] = cuda::Device::get_memory_info();
    const cuda::Nvrtc& nvrtc = cuda::get_nvrtc(device.get_architecture());
    report.name = device.get_name();
    report.limits = {{"compute capability", cuda::format_architecture(device.get_architecture())},
                     {"multiprocessors", fmt::to_string(limits.multiprocessor_count)},
                     {"free memory", fmt::format("{} of {} MiB", free_bytes >> 20, total_bytes >> 20)},
                     {"threads per block", fmt::to_string(limits.threads_per_block)},
                     {"registers per block", fmt::to_string(limits.registers_per_block)},
                     {"shared memory per block", fmt::format("{} bytes", limits.shared_bytes_per_block)},
                     {"FP32 to FP64 rate", fmt::to_string(limits.single_to_double_ratio)},
                     {"display watchdog", limits.has_watchdog ? "yes" : "no"},
                     {"driver", "CUDA " + cuda::format_version(cuda::get_driver_version())},
                     {"NVRTC", fmt::format("{}, compiling for {}", cuda::format_version(nvrtc.version), nvrtc.target)}};
    report.is_available = true;
  } catch (const MachineError& error) {
    report.unavailable_reason = error.what();
  }
  return report;
}

}  // namespace orthant
