// Enclosures of the library and special functions, for interval.cpp.
#pragma once

#include <cmath>

#include "expression/interval.hpp"

namespace orthant {

inline bool is_integer(const Interval& a) { return a.is_point() && a.low == std::floor(a.low); }

// The operands must be inside the domains that get_traits(op) lists. The result has no flags of the operands.
Interval bound_function(Op op, const Interval& a, const Interval& b, const Interval& c);

// Sets a bound to 0 if it differs from 0 only by the rounding error of values of size `low_scale` or `high_scale`. A
// zero at a rounded limit, as that of cos at pi/2, is then found.
inline Interval widen_to_zero(Interval a, double low_scale, double high_scale) {
  if (a.low > 0 && a.low < 2 * kEpsilon * low_scale) a.low = 0;
  if (a.high < 0 && -a.high < 2 * kEpsilon * high_scale) a.high = 0;
  return a;
}

}  // namespace orthant
