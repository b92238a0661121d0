#include <fmt/core.h>

#include <cmath>

#include "orthant/orthant.hpp"
#include "support/catch.hpp"
#include "support/suite.hpp"

using namespace orthant;
using test::integrate_with_budget;

namespace {

std::vector<std::string> make_cube_ranges(int dimension, const char* range) {
  std::vector<std::string> over;
  for (int i = 1; i <= dimension; ++i) over.push_back(fmt::format("x{}={}", i, range));
  return over;
}

std::string format_axis_sum(int dimension, const char* pattern) {
  std::string text = "0";
  for (int i = 1; i <= dimension; ++i) text += "+" + fmt::format(fmt::runtime(pattern), i);
  return "(" + text + ")";
}

}  // namespace

TEST_CASE("method=auto solves every integral in the suites", "[suites]") {
  for (const test::ReferenceIntegral& reference : test::load_suite(GENERATE("pathological", "applications"))) {
    CAPTURE(reference.name);
    const Result result = integrate_with_budget(reference.problem, "auto", 1'000'000'000);
    CHECK(test::classify_result(reference, result) == test::Outcome::kSolved);
  }
}

TEST_CASE("an explicitly selected method never gives a wrong result on the suites", "[suites]") {
  const std::string method = GENERATE("cubature", "vegas", "qmc");
  for (const test::ReferenceIntegral& reference : test::load_suite(GENERATE("pathological", "applications"))) {
    if (method == "cubature" && reference.problem.over.size() > 15) continue;
    CAPTURE(reference.name, method);
    CHECK(test::classify_result(reference, integrate_with_budget(reference.problem, method, 10'000'000)) !=
          test::Outcome::kWrong);
  }
}

TEST_CASE("error estimates cover the true value in at least 99% of runs", "[calibration]") {
  constexpr int kRunCount = 4 * 6 * test::kFamilyCount;
  const auto [method, relative_tolerance] =
      GENERATE(std::pair{"auto", 1e-5}, std::pair{"cubature", 1e-4}, std::pair{"qmc", 1e-4}, std::pair{"vegas", 1e-3});
  int uncovered_count = 0;
  for (int seed = 0; seed < kRunCount; ++seed) {
    test::ReferenceIntegral reference =
        test::make_random_integral(seed % test::kFamilyCount, 2 + seed / test::kFamilyCount % 6, seed);
    reference.problem.settings.rel = relative_tolerance;
    const Result result = integrate_with_budget(reference.problem, method, 3'000'000);
    CAPTURE(method, seed, reference.name);
    CHECK(test::classify_result(reference, result) != test::Outcome::kWrong);
    uncovered_count += result.error && test::get_absolute_error(reference, result) > *result.error ? 1 : 0;
  }
  CHECK(uncovered_count <= kRunCount / 100);
}

TEST_CASE("difficult integrals are solved without user hints", "[methods]") {
  const std::vector<test::ReferenceIntegral> cases = {
      {"tiny scale", {"exp(-(x/1e-12)^2)", {"x=-inf:inf"}}, std::sqrt(M_PI) * 1e-12},
      {"huge scale", {"x^3/(exp(x/1e20)-1)", {"x=0:inf"}}, std::pow(M_PI, 4) / 15 * 1e80},
      {"distant narrow peak", {"exp(-(x-1e6)^2)", {"x=-inf:inf"}}, std::sqrt(M_PI)},
      {"two distant peaks", {"exp(-(x-300)^2)+exp(-(x+5000)^2/4)", {"x=-inf:inf"}}, 3 * std::sqrt(M_PI)},
      {"peak inside a function call",
       {"log(exp(1+1e4*exp(-1e10*(x-0.3)^2))+0*x)", {"x=0:1"}},
       1 + 0.1 * std::sqrt(M_PI)},
      {"narrow Lorentzian", {"1e-9/((x-0.3)^2+1e-18)", {"x=0:1"}}, M_PI},
      {"small disc", {"(x-0.7)^2+(y-0.2)^2<1e-10 ? 1 : 0", {"x=0:1", "y=0:1"}}, M_PI * 1e-10},
      {"two short intervals", {"abs(x-0.2)<1e-7 || abs(x-0.9)<2e-7", {"x=0:1"}}, 6e-7},
      {"short interval that the analysis cannot solve for",
       {"sin(3*x)>0.99999999", {"x=0:1"}},
       2 * std::acos(0.99999999) / 3},
      {"step function",
       {"floor(10*x^2)", {"x=0:1"}},
       9 - (1 + std::sqrt(2) + std::sqrt(3) + 2 + std::sqrt(5) + std::sqrt(6) + std::sqrt(7) + std::sqrt(8) + 3) /
               std::sqrt(10)},
      {"interior pole", {"abs(x-0.3)^-0.9", {"x=0:1"}}, 10 * (std::pow(0.3, 0.1) + std::pow(0.7, 0.1))},
      {"singularities at both endpoints", {"(1-x^2)^-0.9", {"x=-1:1"}}, std::beta(0.5, 0.1)},
      {"singular endpoint at pi", {"sin(x)^-0.8", {"x=0:pi"}}, std::beta(0.5, 0.1)},
      {"tangent", {"sqrt(tan(x))", {"x=0:pi/2"}}, M_PI / std::sqrt(2)},
      {"logarithm at one", {"1/sqrt(-log(x))", {"x=0:1"}}, std::sqrt(M_PI)},
      {"nearly divergent", {"x^-0.99", {"x=0:1"}}, 100},
      {"slowly decaying tail", {"(1+x^2)^-0.51", {"x=-inf:inf"}}, std::beta(0.5, 0.01)},
      {"Dirichlet integral", {"sin(x)/x", {"x=0:inf"}}, M_PI / 2},
      {"Fresnel integral", {"cos(x^2)", {"x=-inf:inf"}}, std::sqrt(M_PI / 2)},
      {"huge constants", {"x^200*exp(-x)/gamma(201)", {"x=0:inf"}}, 1},
      {"reversed infinite limits", {"exp(x)", {"x=0:-inf"}}, -1},
      {"crossing limits", {"abs(y)", {"x=-1:2", "y=0:x"}}, 7.0 / 6},
      {"thin ring", {"exp(-1e6*(sqrt(x^2+y^2)-0.7)^2)", {"x=-1:1", "y=-1:1"}}, 1.4e-3 * std::pow(M_PI, 1.5)},
      {"thin shell",
       {"exp(-1e4*(sqrt(x^2+y^2+z^2)-0.7)^2)", {"x=-1:1", "y=-1:1", "z=-1:1"}},
       4e-2 * std::pow(M_PI, 1.5) * (0.49 + 0.5e-4)},
      {"singular circular boundary", {"1/sqrt(1-x^2-y^2)", {"x=-1:1", "y=-sqrt(1-x^2):sqrt(1-x^2)"}}, 2 * M_PI},
      {"Coulomb centre",
       {"exp(-r)/r^2", {"x=-inf:inf", "y=-inf:inf", "z=-inf:inf"}, {"r=sqrt(x^2+y^2+z^2)"}},
       4 * M_PI},
      {"a peak at the origin and a distant peak", {"exp(-x^2)+exp(-(x-300)^2)", {"x=-inf:inf"}}, 2 * std::sqrt(M_PI)},
      {"peak in a limit", {"1", {"x=0:1", "y=0:1+1e3*exp(-((x-0.37)/1e-4)^2)"}}, 1 + 0.1 * std::sqrt(M_PI)},
      {"wide ring on the plane",
       {"exp(-100*(sqrt(x^2+y^2)-50)^2)", {"x=-inf:inf", "y=-inf:inf"}},
       10 * std::pow(M_PI, 1.5)},
      {"half-space",
       {"(x+y+z>0)*exp(-x^2-y^2-z^2)", {"x=-inf:inf", "y=-inf:inf", "z=-inf:inf"}},
       std::pow(M_PI, 1.5) / 2},
      {"poles that cancel", {"1/x-1/sin(x)", {"x=0:1"}}, -std::log(2 * std::tan(0.5))},
      {"Euler's constant", {"1/log(x)+1/(1-x)", {"x=0:1"}}, 0.5772156649015329},
      {"tails that cancel", {"1-x/sqrt(x^2+1)", {"x=0:inf"}}, 1},
      {"SI units", {"x^3/(exp(x/4e-21)-1)", {"x=0:inf"}}, std::pow(M_PI * 4e-21, 4) / 15},
      {"Dirichlet corner",
       {"(x*y*z)^-0.6*(1-(x+y+z))^-0.6", {"x=0:1", "y=0:1-x", "z=0:1-(x+y)"}},
       std::pow(std::tgamma(0.4), 4) / std::tgamma(1.6)},
      {"diagonal resonance",
       {"1/((s+t-9.59)^2+0.0003^2)", {"s=0:20", "t=0:20-s"}},
       9.59 / 0.0003 * (std::atan(10.41 / 0.0003) + std::atan(9.59 / 0.0003)) + std::log(10.41 / 9.59)},
      {"small disc on a background", {"1+1e6*((x-0.7)^2+(y-0.2)^2<1e-6)", {"x=0:1", "y=0:1"}}, 1 + M_PI},
      {"concentric discs",
       {"1+1e6*(r2<1e-6)+1e6*(r2<4e-6)", {"x=0:1", "y=0:1"}, {"r2=(x-0.7)^2+(y-0.2)^2"}},
       1 + 5 * M_PI},
      {"singular limit", {"1", {"x=0:1", "y=0:1/sqrt(x)"}}, 2},
      {"zero within rounding", {"sin(x)*exp(y)", {"x=0:2*pi", "y=0:1"}}, 0},
      {"proven zero", {"x>2 ? 1 : 0", {"x=0:1"}}, 0}};
  for (test::ReferenceIntegral reference : cases) {
    CAPTURE(reference.name);
    reference.problem.settings.rel = 1e-6;
    const Result result = integrate_with_budget(reference.problem, "auto", 1'000'000'000);
    CHECK(result.status == Status::kConverged);
    CHECK(test::get_absolute_error(reference, result) <= result.error.value_or(0));
    for (const char* method : {"cubature", "vegas", "qmc"}) {
      CAPTURE(method);
      reference.problem.settings.abs = reference.value == 0 ? 1e-10 : 0;
      CHECK(test::classify_result(reference, integrate_with_budget(reference.problem, method, 3'000'000)) !=
            test::Outcome::kWrong);
    }
  }
}

TEST_CASE("divergent integrals are reported with the point of divergence", "[methods]") {
  const auto [integrand, over, expected_point] =
      GENERATE(table<std::string, std::vector<std::string>, double>({{"1/x", {"x=-1:1"}, 0},
                                                                     {"1/(x-0.25)^2", {"x=0:1"}, 0.25},
                                                                     {"tan(x)", {"x=0:pi/2"}, M_PI / 2},
                                                                     {"tan(x)", {"x=0:pi"}, M_PI / 2},
                                                                     {"1/abs(sin(x)-0.5)", {"x=0:1"}, M_PI / 6},
                                                                     {"exp(-x^2+1e-4*x^4)", {"x=0:inf"}, INFINITY},
                                                                     {"1/(x*log(x))", {"x=2:inf"}, INFINITY},
                                                                     {"1", {"x=-inf:0"}, -INFINITY},
                                                                     {"1/((x-0.5)^2+y^2)", {"x=-1:1", "y=-1:1"}, 0.5},
                                                                     {"exp(-y)/(1-x)", {"x=0:1", "y=0:inf"}, 1}}));
  CAPTURE(integrand);
  const Result result = integrate_with_budget({integrand, over}, "auto", 1'000'000);
  REQUIRE(result.status == Status::kDivergent);
  CHECK_THAT(result.point[0].value, WithinRel(expected_point, 1e-14));
  CHECK_FALSE(result.value);
}

TEST_CASE("integrals without a reliable estimate never report convergence", "[methods]") {
  const auto [integrand, over] =
      GENERATE(table<std::string, std::vector<std::string>>({{"sin(x)", {"x=0:inf"}},
                                                             {"exp(-(x-y)^2)", {"x=-inf:inf", "y=-inf:inf"}},
                                                             {"sqrt(x^2+1)-x", {"x=0:inf"}},
                                                             {"1/cos(x*y)", {"x=0:2", "y=0:2"}},
                                                             {"1/(x^2+y^4)", {"x=0:1", "y=0:1"}},
                                                             {"sin(x)^2+cos(x)^2>1.1", {"x=0:3"}}}));
  CAPTURE(integrand);
  CHECK(integrate_with_budget({integrand, over}, GENERATE("auto", "cubature", "vegas", "qmc"), 5'000'000).status !=
        Status::kConverged);
}

TEST_CASE("the part of the integral that no transform covers is included in the error", "[methods]") {
  const test::ReferenceIntegral reference =
      GENERATE(test::ReferenceIntegral{"logarithmic tail", {"1/(x*log(x)^2)", {"x=2:inf"}}, 1 / std::log(2)},
               test::ReferenceIntegral{"short interval", {"abs(x-0.123)<1e-6", {"x=0:1"}}, 2e-6});
  const Result result = integrate_with_budget(reference.problem, GENERATE("auto", "vegas"), 1'000'000);
  CHECK(test::get_absolute_error(reference, result) <= result.error.value());
}

TEST_CASE("an undersampled funnel distribution does not get an underestimated error", "[methods]") {
  const int x_variable_count = GENERATE(4, 19);
  Problem problem{
      fmt::format("exp(-v^2/18-{}*exp(-v)/2-{}*v/2)", format_axis_sum(x_variable_count, "x{}^2"), x_variable_count),
      make_cube_ranges(x_variable_count, "-inf:inf")};
  problem.over.insert(problem.over.begin(), "v=-inf:inf");
  problem.settings.rel = 1e-3;
  const test::ReferenceIntegral reference{"funnel", problem, 3 * std::pow(2 * M_PI, (x_variable_count + 1) / 2.0)};
  CHECK(test::classify_result(reference, integrate_with_budget(problem, GENERATE("auto", "vegas"), 10'000'000)) !=
        test::Outcome::kWrong);
}

TEST_CASE("an undefined integrand is reported with its point and its sub-expression", "[methods]") {
  const Result result = integrate_with_budget({"1+y*sqrt(x)", {"x=-1:1", "y=0:1"}},
                                              GENERATE("auto", "cubature", "vegas", "qmc"), 1'000'000);
  REQUIRE(result.status == Status::kUndefined);
  CHECK(result.expression == "sqrt(x)");
  CHECK(result.point[0].value < 0);
}

TEST_CASE("an integral outside the range of double is reported as its logarithm", "[methods]") {
  const Result result =
      integrate_with_budget({"-exp(-5000-(x-1)^2)", {"x=-inf:inf"}}, GENERATE("auto", "vegas", "qmc"), 0);
  CHECK_FALSE(result.value);
  CHECK(result.sign == -1);
  CHECK_THAT(result.log_abs_value.value(), WithinAbs(-4999.427635, 2e-6));
}

TEST_CASE("each method converges at its documented dimension", "[methods]") {
  const auto [method, dimension] = GENERATE(std::pair{"cubature", 12}, std::pair{"vegas", 100}, std::pair{"qmc", 360});
  const Problem problem{"exp(" + format_axis_sum(dimension, "x{0}/{0}") + ")",
                        make_cube_ranges(dimension, "0:1"),
                        {},
                        {},
                        {.rule = "adaptive", .rel = 1e-4}};
  double expected = 1;
  for (int i = 1; i <= dimension; ++i) expected *= i * std::expm1(1.0 / i);
  const Result result = integrate_with_budget(problem, method, 10'000'000);
  CHECK(result.status == Status::kConverged);
  CHECK_THAT(result.value.value(), WithinRel(expected, 1e-4));
}

TEST_CASE("cubature merges regions at the memory limit and stops only if merging is insufficient", "[methods]") {
  test::ReferenceIntegral reference = test::make_random_integral(9, 2, 3);
  reference.problem.settings.rel = 1e-4;
  const Result unlimited = integrate_with_budget(reference.problem, "cubature", 0);
  reference.problem.settings.max_memory = unlimited.regions * 60;
  const Result memory_limited = integrate_with_budget(reference.problem, "cubature", 0);
  CHECK(memory_limited.status == Status::kConverged);
  CHECK(memory_limited.regions < unlimited.regions);
  CHECK(test::get_absolute_error(reference, memory_limited) <= memory_limited.error.value());
  reference.problem.settings.max_memory = 10'000;
  const Result memory_exhausted = integrate_with_budget(reference.problem, "cubature", 0);
  CHECK(memory_exhausted.status == Status::kMemoryLimit);
  CHECK(test::get_absolute_error(reference, memory_exhausted) <= memory_exhausted.error.value());
}
