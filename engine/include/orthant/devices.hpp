// Enumeration of the back ends on this machine.
#pragma once

#include <string>
#include <utility>
#include <vector>

namespace orthant {

struct DeviceReport {
  std::string backend;
  bool is_available = false;
  std::string name;                // Hardware name.
  std::string unavailable_reason;  // Includes the suggested fix.
  std::vector<std::pair<std::string, std::string>> limits;
};

// Initializes each device, so the first call can take a few tenths of a second.
std::vector<DeviceReport> devices();

// Gives the GPU kernels that are compiling in the background time to reach the disk cache: 0.2 s, or 8 s for an
// interpreter kernel, which is compiled once per installation. exit() waits for all of them; call this before
// quick_exit().
void wait_for_kernel_cache();

// Compiles all CUDA interpreter kernels into the disk cache, which takes a few minutes of CPU time the first time.
// Until then, a new formula with special functions waits for the compiler. Throws MachineError if there is no usable
// GPU.
void compile_interpreter_kernels();

}  // namespace orthant
