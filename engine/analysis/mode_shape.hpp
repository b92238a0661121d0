// Measures the extent and shape of a mode of the integrand.
#pragma once

#include "analysis/mode_distribution.hpp"
#include "analysis/objective.hpp"
#include "primitives/random.hpp"

namespace orthant {

struct Mode {
  MixtureComponent component;  // Approximates the distribution of the mode's mass, in unconstrained coordinates.
  std::vector<double> position;
  std::vector<TailDistribution>
      tail_distributions;  // For each axis, the lightest distribution that covers the mode's tails.
  double max_log_density = 0;
  double log_mass = 0;
  bool is_non_decaying = false;    // The density does not decay in some direction.
  bool is_shoulder = false;        // A higher density occurs within the mode's width.
  bool is_low_prominence = false;  // The density barely exceeds that of the surroundings.
  int hit_count = 1;               // The number of local searches that converged to this mode.

  // Returns the root mean square, over the axes, of the distance from `position` to `point` in standard deviations.
  [[nodiscard]] double compute_distance(std::span<const double> point) const;
  void serialize(auto& archive) {
    archive("component", component)("position", position)("tail_distributions", tail_distributions)(
        "max_log_density", max_log_density)("log_mass", log_mass)("is_non_decaying", is_non_decaying)(
        "is_shoulder", is_shoulder)("is_low_prominence", is_low_prominence);
  }
};

Mode measure_mode(const Objective& objective, const LocalMaximum& maximum, Random& random);

}  // namespace orthant
