// The interface through which formulas read a table.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "expression/opaque_function.hpp"

namespace orthant {

// The member functions throw InputError for invalid data or an unknown column.
class TableSource {
 public:
  enum class InterpolationMethod { kLinear, kCubic, kLogLog };

  virtual ~TableSource() = default;
  [[nodiscard]] virtual std::size_t get_row_count() const = 0;
  // Returns the CRC-32 of the values, which does not depend on the formatting of the file.
  [[nodiscard]] virtual std::uint32_t compute_checksum() const = 0;
  // Returns the index of the column `name`: either c1, c2, ..., or a header in any letter case with _ for
  // non-alphanumeric characters.
  [[nodiscard]] virtual std::size_t find_column(std::string_view name) const = 0;
  [[nodiscard]] virtual const std::vector<double>& get_values(std::size_t column) const = 0;
  // Returns a function from the row number to the value in `column`. `name` is used in messages.
  [[nodiscard]] virtual std::shared_ptr<const OpaqueFunction> get_row_lookup(std::size_t column,
                                                                             const std::string& name) const = 0;
  // Interpolates `column` over the first column, or over the grid of the first two. With kLogLog, the function takes
  // and returns logarithms.
  [[nodiscard]] virtual std::shared_ptr<const OpaqueFunction> get_interpolant(std::size_t column,
                                                                              std::size_t argument_count,
                                                                              InterpolationMethod method,
                                                                              const std::string& name) const = 0;
};

}  // namespace orthant
