// Quotes text as a single argument for a POSIX shell.
#pragma once

#include <string>
#include <string_view>

namespace orthant {

inline std::string quote_for_shell(std::string_view text) {
  std::string quoted = "'";
  for (const char c : text) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

}  // namespace orthant
