// Controls that select the slice or projection shared by all views.
#pragma once

#include <QWidget>

#include "shell/session.hpp"

class QCheckBox;
class QComboBox;
class QSlider;

namespace orthant::gui {

class AxesBar : public QWidget {
  Q_OBJECT

 public:
  explicit AxesBar(Session& session);

 private:
  QWidget* makeSliceControls();
  void refresh();
  // Applies `modify` to a copy of the session's SliceSpec and sets the result. Does nothing before the first snapshot.
  void updateSliceSpec(const std::function<void(SliceSpec&)>& modify);

  Session& session_;
  std::array<QComboBox*, 2> axis_combo_boxes_{};
  QCheckBox* unit_cube_check_box_;
  QComboBox* projection_combo_box_;
  QWidget* slice_controls_ = nullptr;
  QComboBox* fixed_axis_combo_box_;
  QSlider* slice_slider_;
};

}  // namespace orthant::gui
