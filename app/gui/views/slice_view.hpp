// The common part of the `regions` and `grid` views: a canvas, its controls, and a caption that describes the plot.
#pragma once

#include "rendering/slice_canvas.hpp"
#include "views/view.hpp"

class QComboBox;

namespace orthant::gui {

class PlaneView : public View {
  Q_OBJECT

 public:
  PlaneView(Session& session, Overlay overlay);

  QImage image() override;
  [[nodiscard]] std::function<Figure()> figureFactory() const override {
    return canvases_.empty() ? nullptr : canvases_[0]->figureFactory();
  }
  [[nodiscard]] bool isIdle() const override { return std::ranges::all_of(canvases_, &PlaneCanvas::isIdle); }

 protected:
  void refresh() override {}
  void showFrame() override;

 private:
  [[nodiscard]] QString caption() const;

  Overlay overlay_;
  std::vector<PlaneCanvas*> canvases_;  // One for each Track, or none without OpenGL.
  QComboBox* color_mode_combo_box_ = nullptr;
};

}  // namespace orthant::gui
