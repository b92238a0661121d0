// Reads the input of an FFT from a CSV file.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "orthant/fft.hpp"
#include "problem/table.hpp"

namespace orthant {
namespace {

constexpr std::size_t kNoColumn = SIZE_MAX;

// Returns whether `values` increase by a constant step, as a time column does.
bool has_uniform_positive_step(const std::vector<double>& values) {
  if (values.size() < 4) return false;
  const double step = values[1] - values[0];
  return std::ranges::adjacent_find(
             values, [&](double a, double b) { return !(std::abs(b - a - step) < 1e-3 * step); }) == values.end();
}

}  // namespace

Signal read_signal(const std::filesystem::path& path, const std::string& column) {
  const std::shared_ptr<const Table> table = Table::open(path);
  const auto find_by_header = [&](std::initializer_list<const char*> names) {
    for (std::size_t k = 0; k < table->get_column_count(); ++k) {
      if (std::ranges::any_of(names, [&](const char* name) { return table->matches_header(k, name); })) return k;
    }
    return kNoColumn;
  };
  std::size_t real_column = column.empty() ? find_by_header({"re", "real", "real part"}) : table->find_column(column);
  std::size_t imaginary_column =
      column.empty() ? find_by_header({"im", "imag", "imaginary", "imaginary part"}) : kNoColumn;
  const bool has_remarks = find_by_header({"remark", "remarks", "note", "notes", "comment", "comments"}) == 1;
  const bool is_column_pair = table->get_column_count() == 2 && column.empty() && !has_remarks;
  const bool has_time_column =
      is_column_pair && (find_by_header({"t", "time", "index", "sample"}) != kNoColumn ||
                         (real_column != 0 && has_uniform_positive_step(table->get_values(0))));
  Signal signal;
  if (is_column_pair && real_column == 0 && imaginary_column == kNoColumn) imaginary_column = 1;
  if (is_column_pair && imaginary_column == 1 && real_column == kNoColumn && !has_time_column) real_column = 0;
  if (real_column == kNoColumn && imaginary_column == kNoColumn) {
    if (table->get_column_count() > 2 || (has_time_column && table->has_headers())) {
      throw InputError(fmt::format(
          "{} should hold one column, or two with the real and imaginary parts; choose one with --column. An "
          "array also goes in one column, in row-major order",
          path.filename().string()));
    }
    // Complex test signals such as 1+2i, 3+4i or 0.5, 1.0 also have real parts that increase uniformly.
    if (has_time_column && !std::ranges::all_of(table->get_values(1), [](double x) { return x == std::floor(x); }))
      throw InputError(fmt::format(
          "{}: from line {}, the first column increases uniformly, so it may hold times or real parts; add --column c2 "
          "for times, or a header line re,im",
          path.filename().string(), table->get_line_number(0)));
    if (has_time_column) signal.warning = "the first column is taken as real parts. If it holds times, add --column c2";
    real_column = 0;
    if (is_column_pair) imaginary_column = 1;
  }
  // A missing last sample leaves a row of separators, unless there is another column, such as the time.
  if (const std::uint32_t line_number = table->find_empty_row_line(is_column_pair && imaginary_column != kNoColumn);
      line_number != 0)
    throw InputError(fmt::format(
        "{}: line {} has no values, and skipping it would shift or shorten the signal; fill it in or delete it",
        path.filename().string(), line_number));
  signal.samples.resize(table->get_row_count());
  for (std::size_t k = 0; k < table->get_row_count(); ++k)
    signal.samples[k] = {real_column != kNoColumn ? table->get_values(real_column)[k] : 0,
                         imaginary_column != kNoColumn ? table->get_values(imaginary_column)[k] : 0};
  return signal;
}

}  // namespace orthant
