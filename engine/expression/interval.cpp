#include "expression/interval.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "expression/interval_functions.hpp"

namespace orthant {
namespace {

// Below this size, the residual of a product or a quotient can underflow, so it does not show whether a result is
// exact.
constexpr double kMinExactResidualSize = 0x1p-960;

// Returns the next double above `x`, which must be below +inf.
double step_up(double x) {
  return x == 0 ? std::numeric_limits<double>::denorm_min() : from_bits(x > 0 ? to_bits(x) + 1 : to_bits(x) - 1);
}

// Returns an upper bound on rounded + residual. A `residual` of NaN means that it is unknown.
double round_up(double rounded, double residual) {
  return residual <= 0 || !(rounded < infinity()) ? rounded : step_up(rounded);
}

// The following functions round toward +inf. The result rounded toward -inf follows by symmetry.
double add_up(double a, double b) {
  const double sum = a + b;
  if (!is_finite(a) || !is_finite(b)) return is_nan(sum) ? infinity() : sum;
  return round_up(sum, std::abs(a) > std::abs(b) ? b - (sum - a) : a - (sum - b));
}

// An infinite endpoint is not attained, so its product with 0 is 0.
double multiply_up(double a, double b) {
  if (a == 0 || b == 0) return 0;
  const double product = a * b;
  if (!is_finite(a) || !is_finite(b)) return product;
  if (product == 0 && (a < 0) != (b < 0)) return 0;
  return round_up(product, std::abs(product) < kMinExactResidualSize ? not_a_number() : std::fma(a, b, -product));
}

// `b` must be +0 or positive.
double divide_up(double a, double b) {
  if (a == 0) return 0;
  const double quotient = a / b;
  if (b == 0 || !is_finite(a) || !is_finite(b)) return is_nan(quotient) ? std::max(a, 0.0) : quotient;
  if (quotient == 0 && a < 0) return 0;
  return round_up(quotient, std::abs(a) < kMinExactResidualSize ? not_a_number() : std::fma(-quotient, b, a));
}

// Returns an upper bound on sign * sqrt(a).
double sqrt_up(double a, double sign) {
  const double root = std::sqrt(a);
  if (a == 0 || a == infinity()) return sign * root;
  return round_up(sign * root, a < kMinExactResidualSize ? not_a_number() : sign * std::fma(-root, root, a));
}

// Subtracting from 0 never gives -0.
Interval negate(const Interval& a) { return {0 - a.high, 0 - a.low, false, false, a.excludes_zero}; }
bool is_infinite(const Interval& a) { return a.low == infinity() || a.high == -infinity(); }

Interval bound_abs(const Interval& a) {
  return {std::max({0.0, a.low, -a.high}), std::max(std::abs(a.low), std::abs(a.high)), false, false, a.excludes_zero};
}

Interval bound_sum(const Interval& a, const Interval& b) {
  Interval sum{0 - add_up(-a.low, -b.low), add_up(a.high, b.high), is_infinite(a) || is_infinite(b)};
  sum.excludes_zero =
      (a.excludes_zero || b.excludes_zero) && ((a.low >= 0 && b.low >= 0) || (a.high <= 0 && b.high <= 0));
  return a.is_point() && b.is_point() ? sum : widen_to_zero(sum, std::abs(a.low), std::abs(a.high));
}

Interval bound_product(const Interval& a, const Interval& b) {
  Interval product{0, 0, is_infinite(a) || is_infinite(b), false, !a.contains(0) && !b.contains(0)};
  if (a.straddles_zero() && b.straddles_zero()) {
    product.low = -std::max(multiply_up(-a.low, b.high), multiply_up(a.high, -b.low));
    product.high = std::max(multiply_up(a.low, b.low), multiply_up(a.high, b.high));
    return product;
  }
  // Arrange that `scale` is not negative.
  const Interval& one_signed = a.straddles_zero() ? b : a;
  const Interval& other = a.straddles_zero() ? a : b;
  const Interval scale = bound_abs(one_signed);
  const Interval value = one_signed.low < 0 ? negate(other) : other;
  product.low = 0 - multiply_up(-value.low, value.low < 0 ? scale.high : scale.low);
  product.high = multiply_up(value.high, value.high < 0 ? scale.low : scale.high);
  return product;
}

Interval bound_quotient(const Interval& a, const Interval& b) {
  if (b.is_zero()) return a.is_zero() ? kUndefinedInterval : Interval{.may_be_undefined = true};
  if (a.is_zero()) return {0, 0, b.contains(0)};
  if (b.straddles_zero()) return {.may_be_undefined = true};
  const Interval scale = bound_abs(b);
  const Interval value = b.low < 0 ? negate(a) : a;
  return {0 - divide_up(-value.low, value.low < 0 ? scale.low : scale.high),
          divide_up(value.high, value.high < 0 ? scale.high : scale.low), b.contains(0) || is_infinite(b), false,
          !a.contains(0) && !is_infinite(b) && !b.may_be_undefined};
}

Interval bound_predicate(bool is_always_true, bool is_always_false) {
  return {is_always_true ? 1.0 : 0.0, is_always_false ? 0.0 : 1.0};
}

bool is_always_less(const Interval& a, const Interval& b) {
  return a.high < b.low || (a.high == 0 && b.low == 0 && (a.excludes_zero || b.excludes_zero));
}

Interval bound_maximum(const Interval& a, const Interval& b) {
  return {std::max(a.low, b.low), std::max(a.high, b.high), false, false,
          a.is_positive() || b.is_positive() || (!a.contains(0) && !b.contains(0))};
}

Interval bound_mod(const Interval& a, const Interval& b) {
  if (b.is_zero()) return kUndefinedInterval;
  Interval result{std::min(b.low, 0.0), std::max(b.high, 0.0), b.contains(0) || is_infinite(a)};
  const Interval quotient = bound_quotient(a, b);
  const double period_count = std::floor(quotient.low);
  if (result.may_be_undefined || !quotient.is_bounded() || std::floor(quotient.high) != period_count) return result;
  const Interval residue = bound_sum(a, bound_product({-period_count, -period_count}, b));
  return {std::max(result.low, residue.low), std::min(result.high, residue.high)};
}

Interval bound_selection(const Interval& condition, const Interval& a, const Interval& b) {
  if (condition.is_undefined) return condition;
  Interval result = condition.is_zero() ? b : (condition.contains(0) ? make_hull(a, b) : a);
  result.may_be_undefined = result.may_be_undefined || condition.may_be_undefined;
  return result;
}

// Restricts the operands to the domain of `op`, and bounds the result there.
Interval bound_in_domain(Op op, std::array<Interval, 3> operands) {
  const OperationTraits& traits = get_traits(op);
  bool is_restricted = false;
  for (int i = 0; i < traits.arity; ++i) {
    Interval& operand = operands[i];
    const RealRange domain = traits.domain[i];
    if (operand.high < domain.low || operand.low > domain.high) return kUndefinedInterval;
    is_restricted = is_restricted || operand.low < domain.low || operand.high > domain.high;
    operand.low = std::max(domain.low, operand.low);
    operand.high = std::min(domain.high, operand.high);
    if (operand.is_zero() && operand.excludes_zero) return kUndefinedInterval;
  }
  const auto& [a, b, c] = operands;
  Interval result = op == Op::sqrt ? Interval{0 - sqrt_up(a.low, -1), sqrt_up(a.high, 1), false, false, a.excludes_zero}
                                   : bound_function(op, a, b, c);
  result.may_be_undefined = result.may_be_undefined || is_restricted;
  return result;
}

// Ignores whether the operands are defined.
Interval bound_defined(Op op, const Interval& a, const Interval& b, const Interval& c) {
  switch (op) {
    case Op::add: return bound_sum(a, b);
    case Op::subtract: return bound_sum(a, negate(b));
    case Op::multiply: return bound_product(a, b);
    case Op::divide: return bound_quotient(a, b);
    case Op::negate: return negate(a);
    case Op::abs: return bound_abs(a);
    case Op::square: return bound_product(bound_abs(a), bound_abs(a));
    case Op::max: return bound_maximum(a, b);
    case Op::min: return negate(bound_maximum(negate(a), negate(b)));
    case Op::mod: return bound_mod(a, b);
    case Op::sign:
      if (!a.contains(0)) return a.is_positive() ? Interval{1, 1} : Interval{-1, -1};
      return {op::sign(a.low), op::sign(a.high)};
    case Op::floor: return {std::floor(a.low), a.high == 0 && a.excludes_zero ? -1 : std::floor(a.high)};
    case Op::ceil: return {a.low == 0 && a.excludes_zero ? 1 : std::ceil(a.low), std::ceil(a.high)};
    case Op::less: return bound_predicate(is_always_less(a, b), a.low >= b.high);
    case Op::less_equal: return bound_predicate(a.high <= b.low, is_always_less(b, a));
    case Op::equal:
      return bound_predicate(a.low == b.high && a.high == b.low, is_always_less(a, b) || is_always_less(b, a));
    default: return bound_in_domain(op, {a, b, c});
  }
}

}  // namespace

Interval make_point_interval(ExtendedFloat value) {
  if (is_nan(value.mantissa)) return kUndefinedInterval;
  const double rounded = to_double(value);
  if (value.exponent == 0 || std::isnormal(rounded)) return {rounded, rounded};
  const double size = std::abs(rounded);
  const Interval bounds{size == 0 ? 0 : -step_up(-size), round_up(size, 1), false, false, true};
  return value.mantissa > 0 ? bounds : negate(bounds);
}

Interval make_hull(const Interval& a, const Interval& b) {
  if (a.is_undefined || b.is_undefined) {
    Interval defined = a.is_undefined ? b : a;
    defined.may_be_undefined = true;
    return defined;
  }
  Interval hull{std::min(a.low, b.low), std::max(a.high, b.high), a.may_be_undefined || b.may_be_undefined};
  hull.excludes_zero = (hull.low == 0 || hull.high == 0) && !a.contains(0) && !b.contains(0);
  return hull;
}

Interval bound_operation(Op op, const Interval& a, const Interval& b, const Interval& c) {
  if (op == Op::select) return bound_selection(a, b, c);
  const int arity = get_arity(op);
  // A NaN operand does not make pow(1, b), pow(a, 0) or hypot(inf, b) NaN.
  if (a.is_undefined || (arity > 1 && b.is_undefined) || (arity > 2 && c.is_undefined))
    return op == Op::pow || op == Op::hypot ? Interval{.may_be_undefined = true} : kUndefinedInterval;
  Interval result = bound_defined(op, a, b, c);
  result.may_be_undefined = result.may_be_undefined || a.may_be_undefined || (arity > 1 && b.may_be_undefined) ||
                            (arity > 2 && c.may_be_undefined);
  return result;
}

OpaqueFunction::BoundsEvaluator IntervalArithmetic::make_callee(const std::shared_ptr<const OpaqueFunction>& function) {
  return [bound = function->make_bounds_evaluator()](std::span<const Interval> arguments) {
    Interval result = bound(arguments);
    result.may_be_undefined = result.may_be_undefined || std::ranges::any_of(arguments, &Interval::may_be_undefined);
    return result;
  };
}

Interval IntervalBounds::operator()(Expr node) {
  if (std::ssize(cache_) <= node.get_id()) cache_.resize(node.get_id() + 1);
  if (cache_[node.get_id()]) return *cache_[node.get_id()];
  for (std::vector pending = {node}; !pending.empty();) {
    const Expr next = pending.back();
    const std::size_t pending_count = pending.size();
    const int operand_count = next.is_uniform() && next.get_op() != Op::pack ? 0 : get_arity(next.get_op());
    for (int i = 0; i < operand_count; ++i) {
      if (!cache_[next.get_operand(i).get_id()]) pending.push_back(next.get_operand(i));
    }
    if (pending.size() > pending_count) continue;
    if (!cache_[next.get_id()]) cache_[next.get_id()] = bound_node(next);
    pending.pop_back();
  }
  return *cache_[node.get_id()];
}

Interval IntervalBounds::bound_node(Expr node) const {
  const Op op = node.get_op();
  if (op == Op::pack) return {};
  if (node.is_uniform()) return make_point_interval(node.get_extended_value());
  if (op == Op::input) return node.get_index() < std::ssize(box_) ? box_[node.get_index()] : Interval{};
  if (op == Op::invoke) {
    std::vector<Interval> arguments;
    for (const Expr argument : get_operands(node)) arguments.push_back(*cache_[argument.get_id()]);
    return IntervalArithmetic::make_callee(node.get_function())(arguments);
  }
  const auto get_bounds = [&](int i) { return *cache_[node.get_operand(std::min(i, get_arity(op) - 1)).get_id()]; };
  return bound_operation(op, get_bounds(0), get_bounds(1), get_bounds(2));
}

}  // namespace orthant
