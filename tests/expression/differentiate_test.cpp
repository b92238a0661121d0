#include "expression/differentiate.hpp"

#include "expression/helpers.hpp"
#include "support/random_formula.hpp"

using namespace orthant;
using namespace orthant::test;

namespace {

// Compares both modes with a central difference. Returns false if `f` is not smooth enough at `point` to compare them.
bool compare_with_differences(Expr f, std::array<double, 3> point) {
  const std::vector<Expr> gradient = compute_gradient(f, 3);
  for (int variable = 0; variable < 3; ++variable) {
    const auto compute_difference = [&](double step) {
      std::array high = point;
      std::array low = point;
      high[variable] += step;
      low[variable] -= step;
      return (evaluate(f, high[0], high[1], high[2]) - evaluate(f, low[0], low[1], low[2])) / (2 * step);
    };
    const double expected = compute_difference(1e-5);
    if (!(std::abs(expected - compute_difference(1e-4)) < 1e-6 * (1 + std::abs(expected)))) return false;
    CAPTURE(variable, point[0], point[1], point[2]);
    for (const Expr derivative : {gradient[variable], differentiate(f, variable)})
      REQUIRE_THAT(evaluate(derivative, point[0], point[1], point[2]),
                   WithinAbs(expected, 1e-6 * (1 + std::abs(expected))));
  }
  return true;
}

int count_comparisons(Expr f, Random& random, double low, double high, int point_count) {
  int count = 0;
  for (int trial = 0; trial < point_count; ++trial)
    count += compare_with_differences(
        f, {draw_between(random, low, high), draw_between(random, low, high), draw_between(random, 0, 1)});
  return count;
}

}  // namespace

TEST_CASE("the derivatives of every operation match finite differences", "[formula][expression]") {
  Random random(2, 0);
  for (const Op op : list_arithmetic_operations()) {
    CAPTURE(get_op_name(op));
    Graph graph;
    CHECK(count_comparisons(apply_to_inputs(graph, op), random, -1.5, 3, 60) >= 5);
  }
}

TEST_CASE("the derivatives of random formulas match finite differences", "[formula][expression]") {
  Random random(3, 0);
  int count = 0;
  for (int trial = 0; trial < 200; ++trial) {
    const std::string formula = make_random_formula(random, 1 + trial % 4);
    CAPTURE(formula);
    count += count_comparisons(ParsedFormula(formula).f, random, -2, 2, 2);
  }
  CHECK(count > 350);
}

TEST_CASE("derivatives pass through loops, and through branches that are undefined when not taken",
          "[formula][expression]") {
  const std::string formula = GENERATE("sum(i,1,300,sin(i*x/100+y)/i^2)", "prod(i,1,200,1+x*y/i^2)",
                                       "sum(i,1,130,sum(j,1,130,exp(-(x*i/50-y*j/60)^2)))/1e4", "x>0 ? sqrt(x)*y : y^2",
                                       "sqrt(max(x,0))+y", "x>0 && log(x)<y ? x^y : 0");
  CAPTURE(formula);
  Random random(4, 0);
  CHECK(count_comparisons(ParsedFormula(formula).f, random, -0.9, 0.9, 8) >= 6);
}

TEST_CASE("interpolants have derivatives of any order", "[formula][expression]") {
  const int argument_count = GENERATE(1, 2);
  const bool is_cubic = GENERATE(false, true);
  Random random(5, 0);
  Graph graph;
  Expr f = invoke_test_interpolant(graph, argument_count, is_cubic);
  for (int order = 0; order < 4; ++order, f = differentiate(f, 0)) {
    CAPTURE(argument_count, is_cubic, order);
    CHECK(count_comparisons(f, random, 0, 3, 10) >= 8);
  }
}

TEST_CASE("the derivatives of scaled functions do not cancel at large arguments", "[formula][expression]") {
  const auto [formula, exponent] = GENERATE(table<std::string, double>(
      {{"erfcx(x)", -1}, {"ive(2,x)", -0.5}, {"kve(2,x)", -0.5}, {"pochhammer(x,1.5)", 1.5}}));
  const ParsedFormula parsed(formula);
  for (const double x : {1e9, 1e100})
    CHECK_THAT(evaluate(differentiate(parsed.f, 0) / parsed.f, x), WithinRel(exponent / x, 1e-8));
}

TEST_CASE("a gradient costs a small multiple of the function, whatever the dimension", "[formula][expression]") {
  const Model model = build_model({"exp(-sum(i,1,999,(x[i]-x[i+1])^2))", {"x[1..1000]=0:1"}});
  CHECK(compile(compute_gradient(model.integrands[0], 1000), 1000).get_cost() <
        4 * compile(model.integrands[0], 1000).get_cost());
}
