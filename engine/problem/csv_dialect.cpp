#include "problem/csv_dialect.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "orthant/errors.hpp"

namespace orthant {
namespace {

constexpr std::size_t kSampleBytes = 1 << 18;
constexpr std::size_t kMaxScoredRows = 40;
constexpr char kNoSeparator = '\x1f';

struct DialectCandidate : CsvDialect {
  std::size_t scored_row_count = 0;
  std::size_t text_cell_count = SIZE_MAX;  // Non-numeric cells in the scored rows.
  bool has_header = false;
  bool may_be_decimal_comma = true;  // Every scored row has the form 1,5.
};

std::vector<CsvRow> read_first_rows(std::string_view text, char separator) {
  std::vector<CsvRow> rows;
  for_each_csv_row(text.substr(0, kSampleBytes), separator, text.size() > kSampleBytes,
                   [&](const CsvRow& row) { rows.push_back(row); });
  return rows;
}

// The result has no columns if no row contains a number.
DialectCandidate evaluate_separator(std::string_view text, char separator) {
  DialectCandidate candidate{{separator, 0, {}}};
  try {
    candidate.first_rows = read_first_rows(text, separator);
  } catch (const InputError&) {
    return candidate;  // A wrong separator can leave a quotation mark unclosed.
  }
  const std::vector<CsvRow>& rows = candidate.first_rows;
  std::vector<const CsvRow*> scored_rows;
  for (auto row = rows.rbegin(); row != rows.rend() && scored_rows.size() < kMaxScoredRows; ++row) {
    if (row->count_numeric_cells() > 0) scored_rows.push_back(&*row);
  }
  if (scored_rows.empty()) return candidate;
  const auto count_same_width = [&](const CsvRow* row) {
    return std::ranges::count(scored_rows, row->cells.size(), [](const CsvRow* other) { return other->cells.size(); });
  };
  candidate.column_count = std::ranges::max(scored_rows, {}, count_same_width)->cells.size();
  // The header still names a trailing column that is empty in most or all rows.
  const auto first_data_row = std::ranges::find_if(rows, &CsvRow::count_numeric_cells);
  if (first_data_row != rows.begin() && separator != ' ' && separator != kNoSeparator &&
      !first_data_row[-1].is_comment && std::ranges::any_of(rows, [&](const CsvRow& row) {
        return row.field_count == first_data_row[-1].cells.size() && row.count_numeric_cells() > 0;
      }))
    candidate.column_count = std::max(candidate.column_count, first_data_row[-1].cells.size());
  candidate.has_header = std::any_of(rows.begin(), first_data_row,
                                     [&](const CsvRow& row) { return row.cells.size() == candidate.column_count; });
  candidate.scored_row_count = scored_rows.size();
  candidate.text_cell_count = 0;
  for (const CsvRow* row : scored_rows) {
    if (row->cells.size() == candidate.column_count)
      candidate.text_cell_count += row->cells.size() - row->count_numeric_cells();
    const auto is_all_digits = [](const std::string& cell, std::size_t offset) {
      return !cell.empty() && cell.find_first_not_of("0123456789", offset) == std::string::npos;
    };
    candidate.may_be_decimal_comma = candidate.may_be_decimal_comma && row->cells.size() <= 2 &&
                                     is_all_digits(row->cells[0], 1) &&
                                     is_all_digits(row->cells.back(), row->cells.size() == 2 ? 0 : 1);
  }
  return candidate;
}

// Rows such as 1,0 give the same first column whether the comma separates fields or decimals.
bool is_second_column_zero(const std::vector<CsvRow>& rows) {
  return std::ranges::all_of(rows, [](const CsvRow& row) {
    return row.count_numeric_cells() == 0 || (row.cells.size() == 2 && row.cells[1] == "0");
  });
}

[[noreturn]] void reject_text_without_numbers(std::string_view text) {
  const std::vector<CsvRow> lines = read_first_rows(text, kNoSeparator);  // Throws for an unclosed quotation mark.
  if (lines.empty()) throw InputError("no row contains a number");
  throw InputError(fmt::format("no row contains a real number: line {} is '{:.60}'", lines.back().line_number,
                               lines.back().cells[0]));
}

}  // namespace

CsvDialect choose_csv_dialect(std::string_view text) {
  DialectCandidate single_column = evaluate_separator(text, kNoSeparator);
  std::vector<DialectCandidate> candidates;
  for (const char separator : {'\t', ';', ',', '|', ' '}) candidates.push_back(evaluate_separator(text, separator));
  const std::size_t max_scored_row_count =
      std::ranges::max_element(candidates, {}, &DialectCandidate::scored_row_count)->scored_row_count;
  DialectCandidate best{{kNoSeparator, 0, {}}};
  for (DialectCandidate& candidate : candidates) {
    if (2 * candidate.scored_row_count < max_scored_row_count) continue;  // It finds numbers only in a title or header.
    if (candidate.column_count > 1 && candidate.text_cell_count < best.text_cell_count) {
      best = std::move(candidate);
    } else if (candidate.column_count == 1 && single_column.column_count == 0) {
      single_column = std::move(candidate);  // Each row ends with the separator.
    }
  }
  if (best.separator == ',' && best.may_be_decimal_comma && !best.has_header) {
    if (single_column.has_header) return single_column;
    if (text.size() <= kSampleBytes && is_second_column_zero(best.first_rows)) return best;
    const CsvRow& row = *std::ranges::find_if(best.first_rows, [](const CsvRow& candidate) {
      return candidate.cells.size() == 2 && candidate.count_numeric_cells() > 0;
    });
    throw InputError(fmt::format("line {}: {} may be one number or two; add a header line that names each column",
                                 row.line_number, fmt::join(row.cells, ",")));
  }
  if (best.column_count == 0 && single_column.column_count == 0) reject_text_without_numbers(text);
  return std::move(best.column_count == 0 ? single_column : best);
}

}  // namespace orthant
