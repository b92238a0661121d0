// The entry points of the CUDA driver and of NVRTC that Orthant uses. They are declared here and loaded at run time, so
// that one binary builds without the Toolkit and runs without a GPU.
#pragma once

#include <cstddef>
#include <string_view>

#include "kernels/portable.h"

namespace orthant::cuda {

using Handle = void*;
using DeviceAddress = u64;

constexpr int kOutOfMemory = 2;

// CUdevice_attribute
enum class DeviceAttribute {
  kMaxThreadsPerBlock = 1,
  kMaxGridX = 5,
  kMaxGridY = 6,
  kMaxRegistersPerBlock = 12,
  kMultiprocessorCount = 16,
  kKernelExecutionTimeout = 17,
  kMaxThreadsPerMultiprocessor = 39,
  kComputeCapabilityMajor = 75,
  kComputeCapabilityMinor = 76,
  kSingleToDoublePerformanceRatio = 87,
  kMaxSharedBytesPerBlock = 97,  // The limit for a kernel that opts in to extra shared memory.
};

// CUfunction_attribute
enum class FunctionAttribute {
  kMaxThreadsPerBlock = 0,
  kSharedBytes = 1,
  kLocalBytes = 3,
  kRegisterCount = 4,
  kMaxDynamicSharedBytes = 8
};

// Each entry is X(member name, exported symbol, parameter list). Every function returns a status code, 0 for success.
// clang-format off
#define ORTHANT_DRIVER_ENTRIES(X) \
  X(init, cuInit, (unsigned)) \
  X(get_error_string, cuGetErrorString, (int, const char**)) \
  X(get_driver_version, cuDriverGetVersion, (int*)) \
  X(get_device, cuDeviceGet, (int*, int)) \
  X(get_device_count, cuDeviceGetCount, (int*)) \
  X(get_device_name, cuDeviceGetName, (char*, int, int)) \
  X(get_device_attribute, cuDeviceGetAttribute, (int*, DeviceAttribute, int)) \
  X(retain_context, cuDevicePrimaryCtxRetain, (Handle*, int)) \
  X(push_context, cuCtxPushCurrent_v2, (Handle)) \
  X(pop_context, cuCtxPopCurrent_v2, (Handle*)) \
  X(get_memory_info, cuMemGetInfo_v2, (std::size_t*, std::size_t*)) \
  X(allocate, cuMemAlloc_v2, (DeviceAddress*, std::size_t)) \
  X(free, cuMemFree_v2, (DeviceAddress)) \
  X(allocate_host, cuMemHostAlloc, (void**, std::size_t, unsigned)) \
  X(free_host, cuMemFreeHost, (void*)) \
  X(copy, cuMemcpyAsync, (DeviceAddress, DeviceAddress, std::size_t, Handle)) \
  X(fill, cuMemsetD8Async, (DeviceAddress, unsigned char, std::size_t, Handle)) \
  X(create_stream, cuStreamCreate, (Handle*, unsigned)) \
  X(synchronize, cuStreamSynchronize, (Handle)) \
  X(create_event, cuEventCreate, (Handle*, unsigned)) \
  X(record_event, cuEventRecord, (Handle, Handle)) \
  X(get_elapsed_ms, cuEventElapsedTime, (float*, Handle, Handle)) \
  X(load_module, cuModuleLoadData, (Handle*, const void*)) \
  X(unload_module, cuModuleUnload, (Handle)) \
  X(get_function, cuModuleGetFunction, (Handle*, Handle, const char*)) \
  X(get_function_attribute, cuFuncGetAttribute, (int*, FunctionAttribute, Handle)) \
  X(set_function_attribute, cuFuncSetAttribute, (Handle, FunctionAttribute, int)) \
  X(get_max_resident_blocks, cuOccupancyMaxActiveBlocksPerMultiprocessor, (int*, Handle, int, std::size_t)) \
  X(launch, cuLaunchKernel, (Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Handle, void**, void**))

#define ORTHANT_NVRTC_ENTRIES(X) \
  X(get_version, nvrtcVersion, (int*, int*)) \
  X(get_architecture_count, nvrtcGetNumSupportedArchs, (int*)) \
  X(get_architectures, nvrtcGetSupportedArchs, (int*)) \
  X(create_program, nvrtcCreateProgram, (Handle*, const char*, const char*, int, const char* const*, const char* const*)) \
  X(destroy_program, nvrtcDestroyProgram, (Handle*)) \
  X(compile_program, nvrtcCompileProgram, (Handle, int, const char* const*)) \
  X(get_log_size, nvrtcGetProgramLogSize, (Handle, std::size_t*)) \
  X(get_log, nvrtcGetProgramLog, (Handle, char*)) \
  X(get_ptx_size, nvrtcGetPTXSize, (Handle, std::size_t*)) \
  X(get_ptx, nvrtcGetPTX, (Handle, char*)) \
  X(get_binary_size, nvrtcGetCUBINSize, (Handle, std::size_t*)) \
  X(get_binary, nvrtcGetCUBIN, (Handle, char*))

#define ORTHANT_MEMBER(name, symbol, parameters) int(*name) parameters;  // NOLINT(bugprone-macro-parentheses)
struct DriverApi { ORTHANT_DRIVER_ENTRIES(ORTHANT_MEMBER) };
struct NvrtcApi { ORTHANT_NVRTC_ENTRIES(ORTHANT_MEMBER) };
#undef ORTHANT_MEMBER
// clang-format on

// Throws MachineError, with installation instructions, if the library is missing.
const DriverApi& get_driver();
// Returns the latest CUDA version that the driver supports, as 1000 * major + 10 * minor.
int get_driver_version();
// `library` is a handle from dlopen().
NvrtcApi bind_nvrtc(void* library);

// Throws MachineError, naming `action`, unless the driver `status` is 0 (success).
void check_status(int status, std::string_view action);

}  // namespace orthant::cuda
