#include "backends/portable/queue.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "backends/cpu/threads.hpp"

namespace orthant::portable {
namespace {

constexpr std::size_t kWorkerMemoryBudgetBytes = 512 << 20;

}  // namespace

Queue::Queue(std::shared_ptr<PortableDevice> device, int thread_count, RunStatistics& statistics)
    : device_(std::move(device)), properties_(device_->get_properties()), statistics_(statistics) {
  if (!properties_.is_host) return;
  properties_.worker_count = std::min<u32>(properties_.worker_count, resolve_thread_count(thread_count));
  stop_flag_.emplace(device_);
}

Allocation Queue::allocate(std::size_t bytes) {
  void* memory = device_->allocate(std::max<std::size_t>(bytes, 1));
  if (memory == nullptr)
    throw OutOfMemoryError(fmt::format("{} is out of memory: an allocation of {} bytes failed; lower max-memory",
                                       properties_.name, bytes));
  return {memory, [device = device_](void* pointer) { device->release(pointer); }};
}

void Queue::copy(void* to, const void* from, std::size_t bytes, PortableDevice::CopyDirection direction) {
  if (bytes > 0) device_->copy(to, from, bytes, direction);
}

const double* Queue::upload_function_data(const std::shared_ptr<const OpaqueFunction>& function) {
  if (!function_data_cache_.contains(function))
    function_data_cache_.emplace(function, upload_persistent(function->data(), function_allocations_));
  return function_data_cache_[function];
}

LaunchConfig Queue::begin_batch(std::size_t item_count, std::size_t bytes_per_worker) {
  used_buffer_count_ = 0;
  batch_stopwatch_ = {};
  const std::size_t max_worker_count =
      std::min<std::size_t>(properties_.worker_count, kWorkerMemoryBudgetBytes / (bytes_per_worker + 1));
  return {static_cast<u32>(std::max<std::size_t>(std::min(item_count, max_worker_count), 1)),
          static_cast<u32>(item_count)};
}

void* Queue::allocate_scratch_bytes(std::size_t bytes) {
  scratch_buffers_.resize(std::max(scratch_buffers_.size(), used_buffer_count_ + 1));
  auto& [memory, size] = scratch_buffers_[used_buffer_count_++];
  if (bytes > size) {
    memory = allocate(bytes + bytes / 2);
    size = bytes + bytes / 2;
  }
  return memory.get();
}

void Queue::warm_up(const PortableKernel& kernel) {
  const Stopwatch stopwatch;
  device_->launch(kernel, {1, 0});
  statistics_.compile_seconds += stopwatch.get_elapsed_seconds();
}

void Queue::launch(const PortableKernel& kernel, LaunchConfig launch_config, std::string_view label,
                   u64 evaluation_count) {
  if (launch_config.item_count > 0) device_->launch(kernel, launch_config);
  statistics_.record_launch(properties_.backend, label, std::exchange(batch_stopwatch_, {}).get_elapsed_seconds(),
                            evaluation_count);
}

void Queue::launch_cancellable(const PortableKernel& kernel, LaunchConfig launch_config, std::string_view label,
                               u64 evaluation_count) {
  check_cancellation();
  launch_config.stop_flag = get_stop_flag();
  const auto launch_kernel = [&] { launch(kernel, launch_config, label, evaluation_count); };
  stop_flag_ ? stop_flag_->run_monitored(launch_kernel) : launch_kernel();
}

}  // namespace orthant::portable
