// Recognises limits and breakpoints that are one function in different spellings.
#pragma once

#include "analysis/domain.hpp"
#include "expression/interval.hpp"

namespace orthant {

class FunctionComparator {
 public:
  // `domain` must have all its axes before the first comparison.
  explicit FunctionComparator(const Domain& domain) : domain_(domain) {}

  // Returns whether `a` and `b` agree at all probe points, in which case they are treated as the same function.
  bool is_same_function(Expr a, Expr b);
  // Must follow each change of the limits.
  void reset_probe_points() { probe_bounds_.clear(); }

 private:
  void generate_probe_points();

  const Domain& domain_;
  std::vector<IntervalBounds> probe_bounds_;
};

}  // namespace orthant
