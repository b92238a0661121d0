// Smooths kinks and jumps by integrating piecewise along one variable inside each sample.
#pragma once

#include "transforms/transformed_integrand.hpp"

namespace orthant {

struct Preintegration {
  std::vector<Expr> weighted_integrands;  // They have the same integrals over the unit cube as the originals.
  std::vector<Expr> piece_ends;           // Where two of them meet, the result has a weaker kink.
  bool covers_all_loci;
};

// The zeros of `loci`, which are functions on the unit cube, are the kinks and jumps of `transformed`. Returns nullopt
// if none can be solved for a variable.
std::optional<Preintegration> preintegrate(const TransformedIntegrand& transformed, std::span<const Expr> loci);

}  // namespace orthant
