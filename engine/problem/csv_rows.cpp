#include "problem/csv_rows.hpp"

#include <csv.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <charconv>
#include <cmath>
#include <memory>

#include "core/cancellation.hpp"

namespace orthant {
namespace {

constexpr std::size_t kBytesPerCancellationCheck = 1 << 18;  // A few milliseconds of parsing.
constexpr int kInsideCellState = 2;                          // FIELD_BEGUN in libcsv's source.

// Collects libcsv's cells into rows.
struct RowAssembler {
  char separator;
  const std::function<void(const CsvRow&)>& callback;
  CsvRow row = {};
  int last_terminator = 0;
  std::uint32_t quoted_newline_count = 0;
  bool starts_with_quoted_empty = false;
  bool is_in_trailing_comment = false;

  void add_cell(const char* bytes, std::size_t size) {
    std::string_view cell(bytes, size);
    quoted_newline_count += std::ranges::count(cell, '\n');
    const bool starts_comment = cell.starts_with('#') && !is_missing_value_marker(cell);
    if (row.cells.empty()) starts_with_quoted_empty = bytes != nullptr && size == 0;
    if (row.cells.empty() && starts_comment) {
      row.is_comment = true;
      cell.remove_prefix(std::min(cell.find_first_not_of("# "), size));
    }
    // "#" may be a header cell, so only a row that starts with a number can have a trailing comment.
    if (starts_comment && separator == ' ' && !row.is_comment && parse_numeric_cell(row.cells[0]))
      is_in_trailing_comment = true;
    // `bytes` is null for an unquoted empty cell, which between spaces is only padding.
    const bool is_padding = separator == ' ' && (bytes == nullptr || (row.is_comment && cell.empty()));
    if (!is_in_trailing_comment && !is_padding) row.cells.emplace_back(cell);
  }

  void end_row(int terminator) {
    const bool has_cells = !row.cells.empty() || row.is_comment;
    if (std::exchange(last_terminator, terminator) == '\r' && terminator == '\n' && !has_cells) return;
    if (row.cells.size() == 1 && starts_with_quoted_empty)
      row.cells[0] = "NaN";  // pandas writes NaN as "" in a single-column file.
    row.field_count = row.cells.size();
    while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
    if (!row.cells.empty()) {
      callback(row);
      row.preceding_blank_line = row.preceding_empty_row_line = 0;
    } else if (!row.is_comment) {
      (has_cells ? row.preceding_empty_row_line : row.preceding_blank_line) = row.line_number;
    }
    row.cells.clear();
    row.is_comment = is_in_trailing_comment = false;
    row.line_number += 1 + std::exchange(quoted_newline_count, 0);
  }
};

// Fortran's E and D descriptors omit the letter before a three-digit exponent, as in 0.1000-100. Shorter fractions do
// not match, since 1.5-100 is more likely a range.
void insert_omitted_exponent_letter(std::string& number) {
  constexpr std::size_t kExponentLength = 4;
  constexpr std::size_t kMinFractionDigits = 3;
  const std::size_t point_offset = number.find('.');
  if (point_offset == std::string::npos || number.size() <= point_offset + kMinFractionDigits + kExponentLength) return;
  const std::size_t sign_offset = number.size() - kExponentLength;
  if (number.find_first_not_of("0123456789", point_offset + 1) == sign_offset &&
      (number[sign_offset] == '-' || number[sign_offset] == '+'))
    number.insert(sign_offset, 1, 'e');
}

}  // namespace

std::size_t CsvRow::count_numeric_cells() const {
  return is_comment ? 0 : std::ranges::count_if(cells, [](const std::string& cell) {
    return parse_numeric_cell(cell).has_value();
  });
}

std::uint32_t for_each_csv_row(std::string_view text, char separator, bool is_truncated,
                               const std::function<void(const CsvRow&)>& callback) {
  RowAssembler assembler{separator, callback};
  const auto on_cell = [](void* bytes, std::size_t size, void* context) {
    static_cast<RowAssembler*>(context)->add_cell(static_cast<const char*>(bytes), size);
  };
  const auto on_row = [](int terminator, void* context) { static_cast<RowAssembler*>(context)->end_row(terminator); };
  csv_parser parser{};
  csv_init(&parser, CSV_REPALL_NL | CSV_EMPTY_IS_NULL);
  const std::unique_ptr<csv_parser, decltype(&csv_free)> parser_guard(&parser, csv_free);
  csv_set_delim(&parser, separator);
  for (std::size_t offset = 0; offset < text.size(); offset += kBytesPerCancellationCheck) {
    if (offset > 0) check_cancellation();
    const std::string_view chunk = text.substr(offset, kBytesPerCancellationCheck);
    if (csv_parse(&parser, chunk.data(), chunk.size(), on_cell, on_row, &assembler) != chunk.size())
      throw InputError(fmt::format("line {}: {}", assembler.row.line_number, csv_strerror(csv_error(&parser))));
  }
  if (is_truncated) return 0;
  if (parser.quoted != 0 && parser.pstate == kInsideCellState)
    throw InputError(fmt::format("line {}: a quotation mark is never closed", assembler.row.line_number));
  csv_fini(&parser, on_cell, on_row, &assembler);
  return assembler.row.preceding_empty_row_line;
}

std::optional<double> parse_numeric_cell(std::string_view cell) {
  double value = 0;
  const auto try_parse = [&](std::string_view text) {
    const auto [parse_end, error_code] = std::from_chars(text.data(), text.data() + text.size(), value);
    return error_code == std::errc() && parse_end == text.data() + text.size() && std::isfinite(value);
  };
  if (try_parse(cell)) return value;
  if (cell.ends_with(',')) return {};  // A trailing comma is a field separator, not a decimal separator.
  std::string normalized(cell.substr(cell.starts_with('+') ? 1 : 0));
  boost::replace_all(normalized, "−", "-");
  std::ranges::replace(normalized, ',', '.');
  std::ranges::replace_if(normalized, [](char c) { return c == 'D' || c == 'd'; }, 'e');  // Fortran's exponent marker.
  insert_omitted_exponent_letter(normalized);
  return try_parse(normalized) ? std::optional(value) : std::nullopt;
}

bool is_integer_literal(std::string_view cell) {
  cell.remove_prefix(cell.starts_with('-') || cell.starts_with('+') ? 1 : 0);
  return !cell.empty() && std::ranges::all_of(cell, [](char c) { return c >= '0' && c <= '9'; });
}

bool is_missing_value_marker(std::string_view cell) {
  const bool is_spreadsheet_error =
      (cell.starts_with('#') && cell.size() <= 9 && (cell.ends_with('!') || cell.ends_with('?'))) ||
      cell.starts_with("Err:");
  const bool is_fortran_overflow = cell.size() > 1 && cell.find_first_not_of('*') == std::string_view::npos;
  if (is_spreadsheet_error || is_fortran_overflow) return true;
  cell.remove_prefix(cell.starts_with('-') || cell.starts_with('+') ? 1 : 0);
  return std::ranges::any_of(std::array{"#N/A", "N/A", "NA", "<NA>", "NaN", "inf", "infinity", "null", "None"},
                             [&](const char* marker) { return boost::iequals(cell, marker); });
}

}  // namespace orthant
