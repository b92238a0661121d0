// A CSV reader for numeric tables. It accepts any common separator, decimal commas, title lines, comments and blank
// rows.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace orthant {

struct CsvColumn {
  std::vector<std::string> headers;  // Header cells, starting with the one nearest to the data.
  std::vector<double> values;
  std::string parse_error;  // Describes the first non-numeric cell. It is reported only if the column is used.
};

struct CsvTable {
  std::vector<CsvColumn> columns;
  std::vector<std::uint32_t> line_numbers;    // The line number in the file of each row.
  std::uint32_t first_empty_row_line = 0;     // The first skipped line between the rows that has only separators, or 0.
  std::uint32_t trailing_empty_row_line = 0;  // The last such line after the rows, or 0.
  std::string header_note;                    // If there is no header, why the line above the data is not one.
  std::string column_number_error;            // Set if it is ambiguous which column is the first.
};

// Returns whether `column` holds row numbers under the header that pandas or readr give them: none, or a placeholder.
bool is_row_number_column(const CsvColumn& column);

// Leading columns of row numbers are removed. Throws InputError, with the line number, if `text` is malformed or
// ambiguous, and Cancelled.
CsvTable read_csv(std::string_view text);

}  // namespace orthant
