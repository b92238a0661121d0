// The region kernels of the CUDA back end, in which the threads of a warp or a block cooperate.
#include <algorithm>
#include <numeric>

#include "primitives/cuda/cuda_backend.hpp"
#include "primitives/cuda/formula_kernel.hpp"
#include "primitives/region_kernels.hpp"

namespace orthant::cuda {
namespace {

constexpr std::size_t kMaxBlockCount = 1024;
constexpr std::size_t kMaxBackupBytes = 1 << 20;
constexpr std::size_t kScratchBytesPerOutput =
    kMaxBlockCount * (sizeof(RegionTotals) + sizeof(u32)) + kErrorBucketCount * sizeof(u32);

class CudaRegionKernels final : public RegionKernels {
 public:
  CudaRegionKernels(const std::shared_ptr<const Integrand>& integrand, std::shared_ptr<const Rule> rule,
                    std::shared_ptr<Executor> executor)
      : RegionKernels(std::move(executor)),
        rule_(std::move(rule)),
        region_cost_(rule_->node_count * integrand->get_cost()),
        stream_(get_executor().get_stream()),
        rule_kernel_(make_rule_spec(integrand->program, rule_->shape), integrand, stream_) {
    Device::get_current().request_module(make_regions_source());
    rule_kernel_.prepare(0);
    reduce_kernel_ = stream_.load_kernel(make_regions_source, "reduce_regions");
    select_kernel_ = stream_.load_kernel(make_regions_source, "select_regions");
    move_kernel_ = stream_.load_kernel(make_regions_source, "move_regions");
    AlignedDoubleVector tables = rule_->nodes;
    for (const AlignedDoubleVector* table : {&rule_->weights, &rule_->axis_weights})
      tables.insert(tables.end(), table->begin(), table->end());
    rule_tables_ = get_executor().make_array_from(tables);
  }

  void prepare_rule(std::size_t region_count) override {
    rule_kernel_.prepare(static_cast<double>(region_count) * region_cost_);
  }
  // An unchecked launch that meets a non-finite sample has already split some parents, and may have to wait for the
  // checked kernel.
  [[nodiscard]] bool needs_backup(std::size_t parent_bytes) const override {
    return rule_kernel_.get_check_mode() == CheckMode::kNone && parent_bytes <= kMaxBackupBytes;
  }

  void apply_rule(const RuleApplication& application) override {
    const double* nodes = rule_tables_.data();
    const double* weights = nodes + rule_->nodes.size();
    const double* axis_weights = weights + rule_->weights.size();
    const std::size_t region_count = std::size_t{application.count} * (application.parents == nullptr ? 1 : 2);
    while (true) {
      rule_kernel_.begin_batch(0);
      rule_kernel_.launch(divide_round_up(region_count, 2 * rule_kernel_.get_spec().threads_per_block / kWarpSize), 0,
                          nodes, weights, axis_weights, rule_->shape.first_null_rule_weight, application);
      if (rule_kernel_.finish_batch("apply rule", region_count * rule_->node_count)) return;
      prepare_rule(region_count);
    }
  }

  std::vector<RegionSummary> reduce(const RegionArray& regions, const RegionFilter& filter, const u32* list,
                                    u32 count) override {
    const std::size_t output_count = regions.output_count;
    const std::size_t bucket_count = kErrorBucketCount * output_count;
    stream_.begin_batch(kScratchBytesPerOutput * output_count);
    u32* bucket_counts = stream_.allocate_device_scratch<u32>(bucket_count);
    stream_.clear(bucket_counts, bucket_count * sizeof(u32));
    RegionFilter first_output_filter = filter;
    first_output_filter.output = 0;
    const ReductionPass pass = start_reduction(regions, first_output_filter, output_count, list, count, bucket_counts);
    const RegionTotals* totals = stream_.download(pass.totals, pass.block_count * output_count);
    bucket_counts = stream_.download(bucket_counts, bucket_count);
    stream_.finish_batch(reduce_kernel_, RegionReduction::kName);
    return combine_summaries(output_count, {totals, pass.block_count * output_count}, {bucket_counts, bucket_count});
  }

  u32 select(const RegionArray& regions, const RegionFilter& filter, u32 max_count, u32* list) override {
    stream_.begin_batch(kScratchBytesPerOutput);
    const ReductionPass pass = start_reduction(regions, filter, 1, nullptr, regions.size, nullptr);
    stream_.launch(select_kernel_, pass.block_count, 1, regions, filter, pass.chunk_size, pass.match_counts, max_count,
                   list);
    const u32* match_counts = stream_.download(pass.match_counts, pass.block_count);
    stream_.finish_batch(select_kernel_, RegionSelection::kName);
    return std::min(max_count, std::reduce(match_counts, match_counts + pass.block_count));
  }

  // It does not wait, since the stream orders all later accesses.
  void move(const RegionMove& move) override {
    stream_.begin_batch(0);
    stream_.launch(move_kernel_, divide_round_up(move.other.size, move_kernel_.requirements.threads_per_block), 1,
                   move);
  }

 private:
  struct ReductionPass {
    u32 chunk_size;
    std::size_t block_count;
    RegionTotals* totals;
    u32* match_counts;
  };

  ReductionPass start_reduction(const RegionArray& regions, const RegionFilter& filter, std::size_t output_count,
                                const u32* list, u32 count, u32* bucket_counts) {
    const auto chunk_size = static_cast<u32>(std::max<std::size_t>(4 * reduce_kernel_.requirements.threads_per_block,
                                                                   divide_round_up(count, kMaxBlockCount)));
    const std::size_t block_count = divide_round_up(count, chunk_size);
    const ReductionPass pass{chunk_size, block_count,
                             stream_.allocate_device_scratch<RegionTotals>(block_count * output_count),
                             stream_.allocate_device_scratch<u32>(block_count)};
    stream_.launch(reduce_kernel_, block_count, output_count, regions, filter, list, count, chunk_size, pass.totals,
                   pass.match_counts, bucket_counts);
    return pass;
  }

  std::shared_ptr<const Rule> rule_;
  double region_cost_;
  Stream& stream_;
  FormulaKernel rule_kernel_;
  Kernel reduce_kernel_;
  Kernel select_kernel_;
  Kernel move_kernel_;
  Array<double> rule_tables_;
};

}  // namespace

std::unique_ptr<RegionStore> make_cuda_region_store(std::shared_ptr<const Integrand> integrand,
                                                    std::shared_ptr<const Rule> rule,
                                                    std::shared_ptr<Executor> executor) {
  return make_device_region_store(std::make_unique<CudaRegionKernels>(integrand, std::move(rule), std::move(executor)),
                                  integrand->get_dimension(), integrand->get_output_count());
}

}  // namespace orthant::cuda
