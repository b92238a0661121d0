// Interval enclosures of all nodes of a formula, tightened by the mean value theorem.
#pragma once

#include <functional>

#include "expression/interval.hpp"

namespace orthant {

// Plain interval arithmetic overestimates x^2 - 2xy + y^2 in proportion to the width of a box, and this form in
// proportion to its square. It guides a search and proves nothing, since the centre is evaluated in doubles.
class CenteredForm {
 public:
  static constexpr int kMaxDimension = 3;
  // May narrow the enclosure of nodes[index] before later nodes use it.
  using Refiner = std::function<void(std::size_t index, Interval& enclosure)>;

  // `nodes` come from find_reachable().
  explicit CenteredForm(std::span<const Expr> nodes);

  void evaluate(std::span<const Interval> box, const Refiner& refine);
  [[nodiscard]] const Interval& get_enclosure(std::size_t index) const { return slots_[index].enclosure; }
  // Returns whether the operands of the comparison nodes[index] may meet in a strongly curved boundary inside the box,
  // because their difference has a nearly constant slope along no axis. It is valid once that node has been reached.
  [[nodiscard]] bool may_enclose_component(std::size_t index) const;
  // Returns, for each node, a bound on the derivative of the sum of the absolute values of the nodes `output_indices`
  // with respect to it, over the last box. It is infinite if no bound is known.
  [[nodiscard]] std::vector<double> bound_sensitivities(std::span<const std::size_t> output_indices) const;

 private:
  struct Slot {
    Expr node;
    std::vector<std::size_t> operands;
    OpaqueFunction::BoundsEvaluator bound_call;
    Interval enclosure;
    double center_value;
    std::array<Interval, kMaxDimension> gradient;
  };

  // Bounds the derivative of `slot` with respect to its operand `k`.
  [[nodiscard]] Interval bound_partial_derivative(const Slot& slot, std::size_t k) const;
  void apply_mean_value_form(Slot& slot, std::span<const Interval> box) const;

  std::vector<Slot> slots_;
  std::vector<Interval> arguments_;
};

}  // namespace orthant
