// Points that are distributed like the absolute value of the integrand.
#pragma once

#include "diagnosis/box_integrand.hpp"
#include "primitives/point_sets.hpp"

namespace orthant {

// The median of a sample along one axis, and the standard deviation that its quartiles imply.
struct AxisSpread {
  double center;
  double scale;
};

std::vector<AxisSpread> measure_spreads(const Matrix& points);
// Draws `count` rows of `points` by systematic resampling, and returns them in random order. The result is empty if all
// `weights` are 0.
Matrix resample_points(const Matrix& points, std::span<const double> weights, std::size_t count, Random& random);

// The integrand of `problem` must be real. Returns `count` equally weighted points in the box, or none if no point was
// found at which the integrand is nonzero.
Matrix sample_mass(const Problem& problem, BoxIntegrand& integrand, std::size_t count, Random& random);

}  // namespace orthant
