// The `corner` view: compares the distribution of |f| with the method's sample points, for each pair of axes.
#pragma once

#include "views/plot_view.hpp"

class QSpinBox;

namespace orthant::gui {

class CornerView : public PlotView {
  Q_OBJECT

 public:
  explicit CornerView(Session& session);

 protected:
  void refresh() override { plotted_visualization_.reset(); }
  void showFrame() override;
  void resizeEvent(QResizeEvent* event) override;

 private:
  QSpinBox* page_spin_box_;
  std::vector<AxisPair> displayed_pairs_;
  VisualizationPtr plotted_visualization_;
};

}  // namespace orthant::gui
