#include "dynamics/nbody/forces.hpp"
#include "orthant/simulate.hpp"
#include "primitives/random.hpp"
#include "support/executors.hpp"

using namespace orthant;
using namespace orthant::dynamics;

namespace {

Scenario make_nbody_scenario(std::string preset, std::map<std::string, std::string> settings = {}) {
  return {"nbody", std::move(preset), std::move(settings), test::get_backend_name()};
}

template <class Real>
void check_forces(u32 body_count, double softening, Tiling tiling) {
  CAPTURE(body_count, softening, sizeof(Real));
  Random random(body_count, 0);
  const auto sample_real = [&] { return static_cast<Real>(random.draw_uniform()); };
  std::vector<Vec4<Real>> bodies(body_count);
  for (Vec4<Real>& body : bodies) body = {sample_real(), sample_real(), sample_real(), sample_real()};
  RunStatistics statistics;
  Executor executor(test::get_executor_kind(), 0, statistics);
  Executor host(Executor::Kind::kCpu, 0, statistics);
  const Array<Vec4<Real>> out = executor.make_array<Vec4<Real>>(body_count);
  ForceEvaluator<Real>(executor, body_count, softening, tiling)
      .compute_accelerations(executor.make_array_from(bodies).data(), out.data(), ExtraSum::kNone);
  std::vector<Vec4<Real>> accelerations = executor.download(out);

  // Compute the x acceleration of the last body by direct summation.
  long double expected = 0;
  long double abs_sum = 0;
  for (u32 j = 0; j + 1 < body_count; ++j) {
    const long double dx = bodies[j].x * 1.0L - bodies.back().x;
    const long double distance =
        std::hypot(dx, bodies[j].y * 1.0L - bodies.back().y, bodies[j].z * 1.0L - bodies.back().z);
    const long double force_factor = bodies[j].w / std::pow(distance * distance + softening * softening, 1.5L);
    expected += force_factor * dx;
    abs_sum += force_factor * distance;
  }
  const auto tolerance =
      static_cast<double>((10 + std::sqrt(body_count)) * std::numeric_limits<Real>::epsilon() * abs_sum);
  CHECK_THAT(accelerations.back().x, WithinAbs(static_cast<double>(expected), tolerance));
  CHECK_NOTHROW(verify_forces(bodies, accelerations, softening, host, statistics));

  accelerations.back().y += static_cast<Real>(3 * tolerance);
  CHECK_THROWS_WITH(verify_forces(bodies, accelerations, softening, host, statistics),
                    ORTHANT_CONTAINS("acceleration of body " + std::to_string(body_count - 1)));
}

}  // namespace

TEST_CASE("forces are correct for any body count and tiling, and verification detects an injected error", "[nbody]") {
  ORTHANT_SKIP_IF_EXECUTOR_UNAVAILABLE();
  const auto [body_count, tile_size, block_size] =
      GENERATE(table<u32, u32, u32>({{2, 1, 1}, {257, 100, 32}, {1000, 4096, 96}, {5003, 77, 512}}));
  for (const double softening : {0.0, 0.05}) {
    check_forces<float>(body_count, softening, {tile_size, block_size});
    check_forces<double>(body_count, softening, {tile_size, block_size});
  }
}

TEST_CASE("a Kepler orbit returns with the leapfrog's second-order error", "[nbody]") {
  ORTHANT_SKIP_IF_EXECUTOR_UNAVAILABLE();
  const SimulationResult coarse = simulate(make_nbody_scenario("kepler"));
  CHECK_THAT(coarse.series.get_column("energy").front(), WithinRel(-0.125, 1e-14));
  CHECK_THAT(coarse.measured.at("return_error"), WithinRel(1.770e-3, 0.01));
  CHECK_THAT(coarse.measured.at("peak_energy_drift"), WithinRel(1.073e-4, 0.01));
  const SimulationResult fine = simulate(make_nbody_scenario("kepler", {{"steps", "2000"}}));
  for (const char* name : {"return_error", "peak_energy_drift"})
    CHECK_THAT(fine.measured.at(name), WithinRel(coarse.measured.at(name) / 4, 0.01));
}

TEST_CASE("the figure-eight orbit is periodic", "[nbody]") {
  ORTHANT_SKIP_IF_EXECUTOR_UNAVAILABLE();
  const SimulationResult result = simulate(make_nbody_scenario("figure-eight"));
  CHECK_THAT(result.series.get_column("energy").front(), WithinAbs(-1.28714199, 1e-8));
  CHECK(result.measured.at("return_error") < 1e-4);
}

TEST_CASE("a Plummer sphere has the integrator's potential energy, and is in virial equilibrium", "[nbody]") {
  ORTHANT_SKIP_IF_EXECUTOR_UNAVAILABLE();
  const SimulationResult result =
      simulate(make_nbody_scenario("plummer", {{"steps", "0"}, {"softening", "0"}, {"precision", "double"}}));
  CHECK_THAT(result.expected.at("potential_energy"), WithinRel(-3 * M_PI / 32 * (1 - 1.0 / 4096), 1e-8));
  CHECK_THAT(result.measured.at("potential_energy"), WithinAbs(-0.294524, 0.018));
  CHECK_THAT(result.measured.at("virial_ratio"), WithinAbs(1, 0.063));
}

TEST_CASE("a cluster runs in lockstep, and a seed gives bitwise identical results with or without snapshots",
          "[nbody]") {
  ORTHANT_SKIP_IF_EXECUTOR_UNAVAILABLE();
  Scenario scenario = make_nbody_scenario(
      "collision", {{"bodies", "1801"}, {"steps", "15"}, {"precision", GENERATE("single", "double")}});
  Simulation observed(scenario);
  while (!observed.is_finished()) observed.advance(), observed.get_result(FieldSlice{});
  scenario.verify = true;
  scenario.threads = 1;
  const SimulationResult result = simulate(scenario);
  CHECK(result.verified_share.value() < 1);
  CHECK(result.measured == observed.get_result().measured);
  CHECK(result.measured.at("energy_drift") < 1e-3);
  scenario.seed = 2;
  CHECK(simulate(scenario).measured != result.measured);
}

TEST_CASE("bodies are sampled from a user-defined density", "[nbody]") {
  ORTHANT_SKIP_IF_EXECUTOR_UNAVAILABLE();
  const SimulationResult result = simulate(
      make_nbody_scenario("cloud", {{"density", "exp(-(x^2 + y^2 + z^2)/2)"}, {"steps", "0"}, {"softening", "0"}}));
  // The distance between two such bodies is Maxwellian, and its mean inverse is 1 / sqrt(pi).
  CHECK_THAT(result.expected.at("initial_potential_energy"), WithinRel(-0.5 / std::sqrt(M_PI), 0.01));
  CHECK_THAT(result.measured.at("initial_potential_energy"), WithinRel(-0.5 / std::sqrt(M_PI), 0.03));
  CHECK_THAT(result.measured.at("virial_ratio"), WithinRel(0.3, 1e-5));
  CHECK_THROWS_WITH(simulate(make_nbody_scenario("cloud", {{"density", "x + 4"}})), ORTHANT_CONTAINS("negative"));
  CHECK_THROWS_WITH(simulate(make_nbody_scenario("cloud", {{"density", "0"}})),
                    ORTHANT_CONTAINS("no particles can be drawn"));
}

TEST_CASE("a tiling that the GPU cannot launch is rejected with the device limit", "[nbody]") {
  ORTHANT_SKIP_IF_EXECUTOR_UNAVAILABLE();
  if (test::get_backend_name() != "cuda") return;  // The CPU back end ignores the tiling.
  CHECK_THROWS_WITH(simulate(make_nbody_scenario("plummer", {{"block", "2048"}})),
                    ORTHANT_CONTAINS("threads per block"));
  CHECK_THROWS_WITH(simulate(make_nbody_scenario("plummer", {{"tile", "100000"}})), ORTHANT_CONTAINS("shared memory"));
}

TEST_CASE("pairs much closer than the softening length contribute to the potential", "[nbody]") {
  ORTHANT_SKIP_IF_EXECUTOR_UNAVAILABLE();
  const SimulationResult result =
      simulate(make_nbody_scenario("plummer", {{"bodies", "500"}, {"steps", "0"}, {"softening", "1e4"}}));
  CHECK_THAT(result.measured.at("potential_energy"), WithinRel(-0.5e-4 * 0.998, 1e-4));
  CHECK(!result.expected.contains("virial_ratio"));
}
