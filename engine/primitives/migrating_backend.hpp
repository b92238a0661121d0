// The `auto` back end: it starts on one back end and migrates each kernel to a faster one once that one has compiled
// it.
#pragma once

#include <functional>

#include "primitives/backend.hpp"

namespace orthant {

using BackendFactory = std::function<std::unique_ptr<Backend>(RunStatistics&)>;

// `make_target_backend` is first called on a background thread, and only if the run has taken, or is expected to take,
// `migration_delay_seconds`. The delay exists because a process cannot exit while a GPU is initialising. After a
// MachineError on the target, the run continues on `initial_backend` with a warning, unless regions were lost with it.
std::unique_ptr<Backend> make_migrating_backend(std::unique_ptr<Backend> initial_backend,
                                                BackendFactory make_target_backend, RunStatistics& statistics,
                                                double migration_delay_seconds = 0.3);

}  // namespace orthant
