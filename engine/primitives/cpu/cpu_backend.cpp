#include "primitives/cpu/cpu_backend.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "backends/cpu/thread_workspaces.hpp"
#include "backends/cpu/threads.hpp"
#include "backends/executor.hpp"
#include "kernels/product.h"
#include "primitives/call_prefetch.hpp"
#include "primitives/cpu/host_function.hpp"
#include "primitives/user_function.hpp"
#include "problem/model.hpp"

namespace orthant {
namespace {

constexpr int kPrefetchBits = 12;     // log2 of the points that a callable gets at once.
constexpr int kMaxPrefetchBits = 16;  // Of one task.

// Calls run_item(index, is_recording) for the items from `first` to `end`. If `prefetches` is set, a first pass
// records the arguments of the callables.
template <class Body>
void run_group(bool prefetches, std::size_t first, std::size_t end, const Body& run_item) {
  std::optional<CallPrefetchScope> scope;
  if (prefetches) {
    scope.emplace();
    for (std::size_t index = first; index < end; ++index) run_item(index, true);
    scope->evaluate_calls();
  }
  for (std::size_t index = first; index < end; ++index) run_item(index, false);
}

// It has the interface of CheckedEvaluator, but leaves non-finite samples as they are.
class SinglePrecisionEvaluator {
 public:
  explicit SinglePrecisionEvaluator(const Integrand& integrand)
      : tape_(integrand.program), point_cost_(integrand.get_cost()) {}

  [[nodiscard]] float* get_input(int axis) { return tape_.get_input(axis); }
  [[nodiscard]] const float* get_output(std::size_t k) { return tape_.get_output(static_cast<int>(k)); }
  void run(int point_count, u64 /*sequence_number*/) {
    poller_.add_work(point_count * point_cost_);
    tape_.run(point_count);
  }

 private:
  BasicTape<float> tape_;
  double point_cost_;
  CancellationPoller poller_;
};

class CpuSamplingKernel final : public SamplingKernel {
 public:
  CpuSamplingKernel(std::shared_ptr<const Integrand> integrand, int thread_count, RunStatistics& statistics)
      : integrand_(std::move(integrand)),
        workspaces_(thread_count),
        single_precision_workspaces_(thread_count),
        statistics_(statistics) {}

  void run(const SamplePlan& plan, std::size_t first_task, std::span<TaskSums> sums,
           std::span<u64> histogram) override {
    const Stopwatch stopwatch;
    if (plan.layout.is_single_precision) {
      run_tasks(plan, plan.make_single_precision_grid(), first_task, sums, {}, single_precision_workspaces_);
    } else {
      run_tasks(plan, plan.grid, first_task, sums, histogram, workspaces_);
      CheckedEvaluator::report_faults(workspaces_.get_workspaces(), statistics_);
    }
    statistics_.record_launch("cpu", plan.get_kernel_label(), stopwatch.get_elapsed_seconds(),
                              sums.size() / integrand_->get_output_count() << plan.layout.point_bits);
  }

 private:
  template <class Real, class Evaluator>
  void run_tasks(const SamplePlan& plan, const std::vector<BasicGridBin<Real>>& grid, std::size_t first_task,
                 std::span<TaskSums> sums, std::span<u64> histogram, ThreadWorkspaces<Evaluator>& workspaces) {
    const std::size_t output_count = integrand_->get_output_count();
    const u64 evaluation_count = sums.size() / output_count << plan.layout.point_bits;
    const bool is_training = plan.layout.training_scale != 0;
    if (is_training) thread_histograms_.assign(workspaces_.get_workspaces().size(), std::vector<u64>(histogram.size()));
    const std::size_t task_count = sums.size() / output_count;
    const bool prefetches = plan.layout.point_bits <= kMaxPrefetchBits && !integrand_->needs_extended_range &&
                            has_call_overhead(integrand_->program) && allows_call_prefetch(integrand_->program);
    const std::size_t group_size =
        prefetches ? std::max<std::size_t>(std::min<std::size_t>((1U << kPrefetchBits) >> plan.layout.point_bits,
                                                                 task_count / workspaces_.get_workspaces().size()),
                                           1)
                   : 1;
    const std::vector<SampleTask> tasks = plan.list_tasks(first_task, task_count);
    workspaces.run(
        (task_count + group_size - 1) / group_size,
        get_scheduling_cost(integrand_->program, static_cast<double>(evaluation_count) * integrand_->get_cost()),
        *integrand_, [&](std::size_t group, Evaluator& evaluator, int thread) {
          run_group(prefetches, group * group_size, std::min((group + 1) * group_size, task_count),
                    [&](std::size_t i, bool is_recording) {
                      run_task(plan, grid.data(), static_cast<u32>(first_task + i),
                               tasks.empty() ? SampleTask{0, 1} : tasks[i], evaluator,
                               sums.subspan(i * output_count, output_count),
                               is_training ? thread_histograms_[thread].data() : nullptr, is_recording);
                    });
        });
    for (std::size_t thread = 0; is_training && thread < thread_histograms_.size(); ++thread) {
      std::ranges::transform(histogram, thread_histograms_[thread], histogram.begin(), std::plus());
    }
  }

  template <class Real, class Evaluator>
  void run_task(const SamplePlan& plan, const BasicGridBin<Real>* grid, u32 task_index, SampleTask task,
                Evaluator& evaluator, std::span<TaskSums> results, u64* histogram, bool is_recording) const {
    constexpr int kMaxBlockSize = kSimdBlockSize * kValuesPerDouble<Real>;
    const SamplingLoops<Real>& loops = get_sampling_loops<Real>();
    const int dimension = integrand_->get_dimension();
    thread_local std::vector<LatticePhase> phases;
    phases.resize(dimension);
    for (int axis = 0; axis < dimension; ++axis)
      phases[axis] = make_lattice_phase(plan.layout, plan.axes[axis], plan.net.data(), axis, task_index, task.stratum);

    const u32 point_count = 1U << plan.layout.point_bits;
    const int block_size = static_cast<int>(std::min<u32>(point_count, kMaxBlockSize));
    alignas(64) std::array<Real, kMaxBlockSize> weights{};
    std::array<TaskSums, kMaxOutputs> sums;  // NOLINT(*-member-init): unused entries stay unset
    std::fill_n(sums.begin(), results.size(), TaskSums{});
    for (u32 block_start = 0; block_start < point_count; block_start += block_size) {
      weights.fill(1);
      for (int axis = 0; axis < dimension; ++axis) {
        loops.generate_coordinates(plan.layout.periodization, phases[axis], block_start, axis, grid, plan.net.data(),
                                   evaluator.get_input(axis), weights.data(), block_size);
      }
      evaluator.run(block_size, task_index);
      if (is_recording) continue;
      for (std::size_t k = 0; k < results.size(); ++k) {
        const TaskSums block_sums = loops.compute_weighted_sums(evaluator.get_output(k), weights.data(), block_size);
        sums[k] = {sums[k].sum + block_sums.sum, sums[k].abs_sum + block_sums.abs_sum,
                   std::max(sums[k].max_abs_value, block_sums.max_abs_value)};
      }
      for (int i = 0; histogram != nullptr && i < block_size; ++i) {
        double abs_sum = 0;
        for (std::size_t k = 0; k < results.size(); ++k) abs_sum += std::abs(evaluator.get_output(k)[i] * weights[i]);
        const u64 weight = compute_training_weight(abs_sum, plan.layout.training_scale, task.weight);
        for (int axis = 0; weight != 0 && axis < dimension; ++axis)
          histogram[axis * kGridBinCount + to_bin_index(compute_tent_position(phases[axis], block_start + i))] +=
              weight;
      }
    }
    std::copy_n(sums.begin(), results.size(), results.begin());
  }

  std::shared_ptr<const Integrand> integrand_;
  ThreadWorkspaces<CheckedEvaluator> workspaces_;
  ThreadWorkspaces<SinglePrecisionEvaluator> single_precision_workspaces_;
  std::vector<std::vector<u64>> thread_histograms_;
  RunStatistics& statistics_;
};

class CpuBatchEvaluator final : public BatchEvaluator {
 public:
  CpuBatchEvaluator(std::shared_ptr<const Integrand> integrand, int thread_count, RunStatistics& statistics)
      : BatchEvaluator(*integrand),
        integrand_(std::move(integrand)),
        workspaces_(thread_count),
        statistics_(statistics) {}

  void run(const Batch& batch) override {
    const Stopwatch stopwatch;
    const double point_cost =
        integrand_->get_cost() + (batch.random_points ? kRandomCoordinateCost * integrand_->get_dimension() : 0);
    const std::size_t block_count = (batch.point_count + kSimdBlockSize - 1) / kSimdBlockSize;
    const bool prefetches = !integrand_->needs_extended_range && allows_call_prefetch(integrand_->program);
    const std::size_t group_size = prefetches
                                       ? std::clamp<std::size_t>(block_count / workspaces_.get_workspaces().size(), 1,
                                                                 (1U << kPrefetchBits) / kSimdBlockSize)
                                       : 1;
    workspaces_.run((block_count + group_size - 1) / group_size,
                    get_scheduling_cost(integrand_->program, static_cast<double>(batch.point_count) * point_cost),
                    *integrand_, [&](std::size_t group, CheckedEvaluator& evaluator, int /*thread*/) {
                      run_group(prefetches, group * group_size, std::min((group + 1) * group_size, block_count),
                                [&](std::size_t block, bool /*is_recording*/) { run_block(batch, block, evaluator); });
                    });
    CheckedEvaluator::report_faults(workspaces_.get_workspaces(), statistics_);
    statistics_.record_launch("cpu", "evaluate batch", stopwatch.get_elapsed_seconds(), batch.point_count);
  }

 private:
  static constexpr double kRandomCoordinateCost = 40;  // Philox and the grid lookup.

  void run_block(const Batch& batch, std::size_t block, CheckedEvaluator& evaluator) const {
    const int dimension = integrand_->get_dimension();
    const std::size_t output_count = integrand_->get_output_count();
    const std::size_t start = block * kSimdBlockSize;
    const int count = static_cast<int>(std::min<std::size_t>(kSimdBlockSize, batch.point_count - start));
    for (int i = 0; batch.random_points && i < count; ++i) {
      batch.values[output_count * batch.point_count + start + i] = generate_independent_point(
          batch.random_points->seed, batch.random_points->first_index + start + i, dimension,
          batch.random_points->grid.data(), [&](int axis, double u) { evaluator.get_input(axis)[i] = u; });
    }
    for (int axis = 0; axis < dimension; ++axis) {
      double* row = evaluator.get_input(axis);
      if (!batch.random_points) std::copy_n(&batch.points[axis * batch.point_count + start], count, row);
      std::fill(row + count, row + round_up_to_lanes(count), row[0]);
    }
    evaluator.run(count, block, batch.policy);
    for (std::size_t k = 0; k < output_count; ++k)
      std::copy_n(evaluator.get_output(k), count, &batch.values[k * batch.point_count + start]);
  }

  std::shared_ptr<const Integrand> integrand_;
  ThreadWorkspaces<CheckedEvaluator> workspaces_;
  RunStatistics& statistics_;
};

class CpuTensorProductKernel final : public TensorProductKernel {
 public:
  CpuTensorProductKernel(std::shared_ptr<const SplitProgram> program, int thread_count, RunStatistics& statistics)
      : program_(std::move(program)), workspaces_(thread_count), statistics_(statistics) {}

  std::vector<GridSums> run(const ProductGrid& grid, u64 first_point, u64 point_count) override {
    const Stopwatch stopwatch;
    const u64 chunk_size =
        std::clamp<u64>(point_count / 64 / kSimdLaneCount * kSimdLaneCount, kSimdLaneCount, kSimdBlockSize);
    const std::size_t output_count = program_->mixed.outputs.size();
    std::vector<GridSums> chunk_sums((point_count + chunk_size - 1) / chunk_size * output_count);
    const u64 evaluation_count = point_count * grid.inner_point_count;
    workspaces_.run(chunk_sums.size() / output_count,
                    static_cast<double>(evaluation_count) * program_->mixed.get_cost(), *program_,
                    [&](std::size_t i, Tapes& tapes, int /*thread*/) {
                      run_chunk(grid, first_point + i * chunk_size,
                                static_cast<int>(std::min(chunk_size, point_count - i * chunk_size)), tapes,
                                std::span(chunk_sums).subspan(i * output_count, output_count));
                    });
    std::vector<GridSums> total(output_count);
    for (std::size_t i = 0; i < chunk_sums.size(); ++i) total[i % output_count].add(chunk_sums[i]);
    statistics_.record_launch("cpu", "product rule", stopwatch.get_elapsed_seconds(), evaluation_count);
    return total;
  }

 private:
  struct Tapes {
    Tape outer;
    Tape mixed;
    double mixed_cost;
    CancellationPoller poller;
    explicit Tapes(const SplitProgram& program)
        : outer(program.outer),
          mixed(program.mixed, static_cast<int>(program.inner.outputs.size())),
          mixed_cost(program.mixed.get_cost() + 2) {}
  };

  void run_chunk(const ProductGrid& grid, u64 first_point, int point_count, Tapes& tapes,
                 std::span<GridSums> sums) const {
    std::array<double, kSimdBlockSize> weights{};
    for (int i = 0; i < point_count; ++i) {
      weights[i] = compute_outer_point(static_cast<u32>(first_point + i), static_cast<int>(grid.node_counts.size()),
                                       grid.node_counts.data(), grid.nodes.data(), grid.weights.data(),
                                       static_cast<u32>(grid.nodes.size()),
                                       [&](int axis, double u) { tapes.outer.get_input(axis)[i] = u; });
    }
    check_cancellation();
    tapes.outer.run(round_up_to_lanes(point_count));
    const int inner_row_count = static_cast<int>(program_->inner.outputs.size());
    const int outer_row_count = static_cast<int>(program_->outer.outputs.size());
    std::array<GridSums, kMaxOutputs> block_totals;
    for (std::size_t start = 0; start < grid.inner_point_count; start += kSimdBlockSize) {
      const int lane_count = static_cast<int>(std::min<std::size_t>(kSimdBlockSize, grid.inner_point_count - start));
      const auto get_row = [&](int k) { return grid.inner_table.data() + k * grid.inner_point_count + start; };
      for (int k = 0; k < inner_row_count; ++k) std::copy_n(get_row(k), lane_count, tapes.mixed.get_input(k));
      for (int i = 0; i < point_count; ++i) {
        for (int k = 0; k < outer_row_count; ++k)
          tapes.mixed.broadcast(inner_row_count + k, tapes.outer.get_output(k)[i]);
        tapes.poller.add_work(lane_count * tapes.mixed_cost);
        tapes.mixed.run(lane_count);
        for (int k = 0; k < std::ssize(sums); ++k) {
          const TaskSums block_sums =
              get_simd_loops().compute_weighted_sums(tapes.mixed.get_output(k), get_row(inner_row_count), lane_count);
          block_totals[k].add({weights[i] * block_sums.sum, weights[i] * block_sums.abs_sum});
        }
      }
      for (std::size_t k = 0; k < sums.size(); ++k) sums[k].add(std::exchange(block_totals[k], {}));
    }
  }

  std::shared_ptr<const SplitProgram> program_;
  ThreadWorkspaces<Tapes> workspaces_;
  RunStatistics& statistics_;
};

class CpuBackend final : public Backend {
 public:
  CpuBackend(int thread_count, RunStatistics& statistics)
      : executor_(std::make_shared<Executor>(Executor::Kind::kCpu, thread_count, statistics)),
        thread_count_(executor_->get_thread_count()),
        statistics_(statistics) {}

  [[nodiscard]] std::string get_name() const override { return "cpu"; }
  [[nodiscard]] std::string get_device_name() const override {
    return fmt::format("{}, {} thread{}, {}", get_cpu_model_name(), thread_count_, thread_count_ == 1 ? "" : "s",
                       get_simd_loops().name);
  }
  [[nodiscard]] WorkGranularity get_granularity() const override {
    return {.launch_overhead_cost = 2e4,
            .max_step_cost = 2e8,
            .log2_saturating_task_count = 10,
            .single_precision_speedup = get_instruction_set() == InstructionSet::kGeneric ? 1.0 : 2.0};
  }
  [[nodiscard]] std::size_t get_free_memory() const override { return executor_->get_free_memory(); }

  std::unique_ptr<SamplingKernel> make_sampling_kernel(std::shared_ptr<const Integrand> integrand,
                                                       Periodization /*initial_periodization*/) override {
    return std::make_unique<CpuSamplingKernel>(std::move(integrand), thread_count_, statistics_);
  }
  std::unique_ptr<BatchEvaluator> make_batch_evaluator(std::shared_ptr<const Integrand> integrand) override {
    return std::make_unique<CpuBatchEvaluator>(std::move(integrand), thread_count_, statistics_);
  }
  std::unique_ptr<TensorProductKernel> make_tensor_product_kernel(
      std::shared_ptr<const SplitProgram> program) override {
    return std::make_unique<CpuTensorProductKernel>(std::move(program), thread_count_, statistics_);
  }
  std::unique_ptr<RegionStore> make_region_store(std::shared_ptr<const Integrand> integrand,
                                                 std::shared_ptr<const Rule> rule) override {
    return make_cpu_region_store(std::move(integrand), std::move(rule), executor_);
  }

 private:
  std::shared_ptr<Executor> executor_;
  int thread_count_;
  RunStatistics& statistics_;
};

}  // namespace

std::unique_ptr<Backend> make_cpu_backend(int thread_count, RunStatistics& statistics) {
  return std::make_unique<CpuBackend>(thread_count, statistics);
}

}  // namespace orthant
