// Building blocks of a self-contained HTML report. Text is escaped, except for `body` and a section's `title`.
#pragma once

#include <string>
#include <vector>

#include "report/json_writer.hpp"

namespace orthant::html {

std::string escape(std::string_view text);
// `body` must already be HTML.
std::string make_page(std::string_view title, std::string_view body);
std::string make_section(std::string_view title, const std::string& body, std::string_view caption = "");
// `rows` is a JSON array of objects with identical keys.
std::string make_table(const Json& rows);

}  // namespace orthant::html
