#include "analysis/centered_form.hpp"

#include <algorithm>
#include <map>

namespace orthant {
namespace {

constexpr double kMinSlopeRatio = 0.2;  // Of the smallest to the largest slope in a box, for a nearly flat boundary.

// A zero factor wins over an infinite one, since it stands for a variable that does not occur.
Interval multiply_bounds(const Interval& a, const Interval& b) {
  if (a.is_zero() || b.is_zero()) return {0, 0};
  if (!a.is_bounded() || !b.is_bounded()) return {};
  const auto [low, high] = std::minmax({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
  return {low, high};
}

Interval add_bounds(const Interval& a, const Interval& b) { return {a.low + b.low, a.high + b.high}; }

}  // namespace

CenteredForm::CenteredForm(std::span<const Expr> nodes) {
  std::map<NodeId, std::size_t> indices;
  for (const Expr node : nodes) {
    indices[node.get_id()] = slots_.size();
    Slot& slot = slots_.emplace_back();
    slot.node = node;
    slot.gradient.fill({0, 0});
    if (node.is_uniform()) {
      slot.enclosure = make_point_interval(node.get_extended_value());
      slot.center_value = node.get_value();
    } else if (node.get_op() == Op::input) {
      slot.gradient.at(node.get_index()) = {1, 1};
    } else if (node.get_op() != Op::pack) {
      for (const Expr operand : get_operands(node)) slot.operands.push_back(indices.at(operand.get_id()));
      if (node.get_op() == Op::invoke) slot.bound_call = IntervalArithmetic::make_callee(node.get_function());
    }
  }
}

void CenteredForm::evaluate(std::span<const Interval> box, const Refiner& refine) {
  for (std::size_t index = 0; index < slots_.size(); ++index) {
    Slot& slot = slots_[index];
    const Op op = slot.node.get_op();
    if (op == Op::input) {
      slot.enclosure = box[slot.node.get_index()];
      slot.center_value = std::midpoint(slot.enclosure.low, slot.enclosure.high);
    }
    if (slot.operands.empty()) continue;
    const auto get_operand = [&](std::size_t k) -> const Slot& {
      return slots_[slot.operands[std::min(k, slot.operands.size() - 1)]];
    };
    if (op == Op::invoke) {
      arguments_.clear();
      for (const std::size_t operand : slot.operands) arguments_.push_back(slots_[operand].enclosure);
      slot.enclosure = slot.bound_call(arguments_);
      slot.center_value = not_a_number();
    } else {
      slot.enclosure =
          bound_operation(op, get_operand(0).enclosure, get_operand(1).enclosure, get_operand(2).enclosure);
      slot.center_value =
          apply(op, get_operand(0).center_value, get_operand(1).center_value, get_operand(2).center_value);
    }
    apply_mean_value_form(slot, box);
    refine(index, slot.enclosure);
  }
}

bool CenteredForm::may_enclose_component(std::size_t index) const {
  const Slot& a = slots_[slots_[index].operands[0]];
  const Slot& b = slots_[slots_[index].operands[1]];
  // An unknown slope counts only in one variable, where the boundary is a few points.
  const bool is_univariate = slots_[index].node.get_first_input() == slots_[index].node.get_last_input();
  return std::ranges::equal(a.gradient, b.gradient, [&](const Interval& p, const Interval& q) {
    const Interval difference{p.low - q.high, p.high - q.low};
    if (!difference.is_bounded()) return is_univariate;
    return std::max(difference.low, -difference.high) <= kMinSlopeRatio * std::max(difference.high, -difference.low);
  });
}

std::vector<double> CenteredForm::bound_sensitivities(std::span<const std::size_t> output_indices) const {
  std::vector<double> sensitivities(slots_.size());
  for (const std::size_t index : output_indices) sensitivities[index] += 1;
  for (std::size_t index = slots_.size(); index-- > 0;) {
    const Slot& slot = slots_[index];
    for (std::size_t k = 0; k < slot.operands.size(); ++k) {
      if (slots_[slot.operands[k]].node.is_uniform()) continue;
      const Interval partial = bound_partial_derivative(slot, k);
      const double product = sensitivities[index] * std::max(-partial.low, partial.high);
      sensitivities[slot.operands[k]] += is_nan(product) ? infinity() : product;
    }
  }
  return sensitivities;
}

Interval CenteredForm::bound_partial_derivative(const Slot& slot, std::size_t k) const {
  const Interval& a = slots_[slot.operands[0]].enclosure;
  const Interval& b = slots_[slot.operands.back()].enclosure;
  const auto invert = [](const Interval& x) { return bound_operation(Op::divide, {1, 1}, x); };
  switch (slot.node.get_op()) {
    case Op::add: return {1, 1};
    case Op::subtract: return k == 0 ? Interval{1, 1} : Interval{-1, -1};
    case Op::negate: return {-1, -1};
    case Op::multiply: return k == 0 ? b : a;
    case Op::square: return {2 * a.low, 2 * a.high};
    case Op::divide:
      return k == 0 ? invert(b) : multiply_bounds({-slot.enclosure.high, -slot.enclosure.low}, invert(b));
    case Op::sqrt: return multiply_bounds({0.5, 0.5}, invert(slot.enclosure));
    case Op::mod:
      return k == 0 && slot.enclosure.high - slot.enclosure.low < 0.99 * b.low ? Interval{1, 1} : Interval{};
    case Op::exp: return slot.enclosure;
    case Op::log: return invert(a);
    case Op::sin: return bound_operation(Op::cos, a);
    case Op::cos: return bound_operation(Op::negate, bound_operation(Op::sin, a));
    case Op::abs: return {a.low >= 0 ? 1.0 : -1.0, a.high <= 0 ? -1.0 : 1.0};
    default: return {};
  }
}

void CenteredForm::apply_mean_value_form(Slot& slot, std::span<const Interval> box) const {
  slot.gradient.fill({0, 0});
  for (std::size_t k = 0; k < slot.operands.size(); ++k) {
    const Slot& operand = slots_[slot.operands[k]];
    if (operand.node.is_uniform()) continue;
    const Interval partial = bound_partial_derivative(slot, k);
    for (std::size_t i = 0; i < box.size(); ++i)
      slot.gradient[i] = add_bounds(slot.gradient[i], multiply_bounds(partial, operand.gradient[i]));
  }
  double radius = 4 * kEpsilon * std::abs(slot.center_value);
  for (std::size_t i = 0; i < box.size(); ++i)
    radius += std::max(-slot.gradient[i].low, slot.gradient[i].high) * (box[i].high - box[i].low) / 2;
  if (!is_finite(radius) || !slot.enclosure.contains(slot.center_value)) return;
  slot.enclosure.low = std::max(slot.enclosure.low, slot.center_value - radius);
  slot.enclosure.high = std::min(slot.enclosure.high, slot.center_value + radius);
}

}  // namespace orthant
