// Support for item kernels. An item kernel is a struct of arguments with an operator() that takes an item index; an
// Executor runs it on the CPU or on CUDA.
#pragma once

#include "kernels/portable.h"

// Member functions are always inlined, so that they are compiled for the instruction set of the calling loop.
// ORTHANT_DEVICE_ALIGNAS aligns a struct on the GPU, so that one instruction loads it.
#ifdef __CUDACC_RTC__
#define ORTHANT_INLINE __device__ __forceinline__
#define ORTHANT_UNROLL_FULLY _Pragma("unroll")
#define ORTHANT_DEVICE_ALIGNAS(bytes) alignas(bytes)
#define ORTHANT_INLINE_LAMBDA
#else
#define ORTHANT_INLINE [[gnu::always_inline]] inline
#define ORTHANT_UNROLL_FULLY _Pragma("GCC unroll 16")
#define ORTHANT_DEVICE_ALIGNAS(bytes)
#define ORTHANT_INLINE_LAMBDA __attribute__((always_inline))
#endif

namespace orthant {

constexpr double kTwoPi = 6.283185307179586;

// The accumulator of a reduction kernel.
struct ReductionTotals {
  static constexpr int kSumCount = 6;
  static constexpr int kMaximumCount = 2;

  double sums[kSumCount] = {};
  double maxima[kMaximumCount] = {-1.7976931348623157e308, -1.7976931348623157e308};

  ORTHANT_INLINE void update_maximum(int k, double value) { maxima[k] = value > maxima[k] ? value : maxima[k]; }
  ORTHANT_INLINE void add(const ReductionTotals& partial) {
    for (int k = 0; k < kSumCount; ++k) sums[k] += partial.sums[k];
    for (int k = 0; k < kMaximumCount; ++k) update_maximum(k, partial.maxima[k]);
  }
};

}  // namespace orthant
