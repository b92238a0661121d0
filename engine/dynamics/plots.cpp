#include "dynamics/plots.hpp"

#include <algorithm>
#include <cmath>

namespace orthant::dynamics {

Series make_line_series(const std::vector<double>& x, const std::vector<double>& y, std::size_t color_index,
                        std::string name, Series::Style style) {
  std::vector<Point> path;
  for (std::size_t k = 0; k < x.size(); ++k) {
    if (std::isfinite(y[k])) path.push_back({x[k], y[k]});
  }
  return {style, get_series_color(color_index), {std::move(path)}, std::move(name)};
}

Series make_theory_series(const std::vector<double>& x, const std::function<double(double)>& f, std::string name) {
  std::vector<double> y(x.size());
  std::ranges::transform(x, y.begin(), f);
  Series dashed_series = make_line_series(x, y, 0, std::move(name), Series::Style::kDashed);
  dashed_series.color = kGray;
  return dashed_series;
}

Panel make_panel(std::string title, Axis x_axis, std::string y_label, std::vector<Series> curves) {
  Range y_range{INFINITY, -INFINITY};
  for (const Series& series : curves) {
    for (const Point point : series.paths.front())
      y_range = {std::min(y_range.low, point.y), std::max(y_range.high, point.y)};
  }
  if (y_range.low > y_range.high) y_range = {0, 1};
  const double margin = std::max({0.06 * (y_range.high - y_range.low), 1e-3 * std::abs(y_range.high), 1e-16});
  return {std::move(title),
          std::move(x_axis),
          {std::move(y_label), y_range.low - margin, y_range.high + margin},
          std::move(curves)};
}

Axis make_time_axis(const SimulationResult& result, double dt, std::string label) {
  return {std::move(label), 0, dt * static_cast<double>(std::max<std::uint64_t>(result.total_step_count, 1))};
}

std::vector<double> compute_drifts(std::vector<double> values, std::optional<double> scale) {
  const double first = values.front();
  const double abs_scale = std::abs(scale.value_or(first));
  for (double& value : values) value = (value - first) / (abs_scale > 0 ? abs_scale : 1);
  return values;
}

}  // namespace orthant::dynamics
