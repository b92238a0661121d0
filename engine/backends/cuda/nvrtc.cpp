#include "backends/cuda/nvrtc.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <map>
#include <mutex>
#include <set>
#include <vector>

#include "backends/cuda/import_redirection.hpp"
#include "orthant/errors.hpp"

namespace orthant::cuda {
namespace {

constexpr int kMinMajorVersion = 12;
constexpr int kVersionWithoutDriver = 13990;     // Compilation alone needs no driver, so any known NVRTC will do.
constexpr int kMinArchitectureOfVersion13 = 75;  // Older GPUs need NVRTC 12.

int get_max_version() {
  try {
    return get_driver_version();
  } catch (const MachineError&) {
    return kVersionWithoutDriver;
  }
}

// The driver cannot load code from a later major version than its own.
std::vector<std::string> list_candidate_paths(int driver_version) {
  std::vector<std::string> directories = {"", "/usr/local/cuda/lib64/"};
  if (const char* cuda_home = std::getenv("CUDA_HOME"); cuda_home != nullptr && *cuda_home != '\0')
    directories.insert(directories.begin(), {fmt::format("{}/lib64/", cuda_home), fmt::format("{}/lib/", cuda_home)});
  std::vector<std::string> paths;
  for (const std::string& directory : directories) {
    for (int major = driver_version / 1000; major >= kMinMajorVersion; --major)
      paths.push_back(fmt::format("{}libnvrtc.so.{}", directory, major));
  }
  return paths;
}

// During its first compilation, NVRTC installs handlers for SIGINT and SIGTERM that end the process, and afterwards it
// restores the previous ones without their flags. This function replaces its calls of signal().
sighandler_t ignore_signal_call(int /*signal_number*/, sighandler_t /*handler*/) { return SIG_DFL; }

std::string format_missing_nvrtc_error(int architecture, int driver_version, const std::set<std::string>& rejected) {
  const int max_major = architecture < kMinArchitectureOfVersion13 ? kMinMajorVersion : driver_version / 1000;
  const std::string cause = rejected.empty()
                                ? fmt::format("NVRTC {} or older (libnvrtc.so) was not found", driver_version / 1000)
                                : fmt::format("NVRTC {} cannot compile for compute capability {} with this driver",
                                              fmt::join(rejected, " or "), format_architecture(architecture));
  return fmt::format(
      "{}; install NVRTC {}, from the CUDA Toolkit or from the NVRTC package of pip or conda, and set CUDA_HOME to the "
      "directory that contains its lib or lib64",
      cause,
      max_major == driver_version / 1000 && driver_version != kVersionWithoutDriver ? format_version(driver_version)
                                                                                    : fmt::to_string(max_major));
}

Nvrtc load_nvrtc(int architecture) {
  const int driver_version = get_max_version();
  if (driver_version / 1000 < kMinMajorVersion)
    throw MachineError(fmt::format("the NVIDIA driver supports only CUDA {}; install a driver for CUDA {} or later",
                                   format_version(driver_version), kMinMajorVersion));
  std::set<std::string> rejected_versions;
  for (const std::string& path : list_candidate_paths(driver_version)) {
    void* library = dlopen(path.c_str(), RTLD_LAZY);
    if (library == nullptr) continue;
    const NvrtcApi api = bind_nvrtc(library);
    int major = 0;
    int minor = 0;
    int architecture_count = 0;
    api.get_version(&major, &minor);
    api.get_architecture_count(&architecture_count);
    std::vector<int> supported_architectures(architecture_count);
    api.get_architectures(supported_architectures.data());
    const int version = 1000 * major + 10 * minor;
    if (const auto target = choose_target(architecture, supported_architectures, version, driver_version)) {
      redirect_import(library, "signal", reinterpret_cast<void*>(&ignore_signal_call));
      return {api, version, *target};
    }
    rejected_versions.insert(format_version(version));
    dlclose(library);  // Otherwise a later search for the same file name would return this library.
  }
  throw MachineError(format_missing_nvrtc_error(architecture, driver_version, rejected_versions));
}

}  // namespace

std::optional<std::string> choose_target(int architecture, std::span<const int> supported_architectures,
                                         int nvrtc_version, int driver_version) {
  int closest = 0;
  for (const int supported : supported_architectures) {
    if (supported <= architecture) closest = std::max(closest, supported);
  }
  // A driver accepts machine code from any minor version of its major version, but no PTX that is newer than itself.
  if (closest == architecture && nvrtc_version / 1000 <= driver_version / 1000) return fmt::format("sm_{}", closest);
  if (closest > 0 && nvrtc_version <= driver_version) return fmt::format("compute_{}", closest);
  return {};
}

const Nvrtc& get_nvrtc(int architecture) {
  static std::mutex mutex;
  static auto& cache = *new std::map<int, Nvrtc>;  // Never destroyed, like Device.
  const std::scoped_lock lock(mutex);
  if (!cache.contains(architecture)) cache.emplace(architecture, load_nvrtc(architecture));
  return cache.at(architecture);
}

std::string format_version(int version) { return fmt::format("{}.{}", version / 1000, version % 1000 / 10); }
std::string format_architecture(int architecture) { return fmt::format("{}.{}", architecture / 10, architecture % 10); }

}  // namespace orthant::cuda
