// The cascade's box and initial particles, and their expected collision rate from the integrator.
#pragma once

#include "dynamics/cascade/gas.hpp"
#include "dynamics/cascade/theory.hpp"
#include "dynamics/system.hpp"

namespace orthant::dynamics {

struct GasInitialState {
  explicit GasInitialState(const ParameterValues& parameters);

  // Samples the particles of `gas`. Returns the expected collisions per unit of volume, time and cross section, or
  // nullopt if the integrator cannot compute them.
  std::optional<double> initialize_gas(Gas& gas, SimulationContext& context) const;

  [[nodiscard]] double get_volume() const { return 8 * box.half_extent.x * box.half_extent.y * box.half_extent.z; }
  [[nodiscard]] double get_mean_density() const { return (left_density + right_density) / 2; }

  double left_density;  // The number density of gluons at x < 0.
  double right_density;
  bool has_position_density;
  bool has_momentum_density;
  Box box{};
  double oversampling = 0;  // N_test, the number of test particles per gluon.
};

}  // namespace orthant::dynamics
