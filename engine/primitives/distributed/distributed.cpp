#include "primitives/distributed/distributed.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <set>

#include "primitives/distributed/exchange.hpp"

namespace orthant {
namespace {

// Hashes the code size and uniforms of `program`. Ranks with different transforms or parameters must not combine their
// sums.
u64 hash_program(const Program& program) {
  u64 hash = program.instructions.size();
  for (const Program::Uniform& uniform : program.uniforms)
    hash = (hash ^ to_bits(uniform.value.mantissa)) * 0x9E3779B97F4A7C15ULL + (hash >> 32);
  return hash;
}

template <class Kernel>
struct DistributedKernelState {
  std::unique_ptr<Kernel> local_kernel;
  Exchange exchange;
  std::size_t output_count;
  u64 program_hash;
};

class DistributedSamplingKernel final : public SamplingKernel {
 public:
  explicit DistributedSamplingKernel(DistributedKernelState<SamplingKernel> state) : state_(std::move(state)) {}

  void run(const SamplePlan& plan, std::size_t first_task, std::span<TaskSums> sums,
           std::span<u64> histogram) override {
    const auto run_locally = [&](std::size_t local_first_task, std::size_t count, std::span<u64> increments) {
      std::vector<TaskSums> local_sums(count * state_.output_count);
      state_.local_kernel->run(plan, local_first_task, local_sums, increments);
      return local_sums;
    };
    std::ranges::copy(run_partitions(plan, first_task, sums.size() / state_.output_count, histogram, run_locally),
                      sums.begin());
  }

  SampleSummary summarize(const SamplePlan& plan, std::size_t first_task, std::size_t task_count,
                          std::size_t output_count, std::span<u64> histogram) override {
    const auto summarize_locally = [&](std::size_t local_first_task, std::size_t count, std::span<u64> increments) {
      return state_.local_kernel->summarize(plan, local_first_task, count, output_count, increments).encode();
    };
    const std::vector<double> numbers = run_partitions(plan, first_task, task_count, histogram, summarize_locally);
    SampleSummary summary(output_count);
    for (std::span<const double> remaining = numbers; !remaining.empty();)
      summary.append(plan, SampleSummary::decode(remaining, output_count));
    return summary;
  }

 private:
  // Calls run_locally(first_task, task_count, histogram) for this rank's tasks, and concatenates the ranks' results.
  template <class Runner>
  std::invoke_result_t<Runner, std::size_t, std::size_t, std::span<u64>> run_partitions(const SamplePlan& plan,
                                                                                        std::size_t first_task,
                                                                                        std::size_t task_count,
                                                                                        std::span<u64> histogram,
                                                                                        const Runner& run_locally) {
    std::vector<u64> increments(histogram.size());
    const u64 call_signature = state_.program_hash + plan.layout.seed + plan.layout.stream + first_task + task_count +
                               (plan.layout.is_single_precision ? 1 : 0);
    auto results = state_.exchange.all_gather(call_signature, [&] {
      const auto [local_start, local_count] = state_.exchange.get_local_range(task_count);
      return local_count > 0 ? run_locally(first_task + local_start, local_count, increments)
                             : decltype(run_locally(0, 0, {})){};
    });
    if (!increments.empty()) state_.exchange.get_communicator().all_reduce_sum(increments);
    std::ranges::transform(histogram, increments, histogram.begin(), std::plus());
    return results;
  }

  DistributedKernelState<SamplingKernel> state_;
};

// Every rank passes the whole batch, evaluates its partition of the columns, and receives all values.
class DistributedBatchEvaluator final : public BatchEvaluator {
 public:
  DistributedBatchEvaluator(const Integrand& integrand, DistributedKernelState<BatchEvaluator> state)
      : BatchEvaluator(integrand), state_(std::move(state)) {}

  void run(const Batch& batch) override {
    const u64 first_index = batch.random_points ? batch.random_points->first_index : 0;
    const std::vector<double> rank_values = state_.exchange.all_gather(
        state_.program_hash + first_index + batch.point_count, [&] { return evaluate_local_columns(batch); });
    auto next_value = rank_values.begin();
    for (int rank = 0; rank < state_.exchange.get_communicator().get_rank_count(); ++rank) {
      const u64 start = state_.exchange.get_partition_start(rank, batch.point_count);
      const u64 count = state_.exchange.get_partition_start(rank + 1, batch.point_count) - start;
      for (std::size_t row_start = 0; row_start < batch.values.size(); row_start += batch.point_count)
        next_value =
            std::ranges::copy_n(next_value, static_cast<std::ptrdiff_t>(count), &batch.values[row_start + start]).in;
    }
  }

 private:
  [[nodiscard]] std::vector<double> evaluate_local_columns(Batch batch) const {
    const auto [start, count] = state_.exchange.get_local_range(batch.point_count);
    std::vector<double> points;
    for (std::size_t row_start = 0; row_start < batch.points.size(); row_start += batch.point_count)
      std::ranges::copy(batch.points.subspan(row_start + start, count), std::back_inserter(points));
    std::vector<double> values(batch.values.size() / batch.point_count * count);
    if (batch.random_points) batch.random_points->first_index += start;
    if (count > 0) state_.local_kernel->run({count, points, batch.random_points, values, batch.policy});
    return values;
  }

  DistributedKernelState<BatchEvaluator> state_;
};

class DistributedTensorProductKernel final : public TensorProductKernel {
 public:
  explicit DistributedTensorProductKernel(DistributedKernelState<TensorProductKernel> state)
      : state_(std::move(state)) {}

  std::vector<GridSums> run(const ProductGrid& grid, u64 first_point, u64 point_count) override {
    const auto rank_sums =
        state_.exchange.all_gather(state_.program_hash + first_point + point_count + grid.inner_point_count, [&] {
          const auto [local_start, local_count] = state_.exchange.get_local_range(point_count);
          return local_count > 0 ? state_.local_kernel->run(grid, first_point + local_start, local_count)
                                 : std::vector<GridSums>{};
        });
    std::vector<GridSums> total(state_.output_count);
    for (std::size_t k = 0; k < rank_sums.size(); ++k) total[k % total.size()].add(rank_sums[k]);
    return total;
  }

 private:
  DistributedKernelState<TensorProductKernel> state_;
};

class DistributedBackend final : public Backend {
 public:
  DistributedBackend(std::unique_ptr<Backend> local_backend, Exchange exchange)
      : local_backend_(std::move(local_backend)), exchange_(exchange) {
    run_and_update_granularity(0, [] {});
    std::array<char, 256> host_name{};
    gethostname(host_name.data(), host_name.size() - 1);
    const std::vector<std::string> host_names = exchange_.get_communicator().all_gather(host_name.data());
    host_count_ = std::set(host_names.begin(), host_names.end()).size();
  }

  [[nodiscard]] std::string get_name() const override { return local_backend_->get_name(); }
  [[nodiscard]] std::string get_device_name() const override {
    return fmt::format("{} ranks of {}", exchange_.get_communicator().get_rank_count(),
                       local_backend_->get_device_name());
  }
  [[nodiscard]] WorkGranularity get_granularity() const override { return granularity_; }
  // Memory is counted once per host, because ranks on the same host may share it.
  [[nodiscard]] std::size_t get_free_memory() const override {
    return host_count_ *
           std::ranges::min(exchange_.all_gather(0, [this] { return std::vector{local_backend_->get_free_memory()}; }));
  }

  std::unique_ptr<SamplingKernel> make_sampling_kernel(std::shared_ptr<const Integrand> integrand,
                                                       Periodization initial_periodization) override {
    return std::make_unique<DistributedSamplingKernel>(make_kernel_state<SamplingKernel>(
        integrand->program, [&] { return local_backend_->make_sampling_kernel(integrand, initial_periodization); }));
  }
  std::unique_ptr<BatchEvaluator> make_batch_evaluator(std::shared_ptr<const Integrand> integrand) override {
    return std::make_unique<DistributedBatchEvaluator>(
        *integrand, make_kernel_state<BatchEvaluator>(integrand->program,
                                                      [&] { return local_backend_->make_batch_evaluator(integrand); }));
  }
  std::unique_ptr<TensorProductKernel> make_tensor_product_kernel(
      std::shared_ptr<const SplitProgram> program) override {
    verify_same_program(program->inner);
    verify_same_program(program->outer);
    return std::make_unique<DistributedTensorProductKernel>(make_kernel_state<TensorProductKernel>(
        program->mixed, [&] { return local_backend_->make_tensor_product_kernel(program); }));
  }
  std::unique_ptr<RegionStore> make_region_store(std::shared_ptr<const Integrand> integrand,
                                                 std::shared_ptr<const Rule> rule) override {
    auto state = make_kernel_state<RegionStore>(integrand->program,
                                                [&] { return local_backend_->make_region_store(integrand, rule); });
    return make_distributed_region_store(std::move(state.local_kernel), rule->dimension, state.output_count, exchange_);
  }

 private:
  // Creating a kernel can be cancelled on one rank only, and can change the local granularity.
  template <class Kernel, class Factory>
  DistributedKernelState<Kernel> make_kernel_state(const Program& program, const Factory& make_local_kernel) {
    DistributedKernelState<Kernel> state{nullptr, exchange_, program.outputs.size(), hash_program(program)};
    run_and_update_granularity(state.program_hash, [&] { state.local_kernel = make_local_kernel(); });
    return state;
  }

  void run_and_update_granularity(u64 call_signature, const std::function<void()>& local_action) {
    const std::vector<WorkGranularity> granularities = exchange_.all_gather(call_signature, [&] {
      local_action();
      return std::vector{local_backend_->get_granularity()};
    });
    // Work is partitioned evenly, so the slowest device determines the granularity.
    const WorkGranularity slowest = std::ranges::min(granularities, {}, &WorkGranularity::max_step_cost);
    const auto rank_count = static_cast<unsigned>(granularities.size());
    granularity_ = {slowest.launch_overhead_cost * rank_count, slowest.max_step_cost * rank_count,
                    slowest.log2_saturating_task_count + static_cast<int>(std::bit_width(rank_count - 1)),
                    slowest.single_precision_speedup};
  }

  void verify_same_program(const Program& program) const {
    exchange_.all_gather(hash_program(program), [] { return std::vector<char>{}; });
  }

  std::unique_ptr<Backend> local_backend_;
  Exchange exchange_;
  WorkGranularity granularity_{};
  std::size_t host_count_ = 1;
};

}  // namespace

std::unique_ptr<Backend> make_distributed_backend(std::unique_ptr<Backend> local_backend, Communicator& communicator,
                                                  RunStatistics& statistics) {
  return std::make_unique<DistributedBackend>(std::move(local_backend), Exchange(communicator, statistics));
}

}  // namespace orthant
