#include "visualization/mode_markers.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace orthant {
namespace {

constexpr std::size_t kMaxAnnotatedModeCount = 24;
constexpr int kMaxFullyRefinedDimension = 4;  // Above it, only the coordinates of the plane are refined.
constexpr double kMaxCompassIterationCount = 32;
constexpr double kCompassSearchCostBudget = 5e6;
constexpr double kMaxSliceDistance = 3;  // In standard deviations of the mode.

// Moves each row of `points` toward a local maximum of |f| along `axes`, by compass search with the initial `steps`.
void maximize_by_compass_search(HostFunction& function, double cost, std::span<const int> axes, Matrix steps,
                                Matrix& points) {
  const std::size_t stencil_size = 2 * axes.size() + 1;
  const double iteration_count =
      std::min(kMaxCompassIterationCount,
               kCompassSearchCostBudget / (cost * static_cast<double>(stencil_size * points.get_row_count())));
  Matrix stencils;
  for (int iteration = 1; iteration <= iteration_count; ++iteration) {
    stencils.clear();
    for (std::size_t k = 0; k < points.get_row_count(); ++k) {
      stencils.append(points[k]);
      for (const int axis : axes) {
        for (const int sign : {-1, 1}) stencils.append(points[k])[axis] += sign * steps[k][axis];
      }
    }
    const Matrix values = function(stencils);
    for (std::size_t k = 0; k < points.get_row_count(); ++k) {
      std::size_t best_row = k * stencil_size;
      for (std::size_t row = best_row + 1; row < (k + 1) * stencil_size; ++row) {
        if (std::abs(values[row][0]) > std::abs(values[best_row][0])) best_row = row;
      }
      std::ranges::copy(stencils[best_row], points[k].begin());
      for (double& step : steps[k]) step *= best_row == k * stencil_size ? 0.5 : 1;
    }
  }
}

}  // namespace

void add_mode_markers(const IntegrandAnalysis& analysis, const SliceProjector& product_projector,
                      const UserIntegrand& integrand, VisualizationData& visualization) {
  const SliceSpec& slice_spec = visualization.slice_spec;
  const int dimension = analysis.get_dimension();
  Matrix centers;
  Matrix offset_points;
  for (const UnitCubeMode& mode : analysis.get_unit_cube_modes()) {
    if (!analysis.is_reportable(mode) || centers.get_row_count() == kMaxAnnotatedModeCount) continue;
    centers.append(mode.center);
    const std::span<double> point = offset_points.append(mode.center);
    for (int i = 0; i < dimension; ++i) point[i] += std::copysign(std::min(mode.width[i], 0.25), 0.5 - point[i]);
  }
  if (centers.get_row_count() == 0) return;
  Matrix peaks = product_projector.map_points(centers);
  const Matrix mass_centers = peaks;
  Matrix widths = product_projector.map_points(offset_points);
  for (std::size_t k = 0; k < peaks.get_row_count(); ++k) {
    for (int i = 0; i < dimension; ++i) widths[k][i] = std::abs(widths[k][i] - peaks[k][i]);
  }
  if (!slice_spec.uses_unit_cube) {
    std::vector<int> axes(slice_spec.axes.begin(), slice_spec.axes.end());
    if (dimension <= kMaxFullyRefinedDimension) {
      axes.resize(dimension);
      std::iota(axes.begin(), axes.end(), 0);
    }
    HostFunction function(integrand.program, integrand.uses_extended_float);
    maximize_by_compass_search(function, integrand.program.get_cost() + dimension, axes, widths, peaks);
  }
  const std::vector<double>& slice_point = slice_spec.uses_unit_cube ? slice_spec.position : visualization.slice_point;
  for (std::size_t k = 0; k < peaks.get_row_count(); ++k) {
    visualization.modes.emplace_back(peaks[k].begin(), peaks[k].end());
    bool is_near_slice = true;
    for (int i = 0; i < dimension && !slice_spec.is_projected; ++i) {
      if (i != slice_spec.axes[0] && i != slice_spec.axes[1] &&
          std::abs(mass_centers[k][i] - slice_point[i]) > kMaxSliceDistance * widths[k][i])
        is_near_slice = false;
    }
    Point marker{peaks[k][slice_spec.axes[0]], peaks[k][slice_spec.axes[1]]};
    if (dimension == 1) marker.y = visualization.evaluate_heat_map({{marker.x, 0}, {marker.x, 1}}, 1, 1).values[0];
    if (is_near_slice) visualization.annotations.push_back({Annotation::Kind::kMode, {marker}});
  }
}

}  // namespace orthant
