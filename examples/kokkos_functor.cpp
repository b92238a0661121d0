// A Kokkos functor, which reads a View in the device's memory.
#include <iostream>
#include <orthant/kokkos.hpp>

int main(int argc, char** argv) {
  const Kokkos::ScopeGuard kokkos(argc, argv);
  const Kokkos::View<double[2]> rates("rates");
  Kokkos::deep_copy(rates, 3.0);
  const auto decay = KOKKOS_LAMBDA(const double* x) { return exp(-rates(0) * x[0] - rates(1) * x[1]); };

  const orthant::Result result =
      orthant::integrate(orthant::over_box(orthant::kokkos_function<2>(decay), {{0, INFINITY}, {0, INFINITY}}));
  std::cout << orthant::to_text(result);
  return result.backend == "kokkos" && std::abs(result.value.value() - 1.0 / 9) <= result.error.value() ? 0 : 1;
}
