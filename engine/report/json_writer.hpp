// A result as a JSON record, from which the exports are written.
#pragma once

#include <nlohmann/json.hpp>

#include "orthant/result.hpp"

namespace orthant {

using Json = nlohmann::ordered_json;

template <class T>
Json to_json_or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

enum class ExportFormat { kJson, kCsv, kHtml, kLatex };

// Returns the format for the extension of `path`. Throws InputError if it is unknown or comes after `last_allowed`.
ExportFormat get_export_format(const std::filesystem::path& path, ExportFormat last_allowed = ExportFormat::kLatex);
std::string format_json(const Json& value);
// `cells` is a JSON array.
std::string format_csv_line(const Json& cells);
// Formats `header` and `row_count` lines of the numbers get_cell(row, column), in parallel on all cores.
std::string format_csv_numbers(const Json& header, std::size_t row_count,
                               const std::function<double(std::size_t, std::size_t)>& get_cell);
// Formats a header and one line per record. Nested keys are joined by dots, and each kernel's time is a column.
std::string format_csv_records(Json records);

Json make_kernel_records(const std::vector<KernelTiming>& timings);
Json make_record(const Result& result);
// Returns a string unquoted, null as an empty string, and any other value as JSON.
std::string to_plain_text(const Json& value);

}  // namespace orthant
