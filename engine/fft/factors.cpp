#include "fft/factors.hpp"

#include <bit>
#include <cmath>
#include <numbers>

namespace orthant::fft {

bool is_smooth(std::size_t length) {
  for (const int prime : {2, 3, 5, 7}) {
    while (length % prime == 0) length /= prime;
  }
  return length == 1;
}

std::vector<int> factor_into_radices(std::size_t length, int max_radix) {
  std::vector<int> radices;
  const int max_stage_bits = std::countr_zero(static_cast<unsigned>(max_radix));
  for (int remaining_bits = std::countr_zero(length); remaining_bits > 0;) {
    const int stage_count = (remaining_bits + max_stage_bits - 1) / max_stage_bits;
    const int stage_bits = (remaining_bits + stage_count - 1) / stage_count;
    radices.push_back(1 << stage_bits);
    remaining_bits -= stage_bits;
  }
  for (const int prime : {7, 5, 3}) {
    for (; length % prime == 0; length /= prime) radices.push_back(prime);
  }
  return radices;
}

RootTable::RootTable(std::size_t n) : fine_bits_(static_cast<int>(std::bit_width(n)) / 2) {
  // Reduce the angle to the nearest multiple of pi / 2, so that the roots 1, -i, -1 and i are exact.
  const auto compute_root = [n](std::size_t m) {
    const std::size_t quadrant = (8 * m + n) / (2 * n);
    const long double angle = -std::numbers::pi_v<long double> / 2 *
                              (static_cast<long double>(4 * m) - static_cast<long double>(quadrant * n)) /
                              static_cast<long double>(n);
    Complex<long double> value = {std::cos(angle), std::sin(angle)};
    for (std::size_t k = 0; k < quadrant % 4; ++k) value = value.multiply_by_minus_i();
    return value;
  };
  for (std::size_t m = 0; m < std::size_t{1} << fine_bits_; ++m) fine_.push_back(compute_root(m));
  for (std::size_t m = 0; m < n; m += get_fine_count()) coarse_.push_back(compute_root(m));
}

}  // namespace orthant::fft
