// A numeric table from a file or from memory, whose columns can be called as functions. It is thread-safe.
#pragma once

#include <filesystem>
#include <map>
#include <mutex>

#include "frontend/table_source.hpp"
#include "problem/csv.hpp"
#include "problem/table_lookup.hpp"

namespace orthant {

// The member functions throw InputError for invalid data or an unknown column.
class Table final : public TableSource {
 public:
  // Returns the cached table if the file at `path` has not changed since it was last read.
  static std::shared_ptr<const Table> open(const std::filesystem::path& path);
  Table(std::string file_name, std::string_view text);
  // Takes columns that come from no file. Messages then refer to rows instead of lines.
  Table(std::string name, CsvTable columns) : name_(std::move(name)), csv_(std::move(columns)), row_noun_("row") {}

  [[nodiscard]] std::size_t get_row_count() const override { return csv_.line_numbers.size(); }
  [[nodiscard]] std::size_t get_column_count() const { return csv_.columns.size(); }
  [[nodiscard]] bool has_headers() const { return !csv_.columns[0].headers.empty(); }
  [[nodiscard]] std::uint32_t get_line_number(std::size_t row) const { return csv_.line_numbers[row]; }
  // Returns a line that has only separators, between the rows or with `includes_trailing` also after them; or 0.
  [[nodiscard]] std::uint32_t find_empty_row_line(bool includes_trailing) const {
    return csv_.first_empty_row_line == 0 && includes_trailing ? csv_.trailing_empty_row_line
                                                               : csv_.first_empty_row_line;
  }
  // Compares `name` with the headers of `column`, ignoring letter case and any trailing unit in brackets.
  [[nodiscard]] bool matches_header(std::size_t column, std::string_view name) const;
  [[nodiscard]] std::uint32_t compute_checksum() const override;
  [[nodiscard]] std::size_t find_column(std::string_view name) const override;
  [[nodiscard]] const std::vector<double>& get_values(std::size_t column) const override;
  [[nodiscard]] std::shared_ptr<const OpaqueFunction> get_row_lookup(std::size_t column,
                                                                     const std::string& name) const override;
  [[nodiscard]] std::shared_ptr<const OpaqueFunction> get_interpolant(std::size_t column, std::size_t argument_count,
                                                                      InterpolationMethod method,
                                                                      const std::string& name) const override;

 private:
  [[nodiscard]] std::string get_column_name(std::size_t column) const;
  [[nodiscard]] InterpolationData make_interpolation_data(std::size_t column, std::size_t argument_count) const;
  [[noreturn]] void reject(const std::string& reason) const;

  std::string name_;
  CsvTable csv_;
  std::string_view row_noun_ = "line";
  mutable std::mutex mutex_;
  mutable std::map<std::pair<std::string, std::size_t>, std::shared_ptr<const OpaqueFunction>>
      function_cache_;  // Keyed by name and argument count.
};

}  // namespace orthant
