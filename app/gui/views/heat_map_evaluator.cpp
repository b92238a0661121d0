#include "views/heat_map_evaluator.hpp"

#include <algorithm>
#include <cmath>

namespace orthant::gui {
namespace {

constexpr double kCoarsePassSeconds = 0.008;
constexpr double kRefinedPassSeconds = 0.5;
constexpr int kRefinementDelayMs =
    60;  // Delays the refined pass, since a new request would have to wait for it to finish.

}  // namespace

HeatMapEvaluator::HeatMapEvaluator() {
  refinement_timer_.setSingleShot(true);
  connect(&refinement_timer_, &QTimer::timeout, this, [this] { evaluate(kRefinedPassSeconds); });
}

void HeatMapEvaluator::submitRequest(Request request) {
  // A different formula may be far slower, so assume a high cost until a small pass has measured it.
  if (!request_.visualization || request.visualization->variable_names != request_.visualization->variable_names)
    seconds_per_pixel_ = std::max(seconds_per_pixel_, 1e-6);
  request_ = std::move(request);
  refinement_timer_.stop();
  evaluated_size_ = {};
  evaluate(kCoarsePassSeconds);
}

void HeatMapEvaluator::evaluate(double time_budget_seconds) {
  const double pixel_fraction =
      std::min(1.0, time_budget_seconds / (seconds_per_pixel_ * request_.size.width() * request_.size.height()));
  const QSize size =
      (request_.size * (request_.visualization->is_one_dimensional() ? pixel_fraction : std::sqrt(pixel_fraction)))
          .expandedTo({8, 8})
          .boundedTo(request_.size);
  if (size.width() <= evaluated_size_.width()) return;
  evaluated_size_ = size;
  const auto work = [request = request_, size] {
    QElapsedTimer elapsed_timer;
    elapsed_timer.start();
    Output output;
    const HeatMap& heat_map = output.heat_map =
        request.visualization->evaluate_heat_map(request.bounds, size.width(), size.height());
    output.job_id = request.job_id;
    if (request.visualization->is_one_dimensional()) output.curve = make_curve(heat_map);
    if (!request.visualization->is_one_dimensional())
      output.raster = colorize_heat_map(heat_map, request.is_logarithmic, request.label);
    output.seconds_per_pixel =
        1e-9 * static_cast<double>(elapsed_timer.nsecsElapsed()) / (size.width() * size.height());
    return output;
  };
  task_runner_.run(work, [this](const Output& output) {
    seconds_per_pixel_ = output.seconds_per_pixel;
    if (!task_runner_.isBusy() && evaluated_size_ != request_.size) refinement_timer_.start(kRefinementDelayMs);
    Q_EMIT ready(output);
  });
}

}  // namespace orthant::gui
