// Splits delimited text into rows, and classifies their cells.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace orthant {

struct CsvRow {
  std::uint32_t line_number = 1;
  std::vector<std::string> cells;  // Trailing empty cells are removed.
  std::size_t field_count = 0;     // Includes the trailing empty cells.
  bool is_comment = false;
  // The last blank line, and the last line of separators only, since the previous row; or 0.
  std::uint32_t preceding_blank_line = 0;
  std::uint32_t preceding_empty_row_line = 0;

  // Returns 0 for a comment.
  [[nodiscard]] std::size_t count_numeric_cells() const;
};

// Calls `callback`, which must not throw, for each non-blank row. If `separator` is a space, consecutive spaces count
// as one. If `is_truncated`, the last row is incomplete and is skipped. Returns the last line of separators only that
// follows all rows, or 0. Throws InputError or Cancelled.
std::uint32_t for_each_csv_row(std::string_view text, char separator, bool is_truncated,
                               const std::function<void(const CsvRow&)>& callback);

// Parses a finite number, with a decimal point or comma, and with C's or Fortran's exponent.
std::optional<double> parse_numeric_cell(std::string_view cell);
// Returns whether `cell` has only digits, after an optional sign.
bool is_integer_literal(std::string_view cell);
// Returns whether `cell` is how spreadsheets, pandas, R or Fortran write a missing or unrepresentable value.
bool is_missing_value_marker(std::string_view cell);

}  // namespace orthant
