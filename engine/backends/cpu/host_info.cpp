#include "backends/cpu/host_info.hpp"

#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "backends/cpu/cgroup.hpp"
#include "backends/cpu/threads.hpp"
#include "expression/simd.hpp"

namespace orthant {
namespace {

// Returns the value after the colon on the first line of the file `path` that starts with `key`, or an empty string.
std::string read_system_field(const char* path, std::string_view key) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(key)) return line.substr(std::min(line.size(), line.find_first_not_of(": \t", key.size())));
  }
  return {};
}

}  // namespace

std::string get_cpu_model_name() {
  static const std::string name = read_system_field("/proc/cpuinfo", "model name");
  return name.empty() ? "CPU" : name;
}

std::size_t get_available_memory() {
  std::size_t bytes = 1024 * std::strtoull(read_system_field("/proc/meminfo", "MemAvailable").c_str(), nullptr, 10);
  if (bytes == 0) bytes = sysconf(_SC_AVPHYS_PAGES) * sysconf(_SC_PAGESIZE);
  if (rlimit address_space_limit{};
      getrlimit(RLIMIT_AS, &address_space_limit) == 0 && address_space_limit.rlim_cur != RLIM_INFINITY) {
    const std::size_t mapped_bytes =
        1024 * std::strtoull(read_system_field("/proc/self/status", "VmSize").c_str(), nullptr, 10);
    bytes = std::min<std::size_t>(
        bytes, address_space_limit.rlim_cur - std::min<std::size_t>(mapped_bytes, address_space_limit.rlim_cur));
  }
  return std::min(bytes, read_cgroup_free_memory().value_or(bytes));
}

DeviceReport get_cpu_report() {
  return {"cpu",
          true,
          get_cpu_model_name(),
          "",
          {{"threads", fmt::format("{}", resolve_thread_count())},
           {"instruction set", get_simd_loops().name},
           {"free memory", fmt::format("{} MiB", get_available_memory() >> 20)}}};
}

}  // namespace orthant
