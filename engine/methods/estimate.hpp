// Integral estimates, and the stopping criteria that they are tested against.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/integrand_analysis.hpp"

namespace orthant {

// The estimate of one output, in that output's unit (see IntegrandAnalysis::get_log2_unit()).
struct ComponentEstimate {
  double value = 0;
  double error = infinity();
  double abs_integral = 0;  // The integral of |f|.
  std::optional<double> standard_error = {};

  void serialize(auto& archive) {
    archive("value", value)("error", error)("abs_integral", abs_integral)("standard_error", standard_error);
  }
};

struct Estimate {
  std::vector<ComponentEstimate> components = {};
  std::vector<double> correlation =
      {};  // Row-major correlation matrix of the components. Set by randomized methods with several outputs.
  std::optional<double> chi2_per_dof = {};
  std::optional<double> p_value = {};
  bool is_warm_up = false;                           // The estimate is valid, but the run must not stop at it.
  std::optional<Diagnostic> reliability_issue = {};  // Why the error estimate is not yet reliable. Empty if it is.

  // The outputs' units scale the components to similar magnitudes, so the maximum error represents all of them.
  [[nodiscard]] double get_max_error() const;
  [[nodiscard]] double get_total_abs_integral() const;
  [[nodiscard]] bool has_finite_error() const { return is_finite(get_max_error()); }
  [[nodiscard]] bool is_reliable() const { return has_finite_error() && !reliability_issue; }

  // Returns whether the value of a component is no more than the rounding error of its sum.
  [[nodiscard]] bool is_zero_within_rounding(std::size_t component_index) const;
  // Returns whether every component differs from that of `other` by at most `margin` times the sum of their errors.
  [[nodiscard]] bool agrees_with(const Estimate& other, double margin) const;
  // Widens each component's error so that its interval contains the corresponding interval of `other`.
  void widen_error_to_include(const Estimate& other);
  // Sets `correlation` from scaled_covariance, a matrix proportional to the covariance.
  void set_correlation(const std::vector<double>& scaled_covariance);

  void serialize(auto& archive) {
    archive("components", components)("correlation", correlation)("chi2_per_dof", chi2_per_dof)("p_value", p_value)(
        "is_warm_up", is_warm_up)("reliability_issue", reliability_issue);
  }
};

struct StoppingCriteria {
  double relative_tolerance = 0;
  double absolute_tolerance = 0;  // In the first output's unit.
  u64 remaining_evaluations = ~0ULL;
  std::size_t max_memory = 0;                   // In bytes. 0 selects half of the free memory.
  const IntegrandAnalysis* analysis = nullptr;  // If null, absolute_tolerance is in each output's own unit.
  bool allows_fallback_tolerance =
      false;  // A component that is indistinguishable from zero gets the tolerance relative_tolerance * abs_integral.

  // The fraction of abs_integral that will be added to the error, so the methods must aim lower.
  double relative_truncation_error = 0;

  // Returns the target error of one component. An integral that is zero to within rounding satisfies any relative
  // tolerance.
  [[nodiscard]] double get_tolerance(const Estimate& estimate, std::size_t component_index) const;
  // Returns the index of the component with the largest ratio of error to tolerance.
  [[nodiscard]] std::size_t find_worst_component(const Estimate& estimate) const;
  // Returns the value that Estimate::get_max_error() must reach, assuming that all errors decrease by the same factor.
  [[nodiscard]] double get_tolerance(const Estimate& estimate) const;
  // Returns the factor by which the errors of `estimate` must decrease.
  [[nodiscard]] double get_error_ratio(const Estimate& estimate) const;
  [[nodiscard]] bool is_satisfied_by(const Estimate& estimate) const;
};

}  // namespace orthant
