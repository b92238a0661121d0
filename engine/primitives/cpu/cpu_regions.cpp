// The rule kernel of the CPU back end.
#include <algorithm>

#include "backends/cpu/thread_workspaces.hpp"
#include "primitives/cpu/cpu_backend.hpp"
#include "primitives/cpu/host_function.hpp"
#include "primitives/region_kernels.hpp"

namespace orthant {
namespace {

constexpr int kPointsPerChunk = 2048;

class CpuRegionKernels final : public RegionKernels {
 public:
  CpuRegionKernels(std::shared_ptr<const Integrand> integrand, std::shared_ptr<const Rule> rule,
                   std::shared_ptr<Executor> executor)
      : RegionKernels(std::move(executor)),
        integrand_(std::move(integrand)),
        rule_(std::move(rule)),
        dimension_(rule_->dimension),
        output_count_(integrand_->get_output_count()),
        workspaces_(get_executor().get_thread_count()) {}

  void apply_rule(const RuleApplication& application) override {
    const Stopwatch stopwatch;
    const int regions_per_item = application.parents == nullptr ? 1 : 2;
    const u32 chunk_size = std::max(1, kPointsPerChunk / (regions_per_item * rule_->shape.point_count));
    const u64 evaluation_count = u64{application.count} * regions_per_item * rule_->node_count;
    workspaces_.run(
        divide_round_up(application.count, chunk_size),
        get_scheduling_cost(integrand_->program, static_cast<double>(evaluation_count) * integrand_->get_cost()),
        *integrand_, [&](std::size_t chunk, CheckedEvaluator& evaluator, int /*thread*/) {
          const auto first = static_cast<u32>(chunk * chunk_size);
          run_chunk(application, first, std::min(chunk_size, application.count - first), evaluator);
        });
    RunStatistics& statistics = get_executor().get_statistics();
    CheckedEvaluator::report_faults(workspaces_.get_workspaces(), statistics);
    statistics.record_launch("cpu", "apply rule", stopwatch.get_elapsed_seconds(), evaluation_count);
  }

 private:
  void run_chunk(const RuleApplication& application, u32 first, u32 count, CheckedEvaluator& evaluator) const {
    const RegionArray& array = application.regions;
    std::vector<u32> regions;
    std::vector<RegionState> parent_states;
    regions.reserve(2 * std::size_t{count});
    parent_states.reserve(count * output_count_);
    for (u32 item = first; item < first + count; ++item) {
      const u32 new_index = array.size + item;
      if (application.parents != nullptr) {
        const u32 parent = regions.emplace_back(application.parents[item]);
        std::copy_n(&array.get_state(parent, 0), output_count_, std::back_inserter(parent_states));
        std::copy_n(array.get_bounds(parent), 2 * dimension_, array.get_bounds(new_index));
        const int axis = array.get_state(parent, application.driving_output_index).split_axis;
        bisect_interval(array.get_bounds(parent)[axis], array.get_bounds(parent)[dimension_ + axis], 0);
        bisect_interval(array.get_bounds(new_index)[axis], array.get_bounds(new_index)[dimension_ + axis], 1);
      }
      regions.push_back(new_index);
    }
    evaluate_regions(array, regions, application.creation_step, evaluator);
    for (std::size_t i = 0; i < parent_states.size() / output_count_; ++i) {
      for (int k = 0; k < array.output_count; ++k)
        add_two_level_error(parent_states[i * output_count_ + k], array.get_state(regions[2 * i], k),
                            array.get_state(regions[2 * i + 1], k));
    }
  }

  // The nodes of consecutive regions are packed into blocks without gaps, so that small rules also fill whole blocks.
  void evaluate_regions(const RegionArray& array, std::span<const u32> regions, u32 creation_step,
                        CheckedEvaluator& evaluator) const {
    const SimdLoops& loops = get_simd_loops();
    const int node_count = rule_->shape.point_count;
    const int total_node_count = static_cast<int>(regions.size()) * node_count;
    thread_local AlignedDoubleVector values;
    values.resize(total_node_count * output_count_);
    for (int start = 0; start < total_node_count; start += kSimdBlockSize) {
      const int block_size = std::min(kSimdBlockSize, total_node_count - start);
      for (int filled_count = 0; filled_count < block_size;) {
        const double* box = array.get_bounds(regions[(start + filled_count) / node_count]);
        const int node = (start + filled_count) % node_count;
        const int length = std::min(block_size - filled_count, node_count - node);
        for (int axis = 0; axis < dimension_; ++axis) {
          loops.map_nodes_to_interval(&rule_->nodes[axis * node_count + node], box[axis], box[dimension_ + axis],
                                      evaluator.get_input(axis) + filled_count, length);
        }
        filled_count += length;
      }
      evaluator.run(block_size, regions.front());
      for (std::size_t k = 0; k < output_count_; ++k)
        std::copy_n(evaluator.get_output(k), block_size, &values[k * total_node_count + start]);
    }
    const int axis_node_count = rule_->shape.axis_point_count;
    std::array<double, kBaseSumCount + kSumsPerAxis * kMaxCubatureDimension> sums{};
    for (std::size_t k = 0; k < regions.size() * output_count_; ++k) {
      const double* f = &values[k * node_count];
      loops.dot3(f, rule_->weights.data(), node_count, node_count, sums.data());
      for (std::size_t axis = 0; axis < static_cast<std::size_t>(dimension_); ++axis) {
        loops.dot3(f, &rule_->axis_weights[axis * kSumsPerAxis * axis_node_count], axis_node_count, axis_node_count,
                   &sums[kBaseSumCount + kSumsPerAxis * axis]);
      }
      const u32 region = regions[k % regions.size()];
      const double* box = array.get_bounds(region);
      array.get_state(region, static_cast<int>(k / regions.size())) =
          estimate_region_error(sums.data(), loops.compute_weighted_sums(f, rule_->weights.data(), node_count).abs_sum,
                                box, box + dimension_, dimension_, rule_->shape.first_null_rule_weight, creation_step);
    }
  }

  std::shared_ptr<const Integrand> integrand_;
  std::shared_ptr<const Rule> rule_;
  int dimension_;
  std::size_t output_count_;
  ThreadWorkspaces<CheckedEvaluator> workspaces_;
};

}  // namespace

std::unique_ptr<RegionStore> make_cpu_region_store(std::shared_ptr<const Integrand> integrand,
                                                   std::shared_ptr<const Rule> rule,
                                                   std::shared_ptr<Executor> executor) {
  return make_device_region_store(std::make_unique<CpuRegionKernels>(integrand, std::move(rule), std::move(executor)),
                                  integrand->get_dimension(), integrand->get_output_count());
}

}  // namespace orthant
