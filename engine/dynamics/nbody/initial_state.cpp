#include "dynamics/nbody/initial_state.hpp"

#include <algorithm>

#include "backends/cpu/thread_workspaces.hpp"
#include "dynamics/typed_density.hpp"
#include "primitives/random.hpp"

namespace orthant::dynamics {
namespace {

constexpr double kBodySamplingCost = 1000;  // In units of Program::get_cost().
constexpr u32 kRandomStream = 0xb0d1;
constexpr double kMaxEquilibriumSoftening = 0.1;  // The speeds are sampled for the unsoftened sphere.

Vec3 sample_random_direction(Random& random) {
  const double u = random.draw_uniform();
  return to_unit_vector(u, random.draw_uniform());
}

// Shifts the velocities of `bodies` so that their mean is `velocity`.
void set_mean_velocity(std::span<Body> bodies, Vec3 velocity) {
  for (const Body& body : bodies) velocity = velocity - body.velocity * (1 / static_cast<double>(bodies.size()));
  for (Body& body : bodies) body.velocity = body.velocity + velocity;
}

// Samples a Plummer sphere of unit scale radius. The speed is q times the escape speed, where q is rejection-sampled
// from the density q^2 (1 - q^2)^(7/2) < 0.1.
void append_plummer_sphere(std::vector<Body>& bodies, std::size_t count, double mass, Vec3 center, Vec3 velocity,
                           Random& random) {
  CancellationPoller poller;
  bodies.reserve(bodies.size() + count);
  for (std::size_t i = 0; i < count; ++i) {
    poller.add_work(kBodySamplingCost);
    const double r = 1 / std::sqrt(std::pow(random.draw_uniform(), -2.0 / 3) - 1);
    double q = random.draw_uniform();
    while (0.1 * random.draw_uniform() > q * q * std::pow(1 - q * q, 3.5)) q = random.draw_uniform();
    bodies.push_back({center + sample_random_direction(random) * r,
                      sample_random_direction(random) * (q * std::sqrt(2 * mass / std::sqrt(1 + r * r))),
                      mass / static_cast<double>(count)});
  }
  set_mean_velocity(std::span(bodies).last(count), velocity);
}

// N bodies have N (N - 1) / 2 pairs. Returns the ratio of that count to the continuum limit N^2 / 2.
double get_pair_fraction(const ParameterValues& parameters) { return 1 - 1 / parameters["bodies"]; }

NBodyInitialState make_plummer_state(SimulationContext& context, Random& random) {
  NBodyInitialState state{{}, 4};
  append_plummer_sphere(state.bodies, context.parameters.get_count("bodies"), 1, {}, {}, random);
  // The integral runs over pairs of spherical shells. Its last factor is their softened potential.
  const Problem problem{"-shell(r)*shell(s)*2/(hypot(r + s, softening) + hypot(r - s, softening))",
                        {"r = 0:inf", "s = 0:r"},
                        {"shell(r) = 3*r^2/(1 + r^2)^2.5"},
                        context.parameters.get_numbers()};
  const std::optional<double> energy = compute_expected_value(problem, context, kHighAccuracy);
  if (energy) state.expected["initial_potential_energy"] = *energy * get_pair_fraction(context.parameters);
  if (context.parameters["softening"] > kMaxEquilibriumSoftening) return state;
  if (energy) state.expected["potential_energy"] = state.expected["initial_potential_energy"];
  state.expected["virial_ratio"] = 1;
  return state;
}

NBodyInitialState make_collision_state(const SimulationContext& context, Random& random) {
  NBodyInitialState state{{}, 8};
  const std::size_t count = context.parameters.get_count("bodies");
  state.bodies.reserve(count);
  append_plummer_sphere(state.bodies, count / 2, 0.5, {-4, -1, 0}, {0.2, 0, 0}, random);
  append_plummer_sphere(state.bodies, count - count / 2, 0.5, {4, 1, 0}, {-0.2, 0, 0}, random);
  return state;
}

NBodyInitialState make_cloud_state(SimulationContext& context, Random& random) {
  const ParameterValues& parameters = context.parameters;
  const UserDensity density(context, "density", {"x = -extent:extent", "y = -extent:extent", "z = -extent:extent"});
  NBodyInitialState state{{}, 0, {}, false, parameters["virial"]};
  std::vector<double> max_abs_coordinates;
  CancellationPoller poller;
  for (const Vec3 position : density.sample_points(parameters.get_count("bodies"), context.seed)) {
    poller.add_work(kBodySamplingCost);
    state.bodies.push_back({position, sample_random_direction(random) * std::sqrt(-std::log(random.draw_uniform())),
                            1 / parameters["bodies"]});
    max_abs_coordinates.push_back(std::max({std::abs(position.x), std::abs(position.y), std::abs(position.z)}));
  }
  set_mean_velocity(state.bodies, {});
  const auto percentile = max_abs_coordinates.begin() + std::ssize(max_abs_coordinates) * 98 / 100;
  std::ranges::nth_element(max_abs_coordinates, percentile);
  state.view_half_width = 1.2 * *percentile;

  Problem pair_integral = density.make_integral(
      "-density_*density_at(x2, y2, z2)/(2*sqrt((x - x2)^2 + (y - y2)^2 + (z - z2)^2 + softening^2))");
  pair_integral.over.insert(pair_integral.over.end(),
                            {"x2 = -extent:extent", "y2 = -extent:extent", "z2 = -extent:extent"});
  const std::optional<double> mass = compute_expected_value(density.make_integral("density_"), context, kLowAccuracy);
  const std::optional<double> energy =
      mass ? compute_expected_value(pair_integral, context, kLowAccuracy) : std::nullopt;
  if (energy) state.expected["initial_potential_energy"] = *energy / (*mass * *mass) * get_pair_fraction(parameters);
  if (!energy)
    context.notes.emplace_back(
        "the integrator could not compute the density's potential energy within its evaluation budget");
  return state;
}

}  // namespace

NBodyInitialState make_nbody_initial_state(SimulationContext& context) {
  const std::string& preset = context.parameters.get_preset().name;
  Random random(context.seed, kRandomStream);
  if (preset == "plummer") return make_plummer_state(context, random);
  if (preset == "collision") return make_collision_state(context, random);
  if (preset == "cloud") return make_cloud_state(context, random);
  const bool is_unsoftened = context.parameters["softening"] == 0;
  const auto make_expected_energy = [&](double value) {
    return is_unsoftened ? std::map<std::string, double>{{"energy", value}} : std::map<std::string, double>{};
  };
  if (preset == "kepler") {
    const double speed = std::sqrt(3.0) / 2;
    return {{{{0.25, 0, 0}, {0, speed, 0}, 0.5}, {{-0.25, 0, 0}, {0, -speed, 0}, 0.5}},
            1,
            make_expected_energy(-0.125),
            true};
  }
  // The figure-eight orbit of Chenciner and Montgomery, with Simo's initial conditions.
  const Vec3 position = {0.97000436, -0.24308753, 0};
  const Vec3 velocity = {-0.93240737, -0.86473146, 0};
  return {{{position, velocity * -0.5, 1}, {position * -1, velocity * -0.5, 1}, {{}, velocity, 1}},
          1.2,
          make_expected_energy(-1.28714199),
          true};
}

}  // namespace orthant::dynamics
