// A stand-in for libcuda.so.1, for use with LD_PRELOAD. Device memory is host memory. It executes only the
// kernels of the stand-in compiler in nvrtc.cpp.
// Environment variables with the prefix ORTHANT_STUB_ configure it:
//   ARCHITECTURE, DRIVER_VERSION, FP64_RATIO, WATCHDOG   the properties that it reports
//   MULTIPROCESSORS                                      likewise
//   FAIL=NAME, with optional FAIL_COUNT=N                the function NAME fails always, or its first N calls
//   BLOCK=NAME                                           the function NAME never returns
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "host_module.hpp"
#include "launch_state.hpp"

namespace {

constexpr int kOutOfMemory = 2;
constexpr int kInvalidContext = 201;
constexpr int kLaunchFailed = 719;

int dummy_object = 0;  // Its address serves as every handle, including the primary context.
thread_local std::vector<void*> context_stack;

int get_setting(const char* name, int default_value) {
  const char* text = std::getenv(name);
  return text == nullptr ? default_value : static_cast<int>(std::strtol(text, nullptr, 10));
}

bool is_selected(const char* variable, std::string_view function) {
  const char* text = std::getenv(variable);
  return text != nullptr && function == text;
}

int inject_faults(std::string_view function) {
  static std::atomic<int> remaining_failure_count = get_setting("ORTHANT_STUB_FAIL_COUNT", 1 << 30);
  while (is_selected("ORTHANT_STUB_BLOCK", function)) pause();
  if (!is_selected("ORTHANT_STUB_FAIL", function) || remaining_failure_count-- <= 0) return 0;
  return function == "cuMemAlloc_v2" ? kOutOfMemory : kLaunchFailed;
}

// Calls `action` unless `function` fails or is called outside the primary context.
template <class Action>
int run_in_context(std::string_view function, const Action& action) {
  if (context_stack.empty() || context_stack.back() != &dummy_object) return kInvalidContext;
  const int status = inject_faults(function);
  if (status == 0) action();
  return status;
}

int get_device_attribute(int attribute) {
  const int architecture = get_setting("ORTHANT_STUB_ARCHITECTURE", 90);
  switch (attribute) {
    case 1: return 1024;     // Threads per block.
    case 5: return 1 << 30;  // Blocks along x.
    case 16: return get_setting("ORTHANT_STUB_MULTIPROCESSORS", 100);
    case 39: return 2048;       // Threads per multiprocessor.
    case 97: return 227 << 10;  // Shared bytes per block.
    case 17: return get_setting("ORTHANT_STUB_WATCHDOG", 0);
    case 75: return architecture / 10;
    case 76: return architecture % 10;
    case 87: return get_setting("ORTHANT_STUB_FP64_RATIO", 2);
    default: return 65536;
  }
}

void* allocate_poisoned(std::size_t bytes) {
  void* memory = std::aligned_alloc(256, (bytes + 255) / 256 * 256);
  std::memset(memory, 0xff, std::min<std::size_t>(bytes, 4 << 20));
  return memory;
}

// A host module stays loaded, and its file stays open so that no other module gets the same path.
void* load_module(const void* image) {
  const auto* header = static_cast<const orthant::stub::HostModuleHeader*>(image);
  if (header->tag != orthant::stub::kHostModuleTag) return &dummy_object;
  const int file = memfd_create("module", MFD_CLOEXEC);
  if (write(file, header + 1, header->size) < 0) return nullptr;
  return dlopen(("/proc/self/fd/" + std::to_string(file)).c_str(), RTLD_NOW);
}

void* find_function(void* module, const char* name) {
  return module == &dummy_object ? module : dlsym(module, (std::string(name) + "_entry").c_str());
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, bugprone-macro-parentheses): the driver defines these names
// clang-format off
#define STUB(name, parameters, action) \
  extern "C" int name parameters { action; return inject_faults(#name); }
#define CONTEXT_STUB(name, parameters, action) \
  extern "C" int name parameters { return run_in_context(#name, [&] { action; }); }

STUB(cuInit, (unsigned), )
STUB(cuGetErrorString, (int, const char** text), *text = "injected error")
STUB(cuDriverGetVersion, (int* version), *version = get_setting("ORTHANT_STUB_DRIVER_VERSION", 13000))
STUB(cuDeviceGet, (int* device, int), *device = 0)
STUB(cuDeviceGetCount, (int* count), *count = 1)
STUB(cuDeviceGetName, (char* name, int size, int), std::strncpy(name, "Stub GPU", size))
STUB(cuDeviceGetAttribute, (int* value, int attribute, int), *value = get_device_attribute(attribute))
STUB(cuDevicePrimaryCtxRetain, (void** context, int), *context = &dummy_object)
STUB(cuCtxPushCurrent_v2, (void* context), context_stack.push_back(context))
STUB(cuCtxPopCurrent_v2, (void** context), *context = context_stack.back(); context_stack.pop_back())
CONTEXT_STUB(cuMemGetInfo_v2, (std::size_t* free_bytes, std::size_t* total_bytes), *free_bytes = *total_bytes = 1 << 30)
CONTEXT_STUB(cuMemAlloc_v2, (void** memory, std::size_t bytes), *memory = allocate_poisoned(bytes))
CONTEXT_STUB(cuMemFree_v2, (void* memory), std::free(memory))
CONTEXT_STUB(cuMemHostAlloc, (void** memory, std::size_t bytes, unsigned), *memory = allocate_poisoned(bytes))
CONTEXT_STUB(cuMemFreeHost, (void* memory), std::free(memory))
CONTEXT_STUB(cuMemcpyAsync, (void* to, const void* from, std::size_t bytes, void*), std::memcpy(to, from, bytes))
CONTEXT_STUB(cuMemsetD8Async, (void* to, unsigned char value, std::size_t bytes, void*), std::memset(to, value, bytes))
CONTEXT_STUB(cuStreamCreate, (void** stream, unsigned), *stream = &dummy_object)
CONTEXT_STUB(cuStreamSynchronize, (void*), )
CONTEXT_STUB(cuEventCreate, (void** event, unsigned), *event = &dummy_object)
CONTEXT_STUB(cuEventRecord, (void*, void*), )
CONTEXT_STUB(cuEventElapsedTime, (float* milliseconds, void*, void*), *milliseconds = 0)
CONTEXT_STUB(cuModuleLoadData, (void** module, const void* image), *module = load_module(image))
CONTEXT_STUB(cuModuleUnload, (void*), )
CONTEXT_STUB(cuModuleGetFunction, (void** function, void* module, const char* name), *function = find_function(module, name))
CONTEXT_STUB(cuFuncGetAttribute, (int* value, int, void*), *value = 32)
CONTEXT_STUB(cuFuncSetAttribute, (void*, int, int), )
CONTEXT_STUB(cuOccupancyMaxActiveBlocksPerMultiprocessor, (int* count, void*, int, std::size_t), *count = 4)
extern "C" int cuLaunchKernel(void* function, unsigned blocks_x, unsigned blocks_y, unsigned, unsigned block_size, unsigned,
                              unsigned, unsigned shared_bytes, void*, void** arguments, void**) {
  const int status = run_in_context("cuLaunchKernel", [] {});
  if (status != 0 || function == &dummy_object) return status;
  const auto entry = reinterpret_cast<orthant::stub::KernelEntry>(function);
  return orthant::stub::execute_grid(entry, {blocks_x, blocks_y, 1}, block_size, shared_bytes, arguments) ? 0 : kLaunchFailed;
}
// clang-format on
// NOLINTEND(readability-identifier-naming, bugprone-macro-parentheses)

// NVRTC asks a loaded driver for private interfaces, and works without them.
extern "C" int cuGetExportTable(const void** /*table*/, const void* /*id*/) {
  return kLaunchFailed;
}  // NOLINT(*-naming)

// Makes the driver's device file appear to exist.
extern "C" int access(const char* name, int type) noexcept {
  return std::string_view(name) == "/dev/nvidiactl" ? 0 : faccessat(AT_FDCWD, name, type, 0);
}
