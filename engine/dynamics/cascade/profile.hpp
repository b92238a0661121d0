// The profile of the cascade along x, and its comparison with the exact solutions.
#pragma once

#include "dynamics/cascade/initial_state.hpp"

namespace orthant::dynamics {

class Profile {
 public:
  // Each element of `layers` holds sums over the test particles of one layer.
  Profile(const GasInitialState& initial_state, std::vector<Moments> layers);

  [[nodiscard]] NumericTable to_columns() const;
  // Adds measured and expected values to `result`: for the plateau and the shock or, if `is_collisionless`, for the
  // plateau and the central region. Adds only a note once the waves can have reached the walls.
  void compare_with_exact(const RiemannSolution& exact, bool is_collisionless, SimulationResult& result) const;
  // Returns the panels of the energy density and the velocity.
  [[nodiscard]] std::array<Panel, 2> make_panels(const std::optional<RiemannSolution>& exact, double time) const;

 private:
  [[nodiscard]] Moments compute_mean_moments(double from, double to) const;
  [[nodiscard]] StressEnergyTensor compute_mean_tensor(double from, double to) const;
  [[nodiscard]] double compute_standard_error(double from, double to) const;

  double half_length_;
  double layer_thickness_;
  double particle_weight_;       // The contribution of one test particle to the density of a layer.
  std::vector<Moments> layers_;  // Scaled by particle_weight_, so they are densities.
};

}  // namespace orthant::dynamics
