#include "problem/decimal_grid.hpp"

#include <fmt/core.h>

#include <array>
#include <boost/multiprecision/cpp_int.hpp>
#include <charconv>
#include <cmath>
#include <limits>

namespace orthant {
namespace {

using Integer = boost::multiprecision::number<boost::multiprecision::cpp_int_backend<>, boost::multiprecision::et_off>;

// Extra digits of each quotient. With a 32-bit divisor, truncating it there cannot change the rounding to 17 digits.
constexpr int kGuardDigits = 64;

struct Decimal {
  long long significand;
  int exponent;
};

Decimal to_shortest_decimal(double value) {
  std::array<char, 32> buffer{};
  std::string text(
      buffer.data(),
      std::to_chars(buffer.data(), buffer.data() + buffer.size(), value, std::chars_format::scientific).ptr);
  std::erase(text, '.');
  const std::size_t exponent_offset = text.find('e');
  const int digit_count = static_cast<int>(exponent_offset) - (text.starts_with('-') ? 1 : 0);
  return {std::stoll(text.substr(0, exponent_offset)), std::stoi(text.substr(exponent_offset + 1)) - (digit_count - 1)};
}

}  // namespace

std::vector<double> make_decimal_grid(double low, double high, int count) {
  const Decimal low_decimal = to_shortest_decimal(low);
  const Decimal high_decimal = to_shortest_decimal(high);
  const int exponent = std::min(low_decimal.exponent, high_decimal.exponent) - kGuardDigits;
  const auto to_integer = [&](Decimal decimal) {
    return decimal.significand * pow(Integer(10), decimal.exponent - exponent);
  };
  const Integer scaled_low = to_integer(low_decimal);
  const Integer scaled_high = to_integer(high_decimal);
  std::vector<double> values = {low};
  for (int k = 1; k < count; ++k) {
    const Integer low_term = scaled_low * (count - 1 - k);
    const Integer sum = low_term + scaled_high * k;
    double value = 0;
    // Limits such as -1/3 and 5/3 are not decimals, so a grid point within their rounding error of zero is zero.
    if (abs(sum) << (std::numeric_limits<double>::digits - 2) > abs(low_term)) {
      const std::string text = fmt::format("{}e{}", (sum / (count - 1)).str(), exponent);
      std::from_chars(text.data(), text.data() + text.size(), value);
    }
    values.push_back(value);
  }
  return values;
}

}  // namespace orthant
