// The `spectrum` view: plots the integrand along a line in the plane, and its Fourier coefficients.
#pragma once

#include "views/plot_view.hpp"

class QComboBox;
class QSlider;

namespace orthant::gui {

class SpectrumView : public PlotView {
  Q_OBJECT

 public:
  explicit SpectrumView(Session& session);

 protected:
  void refresh() override;

 private:
  QComboBox* axis_combo_box_;
  QSlider* position_slider_;
};

}  // namespace orthant::gui
