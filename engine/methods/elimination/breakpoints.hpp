// The points at which the factors of a component are not smooth, for each of its variables.
#pragma once

#include "analysis/non_smooth_loci.hpp"
#include "analysis/structure/structure_plan.hpp"
#include "methods/elimination/interval_rule.hpp"

namespace orthant {

using LociByVariable = std::map<int, std::vector<NonSmoothLocus>>;

// Assigns each locus to its inner variable, or else to its only variable. Throws UnusableStructure if a kink, a jump
// or a pole crosses the grid of several variables.
LociByVariable assign_loci(FactorizationContext& context, const ComponentPlan& plan);

// The limits of one variable and the loci between them, as functions of its parents.
class Breakpoints {
 public:
  // Throws UnusableStructure if a locus cannot be solved for `variable`.
  Breakpoints(FactorizationContext& context, int variable, const std::vector<int>& parents,
              const std::vector<NonSmoothLocus>& loci);
  Breakpoints(const Breakpoints&) = delete;
  Breakpoints& operator=(const Breakpoints&) = delete;

  // Returns distinct points in ascending order, from the lower limit to the upper one. Throws UnusableStructure if the
  // limits are in descending order.
  const std::vector<IntervalEnd>& compute_points(std::span<const double> parent_values);
  [[nodiscard]] const Program& get_program() const { return program_; }

 private:
  std::vector<bool> is_singular_;  // For each output of `program_`. The first two are the limits.
  Program program_;
  std::optional<ExtendedInterpreter> interpreter_;
  std::vector<IntervalEnd> points_;
};

}  // namespace orthant
