#include "problem/csv.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/predicate.hpp>
#include <cmath>

#include "orthant/errors.hpp"
#include "problem/csv_preamble.hpp"

namespace orthant {
namespace {

// Returns whether `text` contains a decimal fraction or a full-width digit (U+FF10 to U+FF19).
bool contains_numeric_value(std::string_view text) {
  const auto is_digit = [&](std::size_t k) { return text[k] >= '0' && text[k] <= '9'; };
  for (std::size_t k = 0; k + 2 < text.size(); ++k) {
    if (is_digit(k) && (text[k + 1] == '.' || text[k + 1] == ',') && is_digit(k + 2)) return true;
    if (text.substr(k, 3) >= "０" && text.substr(k, 3) <= "９") return true;
  }
  return false;
}

// Returns whether `cell` has the form 1,234, where the comma is a thousands separator in some locales.
bool may_have_thousands_separator(std::string_view cell) {
  cell.remove_prefix(cell.starts_with('-') ? 1 : 0);
  const std::size_t comma = cell.find(',');
  return comma >= 1 && comma <= 3 && cell.size() == comma + 4 && cell[0] != '0';
}

// Rejects files in which commas inside numbers cannot safely be read as decimal separators.
class DecimalSeparatorValidator {
 public:
  void record_cell(std::string_view cell, std::uint32_t line_number) {
    if (cell.find('.') != std::string::npos && point_line_ == 0) point_line_ = line_number;
    if (cell.find(',') == std::string::npos) return;
    if (comma_line_ == 0) std::tie(comma_line_, first_comma_cell_) = std::pair(line_number, cell);
    is_comma_decimal_ = is_comma_decimal_ || !may_have_thousands_separator(cell);
  }

  void validate(char separator) const {
    if (comma_line_ != 0 && point_line_ != 0)
      throw InputError(fmt::format(
          "line {} has the number {} with a comma, but line {} has a decimal point; use one of them, and no "
          "thousands separators",
          comma_line_, first_comma_cell_, point_line_));
    if (comma_line_ != 0 && !is_comma_decimal_ && separator != ';')
      throw InputError(fmt::format("line {}: the comma in {} may separate decimals or thousands; use a decimal point",
                                   comma_line_, first_comma_cell_));
  }

 private:
  std::uint32_t point_line_ = 0;
  std::uint32_t comma_line_ = 0;
  std::string first_comma_cell_;
  bool is_comma_decimal_ = false;
};

// Returns whether `integers` are the row count, alone or with the column count, or the extents of a grid.
bool is_table_size(const std::vector<std::string>& integers, std::size_t row_count, std::size_t column_count) {
  std::vector<double> sizes;
  for (const std::string& cell : integers) sizes.push_back(parse_numeric_cell(cell).value_or(0));
  const auto rows = static_cast<double>(row_count);
  const auto columns = static_cast<double>(column_count);
  if (sizes.size() == 1) return sizes[0] == rows;
  return (sizes.size() == 2 && std::ranges::is_permutation(sizes, std::array{rows, columns})) ||
         (column_count > 2 && sizes.size() < column_count && sizes[0] * sizes[1] == rows);
}

// Fills a table from its data rows, and rejects it if one of them may be something else than data.
class TableBuilder {
 public:
  TableBuilder(const CsvDialect& dialect, const CsvPreamble& preamble)
      : separator_(dialect.separator), preamble_(preamble), statistics_(dialect.column_count) {
    table_.columns.resize(dialect.column_count);
    table_.header_note = preamble.header_note;
    for (const std::vector<std::string>& names : preamble.headers) {
      for (std::size_t k = 0; k < names.size(); ++k) table_.columns[k].headers.push_back(names[k]);
    }
  }

  void add_row(const CsvRow& row) {
    if (row.line_number < preamble_.first_data_line) return;
    record_gap(row);
    if (row.is_comment) return;
    if (table_.line_numbers.empty()) first_row_ = row;
    if (repeated_header_line_ == 0 && preamble_.header_line != 0 && row.cells == preamble_.headers[0])
      repeated_header_line_ = row.line_number;
    table_.line_numbers.push_back(row.line_number);
    if (row.cells.size() != get_column_count()) {
      std::optional<CsvRow>& ragged_row = row.cells.size() < get_column_count() ? first_short_row_ : first_long_row_;
      if (!ragged_row) ragged_row = row;
    }
    for (std::size_t k = 0; k < get_column_count(); ++k)
      add_cell(k, k < row.cells.size() ? std::string_view(row.cells[k]) : "", row.line_number);
    if (std::isnan(table_.columns[0].values.back())) last_label_ = row.cells[0];
  }

  CsvTable finish() {
    if (repeated_header_line_ != 0)
      throw InputError(fmt::format("line {} repeats the header; delete it", repeated_header_line_));
    if (get_row_count() == 0)
      throw InputError(fmt::format("there are no rows below the header in line {}", preamble_.header_line));
    validate_row_widths();
    decimal_validator_.validate(separator_);
    validate_size_row();
    validate_first_row();
    validate_last_row();
    validate_single_column();
    remove_row_names();
    return std::move(table_);
  }

 private:
  // These describe the cells below the first row, with which that row is compared.
  struct ColumnStatistics {
    std::size_t numeric_count = 0;
    std::size_t integer_literal_count = 0;
  };

  [[nodiscard]] std::size_t get_column_count() const { return table_.columns.size(); }
  [[nodiscard]] std::size_t get_row_count() const { return table_.line_numbers.size(); }

  void record_gap(const CsvRow& row) {
    if (table_.line_numbers.empty() && preamble_.header_line == 0) return;
    // With several columns, a missing value leaves its separators, so a blank line is only spacing.
    const std::uint32_t gap_line =
        std::max(row.preceding_empty_row_line, get_column_count() == 1 ? row.preceding_blank_line : 0);
    if (table_.first_empty_row_line == 0) table_.first_empty_row_line = gap_line;
    ++(gap_line != 0 ? rows_after_gap_count_ : adjacent_row_count_);
  }

  void add_cell(std::size_t column_index, std::string_view cell, std::uint32_t line_number) {
    const std::optional<double> value = parse_numeric_cell(cell);
    CsvColumn& column = table_.columns[column_index];
    column.values.push_back(value.value_or(NAN));
    if (!value) {
      if (column.parse_error.empty())
        column.parse_error = cell.empty()
                                 ? fmt::format("line {} has no value", line_number)
                                 : fmt::format("line {} has '{:.40}', which is not a number", line_number, cell);
      return;
    }
    decimal_validator_.record_cell(cell, line_number);
    if (column.values.size() == 1) return;
    ColumnStatistics& statistics = statistics_[column_index];
    ++statistics.numeric_count;
    statistics.integer_literal_count += is_integer_literal(cell) ? 1 : 0;
  }

  void validate_row_widths() const {
    // Spaces do not show which cell of a short row is missing, unless the last column holds optional remarks.
    const bool is_short_row_ambiguous = first_short_row_ && separator_ == ' ' && statistics_.back().numeric_count > 0;
    if (const std::optional<CsvRow>& row = is_short_row_ambiguous ? first_short_row_ : first_long_row_)
      throw InputError(fmt::format("line {} has {} cells where the others have {}", row->line_number, row->cells.size(),
                                   get_column_count()));
  }

  void validate_size_row() const {
    if (const std::optional<CsvRow>& row = preamble_.size_row;
        row && !is_table_size(row->cells, get_row_count(), get_column_count()))
      throw InputError(
          fmt::format("line {} has {} cells where the others have {}, and it is not the size of the {} rows below",
                      row->line_number, row->cells.size(), get_column_count(), get_row_count()));
  }

  // Returns whether some column has only cells such as 0.5 or 2.0 below the first row.
  [[nodiscard]] bool has_float_column() const {
    return std::ranges::any_of(statistics_, [](const ColumnStatistics& statistics) {
      return statistics.numeric_count > 0 && statistics.integer_literal_count == 0;
    });
  }

  // Returns whether the rows below the first are formatted as pandas formats them: it never mixes 2 and 0.5 in a
  // column.
  [[nodiscard]] bool has_pandas_number_format() const {
    return has_float_column() && std::ranges::all_of(statistics_, [](const ColumnStatistics& statistics) {
             return statistics.integer_literal_count == 0 ||
                    statistics.integer_literal_count == statistics.numeric_count;
           });
  }

  void validate_first_row() const {
    const std::vector<std::string>& cells = first_row_.cells;
    const auto reject = [&](std::string_view alternative, std::string_view fix) {
      throw InputError(fmt::format("line {} ({:.40}) may be data or {}; {}", first_row_.line_number,
                                   fmt::to_string(fmt::join(cells, ", ")), alternative, fix));
    };
    if (get_row_count() < 2 || cells.size() != get_column_count()) return;
    const bool has_header = preamble_.header_line != 0;
    for (std::size_t k = 0; k < cells.size() && get_column_count() > 1; ++k) {
      const bool is_missing = cells[k].empty() ? has_header || k > 0 : is_missing_value_marker(cells[k]);
      if (!is_missing && std::isnan(table_.columns[k].values[0]) && statistics_[k].numeric_count + 1 == get_row_count())
        reject(fmt::format("a header, since '{:.40}' is not a number", cells[k]),
               "correct that cell, or give every column a name that is not a number");
    }
    if (has_header || preamble_.size_row || !std::ranges::all_of(cells, is_integer_literal)) return;
    constexpr std::string_view kFix =
        "replace it by column names, or if it is data, add a line of column names above it";
    if (are_default_column_names(cells) && has_pandas_number_format()) reject("pandas' default column names", kFix);
    // In a column of integers, the first equals the number of the others too often to be evidence by itself.
    if ((cells.size() > 1 || has_float_column()) && is_table_size(cells, get_row_count() - 1, get_column_count()))
      reject("the size of the table", kFix);
  }

  // A spreadsheet's row of totals has a label, or nothing, in the first column.
  void validate_last_row() const {
    const std::vector<double>& first_column = table_.columns[0].values;
    if (get_column_count() < 2 || get_row_count() < 3 || !std::isnan(first_column.back())) return;
    const bool is_numeric_above =
        std::none_of(first_column.begin(), first_column.end() - 1, [](double x) { return std::isnan(x); });
    if ((is_numeric_above && !is_missing_value_marker(last_label_)) || boost::iequals(last_label_, "total") ||
        boost::iequals(last_label_, "grand total"))
      throw InputError(fmt::format(
          "line {} starts with '{:.40}', which is not a number; correct it, or delete the line if it holds totals",
          table_.line_numbers.back(), last_label_));
  }

  void validate_single_column() {
    if (get_column_count() != 1) return;
    // Only its content distinguishes a malformed first number from a header.
    if (const std::vector<std::string>& headers = table_.columns[0].headers;
        preamble_.header_line != 0 && contains_numeric_value(headers[0]) &&
        (headers.size() > 1 || headers[0].find_first_not_of("+-.0123456789") > 0))
      throw InputError(fmt::format(
          "line {}: '{:.40}' may be a header or a mistyped number; correct it, or delete the lines above it",
          preamble_.header_line, headers[0]));
    const bool is_double_spaced = adjacent_row_count_ == 0 && rows_after_gap_count_ > 1;
    if (const std::uint32_t line_number = std::exchange(table_.first_empty_row_line, 0);
        line_number != 0 && !is_double_spaced)
      throw InputError(fmt::format(
          "line {} is blank, which in a single column is a missing value; fill it in or delete it", line_number));
  }

  void remove_row_names() {
    std::vector<CsvColumn>& columns = table_.columns;
    auto first_data_column = columns.begin() + (preamble_.row_names == CsvPreamble::RowNames::kNone ? 0 : 1);
    first_data_column = std::find_if_not(first_data_column, columns.end(), is_row_number_column);
    if (first_data_column != columns.end()) columns.erase(columns.begin(), first_data_column);
    if (preamble_.row_names == CsvPreamble::RowNames::kShortHeader)
      table_.column_number_error = fmt::format(
          "line {} may be a title, or a header with no name for a first column of row numbers, so column numbers are "
          "ambiguous; use the names in that line, or give every column a name",
          preamble_.header_line);
  }

  char separator_;
  const CsvPreamble& preamble_;
  CsvTable table_;
  std::vector<ColumnStatistics> statistics_;
  DecimalSeparatorValidator decimal_validator_;
  CsvRow first_row_;
  std::optional<CsvRow> first_short_row_;
  std::optional<CsvRow> first_long_row_;
  std::string last_label_;  // The last cell of the first column that is not a number.
  std::uint32_t repeated_header_line_ = 0;
  std::size_t rows_after_gap_count_ = 0;
  std::size_t adjacent_row_count_ = 0;
};

}  // namespace

bool is_row_number_column(const CsvColumn& column) {
  return !column.headers.empty() && std::ranges::all_of(column.headers, [](const std::string& header) {
    return header.empty() || header.starts_with("Unnamed: ") || header.starts_with("...");
  }) && std::ranges::all_of(column.values, [](double x) { return x == std::floor(x); });
}

CsvTable read_csv(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  if (text.substr(0, 200).find('\0') != std::string_view::npos)
    throw InputError("the file is UTF-16 or binary; save it as CSV in UTF-8");
  const CsvDialect dialect = choose_csv_dialect(text);
  const CsvPreamble preamble = read_csv_preamble(text, dialect);
  TableBuilder builder(dialect, preamble);
  const std::uint32_t trailing_empty_row_line =
      for_each_csv_row(text, dialect.separator, false, [&](const CsvRow& row) { builder.add_row(row); });
  CsvTable table = builder.finish();
  table.trailing_empty_row_line = trailing_empty_row_line;
  return table;
}

}  // namespace orthant
