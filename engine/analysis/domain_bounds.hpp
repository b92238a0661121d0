// The bounding box of a domain.
#pragma once

#include "analysis/domain.hpp"
#include "expression/exponential_factors.hpp"

namespace orthant {

// Returns an interval for each variable that contains its range, wherever the outer variables lie.
inline std::vector<Interval> bound_domain(const Domain& domain) {
  std::vector<Expr> lower_limits;
  std::vector<Expr> upper_limits;
  for (const DomainAxis& axis : domain.axes) {
    lower_limits.push_back(axis.breakpoints.front());
    upper_limits.push_back(axis.breakpoints.back());
  }
  return bound_variables(lower_limits, upper_limits);
}

}  // namespace orthant
