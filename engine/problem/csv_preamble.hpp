// Interprets the lines above a table's data: titles, comments and headers.
#pragma once

#include <span>

#include "problem/csv_dialect.hpp"

namespace orthant {

struct CsvPreamble {
  // How the first column is known to hold row names, although it has no header cell.
  enum class RowNames {
    kNone,
    kQuoted,       // It holds quoted integers beside unquoted numbers, as R writes them.
    kShortHeader,  // It counts the rows, and the header has one cell fewer. That header may be a title instead.
  };

  std::uint32_t first_data_line = 0;
  std::uint32_t header_line = 0;                  // The nearest header that is not a comment, or 0.
  std::vector<std::vector<std::string>> headers;  // Rows with one cell per column, the nearest to the data first.
  RowNames row_names = RowNames::kNone;
  std::optional<CsvRow> size_row;  // A row of integers that is not as wide as the data, and may state the table's size.
  std::string header_note;         // Why the line above the data is not a header, if there is no other.
};

// `dialect` describes `text`.
CsvPreamble read_csv_preamble(std::string_view text, const CsvDialect& dialect);

// Returns whether `cells` are 0, 1, 2 and so on, which are pandas' default column names.
bool are_default_column_names(std::span<const std::string> cells);
// Returns whether `values` count up in steps of 1, from 0 or 1.
bool are_row_numbers(std::span<const double> values);

}  // namespace orthant
