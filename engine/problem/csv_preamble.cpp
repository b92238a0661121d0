#include "problem/csv_preamble.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/trim.hpp>
#include <cmath>

namespace orthant {
namespace {

using Cells = std::vector<std::string>;
using RowIterator = std::vector<CsvRow>::const_iterator;

constexpr std::size_t kMaxSizeRowWidth = 3;  // The extents of a two-dimensional grid, and a column count.

std::string_view get_line(std::string_view text, std::uint32_t line_number) {
  for (std::uint32_t k = 1; k < line_number; ++k) {
    text.remove_prefix(std::min(text.find_first_of("\r\n"), text.size()));
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
  }
  return text.substr(0, text.find_first_of("\r\n"));
}

// Joins each unit in brackets to the word before it: "z", "(Mpc)" becomes "z (Mpc)".
Cells attach_units(const Cells& words) {
  Cells cells;
  std::ptrdiff_t depth = 0;
  for (const std::string& word : words) {
    if (!cells.empty() && (depth > 0 || word.starts_with('(') || word.starts_with('['))) {
      cells.back() += " " + word;
    } else {
      cells.push_back(word);
    }
    for (const char c : word) depth += c == '(' || c == '[' ? 1 : (c == ')' || c == ']' ? -1 : 0);
  }
  return cells;
}

Cells split_line(std::string_view line, std::string_view delimiter) {
  Cells cells;
  for (std::size_t offset = 0; offset < line.size();) {
    const std::size_t end = std::min(line.find(delimiter, offset), line.size());
    if (std::string cell = boost::trim_copy(std::string(line.substr(offset, end - offset))); !cell.empty())
      cells.push_back(std::move(cell));
    offset = end + delimiter.size();
  }
  return cells;
}

bool has_only_missing_values(std::span<const std::string> cells) {
  return std::ranges::all_of(cells,
                             [](const std::string& cell) { return cell.empty() || is_missing_value_marker(cell); });
}

// Returns whether `cell` is how pandas names a column of row numbers that was read back from a file.
bool is_index_placeholder(const std::string& cell) { return cell.empty() || cell.starts_with("Unnamed: "); }

class PreambleReader {
 public:
  PreambleReader(std::string_view text, const CsvDialect& dialect)
      : text_(text), dialect_(dialect), rows_(dialect.first_rows) {
    for (const CsvRow& row : rows_) {
      if (dialect.is_full_row(row)) first_column_.push_back(parse_numeric_cell(row.cells[0]).value_or(NAN));
    }
    has_label_column_ = !std::isfinite(first_column_.back()) && 2 * std::ranges::count_if(first_column_, [](double x) {
                                                                  return std::isnan(x);
                                                                }) > std::ssize(first_column_);
  }

  CsvPreamble read() {
    // The preamble ends at the latest before this row. Earlier full rows, such as "Samples,4", start with text.
    const auto last_candidate = std::ranges::find_if(rows_, [&](const CsvRow& row) {
      return dialect_.is_full_row(row) && (has_label_column_ || parse_numeric_cell(row.cells[0]));
    });
    std::optional<RowIterator> earlier_data_row;
    for (auto row = rows_.begin(); row != last_candidate; ++row) {
      if (is_data_row(*row)) {
        earlier_data_row = earlier_data_row.value_or(row);
      } else if (add_header(*row) && !row->is_comment) {
        earlier_data_row.reset();  // Whatever precedes a header is a title.
      }
    }
    auto first_data_row = earlier_data_row.value_or(last_candidate);
    if (is_size_row(*first_data_row)) {
      preamble_.size_row = *first_data_row;
      first_data_row =
          std::find_if(first_data_row + 1, last_candidate, [&](const CsvRow& row) { return is_data_row(row); });
    } else if (preamble_.header_line == 0 && is_numeric_header(*first_data_row) && first_data_row + 1 != rows_.end()) {
      preamble_.headers.push_back(first_data_row->cells);
      preamble_.header_line = first_data_row++->line_number;
    }
    preamble_.first_data_line = first_data_row->line_number;
    if (preamble_.header_line == 0) find_row_names(first_data_row);
    if (preamble_.headers.empty() && first_data_row != rows_.begin())
      preamble_.header_note = fmt::format("line {} is not a header, since it does not have {} names",
                                          first_data_row[-1].line_number, dialect_.column_count);
    std::ranges::reverse(preamble_.headers);
    return std::move(preamble_);
  }

 private:
  // A data row with a missing or malformed value must be reported, so it must not pass for a title or a header.
  [[nodiscard]] bool is_data_row(const CsvRow& row) const {
    if (row.is_comment) return false;
    const bool follows_header = preamble_.header_line != 0;
    const std::size_t numeric_count = row.count_numeric_cells();
    if (numeric_count > 0)
      return follows_header || row.cells.size() == dialect_.column_count || numeric_count == row.cells.size() ||
             (numeric_count > 1 && parse_numeric_cell(row.cells[0]));
    if (has_label_column_ && follows_header) return has_only_missing_values(std::span(row.cells).subspan(1));
    // Fortran's overflowed fields run together, and fill the width of a data line. Other lines of asterisks are rules.
    const bool is_rule = row.cells.size() != dialect_.column_count && row.cells[0].starts_with("**") &&
                         get_line(text_, row.line_number).size() != get_line(text_, row.line_number + 1).size();
    return !is_rule && has_only_missing_values(row.cells);
  }

  [[nodiscard]] bool is_size_row(const CsvRow& row) const {
    return !dialect_.is_full_row(row) && row.cells.size() <= kMaxSizeRowWidth &&
           (preamble_.header_line == 0 || dialect_.separator == ' ') &&
           std::ranges::all_of(row.cells, is_integer_literal);
  }

  // pandas writes ",0,1" above columns without names, and "Unnamed: 0,0,1" after it has read such a file back.
  [[nodiscard]] bool is_numeric_header(const CsvRow& row) const {
    const auto first_name = std::ranges::find_if_not(row.cells, is_index_placeholder);
    return row.cells.size() == dialect_.column_count && first_name != row.cells.begin() &&
           (are_default_column_names({first_name, row.cells.end()}) ||
            (first_column_.size() > 2 && are_row_numbers(std::span(first_column_).subspan(1))));
  }

  [[nodiscard]] Cells get_names(const CsvRow& row) const {
    return dialect_.separator == ' ' ? attach_units(row.cells) : row.cells;
  }

  // Returns whether `row` has a name for each column.
  bool add_header(const CsvRow& row) {
    Cells names = get_names(row);
    // A header that was typed by hand, or passed to numpy.savetxt(), may have another separator than the data.
    if (names.size() != dialect_.column_count && (row.is_comment || dialect_.separator == ' ')) {
      std::string_view line = get_line(text_, row.line_number);
      line.remove_prefix(std::min(line.find_first_not_of("# "), line.size()));
      for (const Cells& cells : {split_line(line, "\t"), split_line(line, ","), split_line(line, "  "),
                                 attach_units(split_line(line, " "))}) {
        if (cells.size() == dialect_.column_count && cells.size() > 1) names = cells;
      }
    }
    if (names.size() != dialect_.column_count) return false;
    preamble_.headers.push_back(std::move(names));
    if (!row.is_comment) preamble_.header_line = row.line_number;
    return true;
  }

  // R's write.table() and print(), and pandas' to_string(), write no header cell above the row names.
  void find_row_names(RowIterator first_data_row) {
    if (dialect_.column_count < 2) return;
    const std::string_view line = get_line(text_, first_data_row->line_number);
    const bool is_quoted = line.starts_with('"') && is_integer_literal(first_data_row->cells[0]) &&
                           std::ranges::count(line, '"') < 2 * std::ssize(first_data_row->cells);
    Cells names =
        first_data_row == rows_.begin() || first_data_row[-1].is_comment ? Cells() : get_names(first_data_row[-1]);
    // Under the header z,dv the row 1,5,2 may be the two numbers 1,5 and 2.
    const bool may_be_decimal_comma = dialect_.separator == ',' && text_.find('.') == std::string_view::npos;
    const bool has_short_header =
        names.size() + 1 == dialect_.column_count &&
        (is_quoted || has_label_column_ || (are_row_numbers(first_column_) && !may_be_decimal_comma));
    if (has_short_header) {
      names.insert(names.begin(), "");
      preamble_.headers.push_back(std::move(names));
      preamble_.header_line = first_data_row[-1].line_number;
    }
    if (is_quoted || (has_short_header && !has_label_column_))
      preamble_.row_names = is_quoted ? CsvPreamble::RowNames::kQuoted : CsvPreamble::RowNames::kShortHeader;
  }

  std::string_view text_;
  const CsvDialect& dialect_;
  const std::vector<CsvRow>& rows_;
  std::vector<double> first_column_;  // Of the full rows; NaN for text.
  bool has_label_column_ = false;     // The first column is mostly text, and so is its last cell.
  CsvPreamble preamble_;
};

}  // namespace

CsvPreamble read_csv_preamble(std::string_view text, const CsvDialect& dialect) {
  return PreambleReader(text, dialect).read();
}

bool are_default_column_names(std::span<const std::string> cells) {
  std::size_t index = 0;
  return std::ranges::all_of(cells, [&](const std::string& cell) { return cell == std::to_string(index++); });
}

bool are_row_numbers(std::span<const double> values) {
  return !values.empty() && (values[0] == 0 || values[0] == 1) &&
         std::ranges::adjacent_find(values, [](double a, double b) { return b != a + 1; }) == values.end();
}

}  // namespace orthant
