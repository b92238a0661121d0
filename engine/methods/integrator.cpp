#include "methods/integrator.hpp"

#include <algorithm>
#include <cmath>

#include "core/archive.hpp"

namespace orthant {

void validate_estimate(const Estimate& estimate, std::size_t output_count) {
  const std::size_t count = estimate.components.size();
  validate_record((count == 0 || count == output_count) &&
                      (estimate.correlation.empty() || estimate.correlation.size() == count * count),
                  "estimate");
}

void Integrator::serialize(Archive& archive) {
  archive("estimate", estimate_)("evaluation_count", evaluation_count_)("work", work_)("convergence_history",
                                                                                       convergence_history_);
  validate_estimate(estimate_, get_analysis().get_output_count());
  Archive state = archive.get_field("state");
  serialize_state(state);
}

void Integrator::record_work(u64 evaluation_count, double cost_per_evaluation, int launch_count) {
  evaluation_count_ += evaluation_count;
  work_ += static_cast<double>(evaluation_count) * cost_per_evaluation +
           launch_count * get_backend().get_granularity().launch_overhead_cost;
}

StepStatus Integrator::set_estimate(Estimate estimate) {
  const auto has_only_zero_samples = [&](const ComponentEstimate& component) {
    const auto k = static_cast<std::size_t>(&component - estimate.components.data());
    return !(component.abs_integral +
                 estimate.components[get_analysis().get_model().is_complex ? k ^ 1 : k].abs_integral >
             0) &&
           !get_analysis().get_domain().is_zero_where_defined[k];
  };
  if (std::ranges::any_of(estimate.components, has_only_zero_samples))
    estimate.reliability_issue = {DiagnosticCode::kAllSamplesZero};
  constexpr double kMaxRareEventSampleFraction = 0.1;
  // An adapted grid can settle on one lobe of a rare event, and nothing else has counted the lobes.
  const TransformedIntegrand* transformed = get_transformed_integrand();
  if (get_analysis().is_mode_search_incomplete() && get_analysis().get_dimension() > 3 && transformed != nullptr &&
      !transformed->is_mixture() && get_analysis().get_domain().has_interior_discontinuity &&
      transformed->pilot.relative_effective_sample_size < kMaxRareEventSampleFraction &&
      !std::ranges::all_of(get_analysis().get_domain().axes, &DomainAxis::is_bounded))
    estimate.reliability_issue = {DiagnosticCode::kModesNotSampled};
  if (estimate.get_total_abs_integral() < get_analysis().get_min_abs_integral())
    estimate.reliability_issue = {DiagnosticCode::kModesNotSampled};
  if (std::ranges::any_of(estimate.components, [](const ComponentEstimate& component) {
        return !is_finite(component.value) || is_nan(component.error);
      }))
    estimate = {.reliability_issue = Diagnostic{DiagnosticCode::kSampleOverflow}};
  estimate_ = std::move(estimate);
  if (estimate_.has_finite_error() && (convergence_history_.empty() || work_ > 2 * convergence_history_.back().first))
    convergence_history_.emplace_back(work_, estimate_.get_max_error());
  const bool is_at_rounding_limit = estimate_.is_reliable() && !estimate_.is_warm_up &&
                                    std::ranges::all_of(estimate_.components, [](const ComponentEstimate& component) {
                                      return component.error <= kRoundingFactor * component.abs_integral;
                                    });
  return is_at_rounding_limit ? StepStatus::kPrecisionLimit : StepStatus::kNewEstimate;
}

// Extrapolates the error as a power of the work, with the exponent observed over the last entries of
// convergence_history_.
double Integrator::estimate_remaining_work(const StoppingCriteria& criteria) const {
  if (!estimate_.has_finite_error()) return infinity();
  double convergence_rate = 0.5;
  if (convergence_history_.size() > 2) {
    const auto& [work, error] =
        convergence_history_[convergence_history_.size() - std::min<std::size_t>(4, convergence_history_.size())];
    convergence_rate = std::log(error / estimate_.get_max_error()) / std::log(work_ / work);
    convergence_rate = is_nan(convergence_rate) ? 0.5 : std::clamp(convergence_rate, 0.2, 4.0);
  }
  const double error_to_tolerance_ratio = criteria.get_error_ratio(estimate_);
  return work_ *
         std::max(std::pow(error_to_tolerance_ratio, 1 / convergence_rate) - 1, estimate_.is_reliable() ? 0.0 : 100.0);
}

}  // namespace orthant
