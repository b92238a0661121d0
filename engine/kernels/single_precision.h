// The operations that have a version for floats. All others convert their operands to doubles.
#pragma once

#include "kernels/arithmetic.h"

// clang-format off
#define ORTHANT_SINGLE_LIBM_UNARY(X) \
  X(sin) X(cos) X(tan) X(asin) X(acos) X(atan) X(sinh) X(cosh) X(tanh) X(atanh) X(expm1) X(log) X(log1p) X(log2) \
  X(log10) X(sqrt) X(cbrt) X(floor) X(ceil) X(erf) X(erfc)
#define ORTHANT_SINGLE_UNARY_OPERATIONS(X) \
  ORTHANT_SINGLE_LIBM_UNARY(X) X(exp) X(abs) X(sign) X(norminv) X(negate) X(square)
#define ORTHANT_SINGLE_BINARY_OPERATIONS(X) \
  X(pow) X(atan2) X(hypot) X(min) X(max) X(add) X(subtract) X(multiply) X(divide) X(less) X(less_equal) X(equal)

namespace orthant {

// The constraint keeps other arguments, such as integers, from converting to floats.
template <class Number>
concept Single = kIsSingle<Number>;

template <class Real, class... Coefficients>
ORTHANT_KERNEL Real evaluate_polynomial(Real x, Real leading, Coefficients... coefficients) {
  ((leading = multiply_add(leading, x, coefficients)), ...);
  return leading;
}

// The inverse normal CDF by the rational functions of Wichura (1988), without branches. `log_tail` is the logarithm of
// min(p, 1 - p).
ORTHANT_KERNEL float compute_single_norminv(float p, float log_tail) {
  const float offset = p - 0.5F;
  const float root = ::sqrtf(-log_tail);
  const bool is_central = ::fabsf(offset) <= 0.425F;
  const bool is_far = root > 5;
  const float x = is_central ? multiply_add(-offset, offset, 0.180625F) : root - (is_far ? 5 : 1.6F);
  const auto choose = [=](float central, float near, float far) { return is_central ? central : (is_far ? far : near); };
  const float numerator = evaluate_polynomial(x,
      choose(59.109374720F, 0.17023821103F, 0.017337203997F), choose(159.29113202F, 1.3067284816F, 0.42868294337F),
      choose(50.434271938F, 2.7568153900F, 3.0812263860F), choose(3.3871327179F, 1.4234372777F, 6.6579051150F));
  const float denominator = evaluate_polynomial(x,
      choose(67.187563600F, 0, 0), choose(78.757757664F, 0.12021132975F, 0.012258202635F),
      choose(17.895169469F, 0.73700164250F, 0.24197894225F), 1.0F);
  return (is_central ? offset : ::copysignf(1, offset)) * numerator / denominator;
}

// Returns whether `base` has overflowed, or may have underflowed where its power would not be negligible.
ORTHANT_KERNEL bool is_power_unreliable(float base, float exponent) {
  return !(::fabsf(base) <= 0x1.fffffep127F) || (::fabsf(base) < 0x1p-126F && exponent < 0.25F);
}

namespace op {

#define ORTHANT_FORWARD(name) template <Single T> ORTHANT_KERNEL T name(T a) { return ::name##f(a); }
ORTHANT_SINGLE_LIBM_UNARY(ORTHANT_FORWARD)
#undef ORTHANT_FORWARD

// exp(), divide() and pow() can turn an overflowed operand into a finite but wrong result, so they return NaN for it.
#ifdef __CUDACC_RTC__
// The errors of these approximations are like the effect of rounding their operands. The division needs |b| < 2^126.
template <Single T> ORTHANT_KERNEL T exp(T a) { return multiply_add(a, 0.0F, __expf(a)); }
template <Single T> ORTHANT_KERNEL T divide(T a, T b) { return multiply_add(4 * b, 0.0F, __fdividef(a, b)); }
#else
template <Single T> ORTHANT_KERNEL T exp(T a) { return multiply_add(a, 0.0F, ::expf(a)); }
template <Single T> ORTHANT_KERNEL T divide(T a, T b) { return multiply_add(b, 0.0F, a / b); }
#endif
template <Single T> ORTHANT_KERNEL T pow(T a, T b) { return is_power_unreliable(a, b) ? from_single_bits(0x7fc00000U) : ::powf(a, b); }
template <Single T> ORTHANT_KERNEL T add(T a, T b) { return a + b; }
template <Single T> ORTHANT_KERNEL T subtract(T a, T b) { return a - b; }
template <Single T> ORTHANT_KERNEL T multiply(T a, T b) { return a * b; }
template <Single T> ORTHANT_KERNEL T negate(T a) { return -a; }
template <Single T> ORTHANT_KERNEL T square(T a) { return a * a; }
template <Single T> ORTHANT_KERNEL T abs(T a) { return ::fabsf(a); }
template <Single T> ORTHANT_KERNEL T atan2(T a, T b) { return ::atan2f(a, b); }
template <Single T> ORTHANT_KERNEL T hypot(T a, T b) { return ::hypotf(a, b); }
template <Single T> ORTHANT_KERNEL T norminv(T p) { return compute_single_norminv(p, ::logf(p < 0.5F ? p : 1 - p)); }
template <Single T> ORTHANT_KERNEL T sign(T a) { return a > 0 ? 1 : (a < 0 ? -1 : a); }
// The sum of unordered operands is NaN.
template <Single T> ORTHANT_KERNEL T min(T a, T b) { return a < b ? a : (a >= b ? b : a + b); }
template <Single T> ORTHANT_KERNEL T max(T a, T b) { return a > b ? a : (a <= b ? b : a + b); }
template <Single T> ORTHANT_KERNEL T less(T a, T b) { return a < b ? 1 : (a >= b ? 0 : a + b); }
template <Single T> ORTHANT_KERNEL T less_equal(T a, T b) { return a <= b ? 1 : (a > b ? 0 : a + b); }
template <Single T> ORTHANT_KERNEL T equal(T a, T b) { return a == b ? 1 : (a < b || a > b ? 0 : a + b); }
template <Single T> ORTHANT_KERNEL T select(T condition, T a, T b) { return condition == 0 ? b : (::fabsf(condition) > 0 ? a : condition); }
// clang-format on

}  // namespace op
}  // namespace orthant
