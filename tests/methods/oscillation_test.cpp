#include <algorithm>

#include "core/diagnostics.hpp"
#include "methods/oscillatory_families.hpp"
#include "orthant/figure.hpp"
#include "orthant/orthant.hpp"
#include "support/catch.hpp"
#include "support/suite.hpp"

using namespace orthant;

namespace {

Problem make_oscillatory_problem(std::string integrand, std::vector<std::string> over, double tolerance = 1e-9,
                                 bool takes_principal_value = false) {
  Problem problem{std::move(integrand), std::move(over)};
  problem.settings = {.backend = "cpu", .rel = tolerance, .max_time = 1e6, .max_evals = 100'000'000, .threads = 1};
  problem.settings.principal_value = takes_principal_value;
  return problem;
}

double measure_distance(const IntegralEstimate& estimate, std::complex<double> expected) {
  return std::abs(std::complex(estimate.value.value_or(INFINITY), estimate.imag.value_or(0)) - expected);
}

Result check_converges_to(const Problem& problem, std::complex<double> expected, double reference_tolerance = 1e-14) {
  Result result = integrate(problem);
  CAPTURE(problem.integrand, result.warnings, result.value.value_or(NAN), result.imag.value_or(0), expected);
  CHECK(result.status == Status::kConverged);
  CHECK(measure_distance(result, expected) <= result.error.value_or(0) + reference_tolerance * std::abs(expected));
  return result;
}

bool includes_diagnostic(const Result& result, DiagnosticCode code) {
  return std::ranges::count(result.diagnostics, code, &Diagnostic::code) > 0;
}

// Checks the families from `first_family` on, and returns the number of converged runs.
int check_oscillatory_families(int first_family, int family_count, int problem_count) {
  int converged_count = 0;
  int missed_bar_count = 0;
  for (int index = 0; index < problem_count; ++index) {
    const auto [problem, exact_value] = test::make_oscillatory_reference(first_family + index % family_count, index);
    const std::complex<double> expected(exact_value);
    const Result result = integrate(problem);
    CAPTURE(to_command(problem), expected);
    CHECK(result.status < Status::kUnreliable);
    converged_count += result.status == Status::kConverged ? 1 : 0;
    const double distance = measure_distance(result, expected) - 1e-15 * std::abs(expected);
    if (result.error && distance > *result.error) ++missed_bar_count;
    if (result.status == Status::kConverged) CHECK(distance <= *problem.settings.rel * std::abs(expected));
  }
  CAPTURE(converged_count, missed_bar_count);
  CHECK(missed_bar_count <= problem_count / 100);
  return converged_count;
}

}  // namespace

TEST_CASE("auto solves the suite of oscillations and poles", "[oscillation]") {
  for (const test::ReferenceIntegral& reference : test::load_suite("oscillatory")) {
    // The others take seconds.
    if (reference.problem.over.size() > 2 || reference.name == "green-3d-0.01") continue;
    Problem problem =
        make_oscillatory_problem(reference.problem.integrand, reference.problem.over, *reference.problem.settings.rel,
                                 reference.problem.settings.principal_value);
    problem.let = reference.problem.let;
    check_converges_to(problem, {reference.value, reference.imaginary_value},
                       reference.name == "principal-value-ieps" ? 1e-7 : 2e-12);
  }
}

TEST_CASE("the error bars of 1,000 random oscillations and poles hold", "[oscillation]") {
  CHECK(check_oscillatory_families(0, test::kLineFamilyCount, 1000) >= 920);
}

TEST_CASE("the error bars on random deformed contours hold", "[oscillation]") {
  CHECK(check_oscillatory_families(test::kLineFamilyCount, test::kPlaneFamilyCount, 16) == 16);
}

TEST_CASE("the evaluations do not grow with the frequency or with 1 / epsilon", "[oscillation]") {
  const auto count_evaluations = [](std::string_view format, std::string_view value, std::vector<std::string> over) {
    const Result result =
        integrate(make_oscillatory_problem(fmt::format(fmt::runtime(format), value), std::move(over), 1e-6));
    CHECK(result.status == Status::kConverged);
    return result.evaluations;
  };
  for (const char* format : {"exp(x)*cos({}*x)", "j0({}*(1+x))/(1+x)"})
    CHECK(count_evaluations(format, "1e8", {"x=0:1"}) <= 3 * count_evaluations(format, "200", {"x=0:1"}));
  CHECK(count_evaluations("exp(x)/(x-0.3-I*{})", "1e-9", {"x=0:1"}) <=
        3 * count_evaluations("exp(x)/(x-0.3-I*{})", "1e-2", {"x=0:1"}));
  CHECK(count_evaluations("1/(1-10*x*y-I*{})", "1e-9", {"x=0:1", "y=0:1-x"}) <=
        3 * count_evaluations("1/(1-10*x*y-I*{})", "1e-2", {"x=0:1", "y=0:1-x"}));
}

TEST_CASE("a narrow feature of an amplitude is not missed", "[oscillation]") {
  const double background = std::sin(1000.0) / 1000;
  check_converges_to(make_oscillatory_problem("(1+exp(-1e10*(x-0.3)^2))*cos(1000*x)", {"x=0:1"}),
                     background + std::sqrt(M_PI) * 1e-5 * std::exp(-2.5e-5) * std::cos(300.0), 1e-12);
  check_converges_to(make_oscillatory_problem("(1+(abs(x-0.3)<1e-5))*cos(1000*x)", {"x=0:1"}),
                     background + (std::sin(300.01) - std::sin(299.99)) / 1000, 1e-11);
  check_converges_to(make_oscillatory_problem("sin(x)/x+exp(-(x-1e5)^2)", {"x=0:inf"}), M_PI / 2 + std::sqrt(M_PI));
  check_converges_to(make_oscillatory_problem("cos(256*sin(x))", {"x=0:pi"}, 1e-12), M_PI * j0(256));
}

TEST_CASE("an oscillating integral without a limit does not converge", "[oscillation]") {
  for (const char* integrand : {"sin(x)", "x*cos(x)", "sin(x)*(1+1/(1+x))", "sin(x)^2/(1+x)", "j0(x)^2", "cos(x)/x",
                                "sin(x)*sin(x+1)/sqrt(1+x)", "sqrt(x)*j0(x)", "sin(x)/x+1e-7/(1+x)",
                                "sin(x)/x+1e-9/((2+x)*log(2+x))", "sin(0.3*x)*cos(0.1*x)*sin(0.2*x)/(1+x)"}) {
    CAPTURE(integrand);
    Problem problem = make_oscillatory_problem(integrand, {"x=0:inf"}, 1e-4);
    problem.settings.max_evals = 200'000;
    CHECK(integrate(problem).status != Status::kConverged);
  }
  Problem problem = make_oscillatory_problem("cos(x+y)", {"x=0:1", "y=0:inf"}, 1e-4);
  problem.settings.max_evals = 200'000;
  CHECK(integrate(problem).status != Status::kConverged);
}

TEST_CASE("a contour passes between poles on both sides of the axis", "[oscillation]") {
  const auto integrate_pole = [](std::complex<double> pole) { return std::log(1.0 - pole) - std::log(-pole); };
  const std::complex first(0.5, 1e-8);
  for (const std::complex second : {std::complex(0.501, -1e-8), {0.5, -1e-3}, {0.45, -0.02}}) {
    const std::string integrand = fmt::format("1/((x-0.5-I*1e-8)*(x-{}-I*({})))", second.real(), second.imag());
    check_converges_to(make_oscillatory_problem(integrand, {"x=0:1"}),
                       (integrate_pole(first) - integrate_pole(second)) / (first - second), 1e-11);
    check_converges_to(make_oscillatory_problem(integrand + "*2*y", {"x=0:1", "y=0:1"}, 1e-6),
                       (integrate_pole(first) - integrate_pole(second)) / (first - second));
  }
}

TEST_CASE("an inner variable may have a tail or a Bessel function", "[oscillation]") {
  check_converges_to(make_oscillatory_problem("j0(x*y)", {"x=1:2", "y=0:inf"}), M_LN2);
  check_converges_to(make_oscillatory_problem("exp(-x)*j1(x*y)/y", {"x=0:inf", "y=0:inf"}, 1e-6), 1);
  check_converges_to(make_oscillatory_problem("sin(x*y)/y*(1+exp(-1e10*(x-1.3)^2))", {"x=1:2", "y=0:inf"}, 1e-8),
                     M_PI / 2 * (1 + 1e-5 * std::sqrt(M_PI)));
}

TEST_CASE("a condition becomes a limit of a contour", "[oscillation]") {
  check_converges_to(make_oscillatory_problem("(x+y<1)/(1-10*x*y-I*1e-9)", {"x=0:1", "y=0:1"}, 1e-5),
                     {0.2805915927843, 0.6482478734123});
}

TEST_CASE("a simple pole diverges unless its principal value is requested", "[oscillation]") {
  for (const auto& [integrand, over, expected] :
       {std::tuple{"1/(x-0.25)", std::vector<std::string>{"x=0:1"}, std::log(3.0)},
        {"1/(x+2*y-1)", {"x=0:1", "y=0:1"}, M_LN2},
        {"1/((x-0.25)*(y-0.2))", {"x=0:1", "y=0:1"}, std::log(3.0) * std::log(4.0)}}) {
    const Result result = integrate(make_oscillatory_problem(integrand, over));
    CHECK(result.status == Status::kDivergent);
    CHECK(includes_diagnostic(result, DiagnosticCode::kSimplePole));
    CHECK(suggest_settings(result).at(0).settings.principal_value);
    Problem problem = make_oscillatory_problem(integrand, over, 1e-6, true);
    check_converges_to(problem, expected);
    problem.settings.method = "qmc";
    problem.settings.rel = 1e-4;
    check_converges_to(problem, expected);
  }
}

TEST_CASE("a pole that is not simple has no principal value", "[oscillation]") {
  for (const auto& [integrand, over] : {std::pair{"1/(x-0.25)^2", std::vector<std::string>{"x=0:1"}},
                                        {"1/abs(x-0.25)", {"x=0:1"}},
                                        {"(1+(x>0.25))/(x-0.25)", {"x=0:1"}},
                                        {"1/x", {"x=0:1"}},
                                        {"1/(x+y-0.7)^2", {"x=0:1", "y=0:1"}}}) {
    CAPTURE(integrand);
    CHECK(integrate(make_oscillatory_problem(integrand, over, 1e-4, true)).status == Status::kDivergent);
  }
}

TEST_CASE("contours work with lists, sweeps and checkpoints", "[oscillation]") {
  const Result list =
      integrate(make_oscillatory_problem("[1/(x-0.25), x/(x-0.25), 1/(x-0.5)^2]", {"x=0:1"}, 1e-8, true));
  CHECK(list.components.at(2).status == Status::kDivergent);
  CHECK(measure_distance(list.components[0], std::log(3.0)) < 1e-7);
  CHECK(measure_distance(list.components[1], 1 + std::log(3.0) / 4) < 1e-7);

  Problem sweep = make_oscillatory_problem("1/(x+y-s+I*1e-9)", {"x=0:1", "y=0:1-x"}, 1e-6);
  sweep.sweeps = {"s=-0.5:0.75:2"};
  const Result swept = integrate(sweep);
  CHECK(measure_distance(swept.sweep.at(0), 1 - 0.5 * std::log(3.0)) < 1e-5);
  const std::complex expected(1 - 0.75 * std::log(3.0), -0.75 * M_PI);
  CHECK(measure_distance(swept.sweep.at(1), expected) < 1e-5);

  Problem problem = make_oscillatory_problem("1/(x+y-0.75+I*1e-9)", {"x=0:1", "y=0:1-x"}, 1e-3);
  problem.settings.checkpoint = test::make_temporary_directory() / "contour.checkpoint";
  const Result first = integrate(problem);
  problem.settings.rel = 1e-7;
  CHECK(check_converges_to(problem, expected, 1e-8).resumed_evaluations == first.evaluations);
}

TEST_CASE("the figure shows the contour and the partial sums", "[oscillation]") {
  const Result pole = integrate(make_oscillatory_problem("exp(I*x)/(x-2-I*1e-6)", {"x=0:inf"}), nullptr, SliceSpec{});
  const IntegrationPath path = pole.compute_path();
  CHECK_THAT(path.singularities.at(0).y, WithinRel(1e-6, 1e-6));
  CHECK(std::ranges::min(path.contours.at(0), {}, &Point::y).y < -0.1);
  CHECK(make_contour_figure(pole).rows.size() == 2);

  const std::vector<Point> sums =
      integrate(make_oscillatory_problem("sin(x)/x", {"x=0:inf"})).compute_path().partial_sums;
  for (std::size_t k = 1; k < sums.size(); ++k) CHECK((sums[k].y - M_PI / 2) * (sums[k - 1].y - M_PI / 2) < 0);
  CHECK(sums.size() > 10);

  const Result surface =
      integrate(make_oscillatory_problem("1/(1-10*x*y-I*1e-9)", {"x=0:1", "y=0:1-x"}, 1e-4), nullptr, SliceSpec{});
  CHECK(includes_diagnostic(surface, DiagnosticCode::kContourDeformation));
  CHECK(make_contour_figure(surface).rows.size() == 1);
  CHECK(make_contour_figure(integrate(make_oscillatory_problem("x", {"x=0:1"}))).rows.empty());
}

TEST_CASE("a back end integrates deformed contours and complex functions", "[gpu]") {
  if (!devices().at(1).is_available) ORTHANT_SKIP("no GPU is available");
  const auto check_on_gpu = [](Problem problem, std::complex<double> expected) {
    problem.settings.backend = "cuda";
    CHECK(check_converges_to(problem, expected, 1e-11).backend == "cuda");
  };
  check_on_gpu(make_oscillatory_problem("1/(1-10*x*y-I*1e-9)", {"x=0:1", "y=0:1-x"}, 1e-7),
               {0.2805915927843, 0.6482478734123});
  check_on_gpu(make_oscillatory_problem("1/(x+2*y-1)", {"x=0:1", "y=0:1"}, 1e-7, true), M_LN2);
  check_on_gpu(make_oscillatory_problem("erf(x+I)+2*erfc(x+I)+abs(gamma(0.5+I*x))^2*cosh(pi*x)", {"x=-1:1"}),
               {4 + 2 * M_PI, -1.987177228747909});
}
