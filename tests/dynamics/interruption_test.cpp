// Tests of simulations that a stop request or a time limit interrupts.
#include "core/cancellation.hpp"
#include "orthant/simulate.hpp"
#include "support/executors.hpp"

using namespace orthant;

namespace {

Scenario make_large_scenario(const std::string& system) {
  const std::map<std::string, std::map<std::string, std::string>> settings = {
      {"nbody", {{"bodies", "3000"}}}, {"cascade", {{"particles", "50000"}}}, {"guiding-center", {}}};
  return {system, "", settings.at(system), test::get_backend_name()};
}

}  // namespace

TEST_CASE("interrupted set-up and steps leave no trace in a simulation", "[interruption]") {
  ORTHANT_SKIP_IF_EXECUTOR_UNAVAILABLE();
  const Scenario scenario = make_large_scenario(GENERATE("nbody", "cascade", "guiding-center"));
  CAPTURE(scenario.system);
  std::optional<Simulation> interrupted;
  {
    const CancellationScope expired({}, -1);
    interrupted.emplace(scenario);
  }
  Simulation uninterrupted(scenario);
  for (std::uint64_t step = 0; step < 3; ++step) {
    for (double timeout_seconds = 1e-5;; timeout_seconds *= 1.5) {
      const CancellationScope scope({}, timeout_seconds);
      if (interrupted->advance()) break;
      REQUIRE(interrupted->get_completed_step_count() == step);
    }
    uninterrupted.advance();
  }
  CHECK((interrupted->get_state().values == uninterrupted.get_state().values));
  CHECK(interrupted->get_result().series.values == uninterrupted.get_result().series.values);
}

TEST_CASE("a simulation that stops in its set-up has a result in every format", "[interruption]") {
  ORTHANT_SKIP_IF_EXECUTOR_UNAVAILABLE();
  const std::stop_source stop_source;
  stop_source.request_stop();
  Simulation simulation(make_large_scenario("nbody"), stop_source.get_token());
  CHECK(!simulation.advance());
  const SimulationResult result = simulation.get_result(FieldSlice{});
  for (const std::string& text : {to_text(result), to_json(result), to_html(result)})
    CHECK_THAT(text, ORTHANT_CONTAINS("stopped during its set-up"));
  CHECK(!result.is_finished());
  CHECK(to_csv(simulation.get_state()).empty());
}

TEST_CASE("a time limit ends the initial force calculation of a large cluster", "[interruption]") {
  Simulation simulation({"nbody", "", {{"bodies", "500000"}}, "cpu", 1, 1}, {}, 0.3);
  CHECK(!simulation.advance());
  CHECK(simulation.get_result().completed_step_count == 0);
}
