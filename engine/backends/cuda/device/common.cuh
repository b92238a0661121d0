// Warp and block reductions in a fixed order, so that results are bitwise reproducible.
#pragma once

#include "kernels/portable.h"

namespace orthant {

constexpr u32 kFullWarpMask = 0xffffffffU;

// Every lane of the warp receives the result.
ORTHANT_KERNEL double warp_reduce_sum(double x) {
  ORTHANT_UNROLL
  for (int distance = 16; distance > 0; distance /= 2) x += __shfl_xor_sync(kFullWarpMask, x, distance);
  return x;
}

ORTHANT_KERNEL double warp_reduce_max(double x) {
  ORTHANT_UNROLL
  for (int distance = 16; distance > 0; distance /= 2) x = fmax(x, __shfl_xor_sync(kFullWarpMask, x, distance));
  return x;
}

// Every thread of the block receives the result.
ORTHANT_KERNEL double block_reduce_sum(double x) {
  __shared__ double warp_sums[32];
  x = warp_reduce_sum(x);
  __syncthreads();
  if (threadIdx.x % 32 == 0) warp_sums[threadIdx.x / 32] = x;
  __syncthreads();
  return warp_reduce_sum(threadIdx.x % 32 < blockDim.x / 32 ? warp_sums[threadIdx.x % 32] : 0);
}

}  // namespace orthant
