// A C++ callable, one point at a time.
#include <cmath>
#include <iostream>
#include <orthant/orthant.hpp>

int main() {
  const auto f = [](std::span<const double> x) { return std::exp(-x[0] * x[1]); };
  const orthant::Result result = orthant::integrate(f, {{0, 1}, {0, 2}}, {.rel = 1e-8});
  std::cout << orthant::to_text(result);
  return result.status == orthant::Status::kConverged ? 0 : 1;
}
