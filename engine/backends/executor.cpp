#include "backends/executor.hpp"

#include <fmt/core.h>
#include <sys/mman.h>

#include <boost/core/demangle.hpp>

#include "backends/cpu/host_info.hpp"
#include "backends/cpu/threads.hpp"

namespace orthant {
namespace {

constexpr std::size_t kMinParallelWork = 30'000;  // In units of one simple item.
constexpr std::size_t kMaxReductionBlockCount = 4096;
constexpr std::size_t kTransferChunkBytes = 8 << 20;
constexpr std::size_t kHugePageBytes = 2 << 20;
constexpr std::size_t kDefaultDeviceMemoryBytes = std::size_t{8} << 30;  // For a GPU that does not report its size.

void require_free_memory(double bytes, std::size_t free_bytes, std::string_view memory_name, std::string_view purpose) {
  constexpr double kSafetyFactor = 1.1;
  if (kSafetyFactor * bytes <= static_cast<double>(free_bytes)) return;
  throw MachineError(
      fmt::format("there is not enough memory on the {} for {}: {:.3g} GB are needed, and {:.3g} GB are free",
                  memory_name, purpose, 1e-9 * kSafetyFactor * bytes, 1e-9 * static_cast<double>(free_bytes)));
}

}  // namespace

Executor::Executor(Kind kind, int thread_count, RunStatistics& statistics)
    : statistics_(statistics),
      thread_count_(resolve_thread_count(thread_count)),
      uses_fma_(kind == Kind::kCpu && get_instruction_set() != InstructionSet::kGeneric),
      stream_(kind == Kind::kCuda ? std::make_unique<cuda::Stream>(statistics) : nullptr) {}

Executor::Executor(std::shared_ptr<PortableDevice> device, int thread_count, RunStatistics& statistics)
    : Executor(Kind::kCpu, thread_count, statistics) {
  queue_ = std::make_unique<portable::Queue>(std::move(device), thread_count, statistics);
}

std::string Executor::get_backend_name() const {
  if (queue_) return queue_->get_properties().backend;
  return is_gpu() ? "cuda" : "cpu";
}

std::string Executor::get_device_name() const {
  if (queue_) return queue_->get_properties().name;
  return is_gpu() ? cuda::Device::get_current().get_name() : get_cpu_model_name();
}

void require_host_memory(double bytes, std::string_view purpose) {
  require_free_memory(bytes, get_available_memory(), "host", purpose);
}

std::size_t Executor::get_free_memory() const {
  if (is_host()) return get_available_memory();
  if (is_gpu()) return cuda::Device::get_memory_info().first;
  return queue_->get_properties().memory_bytes == 0 ? kDefaultDeviceMemoryBytes : queue_->get_properties().memory_bytes;
}

void Executor::require_memory(double bytes, std::string_view purpose) const {
  require_free_memory(bytes, get_free_memory(), is_host() ? "host" : "GPU", purpose);
}

std::shared_ptr<std::byte> Executor::allocate(std::size_t bytes) const {
  if (bytes == 0) return nullptr;
  if (queue_) return std::static_pointer_cast<std::byte>(queue_->allocate(bytes));
  if (is_gpu()) {
    const auto buffer = std::make_shared<cuda::Buffer>(bytes, cuda::Buffer::Location::kDevice);
    return {buffer, buffer->data()};
  }
  void* memory = nullptr;
  if (posix_memalign(&memory, bytes < kHugePageBytes ? 64 : kHugePageBytes, bytes) != 0)
    throw OutOfMemoryError(fmt::format("the host is out of memory: {} MiB are needed", (bytes >> 20) + 1));
  if (bytes >= kHugePageBytes) madvise(memory, bytes, MADV_HUGEPAGE);
  return {static_cast<std::byte*>(memory), std::free};
}

void Executor::copy_bytes(void* to, const void* from, std::size_t bytes, CopyDirection direction) {
  if (bytes == 0) return;
  if (queue_) return queue_->copy(to, from, bytes, direction);
  if (!is_gpu()) {
    return run_parallel_chunks(
        (bytes + kTransferChunkBytes - 1) / kTransferChunkBytes, thread_count_, [&](std::size_t chunk, int /*thread*/) {
          check_cancellation();
          const std::size_t offset = chunk * kTransferChunkBytes;
          std::memcpy(static_cast<std::byte*>(to) + offset, static_cast<const std::byte*>(from) + offset,
                      std::min(kTransferChunkBytes, bytes - offset));
        });
  }
  if (direction == CopyDirection::kDeviceToDevice) {
    stream_->copy(to, from, bytes);
    return stream_->wait();
  }
  const bool is_upload = direction == CopyDirection::kHostToDevice;
  const Stopwatch stopwatch;
  for (std::size_t offset = 0; offset < bytes; offset += kTransferChunkBytes) {
    check_cancellation();
    const std::size_t chunk_bytes = std::min(kTransferChunkBytes, bytes - offset);
    std::byte* destination = static_cast<std::byte*>(to) + offset;
    const std::byte* source = static_cast<const std::byte*>(from) + offset;
    stream_->begin_batch(chunk_bytes);
    auto* staging_buffer = stream_->allocate_host_scratch<std::byte>(chunk_bytes);
    if (is_upload) std::memcpy(staging_buffer, source, chunk_bytes);
    is_upload ? stream_->copy(destination, staging_buffer, chunk_bytes)
              : stream_->copy(staging_buffer, source, chunk_bytes);
    stream_->wait();
    if (!is_upload) std::memcpy(destination, staging_buffer, chunk_bytes);
  }
  const double seconds = stopwatch.get_elapsed_seconds();
  statistics_.record_launch("cuda", "copy", seconds, 0).transfer_seconds += seconds;
}

void Executor::run_chunks(std::string_view label, std::size_t chunk_count, std::size_t total_cost,
                          const std::function<void(std::size_t, int)>& body, std::size_t item_count) {
  const Stopwatch stopwatch;
  run_parallel_chunks(chunk_count, total_cost < kMinParallelWork ? 1 : thread_count_,
                      [&](std::size_t chunk, int thread) {
                        check_cancellation();
                        body(chunk, thread);
                      });
  statistics_.record_launch("cpu", label, stopwatch.get_elapsed_seconds(), item_count);
}

const cuda::Kernel& Executor::get_kernel(const std::string& key, const char* name,
                                         const std::function<cuda::KernelSource()>& make_source) {
  const auto found = kernel_cache_.find(key);
  return found != kernel_cache_.end() ? found->second : kernel_cache_[key] = stream_->load_kernel(make_source, name);
}

cuda::KernelSource Executor::make_item_source(const char* header, const std::type_info& type, bool is_reduction) {
  return {fmt::format("#include \"backends/cuda/device/items.cuh\"\n#include \"{}\"\nusing namespace orthant;\n"
                      "extern \"C\" __global__ void __launch_bounds__({}) items({} item, u64 count{}) {{ {}; }}\n",
                      header, kThreadsPerBlock, boost::core::demangle(type.name()),
                      is_reduction ? ", ReductionTotals* partial_totals" : "",
                      is_reduction ? "reduce_items(item, count, partial_totals)" : "for_each_item(item, count)"),
          kThreadsPerBlock};
}

ReductionTotals Executor::combine_totals(std::span<const ReductionTotals> partial_totals) {
  ReductionTotals total;
  for (const ReductionTotals& partial : partial_totals) total.add(partial);
  return total;
}

ReductionTotals Executor::reduce_on_gpu(std::string_view label, const cuda::Kernel& kernel, u64 count,
                                        const void* item) {
  const std::size_t block_count = std::min(get_block_count(count), kMaxReductionBlockCount);
  stream_->begin_batch(block_count * sizeof(ReductionTotals));
  auto* device_totals = stream_->allocate_device_scratch<ReductionTotals>(block_count);
  stream_->launch(kernel, block_count, 1, cuda::Stream::RawArgument{item}, count, device_totals);
  const ReductionTotals* host_totals = stream_->download(device_totals, block_count);
  stream_->finish_batch(kernel, label, count);
  return combine_totals({host_totals, block_count});
}

}  // namespace orthant
