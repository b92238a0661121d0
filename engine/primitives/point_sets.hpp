// Draws points on the host, and reads the values at them.
#pragma once

#include "primitives/cpu/host_function.hpp"
#include "primitives/random.hpp"

namespace orthant {

// Returns a uniformly distributed index below `count`.
inline std::size_t draw_index(Random& random, std::size_t count) {
  return static_cast<std::size_t>(random.draw_uniform() * static_cast<double>(count));
}

// Returns `count` independent, uniformly distributed points of the unit cube.
inline Matrix draw_uniform_points(Random& random, std::size_t count, std::size_t dimension) {
  Matrix points(count, dimension);
  for (std::size_t row = 0; row < count; ++row) {
    for (double& u : points[row]) u = random.draw_uniform();
  }
  return points;
}

inline std::vector<double> copy_column(const Matrix& matrix, std::size_t column) {
  std::vector<double> entries(matrix.get_row_count());
  for (std::size_t row = 0; row < entries.size(); ++row) entries[row] = matrix[row][column];
  return entries;
}

}  // namespace orthant
