// Prints the generating vector of Orthant's lattice sequence, as the include file that the library is built with.
#include <fmt/format.h>

#include <vector>

#include "kernels/non_finite_check.h"
#include "tools/lattice_construction.hpp"

int main() {
  constexpr int kMinLog2PointCount = 6;
  std::vector<double> weights;
  std::vector<int> max_log2_point_counts;
  for (int j = 0; j < orthant::kMaxDimension; ++j) {
    // The weights are nearly equal for the first 12 axes, whose relative importance is unknown, and then decay
    // summably.
    weights.push_back(0.15 / (1 + j * j / 144.0));
    max_log2_point_counts.push_back(j < 12 ? 28 : (j < 32 ? 24 : 20));
  }
  const auto generator = orthant::construct_lattice_sequence(kMinLog2PointCount, max_log2_point_counts, weights);
  fmt::print(
      "// Written by orthant-lattice. Good for 2^6 to 2^28 points on the first 12 axes, 2^24 on 32, and 2^20 on "
      "all.\n");
  for (std::size_t j = 0; j < generator.size(); j += 8)
    fmt::print("{}U,\n", fmt::join(&generator[j], &generator[j] + 8, "U, "));
}
