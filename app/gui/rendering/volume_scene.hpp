// The geometry that the `volume` view draws, inside the cube [-1, 1]^3.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>

#include "rendering/shapes.hpp"
#include "rendering/volume_field.hpp"
#include "shell/playback.hpp"

namespace orthant::gui {

// The part that does not change during playback.
struct VolumeScene {
  std::array<int, 3> variables{};  // The last index is -1 if the third axis shows the integrand's value.
  std::array<Axis, 3> axes;
  std::shared_ptr<const VolumeField> field;
  Shapes density;  // A surface or points, if there is no field.
  std::optional<ColorScale> scale;
  std::vector<QVector3D> peaks;

  // Returns the corners of `region`, clipped to the cube. With two variables, they are on the bottom face.
  [[nodiscard]] std::optional<std::array<QVector3D, 2>> mapRegion(const Region& region) const;
};

// The method's state in one frame.
struct VolumeOverlay {
  struct Box {
    std::array<QVector3D, 2> corners;
    QRgb color;
    std::uint32_t creation_step;
  };

  std::vector<Box> boxes;  // In order of increasing error.
  bool has_all_regions = true;
  std::vector<QVector3D> samples;
};

inline float to_cube_coordinate(const Axis& axis, double value) {
  return static_cast<float>(2 * axis.normalize_value(value) - 1);
}

inline bool is_in_cube(QVector3D point) {
  return std::max({std::abs(point.x()), std::abs(point.y()), std::abs(point.z())}) <= 1.001F;
}

// Appends the edges of the box with `corners` to `shapes`.
void add_box_edges(const std::array<QVector3D, 2>& corners, QRgb color, Shapes& shapes);

// `third_variable` is the index of a variable outside the displayed plane. With two variables, the third axis shows the
// integrand instead. Returns null if `result` has nothing to show in three dimensions.
std::shared_ptr<const VolumeScene> make_volume_scene(const Result& result, int third_variable);
VolumeOverlay make_volume_overlay(const VolumeScene& scene, const VisualizationData& visualization);

}  // namespace orthant::gui
