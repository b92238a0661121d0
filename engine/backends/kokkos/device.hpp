// A PortableDevice on the default execution space of Kokkos.
#pragma once

#include <Kokkos_Core.hpp>
#include <mutex>

#include "backends/portable/device.hpp"

namespace orthant::kokkos {

using ExecutionSpace = Kokkos::DefaultExecutionSpace;
using MemorySpace = ExecutionSpace::memory_space;

constexpr bool kOnHost = std::is_same_v<ExecutionSpace, Kokkos::DefaultHostExecutionSpace>;

struct Primitives {
  template <class Count>
  KOKKOS_INLINE_FUNCTION static Count add(Count* counter, Count amount) {
    return Kokkos::atomic_fetch_add(counter, amount);
  }
};

template <class Kernel, class Traits>
struct WorkerFunctor {
  Kernel kernel;
  Traits traits;
  LaunchConfig launch_config;

  KOKKOS_INLINE_FUNCTION void operator()(u32 worker) const { run_worker(kernel, traits, launch_config, worker); }
};

// Throws MachineError if Kokkos is built for a GPU and none is present, because Kokkos::initialize() would abort the
// process.
inline void require_gpu() {
  int device_count = 1;
#if defined(KOKKOS_ENABLE_CUDA)
  if (cudaGetDeviceCount(&device_count) != cudaSuccess) device_count = 0;
#elif defined(KOKKOS_ENABLE_HIP)
  if (hipGetDeviceCount(&device_count) != hipSuccess) device_count = 0;
#endif
  if (device_count == 0)
    throw MachineError(std::string("this Kokkos is built for ") + ExecutionSpace::name() +
                       ", but no such GPU was found");
}

// Initialises Kokkos unless the program already has, and returns a lock that serialises access: Kokkos allows calls
// from only one thread at a time.
inline std::unique_lock<std::mutex> lock_runtime() {
  struct Runtime {
    bool owns_runtime = !Kokkos::is_initialized();
    std::mutex mutex;

    Runtime() {
      require_gpu();
#if KOKKOS_VERSION >= 40000
      owns_runtime = owns_runtime && !Kokkos::is_finalized();
#endif
      try {
        if (owns_runtime) Kokkos::initialize();
      } catch (const std::exception& error) {
        throw MachineError(std::string("Kokkos failed to initialise: ") + error.what());
      }
    }
    ~Runtime() {
      if (owns_runtime) Kokkos::finalize();
    }
  };
  static Runtime runtime;
  if (!Kokkos::is_initialized())
    throw MachineError("Kokkos has been finalised; integrate before calling Kokkos::finalize()");
  return std::unique_lock(runtime.mutex);
}

template <int kArgumentCount, class Functor>
class Device final : public PortableDevice {
 public:
  explicit Device(const Functor& functor) : traits_{{}, functor} {}

  [[nodiscard]] DeviceProperties get_properties() const override {
    const auto lock = lock_runtime();
    const std::string version =
        std::to_string(KOKKOS_VERSION / 10000) + "." + std::to_string(KOKKOS_VERSION / 100 % 100);
    return {"kokkos",
            std::string("Kokkos ") + ExecutionSpace::name(),
            "Kokkos " + version,
            kOnHost,
            kLaneCount,
            static_cast<u32>(ExecutionSpace().concurrency()),
            0};
  }

  void* allocate(std::size_t bytes) override {
    const auto lock = lock_runtime();
    try {
      return Kokkos::kokkos_malloc<MemorySpace>("orthant", bytes);
    } catch (const std::exception&) {
      return nullptr;
    }
  }

  void release(void* memory) noexcept override {
    if (!Kokkos::is_initialized()) return;
    const auto lock = lock_runtime();
    Kokkos::kokkos_free<MemorySpace>(memory);
  }

  void copy(void* to, const void* from, std::size_t bytes, CopyDirection direction) override {
    run_locked([&] {
      switch (direction) {
        case CopyDirection::kHostToDevice: return copy_between<MemorySpace, Kokkos::HostSpace>(to, from, bytes);
        case CopyDirection::kDeviceToHost: return copy_between<Kokkos::HostSpace, MemorySpace>(to, from, bytes);
        case CopyDirection::kDeviceToDevice: return copy_between<MemorySpace, MemorySpace>(to, from, bytes);
      }
    });
  }

  void launch(const PortableKernel& kernel_variant, LaunchConfig launch_config) override {
    const auto launch_kernel = [&]<class Kernel>(const Kernel& kernel) {
      Kokkos::parallel_for("orthant",
                           Kokkos::RangePolicy<ExecutionSpace, Kokkos::IndexType<u32>>(0, launch_config.worker_count),
                           WorkerFunctor<Kernel, DeviceTraits>{kernel, traits_, launch_config});
      ExecutionSpace().fence();
    };
    run_locked([&] { std::visit(launch_kernel, kernel_variant); });
  }

 private:
  static constexpr int kLaneCount = kOnHost ? kTileSize : 1;
  using DeviceTraits = ExecutionTraits<kLaneCount, Primitives, kArgumentCount, Functor>;

  template <class To, class From>
  static void copy_between(void* to, const void* from, std::size_t bytes) {
    Kokkos::deep_copy(Kokkos::View<char*, To, Kokkos::MemoryUnmanaged>(static_cast<char*>(to), bytes),
                      Kokkos::View<const char*, From, Kokkos::MemoryUnmanaged>(static_cast<const char*>(from), bytes));
  }

  template <class Action>
  static void run_locked(const Action& action) {
    const auto lock = lock_runtime();
    try {
      action();
    } catch (const std::exception& error) {
      throw MachineError(std::string("Kokkos failed: ") + error.what());
    }
  }

  DeviceTraits traits_;
};

}  // namespace orthant::kokkos
