#include "expression/differentiate.hpp"
#include "expression/helpers.hpp"
#include "support/random_formula.hpp"

using namespace orthant;
using namespace orthant::test;

namespace {

using Box = std::array<Interval, 3>;

// Returns an interval of any scale, which often is a point or has an integer endpoint.
Interval draw_interval(Random& random) {
  const double scale = std::pow(10, std::floor(draw_between(random, -1, 3)));
  double low = scale * draw_between(random, -0.5, 1);
  if (random.draw_uniform() < 0.3) low = std::floor(low);
  const double width = random.draw_uniform() < 0.3 ? 0 : std::pow(10, draw_between(random, -4, 1.5));
  return {low, low + width};
}

// Checks the values at the corners and at random points of `box`, and returns their range.
Interval check_enclosure(const Program& program, const Box& box, Random& random, int point_count) {
  const Interval bounds = IntervalInterpreter(program)(box);
  ExtendedInterpreter interpreter(program);
  Interval sampled_range = kUndefinedInterval;
  for (int trial = 0; trial < point_count; ++trial) {
    std::array<double, 3> point{};
    for (int i = 0; i < 3; ++i)
      point[i] = std::lerp(box[i].low, box[i].high, trial < 8 ? trial >> i & 1 : random.draw_uniform());
    const Interval value = make_point_interval(interpreter(point));
    sampled_range = make_hull(sampled_range, value);
    const bool is_finite_value = !value.is_undefined && !(value.is_point() && !value.is_bounded());
    if (is_finite_value ? !bounds.is_undefined && value.high >= bounds.low && value.low <= bounds.high &&
                              (!value.is_zero() || bounds.contains(0))
                        : bounds.may_be_undefined)
      continue;
    CAPTURE(box[0].low, box[0].high, box[1].low, box[1].high, box[2].low, box[2].high, point[0], point[1], point[2]);
    FAIL(fmt::format("{} is not enclosed by [{}, {}]", value.low, bounds.low, bounds.high));
  }
  return sampled_range;
}

}  // namespace

TEST_CASE("the bounds of every operation enclose its values", "[formula][interval]") {
  Random random(6, 0);
  for (const Op op : list_arithmetic_operations()) {
    CAPTURE(get_op_name(op));
    Graph graph;
    const Program program = compile(apply_to_inputs(graph, op), 3);
    int defined_count = 0;
    for (int trial = 0; trial < 200; ++trial)
      defined_count +=
          !check_enclosure(program, {draw_interval(random), draw_interval(random), draw_interval(random)}, random, 14)
               .is_undefined;
    CHECK(defined_count > 10);
  }
}

TEST_CASE("the bounds of random formulas enclose their values", "[formula][interval]") {
  Random random(7, 0);
  for (int trial = 0; trial < 400; ++trial) {
    const std::string formula = make_random_formula(random, 1 + trial % 4);
    CAPTURE(formula);
    CHECK_FALSE(check_enclosure(compile(ParsedFormula(formula).f, 3),
                                {draw_interval(random), draw_interval(random), {0, 0}}, random, 12)
                    .is_undefined);
  }
}

TEST_CASE("the bounds of functions are close to their ranges", "[formula][interval]") {
  const auto [formula, low, high] =
      GENERATE(table<std::string, double, double>({{"gamma(x)", 0.5, 3},
                                                   {"gamma(x)", 2, 3},
                                                   {"gamma(x)", -1.9, -1.1},
                                                   {"gamma(x)", -0.9, -0.6},
                                                   {"lgamma(x)", -2.9, -2.1},
                                                   {"digamma(x)", -0.9, -0.1},
                                                   {"j0(x)", 3.7, 3.9},
                                                   {"j0(x)", 0, 1},
                                                   {"j1(x)", -1, 1},
                                                   {"besselj(2.5,x)", 0, 2},
                                                   {"besselj(-1.5,x)", 8, 8.1},
                                                   {"bessely(1,x)", 0.1, 2},
                                                   {"bessely(0.3,x)", 20, 20.1},
                                                   {"ive(3,x)", 1, 40},
                                                   {"kve(x,2)", -1, 3},
                                                   {"gammainc(3,x)", 1, 2},
                                                   {"gammainc(x,3)", 1, 2},
                                                   {"betainc(2,x,0.3)", 1, 2},
                                                   {"mod(x,2)", 4.5, 5},
                                                   {"mod(x,-2)", 4.5, 5},
                                                   {"atan2(x,-1)", 0.5, 2},
                                                   {"atan2(x,1)", -1, 2},
                                                   {"x^101", -1.01, -0.5},
                                                   {"x^101", -1, 1.01},
                                                   {"x^-100", -2, -1},
                                                   {"sin(x)", 0.1, 4},
                                                   {"cos(x)", 1, 6},
                                                   {"tan(x)", 2, 4},
                                                   {"hypot(x,3)", -1, 4},
                                                   {"sum(i,1,300,exp(x/i))", -1, 1},
                                                   {"sum(i,1,20000,cos(x/i)/i^2)", 1, 2}}));
  CAPTURE(formula, low, high);
  Random random(8, 0);
  const Interval range = check_enclosure(compile(ParsedFormula(formula).f, 3), {{{low, high}, {0, 0}, {0, 0}}}, random,
                                         formula.starts_with("sum") ? 2 : 100);
  const Interval bounds = bound_formula(formula, {low, high});
  CHECK(bounds.high - bounds.low < (formula.starts_with("j0") ? 4 : 1.1) * (range.high - range.low));
  CHECK_FALSE(bounds.may_be_undefined);
}

TEST_CASE("the bounds of interpolants and of their derivatives are sound and shrink with the box",
          "[formula][interval]") {
  const int argument_count = GENERATE(1, 2);
  const bool is_cubic = GENERATE(false, true);
  Graph graph;
  const Expr interpolant = invoke_test_interpolant(graph, argument_count, is_cubic);
  Random random(9, 0);
  for (const Expr f : {interpolant, differentiate(interpolant, 0)}) {
    const Program program = compile(f, 3);
    for (int trial = 0; trial < 100; ++trial) {
      const double x = draw_between(random, -0.5, 3);
      const double y = draw_between(random, 0, 3);
      check_enclosure(program, {{{x, x + 2 * random.draw_uniform()}, {y, y + random.draw_uniform()}, {0, 0}}}, random,
                      20);
    }
    const Interval narrow = IntervalBounds({{1.5, 1.5001}, {0.7, 0.7001}})(f);
    CHECK(narrow.high - narrow.low < 0.002);
    CHECK(IntervalBounds({{4, 5}, {1, 2}})(f).is_undefined);
  }
}

TEST_CASE("exact results are not widened, and inexact results are", "[formula][interval]") {
  const auto [formula, low, high] = GENERATE(table<std::string, double, double>({{"1-x", 0, 1},
                                                                                 {"exp(0*x)", 1, 1},
                                                                                 {"sqrt(4*x)/8", 0, 0.25},
                                                                                 {"log(x)<=0", 1, 1},
                                                                                 {"x^2.7", 0, 1},
                                                                                 {"x<=1", 1, 1},
                                                                                 {"x<1", 0, 1},
                                                                                 {"x<0", 0, 0},
                                                                                 {"x<=0", 0, 1},
                                                                                 {"floor(x)<=0", 0, 1},
                                                                                 {"exp(-1000-x)>0", 1, 1},
                                                                                 {"sin(x)>=0", 1, 1}}));
  CAPTURE(formula);
  const Interval bounds = bound_formula(formula, {0, 1});
  CHECK(bounds.low == low);
  CHECK(bounds.high == high);
  for (const std::string inexact : {"x+0.1", "x*0.1", "1/x", "sqrt(x)"}) {
    const Interval result = bound_formula(inexact, {3, 3});
    CHECK(result.high == std::nextafter(result.low, infinity()));
  }
}

TEST_CASE("bounds say where a formula can be undefined or zero", "[formula][interval]") {
  const auto [formula, may_be_undefined, is_undefined] =
      GENERATE(table<std::string, bool, bool>({{"sqrt(x+1)", false, false},
                                               {"sqrt(x)", true, false},
                                               {"0*sqrt(x)", true, false},
                                               {"1+log(x-2)", true, true},
                                               {"1/x", true, false},
                                               {"log(x+1)", true, false},
                                               {"x>-2 ? 1 : sqrt(x-2)", false, false},
                                               {"x>0 ? 1 : sqrt(x-2)", true, false},
                                               {"(x-2)^0.3", true, true},
                                               {"tan(2*x)", true, false},
                                               {"gamma(x)", true, false},
                                               {"1/exp(-y^2)", false, false},
                                               {"log(erfc(y))", false, false}}));
  CAPTURE(formula);
  const Interval bounds = bound_formula(formula, {-1, 1});
  CHECK(bounds.may_be_undefined == may_be_undefined);
  CHECK(bounds.is_undefined == is_undefined);
  CHECK(bound_formula("cos(x)", {0, M_PI / 2}).contains(0));
}
