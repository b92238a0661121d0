// Finds the knots and narrow extrema of a long table that an integration rule must not miss.
#pragma once

#include <span>
#include <vector>

#include "expression/opaque_function.hpp"

namespace orthant {

constexpr std::size_t kMaxListedKnots = 200;

struct TableFeatures {
  std::vector<double> knots;
  std::vector<OpaqueFunction::NarrowExtremum> narrow_extrema;
};

// Lists the interior knots in Douglas-Peucker order: the next knot is the one furthest from the polyline through those
// already selected. The apexes and bases of narrow extrema therefore come first.
TableFeatures find_significant_knots(std::span<const double> x, std::span<const double> y);

}  // namespace orthant
