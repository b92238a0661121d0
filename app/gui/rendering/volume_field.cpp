#include "rendering/volume_field.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace orthant::gui {
namespace {

constexpr int kSaturatedPercent = 5;  // Of the integral of |f|, which may lie above the colour scale.
constexpr float kNegligibleLevel = 0.004F;

// Returns, for each percentage, the absolute value above which that part of the sum of |values| lies. A level lies
// between two distinct values, so that an isosurface never runs along a plateau.
std::vector<double> compute_enclosing_levels(std::vector<double> abs_values) {
  std::erase(abs_values, 0.0);
  std::ranges::sort(abs_values, std::greater());
  abs_values.push_back(0);
  const double total = std::reduce(abs_values.begin(), abs_values.end());
  std::vector<double> levels;
  double enclosed_sum = 0;
  auto next = abs_values.begin();
  for (int percent = 0; percent <= 100; ++percent) {
    for (; next + 1 < abs_values.end() && enclosed_sum + *next < total * percent / 100; ++next) enclosed_sum += *next;
    const auto lower = std::upper_bound(next, abs_values.end() - 1, *next * (1 - 1e-9), std::greater());
    levels.push_back((*next + *lower) / 2);
  }
  return levels;
}

}  // namespace

double VolumeField::getValue(QVector3D point) const {
  std::size_t index = 0;
  for (int axis = 2; axis >= 0; --axis)
    index = index * resolution + std::clamp(static_cast<int>((point[axis] + 1) / 2 * resolution), 0, resolution - 1);
  return values[index] * scale.get_axis().high;
}

VolumeField make_volume_field(const VolumeGrid& grid, std::string label) {
  std::vector<double> abs_values;
  for (const double value : grid.values) abs_values.push_back(std::isfinite(value) ? std::abs(value) : 0);
  const std::vector<double> levels = compute_enclosing_levels(abs_values);
  const double top = std::max(std::min(std::ranges::max(abs_values), 2 * levels[kSaturatedPercent]), 1e-300);
  const ColorScale::Colormap colormap = select_colormap(grid.values);
  const bool is_negative =
      colormap != ColorScale::Colormap::kDiverging && std::reduce(grid.values.begin(), grid.values.end()) < 0;
  VolumeField field{grid.resolution,
                    {},
                    {colormap, std::array{0.0, top}, false, is_negative ? "|" + label + "|" : std::move(label)},
                    {},
                    {QVector3D(1, 1, 1), QVector3D(-1, -1, -1)}};
  for (const double level : levels) field.iso_levels.push_back(static_cast<float>(std::min(level / top, 0.99)));
  const float cell_size = 2.0F / static_cast<float>(grid.resolution);
  for (std::size_t k = 0; k < grid.values.size(); ++k) {
    const double value = is_negative ? abs_values[k] : std::copysign(abs_values[k], grid.values[k]);
    field.values.push_back(static_cast<float>(std::clamp(value / top, -1e30, 1e30)));
    std::size_t index = k;
    for (int axis = 0; axis < 3 && std::abs(field.values.back()) > kNegligibleLevel; ++axis, index /= grid.resolution) {
      const float center = (static_cast<float>(index % grid.resolution) + 0.5F) * cell_size - 1;
      field.support[0][axis] = std::min(field.support[0][axis], std::max(center - 2 * cell_size, -1.0F));
      field.support[1][axis] = std::max(field.support[1][axis], std::min(center + 2 * cell_size, 1.0F));
    }
  }
  return field;
}

}  // namespace orthant::gui
