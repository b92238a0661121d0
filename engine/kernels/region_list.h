// The layout of regions in device memory, and the item kernels that reduce, select and move them.
#pragma once

#include "kernels/region.h"

namespace orthant {

struct RegionArray {
  double* bounds;
  RegionState* states;
  u32 size;
  int dimension;
  int output_count;

  ORTHANT_CALLABLE RegionState& get_state(u32 i, int output) const { return states[u64{i} * output_count + output]; }
  ORTHANT_CALLABLE double* get_bounds(u32 i) const { return bounds + u64{i} * 2 * dimension; }
  ORTHANT_CALLABLE bool matches(const RegionFilter& filter, u32 i) const {
    return matches_filter(filter, get_state(i, filter.output), get_bounds(i), dimension);
  }
};

// If `parents` is not null, item i bisects region parents[i] along the split axis of output `driving_output_index`, and
// the upper half becomes region regions.size + i. Otherwise item i evaluates the new region regions.size + i.
struct RuleApplication {
  RegionArray regions;
  const u32* parents;
  u32 count;
  int driving_output_index;
  u32 creation_step;
};

// The count includes the sum of absolute values, which follows the rule's sums.
ORTHANT_KERNEL int get_rule_sum_count(int dimension) { return kBaseSumCount + kSumsPerAxis * dimension + 1; }

ORTHANT_KERNEL void copy_region(const RegionArray& from, u32 source, const RegionArray& to, u32 target) {
  for (int k = 0; k < from.output_count; ++k) to.get_state(target, k) = from.get_state(source, k);
  for (int k = 0; k < 2 * from.dimension; ++k) to.get_bounds(target)[k] = from.get_bounds(source)[k];
}

// Returns the number of entries of the ascending `list` that are less than `value`.
ORTHANT_KERNEL u32 count_below(const u32* list, u32 count, u32 value) {
  u32 low = 0;
  while (low < count) {
    const u32 middle = low + (count - low) / 2;
    if (list[middle] < value) {
      low = middle + 1;
    } else {
      count = middle;
    }
  }
  return low;
}

// One step of removing the `count` regions in `list`: the unlisted regions among the last `count` move, in order, into
// the vacated slots before them. This call handles the region at `offset` within those last `count`.
ORTHANT_KERNEL void fill_vacant_slot(const RegionArray& regions, const u32* list, u32 count, u32 offset) {
  const u32 remaining_count = regions.size - count;
  const u32 preceding_count = count_below(list, count, remaining_count + offset);
  if (preceding_count < count && list[preceding_count] == remaining_count + offset) return;
  copy_region(regions, remaining_count + offset, regions,
              list[offset - (preceding_count - count_below(list, count, remaining_count))]);
}

// Item i moves between region list[i] and region i of `other`, or removes the listed regions. There are other.size
// items.
struct RegionMove {
  static constexpr const char* kHeader = "kernels/region_list.h";
  static constexpr const char* kName = "move regions";
  enum class Kind { kGather, kScatter, kRemove };

  Kind kind;
  RegionArray regions;
  const u32* list;
  RegionArray other;

  ORTHANT_CALLABLE void operator()(u64 item) const {
    const auto i = static_cast<u32>(item);
    if (kind == Kind::kGather) copy_region(regions, list[i], other, i);
    if (kind == Kind::kScatter) copy_region(other, i, regions, list[i]);
    if (kind == Kind::kRemove) fill_vacant_slot(regions, list, other.size, i);
  }
};

// Each item scans `chunk_size` regions and counts those that match `filter`. Unless `list` is null, it writes their
// indices there, from offsets[item] on and before `max_list_size`.
struct RegionSelection {
  static constexpr const char* kHeader = "kernels/region_list.h";
  static constexpr const char* kName = "select regions";

  RegionArray regions;
  RegionFilter filter;
  u32 chunk_size, max_list_size;
  u32* offsets;  // The count is added to the item's entry.
  u32* list;

  ORTHANT_CALLABLE void operator()(u64 item) const {
    const u64 end = (item + 1) * chunk_size < regions.size ? (item + 1) * chunk_size : regions.size;
    u32 next = offsets[item];
    for (auto i = static_cast<u32>(item * chunk_size); i < end && next < max_list_size; ++i) {
      if (!regions.matches(filter, i)) continue;
      if (list != nullptr) list[next] = i;
      ++next;
    }
    offsets[item] = next;
  }
};

// Each item reduces `chunk_size` of the first `count` regions that match `filter`, or of the entries of `list` if it is
// not null, for every output.
struct RegionReduction {
  static constexpr const char* kHeader = "kernels/region_list.h";
  static constexpr const char* kName = "reduce regions";

  RegionArray regions;
  RegionFilter filter;
  const u32* list;
  u32 count, chunk_size, histogram_count;
  RegionTotals* totals;  // One per item and output.
  u32* bucket_counts;    // `histogram_count` histograms per output, which the items use in turn.

  // increment(counter) must be atomic if there are more items than histograms.
  template <class Increment>
  ORTHANT_CALLABLE void run(u64 item, const Increment& increment) const {
    const u64 end = (item + 1) * chunk_size < count ? (item + 1) * chunk_size : count;
    for (int k = 0; k < regions.output_count; ++k) {
      u32* const histogram = bucket_counts + (item % histogram_count * regions.output_count + k) * kErrorBucketCount;
      RegionTotals chunk_totals{};
      for (auto i = static_cast<u32>(item * chunk_size); i < end; ++i) {
        const RegionState& state = regions.get_state(list == nullptr ? i : list[i], k);
        if (list == nullptr && !matches_filter(filter, state, regions.get_bounds(i), regions.dimension)) continue;
        accumulate(chunk_totals, to_totals(state));
        increment(histogram[get_error_bucket(state)]);
      }
      totals[item * regions.output_count + k] = chunk_totals;
    }
  }
  ORTHANT_CALLABLE void operator()(u64 item) const {
    run(item, [](u32& counter) { ++counter; });
  }
};

}  // namespace orthant
