// Rewrites expressions of the user's variables in terms of other inputs, without cancellation near an integration
// limit.
#pragma once

#include <span>
#include <vector>

#include "analysis/non_smooth_loci.hpp"

namespace orthant {

// A variable near a limit is represented as that limit (the anchor) plus an offset, which may be far below one ulp of
// the anchor. A sub-expression that vanishes at the anchor, such as 1 - x^2, is tracked as its value there plus a
// delta. Where that value is zero, the delta alone is used.
class Substitution {
 public:
  // `vanishing_loci` lists the sub-expressions to track in this way.
  Substitution(Graph& graph, std::span<const NonSmoothLocus> vanishing_loci);

  void bind(int variable, Expr value, Expr anchor = {}, Expr offset = {});
  Expr operator()(Expr root);

 private:
  struct Entry {
    Expr value;
    Expr anchor_value;  // The value when the node's innermost variable is at its anchor.
    Expr delta;         // value - anchor_value
    bool is_vanishing = false;
    bool is_vanishing_dependency = false;
  };

  Entry& get_entry(Expr node);
  Expr get_value(Expr node) { return node.is_uniform() ? node : get_entry(node).value; }
  void substitute_node(Expr node);
  void propagate_delta(Expr node);

  Graph& graph_;
  std::vector<Entry> entries_;
};

}  // namespace orthant
