// Floating-point numbers of variable precision, on MPFR, and the operations of the formula language on them.
#pragma once

#include <mpfr.h>

#include <compare>

#include "expression/operations.hpp"

namespace orthant {

// Sets the precision of the results that the current thread computes, and widens its exponent range to the maximum.
class PrecisionScope {
 public:
  explicit PrecisionScope(long precision_bits);
  PrecisionScope(const PrecisionScope&) = delete;
  PrecisionScope& operator=(const PrecisionScope&) = delete;
  ~PrecisionScope();

  static long get_precision_bits() { return mpfr_get_default_prec(); }
  // Returns true if a result has overflowed or underflowed during the lifetime of the scope.
  [[nodiscard]] bool has_left_exponent_range() const { return mpfr_overflow_p() != 0 || mpfr_underflow_p() != 0; }

 private:
  mpfr_prec_t previous_precision_;
  mpfr_exp_t previous_min_exponent_;
  mpfr_exp_t previous_max_exponent_;
  mpfr_flags_t previous_flags_;
};

// Copies are exact. Every other result has the precision of the current PrecisionScope.
class BigFloat {
 public:
  BigFloat() { mpfr_init(value_); }  // NaN.
  BigFloat(double value) { mpfr_init_set_d(value_, value, MPFR_RNDN); }
  explicit BigFloat(ExtendedFloat value);
  BigFloat(const BigFloat& other);
  BigFloat& operator=(BigFloat other) noexcept {
    mpfr_swap(value_, other.value_);
    return *this;
  }
  ~BigFloat() { mpfr_clear(value_); }

  // Returns the result of an MPFR function, such as compute(mpfr_add, a, b).
  template <class Function, class... Operands>
  static BigFloat compute(const Function& function, const Operands&... operands) {
    BigFloat result;
    function(result.value_, operands.value_..., MPFR_RNDN);
    return result;
  }

  [[nodiscard]] ExtendedFloat round_to_extended() const;
  [[nodiscard]] double round_to_double() const { return mpfr_get_d(value_, MPFR_RNDN); }
  [[nodiscard]] bool is_nan() const { return mpfr_nan_p(value_) != 0; }
  [[nodiscard]] bool is_integer() const { return mpfr_integer_p(value_) != 0; }
  // Returns true if the value is finite and not 0.
  [[nodiscard]] bool is_regular() const { return mpfr_regular_p(value_) != 0; }
  // Returns about log2 of the absolute value, or 0 if the value is not regular.
  [[nodiscard]] long get_exponent() const { return is_regular() ? mpfr_get_exp(value_) : 0; }

  friend BigFloat operator-(const BigFloat& a) { return compute(mpfr_neg, a); }
  friend BigFloat operator+(const BigFloat& a, const BigFloat& b) { return compute(mpfr_add, a, b); }
  friend BigFloat operator-(const BigFloat& a, const BigFloat& b) { return compute(mpfr_sub, a, b); }
  friend BigFloat operator*(const BigFloat& a, const BigFloat& b) { return compute(mpfr_mul, a, b); }
  friend BigFloat operator/(const BigFloat& a, const BigFloat& b) { return compute(mpfr_div, a, b); }
  friend bool operator==(const BigFloat& a, const BigFloat& b) { return mpfr_equal_p(a.value_, b.value_) != 0; }
  friend std::partial_ordering operator<=>(const BigFloat& a, const BigFloat& b) {
    return a.is_nan() || b.is_nan() ? std::partial_ordering::unordered : mpfr_cmp(a.value_, b.value_) <=> 0;
  }

 private:
  mpfr_t value_;
};

// The result is accurate to a few ulps. It is NaN outside the domain of `op`, and where a series or an argument
// reduction would take too long. Throws Cancelled.
BigFloat apply(Op op, const BigFloat& a, const BigFloat& b = {}, const BigFloat& c = {});

// Evaluates a special function that MPFR lacks, for apply(). No operand may be NaN.
BigFloat apply_special_function(Op op, const BigFloat& a, const BigFloat& b, const BigFloat& c);

}  // namespace orthant
