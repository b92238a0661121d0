#include "primitives/sample_plan.hpp"

#include <algorithm>

namespace orthant {

std::size_t SamplePlan::find_group(std::size_t task) const {
  if (strata.empty()) return task >> layout.block_bits;
  return std::ranges::upper_bound(strata, task, {},
                                  [](const Stratum& stratum) { return std::size_t{stratum.end_task}; }) -
         strata.begin();
}

std::size_t SamplePlan::get_first_task(std::size_t group) const {
  if (strata.empty()) return group << layout.block_bits;
  return group == 0 ? 0 : strata[group - 1].end_task;
}

std::vector<SampleTask> SamplePlan::list_tasks(std::size_t first_task, std::size_t task_count) const {
  std::vector<SampleTask> tasks;
  if (strata.empty()) return tasks;
  tasks.reserve(task_count);
  for (auto group = static_cast<u32>(find_group(first_task)); tasks.size() < task_count; ++group)
    tasks.resize(std::min(strata[group].end_task - first_task, task_count), {group, strata[group].weight});
  return tasks;
}

std::vector<BasicGridBin<float>> SamplePlan::make_single_precision_grid() const {
  std::vector<BasicGridBin<float>> bins;
  bins.reserve(grid.size());
  // A bin at a limit moves inward, so that no coordinate rounds to 1 and none vanishes beside 1.
  for (const GridBin& bin : grid) {
    const double start = std::max(std::min(bin.c0, 1 - 0x1p-22 - (bin.c1 + bin.c2 + bin.c3)), 0x1p-24);
    bins.push_back({static_cast<float>(start), static_cast<float>(bin.c1), static_cast<float>(bin.c2),
                    static_cast<float>(bin.c3)});
  }
  return bins;
}

const char* SamplePlan::get_kernel_label() const {
  if (layout.is_single_precision) return "sample in single precision";
  return layout.training_scale != 0 ? "sample and train" : "sample";
}

}  // namespace orthant
