// One eight-bit pass of a stable radix sort. Each warp owns a chunk of the keys, so the order does not depend on
// scheduling.
#pragma once

#include "backends/cuda/device/common.cuh"
#include "kernels/sort.h"

namespace orthant {

constexpr int kWarpsPerBlock = kRadixSize / 32;
constexpr int kPrefetchCount = 8;

// Sets counts[digit][chunk] to the number of keys in the chunk that have that digit.
extern "C" __global__ void count_digits(SortPass pass) {
  __shared__ u32 counters[kWarpsPerBlock][kRadixSize];
  u32* warp_counters = counters[threadIdx.x / 32];
  const u32 lane = threadIdx.x % 32;
  const u32 chunk = blockIdx.x * kWarpsPerBlock + threadIdx.x / 32;
  if (chunk >= pass.chunk_count) return;
  for (u32 digit = lane; digit < kRadixSize; digit += 32) warp_counters[digit] = 0;
  __syncwarp();
  for (u32 i = pass.begin(chunk) + lane; i < pass.end(chunk); i += 32)
    atomicAdd(&warp_counters[pass.get_digit(pass.in[i])], 1);
  __syncwarp();
  for (u32 digit = lane; digit < kRadixSize; digit += 32)
    pass.counts[digit * pass.chunk_count + chunk] = warp_counters[digit];
}

// Returns the sum of `value` over the preceding threads of the block, and sets `total` to the sum over all its threads.
ORTHANT_KERNEL u32 block_exclusive_scan(u32 value, u32& total) {
  __shared__ u32 warp_totals[kWarpsPerBlock];
  u32 inclusive_sum = value;
  for (int distance = 1; distance < 32; distance *= 2) {
    const u32 preceding_sum = __shfl_up_sync(kFullWarpMask, inclusive_sum, distance);
    if (threadIdx.x % 32 >= distance) inclusive_sum += preceding_sum;
  }
  __syncthreads();
  if (threadIdx.x % 32 == 31) warp_totals[threadIdx.x / 32] = inclusive_sum;
  __syncthreads();
  total = 0;
  for (int warp = 0; warp < kWarpsPerBlock; ++warp) {
    if (warp < threadIdx.x / 32) inclusive_sum += warp_totals[warp];
    total += warp_totals[warp];
  }
  return inclusive_sum - value;
}

// Each block replaces the row of one digit with its exclusive prefix sums. The row totals are stored after the last
// row.
extern "C" __global__ void scan_digits(SortPass pass) {
  u32* row = pass.counts + blockIdx.x * pass.chunk_count;
  u32 running_total = 0;
  for (u32 first = 0; first < pass.chunk_count; first += kRadixSize) {
    const u32 chunk = first + threadIdx.x;
    u32 total;
    const u32 exclusive_sum = block_exclusive_scan(chunk < pass.chunk_count ? row[chunk] : 0, total);
    if (chunk < pass.chunk_count) row[chunk] = running_total + exclusive_sum;
    running_total += total;
  }
  if (threadIdx.x == 0) pass.counts[kRadixSize * pass.chunk_count + blockIdx.x] = running_total;
}

// Returns the mask of the lanes with the same `digit`. One ballot per bit is faster than __match_any_sync when the
// digits differ.
ORTHANT_KERNEL u32 match_digit_lanes(u32 digit) {
  u32 lane_mask = kFullWarpMask;
  ORTHANT_UNROLL
  for (int bit = 0; bit < kDigitBits; ++bit) {
    const u32 bit_mask = __ballot_sync(kFullWarpMask, digit >> bit & 1);
    lane_mask &= digit >> bit & 1 ? bit_mask : ~bit_mask;
  }
  return lane_mask;
}

extern "C" __global__ void scatter_digits(SortPass pass) {
  __shared__ u32 digit_offsets[kRadixSize];
  __shared__ u32 counters[kWarpsPerBlock][kRadixSize];
  u32 total;
  digit_offsets[threadIdx.x] = block_exclusive_scan(pass.counts[kRadixSize * pass.chunk_count + threadIdx.x], total);
  __syncthreads();
  u32* next_offsets = counters[threadIdx.x / 32];
  const u32 lane = threadIdx.x % 32;
  const u32 chunk = blockIdx.x * kWarpsPerBlock + threadIdx.x / 32;
  if (chunk >= pass.chunk_count) return;
  for (u32 digit = lane; digit < kRadixSize; digit += 32)
    next_offsets[digit] = digit_offsets[digit] + pass.counts[digit * pass.chunk_count + chunk];
  const u32 end = pass.end(chunk);
  for (u32 first = pass.begin(chunk) + lane; first - lane < end; first += 32 * kPrefetchCount) {
    KeyIndexPair entries[kPrefetchCount];
    ORTHANT_UNROLL
    for (int k = 0; k < kPrefetchCount; ++k) entries[k] = pass.in[min(first + 32 * k, end - 1)];
    ORTHANT_UNROLL
    for (int k = 0; k < kPrefetchCount; ++k) {
      const bool is_in_range = first + 32 * k < end;
      const u32 digit = pass.get_digit(entries[k]);
      const u32 same_digit_mask = match_digit_lanes(digit) & __ballot_sync(kFullWarpMask, is_in_range);
      const u32 preceding_count = __popc(same_digit_mask & ((1U << lane) - 1));
      __syncwarp();
      if (is_in_range) pass.out[next_offsets[digit] + preceding_count] = entries[k];
      __syncwarp();
      if (is_in_range && preceding_count == 0) next_offsets[digit] += __popc(same_digit_mask);
    }
  }
}

}  // namespace orthant
