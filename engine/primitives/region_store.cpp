// The RegionStore of every device.
#include "primitives/region_kernels.hpp"

namespace orthant {
namespace {

constexpr std::size_t kGatherBatchSize = 1 << 15;
constexpr std::size_t kMinGpuCopyCapacity = 1 << 12;  // An allocation on a GPU takes as long as several launches.

// Only the rule can be cancelled.
class DeviceRegionStore final : public RegionStore {
 public:
  DeviceRegionStore(std::unique_ptr<RegionKernels> kernels, int dimension, std::size_t output_count)
      : kernels_(std::move(kernels)),
        executor_(kernels_->get_executor()),
        stride_(2 * static_cast<std::size_t>(dimension)),
        output_count_(output_count),
        storage_(allocate(0)),
        copies_(allocate(0)) {}

  [[nodiscard]] std::size_t size() const override { return storage_.regions.size; }

  bool reserve(std::size_t capacity) override {
    if (capacity <= storage_.capacity) return true;
    const CancellationScope uncancellable(nullptr);
    try {
      Storage grown = allocate(capacity);
      executor_.copy_on_device(grown.regions.bounds, storage_.regions.bounds, size() * stride_);
      executor_.copy_on_device(grown.regions.states, storage_.regions.states, size() * output_count_);
      grown.regions.size = storage_.regions.size;
      storage_ = std::move(grown);
    } catch (const OutOfMemoryError&) {
      return false;
    }
    return true;
  }

  void append(const RegionList& regions, u32 creation_step) override {
    const auto count = static_cast<u32>(regions.bounds.size() / stride_);
    begin_change(count);
    {
      const CancellationScope uncancellable(nullptr);
      executor_.upload(storage_.regions.get_bounds(previous_size_), regions.bounds.data(), regions.bounds.size());
      executor_.upload(storage_.regions.states + size() * output_count_, regions.states.data(), regions.states.size());
    }
    if (regions.states.empty() && count > 0) {
      check_cancellation();
      kernels_->prepare_rule(count);
      kernels_->apply_rule({storage_.regions, nullptr, count, 0, creation_step});
    }
    storage_.regions.size += count;
  }

  std::vector<RegionSummary> reduce_regions(const RegionFilter& filter) override {
    const CancellationScope uncancellable(nullptr);
    return kernels_->reduce(storage_.regions, filter, nullptr, storage_.regions.size);
  }

  void split(const RegionFilter& filter, std::size_t max_count, u32 creation_step) override {
    check_cancellation();
    const u32 count = select_regions(filter, max_count, storage_.selected_indices);
    begin_change(count);
    if (count == 0) return;
    kernels_->prepare_rule(2 * std::size_t{count});
    const bool has_backup =
        kernels_->needs_backup(count * get_bytes_per_region(storage_.regions.dimension, output_count_));
    if (has_backup) copy_regions(storage_.selected_indices, count, copies_);
    try {
      const CancellationScope scope(has_backup ? CancellationScope::get_current() : nullptr);
      kernels_->apply_rule({storage_.regions, storage_.selected_indices, count, filter.output, creation_step});
    } catch (...) {
      revert();
      throw;
    }
    storage_.regions.size += count;
  }

  std::vector<RegionTotals> discard(const RegionFilter& filter, std::size_t max_count) override {
    const CancellationScope uncancellable(nullptr);
    const u32 count = select_regions(filter, max_count, storage_.selected_indices);
    std::vector<RegionTotals> totals;
    for (const RegionSummary& summary : kernels_->reduce(storage_.regions, {}, storage_.selected_indices, count))
      totals.push_back(summary.totals);
    kernels_->move(
        {RegionMove::Kind::kRemove, storage_.regions, storage_.selected_indices, {nullptr, nullptr, count, 0, 0}});
    storage_.regions.size -= count;
    return totals;
  }

  RegionList gather(const RegionFilter& filter, std::size_t max_count) override {
    const CancellationScope uncancellable(nullptr);
    // The indices and the copies of the last split stay intact, for revert().
    const Array<u32> indices = executor_.make_array<u32>(is_revertible() ? std::min(max_count, size()) : 0);
    u32* const list = is_revertible() ? indices.data() : storage_.selected_indices;
    const std::size_t count = select_regions(filter, max_count, list);
    Storage own_copies = allocate(0);
    Storage& copies = is_revertible() ? own_copies : copies_;
    RegionList result{std::vector<double>(count * stride_), std::vector<RegionState>(count * output_count_)};
    for (std::size_t first = 0; first < count; first += kGatherBatchSize) {
      const std::size_t batch_size = std::min(kGatherBatchSize, count - first);
      copy_regions(list + first, batch_size, copies);
      executor_.download(&result.bounds[first * stride_], copies.regions.bounds, batch_size * stride_);
      executor_.download(&result.states[first * output_count_], copies.regions.states, batch_size * output_count_);
    }
    return result;
  }

  // A launch on a GPU cannot be stopped, so its regions, which can fill the memory, get no complete backup.
  [[nodiscard]] bool is_revertible() const override { return executor_.is_host(); }
  void revert() override {
    const CancellationScope uncancellable(nullptr);
    kernels_->move({RegionMove::Kind::kScatter, storage_.regions, storage_.selected_indices, copies_.regions});
    storage_.regions.size = previous_size_;
  }

 private:
  // One allocation holds the bounds, the states and the indices.
  struct Storage {
    Array<std::byte> memory;
    std::size_t capacity;
    RegionArray regions;
    u32* selected_indices;
  };

  [[nodiscard]] Storage allocate(std::size_t capacity) const {
    const auto dimension = static_cast<int>(stride_ / 2);
    Array<std::byte> memory =
        executor_.make_array<std::byte>(capacity * get_bytes_per_region(dimension, output_count_));
    auto* const bounds = reinterpret_cast<double*>(memory.data());
    auto* const states = reinterpret_cast<RegionState*>(bounds + capacity * stride_);
    return {std::move(memory),
            capacity,
            {bounds, states, 0, dimension, static_cast<int>(output_count_)},
            reinterpret_cast<u32*>(states + capacity * output_count_)};
  }

  void begin_change(std::size_t new_region_count) {
    if (size() + new_region_count > storage_.capacity)
      throw std::logic_error("the new regions exceed the capacity that reserve() has set");
    previous_size_ = storage_.regions.size;
    copies_.regions.size = 0;
  }

  u32 select_regions(const RegionFilter& filter, std::size_t max_count, u32* list) {
    const CancellationScope uncancellable(nullptr);
    max_count = std::min(max_count, size());
    return max_count == 0 ? 0 : kernels_->select(storage_.regions, filter, static_cast<u32>(max_count), list);
  }

  void copy_regions(const u32* list, std::size_t count, Storage& copies) {
    const CancellationScope uncancellable(nullptr);
    if (count > copies.capacity)
      copies = allocate(std::max(count + count / 2, executor_.is_host() ? 0 : kMinGpuCopyCapacity));
    copies.regions.size = static_cast<u32>(count);
    kernels_->move({RegionMove::Kind::kGather, storage_.regions, list, copies.regions});
  }

  std::unique_ptr<RegionKernels> kernels_;
  Executor& executor_;
  std::size_t stride_;
  std::size_t output_count_;
  Storage storage_;
  // The state before the last append() or split(): the parents at the selected indices, and the region count.
  Storage copies_;
  u32 previous_size_ = 0;
};

}  // namespace

std::unique_ptr<RegionStore> make_device_region_store(std::unique_ptr<RegionKernels> kernels, int dimension,
                                                      std::size_t output_count) {
  return std::make_unique<DeviceRegionStore>(std::move(kernels), dimension, output_count);
}

}  // namespace orthant
