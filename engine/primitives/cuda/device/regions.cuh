// Kernels that reduce, select and move regions. They do not depend on the formula. Block b always processes regions b *
// chunk_size to (b + 1) * chunk_size, so index lists are in storage order.
#pragma once

#include "backends/cuda/device/common.cuh"
#include "kernels/region_list.h"

namespace orthant {

constexpr int kThreadsPerBlock = 256;

// Reduces the regions that match `filter`, or those in `indices` if it is not null. `bucket_counts` may be null. Row y
// of the grid processes output filter.output + y.
extern "C" __global__ void __launch_bounds__(kThreadsPerBlock)
    reduce_regions(RegionArray regions, const __grid_constant__ RegionFilter filter, const u32* indices,
                   u32 region_count, u32 chunk_size, RegionTotals* totals, u32* match_counts, u32* bucket_counts) {
  __shared__ u32 block_bucket_counts[kErrorBucketCount];
  for (u32 bucket = threadIdx.x; bucket < kErrorBucketCount; bucket += kThreadsPerBlock)
    block_bucket_counts[bucket] = 0;
  __syncthreads();
  RegionTotals sum{};
  double match_count = 0;
  for (u32 i = blockIdx.x * chunk_size + threadIdx.x; i < min(region_count, (blockIdx.x + 1) * chunk_size);
       i += kThreadsPerBlock) {
    const RegionState state = regions.get_state(indices == nullptr ? i : indices[i], filter.output + blockIdx.y);
    if (indices == nullptr && !matches_filter(filter, state, regions.get_bounds(i), regions.dimension)) continue;
    accumulate(sum, to_totals(state));
    match_count += 1;
    if (bucket_counts != nullptr) atomicAdd(&block_bucket_counts[get_error_bucket(state)], 1U);
  }
  sum = {block_reduce_sum(sum.value), block_reduce_sum(sum.error), block_reduce_sum(sum.abs_integral),
         block_reduce_sum(sum.irreducible_error)};
  match_count = block_reduce_sum(match_count);
  if (threadIdx.x == 0) {
    totals[blockIdx.x * gridDim.y + blockIdx.y] = sum;
    if (blockIdx.y == 0) match_counts[blockIdx.x] = static_cast<u32>(match_count);
  }
  for (u32 bucket = threadIdx.x; bucket_counts != nullptr && bucket < kErrorBucketCount; bucket += kThreadsPerBlock) {
    if (block_bucket_counts[bucket] != 0)
      atomicAdd(&bucket_counts[blockIdx.y * kErrorBucketCount + bucket], block_bucket_counts[bucket]);
  }
}

// Writes the first `max_count` regions that match `filter` to `indices`. `match_counts` must come from reduce_regions()
// with the same `filter` and `chunk_size`.
extern "C" __global__ void __launch_bounds__(kThreadsPerBlock)
    select_regions(RegionArray regions, const __grid_constant__ RegionFilter filter, u32 chunk_size,
                   const u32* match_counts, u32 max_count, u32* indices) {
  __shared__ u32 warp_match_counts[kThreadsPerBlock / 32];
  double preceding_count = 0;
  for (u32 block = threadIdx.x; block < blockIdx.x; block += kThreadsPerBlock) preceding_count += match_counts[block];
  u32 next_offset = static_cast<u32>(block_reduce_sum(preceding_count));
  const u32 end = min(regions.size, (blockIdx.x + 1) * chunk_size);
  for (u32 start = blockIdx.x * chunk_size; start < end && next_offset < max_count; start += kThreadsPerBlock) {
    const u32 i = start + threadIdx.x;
    const bool is_selected = i < end && regions.matches(filter, i);
    const u32 selected_mask = __ballot_sync(kFullWarpMask, is_selected);
    __syncthreads();
    if (threadIdx.x % 32 == 0) warp_match_counts[threadIdx.x / 32] = __popc(selected_mask);
    __syncthreads();
    u32 output_index = next_offset + __popc(selected_mask & ((1U << (threadIdx.x % 32)) - 1));
    for (u32 warp = 0; warp < kThreadsPerBlock / 32; ++warp) {
      if (warp < threadIdx.x / 32) output_index += warp_match_counts[warp];
      next_offset += warp_match_counts[warp];
    }
    if (is_selected && output_index < max_count) indices[output_index] = i;
  }
}

extern "C" __global__ void __launch_bounds__(kThreadsPerBlock) move_regions(RegionMove move) {
  const u32 i = blockIdx.x * kThreadsPerBlock + threadIdx.x;
  if (i < move.other.size) move(i);
}

}  // namespace orthant
