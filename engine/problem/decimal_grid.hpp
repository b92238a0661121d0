// Evenly spaced values, computed in exact decimal arithmetic.
#pragma once

#include <vector>

namespace orthant {

// Returns `count` values from the finite `low` to `high`. Each limit stands for the shortest decimal that rounds to it,
// and each value is the double nearest to the exact grid point, so it equals that point typed as a number.
std::vector<double> make_decimal_grid(double low, double high, int count);

}  // namespace orthant
