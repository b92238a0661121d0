// The GPU work queue of one run, with the scratch memory for its launches.
#pragma once

#include <array>
#include <cstring>
#include <span>
#include <vector>

#include "backends/cuda/device.hpp"
#include "core/run_statistics.hpp"
#include "kernels/non_finite_check.h"

namespace orthant::cuda {

// Calls are grouped in batches: begin_batch(), uploads and scratch allocations, launches, then finish_batch(). Scratch
// memory is valid until the next begin_batch().
class Stream {
 public:
  explicit Stream(RunStatistics& statistics);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream();

  // Loads or compiles the kernel `name`, and adds the elapsed time to RunStatistics::compile_seconds.
  template <class MakeSource>
  Kernel load_kernel(const MakeSource& make_source, const char* name) {
    const Stopwatch stopwatch;
    Kernel kernel = device_.load_kernel(make_source(), name);
    statistics_.compile_seconds += stopwatch.get_elapsed_seconds();
    return kernel;
  }

  // `bytes` is an upper bound on the total size of the batch's uploads and scratch allocations.
  void begin_batch(std::size_t bytes);
  // Returns the device address of the copy, or null if `values` is empty. Uploads are allocated from the start of the
  // scratch memory and all else from its end, so those before a launch are sent in one transfer.
  template <class T>
  T* upload(std::span<const T> values) {
    if (values.empty()) return nullptr;
    const std::size_t offset = allocate_scratch_bytes(values.size_bytes(), true);
    std::memcpy(resources_->host.data() + offset, values.data(), values.size_bytes());
    return reinterpret_cast<T*>(resources_->device.data() + offset);
  }
  template <class T, class Allocator>
  T* upload(const std::vector<T, Allocator>& values) {
    return upload(std::span<const T>(values));
  }
  template <class T>
  T* allocate_device_scratch(std::size_t count) {
    return reinterpret_cast<T*>(resources_->device.data() + allocate_scratch_bytes(count * sizeof(T)));
  }
  // Allocates host memory that kernels write and the host reads after finish_batch().
  template <class T>
  T* allocate_host_scratch(std::size_t count) {
    return reinterpret_cast<T*>(resources_->host.data() + allocate_scratch_bytes(count * sizeof(T)));
  }

  // Enqueues a copy of `memory`, an upload or device scratch allocation, to the host. The returned host address holds
  // the data after finish_batch().
  template <class T>
  T* download(T* memory, std::size_t count) {
    std::byte* host_mirror =
        resources_->host.data() + (reinterpret_cast<const std::byte*>(memory) - resources_->device.data());
    copy(host_mirror, memory, count * sizeof(T));
    return reinterpret_cast<T*>(host_mirror);
  }

  // A kernel argument whose value is the bytes at `data`.
  struct RawArgument {
    const void* data;
  };

  template <class... Arguments>
  void launch(const Kernel& kernel, std::size_t blocks_x, std::size_t blocks_y, const Arguments&... arguments) {
    std::array<const void*, sizeof...(Arguments)> pointers = {get_argument_address(arguments)...};
    enqueue_launch(kernel, blocks_x, blocks_y, const_cast<void**>(pointers.data()));
  }
  // `to` and `from` may each be in host or device memory.
  void copy(void* to, const void* from, std::size_t bytes);
  void clear(void* memory, std::size_t bytes);
  // Waits for the batch to complete, and records its timing under `label`.
  void finish_batch(const Kernel& kernel, std::string_view label, u64 evaluation_count = 0);
  void wait();

  // Returns at least `bytes` of device memory, which stays valid until the next call. No kernel may be using it.
  std::byte* get_workspace(std::size_t bytes);
  [[nodiscard]] Faults* get_faults() const { return resources_->faults.get_data_as<Faults>(); }
  [[nodiscard]] RunStatistics& get_statistics() const { return statistics_; }

 private:
  // Pooled between runs, because creating these resources takes longer than a small integral.
  struct Resources {
    Handle stream = nullptr;
    Buffer host;
    Buffer device;
    Buffer faults;
    Buffer workspace = {};
    std::array<Handle, 2> events = {};  // Recorded before the first launch of a batch and after the last.
  };
  struct ResourcePool;

  template <class T>
  static const void* get_argument_address(const T& argument) {
    return &argument;
  }
  static const void* get_argument_address(const RawArgument& argument) { return argument.data; }
  static ResourcePool& get_pool();
  std::size_t allocate_scratch_bytes(std::size_t bytes, bool is_upload = false);
  void enqueue_launch(const Kernel& kernel, std::size_t blocks_x, std::size_t blocks_y, void** arguments);

  RunStatistics& statistics_;
  Device& device_;
  std::unique_ptr<Resources> resources_;
  Stopwatch batch_stopwatch_;
  bool is_timing_ = false;
  std::size_t scratch_bytes_ = 0;
  std::size_t staged_bytes_ = 0;
  std::size_t uploaded_bytes_ = 0;
};

// The non-literal uniforms of a program as a kernel argument: by value up to kMaxUniformsByValue, otherwise by device
// pointer.
class UniformArgument {
 public:
  explicit UniformArgument(std::vector<double> values) : values_(std::move(values)) { values_.push_back(0); }

  [[nodiscard]] std::size_t get_size_bytes() const { return values_.size() * sizeof(double); }
  Stream::RawArgument prepare_argument(Stream& stream) {
    if (values_.size() - 1 <= kMaxUniformsByValue) return {values_.data()};
    device_values_ = stream.upload(values_);
    return {static_cast<const void*>(&device_values_)};
  }

 private:
  std::vector<double> values_;
  const double* device_values_ = nullptr;
};

}  // namespace orthant::cuda
