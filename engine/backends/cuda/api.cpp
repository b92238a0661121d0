#include "backends/cuda/api.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include "orthant/errors.hpp"

namespace orthant::cuda {
namespace {

template <class Function>
void bind_symbol(void* library, const char* symbol, Function& entry) {
  entry = reinterpret_cast<Function>(dlsym(library, symbol));
  if (entry == nullptr)
    throw MachineError(fmt::format("this CUDA installation lacks {}; install CUDA 12 or later", symbol));
}

#define ORTHANT_BIND(name, symbol, parameters) bind_symbol(library, #symbol, api.name);

DriverApi load_driver() {
  void* library = dlopen("libcuda.so.1", RTLD_NOW);
  if (library == nullptr)
    throw MachineError(
        "no NVIDIA driver was found (libcuda.so.1); with an NVIDIA GPU, install the driver, and otherwise use "
        "--backend cpu");
  DriverApi api{};
  ORTHANT_DRIVER_ENTRIES(ORTHANT_BIND)
  return api;
}

}  // namespace

const DriverApi& get_driver() {
  static const DriverApi api = load_driver();
  return api;
}

int get_driver_version() {
  int version = 0;
  check_status(get_driver().get_driver_version(&version), "query the driver's version");
  return version;
}

NvrtcApi bind_nvrtc(void* library) {
  NvrtcApi api{};
  ORTHANT_NVRTC_ENTRIES(ORTHANT_BIND)
  return api;
}

void check_status(int status, std::string_view action) {
  if (status == 0) return;
  const char* description = nullptr;
  get_driver().get_error_string(status, &description);
  throw MachineError(fmt::format("CUDA could not {}: {} (error {})", action,
                                 description == nullptr ? "unknown error" : description, status));
}

}  // namespace orthant::cuda
