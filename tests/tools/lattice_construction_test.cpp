#include "tools/lattice_construction.hpp"

#include <cmath>

#include "support/catch.hpp"

using namespace orthant;

TEST_CASE("the fast lattice construction finds the same generating vectors as an exhaustive search", "[methods]") {
  std::vector<double> weights;
  for (int j = 1; j <= 8; ++j) weights.push_back(1.0 / (j * j));
  const Lattice small_lattice = construct_prime_lattice(257, weights);
  CHECK(small_lattice.generator == std::vector<std::uint32_t>{1, 71, 30, 104, 19, 118, 63, 95});
  CHECK_THAT(small_lattice.worst_case_error, WithinAbs(0.120271634980, 1e-9));
  const Lattice large_lattice = construct_prime_lattice(1009, weights);
  CHECK(large_lattice.generator == std::vector<std::uint32_t>{1, 282, 468, 345, 415, 153, 213, 240});
  CHECK_THAT(large_lattice.worst_case_error, WithinAbs(0.045219873611, 1e-9));
}

TEST_CASE("each component of a lattice sequence's generating vector is optimal for its point count", "[methods]") {
  constexpr unsigned kPointCount = 256;
  const std::vector<double> weights = {0.5, 0.4, 0.3, 0.2};
  const std::vector<std::uint32_t> generator = construct_lattice_sequence(8, std::vector(4, 8), weights);
  const auto compute_error_criterion = [&](std::size_t last_index, std::uint32_t component) {
    double sum = 0;
    for (unsigned k = 0; k < kPointCount; ++k) {
      double product = 1;
      for (std::size_t j = 0; j <= last_index; ++j) {
        const double x =
            static_cast<double>(k * (j == last_index ? component : generator[j]) % kPointCount) / kPointCount;
        product *= 1 + weights[j] * 2 * M_PI * M_PI * (x * x - x + 1.0 / 6);
      }
      sum += product;
    }
    return sum;
  };
  for (std::size_t j = 1; j < generator.size(); ++j) {
    for (std::uint32_t candidate = 1; candidate < kPointCount; candidate += 2)
      CHECK(compute_error_criterion(j, generator[j]) <= compute_error_criterion(j, candidate) + 1e-10);
  }
}
