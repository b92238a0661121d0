// The tokenizer that runs before muParser. It accepts pasted Unicode text, and rejects input that muParser would
// silently misinterpret.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace orthant {

constexpr std::size_t kMaxFormulaLength = 100'000;  // In bytes.

// An error in one formula. The caller, which knows the formula's origin, converts it to an InputError.
struct SyntaxError {
  std::string reason;
  std::size_t offset = 0;
  std::size_t length = 0;
  std::string unknown_name = {};
};

struct Token {
  enum class Kind { kNumber, kName, kFunction, kSign, kOperator, kOpen, kClose, kComma };

  Kind kind;
  std::string text;  // The normalised spelling.
  std::size_t offset;
  std::size_t length;
  double number = 0;
  int argument_count = 0;  // Used only for a function or a list.
};

[[noreturn]] inline void throw_syntax_error(const Token& token, std::string reason, std::string unknown_name = {}) {
  throw SyntaxError{std::move(reason), token.offset, token.length, std::move(unknown_name)};
}

// Splits `text` into tokens without validating their order.
std::vector<Token> scan_tokens(std::string_view text);

// Splits `text` into tokens and validates the order of operands, operators, brackets and commas. Throws SyntaxError.
std::vector<Token> tokenize(std::string_view text);

}  // namespace orthant
