// Branch-free elementary functions that a compiler vectorizes inside a loop, which makes them two to three times as
// fast as calls to a vector library. They need a fused multiply-add. The polynomials are Chebyshev fits.
#pragma once

#include "kernels/single_precision.h"

namespace orthant {

constexpr double kRoundingShift = 0x1.8p52;  // Adding it leaves the nearest integer in the low bits.
constexpr double kLn2Correction = 0x1.abc9e3b39803fp-56;
constexpr double kMaxInlineAngle = 1e9;
constexpr double kMaxInlineExponent = 32;

// Returns exp(x + correction), for a correction of a few ulps of `x`. The error is about 1 ulp, for every `x`.
template <class... Correction>
ORTHANT_KERNEL double compute_inline_exp(double x, Correction... correction) {
  const bool underflows = x < -746;
  x = underflows ? 0 : (x > 710 ? 710 : x);
  const double shifted = __builtin_fma(x, 1 / kLn2, kRoundingShift + 2 * 1023);
  const double exponent = shifted - (kRoundingShift + 2 * 1023);
  const double r = (__builtin_fma(exponent, -kLn2Correction, __builtin_fma(exponent, -kLn2, x)) + ... + correction);
  const double mantissa =
      evaluate_polynomial(r, 2.51008401969586e-08, 2.762020805131237e-07, 2.755726739325024e-06, 2.48015210442606e-05,
                          0.0001984126986386804, 0.0013888888917375855, 0.00833333333332984, 0.0416666666666238,
                          0.16666666666666669, 0.5000000000000001, 1.0, 1.0);
  // Two factors of half the exponent each reach the subnormal numbers and infinity.
  const u64 first_factor = to_bits(shifted) >> 1 << 52;
  const u64 second_factor = (to_bits(shifted) << 52) - first_factor;
  return mantissa * from_bits(first_factor) * (underflows ? 0 : from_bits(second_factor));
}

// Returns (-1)^n sin(x - multiple * pi), where n is the integer in `shifted`.
ORTHANT_KERNEL double compute_reduced_sine(double x, double multiple, double shifted) {
  double r = __builtin_fma(multiple, -0x1.921fb54442d18p+1, x);
  r = __builtin_fma(multiple, 0x1.f1976b7ed8fbcp-109, __builtin_fma(multiple, -0x1.1a62633145c07p-53, r));
  const double square = r * r;
  const double sine =
      __builtin_fma(r * evaluate_polynomial(square, 2.731428986122616e-15, -7.643969031052769e-13,
                                            1.6058977272815506e-10, -2.5052107616384595e-08, 2.755731921915843e-06,
                                            -0.00019841269841254955, 0.008333333333333316, -0.16666666666666666),
                    square, r);
  return from_bits(to_bits(sine > 1 ? 1 : (sine < -1 ? -1 : sine)) ^ to_bits(shifted) << 63);
}

// These two require |x| <= kMaxInlineAngle. Their error is below 3 ulps.
ORTHANT_KERNEL double compute_inline_sin(double x) {
  const double shifted = __builtin_fma(x, M_1_PI, kRoundingShift);
  return compute_reduced_sine(x, shifted - kRoundingShift, shifted);
}

ORTHANT_KERNEL double compute_inline_cos(double x) {
  const double shifted = __builtin_fma(x, M_1_PI, 0.5) + kRoundingShift;
  return compute_reduced_sine(x, shifted - kRoundingShift - 0.5, shifted);
}

// x is 2^exponent * mantissa, and the logarithm of the mantissa is 2 * ratio + tail.
struct LogarithmParts {
  double exponent, mantissa, ratio, tail;
};

ORTHANT_KERNEL LogarithmParts split_logarithm(double x) {
  const u64 biased_exponent = (to_bits(x) + (to_bits(1.0) - to_bits(M_SQRT1_2))) >> 52;
  const double mantissa = from_bits(to_bits(x) + to_bits(1.0) - (biased_exponent << 52));
  const double ratio = (mantissa - 1) / (mantissa + 1);
  const double square = ratio * ratio;
  return {from_bits(to_bits(0x1p52) | biased_exponent) - (0x1p52 + 1023), mantissa, ratio,
          ratio * square *
              evaluate_polynomial(square, 0.14616449685043406, 0.15331721600556042, 0.18182889125261723,
                                  0.2222221113479508, 0.28571428625975487, 0.39999999999899505, 0.666666666666667)};
}

// It requires a positive normal number. The error is below 3 ulps.
ORTHANT_KERNEL double compute_inline_log(double x) {
  const LogarithmParts parts = split_logarithm(x);
  return __builtin_fma(parts.exponent, kLn2, __builtin_fma(2, parts.ratio, parts.tail));
}

// It requires a positive normal `x`, and |y| <= kMaxInlineExponent. The logarithm is the sum of two doubles, so the
// error is below 2 ulps.
ORTHANT_KERNEL double compute_inline_pow(double x, double y) {
  constexpr double kShortLn2 = 0x1.62e42fefa38p-1;  // Its product with an exponent is exact.
  const LogarithmParts parts = split_logarithm(x);
  const double numerator = parts.mantissa - 1;
  // The residual of the division, times 2 / (mantissa + 1) and the slope of atanh.
  const double residual = __builtin_fma(-parts.ratio, numerator, numerator - 2 * parts.ratio) * (1 - parts.ratio) *
                          (1 + parts.ratio * parts.ratio);
  const double head = __builtin_fma(parts.exponent, kShortLn2, 2 * parts.ratio);
  const double rest = (__builtin_fma(parts.exponent, kShortLn2, -head) + 2 * parts.ratio) +
                      __builtin_fma(parts.exponent, (kLn2 - kShortLn2) + kLn2Correction, residual) + parts.tail;
  const double product = __builtin_fma(y, head, y * rest);
  return compute_inline_exp(product, __builtin_fma(y, rest, __builtin_fma(y, head, -product)));
}

// The versions for floats have errors of a few ulps, except that a power's grows with its logarithm.

constexpr float kSingleRoundingShift = 0x1.8p23F;
constexpr float kMaxSingleInlineAngle = 1e5F;

// A result below the normal range is 0, and one within a factor of 1.5 of overflow is infinite. See op::exp().
template <Single Real>
ORTHANT_KERNEL Real compute_inline_exp(Real x) {
  const float zero_if_finite = x * 0;
  x = x < -88 ? -88 : (x > 89 ? 89 : x);
  const float shifted = __builtin_fmaf(x, 1.44269504F, kSingleRoundingShift + 127);
  const float exponent = shifted - (kSingleRoundingShift + 127);
  const float r = __builtin_fmaf(exponent, 1.90465421e-9F, __builtin_fmaf(exponent, -0.693147182F, x));
  return evaluate_polynomial(r, 0.00139262685F, 0.00836317853F, 0.0416665536F, 0.16666577F, 0.5F, 1.0F, 1.0F) *
             from_single_bits(__builtin_bit_cast(u32, shifted) << 23) +
         zero_if_finite;
}

ORTHANT_KERNEL float compute_reduced_sine(float x, float multiple, float shifted) {
  const float r = __builtin_fmaf(multiple, 8.74227766e-8F, __builtin_fmaf(multiple, -3.14159274F, x));
  const float square = r * r;
  const float sine = __builtin_fmaf(r * evaluate_polynomial(square, -2.4075283e-08F, 2.75362505e-06F, -0.000198410837F,
                                                            0.00833333276F, -0.166666667F),
                                    square, r);
  return from_single_bits(__builtin_bit_cast(u32, sine > 1 ? 1 : (sine < -1 ? -1 : sine)) ^
                          __builtin_bit_cast(u32, shifted) << 31);
}

// These two require |x| <= kMaxSingleInlineAngle.
ORTHANT_KERNEL float compute_inline_sin(float x) {
  const float shifted = __builtin_fmaf(x, 0.318309886F, kSingleRoundingShift);
  return compute_reduced_sine(x, shifted - kSingleRoundingShift, shifted);
}

ORTHANT_KERNEL float compute_inline_cos(float x) {
  const float shifted = __builtin_fmaf(x, 0.318309886F, 0.5F) + kSingleRoundingShift;
  return compute_reduced_sine(x, shifted - kSingleRoundingShift - 0.5F, shifted);
}

// These three require a positive normal `x`, or `p` and 1 - p. The base of a power can also be 0.
ORTHANT_KERNEL float compute_inline_log(float x) {
  const int exponent = (__builtin_bit_cast(int, x) - __builtin_bit_cast(int, 0.707106781F)) >> 23;
  const float mantissa = from_single_bits(__builtin_bit_cast(u32, x) - (static_cast<u32>(exponent) << 23));
  const float ratio = (mantissa - 1) / (mantissa + 1);
  return __builtin_fmaf(static_cast<float>(exponent), 0.693147182F,
                        ratio * evaluate_polynomial(ratio * ratio, 0.295825069F, 0.39988719F, 0.666666853F, 2.0F));
}

ORTHANT_KERNEL float compute_inline_pow(float x, float y) {
  const float power = compute_inline_exp(y * compute_inline_log(x));
  return x >= 0x1p-126F ? power : (is_power_unreliable(x, y) ? __builtin_nanf("") : 0);
}

ORTHANT_KERNEL float compute_inline_norminv(float p) {
  return compute_single_norminv(p, compute_inline_log(p < 0.5F ? p : 1 - p));
}

}  // namespace orthant
