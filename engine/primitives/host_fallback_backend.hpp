// Runs programs that call a host-only function on the CPU, whichever back end was requested.
#pragma once

#include "primitives/backend.hpp"

namespace orthant {

// The returned back end behaves as `device_backend` until it is asked for a kernel that calls a host-only function,
// and as `cpu_backend` from then on.
std::unique_ptr<Backend> make_host_fallback_backend(std::unique_ptr<Backend> device_backend,
                                                    std::unique_ptr<Backend> cpu_backend);

}  // namespace orthant
