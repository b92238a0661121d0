// Suggestions for misspelt names.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace orthant {

// Returns text such as "did you mean 'exp'? Otherwise " if one of `known_names` is close to `unknown_name`, or else an
// empty string.
std::string format_name_suggestion(std::string_view unknown_name, const std::vector<std::string>& known_names);

}  // namespace orthant
