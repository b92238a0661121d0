// Finds an NVRTC library that can compile for a given GPU and that the driver can load code from.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "backends/cuda/api.hpp"

namespace orthant::cuda {

// Architectures are compute capabilities, such as 90 for 9.0. Versions are 1000 * major + 10 * minor.

struct Nvrtc {
  NvrtcApi api;
  int version;
  std::string target;  // "sm_90" for machine code, or "compute_90" for PTX, which the driver compiles further.
};

// Returns the target with which an NVRTC that supports `supported_architectures` can serve `architecture`, if any.
std::optional<std::string> choose_target(int architecture, std::span<const int> supported_architectures,
                                         int nvrtc_version, int driver_version);

// Searches $CUDA_HOME, the library path and /usr/local/cuda, in this order. Throws MachineError, naming the version to
// install, if no NVRTC there is suitable. It is thread-safe.
const Nvrtc& get_nvrtc(int architecture);

// Returns a version as "12.4", and an architecture as "9.0".
std::string format_version(int version);
std::string format_architecture(int architecture);

}  // namespace orthant::cuda
