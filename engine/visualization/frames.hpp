// Recorded states of a run, for replay, with bounded memory use.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "methods/integrator.hpp"

namespace orthant {

struct Frame {
  Iteration iteration;
  u64 step = 0;
  u32 latest_creation_step = 0;
  const Integrand* integrand = nullptr;  // Identifies the transform. The snapshots' pointers to it may dangle.
  IntegratorSnapshot unsliced;
  // If `unsliced` holds only a sample of the regions, this holds the regions of the slice that was displayed.
  std::optional<IntegratorSnapshot> sliced = {};
};

class FrameHistory {
 public:
  // Replaces the last frame if it shows the same state. When the history is full, every second frame is discarded.
  void add_frame(std::shared_ptr<const Frame> frame);
  // Returns the last frame at or before `evaluation_count`, or else the first frame. Returns null if the history is
  // empty.
  [[nodiscard]] std::shared_ptr<const Frame> find_frame(u64 evaluation_count) const;
  [[nodiscard]] const std::vector<std::shared_ptr<const Frame>>& get_frames() const { return frames_; }

 private:
  std::vector<std::shared_ptr<const Frame>> frames_;
};

}  // namespace orthant
