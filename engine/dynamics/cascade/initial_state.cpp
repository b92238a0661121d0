#include "dynamics/cascade/initial_state.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "dynamics/typed_density.hpp"

namespace orthant::dynamics {
namespace {

constexpr double kTargetParticlesPerCell = 32;  // The mean occupancy when cells may be wide along y and z.
constexpr double kMaxCellsPerParticle = 16;
constexpr double kMinCellLimit = 2e7;
constexpr double kMaxCellCount = 2e9;
constexpr double kMaxLayerCount = 1e5;

// If `is_planar`, the gas is uniform along y and z, so the cells need to be narrow only along x.
Box make_box(const ParameterValues& parameters, bool is_planar) {
  const double length = parameters["length"];
  const double width = parameters["width"];
  const double layer_count = std::max(std::round(length / parameters["cell"]), 1.0);
  const double cubic_transverse_count = width / parameters["cell"];
  const double default_transverse_count =
      is_planar
          ? std::min(cubic_transverse_count, std::sqrt(parameters["particles"] / layer_count / kTargetParticlesPerCell))
          : cubic_transverse_count;
  const double transverse_count =
      parameters["across"] > 0 ? parameters["across"] : std::max(std::round(default_transverse_count), 1.0);
  const double cell_limit = std::clamp(kMaxCellsPerParticle * parameters["particles"], kMinCellLimit, kMaxCellCount);
  if (layer_count > kMaxLayerCount)
    reject_setting("cell", fmt::format("it gives {:g} layers, and the limit is {:g}", layer_count, kMaxLayerCount));
  if (layer_count * transverse_count * transverse_count > cell_limit)
    reject_setting("cell", fmt::format("it gives {:.3g} cells, and the limit for this particle count is {:.3g}",
                                       layer_count * transverse_count * transverse_count, cell_limit));
  return {Vec3{length, width, width} * 0.5,
          {layer_count / length, transverse_count / width, transverse_count / width},
          static_cast<u32>(layer_count),
          static_cast<u32>(transverse_count)};
}

// Returns half the integral of f(p) f(q) v_rel over both momenta, for a gas of unit density.
std::optional<double> compute_thermal_pair_rate(const SimulationContext& context) {
  const std::string shape = context.parameters.get_text("energies") == "bkw" ? "4" : "3";
  return compute_expected_value({"f(p)*f(q)*(1 - c)/4",
                                 {"p = 0:inf", "q = 0:inf", "c = -1:1"},
                                 {fmt::format("f(p) = p^({0} - 1)*exp(-p)/gamma({0})", shape)}},
                                context, kHighAccuracy);
}

// For any momentum distribution, the mean of v_rel = 1 - v1 . v2 is 1 - |<v>|^2.
std::optional<double> compute_user_pair_rate(const UserDensity& momentum_density, const SimulationContext& context) {
  const std::optional<double> normalization =
      compute_expected_value(momentum_density.make_integral("density_"), context, kLowAccuracy);
  if (!normalization) return {};
  double squared_mean_velocity = 0;
  for (const char* component : {"px", "py", "pz"}) {
    const std::optional<double> velocity_integral = compute_expected_value(
        momentum_density.make_integral(fmt::format("density_*{}/sqrt(px^2 + py^2 + pz^2)", component)), context,
        kLowAccuracy, *normalization);
    if (!velocity_integral) return {};
    squared_mean_velocity += std::pow(*velocity_integral / *normalization, 2);
  }
  return (1 - squared_mean_velocity) / 2;
}

}  // namespace

GasInitialState::GasInitialState(const ParameterValues& parameters)
    : left_density(compute_thermal_density(parameters["t_left"])),
      right_density(parameters.get_text("densities") == "equal" ? left_density
                                                                : compute_thermal_density(parameters["t_right"])),
      has_position_density(!parameters.get_text("position").empty()),
      has_momentum_density(!parameters.get_text("momentum").empty()) {
  if (has_position_density) right_density = left_density;
  box = make_box(parameters, !has_position_density);
  oversampling = parameters["particles"] / (get_mean_density() * get_volume());
}

std::optional<double> GasInitialState::initialize_gas(Gas& gas, SimulationContext& context) const {
  const ParameterValues& parameters = context.parameters;
  Executor& executor = context.executor;
  const u32 particle_count = gas.get_partons().particle_count;
  const int shape = parameters.get_text("energies") == "bkw" ? 4 : 3;
  const auto left_count = static_cast<u32>(std::round(particle_count * left_density / (left_density + right_density)));
  const double right_temperature = parameters[has_position_density ? "t_left" : "t_right"];
  executor.for_each(particle_count,
                    InitializeGas{gas.get_partons(), box.half_extent, left_count, parameters["t_left"] * 3 / shape,
                                  right_temperature * 3 / shape, shape, context.seed},
                    8);

  double squared_density = (left_density * left_density + right_density * right_density) / 2;
  if (has_position_density) {
    if (parameters["t_right"] != parameters["t_left"])
      context.notes.emplace_back(
          "with a position density, the entire gas has the temperature t_left, and t_right has no effect");
    const UserDensity position_density(context, "position",
                                       {"x = -length/2:length/2", "y = -width/2:width/2", "z = -width/2:width/2"});
    executor.upload(gas.get_positions().data(), position_density.sample_points(particle_count, context.seed).data(),
                    particle_count);
    const std::optional<double> normalization =
        compute_expected_value(position_density.make_integral("density_"), context, kLowAccuracy);
    const std::optional<double> squared_density_integral =
        compute_expected_value(position_density.make_integral("density_^2"), context, kLowAccuracy);
    squared_density *= get_volume() * squared_density_integral.value_or(NAN) / std::pow(normalization.value_or(NAN), 2);
  }
  std::optional<double> pair_rate;
  if (has_momentum_density) {
    const UserDensity momentum_density(context, "momentum", {"px = -inf:inf", "py = -inf:inf", "pz = -inf:inf"});
    executor.upload(gas.get_momenta().data(), momentum_density.sample_points(particle_count, ~context.seed).data(),
                    particle_count);
    pair_rate = compute_user_pair_rate(momentum_density, context);
  } else {
    pair_rate = compute_thermal_pair_rate(context);
  }
  gas.stream_particles(0);
  if (pair_rate && std::isfinite(squared_density)) return *pair_rate * squared_density;
  context.notes.emplace_back("the integrator could not compute the collision rate within its evaluation budget");
  return {};
}

}  // namespace orthant::dynamics
