// The integrand on a cubic grid, normalized for the ray marcher.
#pragma once

#include <QMatrix4x4>
#include <memory>

#include "orthant/figure.hpp"

namespace orthant::gui {

struct VolumeField {
  int resolution = 0;
  std::vector<float> values;  // Divided by the top of `scale`. The first axis varies fastest.
  ColorScale scale;
  // Entry p is the level of the isosurface that encloses p percent of the integral of |f| over the grid.
  std::vector<float> iso_levels;
  std::array<QVector3D, 2> support;  // The corners of a box in [-1, 1]^3, outside which the values are negligible.

  // Returns the integrand in the cell that contains `point`, which is in [-1, 1]^3.
  [[nodiscard]] double getValue(QVector3D point) const;
};

// The colour scale ends below the largest values if those are rare, so that a pole does not hide the rest.
VolumeField make_volume_field(const VolumeGrid& grid, std::string label);

// All that determines a ray-marched image, except its size.
struct VolumeOptics {
  std::shared_ptr<const VolumeField> field;
  QMatrix4x4 transform;  // From the cube to clip coordinates.
  int enclosed_percent;  // By the isosurface; 0 hides it.
  float cut_height;      // From -1 to 1, where 1 hides the cutting plane.

  bool operator==(const VolumeOptics&) const = default;
};

}  // namespace orthant::gui
