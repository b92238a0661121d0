#include "simulations/simulation_history.hpp"

#include <algorithm>

namespace orthant::gui {
namespace {

constexpr std::size_t kMaxStateCount = 400;
constexpr std::size_t kMaxSimulationHistoryBytes = 160 << 20;

std::size_t count_result_bytes(const SimulationResult& result) {
  std::size_t byte_count = sizeof(double) * (result.series.values.size() + result.profile.values.size());
  if (result.field && result.field->raster) byte_count += std::span(result.field->raster->pixels).size_bytes();
  if (result.particles)
    byte_count +=
        std::span(result.particles->positions).size_bytes() + std::span(result.particles->values).size_bytes();
  for (const Figure::Row& row : result.figure.rows) {
    for (const Panel& panel : row.panels) {
      for (const Series& series : panel.series) {
        for (const std::vector<Point>& path : series.paths) byte_count += std::span(path).size_bytes();
      }
    }
  }
  return byte_count;
}

}  // namespace

void SimulationHistory::addState(const ResultPtr& result) {
  if (!states_.empty() && result->completed_step_count < states_.back()->completed_step_count + min_step_spacing_)
    return;
  // No earlier state is larger than the latest.
  if (states_.size() >= std::max<std::size_t>(2, std::min(kMaxStateCount, kMaxSimulationHistoryBytes /
                                                                              (count_result_bytes(*result) + 1)))) {
    std::erase_if(states_, [index = 0](const ResultPtr&) mutable { return index++ % 2 == 1; });
    min_step_spacing_ = std::max<std::uint64_t>(result->completed_step_count / states_.size(), 1);
  }
  states_.push_back(result);
}

SimulationHistory::ResultPtr SimulationHistory::findState(std::uint64_t step) const {
  if (states_.empty()) return nullptr;
  const auto next =
      std::ranges::upper_bound(states_, step, {}, [](const ResultPtr& state) { return state->completed_step_count; });
  return next == states_.begin() ? *next : next[-1];
}

}  // namespace orthant::gui
