#include "dynamics/guiding_centre/solver.hpp"
#include "dynamics/guiding_centre/theory.hpp"
#include "orthant/simulate.hpp"
#include "primitives/random.hpp"
#include "support/dense_solve.h"
#include "support/executors.hpp"

using namespace orthant;
using namespace orthant::dynamics;

namespace {

Scenario make_flow_scenario(std::string preset, std::map<std::string, std::string> settings = {}) {
  return {"guiding-center", std::move(preset), std::move(settings), test::get_backend_name()};
}

// Returns the error of tracing a characteristic of an unsteady ABC flow backward from t = 1 to t = 0.
double compute_tracing_error(int step_count, bool with_gradient) {
  const auto get_velocity = [](double t, Vec3 p) {
    return Vec3{std::sin(p.z) + std::cos(p.y), std::sin(p.x) + std::cos(p.z), std::sin(p.y) + std::cos(p.x)} *
           (1 + std::sin(t) / 2);
  };
  const double h = 1.0 / step_count;
  Vec3 p = {0.3, 0.7, 1.1};
  for (int n = step_count - 1; n >= 0; --n) {
    const double scale = with_gradient ? 1 + std::sin(n * h) / 2 : 0;
    const Gradient gradient = {Vec3{0, std::cos(p.x), -std::sin(p.x)} * scale,
                               Vec3{-std::sin(p.y), 0, std::cos(p.y)} * scale,
                               Vec3{std::cos(p.z), -std::sin(p.z), 0} * scale};
    const Vec3 w = get_velocity(n * h, p);
    const auto compute_defect = [&](int k) { return w - get_velocity((n + 1 - k) * h, p - w * (k * h)); };
    p = p - w * h + compute_correction(gradient, compute_defect(1), compute_defect(2), compute_defect(3), h).deviation;
  }
  return length(p - Vec3{-1.149306287288, 0.191234933716, -0.299887026927});
}

}  // namespace

TEST_CASE("the split solve matches elimination on the 9x9 system", "[flow]") {
  Random random(3, 0);
  const auto sample_vector = [&] {
    return Vec3{2 * random.draw_uniform() - 1, 2 * random.draw_uniform() - 1, 2 * random.draw_uniform() - 1};
  };
  for (int trial = 0; trial < 1000; ++trial) {
    const Gradient gradient = {sample_vector(), sample_vector(), sample_vector()};
    const std::array g = {sample_vector(), sample_vector(), sample_vector()};
    const double h = 0.15 * random.draw_uniform();
    CHECK(length(compute_correction(gradient, g[0], g[1], g[2], h).deviation -
                 solve_by_elimination(gradient, g[0], g[1], g[2], h)) < 1e-12);
  }
}

TEST_CASE("a characteristic is traced to third order, and to second without the gradient", "[flow]") {
  CHECK_THAT(compute_tracing_error(40, true), WithinRel(2.84e-5, 0.01));
  CHECK_THAT(compute_tracing_error(80, true), WithinRel(3.60e-6, 0.01));
  CHECK_THAT(compute_tracing_error(160, true), WithinRel(4.52e-7, 0.01));
  CHECK_THAT(std::log2(compute_tracing_error(160, false) / compute_tracing_error(320, false)), WithinAbs(2, 0.1));
}

TEST_CASE("Rayleigh's equation gives the reference growth rates", "[flow]") {
  for (const auto& [k, periodic_rate, wall_rate, expansion_rate] : {std::array{0.25, 0.164424, 0.060791, 0.1334},
                                                                    {0.5, 0.261249, 0.124112, 0.1585},
                                                                    {0.75, 0.239681, 0.071401, 0.0754},
                                                                    {0.85, 0.183413, 0.01172, 0.0118}}) {
    CHECK_THAT(compute_rayleigh_growth_rate(k, false), WithinAbs(periodic_rate, 1e-6));
    CHECK_THAT(compute_rayleigh_growth_rate(k, true), WithinAbs(wall_rate, k < 0.8 ? 1e-6 : 1e-5));
    CHECK_THAT(compute_shoucri_growth_rate(k), WithinAbs(expansion_rate, 1e-4));
  }
  for (int percent = 5; percent < 100; percent += 3) {
    CAPTURE(percent);
    CHECK(compute_rayleigh_growth_rate(percent / 100.0, false) > 0);
    CHECK((compute_rayleigh_growth_rate(percent / 100.0, true) > 0) == (percent < 87));
  }
}

TEST_CASE("the Poisson solve is spectral", "[flow]") {
  ORTHANT_SKIP_IF_EXECUTOR_UNAVAILABLE();
  Simulation simulation(
      make_flow_scenario("", {{"nx", "32"},
                              {"ny", "32"},
                              {"k", "1"},
                              {"density", "(sin(x) + cos(y) - cos(x)^2 - sin(y)^2)*exp(sin(x) + cos(y))"}}));
  const NumericTable state = simulation.get_state();
  for (std::size_t i = 0; i < state.get_row_count(); ++i) {
    const double* row = &state.values[i * state.names.size()];
    const double potential = std::exp(std::sin(row[0]) + std::cos(row[1]));
    CHECK_THAT(row[4], WithinAbs(potential - 1.602922806807963, 1e-13));
    CHECK_THAT(row[6], WithinAbs(std::cos(row[0]) * potential, 1e-12));  // u_y = d phi / dx
  }
}

TEST_CASE("a Kelvin-Helmholtz wave grows at Rayleigh's rate", "[flow]") {
  ORTHANT_SKIP_IF_EXECUTOR_UNAVAILABLE();
  const auto [preset, k, expected_rate, tolerance] =
      GENERATE(table<const char*, const char*, double, double>({{"kelvin-helmholtz", "0.25", 0.164424, 0.01},
                                                                {"kelvin-helmholtz", "0.5", 0.261249, 0.01},
                                                                {"kelvin-helmholtz", "0.75", 0.239681, 0.01},
                                                                {"kelvin-helmholtz-walls", "0.5", 0.124112, 0.01},
                                                                {"kelvin-helmholtz-walls", "0.75", 0.071401, 0.01},
                                                                {"drift-3d", "0.5", 0.250799, 0.015}}));
  const SimulationResult result =
      simulate(make_flow_scenario(preset, {{"k", k},
                                           {"time", preset == std::string("kelvin-helmholtz-walls") ? "60" : "35"},
                                           {"nx", preset == std::string("drift-3d") ? "16" : "32"}}));
  CHECK_THAT(result.measured.at("growth_rate"), WithinRel(expected_rate, tolerance));
  CHECK_THAT(result.expected.at("growth_rate"), WithinAbs(expected_rate, 1e-6));
  CHECK(result.notes.empty());
}

TEST_CASE("an instability's preset runs until its wave is comparable to the shear flow", "[flow]") {
  ORTHANT_SKIP_IF_EXECUTOR_UNAVAILABLE();
  const std::string preset = GENERATE("kelvin-helmholtz", "kelvin-helmholtz-walls", "drift-3d");
  const SimulationResult result = simulate(make_flow_scenario(preset, {{"nx", "16"}, {"ny", "32"}, {"dt", "0.2"}}));
  CHECK(result.measured.at("transverse_energy") > 0.05 * result.measured.at("initial_energy"));
}

TEST_CASE("a larger wave matches a pseudo-spectral reference, and conserves its invariants", "[flow]") {
  ORTHANT_SKIP_IF_EXECUTOR_UNAVAILABLE();
  const SimulationResult result = simulate(make_flow_scenario("", {{"epsilon", "0.015"}, {"time", "10"}}));
  CHECK_THAT(result.measured.at("transverse_energy"), WithinRel(0.01768827, 0.003));
  CHECK(result.measured.at("energy_drift") < 3e-4);
  CHECK(result.measured.at("enstrophy_drift") < 3e-4);
  CHECK_THAT(result.expected.at("initial_enstrophy"), WithinRel((1 + 0.015 * 0.015) / 4, 1e-9));
  CHECK_THAT(result.expected.at("initial_mass"), WithinAbs(0, 1e-9));
}

TEST_CASE("the scheme is of third order in time", "[flow]") {
  ORTHANT_SKIP_IF_EXECUTOR_UNAVAILABLE();
  std::vector<double> previous_density;
  std::vector<double> difference_norms;
  for (const char* dt : {"0.2", "0.1", "0.05", "0.025"}) {
    Simulation simulation(
        make_flow_scenario("", {{"epsilon", "0.5"}, {"nx", "128"}, {"ny", "128"}, {"time", "2"}, {"dt", dt}}));
    while (!simulation.is_finished()) simulation.advance();
    const std::vector<double> density = simulation.get_state().get_column("density");
    double sum = 0;
    for (std::size_t i = 0; i < previous_density.size(); ++i) sum += std::pow(density[i] - previous_density[i], 2);
    difference_norms.push_back(std::sqrt(sum));
    previous_density = density;
  }
  CHECK(std::log2(difference_norms[1] / difference_norms[2]) > 2.7);
  CHECK(std::log2(difference_norms[2] / difference_norms[3]) > 2.7);
}

TEST_CASE("a density moves along the field in three dimensions, in lockstep with the CPU", "[flow]") {
  ORTHANT_SKIP_IF_EXECUTOR_UNAVAILABLE();
  Scenario scenario = make_flow_scenario("translation-3d");
  scenario.verify = true;
  const SimulationResult result = simulate(scenario);
  CHECK(result.measured.at("translation_error") < 2e-3);
  CHECK(result.verified_share.value() < 1);
}

TEST_CASE("any grid runs in lockstep with the CPU", "[flow]") {
  ORTHANT_SKIP_IF_EXECUTOR_UNAVAILABLE();
  Scenario scenario = make_flow_scenario("", {{"epsilon", "0.5"}, {"nx", "37"}, {"ny", "50"}, {"time", "3"}});
  scenario.verify = true;
  const SimulationResult result = simulate(scenario);
  CHECK(result.verified_share.value() < 1);
  CHECK(result.measured.at("energy_drift") < 0.01);
}

TEST_CASE("invalid flow settings are rejected with the cause", "[flow]") {
  ORTHANT_SKIP_IF_EXECUTOR_UNAVAILABLE();
  CHECK_THROWS_WITH(simulate(make_flow_scenario("drift-3d", {{"nx", "8192"}, {"ny", "8192"}, {"nz", "8192"}})),
                    ORTHANT_CONTAINS("not enough memory"));
  CHECK_THROWS_WITH(simulate(make_flow_scenario("", {{"epsilon", "1"}, {"dt", "3"}})), ORTHANT_CONTAINS("singular"));
  CHECK_THROWS_WITH(simulate(make_flow_scenario("", {{"density", "1/y"}})),
                    ORTHANT_CONTAINS("not finite at x = 0, y = 0"));
  CHECK_THROWS_WITH(simulate(make_flow_scenario("", {{"density", "sin(z)"}})),
                    ORTHANT_CONTAINS("'density': position 5"));
  CHECK_THROWS_WITH(simulate(make_flow_scenario("", {{"epsilom", "1"}})), ORTHANT_CONTAINS("did you mean 'epsilon'"));
  CHECK_THROWS_WITH(simulate(make_flow_scenario("", {{"nx", "32.5"}})), ORTHANT_CONTAINS("not an integer"));
}

TEST_CASE("a note is added when the fitted slope is not a growth rate", "[flow]") {
  const auto [name, value, expected_note] =
      GENERATE(table<std::string, std::string, std::string>({{"k", "2", "stable"},
                                                             {"density", "2*sin(y) + epsilon*cos(k*x)", "steadily"},
                                                             {"epsilon", "0", "needs a wave"},
                                                             {"density", "y", "needs a wave"}}));
  CHECK_THAT(simulate({"guiding-center", "", {{name, value}, {"nx", "16"}}, "cpu"}).notes.back(),
             ORTHANT_CONTAINS(expected_note));
}
