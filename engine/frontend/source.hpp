// A problem's strings, split into names and formulas that keep their source locations for error messages.
#pragma once

#include <string>
#include <utility>

#include "frontend/syntax.hpp"
#include "orthant/errors.hpp"

namespace orthant {

// One string of a Problem. Offsets in a SyntaxError are relative to `start`.
struct Source {
  std::string_view text;
  Field field;
  std::size_t index = 0;
  std::size_t start = 0;

  // Throws an InputError that shows the location of `error` in `text`.
  [[noreturn]] void reject(const SyntaxError& error) const;
};

// A substring of a Source, parsed as one formula.
struct Formula {
  Source source;
  std::vector<Token> tokens;
  SyntaxTree syntax;

  Formula(Source full_source, std::size_t start, std::size_t end);
  explicit Formula(Source full_source) : Formula(full_source, 0, full_source.text.size()) {}

  [[noreturn]] void reject(std::string reason) const;
};

// Reads the range [start, end) of `source`. Throws InputError unless it is a single name.
Token read_name(const Source& source, std::size_t start, std::size_t end);

}  // namespace orthant
