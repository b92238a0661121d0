#include "backends/cuda/device.hpp"

#include <fmt/core.h>
#include <pthread.h>

#include <array>
#include <thread>

#include "backends/background_task.hpp"
#include "backends/cuda/compiler.hpp"
#include "backends/cuda/nvrtc.hpp"
#include "core/run_statistics.hpp"

namespace orthant::cuda {
namespace {

constexpr std::size_t kMaxLoadedModuleCount = 64;
constexpr std::size_t kMaxInterpretedSourceCount = 4096;
constexpr double kMaxKernelWaitSeconds = 0.2;
constexpr double kMaxInterpreterWaitSeconds = 8;
constexpr unsigned kPortableAndMapped = 3;  // CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP

// The modules that are being compiled or loaded.
std::atomic<int> pending_kernel_count = 0;
std::atomic<int> pending_interpreter_count = 0;

int get_node_local_rank() {
  for (const char* name : {"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "SLURM_LOCALID"}) {
    if (const char* value = std::getenv(name)) return static_cast<int>(std::strtol(value, nullptr, 10));
  }
  return 0;
}

template <class T>
bool has_failed(const std::shared_future<T>& future) {
  try {
    if (is_ready(future)) future.get();
    return false;
  } catch (const std::exception&) {
    return true;
  }
}

}  // namespace

Device& Device::get_current() {
  static std::atomic<Device*> device = nullptr;  // Never destroyed, because the driver may be unloaded first at exit.
  static std::atomic<bool> is_forked = false;
  static std::mutex mutex;
  static auto& initialization = *new std::shared_future<Device*>;
  if (is_forked) throw MachineError("CUDA cannot be used in a process that was forked after CUDA had started");
  if (device != nullptr) return *device;
  [[maybe_unused]] static const int fork_handler_status = pthread_atfork(nullptr, nullptr, [] { is_forked = true; });
  std::unique_lock lock(mutex);
  if (!initialization.valid() || has_failed(initialization))
    initialization = run_in_background([] { return new Device; });
  const std::shared_future<Device*> pending_device = initialization;
  lock.unlock();
  return *(device = wait_for_result(pending_device));
}

Device::Device() {
  const DriverApi& api = get_driver();
  int device = 0;
  check_status(api.init(0), "initialise the driver");
  int device_count = 0;
  check_status(api.get_device_count(&device_count), "count the GPUs");
  check_status(api.get_device(&device, get_node_local_rank() % std::max(device_count, 1)), "find a GPU");
  std::array<char, 256> name{};
  check_status(api.get_device_name(name.data(), name.size(), device), "query the GPU's name");
  name_ = name.data();
  const auto get_attribute = [&](DeviceAttribute attribute) {
    int value = 0;
    check_status(api.get_device_attribute(&value, attribute, device), "read the GPU's limits");
    return value;
  };
  using enum DeviceAttribute;
  architecture_ = 10 * get_attribute(kComputeCapabilityMajor) + get_attribute(kComputeCapabilityMinor);
  if (architecture_ < 70)
    throw MachineError(name_ + " is not supported: Orthant needs compute capability 7.0 or later");
  limits_ = {get_attribute(kMaxThreadsPerBlock),
             get_attribute(kMaxRegistersPerBlock),
             get_attribute(kMaxSharedBytesPerBlock),
             get_attribute(kMaxGridX),
             get_attribute(kMaxGridY),
             get_attribute(kMaxThreadsPerMultiprocessor),
             get_attribute(kMultiprocessorCount),
             std::max(get_attribute(kSingleToDoublePerformanceRatio), 1),
             get_attribute(kKernelExecutionTimeout) != 0};
  get_nvrtc(architecture_);  // Throws unless kernels can be compiled.
  check_status(api.retain_context(&context_, device), "retain the GPU's primary context");
}

std::pair<std::size_t, std::size_t> Device::get_memory_info() {
  std::pair<std::size_t, std::size_t> bytes;
  check_status(get_current().call(&DriverApi::get_memory_info, &bytes.first, &bytes.second),
               "query the GPU's free memory");
  return bytes;
}

std::shared_ptr<void> Device::compile_and_load_module(const std::string& source) const {
  Handle module = nullptr;
  bool is_loaded = false;
  const std::string code = compile_cached(source, architecture_, get_cache_directory(), [&](const std::string& cached) {
    return is_loaded = call(&DriverApi::load_module, &module, cached.data()) == 0;
  });
  if (!is_loaded) check_status(call(&DriverApi::load_module, &module, code.data()), "load a kernel");
  return {module, [this](Handle handle) { call(&DriverApi::unload_module, handle); }};
}

PendingModule Device::request_module(const KernelSource& kernel_source) {
  const std::string& source = kernel_source.text;
  const std::scoped_lock lock(mutex_);
  if (module_cache_.size() >= kMaxLoadedModuleCount && !module_cache_.contains(source)) {
    std::erase_if(module_cache_, [](const auto& entry) {
      return is_ready(entry.second) && (has_failed(entry.second) || entry.second.get().use_count() == 1);
    });
  }
  auto& cached_module = module_cache_[source];
  if (!cached_module.valid() || has_failed(cached_module)) {
    std::atomic<int>& count = kernel_source.is_interpreter ? pending_interpreter_count : pending_kernel_count;
    ++count;
    cached_module = run_in_background([this, source, &count] {
      const std::shared_ptr<void> on_exit(nullptr, [&count](void*) { --count; });
      return compile_and_load_module(source);
    });
  }
  return cached_module;
}

bool Device::is_compiled(const KernelSource& source) {
  {
    const std::scoped_lock lock(mutex_);
    if (const auto found = module_cache_.find(source.text); found != module_cache_.end())
      return is_ready(found->second);
  }
  return is_cached(source.text, architecture_, get_cache_directory());
}

double Device::add_interpreted_seconds(const KernelSource& source, double seconds) {
  const std::scoped_lock lock(mutex_);
  if (interpreted_seconds_.size() >= kMaxInterpretedSourceCount) interpreted_seconds_.clear();
  return interpreted_seconds_[std::hash<std::string>()(source.text)] += seconds;
}

void wait_for_compilations() {
  const Stopwatch stopwatch;
  while (stopwatch.get_elapsed_seconds() < (pending_interpreter_count > 0
                                                ? kMaxInterpreterWaitSeconds
                                                : (pending_kernel_count > 0 ? kMaxKernelWaitSeconds : 0)))
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

Kernel Device::load_kernel(const KernelSource& source, const char* name) {
  Kernel kernel{wait_for_result(request_module(source)), nullptr, {}};
  check_status(call(&DriverApi::get_function, &kernel.function, kernel.module.get(), name), "find a kernel");
  const auto get_attribute = [&](FunctionAttribute attribute) {
    int value = 0;
    check_status(call(&DriverApi::get_function_attribute, &value, attribute, kernel.function),
                 "query a kernel attribute");
    return value;
  };
  using enum FunctionAttribute;
  const auto dynamic = static_cast<long>(source.dynamic_shared_bytes);
  kernel.requirements = {
      name,    source.threads_per_block,  get_attribute(kRegisterCount), get_attribute(kSharedBytes), 1,
      dynamic, get_attribute(kLocalBytes)};
  validate_launch(limits_, kernel.requirements, 1, 1);
  if (dynamic > 0) {
    const auto max_dynamic_shared_bytes =
        static_cast<int>(limits_.shared_bytes_per_block - kernel.requirements.shared_bytes);
    check_status(
        call(&DriverApi::set_function_attribute, kernel.function, kMaxDynamicSharedBytes, max_dynamic_shared_bytes),
        "set a kernel's dynamic shared memory limit");
  }
  int resident_block_count = 0;
  check_status(call(&DriverApi::get_max_resident_blocks, &resident_block_count, kernel.function,
                    source.threads_per_block, dynamic),
               "query a kernel's occupancy");
  kernel.requirements.resident_block_count = resident_block_count;
  return kernel;
}

Buffer::Buffer(std::size_t bytes, Location location) : size_(bytes) {
  const Device& device = Device::get_current();
  void* memory = nullptr;
  const int status = location == Location::kHost
                         ? device.call(&DriverApi::allocate_host, &memory, bytes, kPortableAndMapped)
                         : device.call(&DriverApi::allocate, reinterpret_cast<DeviceAddress*>(&memory), bytes);
  if (status == kOutOfMemory) {
    throw OutOfMemoryError(fmt::format("the GPU is out of memory: {} MiB are needed, and {} MiB are free",
                                       (bytes >> 20) + 1, Device::get_memory_info().first >> 20));
  }
  check_status(status, "allocate memory");
  data_.reset(static_cast<std::byte*>(memory), [location, &device](std::byte* data) {
    location == Location::kHost ? device.call(&DriverApi::free_host, data)
                                : device.call(&DriverApi::free, reinterpret_cast<DeviceAddress>(data));
  });
}

}  // namespace orthant::cuda
