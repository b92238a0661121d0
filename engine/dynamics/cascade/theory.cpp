#include "dynamics/cascade/theory.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace orthant::dynamics {
namespace {

using std::numbers::inv_sqrt3;  // The speed of sound.
using std::numbers::sqrt3;

}  // namespace

double compute_thermal_density(double temperature) { return 16 * std::pow(temperature / kHbarC, 3) / (M_PI * M_PI); }

FluidState to_landau_frame(const StressEnergyTensor& tensor) {
  const auto [t00, t0x, txx] = tensor;
  const double energy = (t00 - txx + std::sqrt(std::max((t00 + txx) * (t00 + txx) - 4 * t0x * t0x, 0.0))) / 2;
  return {energy, energy + txx > 0 ? t0x / (energy + txx) : 0};
}

RiemannSolution::RiemannSolution(double left_pressure, double right_pressure)
    : orientation_(left_pressure >= right_pressure ? 1 : -1),
      high_pressure_(std::max(left_pressure, right_pressure)),
      low_pressure_(std::min(left_pressure, right_pressure)) {
  // Bisect for the plateau pressure at which the rarefaction and the shock give the same plateau velocity.
  double lower = low_pressure_;
  double upper = high_pressure_;
  for (int iteration = 0; iteration < 100; ++iteration) {
    const double p = plateau_pressure_ = std::sqrt(lower * upper);
    plateau_velocity_ = std::tanh(sqrt3 / 4 * std::log(high_pressure_ / p));
    (plateau_velocity_ > sqrt3 * (p - low_pressure_) / std::sqrt((3 * p + low_pressure_) * (p + 3 * low_pressure_))
         ? lower
         : upper) = p;
  }
  shock_speed_ = std::sqrt((3 * plateau_pressure_ + low_pressure_) / (3 * (plateau_pressure_ + 3 * low_pressure_)));
  tail_speed_ = (plateau_velocity_ - inv_sqrt3) / (1 - plateau_velocity_ * inv_sqrt3);
}

FluidState RiemannSolution::evaluate_ideal(double xi) const {
  xi *= orientation_;
  if (xi <= -inv_sqrt3) return {3 * high_pressure_, 0};
  if (xi >= shock_speed_) return {3 * low_pressure_, 0};
  if (xi >= tail_speed_) return get_plateau();
  const double v = (xi + inv_sqrt3) / (1 + xi * inv_sqrt3);
  return {3 * high_pressure_ * std::exp(-4 / sqrt3 * std::atanh(v)), orientation_ * v};
}

// A particle at `xi` came from the high-pressure side if its direction cosine exceeds `xi`.
StressEnergyTensor RiemannSolution::evaluate_free_streaming(double xi) const {
  xi = std::clamp(orientation_ * xi, -1.0, 1.0);
  return {3 * (high_pressure_ * (1 - xi) + low_pressure_ * (1 + xi)) / 2,
          orientation_ * 3 * (high_pressure_ - low_pressure_) * (1 - xi * xi) / 4,
          (high_pressure_ * (1 - xi * xi * xi) + low_pressure_ * (1 + xi * xi * xi)) / 2};
}

double compute_bkw_second_moment(double tau) {
  const double k = 1 - std::exp(-tau / 6) / 4;
  return k * (2 - k);
}

}  // namespace orthant::dynamics
