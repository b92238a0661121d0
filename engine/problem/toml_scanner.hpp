// A lexical view of TOML text. It exposes the comments and the layout, which the toml++ parser discards.
#pragma once

#include <string>
#include <string_view>

namespace orthant {

struct TomlToken {
  // kCharacter is one byte of punctuation, of a bare key or of an unquoted value.
  enum class Kind { kSpace, kNewline, kComment, kString, kCharacter };

  Kind kind;
  std::string_view text;

  // Returns 1 for an opening bracket or brace, -1 for a closing one, and 0 otherwise.
  [[nodiscard]] int get_depth_change() const;
};

// Removes the first token from the non-empty `text` and returns it. `text` need not be valid TOML.
TomlToken take_toml_token(std::string_view& text);

// Throws InputError if a dotted key or a value is nested deeply enough to risk a stack overflow in toml++.
void validate_toml_nesting(std::string_view text, const std::string& source_name);

}  // namespace orthant
