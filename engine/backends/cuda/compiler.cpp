#include "backends/cuda/compiler.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <memory>
#include <sstream>
#include <vector>

#include "backends/cuda/kernel_source.hpp"
#include "backends/cuda/nvrtc.hpp"
#include "orthant/problem.hpp"

namespace orthant::cuda {
namespace {

namespace fs = std::filesystem;

struct Header {
  const char* name;
  const char* text;
};

constexpr auto kHeaders = std::to_array<Header>({
#include "device_headers.inc"
});
constexpr std::array kFlags = {"--std=c++20", "--device-as-default-execution-space", "--disable-warnings"};
constexpr std::size_t kMaxCachedKernelCount = 2000;

std::size_t hash_text(std::string_view text) { return std::hash<std::string_view>()(text); }

std::string make_cache_key(const std::string& source, int architecture) {
  const Nvrtc& nvrtc = get_nvrtc(architecture);
  static const std::size_t header_hash = [] {
    std::string hashes;
    for (const Header& header : kHeaders) hashes += fmt::format(" {:x}", hash_text(header.text));
    return hash_text(hashes);
  }();
  return fmt::format("{} {} {} {:x}\n{}", nvrtc.version, nvrtc.target, fmt::join(kFlags, " "), header_hash, source);
}

fs::path get_cache_path(const fs::path& cache_directory, const std::string& key) {
  return cache_directory / fmt::format("{:016x}.kernel", hash_text(key));
}

// A cache file holds the complete `key`, a checksum of `code`, and then `code`.
std::string make_file_header(const std::string& key, std::string_view code) {
  return fmt::format("{}\n{:016x}\n", key, hash_text(code));
}

void evict_oldest_half(const fs::path& cache_directory) {
  std::vector<std::pair<fs::file_time_type, fs::path>> files;
  for (const auto& entry : fs::directory_iterator(cache_directory)) {
    if (entry.path().extension() == ".kernel") files.emplace_back(entry.last_write_time(), entry.path());
  }
  if (files.size() <= kMaxCachedKernelCount) return;
  std::ranges::sort(files);
  for (std::size_t i = 0; i < files.size() / 2; ++i) fs::remove(files[i].second);
}

}  // namespace

std::string compile(const std::string& source, int architecture) {
  const Nvrtc& nvrtc = get_nvrtc(architecture);
  const NvrtcApi& api = nvrtc.api;
  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (const Header& header : kHeaders) {
    names.push_back(header.name);
    texts.push_back(header.text);
  }
  Handle handle = nullptr;
  if (api.create_program(&handle, source.c_str(), "orthant.cu", static_cast<int>(names.size()), texts.data(),
                         names.data()) != 0) {
    throw MachineError("NVRTC could not create a program (nvrtcCreateProgram failed)");
  }
  const std::shared_ptr<void> program(handle, [&api](Handle p) { api.destroy_program(&p); });
  const std::string target = "--gpu-architecture=" + nvrtc.target;
  std::vector<const char*> flags(kFlags.begin(), kFlags.end());
  flags.push_back(target.c_str());
  if (source.starts_with(kNoContractionLine)) flags.push_back("--fmad=false");
  const bool is_compiled = api.compile_program(handle, static_cast<int>(flags.size()), flags.data()) == 0;
  const bool is_ptx = nvrtc.target.starts_with("compute");
  std::size_t size = 0;
  (is_compiled ? (is_ptx ? api.get_ptx_size : api.get_binary_size) : api.get_log_size)(handle, &size);
  std::string output(size, '\0');
  (is_compiled ? (is_ptx ? api.get_ptx : api.get_binary) : api.get_log)(handle, output.data());
  if (!is_compiled) throw MachineError("NVRTC could not compile a kernel:\n" + output);
  return output;
}

std::string compile_cached(const std::string& source, int architecture, const fs::path& cache_directory,
                           const std::function<bool(const std::string&)>& accept_cached) {
  if (cache_directory.empty()) return compile(source, architecture);
  const std::string key = make_cache_key(source, architecture);
  const fs::path path = get_cache_path(cache_directory, key);
  std::ostringstream contents;
  contents << std::ifstream(path, std::ios::binary).rdbuf();
  const std::string stored = std::move(contents).str();
  std::string code = stored.substr(std::min(stored.size(), make_file_header(key, "").size()));
  if (stored.starts_with(make_file_header(key, code)) && (!accept_cached || accept_cached(code))) return code;

  code = compile(source, architecture);
  try {
    fs::create_directories(cache_directory);
    write_file(path, make_file_header(key, code) + code);
    evict_oldest_half(cache_directory);
  } catch (const std::runtime_error&) {
    return code;  // The next run recompiles the kernel.
  }
  return code;
}

bool is_cached(const std::string& source, int architecture, const fs::path& cache_directory) {
  std::error_code error;
  return !cache_directory.empty() &&
         fs::exists(get_cache_path(cache_directory, make_cache_key(source, architecture)), error);
}

fs::path get_cache_directory() {
  const char* cache_home = std::getenv("XDG_CACHE_HOME");
  if (cache_home != nullptr && *cache_home != '\0') return fs::path(cache_home) / "orthant/kernels";
  const char* home = std::getenv("HOME");
  return home == nullptr ? fs::path() : fs::path(home) / ".cache/orthant/kernels";
}

}  // namespace orthant::cuda
