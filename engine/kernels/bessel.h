// Bessel functions of real order. All four are derived from K: J + iY is K on the imaginary axis, and I (or J, where it
// is small) follows from a Wronskian. I and K are exponentially scaled: ive = I e^-|x| and kve = K e^x.
#pragma once

#include "kernels/special.h"

namespace orthant::op {

struct ComplexDouble {
  double re;
  double im = 0;
};

ORTHANT_KERNEL ComplexDouble operator+(ComplexDouble a, ComplexDouble b) { return {a.re + b.re, a.im + b.im}; }
ORTHANT_KERNEL ComplexDouble operator-(ComplexDouble a, ComplexDouble b) { return {a.re - b.re, a.im - b.im}; }
ORTHANT_KERNEL ComplexDouble operator*(double a, ComplexDouble b) { return {a * b.re, a * b.im}; }
ORTHANT_KERNEL ComplexDouble operator*(ComplexDouble a, ComplexDouble b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}
ORTHANT_KERNEL ComplexDouble reciprocal(ComplexDouble a) {
  return 1 / (a.re * a.re + a.im * a.im) * ComplexDouble{a.re, -a.im};
}
ORTHANT_KERNEL double reciprocal(double a) { return 1 / a; }
ORTHANT_KERNEL double l1_norm(ComplexDouble a) { return ::fabs(a.re) + ::fabs(a.im); }
ORTHANT_KERNEL double l1_norm(double a) { return ::fabs(a); }
// exp(i angle).
ORTHANT_KERNEL ComplexDouble cis(double angle) { return {::cos(angle), ::sin(angle)}; }

// exp(i pi x), which is exact when x is a multiple of 1/2.
ORTHANT_KERNEL ComplexDouble cis_pi(double x) {
  const double quarter_turn_count = ::floor(2 * x + 0.5);
  const ComplexDouble residual_rotation = cis(kPi * (x - quarter_turn_count / 2));
  const double quadrant = quarter_turn_count - 4 * ::floor(quarter_turn_count / 4);
  return (quadrant < 2 ? 1.0 : -1.0) * (quadrant == 1 || quadrant == 3
                                            ? ComplexDouble{-residual_rotation.im, residual_rotation.re}
                                            : residual_rotation);
}

// The values of a Bessel function at two consecutive orders, such as K at mu and mu + 1 for |mu| <= 1/2.
template <class Number>
struct AdjacentOrders {
  Number lower;
  Number upper;
};

// Temme's series (1975) for K, for |z| <= 2. `quarter_square` is z^2 / 4, `power` is (2/z)^mu, and `sinh_over_mu` is
// sinh(mu log(2/z)) / mu.
template <class Number>
ORTHANT_KERNEL AdjacentOrders<Number> sum_temme_series(double mu, double quarter_square, Number power,
                                                       Number sinh_over_mu, Number two_over_z) {
  // The even and odd parts of 1 / Gamma(1 + mu), in powers of mu^2.
  constexpr double kEven[] = {-3.6968056186422057e-12,
                              1.0434267116911005e-10,
                              5.0020076444692229e-9,
                              -2.0563384169776071e-7,
                              -1.2504934821426707e-6,
                              0.00012805028238811619,
                              -0.0011651675918590651,
                              -0.0096219715278769736,
                              0.16653861138229149,
                              -0.65587807152025388,
                              1.0};
  constexpr double kOdd[] = {5.100370287454476e-13,   7.7822634399050713e-12, -1.1812745704870201e-9,
                             6.1160951044814158e-9,   1.1330272319816959e-6,  -2.0134854780788239e-5,
                             -0.00021524167411495097, 0.0072189432466630995,  -0.042197734555544337,
                             -0.042002635034095236,   0.57721566490153286};
  double even = 0;
  double odd = 0;
  for (const double coefficient : kEven) even = even * mu * mu + coefficient;
  for (const double coefficient : kOdd) odd = odd * mu * mu + coefficient;
  const double reflection = mu == 0 ? 1 : kPi * mu / ::sin(kPi * mu);
  Number f = reflection * (even * sinh_over_mu - odd / 2 * (power + reciprocal(power)));
  Number p = 0.5 / (even + mu * odd) * power;
  Number q = 0.5 / (even - mu * odd) * reciprocal(power);
  AdjacentOrders<Number> sums{f, p};
  double c = 1;
  for (int k = 1; k < 15 && ::fabs(c) > 1e-18; ++k) {
    f = 1 / (k * k - mu * mu) * (k * f + p + q);
    p = 1 / (k - mu) * p;
    q = 1 / (k + mu) * q;
    c *= quarter_square / k;
    sums = {sums.lower + c * f, sums.upper + c * (p - k * f)};
  }
  return {sums.lower, sums.upper * two_over_z};
}

// Steed's continued fraction (Thompson and Barnett, 1987), for |z| > 2. Returns K e^z sqrt(2z / pi).
template <class Number>
ORTHANT_KERNEL AdjacentOrders<Number> evaluate_steed_fraction(double mu, Number z, Number one_over_z) {
  const double a1 = 0.25 - mu * mu;
  Number b = 2 * (z + Number{1});
  Number d = reciprocal(b);
  Number step = d;
  Number h = d;
  Number q_previous{0};
  Number q_current{a1};  // Both are scaled so that no factorial is needed.
  Number q = q_current;
  Number s = Number{1} + q * step;
  double a = -a1;
  for (int k = 2; k < 1000 && l1_norm(q * step) > kEpsilon / 8; ++k) {
    const Number q_next = 1.0 / k * (b * q_current - q_previous);
    a -= 2 * (k - 1);
    q_previous = -a / k * q_current;
    q_current = q_next;
    q = q + q_next;
    b = b + Number{2};
    d = reciprocal(b + a * d);
    step = (b * d - Number{1}) * step;
    h = h + step;
    s = s + q * step;
  }
  const Number lower = reciprocal(s);
  return {lower, lower * (Number{1} + (Number{mu + 0.5} - a1 * h) * one_over_z)};
}

// Raises `values` from order `mu` to `order` by the forward recurrence C_(n+1) = (2n/x) C_n + sign C_(n-1).
template <class Number>
ORTHANT_KERNEL AdjacentOrders<Number> raise_order(AdjacentOrders<Number> values, double mu, double order, double x,
                                                  double sign) {
  for (double n = mu + 1; n < order + 0.5 && is_finite(l1_norm(values.lower)); ++n)
    values = {values.upper, 2 * n / x * values.upper + sign * values.lower};
  return values;
}

ORTHANT_KERNEL double sinh_ratio(double mu, double x) { return mu == 0 ? x : ::sinh(mu * x) / mu; }

ORTHANT_NOINLINE AdjacentOrders<double> scaled_bessel_k(double order, double x) {
  const double mu = order - ::floor(order + 0.5);
  const double factor = x > 2 ? ::sqrt(kPi / (2 * x)) : ::exp(x);
  const AdjacentOrders<double> k =
      x > 2 ? evaluate_steed_fraction(mu, x, 1 / x)
            : sum_temme_series(mu, x * x / 4, ::pow(2 / x, mu), sinh_ratio(mu, ::log(2 / x)), 2 / x);
  return raise_order(AdjacentOrders<double>{factor * k.lower, factor * k.upper}, mu, order, x, 1);
}

// J + iY = (2 / pi i) e^(-i pi mu / 2) K_mu(-ix).
ORTHANT_NOINLINE AdjacentOrders<ComplexDouble> hankel(double order, double x) {
  const double mu = order - ::floor(order + 0.5);
  ComplexDouble factor = 2 / kPi * cis_pi(-(mu + 1) / 2);
  AdjacentOrders<ComplexDouble> k;
  if (x > 2) {
    k = evaluate_steed_fraction(mu, ComplexDouble{0, -x}, ComplexDouble{0, 1 / x});
    factor = ::sqrt(kPi / 2 / x) * (factor * cis_pi(0.25) * cis(x));
  } else {
    const double logarithm = ::log(2 / x);
    const ComplexDouble half_rotation = cis_pi(mu / 2);
    const ComplexDouble sinh_over_mu = {sinh_ratio(mu, logarithm) * half_rotation.re,
                                        ::cosh(mu * logarithm) * (mu == 0 ? kPi / 2 : half_rotation.im / mu)};
    k = sum_temme_series(mu, -x * x / 4, ::pow(2 / x, mu) * half_rotation, sinh_over_mu, ComplexDouble{0, 2 / x});
  }
  const ComplexDouble upper = factor * k.upper;
  return raise_order(AdjacentOrders<ComplexDouble>{factor * k.lower, {upper.im, -upper.re}}, mu, order, x, -1);
}

// The power series of I (sign 1) or J (sign -1).
ORTHANT_KERNEL double sum_power_series(double order, double x, double sign) {
  double sum = 1;
  double term = 1;
  for (int k = 1; ::fabs(term) > kEpsilon / 8; ++k) sum += term *= sign * x * x / (4 * k * (order + k));
  return sum *
         (order < 150 ? ::pow(x / 2, order) / ::tgamma(order + 1) : ::exp(order * ::log(x / 2) - ::lgamma(order + 1)));
}

// Returns I_(n+1) / I_n for `sign` 1, or J_(n+1) / J_n for `sign` -1, where n is `order`.
ORTHANT_KERNEL double compute_order_ratio(double order, double x, double sign) {
  return 1 / evaluate_continued_fraction(2 * (order + 1) / x, [=](int k, double& numerator, double& denominator) {
           numerator = sign, denominator = 2 * (order + 1 + k) / x;
         });
}

ORTHANT_KERNEL bool is_in_bessel_domain(double order, double x) { return ::fabs(order) <= kMaxTermCount && x >= 0; }
// Returns 0 if `factor` is 0, even if `value` is infinite.
ORTHANT_KERNEL double multiply_or_zero(double factor, double value) { return factor == 0 ? 0 : factor * value; }

// Returns J + iY. A negative `order` rotates the result by the angle pi |order|.
ORTHANT_NOINLINE ComplexDouble compute_bessel_jy(double order, double x) {
  if (!is_in_bessel_domain(order, x)) return {not_a_number(), not_a_number()};
  if (x == infinity()) return {0};
  const double n = ::fabs(order);
  const AdjacentOrders<ComplexDouble> h = x == 0 ? AdjacentOrders<ComplexDouble>{} : hankel(n, x);
  const bool is_hankel_finite = x > 0 && is_finite(l1_norm(h.upper));
  ComplexDouble value = {h.lower.re, x > 0 && is_finite(h.lower.im) ? h.lower.im : -infinity()};
  if (x * x < 4 * (n + 1)) {
    value.re = sum_power_series(n, x, -1);
  } else if (x < n) {
    value.re = is_hankel_finite ? 2 / (kPi * x) / (compute_order_ratio(n, x, -1) * h.lower.im - h.upper.im) : 0;
  }
  const ComplexDouble rotation = cis_pi(n - ::fmax(order, 0.0));
  return {multiply_or_zero(rotation.re, value.re) - multiply_or_zero(rotation.im, value.im),
          multiply_or_zero(rotation.im, value.re) + multiply_or_zero(rotation.re, value.im)};
}

// For negative x, J and I are real only if `order` is an integer.
ORTHANT_KERNEL double get_parity_factor(double order, double x) {
  return x >= 0 ? 1 : (order == ::floor(order) ? cis_pi(order).re : not_a_number());
}

ORTHANT_NOINLINE double besselj(double order, double x) {
  return get_parity_factor(order, x) * compute_bessel_jy(order, ::fabs(x)).re;
}
ORTHANT_NOINLINE double bessely(double order, double x) { return compute_bessel_jy(order, x).im; }

ORTHANT_NOINLINE double kve(double order, double x) {
  if (!is_in_bessel_domain(order, x)) return not_a_number();
  return x == 0 ? infinity() : (x > 1e300 ? ::sqrt(kPi / 2 / x) : scaled_bessel_k(::fabs(order), x).lower);
}

ORTHANT_NOINLINE double ive(double order, double signed_x) {
  const double x = ::fabs(signed_x);
  const double n = ::fabs(order);
  if (!is_in_bessel_domain(order, x)) return not_a_number();
  double value = 1;
  if (x * x < 4 * (n + 1) + 100) {
    value = sum_power_series(n, x, 1) * ::exp(-x);
  } else if (x > 25 + n * n / 2) {
    double term = 1;
    for (int k = 1; ::fabs(term) > kEpsilon / 8; ++k) value += term *= (square(2.0 * k - 1) - 4 * n * n) / (8 * k * x);
    value /= ::sqrt(2 * kPi * x);
  } else {
    const AdjacentOrders<double> k = scaled_bessel_k(n, x);
    value = 1 / (x * (k.upper + compute_order_ratio(n, x, 1) * k.lower));
  }
  const double k_coefficient = order < 0 ? 2 / kPi * cis_pi(n).im : 0;
  return get_parity_factor(order, signed_x) *
         (k_coefficient == 0 ? value : value + k_coefficient * kve(n, x) * ::exp(-2 * x));
}

// The values of K e^x (`sign` 1) or Y (`sign` -1) at `order` and order + 1. Both grow with the order, so the recurrence
// is stable.
ORTHANT_NOINLINE AdjacentOrders<ExtendedFloat> compute_singular_solution(double order, double x, double sign) {
  const double mu = order - ::floor(order + 0.5);
  const AdjacentOrders<double> start =
      sign > 0 ? scaled_bessel_k(mu, x) : AdjacentOrders<double>{hankel(mu, x).lower.im, hankel(mu, x).upper.im};
  AdjacentOrders<ExtendedFloat> values{to_extended(start.lower), to_extended(start.upper)};
  for (double n = mu + 1; n < order + 0.5; ++n)
    values = {values.upper, add(multiply(to_extended(2 * n / x), values.upper), multiply({sign, 0}, values.lower))};
  return values;
}

// The pair (I e^-x, K e^x) or (J, Y).
struct BesselSolutions {
  ExtendedFloat regular;
  ExtendedFloat singular;
};

// Returns the leading terms, which are exact to rounding for an `x` below the range in which ExtendedFloat is a double.
ORTHANT_NOINLINE BesselSolutions compute_bessel_near_zero(double order, ExtendedFloat x, double sign) {
  constexpr double kMaxTemmeExponent = 20;  // Above this, the term x^order of K is below the rounding error.
  const ExtendedFloat power = pow(multiply(x, {0.5, 0}), to_extended(order));
  const ExtendedFloat regular = divide(power, gamma(to_extended(order + 1)));
  const double logarithm = kLn2 - log_abs(x);
  const bool has_two_terms = order * logarithm < kMaxTemmeExponent;
  const ExtendedFloat k =
      has_two_terms
          ? to_extended(sum_temme_series(order, 0, ::exp(order * logarithm), sinh_ratio(order, logarithm), 0.0).lower)
          : divide(gamma(to_extended(order)), add(power, power));
  if (sign > 0) return {regular, k};
  return {regular,
          subtract(multiply({-2 / kPi, 0}, k), multiply(regular, {has_two_terms ? ::tan(kPi / 2 * order) : 0, 0}))};
}

// Returns the modified functions for `sign` 1, and the ordinary ones for `sign` -1. `order` must not be negative, and
// `x` must be positive.
ORTHANT_NOINLINE BesselSolutions compute_bessel_solutions(double order, ExtendedFloat x, double sign) {
  if (x.exponent < 0) return compute_bessel_near_zero(order, x, sign);
  if (x.exponent > 0 && sign > 0)
    return {divide({0.3989422804014327, 0}, sqrt(x)), divide({1.2533141373155003, 0}, sqrt(x))};
  const double t = to_saturated_double(x);
  if (sign < 0 && t >= order) {
    // Beyond the largest double, only the decay as 1 / sqrt(x) is meaningful.
    const double exponent = x.exponent > 1000 ? ::floor((1000 - x.exponent) / 2) : 0;
    const ComplexDouble value = compute_bessel_jy(order, t);
    return {to_extended(value.re, exponent), to_extended(value.im, exponent)};
  }
  const AdjacentOrders<ExtendedFloat> singular = compute_singular_solution(order, t, sign);
  if (sign > 0 && t > order * order) return {to_extended(ive(order, t)), singular.lower};
  const ExtendedFloat wronskian_factor = add(
      multiply({sign, 0}, singular.upper), multiply(to_extended(compute_order_ratio(order, t, sign)), singular.lower));
  return {divide(to_extended((sign > 0 ? 1 : 2 / kPi) / t), wronskian_factor), singular.lower};
}

// Extends `double_result` beyond the range of a double. `sign` is as for compute_bessel_solutions().
ORTHANT_NOINLINE ExtendedFloat extend_bessel(double double_result, double order, ExtendedFloat x, double sign,
                                             bool is_singular) {
  const double parity = is_singular && x.mantissa < 0 ? not_a_number() : get_parity_factor(order, x.mantissa);
  const bool is_in_range = x.exponent == 0 && ::fabs(double_result) > 1e-290 && ::fabs(double_result) < 1e290;
  if (is_in_range || x.mantissa == 0 || !is_finite(x.mantissa) || is_nan(parity) || !is_in_bessel_domain(order, 0))
    return to_extended(double_result);
  const BesselSolutions solutions = compute_bessel_solutions(::fabs(order), abs(x), sign);
  if (is_singular && sign > 0) return solutions.singular;
  // A negative order mixes the two solutions.
  const ComplexDouble rotation = cis_pi(::fmax(-order, 0.0));
  ExtendedFloat regular_weight = to_extended(is_singular ? rotation.im : rotation.re);
  ExtendedFloat singular_weight = to_extended(is_singular ? rotation.re : -rotation.im);
  if (sign > 0) {
    regular_weight = {1, 0};
    singular_weight = multiply(to_extended(2 / kPi * rotation.im), exp(multiply({-2, 0}, abs(x))));
  }
  return multiply({parity, 0},
                  add(multiply(regular_weight, solutions.regular), multiply(singular_weight, solutions.singular)));
}
ORTHANT_NOINLINE ExtendedFloat besselj(ExtendedFloat n, ExtendedFloat x) {
  return extend_bessel(besselj(to_double(n), to_saturated_double(x)), to_double(n), x, -1, false);
}
ORTHANT_NOINLINE ExtendedFloat bessely(ExtendedFloat n, ExtendedFloat x) {
  return extend_bessel(bessely(to_double(n), to_saturated_double(x)), to_double(n), x, -1, true);
}
ORTHANT_NOINLINE ExtendedFloat ive(ExtendedFloat n, ExtendedFloat x) {
  return extend_bessel(ive(to_double(n), to_saturated_double(x)), to_double(n), x, 1, false);
}
ORTHANT_NOINLINE ExtendedFloat kve(ExtendedFloat n, ExtendedFloat x) {
  return extend_bessel(kve(to_double(n), to_saturated_double(x)), to_double(n), x, 1, true);
}

}  // namespace orthant::op
