#include <fmt/format.h>

#include <cmath>
#include <complex>
#include <random>

#include "orthant/orthant.hpp"
#include "run/run.hpp"
#include "support/catch.hpp"
#include "support/suite.hpp"

using namespace orthant;

namespace {

Problem make_cube_problem(const std::string& integrand, int dimension, double tolerance) {
  return {integrand,
          {fmt::format("x[1..{}] = 0:1", dimension)},
          {},
          {},
          {.backend = "cpu", .rel = tolerance, .structure = "off"}};
}

// Returns cos(a.x), written out, and its integral. The first three slopes are large.
std::pair<std::string, double> make_anisotropic_wave(int dimension, unsigned seed) {
  std::mt19937 engine(seed);
  std::string phase = "0.3";
  std::complex<double> integral = std::polar(1.0, 0.3);
  for (int i = 1; i <= dimension; ++i) {
    const double slope = static_cast<double>(1 + engine() % 1000) * (i <= 3 ? 0.012 : 0.0005);
    phase += fmt::format("+{}*x[{}]", slope, i);
    integral *= std::sin(slope / 2) / (slope / 2) * std::polar(1.0, slope / 2);
  }
  return {fmt::format("(1.5+cos({}))", phase), 1.5 + integral.real()};
}

}  // namespace

TEST_CASE("a sparse grid integrates over many weak axes to ten digits", "[methods]") {
  const int dimension = GENERATE(9, 12, 16);
  const auto [integrand, expected] = make_anisotropic_wave(dimension, GENERATE(1, 2));
  CAPTURE(integrand);
  const Result result =
      test::integrate_with_budget(make_cube_problem(integrand, dimension, 1e-10), "auto", 100'000'000);
  CHECK(result.status == Status::kConverged);
  CHECK_THAT(result.reason, ORTHANT_CONTAINS("sparse grid"));
  CHECK_THAT(result.value.value_or(0), WithinAbs(expected, result.error.value_or(0)));
}

TEST_CASE("a sparse grid misses no term that vanishes at the center", "[methods]") {
  const auto [term, term_integral] = GENERATE(table<std::string, double>({
      {"1e-2*((x[5]-0.5)*(x[6]-0.5)*(x[7]-0.5)*(x[8]-0.5))^2", 1e-2 / std::pow(12, 4)},
      {"(x[5]-0.5)^2*(x[6]-0.5)^2*(x[7]-0.5)^2*(x[8]-0.5)^2*(x[9]-0.5)^2*(x[10]-0.5)^2", std::pow(12, -6)},
      {"1e-2*(x[4]*x[5]*x[6]*x[7]*x[8]*x[9]*x[10])^4", 1e-2 / std::pow(5, 7)},
      {"1e-4*(x[4]*x[5]*x[6]*x[7]*x[8]*x[9]*x[10])^2", 1e-4 / std::pow(3, 7)},
  }));
  const auto [wave, wave_integral] = make_anisotropic_wave(10, 3);
  CAPTURE(term);
  const Result result =
      test::integrate_with_budget(make_cube_problem(wave + "+" + term, 10, GENERATE(1e-7, 1e-8)), "auto", 5'000'000);
  CHECK_THAT(result.value.value_or(0), WithinAbs(wave_integral + term_integral, result.error.value_or(0)));
}

TEST_CASE("a sparse grid resumes to the same bits", "[checkpoint]") {
  Problem problem = make_cube_problem(fmt::format("[{0}, x[9]*{0}]", make_anisotropic_wave(10, 4).first), 10, 1e-8);
  const Result uninterrupted = integrate(problem);
  REQUIRE_THAT(uninterrupted.reason, ORTHANT_CONTAINS("sparse grid"));
  problem.settings.checkpoint = test::make_temporary_directory() / "run";
  Result resumed;
  do {
    Run run(problem);
    for (int step = 0; step < 7 && run.is_running(); ++step) run.advance();
    run.cancel();
    resumed = run.get_result();
  } while (resumed.status == Status::kCancelled);
  CHECK(std::tie(resumed.value, resumed.error, resumed.evaluations) ==
        std::tie(uninterrupted.value, uninterrupted.error, uninterrupted.evaluations));
}

TEST_CASE("a kernel of the distance between two points converges rapidly", "[methods]") {
  // The mean distance in a square and in a cube (Robbins' constant), and the self-energies of both.
  const auto [integrand, dimension, expected] = GENERATE(table<std::string, int, double>({
      {"hypot(x[1]-x[3],x[4]-x[2])", 4, (2 + M_SQRT2 + 5 * std::asinh(1)) / 15},
      {"((x[1]-x[3])^2+(x[2]-x[4])^2)^-0.5", 4, 4 * std::asinh(1) - 4 * (M_SQRT2 - 1) / 3},
      {"sqrt(sum(i,1,3,(x[i]-x[i+3])^2))", 6, 0.66170718226717623},
      {"1/sqrt(sum(i,1,3,(x[i]-x[i+3])^2))", 6, 1.8823126443896602},
  }));
  CAPTURE(integrand);
  const Result result = test::integrate_with_budget(make_cube_problem(integrand, dimension, 1e-5), "auto", 50'000'000);
  CHECK(result.status == Status::kConverged);
  CHECK_THAT(result.value.value_or(0), WithinAbs(expected, result.error.value_or(0)));
}
