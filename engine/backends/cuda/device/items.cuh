// The device loops behind Executor::for_each() and Executor::reduce(), for an item kernel of type Item.
#pragma once

#include "backends/cuda/device/common.cuh"
#include "kernels/items.h"

namespace orthant {

template <class Item>
ORTHANT_KERNEL void for_each_item(const Item& item, u64 count) {
  const u64 i = static_cast<u64>(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i < count) item(i);
}

// Each block writes its totals to partial_totals[blockIdx.x].
template <class Item>
ORTHANT_KERNEL void reduce_items(const Item& item, u64 count, ReductionTotals* partial_totals) {
  __shared__ ReductionTotals warp_totals[32];
  ReductionTotals thread_totals;
  for (u64 i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) item(i, thread_totals);
  ORTHANT_UNROLL
  for (int k = 0; k < ReductionTotals::kSumCount; ++k) thread_totals.sums[k] = warp_reduce_sum(thread_totals.sums[k]);
  ORTHANT_UNROLL
  for (int k = 0; k < ReductionTotals::kMaximumCount; ++k)
    thread_totals.maxima[k] = warp_reduce_max(thread_totals.maxima[k]);
  if (threadIdx.x % 32 == 0) warp_totals[threadIdx.x / 32] = thread_totals;
  __syncthreads();
  if (threadIdx.x != 0) return;
  for (int warp = 1; warp < blockDim.x / 32; ++warp) thread_totals.add(warp_totals[warp]);
  partial_totals[blockIdx.x] = thread_totals;
}

}  // namespace orthant
