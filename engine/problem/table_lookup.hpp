// Functions that read a table column, either by row index or by interpolation.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "expression/opaque_function.hpp"

namespace orthant {

struct InterpolationData {
  std::string name;                        // The function's name, for messages.
  std::vector<std::vector<double>> knots;  // Ascending knots for each of the one or two arguments.
  std::vector<double> values;              // Row-major: the last argument varies fastest.
  bool is_logarithmic = false;             // `knots` and `values` are logarithms. Messages show the original numbers.
};

std::shared_ptr<const OpaqueFunction> make_row_lookup(std::string name, const std::vector<double>& column);
// With `is_cubic`, builds a not-a-knot spline: the first two segments are one cubic, and so are the last two.
std::shared_ptr<const OpaqueFunction> make_interpolation(const InterpolationData& table_data, bool is_cubic);

}  // namespace orthant
