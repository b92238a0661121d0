// A problem in mathematical notation, as a layout tree that is rendered to LaTeX, to MathML, or by the app.
#pragma once

#include <string>
#include <vector>

#include "orthant/problem.hpp"

namespace orthant {

struct MathNode {
  enum class Kind {
    kRow,            // Children side by side. An empty row represents an absent child.
    kItalic,         // `text` in italics.
    kUpright,        // `text` in upright type.
    kOperator,       // `text` with space on both sides.
    kSpace,          // A thin space.
    kFraction,       // Children: numerator, denominator.
    kRoot,           // Child: radicand.
    kScripts,        // Children: base, subscript, superscript.
    kLargeOperator,  // `text`, such as ∫. Children: lower limit, upper limit.
    kBrackets,       // Child: contents. `text` is the opening bracket: ( [ | ⌊ ⌈
    kCases,          // Children: value, condition, value, condition, ...
  };

  Kind kind = Kind::kRow;
  std::string text = {};
  std::vector<MathNode> children = {};

  [[nodiscard]] bool empty() const { return kind == Kind::kRow && children.empty(); }
};

struct TypesetProblem {
  MathNode integral;
  std::vector<MathNode> definitions;  // Definitions and parameters, as equations.
};

// `problem` may use undeclared names. A formula of over 1,000 tokens is shown as "⋯". Throws InputError.
TypesetProblem typeset_problem(const Problem& problem);

std::string to_latex(const MathNode& node);
std::string to_mathml(const MathNode& node);
// Returns the bracket that matches `opening`, the `text` of a kBrackets node.
std::string get_closing_bracket(const std::string& opening);

}  // namespace orthant
