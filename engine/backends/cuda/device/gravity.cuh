// All-pairs gravity: each thread holds kBodiesPerThread bodies in registers, and the block stages the source bodies in
// shared-memory tiles of any width.
#pragma once

#include "kernels/gravity.h"

namespace orthant::dynamics {

template <class Real>
struct ApproximateRsqrt {
  static constexpr int kBits =
      sizeof(Real) == 4
          ? 25
          : 20;  // Accuracy of the estimate. The float estimate is within 2 ulp, so it needs no series correction.

  ORTHANT_INLINE static float estimate(float x) {
    asm("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
  }
  ORTHANT_INLINE static double estimate(double x) {
    asm("rsqrt.approx.ftz.f64 %0, %0;" : "+d"(x));
    return x;
  }
};

template <class Real, ExtraSum kExtra, int kBodiesPerThread>
ORTHANT_KERNEL void compute_slice_accelerations(const AccelerationArguments<Real>& arguments, u32 first_block) {
  extern __shared__ Vec4<float> shared_memory[];
  Vec4<Real>* tile = reinterpret_cast<Vec4<Real>*>(shared_memory);
  const u32 first = (first_block + blockIdx.x) * blockDim.x * kBodiesPerThread + threadIdx.x;
  Vec4<Real> bodies[kBodiesPerThread];
  Vec4<Real> sums[kBodiesPerThread] = {};
  ORTHANT_UNROLL
  for (int k = 0; k < kBodiesPerThread; ++k)
    bodies[k] = arguments.bodies[min(first + k * blockDim.x, arguments.body_count - 1)];
  const u32 end = min((blockIdx.y + 1) * arguments.slice_size, arguments.body_count);
  for (u32 start = blockIdx.y * arguments.slice_size; start < end; start += arguments.tile_size) {
    const int width = min(arguments.tile_size, end - start);
    __syncthreads();
    for (int j = threadIdx.x; j < width; j += blockDim.x) tile[j] = arguments.bodies[start + j];
    __syncthreads();
#pragma unroll 8
    for (int j = 0; j < width; ++j) {
      const Vec4<Real> source = tile[j];
      ORTHANT_UNROLL
      for (int k = 0; k < kBodiesPerThread; ++k) {
        const Real r2 = compute_softened_distance_squared(source, bodies[k], arguments.squared_softening);
        accumulate_acceleration<kExtra, ApproximateRsqrt<Real>>(source, bodies[k], r2,
                                                                ApproximateRsqrt<Real>::estimate(r2), sums[k]);
      }
    }
  }
  ORTHANT_UNROLL
  for (int k = 0; k < kBodiesPerThread; ++k) {
    const u32 i = first + k * blockDim.x;
    if (i < arguments.body_count) arguments.sums[static_cast<u64>(blockIdx.y) * arguments.body_count + i] = sums[k];
  }
}

}  // namespace orthant::dynamics
