// Enumeration of the outer points of a product rule.
#pragma once

#include "kernels/portable.h"

namespace orthant {

// Calls set_coordinate(axis, coordinate) for each outer axis of point `index`, and returns the weight of the point.
// `nodes` and `weights` hold the concatenated rules of the axes, `total_node_count` entries each. The last axis varies
// fastest.
template <class Setter>
ORTHANT_KERNEL double compute_outer_point(u32 index, int axis_count, const u32* node_counts, const double* nodes,
                                          const double* weights, u32 total_node_count, const Setter& set_coordinate) {
  double weight = 1;
  ORTHANT_UNROLL
  for (int axis = axis_count - 1; axis >= 0; --axis) {
    total_node_count -= node_counts[axis];
    const u32 node = total_node_count + index % node_counts[axis];
    index /= node_counts[axis];
    set_coordinate(axis, nodes[node]);
    weight *= weights[node];
  }
  return weight;
}

}  // namespace orthant
