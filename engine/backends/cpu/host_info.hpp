// Properties of the host's processor and memory.
#pragma once

#include <cstddef>
#include <string>

#include "orthant/devices.hpp"

namespace orthant {

std::string get_cpu_model_name();
// Returns the number of bytes that this process can still allocate.
std::size_t get_available_memory();
DeviceReport get_cpu_report();

}  // namespace orthant
