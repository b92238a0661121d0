// Macros, integer types and floating-point helpers that let the kernel headers compile unchanged for host and device.
#pragma once

#ifdef __CUDACC_RTC__
#define ORTHANT_KERNEL __device__ __forceinline__
#define ORTHANT_CALLABLE ORTHANT_KERNEL
#define ORTHANT_NOINLINE __device__ __noinline__
#define ORTHANT_UNROLL _Pragma("unroll")
#else
#include <math.h>  // NOLINT(modernize-deprecated-headers): devices have these names in the global namespace
#if defined(__CUDACC__) || defined(__HIPCC__)
#define ORTHANT_CALLABLE __attribute__((host)) __attribute__((device))
#else
#define ORTHANT_CALLABLE
#endif
// Internal linkage, so that copies compiled for different instruction sets are never merged by the linker.
#define ORTHANT_KERNEL [[maybe_unused, gnu::always_inline]] ORTHANT_CALLABLE static inline
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__) || defined(__SYCL_DEVICE_ONLY__)
#define ORTHANT_NOINLINE [[maybe_unused, gnu::noinline]] ORTHANT_CALLABLE static
#else
#define ORTHANT_NOINLINE [[maybe_unused]] ORTHANT_CALLABLE static inline
#endif
#define ORTHANT_UNROLL
#endif

namespace orthant {

using u32 = unsigned int;
using u64 = unsigned long long;

constexpr double kEpsilon = 0x1p-52;
constexpr double kLn2 = 0.6931471805599453;

#ifdef __CUDACC_RTC__
ORTHANT_KERNEL u64 to_bits(double x) { return __double_as_longlong(x); }
ORTHANT_KERNEL double from_bits(u64 bits) { return __longlong_as_double(bits); }
ORTHANT_KERNEL float from_single_bits(u32 bits) { return __uint_as_float(bits); }
// The integration kernels are compiled without contraction, so that only these calls are fused. A compiled and an
// interpreted formula then give the same bits.
ORTHANT_KERNEL double multiply_add(double a, double b, double c) { return fma(a, b, c); }
ORTHANT_KERNEL float multiply_add(float a, float b, float c) { return fmaf(a, b, c); }
#else
ORTHANT_KERNEL u64 to_bits(double x) { return __builtin_bit_cast(u64, x); }
ORTHANT_KERNEL double from_bits(u64 bits) { return __builtin_bit_cast(double, bits); }
ORTHANT_KERNEL float from_single_bits(u32 bits) { return __builtin_bit_cast(float, bits); }
ORTHANT_KERNEL double multiply_add(double a, double b, double c) { return a * b + c; }
ORTHANT_KERNEL float multiply_add(float a, float b, float c) { return a * b + c; }
#endif

template <class Number>
inline constexpr bool kIsSingle = false;
template <>
inline constexpr bool kIsSingle<float> = true;

ORTHANT_KERNEL double not_a_number() { return from_bits(0x7ff8000000000000ULL); }
ORTHANT_KERNEL double infinity() { return from_bits(0x7ff0000000000000ULL); }
ORTHANT_KERNEL bool is_finite(double x) { return fabs(x) < infinity(); }
ORTHANT_KERNEL bool is_nan(double x) { return !(fabs(x) <= infinity()); }

}  // namespace orthant
