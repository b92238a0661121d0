#include "expression/helpers.hpp"
#include "expression/tape.hpp"

using namespace orthant;
using namespace orthant::test;

namespace {

double evaluate_in_doubles(Expr f, double x) {
  Tape tape(compile(f, 1));
  std::fill_n(tape.get_input(0), kSimdLaneCount, x);
  tape.run(kSimdLaneCount);
  return tape.get_output(0)[0];
}

// On a short range no factor is large, so the formula stays as it was written.
double evaluate_as_written(const std::string& formula, double x) {
  return evaluate(ParsedFormula(formula, "1:2").f, x);
}

}  // namespace

TEST_CASE("products whose exponents cancel are accurate in doubles at any argument", "[formula][expression]") {
  // Each formula tends to coefficient * x^power.
  const auto [formula, coefficient, power] =
      GENERATE(table<std::string, double, double>({{"exp(x^2)*erfc(x)", 1 / std::sqrt(M_PI), -1},
                                                   {"exp(3*x)*erfc(sqrt(x))^3", std::pow(M_PI, -1.5), -1.5},
                                                   {"(1-normcdf(x))/normpdf(x)", 1, -1},
                                                   {"normpdf(x,1,3)/(1-normcdf(x,1,3))", 1.0 / 9, 1},
                                                   {"exp(-x)*besseli(0,x/3)^3", std::pow(1.5 / M_PI, 1.5), -1.5},
                                                   {"besseli(1,x)*besselk(2,x)", 0.5, -1},
                                                   {"exp(-x)*besseli(0,x/2.5)^2.5", std::pow(1.25 / M_PI, 1.25), -1.25},
                                                   {"gamma(x)/gamma(x+2)", 1, -2},
                                                   {"gamma(2*x+1.5)*gamma(2*x)/gamma(2*x+0.5)^2", std::sqrt(2), 0.5},
                                                   {"sinh(-x)^2/cosh(2*x)", 0.5, 0},
                                                   {"sqrt(exp(2*x+1))/exp(x)", std::sqrt(M_E), 0},
                                                   {"erfc(x)^2/erfc(sqrt(2)*x)", std::sqrt(2 / M_PI), -1}}));
  CAPTURE(formula);
  const ParsedFormula parsed(formula, "0:inf");
  // Powers of x can overflow too, in the result or in a factor.
  const bool has_large_power = std::abs(power) > 1 || formula.find(")^2") != std::string::npos;
  for (const double x : {1e15, 1e100, has_large_power ? 1e150 : 1e300})
    CHECK_THAT(evaluate_in_doubles(parsed.f, x), WithinRel(coefficient * std::pow(x, power), 1e-13));
  for (const double x : {0.01, 1.5, 7.0})
    CHECK_THAT(evaluate_in_doubles(parsed.f, x), WithinRel(evaluate_as_written(formula, x), 1e-13));
}

TEST_CASE("the terms that do not cancel keep their value", "[formula][expression]") {
  const std::string formula = GENERATE("exp(x^2-(x-3)/7)*erfc(x)", "sinh(x)/sinh(pi*x)", "-exp(2*x)*cosh(x+1)^-3*x",
                                       "exp(x*x/2)*erfc(x)", "exp(x^2)*erfc(x)*erfc(-x)", "cbrt(-exp(x))/exp(x/3)",
                                       "gamma(x+1)/gamma(x)/gamma(x+3)", "exp(abs(-x))*exp(1-2*x)");
  CAPTURE(formula);
  for (const double x : {0.01, 1.5, 7.0})
    CHECK_THAT(evaluate_in_doubles(ParsedFormula(formula, "0:inf").f, x),
               WithinRel(evaluate_as_written(formula, x), 1e-13));
}

TEST_CASE("a product is not rewritten where that would lose accuracy or hide a NaN", "[formula][expression]") {
  CHECK(evaluate_in_doubles(ParsedFormula("erfc(x)^2/erfc(sqrt(2)*x)").f, -1e9) == 2);
  CHECK_THAT(evaluate_in_doubles(ParsedFormula("cosh(x)/cosh(2*x)").f, -200), WithinRel(std::exp(-200), 1e-14));
  CHECK_THAT(evaluate_in_doubles(ParsedFormula("exp(0.3*(x-1e9))*exp(-0.1*(x-1e9))").f, 1e9 + 1),
             WithinRel(std::exp(0.2), 1e-14));
  CHECK(std::isnan(evaluate_in_doubles(ParsedFormula("exp(sqrt(x))*exp(-sqrt(x))").f, -1)));
}
