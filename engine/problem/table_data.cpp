#include "problem/table_data.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/cancellation.hpp"
#include "problem/csv_rows.hpp"

namespace orthant {
namespace {

void validate_table_data(const TableData& table_data) {
  const auto reject = [&](const std::string& reason) {
    throw InputError(fmt::format("the table {} {}", table_data.name, reason));
  };
  if (!table_data.columns || table_data.columns->empty()) reject("has no columns");
  const std::vector<std::vector<double>>& columns = *table_data.columns;
  if (columns[0].empty()) reject("has no rows");
  for (std::size_t k = 1; k < columns.size(); ++k) {
    if (columns[k].size() != columns[0].size())
      reject(fmt::format("has {} rows in column 1, but {} in column {}", columns[0].size(), columns[k].size(), k + 1));
  }
  if (!table_data.column_names.empty() && table_data.column_names.size() != columns.size())
    reject(fmt::format("has {} columns, but {} column names", columns.size(), table_data.column_names.size()));
  for (const std::string& name : table_data.column_names) {
    if (name.empty() || name.find_first_of("\r\n") != std::string::npos || parse_numeric_cell(name))
      reject(fmt::format("has the column name '{}'; a name must be one line of text that is not a number", name));
  }
}

CsvTable make_columns(const TableData& table_data) {
  CsvTable table;
  for (const std::vector<double>& values : *table_data.columns) {
    check_cancellation();
    const std::size_t index = table.columns.size();
    CsvColumn& column = table.columns.emplace_back();
    column.headers = {table_data.column_names.empty() ? fmt::format("c{}", index + 1) : table_data.column_names[index]};
    column.values = values;
    if (const auto entry = std::ranges::find_if(values, [](double value) { return !std::isfinite(value); });
        entry != values.end())
      column.parse_error = fmt::format("row {} has '{}', which is not a number", entry - values.begin() + 1, *entry);
  }
  // A file loses such a column, so a saved copy of the table would have other knots and column numbers.
  if (is_row_number_column(table.columns[0]) && !std::ranges::all_of(table.columns, is_row_number_column))
    throw InputError(fmt::format("the table {} starts with the column '{}', which holds row numbers; drop or rename it",
                                 table_data.name, table.columns[0].headers[0]));
  table.line_numbers.resize(table.columns[0].values.size());
  std::iota(table.line_numbers.begin(), table.line_numbers.end(), 1);
  return table;
}

}  // namespace

std::shared_ptr<const Table> open_table_data(const TableData& table_data) {
  struct CacheEntry {
    std::string name;
    std::vector<std::string> column_names;
    decltype(TableData::columns)::weak_type columns;
    std::shared_ptr<const Table> table;
  };
  static std::mutex mutex;
  static std::vector<CacheEntry> cache;
  validate_table_data(table_data);
  const std::scoped_lock lock(mutex);
  std::erase_if(cache, [](const CacheEntry& entry) { return entry.columns.expired(); });
  for (const CacheEntry& entry : cache) {
    if (entry.columns.lock() == table_data.columns && entry.name == table_data.name &&
        entry.column_names == table_data.column_names)
      return entry.table;
  }
  auto table = std::make_shared<const Table>(table_data.name, make_columns(table_data));
  cache.push_back({table_data.name, table_data.column_names, table_data.columns, table});
  return table;
}

}  // namespace orthant
