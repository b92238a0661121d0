// SIMD vector types and intrinsics for the instruction set of this translation unit. Only sources that are compiled
// once for each instruction set include this header.
#pragma once

#ifdef __AVX2__
#include <immintrin.h>
#endif

namespace orthant {
namespace {

#if defined(__AVX512F__)
constexpr int kVectorBytes = 64;
#elif defined(__AVX2__)
constexpr int kVectorBytes = 32;
#else
constexpr int kVectorBytes = 16;
#endif

template <class Real, int kCount>
struct VectorType {
  typedef Real Type __attribute__((vector_size(sizeof(Real) * kCount)));
};
template <class Real, int kCount = kVectorBytes / sizeof(Real)>
using Vector = typename VectorType<Real, kCount>::Type;

// multiply_subtract_add() returns a * b - c in the even lanes, and a * b + c in the odd lanes.
// duplicate_even_lanes() costs no more than loading its argument.
// estimate_rsqrt() has a relative error of at most about 2^-kEstimateBits.
#if defined(__AVX512F__)
constexpr int kEstimateBits = 14;
inline Vector<float> duplicate_even_lanes(Vector<float> x) { return _mm512_maskz_moveldup_ps(0xffff, x); }
inline Vector<double> duplicate_even_lanes(Vector<double> x) { return _mm512_maskz_movedup_pd(0xff, x); }
inline Vector<float> multiply_subtract_add(Vector<float> a, Vector<float> b, Vector<float> c) {
  return _mm512_fmaddsub_ps(a, b, c);
}
inline Vector<double> multiply_subtract_add(Vector<double> a, Vector<double> b, Vector<double> c) {
  return _mm512_fmaddsub_pd(a, b, c);
}
inline Vector<float> estimate_rsqrt(Vector<float> x) { return _mm512_maskz_rsqrt14_ps(0xffff, x); }
inline Vector<double> estimate_rsqrt(Vector<double> x) { return _mm512_maskz_rsqrt14_pd(0xff, x); }
#elif defined(__AVX2__)
constexpr int kEstimateBits = 12;
inline Vector<float> duplicate_even_lanes(Vector<float> x) { return _mm256_moveldup_ps(x); }
inline Vector<double> duplicate_even_lanes(Vector<double> x) { return _mm256_movedup_pd(x); }
inline Vector<float> multiply_subtract_add(Vector<float> a, Vector<float> b, Vector<float> c) {
  return _mm256_fmaddsub_ps(a, b, c);
}
inline Vector<double> multiply_subtract_add(Vector<double> a, Vector<double> b, Vector<double> c) {
  return _mm256_fmaddsub_pd(a, b, c);
}
inline Vector<float> estimate_rsqrt(Vector<float> x) { return _mm256_rsqrt_ps(x); }
// `x` must be within the range of a float.
inline Vector<double> estimate_rsqrt(Vector<double> x) { return _mm256_cvtps_pd(_mm_rsqrt_ps(_mm256_cvtpd_ps(x))); }
#else
constexpr int kEstimateBits = 53;
void duplicate_even_lanes() = delete;
void multiply_subtract_add() = delete;
inline Vector<float> estimate_rsqrt(Vector<float> x) {
  return 1 / Vector<float>{__builtin_sqrtf(x[0]), __builtin_sqrtf(x[1]), __builtin_sqrtf(x[2]), __builtin_sqrtf(x[3])};
}
inline Vector<double> estimate_rsqrt(Vector<double> x) {
  return 1 / Vector<double>{__builtin_sqrt(x[0]), __builtin_sqrt(x[1])};
}
#endif

}  // namespace
}  // namespace orthant
