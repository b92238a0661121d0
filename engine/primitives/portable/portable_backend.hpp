// The back end that Kokkos and SYCL share: kernels that interpret bytecode on any PortableDevice.
#pragma once

#include "orthant/devices.hpp"
#include "primitives/backend.hpp"

namespace orthant {

// Runs on the device `functor` or, if that is null, on the module called `name`. Throws MachineError, with a suggested
// fix, if the device is unavailable.
std::unique_ptr<Backend> make_portable_backend(const std::string& name, std::shared_ptr<PortableDevice> functor,
                                               int thread_count, RunStatistics& statistics);
DeviceReport get_portable_report(const std::string& name);

// Returns a thread-safe host function that evaluates the functor of `device`. `points` holds the coordinates of each
// point contiguously.
std::function<void(std::span<const double> points, std::span<double> values)> make_functor_caller(
    std::shared_ptr<PortableDevice> device);

namespace portable {
std::unique_ptr<RegionStore> make_portable_region_store(std::shared_ptr<const Integrand> integrand,
                                                        std::shared_ptr<const Rule> rule,
                                                        std::shared_ptr<Executor> executor);
}  // namespace portable

}  // namespace orthant
