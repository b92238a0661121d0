#include <boost/math/special_functions/bessel.hpp>
#include <boost/math/special_functions/beta.hpp>
#include <boost/math/special_functions/gamma.hpp>
#include <boost/multiprecision/mpfr.hpp>

#include "expression/big_float.hpp"
#include "expression/helpers.hpp"

using namespace orthant;

namespace {

namespace bm = boost::math;
using Reference =
    boost::multiprecision::number<boost::multiprecision::mpfr_float_backend<60>, boost::multiprecision::et_off>;

Reference to_reference(ExtendedFloat value) {
  return ldexp(Reference(value.mantissa), static_cast<int>(value.exponent));
}

// Checks `op` in extended-exponent arithmetic, and to 30 digits in BigFloat arithmetic.
void check_function(Op op, const Reference& expected, ExtendedFloat a, ExtendedFloat b = {}, ExtendedFloat c = {}) {
  CAPTURE(get_op_name(op), a.mantissa, a.exponent, b.mantissa, b.exponent, c.mantissa, c.exponent);
  const auto get_error = [&](const Reference& value) { return static_cast<double>(abs(value / expected - 1)); };
  // The error grows with the logarithm of the result.
  CHECK(get_error(to_reference(apply(op, a, b, c))) <
        kEpsilon * (2000 + 4 * static_cast<double>(abs(log(abs(expected))))));
  const PrecisionScope scope(128);
  const BigFloat value = apply(op, BigFloat(a), BigFloat(b), BigFloat(c));
  const ExtendedFloat head = value.round_to_extended();
  CHECK(get_error(to_reference(head) + to_reference((value - BigFloat(head)).round_to_extended())) < 1e-30);
}

const ExtendedFloat kTiny = to_extended(1.3, -2000);

}  // namespace

TEST_CASE("Bessel functions match Boost.Math beyond the range of a double", "[formula][special]") {
  for (const double order : {0.0, 1e-4, 1.0, 2.5, 300.0, 300.7, -0.3, -41.0, -300.25}) {
    for (const ExtendedFloat x : {kTiny, to_extended(1e-140), {0.01, 0}, {3, 0}, {20, 0}, {190, 0}}) {
      const Reference n = order;
      const Reference t = to_reference(x);
      check_function(Op::besselj, bm::cyl_bessel_j(n, t), {order, 0}, x);
      check_function(Op::ive, bm::cyl_bessel_i(n, t) * exp(-t), {order, 0}, x);
      check_function(Op::bessely, bm::cyl_neumann(n, t), {order, 0}, x);
      check_function(Op::kve, bm::cyl_bessel_k(n, t) * exp(t), {order, 0}, x);
    }
  }
}

TEST_CASE("gamma and error functions match Boost.Math beyond the range of a double", "[formula][special]") {
  for (const double a : {0.01, 3.0, 200.0, 5000.0}) {
    for (const ExtendedFloat x : {kTiny, {1e-30, 0}, {0.01, 0}, {0.9, 0}, {10, 0}, {230, 0}}) {
      const Reference t = to_reference(x);
      check_function(Op::gammainc, bm::gamma_p(Reference(a), t), {a, 0}, x);
      check_function(Op::pochhammer, bm::tgamma(t + a) / bm::tgamma(t), x, {a, 0});
      if (t < 1) check_function(Op::betainc, bm::ibeta(Reference(a), Reference(2.5), t), {a, 0}, {2.5, 0}, x);
    }
  }
  for (const double x : {-200.5, -26.1, -2.3, 0.2, 24.9, 25.1, 171.5, 1000.1}) {
    const Reference t = x;
    check_function(Op::gamma, tgamma(t), {x, 0});
    check_function(Op::erfc, erfc(t), {x, 0});
    check_function(Op::erfcx, erfc(t) * exp(t * t), {x, 0});
  }
}
