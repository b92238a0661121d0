// Fills a combo box with the axes of a VisualizationData.
#pragma once

#include <QComboBox>

#include "orthant/visualization.hpp"

namespace orthant::gui {

// Fills `combo_box` with the axis names, omitting the two displayed axes if `exclude_plane_axes` is set. Each item's
// data is its axis index. Does nothing if the items are unchanged, and preserves the selection where possible.
inline void populate_axis_combo_box(QComboBox& combo_box, const VisualizationData& visualization,
                                    bool exclude_plane_axes) {
  QStringList names;
  QList<int> axes;
  for (int axis = 0; axis < std::ssize(visualization.variable_names); ++axis) {
    if (exclude_plane_axes && (axis == visualization.slice_spec.axes[0] || axis == visualization.slice_spec.axes[1]))
      continue;
    names << QString::fromStdString(visualization.variable_names[axis]);
    axes << axis;
  }
  bool is_unchanged = combo_box.count() == names.size();
  for (int k = 0; is_unchanged && k < combo_box.count(); ++k)
    is_unchanged = combo_box.itemText(k) == names[k] && combo_box.itemData(k) == axes[k];
  if (is_unchanged) return;
  const QString selected_text = combo_box.currentText();
  combo_box.clear();
  combo_box.setSizeAdjustPolicy(QComboBox::AdjustToContents);
  for (qsizetype k = 0; k < names.size(); ++k) combo_box.addItem(names[k], axes[k]);
  combo_box.setCurrentText(selected_text);
}

}  // namespace orthant::gui
