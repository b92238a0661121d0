#include "problem/toml_scanner.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "orthant/errors.hpp"

namespace orthant {
namespace {

// A problem file needs two levels. toml++ recurses once per level, and the two kinds of nesting multiply.
constexpr int kMaxNestingDepth = 32;

// Returns the length of the string at the start of `text`. An unterminated single-line string ends with its line.
std::size_t measure_string(std::string_view text) {
  const char quote = text[0];
  const bool is_multiline = text.starts_with(std::string(3, quote));
  const std::string_view delimiter = text.substr(0, is_multiline ? 3 : 1);
  for (std::size_t offset = delimiter.size(); offset < text.size(); ++offset) {
    if (!is_multiline && text[offset] == '\n') return offset;
    // The contents of a multi-line string may end with quotation marks.
    if (text.substr(offset).starts_with(delimiter))
      return is_multiline ? text.find_first_not_of(quote, offset) : offset + 1;
    if (quote == '"' && text[offset] == '\\') ++offset;
  }
  return text.size();
}

}  // namespace

int TomlToken::get_depth_change() const {
  return text == "[" || text == "{" ? 1 : (text == "]" || text == "}" ? -1 : 0);
}

TomlToken take_toml_token(std::string_view& text) {
  using enum TomlToken::Kind;
  const auto take = [&](TomlToken::Kind kind, std::size_t length) {
    const TomlToken token{kind, text.substr(0, length)};
    text.remove_prefix(token.text.size());
    return token;
  };
  if (text[0] == '\n' || text.starts_with("\r\n")) return take(kNewline, text.find('\n') + 1);
  if (text[0] == ' ' || text[0] == '\t') return take(kSpace, text.find_first_not_of(" \t"));
  if (text.starts_with("\xEF\xBB\xBF")) return take(kSpace, 3);  // The byte order mark.
  if (text[0] == '#') return take(kComment, text.find_first_of("\r\n"));
  return text[0] == '"' || text[0] == '\'' ? take(kString, measure_string(text)) : take(kCharacter, 1);
}

void validate_toml_nesting(std::string_view text, const std::string& source_name) {
  int bracket_depth = 0;
  int key_depth = 1;
  for (std::string_view remainder = text; !remainder.empty();) {
    const TomlToken token = take_toml_token(remainder);
    bracket_depth += token.get_depth_change();
    if (token.text == ".") ++key_depth;
    if (token.kind == TomlToken::Kind::kNewline || token.text == "," || token.text == "=") key_depth = 1;
    if (std::max(bracket_depth, key_depth) > kMaxNestingDepth)
      throw InputError(fmt::format("{}, line {}: {} over the limit of {} levels", source_name,
                                   1 + std::count(text.data(), token.text.data(), '\n'),
                                   key_depth > bracket_depth ? "a dotted key is" : "brackets are nested",
                                   kMaxNestingDepth));
  }
}

}  // namespace orthant
