// The objective function of the mode search, in unconstrained coordinates, and its optimizer.
#pragma once

#include <functional>
#include <vector>

#include "primitives/cpu/host_function.hpp"

namespace orthant {

struct Objective {
  // Returns the log density at each row of the matrix, or -inf outside the support. Never returns NaN.
  std::function<std::vector<double>(const Matrix&)> evaluate_log_density;
  // For each axis: whether the coordinate is the untransformed user variable, which has no natural scale.
  std::vector<bool> is_unscaled;

  [[nodiscard]] int get_dimension() const { return static_cast<int>(is_unscaled.size()); }
};

struct LocalMaximum {
  std::vector<double> position;
  double log_density;
};

// Maximizes `objective` from each row of start_points by L-BFGS with finite differences. The searches advance together,
// so that each batch of points fills the SIMD units.
std::vector<LocalMaximum> maximize_multistart(const Objective& objective, const Matrix& start_points);

}  // namespace orthant
