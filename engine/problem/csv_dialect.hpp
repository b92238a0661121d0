// Infers the separator and the column count of delimited text from its first rows.
#pragma once

#include "problem/csv_rows.hpp"

namespace orthant {

struct CsvDialect {
  char separator;
  std::size_t column_count;
  std::vector<CsvRow> first_rows;  // At least one of them is full.

  // Returns whether `row` has a number, and a cell for each column. Trailing cells may be empty.
  [[nodiscard]] bool is_full_row(const CsvRow& row) const {
    return row.cells.size() <= column_count && row.field_count >= column_count && row.count_numeric_cells() > 0;
  }
};

// Selects the separator that leaves the fewest non-numeric cells. Throws InputError if `text` has no numbers, or if its
// commas are ambiguous.
CsvDialect choose_csv_dialect(std::string_view text);

}  // namespace orthant
