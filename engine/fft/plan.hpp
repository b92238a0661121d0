// A plan that transforms a batch of arrays of any shape in an executor's memory.
#pragma once

#include "backends/executor.hpp"
#include "fft/factors.hpp"

namespace orthant::fft {

template <class Real>
class Plan {
 public:
  // The last axis of `shape` is contiguous (row-major order).
  Plan(Executor& executor, const std::vector<std::size_t>& shape, std::size_t batch_size = 1);

  // `in` may equal `out`. The inverse divides by the size of one array.
  void run(const Complex<Real>* in, Complex<Real>* out, bool inverse) {
    for (const auto& axis_transform : axis_transforms_) axis_transform->run(std::exchange(in, out), out, inverse);
  }

  // Returns an upper bound on the number of complex elements that a plan allocates, excluding the input and output.
  static double estimate_workspace_size(const std::vector<std::size_t>& shape, std::size_t batch_size,
                                        const Executor& executor);

 private:
  std::vector<std::unique_ptr<LineTransform<Real>>> axis_transforms_;
};

}  // namespace orthant::fft
