// The CUDA back end: kernels compiled at run time for each formula.
#pragma once

#include "orthant/devices.hpp"
#include "primitives/backend.hpp"

namespace orthant {

// Throws MachineError, with a suggested fix, if there is no usable GPU.
std::unique_ptr<Backend> make_cuda_backend(RunStatistics& statistics);
// Checks only for the driver's device files, without initialising CUDA.
bool is_cuda_driver_present();
DeviceReport get_cuda_report();

namespace cuda {
std::unique_ptr<RegionStore> make_cuda_region_store(std::shared_ptr<const Integrand> integrand,
                                                    std::shared_ptr<const Rule> rule,
                                                    std::shared_ptr<Executor> executor);
}  // namespace cuda

}  // namespace orthant
