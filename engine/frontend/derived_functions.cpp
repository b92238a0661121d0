#include "frontend/derived_functions.hpp"

#include <cmath>
#include <utility>

#include "expression/hypergeometric.hpp"
#include "expression/loop.hpp"

namespace orthant {
namespace {

// A polynomial of higher degree is a hypergeometric function, since the bounds of a long recurrence are useless.
constexpr double kMaxExpandedDegree = 12;

Expr make_number(Expr neighbor, double value) { return neighbor.get_graph().make_constant(value); }
Expr make_gamma(Expr a) { return call(Op::gamma, a); }
Expr test_integer(Expr a) { return call(Op::equal, call(Op::floor, a), a); }
Expr make_round(Expr a) { return call(Op::sign, a) * call(Op::floor, call(Op::abs, a) + 0.5); }
bool has_discrete_values(Expr a) { return a.is_uniform() || a.get_first_input() >= kFirstIndexInput; }

// Poles of gamma are met only where both arguments are counts.
// Runs get_next(k, p[k], p[k - 1]) from p[0] = 1. Returns null unless `degree` is a small, known integer.
template <class Recurrence>
Expr expand_recurrence(Expr degree, const Recurrence& get_next) {
  const double n = degree.is_uniform() ? degree.get_value() : -1;
  if (!(n >= 0 && n <= kMaxExpandedDegree && n == std::floor(n))) return {};
  Expr previous = make_number(degree, 0);
  Expr value = make_number(degree, 1);
  for (int k = 0; k < n; ++k) previous = std::exchange(value, get_next(1.0 * k, value, previous));
  return value;
}

Expr make_binomial(RealArguments x) {
  const auto make_ratio = [](Expr n, Expr k) {
    return make_gamma(n + 1) / (make_gamma(k + 1) * make_gamma(n - k + 1));
  };
  const Expr n = x[0];
  const Expr k = x[1];
  if (!has_discrete_values(n)) {
    // The polynomial has no poles at the negative integers, where the ratio has two that cancel.
    const Expr polynomial = expand_recurrence(k, [&](double j, Expr p, Expr) { return p * (n - j) / (j + 1); });
    return polynomial ? polynomial : make_ratio(n, k);
  }
  if (!has_discrete_values(k)) return make_ratio(n, k);
  const auto test_pole = [](Expr a) { return test_integer(a) * call(Op::less, a, 0); };
  const Expr zero = make_number(n, 0);
  const Expr ratio = select(test_pole(n) * test_integer(k), call(Op::pow, -1, k) * make_ratio(k - n - 1, k),
                            select(test_pole(n - k), zero, make_ratio(n, k)));
  return select(test_pole(k), zero, select(test_integer(n) * test_integer(k), make_round(ratio), ratio));
}

Expr make_legendre(RealArguments x) {
  const Expr n = x[0];
  const Expr expanded = expand_recurrence(
      n, [&](double k, Expr p, Expr previous) { return ((2 * k + 1) * x[1] * p - k * previous) / (k + 1); });
  return expanded ? expanded : make_hypergeometric(std::array{-n, n + 1, make_number(n, 1), (1 - x[1]) / 2});
}

Expr make_laguerre(RealArguments x) {
  const Expr expanded = expand_recurrence(
      x[0], [&](double k, Expr p, Expr previous) { return ((2 * k + 1 - x[1]) * p - k * previous) / (k + 1); });
  return expanded ? expanded : make_hypergeometric(std::array{-x[0], make_number(x[0], 1), x[1]});
}

Expr make_hermite(RealArguments x) {
  const Expr n = x[0];
  if (const Expr expanded =
          expand_recurrence(n, [&](double k, Expr p, Expr previous) { return 2 * x[1] * p - 2 * k * previous; }))
    return expanded;
  const Expr half = call(Op::floor, n / 2);
  const Expr is_odd = n - 2 * half;
  const Expr factor = select(test_integer(n), call(Op::pow, -1, half) * make_gamma(n + 1) / make_gamma(half + 1),
                             make_number(n, not_a_number()));
  return factor * select(is_odd, 2 * x[1], make_number(n, 1)) *
         make_hypergeometric(std::array{-half, is_odd + 0.5, x[1] * x[1]});
}

Expr make_spherical_bessel(RealArguments x) {
  const Expr size = call(Op::abs, x[1]);
  const Expr value = call(Op::besselj, x[0] + 0.5, size) * call(Op::sqrt, M_PI / 2 / size);
  const Expr parity = select(call(Op::less, x[1], 0), call(Op::pow, -1, x[0]), make_number(size, 1));
  return select(x[1], parity * value, call(Op::equal, x[0], 0));
}

// erfinv(2 u - 1) becomes norminv(u), whose tails the analysis resolves.
Expr make_erfinv(RealArguments x) {
  if (x[0].get_op() == Op::subtract && x[0].get_operand(1).equals_constant(1) &&
      x[0].get_operand(0).get_op() == Op::multiply) {
    const Expr product = x[0].get_operand(0);
    for (const int side : {0, 1}) {
      if (product.get_operand(side).equals_constant(2))
        return M_SQRT1_2 * call(Op::norminv, product.get_operand(1 - side));
    }
  }
  return call(Op::erfinv, x[0]);
}

}  // namespace

CompositeFunctions list_derived_functions() {
  return {
      {"besseli",
       {2, 2, [](RealArguments x) { return call(Op::ive, x[0], x[1]) * call(Op::exp, call(Op::abs, x[1])); }}},
      {"besselk", {2, 2, [](RealArguments x) { return call(Op::kve, x[0], x[1]) * call(Op::exp, -x[1]); }}},
      {"sphbesselj", {2, 2, make_spherical_bessel}},
      {"airyai", {1, 1, [](RealArguments x) { return call(Op::airy, 0, x[0]); }}},
      {"airybi", {1, 1, [](RealArguments x) { return call(Op::airy, 2, x[0]); }}},
      {"ellipk", {1, 1, [](RealArguments x) { return call(Op::ellipkm1, 1 - x[0]); }}},
      {"round", {1, 1, [](RealArguments x) { return make_round(x[0]); }}},
      {"heaviside",
       {1, 1, [](RealArguments x) { return 0.5 * (call(Op::less, 0, x[0]) + call(Op::less_equal, 0, x[0])); }}},
      {"factorial", {1, 1, [](RealArguments x) { return make_gamma(x[0] + 1); }}},
      {"beta", {2, 2, [](RealArguments x) { return make_gamma(x[0]) * make_gamma(x[1]) / make_gamma(x[0] + x[1]); }}},
      {"binomial", {2, 2, make_binomial}},
      {"erfi",
       {1, 1, [](RealArguments x) { return M_2_SQRTPI * call(Op::dawson, x[0]) * call(Op::exp, x[0] * x[0]); }}},
      {"erfinv", {1, 1, make_erfinv}},
      {"expint", {2, 2, [](RealArguments x) { return call(Op::expintx, x[0], x[1]) * call(Op::exp, -x[1]); }}},
      {"ei", {1, 1, [](RealArguments x) { return call(Op::eix, x[0]) * call(Op::exp, x[0]); }}},
      {"legendre", {2, 2, make_legendre}},
      {"laguerre", {2, 2, make_laguerre}},
      {"hermite", {2, 2, make_hermite}},
      {"hyp1f1", {3, 3, [](RealArguments x) { return make_hypergeometric(x); }}},
      {"hyp2f1", {4, 4, [](RealArguments x) { return make_hypergeometric(x); }}}};
}

}  // namespace orthant
