#include "backends/key_sorter.hpp"
#include "dynamics/cascade/theory.hpp"
#include "orthant/simulate.hpp"
#include "primitives/random.hpp"
#include "support/executors.hpp"

using namespace orthant;
using namespace orthant::dynamics;

namespace {

Scenario make_cascade_scenario(std::string preset, std::map<std::string, std::string> settings = {}) {
  return {"cascade", std::move(preset), std::move(settings), test::get_backend_name()};
}

}  // namespace

TEST_CASE("keys are sorted stably", "[cascade]") {
  ORTHANT_SKIP_IF_EXECUTOR_UNAVAILABLE();
  const auto [size, key_bound] =
      GENERATE(table<u32, u32>({{1, 1}, {33, 5}, {2049, 256}, {700001, 70000}, {100000, 2000000000}}));
  Random random(size, 0);
  std::vector<KeyIndexPair> entries(size);
  for (u32 i = 0; i < size; ++i) entries[i] = {static_cast<u32>(key_bound * std::pow(random.draw_uniform(), 3)), i};
  RunStatistics statistics;
  Executor executor(test::get_executor_kind(), 0, statistics);
  KeySorter sorter(executor, size);
  executor.upload(sorter.get_entries(), entries.data(), size);
  sorter.sort(key_bound);
  std::vector<KeyIndexPair> sorted(size);
  executor.download(sorted.data(), sorter.get_entries(), size);
  std::ranges::stable_sort(entries, {}, &KeyIndexPair::key);
  CHECK(std::ranges::equal(entries, sorted, {}, &KeyIndexPair::index, &KeyIndexPair::index));
}

TEST_CASE("the ideal Riemann problem matches the reference solution", "[cascade]") {
  const double hot_density = compute_thermal_density(0.4);
  CHECK_THAT(hot_density, WithinRel(13.5033, 1e-5));
  for (const auto& [cold_density, pressure, velocity, shock_speed, tail_speed] :
       {std::array{compute_thermal_density(0.2), 1.334381, 0.540901, 0.785149, -0.053001},
        {hot_density, 3.818498, 0.149045, 0.629166, -0.468632}}) {
    const RiemannSolution exact(0.4 * hot_density, 0.2 * cold_density);
    CHECK_THAT(exact.get_plateau().energy_density / 3, WithinAbs(pressure, 1e-6));
    CHECK_THAT(exact.get_plateau().velocity, WithinAbs(velocity, 1e-6));
    CHECK_THAT(exact.get_shock_speed(), WithinAbs(shock_speed, 1e-6));
    CHECK_THAT(exact.get_tail_speed(), WithinAbs(tail_speed, 1e-6));
    CHECK_THAT(exact.evaluate_ideal(tail_speed - 1e-5).energy_density / 3, WithinRel(pressure, 1e-4));
    CHECK(RiemannSolution(0.2 * cold_density, 0.4 * hot_density).evaluate_ideal(0.5).velocity ==
          -exact.evaluate_ideal(-0.5).velocity);
  }
}

TEST_CASE("a uniform gas collides at the thermal rate, and relaxes according to the BKW solution", "[cascade]") {
  ORTHANT_SKIP_IF_EXECUTOR_UNAVAILABLE();
  const SimulationResult result = simulate(make_cascade_scenario("relaxation"));
  CHECK(result.measured.at("energy_drift") < 1e-12);
  CHECK_THAT(result.measured.at("collisions_per_particle"), WithinRel(1.5, 0.005));
  CHECK_THAT(result.measured.at("second_moment"), WithinAbs(0.97701, 0.003));
  CHECK_THAT(result.expected.at("second_moment"), WithinAbs(0.97701, 1e-5));
  CHECK_THAT(result.expected.at("collision_rate"), WithinRel(35.4997, 1e-5));
  CHECK_THAT(result.measured.at("collision_rate"), WithinRel(35.4997, 0.005));
}

TEST_CASE("a large cross section gives the ideal shock", "[cascade]") {
  ORTHANT_SKIP_IF_EXECUTOR_UNAVAILABLE();
  const SimulationResult result = simulate(make_cascade_scenario("riemann"));
  CHECK(result.measured.at("energy_drift") < 1e-12);
  CHECK_THAT(result.measured.at("plateau_pressure"), WithinRel(1.334381, 0.025));
  CHECK_THAT(result.measured.at("plateau_velocity"), WithinAbs(0.540901, 0.012));
  CHECK_THAT(result.measured.at("shock_speed"), WithinAbs(0.785149, 0.02));
}

TEST_CASE("with no cross section the gas streams freely", "[cascade]") {
  ORTHANT_SKIP_IF_EXECUTOR_UNAVAILABLE();
  const SimulationResult result = simulate(make_cascade_scenario("riemann", {{"sigma", "0"}, {"dt", "0.4"}}));
  CHECK_THAT(result.measured.at("central_t00"), WithinRel(8.608, 0.03));
  CHECK_THAT(result.measured.at("central_t0x"), WithinRel(3.785, 0.03));
  CHECK_THAT(result.expected.at("central_t0x"), WithinAbs(3.785, 1e-3));
  CHECK_THAT(result.measured.at("plateau_velocity"), WithinAbs(result.expected.at("plateau_velocity"), 0.02));
}

TEST_CASE("the cascade runs in lockstep, and a seed gives bitwise identical results for any thread count",
          "[cascade]") {
  ORTHANT_SKIP_IF_EXECUTOR_UNAVAILABLE();
  Scenario scenario = make_cascade_scenario("riemann", {{"particles", "60000"}, {"time", "0.2"}, {"width", "0.03"}});
  const SimulationResult first = simulate(scenario);
  scenario.verify = true;
  scenario.threads = 1;
  const SimulationResult second = simulate(scenario);
  CHECK(second.verified_share.value() < 1);
  CHECK(first.profile.values == second.profile.values);
  scenario.seed = 2;
  CHECK(simulate(scenario).profile.values != first.profile.values);
}

TEST_CASE("a collision probability above 1 is sub-stepped or rejected, and oversized runs are rejected", "[cascade]") {
  ORTHANT_SKIP_IF_EXECUTOR_UNAVAILABLE();
  const SimulationResult result = simulate(
      make_cascade_scenario("relaxation", {{"particles", "50000"}, {"across", "30"}, {"dt", "0.3"}, {"time", "1.2"}}));
  CHECK_THAT(result.notes.at(0), ORTHANT_CONTAINS("divided into 6"));
  CHECK_THAT(result.measured.at("collision_rate"), WithinRel(35.4997, 0.03));
  CHECK_THROWS_WITH(simulate(make_cascade_scenario("riemann", {{"sigma", "1e8"}})),
                    ORTHANT_CONTAINS("collision probability"));
  CHECK_THROWS_WITH(simulate(make_cascade_scenario("riemann", {{"particles", "1e12"}})),
                    ORTHANT_CONTAINS("outside its range"));
  CHECK_THROWS_WITH(simulate(make_cascade_scenario(
                        "riemann", {{"particles", "20000"}, {"position", "exp(-(x^2 + y^2 + z^2)/2e-4)"}})),
                    ORTHANT_CONTAINS("would collide"));
  RunStatistics statistics;
  CHECK_THROWS_WITH(Executor(test::get_executor_kind(), 0, statistics).require_memory(1e15, "the particles"),
                    ORTHANT_CONTAINS("not enough memory"));
}

TEST_CASE("user-defined position and momentum densities give the expected collision rate", "[cascade]") {
  ORTHANT_SKIP_IF_EXECUTOR_UNAVAILABLE();
  const SimulationResult result =
      simulate(make_cascade_scenario("relaxation", {{"particles", "200000"},
                                                    {"cell", "0.1"},
                                                    {"time", "0.002"},
                                                    {"sigma", "100"},
                                                    {"position", "1 + x"},
                                                    {"momentum", "exp(-(px - 1)^2 - py^2 - pz^2)"}}));
  // <n^2> = 4/3 <n>^2, and the mean direction cosine is erf(1) / 2 + 1 / (e sqrt(pi)).
  const double mean_cosine = std::erf(1) / 2 + 1 / (M_E * std::sqrt(M_PI));
  CHECK_THAT(result.expected.at("collision_rate"), WithinRel(354.997 * 4 / 3 * (1 - mean_cosine * mean_cosine), 2e-3));
  CHECK_THAT(result.measured.at("collision_rate"), WithinRel(result.expected.at("collision_rate"), 0.04));
}

TEST_CASE("a note is added when a comparison with theory is invalid", "[cascade]") {
  const auto [name, value, expected_note] =
      GENERATE(table<std::string, std::string, std::string>({{"t_right", "0.39", "too weak"},
                                                             {"sigma", "0.1", "too few collisions"},
                                                             {"time", "0.02", "too few cells"},
                                                             {"length", "0.5", "walls"}}));
  Simulation simulation({"cascade", "", {{name, value}, {"particles", "10000"}}, "cpu"});
  simulation.advance();
  simulation.set_parameter("sigma", "0.2");
  while (!simulation.is_finished()) simulation.advance();
  const std::string text = to_text(simulation.get_result());
  CHECK_THAT(text, ORTHANT_CONTAINS(expected_note) && ORTHANT_CONTAINS("changed during the run"));
}
