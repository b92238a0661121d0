// The kernels under the RegionStore of a device. Each back end supplies its own loop for the rule.
#pragma once

#include "backends/executor.hpp"
#include "kernels/region_list.h"
#include "primitives/backend.hpp"

namespace orthant {

// The default implementations run item kernels on the executor.
class RegionKernels {
 public:
  explicit RegionKernels(std::shared_ptr<Executor> executor) : executor_(std::move(executor)) {}
  virtual ~RegionKernels() = default;

  [[nodiscard]] Executor& get_executor() const { return *executor_; }

  // Precedes apply_rule() for at most `region_count` new regions. It may throw Cancelled.
  virtual void prepare_rule(std::size_t /*region_count*/) {}
  // Returns whether a split is worth a backup of `parent_bytes`. Without one, it cannot be cancelled.
  [[nodiscard]] virtual bool needs_backup(std::size_t /*parent_bytes*/) const { return executor_->is_host(); }
  // After an exception, the parents are invalid.
  virtual void apply_rule(const RuleApplication& application) = 0;

  // Returns one summary per output, of the regions whose state for that output matches `filter`. If `list` is not null,
  // it holds the `count` regions instead.
  virtual std::vector<RegionSummary> reduce(const RegionArray& regions, const RegionFilter& filter, const u32* list,
                                            u32 count);
  // Writes the first `max_count` regions that match `filter` to `list`, and returns their number.
  virtual u32 select(const RegionArray& regions, const RegionFilter& filter, u32 max_count, u32* list);
  virtual void move(const RegionMove& move);

 protected:
  // Adds up `totals` and `bucket_counts`, which hold any number of partial results for all outputs.
  static std::vector<RegionSummary> combine_summaries(std::size_t output_count, std::span<const RegionTotals> totals,
                                                      std::span<const u32> bucket_counts);

 private:
  [[nodiscard]] u32 choose_chunk_size(u32 count) const;
  template <class T>
  T* reserve_scratch(Array<T>& array, std::size_t size);

  std::shared_ptr<Executor> executor_;
  Array<RegionTotals> totals_;
  Array<u32> counters_;
};

std::unique_ptr<RegionStore> make_device_region_store(std::unique_ptr<RegionKernels> kernels, int dimension,
                                                      std::size_t output_count);

}  // namespace orthant
