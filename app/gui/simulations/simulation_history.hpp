// The states of a simulation that were displayed, for replay. Its memory use is bounded.
#pragma once

#include <memory>
#include <vector>

#include "orthant/simulate.hpp"

namespace orthant::gui {

class SimulationHistory {
 public:
  using ResultPtr = std::shared_ptr<const SimulationResult>;

  // Keeps `result` unless it is close to the previous state. When the history is full, that spacing doubles.
  void addState(const ResultPtr& result);
  // Returns the last state at or before `step`, or else the first. Returns null if the history is empty.
  [[nodiscard]] ResultPtr findState(std::uint64_t step) const;

 private:
  std::vector<ResultPtr> states_;
  std::uint64_t min_step_spacing_ = 1;
};

}  // namespace orthant::gui
