#include <fmt/core.h>

#include <cmath>

#include "expression/interval.hpp"
#include "expression/program.hpp"
#include "problem/model.hpp"
#include "support/catch.hpp"
#include "support/random_formula.hpp"

using namespace orthant;

namespace {

Model make_model(const std::string& formula) { return build_model({formula, {"x=-2:2", "y=-2:2"}}); }

double evaluate_formula(const std::string& formula, double x = 0.5, double y = 2) {
  const Program program = compile(make_model(formula).integrands[0], 2);
  return to_double(ExtendedInterpreter(program)(std::array{x, y}.data()));
}

}  // namespace

TEST_CASE("operator precedence and associativity follow mathematical convention", "[formula]") {
  const auto [formula, expected] = GENERATE(table<std::string, double>({{"-x^2", -0.25},
                                                                        {"2^3^2", 512},
                                                                        {"2**-y", 0.25},
                                                                        {"1/-y*4", -2},
                                                                        {"--x", 0.5},
                                                                        {"y- -+x", 2.5},
                                                                        {"x<1 ? y>3 ? 1 : 2 : 3", 2},
                                                                        {"1 || 0 && 0", 1},
                                                                        {"(x!=y)+(x>=0.5)", 2},
                                                                        {"min(y,3,x)", 0.5},
                                                                        {"mod(-x,y)", 1.5},
                                                                        {"atan2(0,-y)", M_PI},
                                                                        {"ln(e)", 1},
                                                                        {"y^-1.5", std::pow(2, -1.5)},
                                                                        {"-2^2", -4},
                                                                        {"y^-y^2", 0.0625}}));
  CAPTURE(formula);
  CHECK_THAT(evaluate_formula(formula), WithinRel(expected, 1e-15));
}

TEST_CASE("Unicode operators, superscripts and whitespace are parsed", "[formula]") {
  CHECK(evaluate_formula("−x × y · π") == -M_PI);
  CHECK(evaluate_formula("sin (x)\u00A0+\r\n y²") == std::sin(0.5) + 4);
  CHECK(evaluate_formula("1e−3*y⁻¹") == 0.0005);
  CHECK(evaluate_formula("x ≤ ∞") == 1);
}

TEST_CASE("NaN propagates only from the branch that is taken", "[formula]") {
  CHECK(evaluate_formula("x>1 ? sqrt(x-1) : 7") == 7);
  CHECK(evaluate_formula("x>1 && log(x-1)<0") == 0);
  CHECK(std::isnan(evaluate_formula("max(sqrt(x-1), 0)")));
  CHECK(std::isnan(evaluate_formula("sqrt(x-1)>0 ? 1 : 0")));
}

TEST_CASE("invalid syntax is rejected with its offset and a suggested correction", "[formula]") {
  const auto [formula, expected_offset, expected_fragment] =
      GENERATE(table<std::string, std::size_t, std::string>({{"2x", 1, "2*x"},
                                                             {"1,5*x", 1, "1.5"},
                                                             {"0<x<1", 3, "&&"},
                                                             {"x*1e400", 2, "10^400"},
                                                             {"x+sinn(x)", 2, "'sin'"},
                                                             {"π*z", 3, "declare it"},
                                                             {"x=2", 1, "=="},
                                                             {"sin(x", 3, "')'"},
                                                             {"x)", 1, "is unmatched"},
                                                             {"x*", 1, "add a value"},
                                                             {"x?1", 1, "':'"},
                                                             {"sin(x,y)", 0, "1 argument"},
                                                             {"x(y)", 0, "x*("},
                                                             {"(x)(y)", 3, "operator is missing"},
                                                             {"1.2.3", 0, "not a number"},
                                                             {"", 0, "empty"},
                                                             {"sin", 0, "sin(x)"},
                                                             {"X", 0, "'x'"}}));
  CAPTURE(formula);
  try {
    make_model(formula);
    FAIL("expected InputError, but the formula was accepted");
  } catch (const InputError& error) {
    CHECK(error.get_source_range().field == Field::kIntegrand);
    CHECK(error.get_source_range().offset == expected_offset);
    CHECK_THAT(error.get_reason(), ORTHANT_CONTAINS(expected_fragment));
  }
}

TEST_CASE("constants are folded, common subexpressions are shared, and integer powers become multiplications",
          "[formula]") {
  CHECK(compile(make_model("x*(2*3+sqrt(4))").integrands[0], 2).instructions.size() == 1);
  CHECK(compile(make_model("sin(x+y)+cos(y+x)").integrands[0], 2).instructions.size() == 4);
  CHECK(compile(make_model("x^8").integrands[0], 2).instructions.size() == 3);
}

TEST_CASE("deeply nested and long formulas are accepted up to the length limit and rejected above it", "[formula]") {
  CHECK(evaluate_formula(fmt::format("{:(>9001}{:)>9000}", "x", "")) == 0.5);
  std::string long_sum = "x";
  for (int i = 0; i < 9000; ++i) long_sum += "+y";
  CHECK(evaluate_formula(long_sum) == 18000.5);
  CHECK_THROWS_WITH(make_model(long_sum + "+" + long_sum), ORTHANT_CONTAINS("limit"));
}

TEST_CASE("extended-exponent arithmetic evaluates formulas that overflow or underflow a double", "[formula]") {
  CHECK_THAT(evaluate_formula("exp(2000*x)/(exp(2000*x)+exp(999))"), WithinRel(1 / (1 + std::exp(-1)), 1e-14));
  CHECK_THAT(evaluate_formula("gamma(400*x+1)/gamma(200)"), WithinRel(200, 1e-11));
  CHECK_THAT(evaluate_formula("erfc(60*x)*exp(900)"), WithinRel(0.018795888861416751, 1e-13));
  CHECK_THAT(evaluate_formula("log(cosh(2000*x))"), WithinRel(1000 - std::log(2), 1e-15));
  CHECK_THAT(evaluate_formula("sqrt(y^3000)*x^1500"), WithinRel(1, 1e-12));
  CHECK(evaluate_formula("(x<0)*exp(2000*x)") == 0);
}

TEST_CASE("random formulas agree with muParser and lie within their interval bounds", "[formula]") {
  Random random(11, 0);
  for (int trial = 0; trial < 300; ++trial) {
    const std::string formula = test::make_random_formula(random, 1 + trial % 4);
    double x = 4 * random.draw_uniform() - 2;
    double y = 4 * random.draw_uniform() - 2;
    const double expected = test::evaluate_with_muparser(formula, x, y);
    CAPTURE(formula, x, y);
    const double value = evaluate_formula(formula, x, y);
    CHECK_THAT(value, WithinRel(expected, 1e-9) || WithinAbs(expected, 1e-12));
    const Interval range = IntervalBounds({{x - 0.3, x + 0.1}, {y - 0.1, y + 0.5}})(make_model(formula).integrands[0]);
    CHECK((value >= range.low - 1e-9 && value <= range.high + 1e-9));
  }
}
