// The members of Run that report its result.
#include "run/result_builder.hpp"
#include "run/run.hpp"

namespace orthant {

std::vector<Parameter> Run::get_failure_point() const {
  for (const Failure& failure : failures_) {
    if (failure.entry_index.value_or(0) == 0) return failure.point;
  }
  return {};
}

std::vector<double> Run::list_log2_units() const {
  std::vector<double> log2_units;
  for (std::size_t k = 0; transforms_ && k < model_.integrands.size(); ++k)
    log2_units.push_back(get_analysis()->get_log2_unit(k));
  return log2_units;
}

void Run::fill_estimate(Result& result) const {
  Estimate estimate = get_estimate();
  // The digits of such a value are noise, so it is reported as 0 with a bound.
  for (std::size_t k = 0; !is_running() && k < estimate.components.size(); ++k) {
    if (estimate.is_zero_within_rounding(k))
      estimate.components[k].error += std::abs(std::exchange(estimate.components[k].value, 0));
  }
  result.log_unit = get_failure_point().empty() ? get_log2_unit() * kLn2 : 0;
  if (estimate.reliability_issue && !is_running()) result.diagnostics.push_back(*estimate.reliability_issue);
  if (!estimate.has_finite_error() && !is_running() && scheduler_ && !has_failed_)
    result.diagnostics.push_back({DiagnosticCode::kNoEstimate});
  fill_integral_estimates(model_, list_log2_units(), estimate, estimate.is_reliable() || is_running(), result);
  StoppingCriteria criteria = get_stopping_criteria();
  result.relative_tolerance = criteria.relative_tolerance;
  if (!estimate.has_finite_error()) return;
  result.tolerance = criteria.get_tolerance(estimate, 0);
  criteria.allows_fallback_tolerance = false;
  for (std::size_t k = 0; status_ == Status::kConverged && accepts_zero_components_ && k < estimate.components.size();
       k += model_.is_complex ? 2 : 1) {
    if (estimate.components[k].error > criteria.get_tolerance(estimate, k))
      result.diagnostics.push_back(
          {DiagnosticCode::kIndistinguishableFromZero, {model_.labels[model_.is_complex ? k / 2 : k]}});
  }
  result.chi2_per_dof = estimate.chi2_per_dof;
  result.q = estimate.p_value;
}

// Replaces the estimates of the failed entries, which were integrated as zero, and sets the statuses.
void Run::fill_failures(Result& result) const {
  for (Component& component : result.components) component.status = result.status;
  for (const Failure& failure : failures_) {
    if (!is_running()) result.status = std::max(result.status, failure.status);
    if (!failure.entry_index) continue;
    Component& component = result.components[*failure.entry_index];
    Component failed;
    failed.label = component.label;
    failed.status = failure.status;
    component = failed;
    if (*failure.entry_index == 0) static_cast<IntegralEstimate&>(result) = component;
  }
  if (failures_.empty() || failures_.front().status == Status::kUnreliable) return;
  result.point = failures_.front().point;
  result.expression = failures_.front().expression;
}

Result Run::get_result() const {
  Result result;
  result.status = is_running() ? Status::kRunning : status_;
  result.problem = problem_;
  result.resumed_evaluations = resumed_evaluations_;
  result.earlier_estimates = earlier_estimates_;
  result.integer_parameters = model_.integer_parameters;
  const auto add_diagnostics = [&](const Diagnostics& diagnostics) {
    result.diagnostics.insert(result.diagnostics.end(), diagnostics.begin(), diagnostics.end());
  };
  for (const Failure& failure : failures_) result.diagnostics.push_back(failure.diagnostic);
  add_diagnostics(diagnostics_);
  if (checkpoint_) checkpoint_->report_write_failure(result);
  add_diagnostics(statistics_.diagnostics);
  if (!uses_structure()) fill_estimate(result);
  result.used_fallback_tolerance = used_fallback_tolerance_;
  if (used_fallback_tolerance_) result.diagnostics.push_back({DiagnosticCode::kFallbackTolerance});
  for (const EarlierEstimate& estimate : earlier_estimates_)
    result.diagnostics.push_back({DiagnosticCode::kEarlierEstimate, {static_cast<double>(estimate.evaluations)}});
  if (!problem_.settings.uses_analysis()) result.diagnostics.push_back({DiagnosticCode::kAnalysisOff});
  result.method = problem_.settings.method;
  if (transforms_) {
    // With a path, the analysis served only the visualization, or its findings would quote a deformed formula.
    if (!deformation_ && !(uses_structure() && structure_->is_line_search()))
      add_diagnostics(transforms_->list_findings());
    result.completeness = transforms_->get_completeness();
    result.scout_evaluations = transforms_->get_evaluation_count();
  }
  if (deformation_) describe_contour(result);
  if (statistics_.perturbed_sample_count > 0)
    result.diagnostics.push_back(
        {DiagnosticCode::kPerturbedSamples, {static_cast<double>(statistics_.perturbed_sample_count)}});
  result.evaluations = get_evaluation_count();
  if (const MethodState* best = scheduler_ ? scheduler_->get_portfolio().best : nullptr) {
    result.reason = scheduler_->format_selection_reason();
    result.method = best->descriptor->name;
    result.regions = best->get_incumbent().get_region_count();
    if (!uses_structure() && best->get_incumbent().has_single_precision_samples()) {
      result.precision = "single";
      result.reason += " It sampled in single precision, whose bias is part of the error.";
    }
  }
  if (problem_.settings.precision == "single" && !is_running()) {
    if (result.precision != "single")
      result.diagnostics.push_back({DiagnosticCode::kSinglePrecisionUnused});
    else if (status_ == Status::kPrecisionLimit || used_fallback_tolerance_)
      result.diagnostics.push_back({DiagnosticCode::kSinglePrecisionLimit});
  }
  if (communicator_ != nullptr) {
    result.ranks = communicator_->get_rank_count();
    result.steps = statistics_.step;
    result.collectives = communicator_->get_traffic().collective_count - initial_traffic_.collective_count;
    result.exchanged_bytes = communicator_->get_traffic().received_bytes - initial_traffic_.received_bytes;
  }
  result.backend = backend_->get_name();
  result.device = backend_->get_device_name();
  result.handover_step = statistics_.migration_step;
  result.verified_share = statistics_.max_tolerance_fraction;
  result.seconds = {elapsed_seconds_, statistics_.startup_seconds, statistics_.compile_seconds,
                    elapsed_seconds_ - statistics_.startup_seconds - statistics_.compile_seconds, analysis_seconds_};
  result.kernels = statistics_.kernel_timings;
  result.history = history_;
  if (structure_) fill_structured_result(result);
  if (event_sampler_) event_sampler_->add_to_result(result);
  fill_failures(result);
  return result;
}

}  // namespace orthant
