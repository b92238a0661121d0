// A user-defined functor, compiled into the kernels of the SYCL back end. Link Orthant::Functors, and compile with
// -fsycl.
#pragma once

#include "backends/sycl/device.hpp"
#include "orthant/orthant.hpp"

namespace orthant {

// `functor(x)` takes a `const double*` to kArgumentCount values. It runs on the device of `queue`, and may read that
// device's memory.
template <int kArgumentCount, class Functor>
Function sycl_function(const Functor& functor, sycl::queue queue = oneapi::make_default_queue()) {
  return {.argument_count = kArgumentCount,
          .device = std::make_shared<oneapi::Device<kArgumentCount, Functor>>(functor, std::move(queue))};
}

}  // namespace orthant
