#include "problem/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/crc.hpp>
#include <cmath>
#include <deque>

#include "core/cancellation.hpp"
#include "core/files.hpp"
#include "orthant/problem.hpp"
#include "problem/csv_preamble.hpp"

namespace orthant {
namespace {

constexpr std::size_t kMaxTableSize = 256 << 20;
constexpr std::size_t kMaxCachedTables = 8;
constexpr std::size_t kComparisonsPerCancellationCheck = 1 << 16;  // Sorting the largest table takes seconds.
// The names that R, pandas and databases give to row numbers that have become an ordinary column.
constexpr std::array<std::string_view, 8> kRowNumberNames = {"X",     "X_1",     "rownames", "index",
                                                             "Index", "level_0", "id",       "ID"};

// Converts `header` to an identifier: "dV/dz (Gpc^3)" becomes dV_dz_Gpc_3.
std::string header_to_identifier(std::string_view header) {
  std::string name;
  for (const unsigned char c : header) {
    if (std::isalnum(c) != 0 || c >= 0x80)
      name += static_cast<char>(c);
    else if (!name.empty() && name.back() != '_')
      name += '_';
  }
  return name.ends_with('_') ? name.substr(0, name.size() - 1) : name;
}

}  // namespace

std::shared_ptr<const Table> Table::open(const std::filesystem::path& path) {
  using CacheKey = std::tuple<std::filesystem::path, std::filesystem::file_time_type, std::uintmax_t>;
  static std::mutex mutex;
  static std::deque<std::pair<CacheKey, std::shared_ptr<const Table>>> cache;
  std::error_code ignored;
  const auto make_key = [&] {
    return CacheKey{std::filesystem::absolute(path, ignored), std::filesystem::last_write_time(path, ignored),
                    std::filesystem::file_size(path, ignored)};
  };
  const std::scoped_lock lock(mutex);
  const CacheKey key = make_key();
  for (const auto& [cached_key, cached_table] : cache) {
    if (cached_key == key) return cached_table;
  }
  auto table = std::make_shared<const Table>(path.filename().string(), read_file(path, kMaxTableSize, "a table"));
  // A pipe can be read only once, and its modification time changes until its writer has finished.
  cache.emplace_front(std::filesystem::is_regular_file(path, ignored) ? key : make_key(), std::move(table));
  cache.resize(std::min(cache.size(), kMaxCachedTables));
  return cache.front().second;
}

Table::Table(std::string file_name, std::string_view text) : name_(std::move(file_name)) {
  try {
    csv_ = read_csv(text);
  } catch (const InputError& error) {
    reject(error.get_reason());
  }
}

void Table::reject(const std::string& reason) const { throw InputError(fmt::format("{}: {}", name_, reason)); }

std::uint32_t Table::compute_checksum() const {
  boost::crc_32_type crc;
  for (const CsvColumn& column : csv_.columns)
    crc.process_bytes(column.values.data(), column.values.size() * sizeof(double));
  return crc.checksum();
}

std::string Table::get_column_name(std::size_t column) const {
  for (const std::string& header : csv_.columns[column].headers) {
    if (!header_to_identifier(header).empty()) return header_to_identifier(header);
  }
  return fmt::format("c{}", column + 1);
}

bool Table::matches_header(std::size_t column, std::string_view name) const {
  return std::ranges::any_of(csv_.columns[column].headers, [&](const std::string& header) {
    return boost::iequals(header_to_identifier(header.substr(0, header.find_first_of("(["))),
                          header_to_identifier(name));
  });
}

std::size_t Table::find_column(std::string_view name) const {
  // The strictest match wins: exact, then case-insensitive, then also ignoring a unit in brackets.
  for (int match_level = 0; match_level < 3; ++match_level) {
    std::vector<std::size_t> found;
    for (std::size_t k = 0; k < csv_.columns.size(); ++k) {
      const auto matches = [&](const std::string& header) {
        const std::string identifier = header_to_identifier(header);
        return match_level == 0 ? identifier == header_to_identifier(name)
                                : boost::iequals(identifier, header_to_identifier(name));
      };
      if (match_level == 2 ? matches_header(k, name) : std::ranges::any_of(csv_.columns[k].headers, matches))
        found.push_back(k);
    }
    if (found.size() > 1)
      reject(fmt::format("the columns {0} and {1} both have the header {2}; write c{0} or c{1}", found[0] + 1,
                         found[1] + 1, name));
    if (!found.empty()) return found[0];
  }
  std::vector<std::string> names;
  for (std::size_t k = 0; k < csv_.columns.size(); ++k) {
    if (name == fmt::format("c{}", k + 1)) {
      if (!csv_.column_number_error.empty()) reject(csv_.column_number_error);
      return k;
    }
    if (k < 20) names.push_back(get_column_name(k));
  }
  reject(fmt::format("there is no column '{}'; the columns are {}{}", name, fmt::join(names, ", "),
                     csv_.header_note.empty() ? "" : ", and " + csv_.header_note));
}

const std::vector<double>& Table::get_values(std::size_t column) const {
  if (const std::string& parse_error = csv_.columns[column].parse_error; !parse_error.empty())
    reject(fmt::format("in the column {}, {}", get_column_name(column), parse_error));
  return csv_.columns[column].values;
}

InterpolationData Table::make_interpolation_data(std::size_t column, std::size_t argument_count) const {
  if (column < argument_count)
    reject(fmt::format(
        "interpolation takes its knots from the first {}, so {} cannot be interpolated; select a row with [i]",
        argument_count == 1 ? "column" : "two columns", get_column_name(column)));
  if (const std::string name = get_column_name(0); argument_count == 1 && column > 1 &&
                                                   std::ranges::count(kRowNumberNames, name) > 0 &&
                                                   are_row_numbers(csv_.columns[0].values))
    reject(
        fmt::format("from {} {}, the first column counts the rows, so the knots may be {} or {}; delete that column, "
                    "or rename it to interpolate over it",
                    row_noun_, csv_.line_numbers[0], name, get_column_name(1)));
  InterpolationData table_data;
  std::vector<std::size_t> cell_indices(get_row_count());
  std::size_t cell_count = 1;
  std::size_t comparison_count = 0;
  const auto compare_cancellably = [&](double a, double b) {
    if (++comparison_count % kComparisonsPerCancellationCheck == 0) check_cancellation();
    return a < b;
  };
  for (std::size_t k = 0; k < argument_count; ++k) {
    std::vector<double> knots = get_values(k);
    const bool is_ascending = std::ranges::adjacent_find(knots, std::greater_equal()) == knots.end();
    if (!is_ascending) std::ranges::sort(knots, compare_cancellably);
    knots.erase(std::ranges::unique(knots).begin(), knots.end());
    if (knots.size() < 2) reject(fmt::format("interpolation needs two different values of {}", get_column_name(k)));
    for (std::size_t row = 0; row < get_row_count(); ++row)
      cell_indices[row] =
          cell_indices[row] * knots.size() +
          (is_ascending ? row
                        : std::ranges::lower_bound(knots, get_values(k)[row], compare_cancellably) - knots.begin());
    cell_count *= knots.size();
    table_data.knots.push_back(std::move(knots));
  }
  if (cell_count > get_row_count())
    reject(fmt::format("the {} values of {} and {} of {} need a row for each pair, but there are {} rows",
                       table_data.knots[0].size(), get_column_name(0), table_data.knots[1].size(), get_column_name(1),
                       get_row_count()));
  check_cancellation();
  table_data.values.assign(cell_count, NAN);
  for (std::size_t row = 0; row < get_row_count(); ++row) {
    if (is_nan(std::exchange(table_data.values[cell_indices[row]], get_values(column)[row]))) continue;
    reject(fmt::format("the {}s {} and {} have the same {}, so it cannot be interpolated over", row_noun_,
                       csv_.line_numbers[std::ranges::find(cell_indices, cell_indices[row]) - cell_indices.begin()],
                       csv_.line_numbers[row],
                       argument_count == 1 ? get_column_name(0) : get_column_name(0) + " and " + get_column_name(1)));
  }
  return table_data;
}

std::shared_ptr<const OpaqueFunction> Table::get_row_lookup(std::size_t column, const std::string& name) const {
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<const OpaqueFunction>& function = function_cache_[{name, 0}];
  if (!function) function = make_row_lookup(name, get_values(column));
  return function;
}

std::shared_ptr<const OpaqueFunction> Table::get_interpolant(std::size_t column, std::size_t argument_count,
                                                             InterpolationMethod method,
                                                             const std::string& name) const {
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<const OpaqueFunction>& function = function_cache_[{name, argument_count}];
  if (function) return function;
  InterpolationData table_data = make_interpolation_data(column, argument_count);
  table_data.name = name;
  table_data.is_logarithmic = method == InterpolationMethod::kLogLog;
  for (std::size_t k = 0; table_data.is_logarithmic && k <= argument_count; ++k) {
    const std::vector<double>& source = get_values(k < argument_count ? k : column);
    if (const auto non_positive = std::ranges::find_if(source, [](double value) { return value <= 0; });
        non_positive != source.end())
      reject(fmt::format("{} {} has {}, but log-log interpolation needs positive numbers", row_noun_,
                         csv_.line_numbers[non_positive - source.begin()], *non_positive));
    for (double& value : k < argument_count ? table_data.knots[k] : table_data.values) value = std::log(value);
  }
  check_cancellation();
  return function = make_interpolation(table_data, method == InterpolationMethod::kCubic);
}

}  // namespace orthant
