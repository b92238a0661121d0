// Evaluates heat maps off the GUI thread in two passes: a coarse one that fits an interactive time budget, then a
// refined one.
#pragma once

#include <QSize>

#include "orthant/figure.hpp"
#include "shell/latest_task_runner.hpp"

namespace orthant::gui {

class HeatMapEvaluator : public QObject {
  Q_OBJECT

 public:
  struct Request {
    std::uint64_t job_id = 0;
    std::shared_ptr<const VisualizationData> visualization;
    Bounds2D bounds;
    QSize size;
    bool is_logarithmic = false;
    std::string label;
  };
  // Holds `raster`, or for a one-dimensional problem `curve` with its range.
  struct Output {
    std::uint64_t job_id = 0;
    HeatMap heat_map;
    Raster raster;
    Curve curve;
    double seconds_per_pixel = 0;
  };

  HeatMapEvaluator();

  void submitRequest(Request request);
  [[nodiscard]] bool isBusy() const { return task_runner_.isBusy() || refinement_timer_.isActive(); }

 Q_SIGNALS:
  void ready(const orthant::gui::HeatMapEvaluator::Output& output);

 private:
  void evaluate(double time_budget_seconds);

  Request request_;
  double seconds_per_pixel_ = 1e-6;
  QSize evaluated_size_;
  QTimer refinement_timer_;
  LatestTaskRunner task_runner_;
};

}  // namespace orthant::gui
