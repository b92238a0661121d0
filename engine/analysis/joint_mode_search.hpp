// Supports several integrands under one transform: chooses a unit for each, and merges their modes.
#pragma once

#include "analysis/mode_search.hpp"

namespace orthant {

struct JointModeSearchResult {
  ModeSearchResult search;  // Masses and densities are scaled as if every output had the magnitude of the first.
  std::vector<double>
      log2_units;  // The units that achieve this scaling and keep the squared values within the range of doubles.
};

JointModeSearchResult find_joint_modes(const Model& model, const Domain& domain,
                                       const TransformParameters& transform_parameters, Random& random);

// Returns integrand / 2^log2_unit. A unit outside the range of doubles is folded into the integrand's exponential
// factors, if it has any.
Expr scale_to_unit(Expr integrand, double log2_unit);

}  // namespace orthant
