#include "backends/cpu/cgroup.hpp"

#include <algorithm>
#include <fstream>
#include <iterator>
#include <limits>
#include <sstream>
#include <string>
#include <vector>

namespace orthant {
namespace {

namespace fs = std::filesystem;

// Version 1 represents "no limit" as 2^63 rounded down to a page.
constexpr long long kMinUnlimitedBytes = 1LL << 62;

bool contains_item(const std::string& comma_separated_list, const std::string& item) {
  return ("," + comma_separated_list + ",").find("," + item + ",") != std::string::npos;
}

// Returns the process's cgroup in the version 1 hierarchy of `controller`, or in version 2 if `controller` is empty.
std::optional<fs::path> read_own_cgroup(const fs::path& root, const std::string& controller) {
  std::ifstream file(root / "proc/self/cgroup");
  for (std::string id, controllers, path;
       std::getline(file, id, ':') && std::getline(file, controllers, ':') && std::getline(file, path);) {
    if (contains_item(controllers, controller)) return path;
  }
  return {};
}

// Returns the directories of the process's cgroup and its ancestors, in every mounted hierarchy that can have
// `controller`.
std::vector<fs::path> list_cgroup_directories(const fs::path& root, const std::string& controller) {
  std::vector<fs::path> directories;
  std::ifstream mounts(root / "proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    // The fields are: ID, parent, device, mounted subtree, mount point, ..., "-", type, source, options.
    std::istringstream stream(line);
    const std::vector<std::string> fields(std::istream_iterator<std::string>(stream), {});
    const auto separator = std::ranges::find(fields, "-");
    if (separator - fields.begin() < 5 || fields.end() - separator < 4) continue;
    const bool is_version_2 = separator[1] == "cgroup2";
    if (!is_version_2 && !(separator[1] == "cgroup" && contains_item(separator[3], controller))) continue;
    const std::optional<fs::path> cgroup = read_own_cgroup(root, is_version_2 ? "" : controller);
    if (!cgroup) continue;
    directories.push_back(root / fs::path(fields[4]).relative_path());
    for (const fs::path& component : cgroup->lexically_relative(fields[3])) {
      if (component == "." || component == "..") break;
      directories.push_back(directories.back() / component);
    }
  }
  return directories;
}

// Returns integer number `index` of the file `path`, or nothing if the file is missing or holds "max".
std::optional<long long> read_integer(const fs::path& path, int index = 0) {
  std::ifstream file(path);
  long long value = 0;
  for (int i = 0; i <= index; ++i) file >> value;
  return file ? std::optional(value) : std::nullopt;
}

// Returns the memory usage of the cgroup at `directory`, without the page cache that the kernel can reclaim.
long long read_memory_usage(const fs::path& directory) {
  const std::optional<long long> version_1_usage = read_integer(directory / "memory.usage_in_bytes");
  const std::string prefix = version_1_usage ? "total_" : "";
  long long usage = version_1_usage.value_or(read_integer(directory / "memory.current").value_or(0));
  std::ifstream statistics(directory / "memory.stat");
  std::string key;
  for (unsigned long long bytes = 0; statistics >> key >> bytes;) {
    if (key == prefix + "inactive_file" || key == prefix + "active_file") usage -= static_cast<long long>(bytes);
  }
  return std::max(usage, 0LL);
}

}  // namespace

std::optional<std::size_t> read_cgroup_free_memory(const fs::path& root) {
  std::optional<std::size_t> free_bytes;
  for (const fs::path& directory : list_cgroup_directories(root, "memory")) {
    for (const char* name : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
      const long long limit = read_integer(directory / name).value_or(kMinUnlimitedBytes);
      if (limit >= kMinUnlimitedBytes) continue;
      const auto bytes = static_cast<std::size_t>(std::max(limit - read_memory_usage(directory), 0LL));
      free_bytes = std::min(bytes, free_bytes.value_or(bytes));
    }
  }
  return free_bytes;
}

std::optional<int> read_cgroup_core_count(const fs::path& root) {
  std::optional<int> core_count;
  for (const fs::path& directory : list_cgroup_directories(root, "cpu")) {
    const long long quota =
        read_integer(directory / "cpu.max").value_or(read_integer(directory / "cpu.cfs_quota_us").value_or(-1));
    const long long period =
        read_integer(directory / "cpu.max", 1).value_or(read_integer(directory / "cpu.cfs_period_us").value_or(0));
    if (quota <= 0 || period <= 0) continue;
    core_count = static_cast<int>(
        std::min<long long>((quota - 1) / period + 1, core_count.value_or(std::numeric_limits<int>::max())));
  }
  return core_count;
}

}  // namespace orthant
