// The textbook algorithms: the setting `analysis` off, classic VEGAS, and the split fraction.
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "orthant/orthant.hpp"
#include "support/catch.hpp"

using namespace orthant;

namespace {

constexpr double kTextbookPeakIntegral = M_PI / 400;

Problem make_textbook_problem(Settings settings, std::string integrand = "exp(-400*((x-0.3)^2+(y-0.6)^2))",
                              std::vector<std::string> over = {"x=0:1", "y=0:1"}) {
  settings.backend = "cpu";
  settings.threads = 1;
  settings.analysis = "off";
  return {std::move(integrand), std::move(over), {}, {}, std::move(settings)};
}

bool has_diagnostic_code(const Result& result, std::string_view name) {
  return std::ranges::find(result.diagnostics, name, &Diagnostic::get_code_name) != result.diagnostics.end();
}

}  // namespace

TEST_CASE("without the analysis each method converges, and the result says that it was off", "[methods][textbook]") {
  const Result result =
      integrate(make_textbook_problem({.method = GENERATE("auto", "cubature", "vegas", "qmc"), .rel = 1e-3}));
  CHECK(result.status == Status::kConverged);
  CHECK_THAT(result.value.value(), WithinAbs(kTextbookPeakIntegral, result.error.value()));
  CHECK(result.completeness == Completeness::kNone);
  CHECK(result.findings.empty());
  CHECK(has_diagnostic_code(result, "analysis_off"));
}

TEST_CASE("without the analysis, reversed, infinite and dependent limits keep their meaning", "[methods][textbook]") {
  const auto [integrand, over, expected] =
      GENERATE(table<std::string, std::vector<std::string>, double>({{"exp(-x)", {"x=inf:0"}, -1},
                                                                     {"x", {"x=1:0"}, -0.5},
                                                                     {"x", {"x=1:1"}, 0},
                                                                     {"exp(-x^2-y^2)", {"x=0:inf", "y=0:x"}, M_PI / 8},
                                                                     {"z^2", {"z~normal(0,2)"}, 4}}));
  const Result result = integrate(make_textbook_problem({.method = "cubature"}, integrand, over));
  CHECK(result.status == Status::kConverged);
  CHECK_THAT(result.value.value(), WithinAbs(expected, 1e-5));
}

TEST_CASE("the split fraction sets the number of regions that a step splits", "[methods][textbook]") {
  constexpr std::uint64_t kStepCount = 5;
  const auto [fraction, expected_region_count] = GENERATE(table<double, std::size_t>({{0, 5}, {1, 16}}));
  Problem problem = make_textbook_problem({.method = "cubature", .rel = 1e-12, .split_fraction = fraction},
                                          "1/(0.01+x^2+y^2)*cos(40*x*y)");
  problem.settings.max_evals = integrate(problem).history.at(kStepCount - 1).evaluations;
  CHECK(integrate(problem).regions == expected_region_count);
}

TEST_CASE("blind subdivision covers its error at a singularity, and gives none for a divergence",
          "[methods][textbook]") {
  const double exponent = GENERATE(-0.5, -0.8, -0.95);
  Settings settings{.method = "cubature", .rel = 1e-4, .split_fraction = GENERATE(0.0, 0.7)};
  const Result result = integrate(make_textbook_problem(settings, "x^" + std::to_string(exponent), {"x=0:1"}));
  CHECK_THAT(result.value.value(), WithinAbs(1 / (1 + exponent), result.error.value()));
  settings.max_evals = 100'000;
  CHECK(integrate(make_textbook_problem(settings, "1/x", {"x=0:1"})).status == Status::kUnreliable);
}

TEST_CASE("classic VEGAS uses the given numbers of points and bins, and alpha 0 keeps the grid uniform",
          "[methods][textbook]") {
  const double alpha = GENERATE(0.0, 1.5);
  const Result result = integrate(
      make_textbook_problem(
          {.method = "vegas", .max_evals = 30'000, .vegas_points = 3000, .vegas_bins = 20, .vegas_alpha = alpha}),
      nullptr, SliceSpec{});
  REQUIRE(result.history.size() == 10);
  CHECK(result.history.front().evaluations == 3000);
  const std::vector<double> edges = result.visualization->get_grid().at(0);
  REQUIRE(edges.size() == 21);
  const auto peak_edge_count = std::ranges::count_if(edges, [](double x) { return std::abs(x - 0.3) < 0.12; });
  CHECK((alpha == 0 ? peak_edge_count == 5 : peak_edge_count > 14));
}

TEST_CASE("the error bars of classic VEGAS cover the true value", "[methods][textbook]") {
  int miss_count = 0;
  for (std::uint64_t seed = 1; seed <= 100; ++seed) {
    const Result result =
        integrate(make_textbook_problem({.method = "vegas", .max_evals = 10'000, .seed = seed, .vegas_points = 1000}));
    miss_count += std::abs(result.value.value() - kTextbookPeakIntegral) > result.error.value() ? 1 : 0;
  }
  CHECK(miss_count <= 3);
}

TEST_CASE("a textbook run resumes from its checkpoint to the same bits, with the same parameters only",
          "[methods][textbook]") {
  Problem problem = make_textbook_problem({.method = GENERATE("vegas", "cubature"),
                                           .rel = 1e-12,
                                           .max_evals = 20'000,
                                           .vegas_points = 1000,
                                           .split_fraction = 0});
  const std::filesystem::path path =
      std::filesystem::temp_directory_path() / ("orthant-textbook-" + std::to_string(getpid()));
  const Result expected = integrate(problem);
  problem.settings.checkpoint = path;
  problem.settings.max_evals = 5000;
  integrate(problem);
  problem.settings.max_evals = 20'000;
  CHECK(integrate(problem).value == expected.value);
  problem.settings.analysis = "on";
  CHECK_THROWS_WITH(integrate(problem), ORTHANT_CONTAINS("another method"));
  std::filesystem::remove(path);
}
