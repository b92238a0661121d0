#include "frontend/tokens.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "frontend/builtins.hpp"

namespace orthant {
namespace {

using TokenKind = Token::Kind;
using Spelling = std::pair<std::string_view, std::string_view>;

// Pairs of an accepted spelling and its canonical form. Longer spellings come first. An empty canonical form denotes
// white space.
// clang-format off
constexpr auto kSpellings = std::to_array<Spelling>({
    {"**", "^"}, {"<=", "<="}, {">=", ">="}, {"==", "=="}, {"!=", "!="}, {"&&", "&&"}, {"||", "||"},
    {"+", "+"}, {"-", "-"}, {"*", "*"}, {"/", "/"}, {"^", "^"}, {"<", "<"}, {">", ">"}, {"?", "?"}, {":", ":"},
    {"(", "("}, {")", ")"}, {"[", "["}, {"]", "]"}, {",", ","},
    {"−", "-"}, {"–", "-"}, {"‐", "-"}, {"‑", "-"}, {"×", "*"}, {"·", "*"}, {"⋅", "*"}, {"∙", "*"}, {"∗", "*"},
    {"÷", "/"}, {"∕", "/"}, {"≤", "<="}, {"≥", ">="}, {"≠", "!="}, {"∞", "inf"},
    {" ", ""}, {"\t", ""}, {"\n", ""}, {"\r", ""},
    {"\u00A0", ""}, {"\u2002", ""}, {"\u2003", ""}, {"\u2009", ""}, {"\u200A", ""}, {"\u200B", ""}, {"\u202F", ""},
    {"\uFEFF", ""}});
constexpr auto kSuperscripts = std::to_array<std::string_view>({"⁰", "¹", "²", "³", "⁴", "⁵", "⁶", "⁷", "⁸", "⁹"});
// clang-format on

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_utf8_continuation(char c) { return (static_cast<unsigned char>(c) & 0xC0) == 0x80; }

// Returns the byte length of the letter that starts `text`, or 0 if there is none. Letters are ASCII, accented Latin,
// Greek, and the micro and h-bar signs.
std::size_t get_letter_length(std::string_view text) {
  if (text.empty()) return 0;
  const auto first = static_cast<unsigned char>(text[0]);
  if (first == '_' || ((first | 0x20) >= 'a' && (first | 0x20) <= 'z')) return 1;
  if (text.starts_with("ℏ")) return 3;
  if (text.size() < 2 || !is_utf8_continuation(text[1]) || text.starts_with("×") || text.starts_with("÷")) return 0;
  return (first >= 0xC3 && first <= 0xC5) || first == 0xCE || first == 0xCF || text.starts_with("µ") ? 2 : 0;
}

Token scan_name(std::string_view text, std::size_t offset) {
  std::size_t end = offset;
  while (end < text.size()) {
    // A '.' separates a table name from a column name.
    const bool is_column_separator = text[end] == '.' && get_letter_length(text.substr(end + 1)) > 0;
    const std::size_t byte_count = is_digit(text[end]) || is_column_separator ? 1 : get_letter_length(text.substr(end));
    if (byte_count == 0) break;
    end += byte_count;
  }
  return {TokenKind::kName, std::string(text.substr(offset, end - offset)), offset, end - offset};
}

Token scan_number(std::string_view text, std::size_t offset) {
  std::size_t end = offset;
  while (end < text.size() && (is_digit(text[end]) || text[end] == '.')) ++end;
  std::string digits(text.substr(offset, end - offset));
  if (end < text.size() && (text[end] | 0x20) == 'e') {
    std::string exponent = "e";
    std::size_t next = end + 1;
    for (const auto& [spelling, canonical] : kSpellings) {
      if ((canonical != "-" && canonical != "+") || !text.substr(end + 1).starts_with(spelling)) continue;
      exponent += canonical;
      next += spelling.size();
    }
    if (next < text.size() && is_digit(text[next])) {
      for (end = next; end < text.size() && is_digit(text[end]); ++end) exponent += text[end];
      digits += exponent;
    }
  }
  if (digits == ".")
    throw SyntaxError{"'.' is valid only in a number, or between a table and its column; write * for .*", offset, 1};
  Token token{TokenKind::kNumber, digits, offset, end - offset};
  const auto [parse_end, error_code] = std::from_chars(digits.data(), digits.data() + digits.size(), token.number);
  if (error_code == std::errc::result_out_of_range) {
    throw SyntaxError{fmt::format("{} is outside the range of a double (1e-308 to 1e308); write it as a power, such "
                                  "as 10^400, or write inf",
                                  digits),
                      offset, token.length};
  }
  if (error_code != std::errc() || parse_end != digits.data() + digits.size()) {
    throw SyntaxError{fmt::format("'{}' is not a number; write it like 1.5 or 2e-3", digits), offset, token.length};
  }
  return token;
}

// Appends the tokens for a superscript exponent, so that x² becomes x^2. Returns the number of bytes consumed.
std::size_t scan_superscript(std::string_view text, std::size_t offset, std::vector<Token>& tokens) {
  const bool is_negative = text.substr(offset).starts_with("⁻");
  std::size_t end = offset + (is_negative ? std::string_view("⁻").size() : 0);
  std::string digits;
  double number = 0;
  while (true) {
    const auto* found = std::ranges::find_if(kSuperscripts, [&](auto d) { return text.substr(end).starts_with(d); });
    if (found == kSuperscripts.end()) break;
    digits += static_cast<char>('0' + (found - kSuperscripts.begin()));
    number = 10 * number + (digits.back() - '0');
    end += found->size();
  }
  if (digits.empty()) return 0;
  tokens.push_back({TokenKind::kOperator, "^", offset, end - offset});
  tokens.push_back({TokenKind::kNumber, digits, offset, end - offset, is_negative ? -number : number});
  return end - offset;
}

[[noreturn]] void throw_invalid_character(std::string_view text, std::size_t offset) {
  std::size_t length = 1;
  while (offset + length < text.size() && is_utf8_continuation(text[offset + length])) ++length;
  const std::string_view character = text.substr(offset, length);
  constexpr auto kSuggestedFixes = std::to_array<Spelling>({{"=", "compare with ==, and put definitions under let"},
                                                            {"{}", "use parentheses"},
                                                            {"&", "write && for and"},
                                                            {"|", "write abs(x) for an absolute value, or || for or"},
                                                            {"!", "write gamma(n+1) for a factorial, or != to compare"},
                                                            {"%", "write mod(a, b)"},
                                                            {"√", "write sqrt(x)"},
                                                            {"\\", "write sin(x) and pi without a backslash"}});
  const auto* suggested_fix = std::ranges::find_if(
      kSuggestedFixes, [&](const Spelling& entry) { return entry.first.find(character) != std::string_view::npos; });
  const auto byte = static_cast<unsigned char>(text[offset]);
  const bool is_printable = length > 1 || (byte >= 0x20 && byte < 0x7F);
  const std::string description =
      is_printable ? fmt::format("'{}'", character) : fmt::format("the byte 0x{:02X}", byte);
  throw SyntaxError{
      fmt::format("{} is not valid in a formula; {}", description,
                  suggested_fix == kSuggestedFixes.end() || !is_printable ? "remove it" : suggested_fix->second),
      offset, length};
}

TokenKind get_token_kind(std::string_view canonical) {
  if (canonical == "(" || canonical == "[") return TokenKind::kOpen;
  if (canonical == ")" || canonical == "]") return TokenKind::kClose;
  if (canonical == ",") return TokenKind::kComma;
  return canonical == "inf" ? TokenKind::kName : TokenKind::kOperator;
}

// Validates bracket nesting and the alternation of operands and operators.
class TokenOrderValidator {
 public:
  explicit TokenOrderValidator(std::vector<Token>& tokens) : tokens_(tokens) {}

  void run() {
    for (std::size_t i = 0; i < tokens_.size(); ++i) {
      if (expects_operand_) {
        consume_operand(i);
      } else {
        consume_operator(i);
      }
    }
    if (expects_operand_)
      throw_syntax_error(tokens_.back(), fmt::format("the formula ends after '{}'; add a value", tokens_.back().text));
    if (scopes_.size() > 1)
      throw_syntax_error(*scopes_.back().bracket,
                         fmt::format("this bracket is never closed; add '{}'", get_closing_bracket()));
    end_argument();
  }

 private:
  struct BracketScope {
    const Token* bracket = nullptr;
    Token* function = nullptr;
    bool has_comparison = false;
    std::vector<const Token*> open_conditionals = {};
  };

  [[nodiscard]] const char* get_closing_bracket() const { return scopes_.back().bracket->text == "(" ? ")" : "]"; }

  void consume_operand(std::size_t i) {
    Token& token = tokens_[i];
    if (token.kind == TokenKind::kName && i + 1 < tokens_.size() && tokens_[i + 1].kind == TokenKind::kOpen) {
      token.kind = TokenKind::kFunction;
      token.argument_count = 1;
    } else if (token.kind == TokenKind::kName || token.kind == TokenKind::kNumber) {
      expects_operand_ = false;
    } else if (token.kind == TokenKind::kOpen) {
      scopes_.push_back({&token, i > 0 && tokens_[i - 1].kind == TokenKind::kFunction
                                     ? &tokens_[i - 1]
                                     : (token.text == "[" ? &token : nullptr)});
    } else if (token.text == "-" || token.text == "+") {
      token.kind = TokenKind::kSign;
    } else {
      throw_syntax_error(token, fmt::format("a value is missing before '{}'; add one", token.text));
    }
  }

  void consume_operator(std::size_t i) {
    const Token& token = tokens_[i];
    BracketScope& scope = scopes_.back();
    if (token.kind == TokenKind::kClose) {
      if (scopes_.size() == 1) throw_syntax_error(token, "this closing bracket is unmatched; remove it or add '('");
      if (token.text != get_closing_bracket())
        throw_syntax_error(token, fmt::format("this bracket does not match; write '{}'", get_closing_bracket()));
      end_argument();
      scopes_.pop_back();
      return;
    }
    expects_operand_ = true;
    if (token.kind == TokenKind::kComma) {
      if (scope.function == nullptr)
        throw_syntax_error(token,
                           "a comma only separates a function's arguments; write decimals with a point, as in 1.5");
      end_argument();
      ++scope.function->argument_count;
    } else if (token.kind != TokenKind::kOperator) {
      const std::string& previous_text = tokens_[i - 1].text;
      if (token.text == "and" || token.text == "or") throw_syntax_error(token, "write && for and, and || for or");
      if (is_builtin_function(previous_text))
        throw_syntax_error(tokens_[i - 1],
                           fmt::format("a function's argument goes in brackets; write {}(x)", previous_text));
      if (i > 2 && tokens_[i - 2].text == "^" && is_builtin_function(tokens_[i - 3].text)) {
        throw_syntax_error(tokens_[i - 2], fmt::format("a power goes after the argument; write {}(x)^{}",
                                                       tokens_[i - 3].text, previous_text));
      }
      throw_syntax_error(token,
                         fmt::format("an operator is missing between '{0}' and '{1}'; to multiply, write {0}*{1}",
                                     previous_text, token.text));
    } else if (token.text.find_first_of("<>=") != std::string::npos) {
      if (scope.has_comparison) throw_syntax_error(token, "comparisons cannot be chained; for a<b<c write a<b && b<c");
      scope.has_comparison = true;
    } else if (token.text.find_first_of("&|?:") != std::string::npos) {
      scope.has_comparison = false;
      if (token.text == "?") scope.open_conditionals.push_back(&token);
      if (token.text == ":" && scope.open_conditionals.empty())
        throw_syntax_error(token, "this ':' has no '?'; write condition ? a : b");
      if (token.text == ":") scope.open_conditionals.pop_back();
    }
  }

  void end_argument() {
    BracketScope& scope = scopes_.back();
    if (!scope.open_conditionals.empty())
      throw_syntax_error(*scope.open_conditionals.back(), "this '?' has no ':'; write condition ? a : b");
    scope.has_comparison = false;
  }

  std::vector<Token>& tokens_;
  std::vector<BracketScope> scopes_ = {BracketScope{}};
  bool expects_operand_ = true;
};

}  // namespace

std::vector<Token> scan_tokens(std::string_view text) {
  if (text.size() > kMaxFormulaLength) {
    throw SyntaxError{
        fmt::format("the formula is over the limit of {} bytes; move parts of it into definitions", kMaxFormulaLength)};
  }
  std::vector<Token> tokens;
  for (std::size_t offset = 0; offset < text.size();) {
    const std::string_view remaining = text.substr(offset);
    if (is_digit(remaining[0]) || remaining[0] == '.' || get_letter_length(remaining) > 0) {
      tokens.push_back(get_letter_length(remaining) > 0 ? scan_name(text, offset) : scan_number(text, offset));
      offset += tokens.back().length;
      continue;
    }
    const auto* found =
        std::ranges::find_if(kSpellings, [&](const Spelling& s) { return remaining.starts_with(s.first); });
    if (found != kSpellings.end()) {
      const auto& [spelling, canonical] = *found;
      if (!canonical.empty())
        tokens.push_back({get_token_kind(canonical), std::string(canonical), offset, spelling.size()});
      offset += spelling.size();
      continue;
    }
    const std::size_t superscript_length = scan_superscript(text, offset, tokens);
    if (superscript_length == 0) throw_invalid_character(text, offset);
    offset += superscript_length;
  }
  return tokens;
}

std::vector<Token> tokenize(std::string_view text) {
  std::vector<Token> tokens = scan_tokens(text);
  if (tokens.empty()) throw SyntaxError{"the formula is empty; type one, such as x^2"};
  TokenOrderValidator(tokens).run();
  return tokens;
}

}  // namespace orthant
