// A RegionStore distributed over MPI ranks. Regions move between ranks only to balance the number that each rank
// splits.
#include <algorithm>
#include <numeric>

#include "core/cancellation.hpp"
#include "primitives/distributed/exchange.hpp"

namespace orthant {
namespace {

constexpr u64 kImbalanceToleranceDivisor =
    50;  // A rank may exceed its even partition by 1 / kImbalanceToleranceDivisor.

class DistributedRegionStore final : public RegionStore {
 public:
  DistributedRegionStore(std::unique_ptr<RegionStore> local_store, int dimension, std::size_t output_count,
                         Exchange exchange)
      : local_store_(std::move(local_store)),
        stride_(2 * static_cast<std::size_t>(dimension)),
        output_count_(output_count),
        exchange_(exchange),
        local_rank_(exchange.get_communicator().get_rank()),
        rank_count_(exchange.get_communicator().get_rank_count()),
        can_all_ranks_revert_(!exchange.get_communicator().all_reduce_or(!local_store_->is_revertible())) {}

  [[nodiscard]] std::size_t size() const override { return global_size_; }

  bool reserve(std::size_t capacity) override {
    return !exchange_.get_communicator().all_reduce_or(!try_reserve_local(capacity / rank_count_ + 1));
  }

  // Assigns regions round-robin, because adjacent regions tend to need similar work. When a checkpoint supplies
  // `regions.counts_by_rank`, each rank receives the regions that it held before.
  void append(const RegionList& regions, u32 creation_step) override {
    const std::size_t count = regions.bounds.size() / stride_;
    const bool has_rank_counts = std::ssize(regions.counts_by_rank) == rank_count_;
    const std::size_t first =
        has_rank_counts ? std::reduce(regions.counts_by_rank.begin(), regions.counts_by_rank.begin() + local_rank_)
                        : (local_rank_ + rank_count_ - global_size_ % rank_count_) % rank_count_;
    RegionList local_regions;
    for (std::size_t k = first; k < (has_rank_counts ? first + regions.counts_by_rank[local_rank_] : count);
         k += has_rank_counts ? 1 : rank_count_) {
      std::copy_n(&regions.bounds[k * stride_], stride_, std::back_inserter(local_regions.bounds));
      if (!regions.states.empty())
        std::copy_n(&regions.states[k * output_count_], output_count_, std::back_inserter(local_regions.states));
    }
    change_collectively(count, !local_regions.bounds.empty(), [&] { append_local(local_regions, creation_step); });
    global_size_ += count;
  }

  std::vector<RegionSummary> reduce_regions(const RegionFilter& filter) override {
    std::vector<RegionSummary> summaries = local_store_->reduce_regions(filter);
    if (filters_by_bucket_only(filter) && filter.min_bucket == 0 && filter.max_bucket == kErrorBucketCount - 1)
      cached_summaries_ = summaries;
    // Most error buckets are empty, so only the non-empty ones are sent.
    struct BucketEntry {
      u32 output, bucket;
      u64 count;
    };
    std::vector<BucketEntry> entries;
    std::vector<RegionTotals> totals;
    for (u32 output = 0; output < output_count_; ++output) {
      totals.push_back(summaries[output].totals);
      for (u32 bucket = 0; bucket < kErrorBucketCount; ++bucket) {
        if (const u32 count = summaries[output].bucket_counts[bucket]) entries.push_back({output, bucket, count});
      }
    }
    totals = all_reduce_totals(totals);
    for (std::size_t k = 0; k < output_count_; ++k) summaries[k] = {totals[k], {}};
    for (const BucketEntry& entry : exchange_.all_gather(global_size_, [&] { return entries; }))
      summaries[entry.output].bucket_counts[entry.bucket] += entry.count;
    return summaries;
  }

  void split(const RegionFilter& filter, std::size_t count, u32 creation_step) override {
    std::vector<u64> match_counts = count_matches_by_rank(filter);
    count = std::min<u64>(count, std::reduce(match_counts.begin(), match_counts.end()));
    rebalance(filter, count, match_counts);
    const u64 local_quota = compute_quotas(match_counts, count)[local_rank_];
    change_collectively(count + creation_step, local_quota > 0, [&] {
      ensure_capacity(local_quota);
      local_store_->split(filter, local_quota, creation_step);
    });
    global_size_ += count;
  }

  std::vector<RegionTotals> discard(const RegionFilter& filter, std::size_t count) override {
    const std::vector<u64> quotas = compute_quotas(count_matches_by_rank(filter), count);
    global_size_ -= std::reduce(quotas.begin(), quotas.end());
    cached_summaries_.clear();
    return all_reduce_totals(quotas[local_rank_] > 0 ? local_store_->discard(filter, quotas[local_rank_])
                                                     : std::vector<RegionTotals>(output_count_));
  }

  RegionList gather(const RegionFilter& filter, std::size_t count) override {
    const std::vector<u64> quotas = compute_quotas(count_matches_by_rank(filter), count);
    const RegionList local_regions =
        quotas[local_rank_] > 0 ? local_store_->gather(filter, quotas[local_rank_]) : RegionList{};
    return {exchange_.all_gather(count, [&] { return local_regions.bounds; }),
            exchange_.all_gather(count, [&] { return local_regions.states; }), quotas};
  }

 private:
  static bool filters_by_bucket_only(const RegionFilter& filter) {
    return filter.sliced_axis_mask == 0 && filter.min_creation_step == 0 && filter.base_probability >= 1;
  }

  // Calls `change_local_store` if `has_local_change` is set. If any rank is cancelled, the others revert their change.
  template <class Change>
  void change_collectively(u64 call_signature, bool has_local_change, const Change& change_local_store) {
    cached_summaries_.clear();
    bool is_changed = false;
    try {
      exchange_.all_gather(call_signature, [&] {
        const CancellationScope scope(can_all_ranks_revert_ ? CancellationScope::get_current() : nullptr);
        if (has_local_change) change_local_store();
        is_changed = has_local_change;
        return std::vector<char>{};
      });
    } catch (const Cancelled&) {
      if (is_changed) local_store_->revert();
      throw;
    }
  }

  bool try_reserve_local(std::size_t capacity) {
    if (capacity > local_capacity_ && !local_store_->reserve(capacity)) return false;
    local_capacity_ = std::max(local_capacity_, capacity);
    return true;
  }

  void ensure_capacity(std::size_t additional_count) {
    const std::size_t required_capacity = local_store_->size() + additional_count;
    if (required_capacity > local_capacity_ && !try_reserve_local(required_capacity + required_capacity / 2) &&
        !try_reserve_local(required_capacity))
      throw MachineError("a rank ran out of memory for its regions; lower max-memory");
  }

  void append_local(const RegionList& regions, u32 creation_step) {
    ensure_capacity(regions.bounds.size() / stride_);
    if (!regions.bounds.empty()) local_store_->append(regions, creation_step);
  }

  [[nodiscard]] std::vector<RegionTotals> all_reduce_totals(const std::vector<RegionTotals>& local_totals) const {
    const std::vector<RegionTotals> rank_totals = exchange_.all_gather(global_size_, [&] { return local_totals; });
    std::vector<RegionTotals> totals(output_count_);
    for (std::size_t k = 0; k < rank_totals.size(); ++k) accumulate(totals[k % output_count_], rank_totals[k]);
    return totals;
  }

  // Returns the number of regions that match `filter` on each rank.
  std::vector<u64> count_matches_by_rank(const RegionFilter& filter) {
    const bool is_cached = filters_by_bucket_only(filter) && !cached_summaries_.empty();
    const std::array<u32, kErrorBucketCount> bucket_counts =
        (is_cached ? cached_summaries_[filter.output] : local_store_->reduce_regions(filter)[filter.output])
            .bucket_counts;
    return exchange_.all_gather(global_size_, [&] {
      return std::vector{std::accumulate(bucket_counts.begin() + filter.min_bucket,
                                         bucket_counts.begin() + filter.max_bucket + 1, u64{0})};
    });
  }

  [[nodiscard]] u64 get_partition_size(int rank, u64 count) const {
    return exchange_.get_partition_start(rank + 1, count) - exchange_.get_partition_start(rank, count);
  }

  // Partitions `count` evenly over the ranks, up to `match_counts[rank]` each. The lowest ranks with matches left over
  // take the remainder.
  [[nodiscard]] std::vector<u64> compute_quotas(const std::vector<u64>& match_counts, u64 count) const {
    count = std::min(count, std::reduce(match_counts.begin(), match_counts.end()));
    std::vector<u64> quotas(rank_count_);
    for (int rank = 0; rank < rank_count_; ++rank)
      quotas[rank] = std::min(match_counts[rank], get_partition_size(rank, count));
    count -= std::reduce(quotas.begin(), quotas.end());
    for (int rank = 0; rank < rank_count_; ++rank) {
      const u64 extra_count = std::min(count, match_counts[rank] - quotas[rank]);
      quotas[rank] += extra_count;
      count -= extra_count;
    }
    return quotas;
  }

  // Moves regions from ranks with more matches than their even partition of `count` to ranks with fewer. Every rank
  // computes the same transfers.
  void rebalance(const RegionFilter& filter, u64 count, std::vector<u64>& match_counts) {
    if (std::ranges::max(compute_quotas(match_counts, count)) <=
        (count + count / kImbalanceToleranceDivisor) / rank_count_ + 1)
      return;
    std::vector<std::string> send_buffers(rank_count_);
    for (int sender = 0, receiver = 0; sender < rank_count_ && receiver < rank_count_;) {
      const u64 surplus = match_counts[sender] - std::min(match_counts[sender], get_partition_size(sender, count));
      const u64 deficit =
          get_partition_size(receiver, count) - std::min(match_counts[receiver], get_partition_size(receiver, count));
      const u64 transfer_count = std::min(surplus, deficit);
      if (transfer_count > 0 && sender == local_rank_) {
        const RegionList outgoing = local_store_->gather(filter, transfer_count);
        local_store_->discard(filter, transfer_count);
        send_buffers[receiver] = to_bytes(outgoing.bounds) + to_bytes(outgoing.states);
      }
      match_counts[sender] -= transfer_count;
      match_counts[receiver] += transfer_count;
      ++(surplus == transfer_count ? sender : receiver);
    }
    for (const std::string_view bytes : exchange_.get_communicator().all_to_all(send_buffers)) {
      const std::size_t bounds_bytes =
          bytes.size() / (stride_ * sizeof(double) + output_count_ * sizeof(RegionState)) * stride_ * sizeof(double);
      RegionList incoming;
      append_from_bytes(bytes.substr(0, bounds_bytes), incoming.bounds);
      append_from_bytes(bytes.substr(bounds_bytes), incoming.states);
      append_local(incoming, 0);
    }
  }

  std::unique_ptr<RegionStore> local_store_;
  std::size_t stride_;
  std::size_t output_count_;
  Exchange exchange_;
  int local_rank_;
  int rank_count_;
  bool can_all_ranks_revert_;
  std::size_t global_size_ = 0;
  std::size_t local_capacity_ = 0;
  std::vector<RegionSummary> cached_summaries_;  // Unfiltered summaries of `local_store_`; cleared whenever it changes.
};

}  // namespace

std::unique_ptr<RegionStore> make_distributed_region_store(std::unique_ptr<RegionStore> local_store, int dimension,
                                                           std::size_t output_count, Exchange exchange) {
  return std::make_unique<DistributedRegionStore>(std::move(local_store), dimension, output_count, exchange);
}

}  // namespace orthant
