#include "expression/big_float.hpp"

#include <algorithm>

namespace orthant {
namespace {

// Reducing a larger argument of a periodic function needs pi to more than this many bits, which takes too long.
constexpr long kMaxPeriodicExponent = 1 << 16;

bool is_periodic(Op op) {
  return op == Op::sin || op == Op::cos || op == Op::tan || op == Op::j0 || op == Op::j1 || op == Op::besselj ||
         op == Op::bessely || op == Op::mod;
}

int compute_log_abs_gamma(mpfr_ptr result, mpfr_srcptr a, mpfr_rnd_t rounding) {
  int sign = 0;
  return mpfr_lgamma(result, &sign, a, rounding);
}

}  // namespace

PrecisionScope::PrecisionScope(long precision_bits)
    : previous_precision_(mpfr_get_default_prec()),
      previous_min_exponent_(mpfr_get_emin()),
      previous_max_exponent_(mpfr_get_emax()),
      previous_flags_(mpfr_flags_save()) {
  mpfr_set_default_prec(precision_bits);
  mpfr_set_emin(mpfr_get_emin_min());
  mpfr_set_emax(mpfr_get_emax_max());
  mpfr_clear_flags();
}

// The flags that were raised stay raised, for an enclosing scope.
PrecisionScope::~PrecisionScope() {
  mpfr_set_default_prec(previous_precision_);
  mpfr_set_emin(previous_min_exponent_);
  mpfr_set_emax(previous_max_exponent_);
  mpfr_flags_set(previous_flags_);
}

BigFloat::BigFloat(ExtendedFloat value) : BigFloat(value.mantissa) {
  constexpr double kOutOfRangeExponent = 0x1.8p62;
  mpfr_mul_2si(value_, value_, static_cast<long>(std::clamp(value.exponent, -kOutOfRangeExponent, kOutOfRangeExponent)),
               MPFR_RNDN);
}

BigFloat::BigFloat(const BigFloat& other) {
  mpfr_init2(value_, mpfr_get_prec(other.value_));
  mpfr_set(value_, other.value_, MPFR_RNDN);
}

ExtendedFloat BigFloat::round_to_extended() const {
  long exponent = 0;
  const double mantissa = mpfr_get_d_2exp(&exponent, value_, MPFR_RNDN);
  return to_extended(mantissa, is_regular() ? static_cast<double>(exponent) : 0);
}

BigFloat apply(Op op, const BigFloat& a, const BigFloat& b, const BigFloat& c) {
  if (op == Op::select) return a.is_nan() ? a : (a == 0 ? c : b);
  if (op == Op::pow) return BigFloat::compute(mpfr_pow, a, b);
  const int arity = get_arity(op);
  if (a.is_nan() || (arity > 1 && b.is_nan()) || (arity > 2 && c.is_nan())) return {};
  if (is_periodic(op) && std::max(a.get_exponent(), arity > 1 ? b.get_exponent() : 0) > kMaxPeriodicExponent) return {};
  // clang-format off
#define ORTHANT_MPFR_UNARY(X) \
  X(sin) X(cos) X(tan) X(asin) X(acos) X(atan) X(sinh) X(cosh) X(tanh) X(asinh) X(acosh) X(atanh) X(exp) X(expm1) \
  X(log) X(log1p) X(log2) X(log10) X(sqrt) X(cbrt) X(erf) X(j0) X(j1) X(abs) X(digamma) X(gamma)
  // clang-format on
#define ORTHANT_CASE(name) \
  case Op::name: return BigFloat::compute(mpfr_##name, a);
  switch (op) {
    ORTHANT_MPFR_UNARY(ORTHANT_CASE)
    case Op::floor: return BigFloat::compute(mpfr_rint_floor, a);
    case Op::ceil: return BigFloat::compute(mpfr_rint_ceil, a);
    case Op::lgamma: return BigFloat::compute(compute_log_abs_gamma, a);
    case Op::li2: return a > 1 ? BigFloat() : BigFloat::compute(mpfr_li2, a);
    case Op::sign: return a == 0 ? 0 : (a > 0 ? 1 : -1);
    case Op::negate: return -a;
    case Op::square: return a * a;
    case Op::atan2: return BigFloat::compute(mpfr_atan2, a, b);
    case Op::hypot: return BigFloat::compute(mpfr_hypot, a, b);
    case Op::mod: {
      const BigFloat residue = BigFloat::compute(mpfr_fmod, a, b);
      return residue != 0 && (residue < 0) != (b < 0) ? residue + b : residue;
    }
    case Op::min: return a < b ? a : b;
    case Op::max: return a > b ? a : b;
    case Op::add: return a + b;
    case Op::subtract: return a - b;
    case Op::multiply: return a * b;
    case Op::divide: return a / b;
    case Op::less: return a < b ? 1 : 0;
    case Op::less_equal: return a <= b ? 1 : 0;
    case Op::equal: return a == b ? 1 : 0;
    default: return apply_special_function(op, a, b, c);
  }
#undef ORTHANT_CASE
#undef ORTHANT_MPFR_UNARY
}

}  // namespace orthant
