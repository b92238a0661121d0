// Factories for the three kinds of heat map, and for volumes.
#pragma once

#include "expression/program.hpp"
#include "orthant/visualization.hpp"

namespace orthant {

using HeatMapFunction = std::function<HeatMap(const Bounds2D&, int, int)>;

// Evaluates `program` over the two `axes`, with the other coordinates fixed at `base_point`. The second output of
// `program` is positive inside the limits.
HeatMapFunction make_slice_heat_map_function(Program program, std::vector<double> base_point, std::array<int, 2> axes,
                                             bool uses_extended_float);
// The same over three axes.
decltype(VisualizationData::evaluate_volume) make_volume_function(Program program, std::vector<double> base_point,
                                                                  bool uses_extended_float);
// Gives the regions' error per unit area, summed over the other axes. A region that extends far outside `domain_bounds`
// is clipped just beyond them, since the transforms put its nodes on the near side.
HeatMapFunction make_error_heat_map_function(std::function<std::vector<Region>()> get_regions, std::array<int, 2> axes,
                                             Bounds2D domain_bounds);
// Gives the fraction of the integral of |f| per unit area, summed over the other axes.
HeatMapFunction make_weight_heat_map_function(std::function<WeightedSamples()> get_samples, std::array<int, 2> axes);

}  // namespace orthant
