// Finds the integrand's modes by multistart maximization of each of its terms.
#pragma once

#include "analysis/mode_shape.hpp"
#include "analysis/variable_transform.hpp"

namespace orthant {

struct ModeSearchResult {
  std::vector<Mode> modes;        // In descending order of log_mass.
  double log_mass = -infinity();  // An approximate logarithm of the integral of |f|.
  bool is_incomplete = false;     // The search was still finding significant new modes when it ended.
  u64 evaluation_count = 0;

  void serialize(auto& archive) { archive("modes", modes)("log_mass", log_mass)("is_incomplete", is_incomplete); }
};

ModeSearchResult find_modes(const Domain& domain, Expr integrand, const TransformParameters& transform_parameters,
                            Random& random);

}  // namespace orthant
