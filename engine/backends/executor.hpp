// The one interface to a device: memory, copies, and item kernels on the CPU, on CUDA or on a portable device. An
// Executor must be used by one thread only.
#pragma once

#include <functional>
#include <map>
#include <typeinfo>

#include "backends/cuda/stream.hpp"
#include "backends/portable/queue.hpp"
#include "core/cancellation.hpp"
#include "expression/simd.hpp"
#include "kernels/items.h"

namespace orthant {

constexpr std::size_t divide_round_up(std::size_t a, std::size_t b) { return (a + b - 1) / b; }

// A buffer allocated by an Executor. The host may dereference data() only if that Executor runs on the CPU.
template <class T>
class Array {
 public:
  Array() = default;
  Array(std::shared_ptr<std::byte> memory, std::size_t size) : memory_(std::move(memory)), size_(size) {}

  [[nodiscard]] T* data() const { return reinterpret_cast<T*>(memory_.get()); }
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  std::shared_ptr<std::byte> memory_;
  std::size_t size_ = 0;
};

// A timing report counts the items of a kernel as evaluations, unless they only manage regions.
template <class Item>
constexpr bool kCountsItems = !std::is_constructible_v<PortableKernel, Item>;

// Throws MachineError, naming `purpose`, unless `bytes` of host memory are free.
void require_host_memory(double bytes, std::string_view purpose);

// All calls are synchronous, and may throw Cancelled. Results do not depend on the thread count.
class Executor {
 public:
  // kReferenceCpu runs item kernels without fused multiply-add (FMA) instructions, as a reference for verification.
  enum class Kind { kCpu, kReferenceCpu, kCuda };

  // A `thread_count` of 0 selects all cores. Throws MachineError if no device of this `kind` is available.
  Executor(Kind kind, int thread_count, RunStatistics& statistics);
  // Only the item kernels in PortableKernel run on `device`.
  Executor(std::shared_ptr<PortableDevice> device, int thread_count, RunStatistics& statistics);

  // Returns whether the device is that of CUDA.
  [[nodiscard]] bool is_gpu() const { return stream_ != nullptr; }
  // Returns whether kernels run on the CPU, where they can be cancelled.
  [[nodiscard]] bool is_host() const { return queue_ ? queue_->get_properties().is_host : !is_gpu(); }
  [[nodiscard]] int get_thread_count() const { return thread_count_; }
  [[nodiscard]] std::string get_backend_name() const;
  [[nodiscard]] std::string get_device_name() const;
  [[nodiscard]] RunStatistics& get_statistics() const { return statistics_; }

  [[nodiscard]] bool is_fma_disabled() const { return !uses_fma_; }

  [[nodiscard]] std::size_t get_free_memory() const;
  // Throws MachineError, naming `purpose`, unless `bytes` are free on the device.
  void require_memory(double bytes, std::string_view purpose) const;
  // The elements are uninitialised. Throws OutOfMemoryError.
  template <class T>
  [[nodiscard]] Array<T> make_array(std::size_t size) const {
    return {allocate(size * sizeof(T)), size};
  }
  template <class T, class Allocator>
  [[nodiscard]] Array<T> make_array_from(const std::vector<T, Allocator>& values) {
    Array<T> copy = make_array<T>(values.size());
    upload(copy.data(), values.data(), values.size());
    return copy;
  }
  // Throws MachineError unless the copy fits in the free memory.
  template <class T>
  [[nodiscard]] Array<T> clone_array(const Array<T>& array) {
    require_memory(static_cast<double>(array.size() * sizeof(T)), "a copy of an array");
    Array<T> copy = make_array<T>(array.size());
    copy_on_device(copy.data(), array.data(), array.size());
    return copy;
  }
  template <class T>
  void copy_on_device(T* to, const T* from, std::size_t count) {
    copy_bytes(to, from, count * sizeof(T), CopyDirection::kDeviceToDevice);
  }
  // On a GPU, upload() and download() stage the data in page-locked memory.
  template <class T>
  void upload(T* to, const T* from, std::size_t count) {
    copy_bytes(to, from, count * sizeof(T), CopyDirection::kHostToDevice);
  }
  template <class T>
  void download(T* to, const T* from, std::size_t count) {
    copy_bytes(to, from, count * sizeof(T), CopyDirection::kDeviceToHost);
  }
  template <class T>
  std::vector<T> download(const Array<T>& array) {
    std::vector<T> values(array.size());
    download(values.data(), array.data(), values.size());
    return values;
  }

  // Calls item(i) for each i < count. `item_cost` is the approximate cost of one call, relative to a simple item.
  template <class Item>
  void for_each(std::size_t count, const Item& item, std::size_t item_cost = 1) {
    if (is_gpu()) {
      const cuda::Kernel& item_kernel = get_kernel(typeid(Item).name(), "items", make_kernel_source<Item>);
      return launch(Item::kName, item_kernel, {get_block_count(count), 1}, count, item, u64{count});
    }
    if (queue_) {
      if constexpr (std::is_constructible_v<PortableKernel, Item>) {
        return queue_->launch(item, queue_->begin_batch(count), Item::kName);
      } else {
        throw std::logic_error("the item kernel is not in PortableKernel");
      }
    }
    const std::size_t items_per_chunk = get_chunk_size(item_cost);
    run_chunks(
        Item::kName, (count + items_per_chunk - 1) / items_per_chunk, count * item_cost,
        [&](std::size_t chunk, int /*thread*/) {
          (uses_fma_ ? run_item_range_fma<Item> : run_item_range<Item>)(item, chunk * items_per_chunk,
                                                                        std::min(count, (chunk + 1) * items_per_chunk));
        },
        kCountsItems<Item> ? count : 0);
  }

  // Calls item(i, totals) for each i < count, and combines the partial totals in a fixed order.
  template <class Item>
  ReductionTotals reduce(std::size_t count, const Item& item, std::size_t item_cost = 1) {
    if (is_gpu())
      return reduce_on_gpu(Item::kName, get_kernel(typeid(Item).name(), "items", make_kernel_source<Item>), count,
                           &item);
    const std::size_t items_per_chunk = get_chunk_size(item_cost);
    std::vector<ReductionTotals> partial_totals((count + items_per_chunk - 1) / items_per_chunk);
    run_chunks(
        Item::kName, partial_totals.size(), count * item_cost,
        [&](std::size_t chunk, int /*thread*/) {
          ReductionTotals chunk_totals;
          (uses_fma_ ? run_item_range_fma<Item, ReductionTotals>
                     : run_item_range<Item, ReductionTotals>)(item, chunk * items_per_chunk,
                                                              std::min(count, (chunk + 1) * items_per_chunk),
                                                              chunk_totals);
          partial_totals[chunk] = chunk_totals;
        },
        count);
    return combine_totals(partial_totals);
  }

  template <class Item>
  static cuda::KernelSource make_kernel_source() {
    return make_item_source(Item::kHeader, typeid(Item), !std::is_invocable_v<Item, u64>);
  }

  // The remaining members serve kernels that have a separate implementation for each device.
  [[nodiscard]] cuda::Stream& get_stream() const { return *stream_; }
  [[nodiscard]] portable::Queue& get_queue() const { return *queue_; }
  // run_chunks() runs on the CPU; `total_cost` is in units of one simple item.
  void run_chunks(std::string_view label, std::size_t chunk_count, std::size_t total_cost,
                  const std::function<void(std::size_t chunk, int thread)>& body, std::size_t item_count = 0);
  // Compiles the kernel on the first call with this `key`, and returns the cached kernel on later calls.
  const cuda::Kernel& get_kernel(const std::string& key, const char* name,
                                 const std::function<cuda::KernelSource()>& make_source);
  template <class... Arguments>
  void launch(std::string_view label, const cuda::Kernel& kernel, std::array<std::size_t, 2> grid_size, u64 item_count,
              const Arguments&... arguments) {
    check_cancellation();
    stream_->begin_batch(0);
    stream_->launch(kernel, grid_size[0], grid_size[1], arguments...);
    stream_->finish_batch(kernel, label, item_count);
  }

 private:
  using CopyDirection = PortableDevice::CopyDirection;

  static constexpr int kThreadsPerBlock = 128;

  template <class Item, class... ExtraArguments>
  static void run_item_range(const Item& original_item, u64 first, u64 end, ExtraArguments&... extra_arguments) {
    const Item item = original_item;  // A local copy, which no store can alias.
    for (u64 i = first; i < end; ++i) item(i, extra_arguments...);
  }
  template <class Item, class... ExtraArguments>
#ifdef __x86_64__
  [[gnu::target("avx2,fma")]]
#endif
  static void run_item_range_fma(const Item& original_item, u64 first, u64 end, ExtraArguments&... extra_arguments) {
    const Item item = original_item;
    for (u64 i = first; i < end; ++i) item(i, extra_arguments...);
  }

  static std::size_t get_chunk_size(std::size_t item_cost) { return 1 + 8191 / item_cost; }
  static std::size_t get_block_count(std::size_t count) { return (count + kThreadsPerBlock - 1) / kThreadsPerBlock; }
  static ReductionTotals combine_totals(std::span<const ReductionTotals> partial_totals);
  static cuda::KernelSource make_item_source(const char* header, const std::type_info& type, bool is_reduction);
  [[nodiscard]] std::shared_ptr<std::byte> allocate(std::size_t bytes) const;
  void copy_bytes(void* to, const void* from, std::size_t bytes, CopyDirection direction);
  ReductionTotals reduce_on_gpu(std::string_view label, const cuda::Kernel& kernel, u64 count, const void* item);

  RunStatistics& statistics_;
  int thread_count_;
  bool uses_fma_;
  std::unique_ptr<cuda::Stream> stream_;
  std::unique_ptr<portable::Queue> queue_;
  std::map<std::string, cuda::Kernel> kernel_cache_;
};

}  // namespace orthant
