// An importance-sampling transform fitted to the integrand's modes: a mixture of correlated components in the
// unconstrained coordinates.
#pragma once

#include <vector>

#include "analysis/mode_distribution.hpp"
#include "analysis/variable_transform.hpp"

namespace orthant {

struct Mixture {
  std::vector<MixtureComponent> components;  // The weights sum to 1.
  std::vector<TailDistribution> tail_distributions;

  void serialize(auto& archive) { archive("components", components)("tail_distributions", tail_distributions); }
};

struct MixtureTransform {
  VariableTransform transform;  // Its `weighted_integrands` are divided by the mixture's density.
  std::vector<Expr> y;
};

// Returns, for each ordered pair of components, about the probability that the first draws a sample within the second.
std::vector<double> list_tail_overlaps(const Mixture& mixture);

// The first input also selects the component: its range is partitioned in proportion to the weights.
MixtureTransform make_mixture_transform(const Domain& domain, const TransformParameters& parameters,
                                        const Mixture& mixture);

}  // namespace orthant
