#include <cmath>

#include "analysis/terms.hpp"
#include "orthant/orthant.hpp"
#include "orthant/report.hpp"
#include "support/catch.hpp"
#include "support/problem_generator.hpp"
#include "support/suite.hpp"

using namespace orthant;

TEST_CASE("no method makes a false claim on the soundness suite", "[soundness]") {
  const std::string method = GENERATE("auto", "cubature", "vegas", "qmc");
  int solved_count = 0;
  for (const test::ReferenceIntegral& reference : test::load_suite("soundness")) {
    if (method == "cubature" && reference.name == "norminv-asian-geometric-16d") continue;
    CAPTURE(reference.name, method);
    const test::Outcome outcome = test::classify_result(
        reference, test::integrate_with_budget(reference.problem, method, method == "auto" ? 10'000'000 : 300'000));
    CHECK(outcome != test::Outcome::kWrong);
    solved_count += outcome == test::Outcome::kSolved ? 1 : 0;
  }
  if (method == "auto") CHECK(solved_count >= 60);
}

TEST_CASE("no false claim is made on generated problems", "[soundness]") {
  for (unsigned seed = 0; seed < 60; ++seed) {
    const test::GeneratedProblem generated = test::generate_problem(seed);
    CAPTURE(seed, to_command(generated.problem));
    const Result result = test::integrate_with_budget(generated.problem, "auto", 500'000);
    CHECK_FALSE(test::classify_outcome(generated, result).is_false_claim);
  }
}

TEST_CASE("a run that stops early gives no error bar for regions that may have missed a distant peak", "[soundness]") {
  const test::GeneratedProblem generated = test::generate_problem(GENERATE(609472, 609783));
  const std::uint64_t budget = GENERATE(20'000, 60'000, 200'000, 600'000);
  CAPTURE(to_command(generated.problem), budget);
  CHECK_FALSE(
      test::classify_outcome(generated, test::integrate_with_budget(generated.problem, "auto", budget)).is_false_claim);
}

TEST_CASE("an integral that is zero to within rounding is reported as 0 with a bound", "[soundness]") {
  const Result result = test::integrate_with_budget({"sin(x)*exp(cos(x))", {"x=0:2*pi"}}, "auto", 1'000'000);
  CHECK(result.status == Status::kConverged);
  CHECK(result.value == 0);
  CHECK(result.error.value_or(1) < 1e-12);
  CHECK_THAT(format_estimate(result), Catch::Matchers::StartsWith("0 ± "));
}

TEST_CASE("a small power of an exponential that underflows is not taken for 0", "[soundness]") {
  const Result result =
      integrate({"(2*exp(-0.1/x))^1e-5*(1+y*z)", {"x,y,z=0:1"}, {}, {}, {.method = "vegas", .rel = 1e-5}});
  CHECK_THAT(result.value.value(), WithinAbs(1.2499822021 * std::pow(2, 1e-5), result.error.value()));
}

TEST_CASE("a slowly convergent power law is not reported as divergent", "[soundness]") {
  CHECK(test::integrate_with_budget({"x^-1.000001", {"x=1:inf"}}, "auto", 1'000'000).status != Status::kDivergent);
  CHECK(test::integrate_with_budget({"1/(x*log(x))", {"x=2:inf"}}, "auto", 1'000'000).status == Status::kDivergent);
}

TEST_CASE("features next to a breakpoint, along a heavy tail or beyond an overflow are integrated", "[soundness]") {
  const double sech_integral = M_PI;
  const auto [problem, expected] = GENERATE_COPY(table<Problem, double>({
      {{"1/(1+(x/0.4)^2)/cosh(y-x+80)", {"x=-inf:inf", "y=-inf:inf"}}, 0.4 * M_PI * sech_integral},
      {{"(floor(y)<=0)/(x*log(x)^2.5)", {"y=0:4", "x=e:inf"}}, 1 / 1.5},
      {{"(y>3)/(4*x*log(4*x)^3.2)", {"y=0:4", "x=e/4:inf"}}, 0.25 / 2.2},
      {{"exp(x+y)*(1+200*(tanh((z-2.4)/4e-4+2)-tanh((z-2.4)/4e-4-2)))", {"x=0:1", "y=0:1", "z=0:11"}},
       std::pow(M_E - 1, 2) * (11 + 200 * 8 * 4e-4)},
      // The layers of these sigmoids span a seventh of the range, and the window between them under 1%.
      {{"log(abs(x-1))^2*(1+y/0.895+326*(1/(1+exp(-u-2))-1/(1+exp(2-u))))",
        {"x=0:2", "y=0:0.895", "z=0:1"},
        {"u=(y-0.5422805)/0.0016826"}},
       4 * (1.5 * 0.895 + 326 * 4 * 0.0016826)},
      {{"1/sqrt(abs(log(1+x)-0.5))/(1+x)", {"x=0:e-1"}}, 4 * std::sqrt(0.5)},
      {{"mod(x,1)<0.01", {"x~exponential(1)"}}, std::expm1(-0.01) / std::expm1(-1)},
      {{"x^-1.0001", {"x=1:inf"}}, 1e4},
      {{"exp(-((y-x+0.07)/0.15)^2-z)/(1+(x/0.02)^2)", {"x=-inf:inf", "y=-inf:inf", "z=0:1"}},
       -0.003 * std::pow(M_PI, 1.5) * std::expm1(-1)},
      {{"exp(-(y-atan(x))*(y-atan(x))*250000)", {"x=0:1", "y=-inf:inf"}}, std::sqrt(M_PI) / 500},
  }));
  CAPTURE(problem.integrand);
  Problem tight_problem = problem;
  tight_problem.settings.rel = 1e-8;
  const Result result = test::integrate_with_budget(tight_problem, "auto", 100'000'000);
  CHECK(result.status == Status::kConverged);
  CHECK_THAT(result.value.value_or(0), WithinRel(expected, 3e-8));
}

TEST_CASE("a thin layer on a background is integrated in any dimension, by every method", "[soundness]") {
  const std::string method = GENERATE("auto", "cubature", "vegas", "qmc");
  const auto [layer, mass] = GENERATE(table<std::string, double>({
      {"exp(-((x-y-0.3)/2e-5)^2)", 0.7 * 2e-5 * std::sqrt(M_PI)},
      {"2^(-((x-y-0.3)/2e-5)^2)", 0.7 * 2e-5 * std::sqrt(M_PI / M_LN2)},
      {"1/(1+((x+y-1)/1e-6)^2)", M_PI * 1e-6},
      {"atan((u-0.3)/1e-6+1)-atan((u-0.3)/1e-6-1)", 2 * M_PI * 1e-6},
      {"1+expm1(-((z-0.37)/1e-6)^2)", 1e-6 * std::sqrt(M_PI)},
      {"1-tanh((y-0.3-0.4*x^2)/1e-6)^2", 2e-6},
      {"tanh((v-0.6)*1e7)-tanh((v-0.600002)*1e7)", 4e-6},
  }));
  CAPTURE(layer, method);
  Problem problem{"x*y*z*u*v+1e4*(" + layer + ")", {"x=0:1", "y=0:1", "z=0:1", "u=0:1", "v=0:1"}};
  problem.settings.rel = 1e-2;
  const Result result = test::integrate_with_budget(problem, method, 10'000'000);
  CHECK(result.status == Status::kConverged);
  CHECK_THAT(result.value.value_or(0), WithinRel(1.0 / 32 + 1e4 * mass, 2e-2));
}

TEST_CASE("the rounding of a series' coefficients is part of the error", "[soundness]") {
  Problem problem{"sum(k,0,90,(-x)^k/gamma(k+1))", {"x=0:22"}};
  problem.settings.rel = 1e-10;
  const Result result = test::integrate_with_budget(problem, "auto", 2000);
  CHECK(result.status != Status::kConverged);
  CHECK(std::abs(result.value.value_or(0) + std::expm1(-22)) <= result.error.value_or(0));
}

TEST_CASE("an integral far below that of |f| raises the precision of its samples", "[soundness]") {
  Problem problem{"cos(256*sin(x))", {"x=0:pi"}};
  problem.settings.rel = 1e-12;
  const Result result = test::integrate_with_budget(problem, "cubature", 1'000'000);
  CHECK(result.status == Status::kConverged);
  CHECK_THAT(result.value.value_or(0), WithinRel(-0.11515036023905, 1e-12));
}

TEST_CASE("a region that no sample or node has hit is part of the error", "[soundness]") {
  const auto [integrand, dimension, method, expected] = GENERATE(table<std::string, int, std::string, double>({
      {"1+1e4*(max(x[1],x[2],x[3],x[4],x[5],x[6],x[7],x[8])-min(x[1],x[2],x[3],x[4],x[5],x[6],x[7],x[8])<0.2)", 8,
       "auto", 1.8448},
      {"1+100*clamp(2-((prod(i,1,8,x[i])-0.12)/1.8e-5)^2,0,1)", 8, "cubature", 1.000167721},
      {"1+100*(tanh((prod(i,1,8,x[i])-0.26)/0.00021+2)-tanh((prod(i,1,8,x[i])-0.26)/0.00021-2))", 8, "auto", 1.0002706},
      {"x[4]+(x[1]>x[2])*(x[1]<x[2]+1e-4*x[3])", 4, "qmc", 0.5 + 1e-4 / 2 - 1e-8 / 6},
      {"exp(prod(i,1,6,cos(3*pi*x[i])))", 6, "cubature", 1.007929675},
  }));
  CAPTURE(integrand);
  Problem problem{integrand, {fmt::format("x[1..{}] = 0:1", dimension)}};
  problem.settings = {.rule = "adaptive", .rel = 1e-4};
  const Result result = test::integrate_with_budget(problem, method, 1'000'000);
  CHECK(std::abs(result.value.value_or(0) - expected) <= result.error.value_or(INFINITY));
}

TEST_CASE("an operand that only rounding moves out of its domain does not make the integrand undefined",
          "[soundness]") {
  const auto get_status = [](const Problem& problem) {
    return test::integrate_with_budget(problem, "auto", 10'000).status;
  };
  CHECK(get_status({"log(1-erf(x))*exp(-x)", {"x=0:inf"}}) != Status::kUndefined);
  CHECK(get_status({"log(1-tanh(x))*exp(-x)", {"x=0:inf"}}) != Status::kUndefined);
  CHECK(get_status({"log(0.5-tanh(x))*exp(-x)", {"x=0:inf"}}) == Status::kUndefined);
}

TEST_CASE("both lobes of a two-sided rare event are found", "[soundness]") {
  Problem problem{"cosh(0.4*x[1]+1.6*x[2]+0.8*x[3]+x[4])>cosh(10)", {"x[1..4] ~ normal(0, 1)"}};
  problem.settings.rel = 1e-2;
  CHECK_THAT(test::integrate_with_budget(problem, "vegas", 3'000'000).value.value_or(0),
             WithinRel(std::erfc(10 / std::sqrt(2 * 4.36)), 3e-2));
}

TEST_CASE("the two sides of a lower bound on an even function are separate terms", "[soundness]") {
  const std::string condition = GENERATE("abs(x+y)>9", "(x+y)^2>=81", "9<cosh(x+y)");
  bool is_incomplete = false;
  CHECK(find_terms(analyze_domain(build_model({condition, {"x=-inf:inf", "y=-inf:inf"}})), is_incomplete).size() >= 2);
}

TEST_CASE("every permutation of a mixture likelihood's components is found", "[soundness]") {
  Problem problem{"prod(i,1,t.rows,sum(k,1,4,normpdf(t.y[i],m[k],0.4))/4)", {"m[1..4] ~ normal(0, 6)"}};
  problem.tables = {"t = " + test::get_source_path("tests/suites/mixture_sample.csv").string()};
  problem.settings.rel = 3e-2;
  // The reference is the exact sum over all allocations of the rows to the components.
  CHECK_THAT(test::integrate_with_budget(problem, "auto", 1'000'000).value.value_or(0), WithinRel(2.118834e-16, 5e-2));
}

TEST_CASE("a feature that lies between the nodes of only some regions is part of the error", "[soundness]") {
  const auto [problem, method, expected] = GENERATE(table<Problem, std::string, double>({
      {{"(1+y/0.351-0.434*(1/(1+exp(-(y-0.2362581)/0.00091611-2))-1/(1+exp(-(y-0.2362581)/0.00091611+2))))/"
        "cosh((4*x-1.546)/0.553)",
        {"x=-inf:inf", "y=0:0.351"},
        {},
        {},
        {.rel = 1e-8}},
       "auto",
       M_PI * 0.553 / 4 * (1.5 * 0.351 - 0.434 * 4 * 0.00091611)},
      {{"4*x^3*(1-x^4)^-0.8959*(1-0.2418*(1/(1+exp(-(y-85.1816)/0.3772-2))-1/(1+exp(-(y-85.1816)/0.3772+2))))",
        {"x=0:1", "y=0:164"},
        {},
        {},
        {.rel = 1e-5}},
       "auto",
       (164 - 0.2418 * 4 * 0.3772) / 0.1041},
      {{"exp(-x^2-y^2)*(1+z-0.5*(1-tanh((z-0.646)/0.00339)^2))", {"x,y=-inf:inf", "z=0:1"}, {}, {}, {.rel = 1e-4}},
       "auto",
       M_PI * (1.5 - 0.00339)},
      {{"(3*x^2+1)/(1+((x^3+x-8.31)/0.0608)^2)*(1+701*exp(-((y-804.4)/0.712)^2))",
        {"x=-inf:inf", "y=0:1648"},
        {},
        {},
        {.rel = 1e-6}},
       "auto",
       M_PI * 0.0608 * (1648 + 701 * 0.712 * std::sqrt(M_PI))},
      {{"2*cosh(2*x)/(1+((sinh(2*x)+59.079)/0.0378)^2)", {"x=-inf:inf"}, {}, {}, {.rel = 1e-4}}, "auto", M_PI * 0.0378},
      {{"exp(-sum(i,1,8,x[i])/2)+tanh((prod(i,1,8,x[i])-0.17)/0.0059)^2", {"x[1..8]=0:1"}, {}, {}, {.rel = 1e-4}},
       "cubature",
       1.146941503},
  }));
  CAPTURE(problem.integrand);
  const Result result = test::integrate_with_budget(problem, method, 3'000'000);
  CHECK(std::abs(result.value.value_or(0) - expected) <= result.error.value_or(INFINITY));
}

TEST_CASE("subdivision gives no error bar while its nodes have only touched the mass", "[soundness]") {
  const Result result = test::integrate_with_budget(
      {.integrand = "exp(-x)*j1(x*y)/y", .over = {"x,y=0:inf"}, .settings = {.structure = "off"}}, "cubature", 3000);
  CHECK(std::abs(result.value.value_or(0) - 1) <= result.error.value_or(INFINITY));
}

TEST_CASE("the imaginary part of a real formula is undefined where that formula is", "[soundness]") {
  CHECK(test::integrate_with_budget({"im(sqrt(x))", {"x=-1:0"}}, "auto", 10'000).status == Status::kUndefined);
  CHECK_THAT(test::integrate_with_budget({"im(sqrt(x + 0*I))", {"x=-1:0"}}, "auto", 10'000).value.value_or(0),
             WithinRel(2.0 / 3, 1e-6));
}

TEST_CASE("a run that stops before its check for modes claims no error bar around one lobe", "[soundness]") {
  const Problem problem{"(1.823*x[1]+1.374*x[2]+1.073*x[3]+0.5297*x[4]+0.933*x[5])^2 >= 14.97^2",
                        {"x[1..5]~normal(0,1)"},
                        {},
                        {},
                        {.rel = 1e-4}};
  const double expected = std::erfc(
      14.97 / std::sqrt(2 * (1.823 * 1.823 + 1.374 * 1.374 + 1.073 * 1.073 + 0.5297 * 0.5297 + 0.933 * 0.933)));
  const Result result = test::integrate_with_budget(problem, "auto", GENERATE(2'000'000, 5'000'000, 9'000'000));
  CHECK(std::abs(result.value.value_or(0) - expected) <= 3 * result.error.value_or(INFINITY));
}

TEST_CASE("nested exponentials that overflow are not taken for a divergence", "[soundness]") {
  const Problem problem{"cosh(sinh(x))*cosh(x)/cosh((sinh(sinh(x))-0.0816614)/0.273)/(1+y^2)*(z>1)",
                        {"z=0:2", "y,x=-inf:inf"}};
  CHECK(test::integrate_with_budget(problem, "auto", 100'000).status != Status::kDivergent);
}
