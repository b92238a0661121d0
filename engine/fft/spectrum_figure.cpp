#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "orthant/fft.hpp"
#include "visualization/plotting.hpp"

namespace orthant {
namespace {

constexpr int kSampleCount = 2048;
constexpr double kRelativeNoiseFloor =
    1e-17;  // Relative to the largest coefficient; smaller values are rounding noise.

}  // namespace

Figure make_spectrum_figure(const Result& result, int slice_axis, double fraction) {
  const VisualizationData& visualization = *result.visualization;
  const auto [low, high] = visualization.bounds;
  const double fixed_coordinate =
      slice_axis == 0 ? std::lerp(low.y, high.y, fraction) : std::lerp(low.x, high.x, fraction);
  HeatMap line =
      slice_axis == 0
          ? visualization.evaluate_heat_map({{low.x, fixed_coordinate}, {high.x, fixed_coordinate}}, kSampleCount, 1)
          : visualization.evaluate_heat_map({{fixed_coordinate, low.y}, {fixed_coordinate, high.y}}, 1, kSampleCount);
  if (slice_axis == 1) line = {{{low.y, 0}, {high.y, 1}}, line.height, 1, line.values, line.is_inside_limits};

  std::vector<std::complex<double>> coefficients(line.values.size());
  for (std::size_t k = 0; k < coefficients.size(); ++k)
    coefficients[k] = line.is_inside_limits[k] && std::isfinite(line.values[k]) ? line.values[k] / line.width : 0;
  Fft<double>({coefficients.size()}).forward(coefficients);
  const double max_magnitude = std::abs(std::ranges::max(coefficients, {}, [](auto c) { return std::abs(c); }));
  std::vector<Point> magnitudes;
  for (std::size_t k = 1; 2 * k < coefficients.size(); ++k)
    magnitudes.push_back(
        {static_cast<double>(k), std::max({std::abs(coefficients[k]), kRelativeNoiseFloor * max_magnitude, 1e-300})});

  const Curve curve = make_curve(line);
  const std::string title =
      visualization.is_one_dimensional()
          ? "The integrand"
          : fmt::format("At {} = {:.4g}", visualization.get_axis_name(visualization.slice_spec.axes[1 - slice_axis]),
                        fixed_coordinate);
  Panel line_panel{
      title,
      {visualization.get_axis_name(visualization.slice_spec.axes[slice_axis]), line.bounds.low.x, line.bounds.high.x},
      {format_unit_label(visualization.heat_map_label, result), curve.y_range.low, curve.y_range.high},
      {curve.line}};
  Panel spectrum_panel{"Fourier coefficients",
                       {"cycles along the line"},
                       {"magnitude"},
                       {{Series::Style::kLine, get_series_color(0), {magnitudes}}}};
  fit_logarithmic_axes(spectrum_panel);
  return {{{{std::move(line_panel)}}, {{std::move(spectrum_panel)}, 1.3}}};
}

}  // namespace orthant
