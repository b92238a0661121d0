// Special functions that the C library lacks. Each returns NaN outside its real domain.
#pragma once

#include "kernels/extended_float.h"

namespace orthant::op {

constexpr double kPi = 3.141592653589793;
constexpr int kMaxTermCount = 100000;
constexpr double kMinStirlingArgument = 30;  // From here on, four terms of Stirling's series are exact to rounding.

// The inverse normal CDF: Hastings' approximation, accurate to 5e-4, refined by two Halley iterations (three in the far
// tail).
ORTHANT_NOINLINE double norminv(double p) {
  if (!(p > 0 && p < 1)) return p == 0 ? -infinity() : (p == 1 ? infinity() : not_a_number());
  const double tail = ::fmin(p, 1 - p);
  const double t = ::sqrt(-2 * ::log(tail));
  double z = t - (2.515517 + t * (0.802853 + t * 0.010328)) / (1 + t * (1.432788 + t * (0.189269 + t * 0.001308)));
  if (tail > 0.499) z = 2.5066282746310007 * (0.5 - tail);
  for (int iteration = 0; iteration < (tail < 1e-20 ? 3 : 2); ++iteration) {
    const double x = 0.7071067811865476 * z;
    const double residual = tail > 0.25 ? (0.5 - tail) - 0.5 * ::erf(x) : 0.5 * ::erfc(x) - tail;
    const double sqrt_inverse_density = ::exp(z * z / 4);  // 1 / density itself could overflow.
    const double step = residual * sqrt_inverse_density * sqrt_inverse_density * 2.5066282746310007;
    z += step / (1 - z * step / 2);
  }
  return p < 0.5 ? -z : z;
}

// Returns K(m) for `complement` = 1 - m, by the arithmetic-geometric mean. Sets `relative_difference` to 1 - E/K.
ORTHANT_KERNEL double compute_elliptic_k(double complement, double& relative_difference) {
  double a = 1;
  double b = ::sqrt(complement);
  relative_difference = (1 - complement) / 2;
  for (double weight = 1; ::fabs(a - b) > 1e-15 * a && weight < 1e6; weight *= 2) {
    relative_difference += weight * square((a - b) / 2);
    const double mean = (a + b) / 2;
    b = ::sqrt(a * b);
    a = mean;
  }
  return kPi / (a + b);
}

ORTHANT_NOINLINE double ellipkm1(double complement) {
  double relative_difference = 0;
  return complement == 0 ? infinity()
                         : (complement == infinity() ? 0 : compute_elliptic_k(complement, relative_difference));
}

ORTHANT_NOINLINE double ellipe(double m) {
  if (m == 1 || m == -infinity()) return 1 - 2 * (m - 1);
  double relative_difference = 0;
  const double k = compute_elliptic_k(1 - m, relative_difference);
  return k * (1 - relative_difference);
}

// The dilogarithm, for x <= 1. Reflects x into [-1, 1/2], then sums a Bernoulli series in u = -log(1 - x).
ORTHANT_NOINLINE double li2(double x) {
  if (!(x < 1)) return x == 1 ? kPi * kPi / 6 : not_a_number();
  const double u = x > 0.5 ? -::log(x) : -::log1p(x < -1 ? -1 / x : -x);
  constexpr double kCoefficients[] = {4.5189800296199182e-16,
                                      -1.9939295860721076e-14,
                                      8.9216910204564526e-13,
                                      -4.0647616451442255e-11,
                                      1.8978869988970999e-9,
                                      -9.1857730746619636e-8,
                                      4.7241118669690098e-6,
                                      -1.0 / 3600,
                                      1.0 / 36};
  double series = 0;
  for (const double coefficient : kCoefficients) series = series * u * u + coefficient;
  series = u * (1 + u * (u * series - 0.25));
  if (x > 0.5) return kPi * kPi / 6 + u * ::log1p(-x) - series;
  return x < -1 ? -kPi * kPi / 6 - square(::log(-x)) / 2 - series : series;
}

// Evaluates b0 + a1 / (b1 + a2 / (b2 + ...)) by Lentz's method. term(k, a, b) sets a to a_k and b to b_k.
template <class Term>
ORTHANT_KERNEL double evaluate_continued_fraction(double b0, const Term& term) {
  const auto avoid_zero = [](double x) { return x == 0 ? 1e-290 : x; };
  double value = avoid_zero(b0);
  double numerator_ratio = value;
  double denominator_ratio = 0;
  for (int k = 1; k < kMaxTermCount; ++k) {
    double a = 0;
    double b = 0;
    term(k, a, b);
    denominator_ratio = 1 / avoid_zero(b + a * denominator_ratio);
    numerator_ratio = avoid_zero(b + a / numerator_ratio);
    value *= numerator_ratio * denominator_ratio;
    if (!(::fabs(numerator_ratio * denominator_ratio - 1) > 2 * kEpsilon)) return value;
  }
  return not_a_number();
}

// log Gamma(a) - log(sqrt(2 pi) a^(a - 1/2) e^-a), for a >= kMinStirlingArgument.
ORTHANT_KERNEL double compute_stirling_remainder(double a) {
  const double r = 1 / (a * a);
  return (1.0 / 12 - r * (1.0 / 360 - r * (1.0 / 1260 - r / 1680))) / a;
}

// log(Gamma(x + d) / Gamma(x) / (x + d)^d), for x >= kMinStirlingArgument and d >= 0.
ORTHANT_KERNEL double log_scaled_pochhammer(double x, double d) {
  if (d < kEpsilon * kEpsilon * x) return 0;
  return (x - 0.5) * ::log1p(d / x) - d + compute_stirling_remainder(x + d) - compute_stirling_remainder(x);
}

// Gamma(x + d) / Gamma(x), for x >= 0 and d >= 0.
ORTHANT_NOINLINE double pochhammer(double x, double d) {
  if (!(x >= 0 && d >= 0)) return not_a_number();
  if (d == 0) return 1;
  if (x < kMinStirlingArgument) return x == 0 ? 0 : ::tgamma(x + d) / ::tgamma(x + 1) * x;
  return ::pow(x + d, d) * ::exp(log_scaled_pochhammer(x, d));
}

// The logarithmic derivative of Gamma: reflection and recurrence to x >= 12, then the asymptotic series.
ORTHANT_NOINLINE double digamma(double x) {
  if (x <= 0 && x == ::floor(x)) return x == 0 ? -infinity() : not_a_number();
  double sum = x < 0 ? -kPi / ::tan(kPi * (x - ::floor(x + 0.5))) : 0;
  for (x = x < 0 ? 1 - x : x; x < 12; ++x) sum -= 1 / x;
  constexpr double kCoefficients[] = {1.0 / 12, -691.0 / 32760, 1.0 / 132, -1.0 / 240, 1.0 / 252, -1.0 / 120, 1.0 / 12};
  double series = 0;
  for (const double coefficient : kCoefficients) series = (series + coefficient) / (x * x);
  return sum + (::log(x) - 0.5 / x - series);
}

// log(x^a e^-x / Gamma(a)). For large a, Stirling's series avoids cancellation between the terms.
ORTHANT_KERNEL double log_gamma_kernel(double a, double x) {
  if (a < kMinStirlingArgument) return a * ::log(x) - x - ::log(::tgamma(a));
  return a * (x > a / 2 ? ::log1p((x - a) / a) : ::log(x / a)) - (x - a) + 0.5 * ::log(a / (2 * kPi)) -
         compute_stirling_remainder(a);
}

// A value of the form factor * exp(logarithm), or 1 minus that.
struct ScaledProbability {
  double logarithm;
  double factor;
  bool is_complement = false;
};

ORTHANT_KERNEL double evaluate_probability(ScaledProbability p) {
  const double value = ::exp(p.logarithm) * p.factor;
  return p.is_complement ? 1 - value : value;
}
ORTHANT_KERNEL ExtendedFloat evaluate_extended_probability(ScaledProbability p) {
  return p.is_complement ? to_extended(evaluate_probability(p))
                         : multiply(exp(to_extended(p.logarithm)), to_extended(p.factor));
}

ORTHANT_NOINLINE ScaledProbability compute_incomplete_gamma(double a, double x) {
  if (!(a > 0 && x >= 0)) return {0, not_a_number()};
  if (x == 0 || x == infinity()) return {0, 0, x != 0};
  if (x > a + 1) {
    const auto get_term = [=](int k, double& numerator, double& denominator) {
      numerator = k * (a - k), denominator = x + 2 * k + 1 - a;
    };
    return {log_gamma_kernel(a, x), 1 / evaluate_continued_fraction(x + 1 - a, get_term), true};
  }
  double sum = 1;
  double term = 1;
  for (int k = 1; term > kEpsilon / 4 * sum; ++k) sum += term *= k < kMaxTermCount ? x / (a + k) : not_a_number();
  return {log_gamma_kernel(a, x), sum / a};
}

// The regularised lower incomplete gamma function P(a, x).
ORTHANT_NOINLINE double gammainc(double a, double x) { return evaluate_probability(compute_incomplete_gamma(a, x)); }

ORTHANT_NOINLINE ScaledProbability compute_incomplete_beta(double a, double b, double x) {
  if (!(a > 0 && b > 0 && x >= 0 && x <= 1)) return {0, not_a_number()};
  if (x == 0 || x == 1) return {0, x};
  const double n = a + b;
  const bool is_reflected = x > (a + 1) / (n + 2);
  const double p = is_reflected ? b : a;
  const double y = is_reflected ? 1 - x : x;
  const auto get_term = [=](int k, double& numerator, double& denominator) {
    const int m = k / 2;
    numerator = y * (k % 2 == 0 ? m * (n - p - m) : -(p + m) * (n + m)) / ((p + k - 1) * (p + k));
    denominator = 1;
  };
  return {log_gamma_kernel(a, n * x) + log_gamma_kernel(b, n * (1 - x)) - log_gamma_kernel(n, n),
          1 / (p * evaluate_continued_fraction(1, get_term)), is_reflected};
}

// The regularised incomplete beta function I_x(a, b).
ORTHANT_NOINLINE double betainc(double a, double b, double x) {
  return evaluate_probability(compute_incomplete_beta(a, b, x));
}

// The ExtendedFloat overloads use the leading asymptotic term where the argument is outside the range of a double.
ORTHANT_NOINLINE ExtendedFloat norminv(ExtendedFloat p) {
  if (p.exponent >= 0 || p.mantissa < 0 || p.exponent > -1000)
    return to_extended(norminv(p.mantissa < 0 ? -1 : to_double(p)));
  double z = ::sqrt(-2 * log_abs(p));
  for (int iteration = 0; iteration < 6; ++iteration)
    z = ::sqrt(-2 * (log_abs(p) + ::log(2.5066282746310007 * z) + (1 - 2.5 / (z * z)) / (z * z)));
  return to_extended(-z);
}
ORTHANT_NOINLINE ExtendedFloat ellipkm1(ExtendedFloat a) {
  if (a.exponent == 0 || a.mantissa < 0) return to_extended(ellipkm1(a.mantissa));
  return a.exponent < 0 ? to_extended(2 * kLn2 - log_abs(a) / 2)
                        : divide(to_extended(2 * kLn2 + log_abs(a) / 2), sqrt(a));
}
ORTHANT_NOINLINE ExtendedFloat ellipe(ExtendedFloat a) {
  return a.exponent > 0 ? sqrt(negate(a)) : to_extended(ellipe(to_double(a)));
}
ORTHANT_NOINLINE ExtendedFloat li2(ExtendedFloat a) {
  return a.exponent < 0 ? a
                        : (a.exponent > 0 && a.mantissa < 0 ? to_extended(-kPi * kPi / 6 - square(log_abs(a)) / 2)
                                                            : to_extended(li2(to_double(a))));
}
ORTHANT_NOINLINE ExtendedFloat digamma(ExtendedFloat a) {
  if (a.exponent == 0) return to_extended(digamma(a.mantissa));
  return a.exponent < 0 ? divide({-1, 0}, a) : log(a);
}
ORTHANT_NOINLINE ExtendedFloat pochhammer(ExtendedFloat x, ExtendedFloat d) {
  if (!(x.mantissa > 0 && d.mantissa > 0)) return to_extended(pochhammer(x.mantissa, d.mantissa));
  if (to_double(x) < kMinStirlingArgument) return divide(gamma(add(x, d)), gamma(x));
  return multiply(pow(add(x, d), d), exp(to_extended(log_scaled_pochhammer(to_double(x), to_double(d)))));
}
ORTHANT_NOINLINE ExtendedFloat gammainc(ExtendedFloat a, ExtendedFloat x) {
  return x.exponent < 0 && x.mantissa > 0 && a.mantissa > 0
             ? divide(pow(x, a), gamma(add(a, {1, 0})))
             : evaluate_extended_probability(compute_incomplete_gamma(to_double(a), to_double(x)));
}
ORTHANT_NOINLINE ExtendedFloat betainc(ExtendedFloat a, ExtendedFloat b, ExtendedFloat x) {
  if (!(x.exponent < 0 && x.mantissa > 0 && a.mantissa > 0 && b.mantissa > 0))
    return evaluate_extended_probability(compute_incomplete_beta(to_double(a), to_double(b), to_double(x)));
  return divide(multiply(pow(x, a), gamma(add(a, b))), multiply(gamma(add(a, {1, 0})), gamma(b)));
}

}  // namespace orthant::op
