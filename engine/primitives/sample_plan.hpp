// The tasks of one round of VEGAS or of the lattice method. Its size does not grow with the number of tasks.
#pragma once

#include <vector>

#include "kernels/sampling.h"

namespace orthant {

struct Stratum {
  u32 end_task;  // Its tasks are those from the end of the previous stratum up to this one.
  float weight;  // Of its samples in the training histogram.
};

// Consecutive tasks form groups, whose sums the method needs: the strata, or without them the tasks that share a shift.
struct SamplePlan {
  SampleLayout layout{};
  std::vector<SampleAxis> axes;
  std::vector<Stratum> strata;  // If empty, every task samples stratum 0.
  std::vector<GridBin> grid;    // kGridBinCount bins per axis; used if has_grid().
  std::vector<NetAxis> net;     // One entry per axis; used if is_net().

  [[nodiscard]] std::size_t find_group(std::size_t task) const;
  [[nodiscard]] std::size_t get_first_task(std::size_t group) const;
  [[nodiscard]] std::size_t get_group_size(std::size_t group) const {
    return get_first_task(group + 1) - get_first_task(group);
  }
  // Returns one entry per task, or none if there are no strata.
  [[nodiscard]] std::vector<SampleTask> list_tasks(std::size_t first_task, std::size_t task_count) const;
  [[nodiscard]] std::vector<BasicGridBin<float>> make_single_precision_grid() const;
  // Returns the name of its launches in a timing report.
  [[nodiscard]] const char* get_kernel_label() const;
};

}  // namespace orthant
