// The initial regions of adaptive cubature.
#pragma once

#include <optional>
#include <vector>

#include "transforms/transform_set.hpp"

namespace orthant {

// Partitions the unit cube of the product transform at the split points of the analysis, and refines it wherever a mode
// or a ridge could fall between a rule's nodes. Returns the regions in the format of RegionList::bounds, or nullopt if
// more than max_region_count are needed.
std::optional<std::vector<double>> make_mode_partition(TransformSet& transforms, std::size_t max_region_count);

// Converts rows of centres and half-widths to the format of RegionList::bounds.
std::vector<double> flatten_boxes(const Matrix& boxes);

// Bisects the unit cube along each axis in turn, into at most max_region_count regions.
std::vector<double> make_uniform_partition(int dimension, std::size_t max_region_count);

}  // namespace orthant
