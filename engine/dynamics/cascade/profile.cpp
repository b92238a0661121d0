#include "dynamics/cascade/profile.hpp"

#include <algorithm>

#include "dynamics/plots.hpp"

namespace orthant::dynamics {
namespace {

// The measured interval of the plateau, as fractions of the distance from the rarefaction's tail (0) to the shock (1).
// It excludes both ends, which viscosity smears.
constexpr Range kPlateauInterval = {0.3, 0.78};
constexpr double kCentralHalfWidth = 0.1;  // In units of xi = x / t.
constexpr double kMinPlateauLayerCount = 4;
constexpr double kMaxRelativeNoise = 0.03;
constexpr double kMinFluidCollisionsPerParticle = 10;
constexpr int kTheoryPointCount = 800;

}  // namespace

Profile::Profile(const GasInitialState& initial_state, std::vector<Moments> layers)
    : half_length_(initial_state.box.half_extent.x),
      layer_thickness_(2 * half_length_ / initial_state.box.layer_count),
      particle_weight_(initial_state.box.layer_count / (initial_state.oversampling * initial_state.get_volume())),
      layers_(layers.size()) {
  for (std::size_t k = 0; k < layers.size(); ++k) layers_[k].add(layers[k], particle_weight_);
}

Moments Profile::compute_mean_moments(double from, double to) const {
  const auto [low, high] = std::minmax(from, to);
  Moments mean{};
  for (std::size_t k = 0; k < layers_.size(); ++k) {
    const double left = layer_thickness_ * static_cast<double>(k) - half_length_;
    mean.add(layers_[k], std::max(std::min(high, left + layer_thickness_) - std::max(low, left), 0.0) / (high - low));
  }
  return mean;
}

StressEnergyTensor Profile::compute_mean_tensor(double from, double to) const {
  const Moments mean = compute_mean_moments(from, to);
  return {mean.energy, mean.momentum, mean.stress};
}

// Returns the standard error of the mean of T^00 between `from` and `to`.
double Profile::compute_standard_error(double from, double to) const {
  return std::sqrt(compute_mean_moments(from, to).squared_energy * particle_weight_ * layer_thickness_ /
                   std::abs(to - from));
}

NumericTable Profile::to_columns() const {
  NumericTable profile{{"x", "density", "energy_density", "velocity", "t00", "t0x", "txx"}};
  for (std::size_t k = 0; k < layers_.size(); ++k) {
    const Moments& layer = layers_[k];
    const FluidState fluid = to_landau_frame({layer.energy, layer.momentum, layer.stress});
    profile.values.insert(profile.values.end(),
                          {layer_thickness_ * (static_cast<double>(k) + 0.5) - half_length_, layer.count,
                           fluid.energy_density, fluid.velocity, layer.energy, layer.momentum, layer.stress});
  }
  return profile;
}

void Profile::compare_with_exact(const RiemannSolution& exact, bool is_collisionless, SimulationResult& result) const {
  const double t = result.time;
  if (t == 0) return;
  if (t > half_length_) {
    result.notes.emplace_back("the waves have had time to reach the walls, so the exact solutions no longer hold");
    return;
  }
  const double xi_start = std::lerp(exact.get_tail_speed(), exact.get_shock_speed(), kPlateauInterval.low);
  const double xi_end = std::lerp(exact.get_tail_speed(), exact.get_shock_speed(), kPlateauInterval.high);
  const FluidState plateau = to_landau_frame(compute_mean_tensor(xi_start * t, xi_end * t));
  result.measured["plateau_pressure"] = plateau.energy_density / 3;
  result.measured["plateau_velocity"] = plateau.velocity;
  if (std::abs(xi_end - xi_start) * t < kMinPlateauLayerCount * layer_thickness_ ||
      !(compute_standard_error(xi_start * t, xi_end * t) < kMaxRelativeNoise * plateau.energy_density))
    result.notes.emplace_back("the plateau contains too few cells or particles to be measured accurately");
  if (is_collisionless) {
    const StressEnergyTensor central = compute_mean_tensor(-kCentralHalfWidth * t, kCentralHalfWidth * t);
    // The tensor is at most cubic in xi, so two Gauss points give its mean.
    const auto compute_exact_mean = [&](double from, double to) {
      const StressEnergyTensor a = exact.evaluate_free_streaming(std::lerp(from, to, 0.21132486540518713));
      const StressEnergyTensor b = exact.evaluate_free_streaming(std::lerp(to, from, 0.21132486540518713));
      return StressEnergyTensor{(a.energy + b.energy) / 2, (a.momentum + b.momentum) / 2, (a.stress + b.stress) / 2};
    };
    const FluidState free_streaming_plateau = to_landau_frame(compute_exact_mean(xi_start, xi_end));
    result.measured.insert({{"central_t00", central.energy}, {"central_t0x", central.momentum}});
    result.expected.insert({{"central_t00", compute_exact_mean(-kCentralHalfWidth, kCentralHalfWidth).energy},
                            {"central_t0x", compute_exact_mean(-kCentralHalfWidth, kCentralHalfWidth).momentum},
                            {"plateau_pressure", free_streaming_plateau.energy_density / 3},
                            {"plateau_velocity", free_streaming_plateau.velocity}});
    return;
  }
  const auto [energy, velocity] = exact.get_plateau();
  result.expected.insert(
      {{"plateau_pressure", energy / 3}, {"plateau_velocity", velocity}, {"shock_speed", exact.get_shock_speed()}});
  // The shock speed is that of a sharp shock with the same total momentum, integrated up to the light front.
  const double light_front = std::copysign(1.0, exact.get_shock_speed());
  const double momentum = 4.0 / 3 * energy * velocity / (1 - velocity * velocity);
  result.measured["shock_speed"] =
      xi_end + (light_front - xi_end) * compute_mean_tensor(xi_end * t, light_front * t).momentum / momentum;
  if (std::abs(light_front - xi_end) * compute_standard_error(xi_end * t, light_front * t) >
      kMaxRelativeNoise * std::abs(momentum)) {
    result.notes.emplace_back("the shock is too weak, relative to the statistical noise, for its speed to be measured");
    result.measured.erase("shock_speed");
  }
  if (result.measured.at("collisions_per_particle") < kMinFluidCollisionsPerParticle)
    result.notes.emplace_back(
        "the expected values are for an ideal fluid, but there are too few collisions per particle for that limit");
}

std::array<Panel, 2> Profile::make_panels(const std::optional<RiemannSolution>& exact, double time) const {
  const NumericTable profile = to_columns();
  std::vector<double> theory_x(kTheoryPointCount + 1);
  for (int k = 0; k <= kTheoryPointCount; ++k) theory_x[k] = half_length_ * (2.0 * k / kTheoryPointCount - 1);
  const auto make_profile_panel = [&](const char* title, const char* unit, const char* column,
                                      double FluidState::* member) {
    std::vector<Series> curves = {make_line_series(profile.get_column("x"), profile.get_column(column), 0, "measured")};
    if (exact && time <= half_length_) {
      const auto to_xi = [&](double x) { return x / std::max(time, 1e-300); };
      curves.push_back(make_theory_series(
          theory_x, [&](double x) { return exact->evaluate_ideal(to_xi(x)).*member; }, "ideal fluid"));
      curves.back().color = get_series_color(1);
      curves.push_back(make_theory_series(
          theory_x, [&](double x) { return to_landau_frame(exact->evaluate_free_streaming(to_xi(x))).*member; },
          "free streaming"));
    }
    return make_panel(title, {"x, fm", -half_length_, half_length_}, unit, std::move(curves));
  };
  return {make_profile_panel("Energy density", "GeV/fm³", "energy_density", &FluidState::energy_density),
          make_profile_panel("Velocity", "c", "velocity", &FluidState::velocity)};
}

}  // namespace orthant::dynamics
