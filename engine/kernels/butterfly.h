// FFT butterflies. They accept any type with +, -, * and multiply_by_minus_i(): one complex number, or a SIMD vector of
// them.
#pragma once

#include "kernels/items.h"

namespace orthant::fft {

template <class Real>
struct ORTHANT_DEVICE_ALIGNAS(2 * sizeof(Real)) Complex {
  using Scalar = Real;

  Real re;
  Real im;

  ORTHANT_INLINE Complex operator+(Complex b) const { return {re + b.re, im + b.im}; }
  ORTHANT_INLINE Complex operator-(Complex b) const { return {re - b.re, im - b.im}; }
  ORTHANT_INLINE Complex operator*(Complex b) const { return {re * b.re - im * b.im, re * b.im + im * b.re}; }
  ORTHANT_INLINE Complex operator*(Real factor) const { return {re * factor, im * factor}; }
  ORTHANT_INLINE Complex multiply_by_minus_i() const { return {im, -re}; }
  ORTHANT_INLINE Complex conjugate() const { return {re, -im}; }
  ORTHANT_INLINE Real norm() const { return re * re + im * im; }
};

// Returns exp(2 pi i m / n) for n = 3, 5, 7 or 16. The call folds to a constant once the butterfly loops are unrolled.
ORTHANT_KERNEL Complex<double> get_root_of_unity(int m, int n) {
  const int reduced_index = 2 * (m % n) > n ? n - m % n : m % n;
  Complex<double> root = {1, 0};
  switch (100 * n + reduced_index) {
    case 301: root = {-0.5, 0.86602540378443864676}; break;
    case 501: root = {0.30901699437494742410, 0.95105651629515357212}; break;
    case 502: root = {-0.80901699437494742410, 0.58778525229247312917}; break;
    case 701: root = {0.62348980185873353053, 0.78183148246802980871}; break;
    case 702: root = {-0.22252093395631440429, 0.97492791218182360702}; break;
    case 703: root = {-0.90096886790241912624, 0.43388373911755812048}; break;
    case 1601: root = {0.92387953251128675613, 0.38268343236508977173}; break;
    case 1602: root = {0.70710678118654752440, 0.70710678118654752440}; break;
    case 1603: root = {0.38268343236508977173, 0.92387953251128675613}; break;
    default: break;
  }
  return reduced_index == m % n ? root : root.conjugate();
}

// Returns x exp(-2 pi i m / 16), for m < 8.
template <class C>
ORTHANT_KERNEL C rotate_by_sixteenths(C x, int m) {
  using Scalar = typename C::Scalar;
  if (m >= 4) x = x.multiply_by_minus_i();
  if (m % 4 == 0) return x;
  const Complex<double> root = get_root_of_unity(m % 4, 16);
  if (m % 4 == 2) return (x + x.multiply_by_minus_i()) * static_cast<Scalar>(root.re);
  return x * static_cast<Scalar>(root.re) + x.multiply_by_minus_i() * static_cast<Scalar>(root.im);
}

// x_k <- sum_j x_j exp(-2 pi i j k / kRadix), for a radix of 3, 5, 7 or a power of two up to 16.
template <int kRadix, class C>
ORTHANT_KERNEL void apply_butterfly(C* x) {
  using Scalar = typename C::Scalar;
  constexpr int kHalf = kRadix / 2;
  if constexpr (kRadix % 2 == 0) {
    C even[kHalf];
    C odd[kHalf];
    ORTHANT_UNROLL_FULLY
    for (int j = 0; j < kHalf; ++j) even[j] = x[2 * j], odd[j] = x[2 * j + 1];
    apply_butterfly<kHalf>(even);
    apply_butterfly<kHalf>(odd);
    ORTHANT_UNROLL_FULLY
    for (int k = 0; k < kHalf; ++k) {
      const C rotated = rotate_by_sixteenths(odd[k], k * 16 / kRadix);
      x[k] = even[k] + rotated;
      x[k + kHalf] = even[k] - rotated;
    }
  } else if constexpr (kRadix > 1) {
    // Terms j and kRadix - j share a cosine, and their sines are opposite.
    const C first = x[0];
    C sums[kHalf];
    C differences[kHalf];
    ORTHANT_UNROLL_FULLY
    for (int j = 1; j <= kHalf; ++j) {
      sums[j - 1] = x[j] + x[kRadix - j];
      differences[j - 1] = x[j] - x[kRadix - j];
      x[0] = x[0] + sums[j - 1];
    }
    ORTHANT_UNROLL_FULLY
    for (int k = 1; k <= kHalf; ++k) {
      C cosines = first;
      C sines = first;
      ORTHANT_UNROLL_FULLY
      for (int j = 1; j <= kHalf; ++j) {
        const Complex<double> root = get_root_of_unity(j * k, kRadix);
        const C sine = differences[j - 1] * static_cast<Scalar>(root.im);
        cosines = cosines + sums[j - 1] * static_cast<Scalar>(root.re);
        sines = j == 1 ? sine : sines + sine;
      }
      x[k] = cosines + sines.multiply_by_minus_i();
      x[kRadix - k] = cosines - sines.multiply_by_minus_i();
    }
  }
}

// x_q <- x_q w^q, where power(q) returns w^q. With kMinimizeLoads, for memory-bound code, it calls power(q) only for q
// < 4 and for multiples of 4, and multiplies those values.
template <int kRadix, bool kMinimizeLoads, class C, class Power>
ORTHANT_KERNEL void apply_twiddles(C* x, const Power& power) {
  ORTHANT_UNROLL_FULLY
  for (int q = 1; q < kRadix; ++q) {
    if constexpr (kMinimizeLoads) {
      x[q] = x[q] * (q > 4 && q % 4 != 0 ? power(q % 4) * power(q - q % 4) : power(q));
    } else {
      x[q] = x[q] * power(q);
    }
  }
}

// A stage that combines transforms of length `sub_length` has one row of twiddle factors for each q > 0. Long rows are
// padded, so that they do not all map to the same cache set.
ORTHANT_KERNEL constexpr u64 get_twiddle_pitch(u64 sub_length) {
  return sub_length < 64 ? sub_length : sub_length + 16;
}

// A pointwise product of Bluestein's convolution, on lines whose elements are `stride` apart:
// out_k = in_k factors_k for k < in_length, and 0 otherwise. The input and the output can each be conjugated.
template <class Real>
struct ChirpProduct {
  static constexpr const char* kHeader = "kernels/butterfly.h";
  static constexpr const char* kName = "fft";

  const Complex<Real>* in;
  Complex<Real>* out;
  const Complex<Real>* factors;
  u64 in_length;
  u64 out_length;
  u64 stride;
  Real in_sign;  // The sign applied to the imaginary part.
  Real out_sign;
  Real scale;

  ORTHANT_INLINE Complex<Real> apply_chirp(Complex<Real> value, u64 k) const {
    value = Complex<Real>{value.re, value.im * in_sign} * factors[k] * scale;
    return {value.re, value.im * out_sign};
  }
  ORTHANT_INLINE Complex<Real> compute_element(u64 line, u64 k, u64 column) const {
    return k < in_length ? apply_chirp(in[(line * in_length + k) * stride + column], k) : Complex<Real>{0, 0};
  }
  ORTHANT_INLINE void operator()(u64 i) const {
    const u64 row = stride == 1 ? i : i / stride;
    const u64 line = row < out_length ? 0 : row / out_length;
    out[i] = compute_element(line, row - line * out_length, i - row * stride);
  }
};

// The arguments of one FFT pass over GPU memory.
template <class Real>
struct PassArguments {
  const Complex<Real>* in;
  Complex<Real>* out;
  const Complex<Real>* twiddles;  // The twiddle factors of all stages, concatenated.
  const Complex<Real>* roots;     // Roots of unity for the pass's output length: a fine table, then a coarse one.
  u64 line_count;
  Real sign;  // An inverse transform conjugates its input and output, and is scaled.
  Real scale;
  // For Bluestein's algorithm: the first pass loads through `input_chirp`, and the last pass stores through
  // `output_chirp` if its `factors` is not null.
  ChirpProduct<Real> input_chirp;
  ChirpProduct<Real> output_chirp;
};

}  // namespace orthant::fft
