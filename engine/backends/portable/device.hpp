// The interface that Kokkos and SYCL implement: memory management and a parallel loop over workers. The modules, and
// programs that supply a functor, depend only on this header and the kernel headers.
#pragma once

#include <string>
#include <variant>

#include "kernels/point_items.h"
#include "kernels/region_items.h"
#include "orthant/errors.hpp"

namespace orthant {

using PortableKernel = std::variant<SamplingArguments, BatchArguments, TensorProductArguments, FunctorCallArguments,
                                    CubatureRuleArguments, RegionReduction, RegionSelection, RegionMove>;

// Implementations must be thread-safe, and report failures by throwing MachineError.
class PortableDevice {
 public:
  struct DeviceProperties {
    std::string backend;
    std::string name;
    std::string runtime;
    bool is_host;
    int lane_count;            // ExecutionTraits::kLaneCount.
    u32 worker_count;          // The number of workers that saturates the device.
    std::size_t memory_bytes;  // 0 if unknown.
  };

  PortableDevice() = default;
  PortableDevice(const PortableDevice&) = delete;
  PortableDevice& operator=(const PortableDevice&) = delete;
  virtual ~PortableDevice() = default;

  [[nodiscard]] virtual DeviceProperties get_properties() const = 0;
  // Returns null if the allocation fails.
  virtual void* allocate(std::size_t bytes) = 0;
  // Like allocate(), but the host can write the memory while a kernel runs. It is called only on a host device.
  virtual void* allocate_host_accessible(std::size_t bytes) { return allocate(bytes); }
  virtual void release(void* memory) noexcept = 0;

  // copy() and launch() are synchronous.
  enum class CopyDirection { kHostToDevice, kDeviceToHost, kDeviceToDevice };
  virtual void copy(void* to, const void* from, std::size_t bytes, CopyDirection direction) = 0;
  // Calls run_worker() once for each worker of `launch_config`.
  virtual void launch(const PortableKernel& kernel, LaunchConfig launch_config) = 0;
};

}  // namespace orthant
