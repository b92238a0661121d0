// Displays the state of a simulation: a field, a slice of a field, or particles in 3D.
#pragma once

#include <QWidget>

#include "orthant/simulate.hpp"

class QComboBox;
class QSlider;
class QStackedWidget;

namespace orthant::gui {

class FieldCanvas;
class VolumeCanvas;

class SimulationViewport : public QWidget {
  Q_OBJECT

 public:
  SimulationViewport();

  void showResult(const SimulationResult& result);
  [[nodiscard]] FieldSlice slice() const;
  // Returns a null image if OpenGL is unavailable.
  [[nodiscard]] QImage image() const;

 Q_SIGNALS:
  void sliceMoved();

 private:
  QStackedWidget* pages_;
  FieldCanvas* field_canvas_ = nullptr;
  VolumeCanvas* particle_canvas_ = nullptr;
  QWidget* slice_controls_;
  QComboBox* axis_combo_box_;
  QSlider* position_slider_;
};

}  // namespace orthant::gui
