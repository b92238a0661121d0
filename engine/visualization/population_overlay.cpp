#include "visualization/population_overlay.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/sample_statistics.hpp"

namespace orthant {
namespace {

constexpr int kEllipseSegmentCount = 32;

std::vector<Point> make_ellipse(const Matrix& points, const std::array<int, 2>& axes) {
  const auto compute_mean = [&](const auto& get_value) {
    double sum = 0;
    for (std::size_t row = 0; row < points.get_row_count(); ++row)
      sum += get_value(points[row][axes[0]], points[row][axes[1]]);
    return sum / static_cast<double>(points.get_row_count());
  };
  const Point center{compute_mean([](double x, double) { return x; }),
                     compute_mean([](double, double y) { return y; })};
  const double width = std::sqrt(compute_mean([&](double x, double) { return op::square(x - center.x); }));
  const double shear = compute_mean([&](double x, double y) { return (x - center.x) * (y - center.y); }) / width;
  const double height = std::sqrt(
      std::max(compute_mean([&](double, double y) { return op::square(y - center.y); }) - shear * shear, 0.0));
  std::vector<Point> ellipse;
  for (int k = 0; k <= kEllipseSegmentCount && is_finite(shear + height); ++k) {
    const double angle = 2 * M_PI * k / kEllipseSegmentCount;
    ellipse.push_back(
        {center.x + 2 * width * std::cos(angle), center.y + 2 * (shear * std::cos(angle) + height * std::sin(angle))});
  }
  return ellipse;
}

}  // namespace

void add_population(const Population& population, VisualizationData& visualization) {
  const std::vector<double>& weights = population.weights;
  if (std::ranges::adjacent_find(weights, std::not_equal_to()) != weights.end())
    visualization.population_summary += fmt::format(", with an effective sample size of {:.0f} of {}",
                                                    compute_effective_sample_size(weights), weights.size());
  if (visualization.slice_spec.uses_unit_cube) return;
  const std::array<int, 2>& axes = visualization.slice_spec.axes;
  const bool is_one_dimensional = visualization.is_one_dimensional();
  for (std::size_t row = 0; row < population.points.get_row_count(); ++row) {
    const Point point{population.points[row][axes[0]], is_one_dimensional ? 0.02 : population.points[row][axes[1]]};
    if (is_finite(point.x + point.y)) visualization.samples.push_back(point);
  }
  for (const Matrix& points : population.component_points) {
    if (!is_one_dimensional) visualization.grid_lines.push_back(make_ellipse(points, axes));
  }
}

}  // namespace orthant
