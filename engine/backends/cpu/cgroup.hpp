// The memory limit and CPU quota that Linux control groups, version 1 or 2, impose on this process.
#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>

namespace orthant {

// Both functions consider the process's cgroup and all of its visible ancestors, and return nothing if none has a
// limit. `root` is the directory that contains proc/ and the cgroup mount points.

// Returns the number of bytes that can be allocated before a limit is reached. Page cache counts as free.
std::optional<std::size_t> read_cgroup_free_memory(const std::filesystem::path& root = "/");
// Returns the CPU time quota as a number of cores, rounded up.
std::optional<int> read_cgroup_core_count(const std::filesystem::path& root = "/");

}  // namespace orthant
