// Writes changed values into the text of a problem file, and keeps its comments and layout.
#pragma once

#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace orthant {

// The keys of this section are user-defined names: they are case-sensitive, and their order is significant.
constexpr std::string_view kParametersSection = "parameters";

struct TomlAssignment {
  std::string section;  // Empty at the top level.
  std::string key;
  std::variant<std::string, std::vector<std::string>>
      value;  // A scalar in TOML syntax, or an array's unquoted strings.
};

// Returns `word` in lower case, with underscores for hyphens.
std::string normalize_keyword(std::string_view word);
std::string format_toml_string(const std::string& text);

// `source` is a valid problem file whose values are `old_assignments`. Returns it with the values of `new_assignments`.
// Unchanged statements are kept verbatim, and the comments of a removed statement or array element remain.
std::string update_toml(std::string_view source, const std::vector<TomlAssignment>& old_assignments,
                        const std::vector<TomlAssignment>& new_assignments);

}  // namespace orthant
