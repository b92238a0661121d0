// The operations of the formula language on doubles. A NaN operand propagates, except from the branch that select()
// does not take.
#pragma once

#include "kernels/portable.h"

// Operations that forward to the C library function of the same name.
// clang-format off
#define ORTHANT_LIBM_UNARY(X) \
  X(sin) X(cos) X(tan) X(asin) X(acos) X(atan) X(sinh) X(cosh) X(tanh) X(asinh) X(acosh) X(atanh) X(exp) X(expm1) \
  X(log) X(log1p) X(log2) X(log10) X(sqrt) X(cbrt) X(floor) X(ceil) X(erf) X(erfc) X(lgamma) X(j0) X(j1)
// clang-format on

namespace orthant::op {

#define ORTHANT_FORWARD(name) \
  ORTHANT_KERNEL double name(double a) { return ::name(a); }
ORTHANT_LIBM_UNARY(ORTHANT_FORWARD)
#undef ORTHANT_FORWARD

ORTHANT_KERNEL double add(double a, double b) { return a + b; }
ORTHANT_KERNEL double subtract(double a, double b) { return a - b; }
ORTHANT_KERNEL double multiply(double a, double b) { return a * b; }
ORTHANT_KERNEL double divide(double a, double b) { return a / b; }
ORTHANT_KERNEL double negate(double a) { return -a; }
ORTHANT_KERNEL double square(double a) { return a * a; }
ORTHANT_KERNEL double abs(double a) { return ::fabs(a); }
ORTHANT_KERNEL double gamma(double a) { return ::tgamma(a); }
ORTHANT_KERNEL double pow(double a, double b) { return ::pow(a, b); }
ORTHANT_KERNEL double atan2(double a, double b) { return ::atan2(a, b); }
ORTHANT_KERNEL double hypot(double a, double b) { return ::hypot(a, b); }
ORTHANT_KERNEL double sign(double a) { return a > 0 ? 1.0 : (a < 0 ? -1.0 : a); }
// The result has the sign of b, so that mod(x, 1) is periodic across zero.
ORTHANT_KERNEL double mod(double a, double b) {
  const double residue = ::fmod(a, b);
  return residue != 0 && (residue < 0) != (b < 0) ? residue + b : residue;
}
ORTHANT_KERNEL double min(double a, double b) { return a < b || is_nan(a) ? a : b; }
ORTHANT_KERNEL double max(double a, double b) { return a > b || is_nan(a) ? a : b; }
ORTHANT_KERNEL double less(double a, double b) { return a < b ? 1.0 : (a >= b ? 0.0 : not_a_number()); }
ORTHANT_KERNEL double less_equal(double a, double b) { return a <= b ? 1.0 : (a > b ? 0.0 : not_a_number()); }
ORTHANT_KERNEL double equal(double a, double b) { return a == b ? 1.0 : (a < b || a > b ? 0.0 : not_a_number()); }
ORTHANT_KERNEL double select(double condition, double a, double b) {
  return condition == 0 ? b : (is_nan(condition) ? condition : a);
}

}  // namespace orthant::op
