// The CUDA source of a kernel, with its launch requirements.
#pragma once

#include <string>
#include <string_view>

namespace orthant::cuda {

struct KernelSource {
  std::string text;
  int threads_per_block;
  std::size_t dynamic_shared_bytes = 0;
  bool is_interpreter = false;
};

// A source that starts with this line is compiled without contraction of multiplications and additions.
constexpr std::string_view kNoContractionLine = "// Compile with --fmad=false.\n";

// Up to this many uniforms are passed by value as a kernel argument. A larger set is read from device memory.
constexpr std::size_t kMaxUniformsByValue = 440;

}  // namespace orthant::cuda
