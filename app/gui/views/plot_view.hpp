// The base class of views that display a single Figure.
#pragma once

#include "rendering/figure_plot.hpp"
#include "shell/latest_task_runner.hpp"
#include "views/view.hpp"

namespace orthant::gui {

class PlotView : public View {
 public:
  explicit PlotView(Session& session) : View(session) { plot_->setMinimumSize(280, 200); }

  QImage image() override { return plot_->image(); }
  [[nodiscard]] std::function<Figure()> figureFactory() const override {
    return [figure = plot_->figure()] { return figure; };
  }
  [[nodiscard]] bool isIdle() const override { return !task_runner_.isBusy(); }

 protected:
  [[nodiscard]] FigurePlot* plot() const { return plot_; }
  [[nodiscard]] LatestTaskRunner& taskRunner() { return task_runner_; }

 private:
  FigurePlot* plot_ = new FigurePlot;  // The subclass adds this widget to its layout.
  LatestTaskRunner task_runner_{4};
};

}  // namespace orthant::gui
