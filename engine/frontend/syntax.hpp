// The syntax tree of a formula, built from muParser's bytecode. Names are unresolved and nothing is simplified.
#pragma once

#include <span>
#include <vector>

#include "frontend/tokens.hpp"

namespace orthant {

struct SyntaxTree {
  enum class Kind { kNumber, kName, kCall, kIndex, kList, kNegate, kBinary, kCondition };

  struct Node {
    Kind kind;
    Token token;
    std::vector<int> operands;
    int subtree_begin = 0;  // The subtree occupies the indices from this one to the node's own.
    int parent = -1;
  };

  std::vector<Node> nodes;  // In post-order.

  [[nodiscard]] int get_root() const { return static_cast<int>(nodes.size()) - 1; }
};

// `tokens` must come from tokenize(). Throws SyntaxError.
SyntaxTree parse_tokens(std::span<const Token> tokens);

}  // namespace orthant
