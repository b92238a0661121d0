#include "problem/sweep.hpp"

#include <fmt/core.h>

#include "support/catch.hpp"

using namespace orthant;

namespace {

std::vector<double> get_sweep_values(const std::string& range) {
  return parse_sweeps({.integrand = "", .sweeps = {"a=" + range}}).at(0).values;
}

}  // namespace

TEST_CASE("each sweep value equals its decimal grid point typed as a number", "[problem]") {
  for (const int exponent : {-300, -7, -2, -1, 0, 20}) {
    for (int first = -12; first <= 12; ++first) {
      const std::vector<double> values =
          get_sweep_values(fmt::format("{0}e{2}:{1}e{2}:31", first, first + 90, exponent));
      std::vector<double> expected;
      for (int k = 0; k <= 30; ++k) expected.push_back(std::stod(fmt::format("{}e{}", first + 3 * k, exponent)));
      CHECK(values == expected);
    }
  }
  CHECK(get_sweep_values("1:0:4") == std::vector{1.0, 2.0 / 3, 1.0 / 3, 0.0});
  CHECK(get_sweep_values("1e-300:1e300:3") == std::vector{1e-300, 5e299, 1e300});
  CHECK(get_sweep_values("2:3:1") == std::vector{2.0});
}

TEST_CASE("a sweep that passes through zero takes exactly zero", "[problem]") {
  for (const char* range : {"-0.1:0.5:7", "-1/3:5/3:7", "-pi:6*pi:8", "0.1*3:-0.9:5"})
    CHECK(get_sweep_values(range)[1] == 0);
}
