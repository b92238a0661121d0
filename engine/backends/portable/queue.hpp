// The allocations and launches of one run on a portable device.
#pragma once

#include <map>
#include <span>

#include "backends/out_of_memory_error.hpp"
#include "backends/portable/device.hpp"
#include "backends/portable/stop_flag.hpp"
#include "core/run_statistics.hpp"
#include "expression/opaque_function.hpp"

namespace orthant::portable {

using Allocation = std::shared_ptr<void>;

// Calls are grouped in batches: begin_batch(), uploads and scratch allocations, a launch, then downloads. Scratch
// memory is valid until the next begin_batch().
class Queue {
 public:
  // On a host device, resolve_thread_count(thread_count) limits the number of workers.
  Queue(std::shared_ptr<PortableDevice> device, int thread_count, RunStatistics& statistics);

  [[nodiscard]] const PortableDevice::DeviceProperties& get_properties() const { return properties_; }
  [[nodiscard]] const PortableDevice& get_device() const { return *device_; }
  [[nodiscard]] RunStatistics& get_statistics() const { return statistics_; }

  // Throws OutOfMemoryError.
  Allocation allocate(std::size_t bytes);
  void copy(void* to, const void* from, std::size_t bytes, PortableDevice::CopyDirection direction);
  // Copies `container` to a new device allocation that is appended to `owner`, and returns its address.
  template <class Container>
  const auto* upload_persistent(const Container& container, std::vector<Allocation>& owner) {
    const std::span values(container);
    return copy_to_device(values, owner.emplace_back(allocate(values.size_bytes())).get());
  }
  // Returns the device address of the data of `function`, which is uploaded once per run.
  const double* upload_function_data(const std::shared_ptr<const OpaqueFunction>& function);

  // Returns a configuration with as many workers as the device can use and as fit in the memory budget at
  // `bytes_per_worker`.
  LaunchConfig begin_batch(std::size_t item_count, std::size_t bytes_per_worker = 0);
  template <class T>
  T* allocate_scratch(std::size_t count) {
    return static_cast<T*>(allocate_scratch_bytes(count * sizeof(T)));
  }
  // Copies `container` to scratch memory. Returns null if `container` is empty.
  template <class Container>
  auto* upload(const Container& container) {
    const std::span values(container);
    return copy_to_device(values, allocate_scratch_bytes(values.size_bytes()));
  }
  template <class T>
  void download(const T* from, std::span<T> to) {
    copy(to.data(), from, to.size_bytes(), PortableDevice::CopyDirection::kDeviceToHost);
  }
  template <class T>
  std::vector<T> download(const T* from, std::size_t count) {
    std::vector<T> values(count);
    download(from, std::span(values));
    return values;
  }

  // A device may compile a kernel at its first launch. warm_up() launches `kernel` with no items and records the time
  // as compilation time.
  void warm_up(const PortableKernel& kernel);
  void launch(const PortableKernel& kernel, LaunchConfig launch_config, std::string_view label,
              u64 evaluation_count = 0);
  // Like launch(), but may throw Cancelled: before the launch, or on a host device after stopping the kernel.
  void launch_cancellable(const PortableKernel& kernel, LaunchConfig launch_config, std::string_view label,
                          u64 evaluation_count = 0);
  // Returns the flag with which launch_cancellable() stops a kernel, or null if the device is not the host.
  [[nodiscard]] const volatile u32* get_stop_flag() const { return stop_flag_ ? stop_flag_->get_address() : nullptr; }

 private:
  template <class T, std::size_t kExtent>
  std::remove_const_t<T>* copy_to_device(std::span<T, kExtent> values, void* to) {
    copy(to, values.data(), values.size_bytes(), PortableDevice::CopyDirection::kHostToDevice);
    return values.empty() ? nullptr : static_cast<std::remove_const_t<T>*>(to);
  }
  void* allocate_scratch_bytes(std::size_t bytes);

  std::shared_ptr<PortableDevice> device_;
  PortableDevice::DeviceProperties properties_;
  RunStatistics& statistics_;
  std::optional<StopFlag> stop_flag_;
  std::vector<std::pair<Allocation, std::size_t>>
      scratch_buffers_;  // The k-th allocation of each batch reuses buffer k.
  std::size_t used_buffer_count_ = 0;
  Stopwatch batch_stopwatch_;
  std::vector<Allocation> function_allocations_;
  std::map<std::shared_ptr<const OpaqueFunction>, const double*> function_data_cache_;
};

// Adds to `totals` the histogram copies that the workers of `launch_config` have filled.
template <class Count>
void accumulate_histogram_copies(Queue& queue, const Count* copies, LaunchConfig launch_config,
                                 std::span<Count> totals) {
  const std::vector<Count> host_copies =
      queue.download(copies, std::min(launch_config.worker_count, kHistogramCopyCount) * totals.size());
  for (std::size_t first = 0; first < host_copies.size(); first += totals.size()) {
    for (std::size_t k = 0; k < totals.size(); ++k) totals[k] += host_copies[first + k];
  }
}

template <class Count>
Count* allocate_histogram_copies(Queue& queue, LaunchConfig launch_config, std::size_t bin_count) {
  return queue.upload(std::vector<Count>(std::min(launch_config.worker_count, kHistogramCopyCount) * bin_count));
}

}  // namespace orthant::portable
