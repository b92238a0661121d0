// A PortableDevice on a SYCL queue.
#pragma once

#include <sycl/sycl.hpp>

#include "backends/portable/device.hpp"

#ifdef __SYCL_DEVICE_ONLY__
// The SYCL device C library lacks j0() and j1().
extern "C" inline double j0(double x) noexcept { return orthant::op::besselj(0.0, x); }
extern "C" inline double j1(double x) noexcept { return orthant::op::besselj(1.0, x); }
#endif

namespace orthant::oneapi {

struct Primitives {
  using Double8 = sycl::vec<double, 8>;

  template <class Count>
  static Count add(Count* counter, Count amount) {
    return sycl::atomic_ref<Count, sycl::memory_order::relaxed, sycl::memory_scope::device,
                            sycl::access::address_space::global_space>(*counter)
        .fetch_add(amount);
  }

  // The CPU runtime does not vectorise plain loops, so common operations are applied explicitly to eight lanes at a
  // time. Returns false if `op` has no vector implementation.
  static bool run_on_vectors(Op op, double* out, const double* first, const double* second, int count) {
    const auto apply_elementwise = [=](const auto& operation) {
      for (int i = 0; i < count; i += 8) {
        *reinterpret_cast<Double8*>(out + i) =
            operation(*reinterpret_cast<const Double8*>(first + i), *reinterpret_cast<const Double8*>(second + i));
      }
      return true;
    };
#define ORTHANT_VECTOR_CASE(name, value) \
  case Op::name:                         \
    return apply_elementwise(            \
        []([[maybe_unused]] const Double8& a, [[maybe_unused]] const Double8& b) { return value; });
#define ORTHANT_BUILT_IN(name) ORTHANT_VECTOR_CASE(name, sycl::name(a))
    // clang-format off
    switch (op) {
      ORTHANT_VECTOR_CASE(add, a + b) ORTHANT_VECTOR_CASE(subtract, a - b) ORTHANT_VECTOR_CASE(multiply, a * b)
      ORTHANT_VECTOR_CASE(divide, a / b) ORTHANT_VECTOR_CASE(square, a * a) ORTHANT_VECTOR_CASE(abs, sycl::fabs(a))
      ORTHANT_VECTOR_CASE(pow, sycl::pow(a, b))
      ORTHANT_BUILT_IN(sqrt) ORTHANT_BUILT_IN(exp) ORTHANT_BUILT_IN(expm1) ORTHANT_BUILT_IN(log) ORTHANT_BUILT_IN(log1p)
      ORTHANT_BUILT_IN(sin) ORTHANT_BUILT_IN(cos) ORTHANT_BUILT_IN(tan) ORTHANT_BUILT_IN(sinh) ORTHANT_BUILT_IN(cosh)
      default: return false;
    }
    // clang-format on
#undef ORTHANT_BUILT_IN
#undef ORTHANT_VECTOR_CASE
  }

  static double dot_on_vectors(const double* a, const double* b, int count) {
    Double8 sums(0.0);
    for (int i = 0; i < count; i += 8)
      sums += *reinterpret_cast<const Double8*>(a + i) * *reinterpret_cast<const Double8*>(b + i);
    return ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]));
  }
};

// Returns a queue on the preferred device that supports the kernels' required aspects. Throws MachineError if there is
// none.
inline sycl::queue make_default_queue() {
  try {
    return sycl::queue(
        sycl::aspect_selector(sycl::aspect::fp64, sycl::aspect::atomic64, sycl::aspect::usm_device_allocations));
  } catch (const sycl::exception& error) {
    throw MachineError(std::string("SYCL found no device with double precision; install a runtime for one, and put "
                                   "oneAPI's libraries on LD_LIBRARY_PATH (") +
                       error.what() + ")");
  }
}

template <int kArgumentCount, class Functor>
class Device final : public PortableDevice {
 public:
  Device(const Functor& functor, sycl::queue queue) : functor_(functor), queue_(std::move(queue)) {}

  [[nodiscard]] DeviceProperties get_properties() const override {
    namespace info = sycl::info::device;
    const sycl::device device = queue_.get_device();
    const u32 compute_unit_count = device.get_info<info::max_compute_units>();
    return {
        "sycl",
        device.get_info<info::name>(),
        device.get_platform().get_info<sycl::info::platform::name>() + " " + device.get_info<info::driver_version>(),
        device.is_cpu(),
        device.is_cpu() ? kTileSize : 1,
        device.is_cpu() ? compute_unit_count : compute_unit_count * kWorkersPerComputeUnit,
        device.get_info<info::global_mem_size>()};
  }

  void* allocate(std::size_t bytes) override { return sycl::aligned_alloc_device(64, bytes, queue_); }
  void* allocate_host_accessible(std::size_t bytes) override { return sycl::malloc_host(bytes, queue_); }
  void release(void* memory) noexcept override { sycl::free(memory, queue_); }

  void copy(void* to, const void* from, std::size_t bytes, CopyDirection /*direction*/) override {
    submit_and_wait([&] { return queue_.memcpy(to, from, bytes); });
  }

  void launch(const PortableKernel& kernel_variant, LaunchConfig launch_config) override {
    const auto launch_kernel = [&](const auto& kernel) {
      return queue_.get_device().is_cpu() ? submit<kTileSize>(kernel, launch_config) : submit<1>(kernel, launch_config);
    };
    submit_and_wait([&] { return std::visit(launch_kernel, kernel_variant); });
  }

 private:
  static constexpr u32 kWorkersPerComputeUnit = 512;

  template <int kLaneCount, class Kernel>
  sycl::event submit(const Kernel& kernel, LaunchConfig launch_config) {
    const ExecutionTraits<kLaneCount, Primitives, kArgumentCount, Functor> traits{{}, functor_};
    constexpr std::size_t kWorkGroupSize = kTileSize / kLaneCount;
    return queue_.parallel_for(
        sycl::nd_range<1>((launch_config.worker_count + kWorkGroupSize - 1) / kWorkGroupSize * kWorkGroupSize,
                          kWorkGroupSize),
        [=](sycl::nd_item<1> item) {
          const auto worker = static_cast<u32>(item.get_global_id(0));
          if (worker < launch_config.worker_count) run_worker(kernel, traits, launch_config, worker);
        });
  }

  template <class Action>
  static void submit_and_wait(const Action& action) {
    try {
      action().wait_and_throw();
    } catch (const sycl::exception& error) {
      throw MachineError(std::string("SYCL failed: ") + error.what());
    }
  }

  Functor functor_;
  sycl::queue queue_;
};

}  // namespace orthant::oneapi
