// GPU transforms of lines of a smooth length, in as few passes over global memory as shared memory allows.
#pragma once

#include "backends/executor.hpp"
#include "fft/factors.hpp"

namespace orthant::fft {

struct GpuPass {
  std::size_t sub_length;  // The length of the transforms that the pass combines.
  std::size_t pass_radix;  // The number of transforms that it combines into one.
  std::vector<int> radices;
  std::size_t lines_per_block;
  cuda::KernelSource source;
};

// Plans the passes and generates their kernel source. It does not require a GPU.
std::vector<GpuPass> plan_passes(LineLayout layout, std::size_t real_bytes, std::size_t shared_bytes);

template <class Real>
std::unique_ptr<SmoothTransform<Real>> make_gpu_line_transform(Executor& executor, LineLayout layout);

}  // namespace orthant::fft
