// A C++ callable that takes many points at once, as a row for each axis.
#include <iostream>
#include <orthant/orthant.hpp>

int main() {
  const auto f = [](std::span<const double* const> x, std::span<double> out) {
    for (std::size_t i = 0; i < out.size(); ++i) out[i] = 1 / (1 + x[0][i] * x[1][i] * x[2][i]);
  };
  const orthant::Result result = orthant::integrate(orthant::over_box({.batch = f}, {{0, 1}, {0, 1}, {0, 1}}));
  std::cout << orthant::to_text(result);
  return result.status == orthant::Status::kConverged ? 0 : 1;
}
