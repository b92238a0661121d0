// The plot of a one-dimensional integrand: its shaded area, its curve, and the method's intervals or points.
#pragma once

#include "rendering/slice_shapes.hpp"

namespace orthant::gui {

// Returns the layers, bottom first. `selected_nodes` are drawn on the curve.
std::vector<Shapes> make_curve_shapes(const SliceDrawing& drawing, const Curve& curve,
                                      std::span<const Point> selected_nodes, const QPalette& palette);

}  // namespace orthant::gui
