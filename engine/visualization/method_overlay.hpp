// Converts a frame of a run, in unit-cube coordinates, into regions, grid lines and points in the user's coordinates.
#pragma once

#include "visualization/frames.hpp"
#include "visualization/slice_scene.hpp"

namespace orthant {

// `frame` may be null. The function is thread-safe.
VisualizationData make_visualization(std::shared_ptr<const SliceScene> scene, std::shared_ptr<const Frame> frame);

}  // namespace orthant
