#include "visualization/heat_map.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "primitives/cpu/host_function.hpp"

namespace orthant {
namespace {

constexpr int kMaxErrorMapResolution = 512;
constexpr double kVolumeCostBudget = 4e8;  // In units of Program::get_cost().
constexpr int kMinVolumeResolution = 12;

HeatMap make_zero_heat_map(const Bounds2D& bounds, int width, int height) {
  const auto cell_count = static_cast<std::size_t>(width) * height;
  return {bounds, width, height, std::vector<double>(cell_count), std::vector<bool>(cell_count, true)};
}

double get_cell_area(const HeatMap& heat_map) {
  return (heat_map.bounds.high.x - heat_map.bounds.low.x) / heat_map.width *
         (heat_map.bounds.high.y - heat_map.bounds.low.y) / heat_map.height;
}

Range clamp_with_margin(Range range, double low, double high) {
  const double margin = (high - low) / 8;
  return {std::clamp(range.low, low - margin, high + margin), std::clamp(range.high, low - margin, high + margin)};
}

// Returns the indices of the cells that `range` covers: at least one, so that a sub-pixel region still contributes its
// error.
Range get_cell_range(Range range, double low, double high, int cell_count) {
  const double first = std::floor((range.low - low) / (high - low) * cell_count + 0.5);
  const double end = std::floor((range.high - low) / (high - low) * cell_count + 0.5);
  if (end > first) return {first, end};
  const double center_cell = std::floor(((range.low + range.high) / 2 - low) / (high - low) * cell_count);
  return {center_cell, center_cell + 1};
}

}  // namespace

HeatMapFunction make_slice_heat_map_function(Program program, std::vector<double> base_point, std::array<int, 2> axes,
                                             bool uses_extended_float) {
  return [program = std::move(program), base_point = std::move(base_point), axes, uses_extended_float](
             const Bounds2D& bounds, int width, int height) {
    HeatMap heat_map{bounds, width, height, {}, {}};
    HostFunction function(program, uses_extended_float);
    Matrix row;
    for (int i = 0; i < width; ++i) row.append(base_point);
    for (int j = 0; j < height; ++j) {
      for (int i = 0; i < width; ++i) {
        row[i][axes[1]] = bounds.low.y + (bounds.high.y - bounds.low.y) * ((j + 0.5) / height);
        row[i][axes[0]] = bounds.low.x + (bounds.high.x - bounds.low.x) * ((i + 0.5) / width);
      }
      const Matrix values = function(row);
      for (int i = 0; i < width; ++i) {
        heat_map.values.push_back(values[i][0]);
        heat_map.is_inside_limits.push_back(values[i][1] > 0);
      }
    }
    return heat_map;
  };
}

decltype(VisualizationData::evaluate_volume) make_volume_function(Program program, std::vector<double> base_point,
                                                                  bool uses_extended_float) {
  return [program = std::move(program), base_point = std::move(base_point), uses_extended_float](
             std::array<int, 3> axes, const std::array<Range, 3>& ranges, int max_resolution) {
    const double cost = (program.get_cost() + program.input_count) * (uses_extended_float ? 60 : 1);
    const int resolution =
        std::min(std::max(static_cast<int>(std::cbrt(kVolumeCostBudget / cost)), kMinVolumeResolution), max_resolution);
    VolumeGrid grid{resolution, {}};
    std::vector<double> point = base_point;
    for (int k = 0; k < resolution; ++k) {
      point[axes[2]] = std::lerp(ranges[2].low, ranges[2].high, (k + 0.5) / resolution);
      const HeatMap layer = make_slice_heat_map_function(program, point, {axes[0], axes[1]}, uses_extended_float)(
          {{ranges[0].low, ranges[1].low}, {ranges[0].high, ranges[1].high}}, resolution, resolution);
      grid.values.insert(grid.values.end(), layer.values.begin(), layer.values.end());
    }
    return grid;
  };
}

// Each region adds its four corners to a difference array, whose two-dimensional prefix sums are the heat map.
HeatMapFunction make_error_heat_map_function(std::function<std::vector<Region>()> get_regions, std::array<int, 2> axes,
                                             Bounds2D domain_bounds) {
  return [get_regions = std::move(get_regions), axes, domain_bounds](const Bounds2D& bounds, int width, int height) {
    HeatMap heat_map =
        make_zero_heat_map(bounds, std::min(width, kMaxErrorMapResolution), std::min(height, kMaxErrorMapResolution));
    const std::size_t stride = heat_map.width + 1;
    std::vector<long double> differences(stride * (heat_map.height + 1));
    const auto get_difference = [&](double x, double y) -> long double& {
      return differences[static_cast<std::size_t>(std::clamp<double>(y, 0, heat_map.height)) * stride +
                         static_cast<std::size_t>(std::clamp<double>(x, 0, heat_map.width))];
    };
    for (const Region& region : get_regions()) {
      const Range x =
          get_cell_range(clamp_with_margin(region.ranges[axes[0]], domain_bounds.low.x, domain_bounds.high.x),
                         bounds.low.x, bounds.high.x, heat_map.width);
      const Range y =
          get_cell_range(clamp_with_margin(region.ranges[axes[1]], domain_bounds.low.y, domain_bounds.high.y),
                         bounds.low.y, bounds.high.y, heat_map.height);
      const double density =
          region.error * region.sampling_weight / ((x.high - x.low) * (y.high - y.low) * get_cell_area(heat_map));
      if (!(density > 0 && is_finite(density))) continue;
      get_difference(x.low, y.low) += density;
      get_difference(x.high, y.high) += density;
      get_difference(x.low, y.high) -= density;
      get_difference(x.high, y.low) -= density;
    }
    std::vector<long double> column_sums(heat_map.width);
    for (int j = 0; j < heat_map.height; ++j) {
      long double row_sum = 0;
      for (int i = 0; i < heat_map.width; ++i)
        heat_map.values[j * heat_map.width + i] =
            std::max(0.0, static_cast<double>(column_sums[i] += row_sum += differences[j * stride + i]));
    }
    return heat_map;
  };
}

HeatMapFunction make_weight_heat_map_function(std::function<WeightedSamples()> get_samples, std::array<int, 2> axes) {
  return [get_samples = std::move(get_samples), axes](const Bounds2D& bounds, int width, int height) {
    return compute_histogram(get_samples(), axes, bounds, std::min(width, height));
  };
}

HeatMap compute_histogram(const WeightedSamples& samples, std::array<int, 2> axes, const Bounds2D& bounds,
                          int max_cells_per_axis) {
  // The resolution is limited by the effective sample size.
  const double effective_sample_size =
      1 / std::inner_product(samples.normalized_weights.begin(), samples.normalized_weights.end(),
                             samples.normalized_weights.begin(), 1e-300);
  const int cells_per_axis =
      std::min(static_cast<int>(std::clamp(std::sqrt(effective_sample_size / 3), 9.0, 64.0)), max_cells_per_axis);
  HeatMap heat_map = make_zero_heat_map(bounds, cells_per_axis, cells_per_axis);
  for (std::size_t k = 0; k < samples.normalized_weights.size(); ++k) {
    const double i = (samples.at(k, axes[0]) - bounds.low.x) / (bounds.high.x - bounds.low.x) * cells_per_axis;
    const double j = (samples.at(k, axes[1]) - bounds.low.y) / (bounds.high.y - bounds.low.y) * cells_per_axis;
    if (i >= 0 && i < cells_per_axis && j >= 0 && j < cells_per_axis)
      heat_map.values[static_cast<int>(j) * cells_per_axis + static_cast<int>(i)] +=
          samples.normalized_weights[k] / get_cell_area(heat_map);
  }
  return heat_map;
}

}  // namespace orthant
