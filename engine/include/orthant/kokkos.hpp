// A user-defined functor, compiled into the kernels of the Kokkos back end. Link Orthant::Functors and Kokkos.
#pragma once

#include "backends/kokkos/device.hpp"
#include "orthant/orthant.hpp"

namespace orthant {

// `functor(x)` takes a `const double*` to kArgumentCount values. It runs in Kokkos's default execution space.
template <int kArgumentCount, class Functor>
Function kokkos_function(const Functor& functor) {
  Function function{.argument_count = kArgumentCount,
                    .device = std::make_shared<kokkos::Device<kArgumentCount, Functor>>(functor)};
  if constexpr (kokkos::kOnHost)
    function.batch = make_batch_function([functor](std::span<const double> x) { return functor(x.data()); });
  return function;
}

}  // namespace orthant
