// A massless Boltzmann gas of gluons, in GeV and fm, and the two exact limits of its Riemann problem.
#pragma once

namespace orthant::dynamics {

constexpr double kHbarC = 0.19732698;  // GeV fm

// Returns the gluon number density n = 16 T^3 / pi^2.
double compute_thermal_density(double temperature);

// The components T^00, T^0x and T^xx.
struct StressEnergyTensor {
  double energy;
  double momentum;
  double stress;
};

// The state of a fluid in the Landau frame, in which the energy flux vanishes.
struct FluidState {
  double energy_density;
  double velocity;
};

FluidState to_landau_frame(const StressEnergyTensor& tensor);

// The solutions for two gases, initially at rest, that meet at x = 0. They depend only on xi = x / t.
class RiemannSolution {
 public:
  RiemannSolution(double left_pressure, double right_pressure);

  [[nodiscard]] FluidState evaluate_ideal(double xi) const;
  [[nodiscard]] StressEnergyTensor evaluate_free_streaming(double xi) const;

  // These getters describe the ideal-fluid solution. The plateau lies between the rarefaction's tail and the shock.
  [[nodiscard]] FluidState get_plateau() const { return {3 * plateau_pressure_, orientation_ * plateau_velocity_}; }
  [[nodiscard]] double get_shock_speed() const { return orientation_ * shock_speed_; }
  [[nodiscard]] double get_tail_speed() const { return orientation_ * tail_speed_; }

 private:
  double orientation_;  // -1 if the high pressure is on the right, which mirrors the solution; otherwise 1.
  double high_pressure_;
  double low_pressure_;
  double plateau_pressure_ = 0;
  double plateau_velocity_ = 0;
  double shock_speed_ = 0;
  double tail_speed_ = 0;
};

// Returns <E^2> relative to its equilibrium value at tau = n sigma t, for the initial energy distribution Gamma(4,
// 3T/4) (Bazow et al., 2016).
double compute_bkw_second_moment(double tau);

}  // namespace orthant::dynamics
