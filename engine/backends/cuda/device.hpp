// The CUDA device, its loaded kernels, and memory buffers.
#pragma once

#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "backends/cuda/api.hpp"
#include "backends/cuda/kernel_source.hpp"
#include "backends/cuda/launch_validation.hpp"
#include "backends/out_of_memory_error.hpp"

namespace orthant::cuda {

struct Kernel {
  std::shared_ptr<void> module;
  Handle function = nullptr;
  KernelRequirements requirements;
};

using PendingModule = std::shared_future<std::shared_ptr<void>>;

// See wait_for_kernel_cache().
void wait_for_compilations();

// The first GPU in CUDA_VISIBLE_DEVICES; MPI ranks on one host are assigned the visible GPUs round-robin. All runs
// share one instance, which is thread-safe.
class Device {
 public:
  // Initialises the device on first use. Throws MachineError on failure, or Cancelled while waiting for that.
  static Device& get_current();

  [[nodiscard]] const std::string& get_name() const { return name_; }
  [[nodiscard]] int get_architecture() const { return architecture_; }
  [[nodiscard]] const DeviceLimits& get_limits() const { return limits_; }
  // Returns the free and the total device memory, in bytes.
  static std::pair<std::size_t, std::size_t> get_memory_info();

  // Calls a driver function in the device's context, and restores the calling thread's previous context. Returns the
  // driver's status.
  template <class Entry, class... Arguments>
  int call(Entry DriverApi::* entry, Arguments... arguments) const {
    const DriverApi& api = get_driver();
    if (const int status = api.push_context(context_); status != 0) return status;
    const int status = (api.*entry)(arguments...);
    Handle popped_context = nullptr;
    api.pop_context(&popped_context);
    return status;
  }

  // Starts to compile or load `source` in the background, unless that has begun. Several sources compile in parallel.
  PendingModule request_module(const KernelSource& source);
  // Returns whether `source` is loaded or in the disk cache, so that load_kernel() needs no compiler.
  bool is_compiled(const KernelSource& source);
  // Throws Cancelled while waiting for the compiler, which then finishes in the background.
  Kernel load_kernel(const KernelSource& source, const char* name);
  // Adds to the time that all runs have spent interpreting instead of running `source`, and returns the total.
  double add_interpreted_seconds(const KernelSource& source, double seconds);

 private:
  Device();
  [[nodiscard]] std::shared_ptr<void> compile_and_load_module(const std::string& source) const;

  Handle context_ = nullptr;
  std::string name_;
  int architecture_ = 0;
  DeviceLimits limits_;
  std::mutex mutex_;
  // By source. It includes the compilations in progress, so that concurrent runs compile a source only once.
  std::map<std::string, PendingModule> module_cache_;
  std::map<std::size_t, double> interpreted_seconds_;  // By the hash of the source.
};

// Device memory, or page-locked host memory that kernels can write. Either kind has the same address on host and
// device.
class Buffer {
 public:
  enum class Location { kDevice, kHost };

  Buffer() = default;
  // Throws OutOfMemoryError if `bytes` cannot be allocated.
  Buffer(std::size_t bytes, Location location);

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::byte* data() const { return data_.get(); }
  template <class T>
  [[nodiscard]] T* get_data_as() const {
    return reinterpret_cast<T*>(data());
  }

 private:
  std::shared_ptr<std::byte> data_;
  std::size_t size_ = 0;
};

}  // namespace orthant::cuda
