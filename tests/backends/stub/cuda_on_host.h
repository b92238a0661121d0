// The part of the CUDA language that Orthant's kernels use, for the host compiler.
#pragma once

#include <math.h>
#include <string.h>

#include <utility>

#include "launch_state.hpp"

static orthant::stub::LaunchState* launch_state;

// clang-format off
#define __CUDACC_RTC__
#define __device__
#define __forceinline__ inline
#define __noinline__ inline __attribute__((noinline))
#define __grid_constant__
#define __launch_bounds__(...)
#define threadIdx (launch_state->thread)
#define blockIdx (launch_state->block)
#define blockDim (launch_state->block_size)
#define gridDim (launch_state->grid_size)
#define __expf expf

struct alignas(16) double2 { double x, y; };
struct alignas(16) int4 { int x, y, z, w; };

template <class T> T min(T a, T b) { return a < b ? a : b; }
template <class T> T max(T a, T b) { return a > b ? a : b; }
inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
inline double __longlong_as_double(long long bits) { return __builtin_bit_cast(double, bits); }
inline float __uint_as_float(unsigned bits) { return __builtin_bit_cast(float, bits); }
inline float __fdividef(float a, float b) { return a / b; }
inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
template <class T> T atomicAdd(T* counter, T amount) { return std::exchange(*counter, *counter + amount); }
template <class T> T atomicExch(T* target, T value) { return std::exchange(*target, value); }
inline void __syncthreads() { launch_state->synchronize_block(); }
// Threads run one at a time, so no other lane is known to be active.
inline unsigned __activemask() { return 1U << threadIdx.x % 32; }
inline void __syncwarp(unsigned mask = ~0U) { if (mask == ~0U) launch_state->exchange_in_warp(0); }
// clang-format on

template <class T>
T __shfl_xor_sync(unsigned /*mask*/, T value, int distance) {
  unsigned long long bits = 0;
  memcpy(&bits, &value, sizeof value);
  const unsigned long long* lanes = launch_state->exchange_in_warp(bits);
  memcpy(&value, &lanes[threadIdx.x % 32 ^ distance], sizeof value);
  return value;
}

inline unsigned __ballot_sync(unsigned /*mask*/, bool predicate) {
  const unsigned long long* lanes = launch_state->exchange_in_warp(predicate);
  unsigned ballot = 0;
  for (int lane = 0; lane < 32; ++lane) ballot |= lanes[lane] << lane;
  return ballot;
}

inline bool __any_sync(unsigned mask, bool predicate) { return __ballot_sync(mask, predicate) != 0; }

template <class... Parameters>
void call_kernel(void (*kernel)(Parameters...), orthant::stub::LaunchState* state, void** arguments) {
  launch_state = state;
  [&]<size_t... kIndices>(std::index_sequence<kIndices...>) {
    kernel(*static_cast<Parameters*>(arguments[kIndices])...);
  }(std::index_sequence_for<Parameters...>());
}
