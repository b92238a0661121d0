#include "primitives/region_kernels.hpp"

#include <numeric>

namespace orthant {
namespace {

// The chunks do not depend on the thread count, so neither do the sums.
constexpr u32 kMinHostChunkSize = 4096;
constexpr u32 kMaxHostChunkCount = 64;
constexpr u32 kMinGpuChunkSize = 64;
constexpr u32 kMaxGpuChunkCount = 1 << 15;
constexpr std::size_t kMoveItemCost = 4;

}  // namespace

u32 RegionKernels::choose_chunk_size(u32 count) const {
  return executor_->is_host() ? std::max(kMinHostChunkSize, count / kMaxHostChunkCount + 1)
                              : std::max(kMinGpuChunkSize, count / kMaxGpuChunkCount + 1);
}

template <class T>
T* RegionKernels::reserve_scratch(Array<T>& array, std::size_t size) {
  if (size > array.size()) array = executor_->make_array<T>(2 * size);
  return array.data();
}

std::vector<RegionSummary> RegionKernels::reduce(const RegionArray& regions, const RegionFilter& filter,
                                                 const u32* list, u32 count) {
  const u32 chunk_size = choose_chunk_size(count);
  const auto chunk_count = static_cast<u32>(divide_round_up(count, chunk_size));
  const u32 histogram_count = executor_->is_host() ? chunk_count : std::min(chunk_count, kHistogramCopyCount);
  const std::size_t output_count = regions.output_count;
  std::vector<RegionTotals> totals(chunk_count * output_count);
  std::vector<u32> bucket_counts(histogram_count * output_count * kErrorBucketCount);
  const RegionReduction reduction{regions,
                                  filter,
                                  list,
                                  count,
                                  chunk_size,
                                  histogram_count,
                                  reserve_scratch(totals_, totals.size()),
                                  reserve_scratch(counters_, bucket_counts.size())};
  executor_->upload(reduction.bucket_counts, bucket_counts.data(), bucket_counts.size());
  executor_->for_each(chunk_count, reduction, chunk_size * output_count);
  executor_->download(totals.data(), reduction.totals, totals.size());
  executor_->download(bucket_counts.data(), reduction.bucket_counts, bucket_counts.size());
  return combine_summaries(output_count, totals, bucket_counts);
}

u32 RegionKernels::select(const RegionArray& regions, const RegionFilter& filter, u32 max_count, u32* list) {
  // Several chunks need a pass that counts their matches first.
  const bool is_serial =
      executor_->is_host() && (executor_->get_thread_count() == 1 || regions.size < 8 * kMinHostChunkSize);
  const u32 chunk_size = is_serial ? regions.size : choose_chunk_size(regions.size);
  std::vector<u32> offsets(divide_round_up(regions.size, chunk_size));
  const auto run_pass = [&](u32* pass_list) {
    const RegionSelection selection{regions,  filter, chunk_size, max_count, reserve_scratch(counters_, offsets.size()),
                                    pass_list};
    executor_->upload(selection.offsets, offsets.data(), offsets.size());
    executor_->for_each(offsets.size(), selection, chunk_size);
    executor_->download(offsets.data(), selection.offsets, offsets.size());
  };
  if (offsets.size() > 1) {
    run_pass(nullptr);
    std::exclusive_scan(offsets.begin(), offsets.end(), offsets.begin(), 0U);
  }
  run_pass(list);
  return std::min(offsets.back(), max_count);
}

void RegionKernels::move(const RegionMove& move) { executor_->for_each(move.other.size, move, kMoveItemCost); }

std::vector<RegionSummary> RegionKernels::combine_summaries(std::size_t output_count,
                                                            std::span<const RegionTotals> totals,
                                                            std::span<const u32> bucket_counts) {
  std::vector<RegionSummary> summaries(output_count);
  for (std::size_t i = 0; i < totals.size(); ++i) accumulate(summaries[i % output_count].totals, totals[i]);
  for (std::size_t i = 0; i < bucket_counts.size() / kErrorBucketCount; ++i) {
    u32* const sums = summaries[i % output_count].bucket_counts.data();
#pragma omp simd
    for (int bucket = 0; bucket < kErrorBucketCount; ++bucket)
      sums[bucket] += bucket_counts[i * kErrorBucketCount + bucket];
  }
  return summaries;
}

}  // namespace orthant
