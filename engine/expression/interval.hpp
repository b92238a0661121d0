// Interval arithmetic on the expression graph. Bounds are rounded outward, so they enclose the exact value of a node.
// Uniform nodes count as exact.
#pragma once

#include <vector>

#include "expression/program.hpp"

namespace orthant {

// Bounds on a function's values at the points of a box where it is defined.
struct Interval {
  double low = -infinity();
  double high = infinity();
  // An operand may leave its operation's domain or reach a pole. If false, the function has a real value at every
  // finite point of the box, provided that its constants are finite.
  bool may_be_undefined = false;
  // The value is NaN at every point. The bounds are then infinite, and `may_be_undefined` is set.
  bool is_undefined = false;
  // A bound of 0 is not attained, as for an exp() that underflows, or 1/x on [1, inf].
  bool excludes_zero = false;

  [[nodiscard]] bool contains(double x) const { return low <= x && x <= high && !(x == 0 && excludes_zero); }
  [[nodiscard]] bool straddles_zero() const { return low < 0 && high > 0; }
  [[nodiscard]] bool is_bounded() const { return is_finite(low) && is_finite(high); }
  [[nodiscard]] bool is_point() const { return low == high; }
  [[nodiscard]] bool is_zero() const { return low == 0 && high == 0; }
  [[nodiscard]] bool is_positive() const { return low >= 0 && !contains(0); }
  // Returns +1 or -1 if the sign is constant over the interval, and 0 otherwise.
  [[nodiscard]] int get_sign() const { return low >= 0 ? 1 : (high <= 0 ? -1 : 0); }
};

constexpr Interval kUndefinedInterval{RealRange().low, RealRange().high, true, true};

// Returns the narrowest interval that contains `value`.
Interval make_point_interval(ExtendedFloat value);
// Returns the narrowest interval that contains `a` and `b`.
Interval make_hull(const Interval& a, const Interval& b);
// Bounds the result of `op`. Operands beyond its arity are ignored.
Interval bound_operation(Op op, const Interval& a, const Interval& b = {}, const Interval& c = {});

struct IntervalArithmetic {
  using Value = Interval;

  static Interval convert(ExtendedFloat value) { return make_point_interval(value); }
  static const Interval& convert(const Interval& value) { return value; }
  static Interval apply(Op op, const Interval& a, const Interval& b, const Interval& c) {
    return bound_operation(op, a, b, c);
  }
  static OpaqueFunction::BoundsEvaluator make_callee(const std::shared_ptr<const OpaqueFunction>& function);
};

// Bounds the outputs of a program. One instance evaluates many boxes without allocating memory.
using IntervalInterpreter = Interpreter<IntervalArithmetic>;

// Computes and caches the bounds of any node of one graph, for inputs in `box`. Further inputs are unbounded.
class IntervalBounds {
 public:
  explicit IntervalBounds(std::vector<Interval> box) : box_(std::move(box)) {}

  Interval operator()(Expr node);

 private:
  // The operands of `node` must be in `cache_`.
  [[nodiscard]] Interval bound_node(Expr node) const;

  std::vector<Interval> box_;
  std::vector<std::optional<Interval>> cache_;  // Indexed by NodeId.
};

}  // namespace orthant
