#include "backends/cuda/stream.hpp"

#include <bit>

namespace orthant::cuda {
namespace {

constexpr std::size_t kInitialScratchBytes = 2 << 20;
constexpr std::size_t kAlignment = 256;
constexpr std::size_t kMaxAllocationsPerBatch = 32;
constexpr unsigned kNonBlocking = 1;

Device& start_device(RunStatistics& statistics) {
  const Stopwatch stopwatch;
  Device& device = Device::get_current();
  statistics.startup_seconds += stopwatch.get_elapsed_seconds();
  return device;
}

}  // namespace

struct Stream::ResourcePool {
  std::mutex mutex;
  std::vector<std::unique_ptr<Resources>> idle;
};

Stream::ResourcePool& Stream::get_pool() {
  static ResourcePool& pool = *new ResourcePool;  // Never destroyed, like Device.
  return pool;
}

Stream::Stream(RunStatistics& statistics) : statistics_(statistics), device_(start_device(statistics)) {
  const Stopwatch stopwatch;
  {
    const std::scoped_lock lock(get_pool().mutex);
    if (!get_pool().idle.empty()) {
      resources_ = std::move(get_pool().idle.back());
      get_pool().idle.pop_back();
    }
  }
  if (!resources_) {
    resources_ = std::make_unique<Resources>(Resources{nullptr,
                                                       {kInitialScratchBytes, Buffer::Location::kHost},
                                                       {kInitialScratchBytes, Buffer::Location::kDevice},
                                                       {sizeof(Faults), Buffer::Location::kDevice}});
    check_status(device_.call(&DriverApi::create_stream, &resources_->stream, kNonBlocking), "create a stream");
    for (Handle& event : resources_->events)
      check_status(device_.call(&DriverApi::create_event, &event, 0), "create an event");
    // The copy engines initialise on first use, so one copy in each direction warms them up.
    copy(resources_->device.data(), resources_->host.data(), kInitialScratchBytes);
    copy(resources_->host.data(), resources_->device.data(), kInitialScratchBytes);
  }
  clear(get_faults(), sizeof(Faults));
  wait();
  statistics_.startup_seconds += stopwatch.get_elapsed_seconds();
}

Stream::~Stream() {
  const std::scoped_lock lock(get_pool().mutex);
  get_pool().idle.push_back(std::move(resources_));
}

void Stream::begin_batch(std::size_t bytes) {
  batch_stopwatch_ = {};
  is_timing_ = false;
  scratch_bytes_ = staged_bytes_ = uploaded_bytes_ = 0;
  bytes = (bytes / kAlignment + kMaxAllocationsPerBatch) * kAlignment;
  if (bytes <= resources_->host.size()) return;
  resources_->device = {2 * bytes, Buffer::Location::kDevice};
  resources_->host = {2 * bytes, Buffer::Location::kHost};
}

std::size_t Stream::allocate_scratch_bytes(std::size_t bytes, bool is_upload) {
  bytes = (bytes + kAlignment - 1) / kAlignment * kAlignment;
  (is_upload ? staged_bytes_ : scratch_bytes_) += bytes;
  if (staged_bytes_ + scratch_bytes_ > resources_->host.size())
    throw MachineError("a launch needs " + std::to_string(staged_bytes_ + scratch_bytes_) +
                       " bytes of scratch memory, more than begin_batch() reserved");
  return is_upload ? staged_bytes_ - bytes : resources_->host.size() - scratch_bytes_;
}

void Stream::enqueue_launch(const Kernel& kernel, std::size_t blocks_x, std::size_t blocks_y, void** arguments) {
  validate_launch(device_.get_limits(), kernel.requirements, static_cast<long>(blocks_x), static_cast<long>(blocks_y));
  if (staged_bytes_ > uploaded_bytes_)
    copy(resources_->device.data() + uploaded_bytes_, resources_->host.data() + uploaded_bytes_,
         staged_bytes_ - uploaded_bytes_);
  uploaded_bytes_ = staged_bytes_;
  if (blocks_x == 0) return;
  if (statistics_.is_profiling && !std::exchange(is_timing_, true))
    device_.call(&DriverApi::record_event, resources_->events[0], resources_->stream);
  check_status(
      device_.call(&DriverApi::launch, kernel.function, blocks_x, blocks_y, 1, kernel.requirements.threads_per_block, 1,
                   1, kernel.requirements.dynamic_shared_bytes, resources_->stream, arguments, nullptr),
      "launch a kernel");
  if (is_timing_) device_.call(&DriverApi::record_event, resources_->events[1], resources_->stream);
}

void Stream::copy(void* to, const void* from, std::size_t bytes) {
  if (bytes == 0) return;
  check_status(device_.call(&DriverApi::copy, reinterpret_cast<DeviceAddress>(to),
                            reinterpret_cast<DeviceAddress>(from), bytes, resources_->stream),
               "copy memory");
}

void Stream::clear(void* memory, std::size_t bytes) {
  check_status(device_.call(&DriverApi::fill, reinterpret_cast<DeviceAddress>(memory), 0, bytes, resources_->stream),
               "clear memory");
}

std::byte* Stream::get_workspace(std::size_t bytes) {
  Buffer& workspace = resources_->workspace;
  if (bytes > workspace.size()) {
    workspace = {};
    workspace = {std::bit_ceil(bytes), Buffer::Location::kDevice};
  }
  return workspace.data();
}

void Stream::wait() { check_status(device_.call(&DriverApi::synchronize, resources_->stream), "run a kernel"); }

void Stream::finish_batch(const Kernel& kernel, std::string_view label, u64 evaluation_count) {
  wait();
  const double seconds = batch_stopwatch_.get_elapsed_seconds();
  KernelTiming& timing = statistics_.record_launch("cuda", label, seconds, evaluation_count);
  if (float kernel_ms = 0; is_timing_ && device_.call(&DriverApi::get_elapsed_ms, &kernel_ms, resources_->events[0],
                                                      resources_->events[1]) == 0)
    timing.transfer_seconds += std::max(seconds - 1e-3 * kernel_ms, 0.0);
  timing.registers = static_cast<int>(kernel.requirements.registers_per_thread);
  timing.occupancy =
      static_cast<double>(kernel.requirements.resident_block_count * kernel.requirements.threads_per_block) /
      static_cast<double>(device_.get_limits().threads_per_multiprocessor);
}

}  // namespace orthant::cuda
