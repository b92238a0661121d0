#include <boost/math/distributions/beta.hpp>
#include <boost/math/distributions/gamma.hpp>
#include <boost/math/distributions/students_t.hpp>
#include <boost/math/quadrature/exp_sinh.hpp>
#include <boost/math/special_functions/airy.hpp>
#include <boost/math/special_functions/binomial.hpp>
#include <boost/math/special_functions/expint.hpp>
#include <boost/math/special_functions/hermite.hpp>
#include <boost/math/special_functions/hypergeometric_pFq.hpp>
#include <boost/math/special_functions/laguerre.hpp>
#include <boost/math/special_functions/lambert_w.hpp>
#include <boost/math/special_functions/legendre.hpp>
#include <boost/math/special_functions/zeta.hpp>

#include "expression/differentiate.hpp"
#include "expression/helpers.hpp"
#include "support/suite.hpp"

using namespace orthant;

namespace {

namespace math = boost::math;

struct FunctionCase {
  std::string formula;
  long double (*compute_reference)(long double x);
  double low;
  double high;
};

template <class Function>
long double integrate_to_infinity(const Function& function) {
  return math::quadrature::exp_sinh<long double>().integrate(function);
}

// Boost.Math has no polylogarithm, so this is its Bose-Einstein integral.
long double compute_reference_polylog(long double order, long double x) {
  return integrate_to_infinity(
             [=](long double t) { return t > 1e4 ? 0 : std::pow(t, order - 1) * x / (std::exp(t) - x); }) /
         std::tgamma(order);
}

long double sum_pfq(std::initializer_list<long double> a, std::initializer_list<long double> b, long double x) {
  return math::hypergeometric_pFq(a, b, x);
}

double integrate_precisely(const Problem& problem) {
  Problem tight_problem = problem;
  tight_problem.settings.rel = 1e-9;
  const Result result = test::integrate_with_budget(tight_problem, "auto", 2'000'000);
  CHECK(result.status == Status::kConverged);
  return result.value.value_or(NAN);
}

}  // namespace

#define ORTHANT_REFERENCE(...) [](long double x) -> long double { return __VA_ARGS__; }

TEST_CASE("functions, their derivatives and their bounds match Boost.Math", "[formula][special]") {
  const std::vector<FunctionCase> cases = {
      {"cot(x)+2*sec(x)+3*csc(x)", ORTHANT_REFERENCE(1 / std::tan(x) + 2 / std::cos(x) + 3 / std::sin(x)), 0.1, 1.5},
      {"coth(x)+2*sech(x)+3*csch(x)", ORTHANT_REFERENCE(1 / std::tanh(x) + 2 / std::cosh(x) + 3 / std::sinh(x)), 0.1,
       9},
      {"round(x)+heaviside(x)", ORTHANT_REFERENCE(std::round(x) + (x > 0)), -5, 5},
      {"factorial(x)*beta(x,2.5)", ORTHANT_REFERENCE(math::tgamma(x + 1) * math::beta(x, 2.5L)), 0.1, 30},
      {"binomial(x,3)", ORTHANT_REFERENCE(x * (x - 1) * (x - 2) / 6), -40, 40},
      {"zeta(x)", ORTHANT_REFERENCE(math::zeta(x)), -25, 0.9},
      {"zeta(x)", ORTHANT_REFERENCE(math::zeta(x)), 1.1, 8},
      {"polylog(1.5,x)", ORTHANT_REFERENCE(compute_reference_polylog(1.5, x)), -3, 0.99},
      {"polylog(3,x)", ORTHANT_REFERENCE(compute_reference_polylog(3, x)), -30, 0.99},
      {"erfi(x)", ORTHANT_REFERENCE(M_2_SQRTPIl * x * sum_pfq({0.5}, {1.5}, x * x)), -9, 9},
      {"erfinv(x)", ORTHANT_REFERENCE(math::erf_inv(x)), -0.99, 0.99},
      {"expint(1,x)", ORTHANT_REFERENCE(math::expint(1, x)), 0.01, 3},
      {"expint(4,x)", ORTHANT_REFERENCE(math::expint(4, x)), 0.01, 30},
      {"expint(-1.5,x)", ORTHANT_REFERENCE(math::tgamma(2.5L, x) / std::pow(x, 2.5L)), 0.1, 9},
      {"ei(x)", ORTHANT_REFERENCE(math::expint(x)), -20, 70},
      {"si(x)", ORTHANT_REFERENCE(x * sum_pfq({0.5}, {1.5, 1.5}, -x * x / 4)), -9, 9},
      {"ci(x)",
       ORTHANT_REFERENCE(0.57721566490153286061L + std::log(x) - x * x / 4 * sum_pfq({1, 1}, {2, 2, 1.5}, -x * x / 4)),
       0.1, 9},
      {"airyai(x)", ORTHANT_REFERENCE(math::airy_ai(x)), -12, 12},
      {"airybi(x)", ORTHANT_REFERENCE(math::airy_bi(x)), -12, 12},
      {"lambertw(x)", ORTHANT_REFERENCE(math::lambert_w0(x)), -0.36, 0.5},
      {"lambertw(x)", ORTHANT_REFERENCE(math::lambert_w0(x)), 0, 60},
      {"legendre(5,x)+legendre(40,x)", ORTHANT_REFERENCE(math::legendre_p(5, x) + math::legendre_p(40, x)), -0.99,
       0.99},
      {"hermite(6,x)", ORTHANT_REFERENCE(math::hermite(6, x)), -4, 4},
      {"hermite(21,x)", ORTHANT_REFERENCE(math::hermite(21, x)), -9, 9},
      {"laguerre(3,x)+laguerre(30,x)", ORTHANT_REFERENCE(math::laguerre(3, x) + math::laguerre(30, x)), 0, 40},
      {"sphbesselj(3,x)", ORTHANT_REFERENCE(std::copysign(1.0L, x) * math::sph_bessel(3, std::abs(x))), -20, 20},
      {"hyp1f1(0.7,2.2,x)",
       ORTHANT_REFERENCE(x > 0 ? sum_pfq({0.7}, {2.2}, x) : std::exp(x) * sum_pfq({2.2L - 0.7L}, {2.2}, -x)), -200,
       200},
      {"hyp1f1(-4.5,1.5,x)", ORTHANT_REFERENCE(sum_pfq({-4.5}, {1.5}, x)), 0, 12},
      {"hyp2f1(1,1,2,x)", ORTHANT_REFERENCE(-std::log1p(-x) / x), -30, 0.99},
      {"hyp2f1(2.5,-0.3,3.5,x)", ORTHANT_REFERENCE(2.5L * math::beta(2.5L, 1.3L, x) / std::pow(x, 2.5L)), 0.1, 0.99}};
  Random random(3, 0);
  for (const auto& [formula, compute_reference, low, high] : cases) {
    const test::ParsedFormula parsed(formula);
    const Expr derivative = differentiate(parsed.f, 0);
    for (int trial = 0; trial < 12; ++trial) {
      const double x = test::draw_between(random, low, high);
      CAPTURE(formula, x);
      const auto expected = static_cast<double>(compute_reference(x));
      constexpr long double kStep = 1e-6;
      const auto slope =
          static_cast<double>((compute_reference(x + kStep) - compute_reference(x - kStep)) / (2 * kStep));
      const double scale = std::abs(expected) + std::abs(slope);
      CHECK_THAT(test::evaluate(parsed.f, x), WithinAbs(expected, 2e-13 * scale));
      CHECK_THAT(test::evaluate(derivative, x), WithinAbs(slope, 1e-7 * scale));
      const double width = (high - low) * std::pow(10, test::draw_between(random, -4, 0));
      CHECK(IntervalBounds({{std::max(low, x - width), std::min(high, x + width / 3)}})(parsed.f).contains(expected));
    }
  }
}

#undef ORTHANT_REFERENCE

TEST_CASE("binomial coefficients of counts are exact, also outside Pascal's triangle", "[formula]") {
  const auto evaluate_constant = [](const std::string& formula) { return test::ParsedFormula(formula).f.get_value(); };
  CHECK(evaluate_constant("binomial(40,17)") == math::binomial_coefficient<double>(40, 17));
  CHECK(evaluate_constant("binomial(3,5)+binomial(3,-1)") == 0);
  CHECK(evaluate_constant("binomial(-2,3)") == -4);
  CHECK_THAT(evaluate_constant("sum(k,0,300,binomial(200,k))"), WithinRel(0x1p200, 1e-12));
}

TEST_CASE("the singular points and tails of special functions are integrated", "[suites]") {
  const auto [integrand, range, expected] = GENERATE(table<std::string, std::string, double>({
      {"expint(1,x)^2", "x=0:inf", 2 * M_LN2},
      {"exp(x)*expint(1,x)/sqrt(x)", "x=0:inf", std::pow(M_PI, 1.5)},
      {"ei(x)", "x=-1:2", 2 * math::expint(2.0) - std::exp(2) + math::expint(-1.0) + std::exp(-1)},
      {"airyai(x)", "x=0:inf", 1.0 / 3},
      {"ci(x)*exp(-x)", "x=0:inf", -M_LN2 / 2},
      {"lambertw(x)/x^1.5", "x=0:inf", 2 * std::sqrt(2 * M_PI)},
      {"erfinv(x)^2", "x=-1:1", 1},
      {"polylog(1.5,x)/x", "x=0:1", math::zeta(2.5)},
      {"hyp2f1(0.5,0.5,1,x)", "x=0:1", 4 / M_PI},
      {"legendre(30,x)^2", "x=-1:1", 2.0 / 61},
  }));
  CAPTURE(integrand);
  Problem problem{integrand, {range}};
  problem.settings.rel = 1e-7;
  const Result result = test::integrate_with_budget(problem, "auto", 100'000);
  CHECK(result.status == Status::kConverged);
  CHECK_THAT(result.value.value_or(0), WithinRel(expected, 1e-7));
}

TEST_CASE("each density is normalized, and has the right tail probability", "[suites]") {
  const auto [density, threshold, expected] = GENERATE(table<std::string, double, double>({
      {"gamma(0.3,2)", 0.4, cdf(math::gamma_distribution(0.3, 0.5), 0.4)},
      {"gamma(400,2)", 190, cdf(math::gamma_distribution(400.0, 0.5), 190.0)},
      {"gamma(1e8,1)", 1e8, cdf(math::gamma_distribution(1e8), 1e8)},
      {"beta(0.2,0.3)", 0.4, cdf(math::beta_distribution(0.2, 0.3), 0.4)},
      {"beta(500,300)", 0.6, cdf(math::beta_distribution(500.0, 300.0), 0.6)},
      {"student(2.5,1,3)", 4, cdf(math::students_t(2.5), 1.0)},
      {"halfnormal(2)", 1, std::erf(0.5 / M_SQRT2)},
      {"halfcauchy(2)", 2, 0.5},
      {"loguniform(0.01,100)", 0.1, 0.25},
  }));
  CAPTURE(density);
  CHECK_THAT(integrate_precisely({"1", {"x~" + density}}), WithinRel(1.0, 2e-9));
  CHECK_THAT(integrate_precisely({"x<c", {"x~" + density}, {}, {{"c", threshold}}}), WithinRel(expected, 2e-9));
  CHECK_THROWS_WITH(build_model({"1", {"x~gamma(0,1)"}}), ORTHANT_CONTAINS("the shape must be positive"));
  CHECK_THROWS_WITH(build_model({"1", {"x~loguniform(2,1)"}}), ORTHANT_CONTAINS("ascending order"));
}

TEST_CASE("arrays, extrema over an index, and several variables in one declaration", "[formula]") {
  CHECK_THAT(integrate_precisely(
                 {"sum(i,1,3,c[i]*x^i)+A[2,1]*y*z", {"x, y,z=0:1"}, {"c=[28,8*k,-3]", "k=A[1,1]", "A=[[3,0],[4,x]]"}}),
             WithinRel(14 + 8 - 0.75 + 1, 2e-9));
  CHECK_THAT(integrate_precisely({"maximum(i,1,3,x[i])-minimum(i,1,2,x[i])+w", {"x[1..2],x[3],w=0:1"}}),
             WithinRel(0.75 - 1.0 / 3 + 0.5, 2e-9));
  const auto [integrand, definition, message] = GENERATE(table<std::string, std::string, std::string>({
      {"c[3]", "c=[1,2]", "its indices range from 1 to 2"},
      {"c", "c=[1,2]", "has indices"},
      {"c[x]", "c=[1,2]", "cannot depend on a variable"},
      {"c[1]", "c=[c[2],c[1]]", "cycle"},
      {"c[2,1]", "c=[[1],2]", "not all lists"},
      {"c[1]", "c=2*[1,2]", "square brackets"},
      {"maximum(i,2,1,x)", "c=1", "is empty"},
  }));
  CHECK_THROWS_WITH(build_model({integrand, {"x=0:1"}, {definition}}), ORTHANT_CONTAINS(message));
  CHECK_THROWS_WITH(build_model({"x", {"x,x=0:1"}}), ORTHANT_CONTAINS("given twice"));
}
