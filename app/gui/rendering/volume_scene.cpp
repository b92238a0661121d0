#include "rendering/volume_scene.hpp"

#include <QColor>
#include <algorithm>
#include <cmath>

namespace orthant::gui {
namespace {

constexpr std::size_t kMaxBoxCount = 160;
constexpr std::size_t kMaxRectangleCount = 1400;
constexpr std::size_t kVolumeSampleCount = 1024;
constexpr double kDensityPointCount = 6000;
constexpr int kSurfaceResolution = 80;
constexpr int kMaxVolumeResolution = 80;
constexpr QRgb kBoxColor = 0xf0f3fa;

void add_surface(const Result& result, VolumeScene& scene) {
  const VisualizationData& visualization = *result.visualization;
  const HeatMap heat_map =
      visualization.evaluate_heat_map(visualization.bounds, kSurfaceResolution, kSurfaceResolution);
  const Raster raster = colorize_heat_map(heat_map, false, format_unit_label(visualization.heat_map_label, result));
  scene.axes[2] = raster.scale.get_axis();
  // The axis extends below the surface, so that the regions on the bottom face remain visible.
  scene.axes[2].low -= 0.25 * (scene.axes[2].high - scene.axes[2].low);
  for (int j = 0; j + 1 < kSurfaceResolution; ++j) {
    for (int i = 0; i + 1 < kSurfaceResolution; ++i) {
      std::vector<Vertex> corners;
      for (const auto& [x, y] : {std::pair(i, j), {i + 1, j}, {i + 1, j + 1}, {i, j + 1}}) {
        const int k = y * kSurfaceResolution + x;
        if (heat_map.is_inside_limits[k] && std::isfinite(heat_map.values[k]))
          corners.push_back({{(2.0F * x + 1) / kSurfaceResolution - 1, (2.0F * y + 1) / kSurfaceResolution - 1,
                              to_cube_coordinate(scene.axes[2], heat_map.values[k])},
                             raster.pixels[k]});
      }
      if (corners.size() < 4) continue;
      const QVector3D normal = QVector3D::normal(corners[0].position, corners[1].position, corners[3].position);
      const int brightness_percent = 100 + static_cast<int>(55 * QVector3D::dotProduct(normal, {-0.5F, -0.6F, 0.2F}));
      for (const int k : {0, 1, 2, 0, 2, 3})
        scene.density.triangles.push_back(
            {corners[k].position, QColor(corners[k].color).lighter(brightness_percent).rgba()});
    }
  }
}

// Selects points by systematic resampling of the normalized weights. A point's opacity increases with its multiplicity.
void add_density_points(const WeightedSamples& samples, VolumeScene& scene) {
  double accumulated_weight = 0;
  for (std::size_t k = 0; k < samples.normalized_weights.size(); ++k) {
    const double multiplicity = std::floor(accumulated_weight += samples.normalized_weights[k] * kDensityPointCount);
    accumulated_weight -= multiplicity;
    QVector3D point;
    for (int axis_index = 0; axis_index < 3; ++axis_index)
      point[axis_index] = to_cube_coordinate(scene.axes[axis_index], samples.at(k, scene.variables[axis_index]));
    if (multiplicity > 0 && is_in_cube(point))
      scene.density.points.push_back(
          {point, apply_opacity(0xff9a55, static_cast<unsigned>(std::min(110 * multiplicity, 255.0)))});
  }
}

// Returns whether `region` intersects the slice in the variables that `scene` does not show.
bool intersects_slice(const Region& region, const VolumeScene& scene, const VisualizationData& visualization) {
  const SliceSpec& slice_spec = visualization.slice_spec;
  const std::vector<double>& point = slice_spec.uses_unit_cube ? slice_spec.position : visualization.slice_point;
  for (int axis = 0; axis < std::ssize(point) && !slice_spec.is_projected; ++axis) {
    const auto [low, high] = region.ranges[axis];
    const double margin = std::isfinite(high - low) ? 1e-9 * (high - low) : 0;
    if (std::ranges::count(scene.variables, axis) == 0 &&
        !(point[axis] >= low - margin && point[axis] <= high + margin))
      return false;
  }
  return true;
}

QVector3D map_to_cube(const VolumeScene& scene, const double* coordinates) {
  QVector3D point(0, 0, -1);
  for (int axis_index = 0; axis_index < 3 && scene.variables[axis_index] >= 0; ++axis_index)
    point[axis_index] = to_cube_coordinate(scene.axes[axis_index], coordinates[scene.variables[axis_index]]);
  return point;
}

}  // namespace

std::optional<std::array<QVector3D, 2>> VolumeScene::mapRegion(const Region& region) const {
  std::array<QVector3D, 2> corners = {QVector3D(0, 0, -1), QVector3D(0, 0, -1)};
  for (int axis_index = 0; axis_index < 3 && variables[axis_index] >= 0; ++axis_index) {
    if (variables[axis_index] >= std::ssize(region.ranges)) return std::nullopt;
    const auto [low, high] = region.ranges[variables[axis_index]];
    corners[0][axis_index] = std::max(to_cube_coordinate(axes[axis_index], low), -1.0F);
    corners[1][axis_index] = std::min(to_cube_coordinate(axes[axis_index], high), 1.0F);
    if (!(corners[0][axis_index] <= corners[1][axis_index])) return std::nullopt;
  }
  return corners;
}

void add_box_edges(const std::array<QVector3D, 2>& corners, QRgb color, Shapes& shapes) {
  const int axis_count = corners[0].z() == corners[1].z() ? 2 : 3;
  const auto get_corner = [&](int bits) {
    return QVector3D(corners[bits & 1].x(), corners[bits >> 1 & 1].y(), corners[bits >> 2].z());
  };
  for (int bits = 0; bits < 1 << axis_count; ++bits) {
    for (int axis_index = 0; axis_index < axis_count; ++axis_index) {
      if ((bits >> axis_index & 1) == 0) shapes.addLine(get_corner(bits), get_corner(bits | 1 << axis_index), color);
    }
  }
}

std::shared_ptr<const VolumeScene> make_volume_scene(const Result& result, int third_variable) {
  const VisualizationData& visualization = *result.visualization;
  const std::size_t dimension = visualization.variable_names.size();
  if (dimension < 2 || (dimension > 2 && !visualization.get_weighted_samples)) return nullptr;
  const auto [first_variable, second_variable] = visualization.slice_spec.axes;
  const auto scene = std::make_shared<VolumeScene>();
  scene->variables = {first_variable, second_variable, dimension == 2 ? -1 : third_variable};
  if (dimension == 2) {
    const auto [low, high] = visualization.bounds;
    scene->axes = {Axis{visualization.get_axis_name(first_variable), low.x, high.x},
                   Axis{visualization.get_axis_name(second_variable), low.y, high.y}, Axis{}};
    add_surface(result, *scene);
    return scene;
  }
  const WeightedSamples samples = visualization.get_weighted_samples();
  std::array<Range, 3> ranges;
  for (int axis_index = 0; axis_index < 3; ++axis_index) {
    const int variable = scene->variables[axis_index];
    ranges[axis_index] = samples.ranges[variable];
    scene->axes[axis_index] = {visualization.get_axis_name(variable), ranges[axis_index].low, ranges[axis_index].high};
  }
  if (visualization.slice_spec.is_projected && dimension > 3) {
    add_density_points(samples, *scene);
  } else {
    scene->field = std::make_shared<const VolumeField>(make_volume_field(
        visualization.evaluate_volume(scene->variables, ranges, kMaxVolumeResolution),
        format_unit_label(visualization.slice_spec.uses_unit_cube ? "integrand × Jacobian" : "integrand", result)));
    scene->scale = scene->field->scale;
  }
  for (const std::vector<double>& peak : visualization.modes) {
    if (is_in_cube(map_to_cube(*scene, peak.data()))) scene->peaks.push_back(map_to_cube(*scene, peak.data()));
  }
  return scene;
}

VolumeOverlay make_volume_overlay(const VolumeScene& scene, const VisualizationData& visualization) {
  VolumeOverlay overlay;
  if (visualization.kind == VisualizationData::Kind::kNone) return overlay;
  if (visualization.kind != VisualizationData::Kind::kRegions) {
    const std::vector<double> coordinates = visualization.get_sample_coordinates(kVolumeSampleCount);
    for (std::size_t k = 0; k < coordinates.size(); k += visualization.variable_names.size()) {
      if (is_in_cube(map_to_cube(scene, &coordinates[k])))
        overlay.samples.push_back(map_to_cube(scene, &coordinates[k]));
    }
    return overlay;
  }
  std::vector<Region> regions = visualization.get_regions();
  std::erase_if(regions, [&](const Region& region) { return !intersects_slice(region, scene, visualization); });
  std::ranges::sort(regions, std::greater(), &Region::error);
  const std::size_t max_count = scene.variables[2] < 0 ? kMaxRectangleCount : kMaxBoxCount;
  overlay.has_all_regions = regions.size() <= max_count;
  regions.resize(std::min(regions.size(), max_count));
  for (std::size_t rank = regions.size(); rank-- > 0;) {
    const auto opacity =
        static_cast<unsigned>(150 - 115 * std::sqrt(static_cast<double>(rank) / static_cast<double>(max_count)));
    if (const auto corners = scene.mapRegion(regions[rank]))
      overlay.boxes.push_back({*corners, apply_opacity(kBoxColor, opacity), regions[rank].creation_step});
  }
  return overlay;
}

}  // namespace orthant::gui
