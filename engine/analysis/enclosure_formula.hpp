// The formula as the enclosure check sees it.
#pragma once

#include <map>

#include "analysis/variable_transform.hpp"

namespace orthant {

constexpr int kMaxUnwatchedDegree = 16;  // A polynomial of lower degree has no narrow features.

// Returns whether `node` calls a function that has no formula, such as a user's callable.
bool is_black_box_call(Expr node);

// Returns the polynomial degree of each node, or more than kMaxUnwatchedDegree for other functions.
std::map<NodeId, int> compute_degrees(std::span<const Expr> nodes);

// The integrands and the coordinates of a domain with each axis measured from its origin, so that a straightened ridge
// is parallel to the boxes here too.
struct ShearedFormula {
  std::vector<Expr> integrands;
  std::vector<Expr> coordinates;
  std::set<NodeId> unresolved_causes;
  std::set<NodeId> feature_nodes;  // The functions of one of Domain::feature_arguments alone.

  ShearedFormula(const Domain& domain, const VariableTransform& transform);
};

}  // namespace orthant
