// A SYCL functor, which reads the memory of a queue's device.
#include <iostream>
#include <orthant/sycl.hpp>

int main() {
  sycl::queue queue;
  double* rates = sycl::malloc_device<double>(2, queue);
  queue.fill(rates, 3.0, 2).wait();
  const auto decay = [=](const double* x) { return sycl::exp(-rates[0] * x[0] - rates[1] * x[1]); };

  const orthant::Result result =
      orthant::integrate(orthant::over_box(orthant::sycl_function<2>(decay, queue), {{0, INFINITY}, {0, INFINITY}}));
  sycl::free(rates, queue);
  std::cout << orthant::to_text(result);
  return result.backend == "sycl" && std::abs(result.value.value() - 1.0 / 9) <= result.error.value() ? 0 : 1;
}
