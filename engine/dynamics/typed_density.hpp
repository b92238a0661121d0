// A density given by a user's formula, which the integrator can integrate and sample.
#pragma once

#include "dynamics/system.hpp"
#include "expression/program.hpp"

namespace orthant::dynamics {

// Both tolerances are relative to max(|value|, scale).
struct Accuracy {
  double target_tolerance;
  double acceptance_tolerance;
};

constexpr Accuracy kHighAccuracy = {1e-10, 1e-4};
constexpr Accuracy kLowAccuracy = {3e-4, 1e-2};

// Integrates `problem` with a small, fixed evaluation budget. Returns nullopt if the result is unreliable or its error
// exceeds `accuracy.acceptance_tolerance`.
std::optional<double> compute_expected_value(Problem problem, const SimulationContext& context, Accuracy accuracy,
                                             double scale = 0);

// Errors are thrown as InputError and name the setting.
class UserDensity {
 public:
  // Each element of `ranges` declares a variable, as in "x = 0:1".
  UserDensity(const SimulationContext& context, std::string setting_name, std::vector<std::string> ranges);

  // Returns the compiled density, whose inputs are the variables.
  [[nodiscard]] const Program& get_program() const { return program_; }
  // Returns the integral of `integrand` over the ranges. In `integrand`, `density_` is the density at the current
  // point, and `density_at(a, b, c)` is the density at (a, b, c).
  [[nodiscard]] Problem make_integral(std::string integrand) const;
  // Draws `count` independent three-dimensional points with the event generator.
  [[nodiscard]] std::vector<Vec3> sample_points(std::size_t count, u64 seed) const;

 private:
  [[nodiscard]] std::vector<std::string> get_variable_names() const;

  const SimulationContext& context_;
  std::string setting_name_;
  Problem problem_;
  Program program_;
};

}  // namespace orthant::dynamics
