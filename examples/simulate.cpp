// A growth rate, beside theory's.
#include <cmath>
#include <cstdio>
#include <orthant/simulate.hpp>

int main() {
  const orthant::SimulationResult result = orthant::simulate({"guiding-center", "kelvin-helmholtz", {{"k", "0.6"}}});
  const double measured = result.measured.at("growth_rate");
  const double expected = result.expected.at("growth_rate");
  std::printf("%.5f, against %.5f\n", measured, expected);
  return std::abs(measured / expected - 1) < 0.01 ? 0 : 1;
}
