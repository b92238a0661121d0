// The nodes that the enclosure check watches, and their samples in a box.
#pragma once

#include "analysis/enclosure_formula.hpp"
#include "analysis/sample_range.hpp"
#include "primitives/cpu/host_function.hpp"

namespace orthant {

// A node that can have narrow features.
struct WatchedNode {
  Expr node;
  std::size_t index;          // In the list of all nodes.
  unsigned axis_mask;         // A bit for each axis of the unit cube that the node depends on.
  bool is_gaussian;           // It is only arithmetic on polynomials and exponentials of quadratics.
  bool is_explained = false;  // The mode search has found its only peak or ridge.
};

// `nodes` are those of `formula`, in topological order.
std::vector<WatchedNode> list_watched_nodes(const ShearedFormula& formula, std::span<const Expr> nodes);
// Returns a program whose output 1 + k is watched[k]. `watched` must not be empty.
Program compile_watched_nodes(std::span<const WatchedNode> watched, int dimension);
// Sets `is_explained`. `mode_values` holds the outputs of that program at the centre of each mode.
void mark_explained_gaussians(std::span<WatchedNode> watched, const Matrix& mode_values, int dimension);

std::size_t count_box_samples(int dimension);
// Returns a regular grid in a box of the unit cube. `bounds` holds the centres, then the half-widths.
Matrix make_box_samples(std::span<const double> bounds);
// Returns the range of each node, given the program's outputs at make_box_samples(). Samples that differ only along
// axes that a node does not depend on count once.
std::vector<SampleRange> compute_sample_ranges(std::span<const WatchedNode> watched, const Matrix& values,
                                               int dimension);

}  // namespace orthant
