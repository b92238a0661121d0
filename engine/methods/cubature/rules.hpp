// Cubature rules, computed from their defining conditions.
#pragma once

#include <memory>
#include <vector>

#include "primitives/backend.hpp"

namespace orthant {

// A quadrature rule on [-1, 1], with ascending nodes and weights that sum to 1.
struct LineRule {
  std::vector<double> nodes;
  std::vector<double> weights;
};

const LineRule& get_gauss_legendre_rule(int point_count);
// Returns the Kronrod extension of the Gauss rule with n = gauss_point_count points. It has 2n + 1 nodes.
LineRule make_gauss_kronrod_rule(int gauss_point_count);

// Returns a product of Gauss-Kronrod rules in up to three dimensions, and a fully symmetric rule above: of degree 9
// if `is_smooth`, and otherwise of degree 7. Each
// rule also has zero-weight probe nodes just inside the region's faces, which detect features between a face and the
// outermost nodes: a jump, a thin layer, or the tail of a peak in an adjacent region.
std::shared_ptr<const Rule> get_embedded_rule(int dimension, bool is_smooth = false);

}  // namespace orthant
