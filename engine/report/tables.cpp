// CSV exports of the history, histograms, events, regions and grid.
#include <fmt/format.h>

#include <cmath>

#include "orthant/report.hpp"
#include "report/json_writer.hpp"

namespace orthant {
namespace {

// Converts values from the run's scaled unit. For an integral outside the range of a double, they stay in that unit,
// and a final column `log_unit` gives its logarithm.
class UnitColumn {
 public:
  explicit UnitColumn(const Result& result)
      : log_unit_(result.log_abs_value ? result.log_unit : 0),
        exponent_(result.log_abs_value ? 0 : static_cast<int>(std::lround(result.log_unit / M_LN2))) {}

  [[nodiscard]] double operator()(double value) const { return std::ldexp(value, exponent_); }
  [[nodiscard]] std::string format_header(Json names) const {
    if (log_unit_ != 0) names.push_back("log_unit");
    return format_csv_line(names);
  }
  [[nodiscard]] std::string format_line(Json cells) const {
    if (log_unit_ != 0) cells.push_back(log_unit_);
    return format_csv_line(cells);
  }

 private:
  double log_unit_;
  int exponent_;
};

}  // namespace

std::string format_history_csv(const Result& result) {
  const UnitColumn unit(result);
  std::string text =
      unit.format_header({"method", "evaluations", "seconds", "value", "error", "warm_up", "chi2_per_dof", "q"});
  for (const Iteration& iteration : result.history)
    text += unit.format_line({iteration.method, iteration.evaluations, iteration.seconds, unit(iteration.value),
                              unit(iteration.error), iteration.warm_up, to_json_or_null(iteration.chi2_per_dof),
                              to_json_or_null(iteration.q)});
  return text;
}

std::string format_histograms_csv(const Result& result) {
  if (result.histograms.empty()) throw InputError("this run has no histograms; add one, like x+y = 0:2:40");
  std::string text = format_csv_line({"expression", "low", "high", "value", "error", "log_unit"});
  for (const Histogram& histogram : result.histograms) {
    for (std::size_t k = 0; k < histogram.values.size(); ++k)
      text += format_csv_line({histogram.expression, histogram.get_edge(k), histogram.get_edge(k + 1),
                               histogram.values[k], histogram.errors[k], histogram.log_unit});
  }
  return text;
}

std::string format_events_csv(const Result& result) {
  if (!result.events)
    throw InputError("this run has no events; set events to a positive count, and let the run finish");
  const Events& events = *result.events;
  const std::size_t dimension = events.names.size();
  Json header = events.names;
  header.push_back(events.log_unit == 0 ? "weight" : fmt::format("weight / exp({})", events.log_unit));
  return format_csv_numbers(header, events.weights.size(), [&](std::size_t k, std::size_t column) {
    return column < dimension ? events.coordinates[k * dimension + column] : events.weights[k];
  });
}

std::string format_regions_csv(const Result& result) {
  if (!result.visualization || result.visualization->kind != VisualizationData::Kind::kRegions)
    throw InputError("this run has no regions; use the method cubature with the rule adaptive");
  const UnitColumn unit(result);
  Json names = Json::array();
  for (std::size_t axis = 0; axis < result.visualization->variable_names.size(); ++axis) {
    for (const char* suffix : {" low", " high"})
      names.push_back(result.visualization->get_axis_name(static_cast<int>(axis)) + suffix);
  }
  for (const char* name : {"value", "error", "halvings", "step", "stands_for"}) names.push_back(name);
  std::string text = unit.format_header(names);
  for (const Region& region : result.visualization->get_regions()) {
    for (const auto& [low, high] : region.ranges) fmt::format_to(std::back_inserter(text), "{},{},", low, high);
    text += unit.format_line(
        {unit(region.value), unit(region.error), region.depth, region.creation_step, region.sampling_weight});
  }
  return text;
}

std::string format_grid_csv(const Result& result) {
  const auto lines = result.visualization && result.visualization->get_grid ? result.visualization->get_grid()
                                                                            : std::vector<std::vector<double>>{};
  if (lines.empty()) throw InputError("this run has no grid; use the method vegas");
  std::string text = format_csv_line(
      {"axis", "index", result.visualization->kind == VisualizationData::Kind::kGrid ? "edge" : "node"});
  for (std::size_t axis = 0; axis < lines.size(); ++axis) {
    for (std::size_t k = 0; k < lines[axis].size(); ++k)
      text += format_csv_line({result.visualization->get_axis_name(static_cast<int>(axis)), k, lines[axis][k]});
  }
  return text;
}

}  // namespace orthant
