// Compiles CUDA source with NVRTC, and caches the result on disk. Compilation needs no GPU.
#pragma once

#include <filesystem>
#include <functional>
#include <string>

namespace orthant::cuda {

// `architecture` is the compute capability, such as 90 for sm_90. Returns machine code, or PTX if the GPU is newer than
// NVRTC. Throws MachineError with the compiler's log on failure.
std::string compile(const std::string& source, int architecture);

// Like compile(), but caches the result in `cache_directory`, keyed by source, target, flags, headers and NVRTC's
// version. An entry that is corrupt, or for which `accept_cached` returns false, is recompiled and replaced. An
// unwritable cache is not an error.
std::string compile_cached(const std::string& source, int architecture, const std::filesystem::path& cache_directory,
                           const std::function<bool(const std::string& code)>& accept_cached = nullptr);

// Returns whether compile_cached() has an entry for `source`, without checking its contents.
bool is_cached(const std::string& source, int architecture, const std::filesystem::path& cache_directory);

// Returns $XDG_CACHE_HOME/orthant/kernels, or else ~/.cache/orthant/kernels, or an empty path if HOME is unset too.
std::filesystem::path get_cache_directory();

}  // namespace orthant::cuda
