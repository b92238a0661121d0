// CPU transforms of lines of a smooth length. Each line, or strip of adjacent lines, runs all its stages in the cache.
#pragma once

#include "backends/executor.hpp"
#include "fft/factors.hpp"

namespace orthant::fft {

template <class Real>
std::unique_ptr<SmoothTransform<Real>> make_cpu_line_transform(Executor& executor, LineLayout layout);

}  // namespace orthant::fft
