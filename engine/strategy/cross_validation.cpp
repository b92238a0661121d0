#include "strategy/cross_validation.hpp"

#include <algorithm>

#include "methods/sampling.hpp"

namespace orthant {
namespace {

// Two estimates agree if they differ by at most this multiple of the sum of their errors. A method has many
// candidates, so chance disagreements between them are more frequent.
constexpr double kMethodAgreementMargin = 1.5;
constexpr double kCandidateAgreementMargin = 2;
// Subdivision's true error is rarely above this fraction of its estimate, so a larger difference is the other method's.
constexpr double kTypicalErrorFraction = 0.05;
constexpr double kValidationWorkFraction = 1.0 / 8;  // Of the work of the method that is validated.

constexpr double kMinSparseValidationWork = 2e7;  // About 1e5 samples of a short formula.
constexpr double kModeCheckWork = 4e9;            // About a second.
constexpr double kModeCheckTolerance = 0.01;

constexpr double kMaxSuspectValidationWork = 4e8;
constexpr double kSuspectErrorFraction = 0.4;  // Of the samples' error: a little over one standard error.
constexpr double kContradictingErrorFraction = 0.8;

bool is_comparable(const Estimate& estimate) { return estimate.is_reliable() && !estimate.is_warm_up; }

// Samples can miss the features that the enclosure check found, so `validator`, which starts from them, must agree. It
// runs until it is as accurate as the best method, or has done as much work.
void validate_hidden_features(Portfolio& portfolio, MethodState& validator) {
  Estimate& estimate = portfolio.estimate;
  if (!validator.stop_status &&
      (!validator.estimate.has_finite_error() || (validator.estimate.get_max_error() > estimate.get_max_error() &&
                                                  validator.get_work() < portfolio.best->get_work())))
    portfolio.pending_validator = &validator;
  if (!validator.estimate.is_reliable() || !estimate.agrees_with(validator.estimate, kMethodAgreementMargin)) {
    estimate.reliability_issue = {DiagnosticCode::kUnconfirmedBySubdivision};
    return;
  }
  for (std::size_t k = 0; k < estimate.components.size(); ++k) {
    const ComponentEstimate& other = validator.estimate.components[k];
    ComponentEstimate& component = estimate.components[k];
    component.error = std::max(
        component.error, std::abs(component.value - other.value) +
                             (other.error < component.error ? other.error : -kTypicalErrorFraction * other.error));
  }
}

// Widens an error of `estimate` that `samples` nearly contradict. Returns whether the difference suggests
// that a sparse rule has missed a feature, which more samples would show.
bool compare_with_samples(Estimate& estimate, const Estimate& samples) {
  bool is_suspect = false;
  for (std::size_t k = 0; samples.is_reliable() && k < estimate.components.size(); ++k) {
    ComponentEstimate& component = estimate.components[k];
    const double difference = std::abs(component.value - samples.components[k].value);
    is_suspect = is_suspect || difference > component.error + kSuspectErrorFraction * samples.components[k].error;
    if (difference > component.error + kContradictingErrorFraction * samples.components[k].error)
      component.error = difference + samples.components[k].error;
  }
  return is_suspect && estimate.components.size() <= 2;  // In a list, some component always differs that much.
}

// Returns whether the particles of `checker` have led to mass that the samples of `other` have missed.
bool finds_missed_mass(const MethodState& checker, const MethodState& other) {
  return checker.suitability.checks_missing_modes && checker.estimate.has_finite_error() &&
         other.estimate.has_finite_error() &&
         other.estimate.get_total_abs_integral() < checker.estimate.get_total_abs_integral() &&
         !checker.estimate.agrees_with(other.estimate, kMethodAgreementMargin);
}

// Returns whether the estimate of `method` rests on a list of modes that may be incomplete, or on a poor fit to them.
bool may_miss_modes(const MethodState& method, TransformSet& transforms) {
  const IntegrandAnalysis& analysis = transforms.get_analysis();
  const TransformedIntegrand* transformed = method.get_incumbent().get_transformed_integrand();
  return transformed != nullptr && !transforms.get_enclosure_check().is_complete &&
         (transformed->is_mixture() ? analysis.exceeds_mode_limit() || transforms.has_poor_mixture_fit()
                                    : analysis.is_mode_search_incomplete() && !analysis.has_many_similar_modes());
}

// `checker` runs until it is about as accurate as the best method or good to 1%, within a bound on its work.
void validate_modes(Portfolio& portfolio, MethodState& checker, bool is_due) {
  Estimate& estimate = portfolio.estimate;
  const double max_work =
      std::max(portfolio.best->get_work(), kModeCheckWork) * (checker.estimate.has_finite_error() ? 1 : 10);
  const bool is_accurate =
      checker.estimate.is_reliable() &&
      checker.estimate.get_max_error() <=
          std::max(2 * estimate.get_max_error(), kModeCheckTolerance * estimate.get_total_abs_integral());
  if (is_due && !checker.stop_status && !is_accurate && checker.get_work() < max_work)
    portfolio.pending_validator = &checker;
  if (finds_missed_mass(checker, *portfolio.best))
    estimate.reliability_issue = {
        DiagnosticCode::kMethodsDisagree,
        {portfolio.best->get_incumbent().get_description(), checker.get_incumbent().get_description()}};
  for (std::size_t k = 0; checker.estimate.is_reliable() && k < estimate.components.size(); ++k) {
    const ComponentEstimate& other = checker.estimate.components[k];
    ComponentEstimate& component = estimate.components[k];
    if (const double difference = std::abs(other.value - component.value); difference > other.error)
      component.error = std::max(component.error, difference + other.error);
  }
}

}  // namespace

bool misses_mass(const Portfolio& portfolio, const MethodState& method) {
  return std::ranges::any_of(portfolio.methods, [&](const MethodState& checker) {
    return checker.estimate.is_reliable() && finds_missed_mass(checker, method);
  });
}

void combine_candidates(MethodState& method, const StoppingCriteria& criteria, const StoppingCriteria& target) {
  const auto find_minimum = [&](const auto& get_key) -> std::size_t {
    return std::ranges::min_element(method.candidates, {},
                                    [&](const Candidate& candidate) { return get_key(*candidate.integrator); }) -
           method.candidates.begin();
  };
  const std::size_t best_index = find_minimum([&](const Integrator& integrator) {
    const Estimate& estimate = integrator.get_estimate();
    return std::tuple(!criteria.is_satisfied_by(estimate), !estimate.is_reliable(),
                      !(estimate.get_total_abs_integral() > 0), estimate.get_max_error());
  });
  const Integrator& best = *method.candidates[best_index].integrator;
  method.estimate = best.get_estimate();
  method.incumbent_index =
      criteria.is_satisfied_by(method.estimate) ? best_index : find_minimum([&](const Integrator& integrator) {
        double min_work = infinity();
        for (const Candidate& reference : method.candidates)
          min_work = std::min(min_work, integrator.estimate_remaining_work_along(target, *reference.integrator));
        return min_work;
      });
  // The transforms have different failure modes, so a challenger that disagrees and has a larger abs_integral
  // indicates that the best candidate has missed part of the integral.
  for (std::size_t k = 0; k < method.candidates.size(); ++k) {
    const Integrator& challenger = *method.candidates[k].integrator;
    const Estimate& other = challenger.get_estimate();
    if (!method.estimate.has_finite_error() || !is_comparable(other) ||
        method.estimate.agrees_with(other, kCandidateAgreementMargin) ||
        other.get_total_abs_integral() < method.estimate.get_total_abs_integral())
      continue;
    method.estimate.widen_error_to_include(other);
    method.incumbent_index = challenger.get_productive_work() < best.get_productive_work() ? k : best_index;
  }
}

bool needs_validation(const Portfolio& portfolio, const MethodState& method, TransformSet& transforms) {
  const IntegrandAnalysis& analysis = transforms.get_analysis();
  return !method.is_randomized() && std::ranges::any_of(portfolio.methods, &MethodState::is_randomized) &&
         (method.suitability.has_sparse_nodes || !analysis.is_smooth() || analysis.exceeds_mode_limit() ||
          (analysis.get_dimension() > 2 && transforms.has_poor_mixture_fit()) || may_defeat_sparse_rule(transforms));
}

void combine_methods(Portfolio& portfolio, TransformSet& transforms, const StoppingCriteria& criteria) {
  MethodState& best = *std::ranges::min_element(portfolio.methods, {}, [&](const MethodState& method) {
    const auto contradicts = [&](const MethodState& other) {
      return other.suitability.covers_hidden_features && other.estimate.is_reliable() &&
             method.estimate.has_finite_error() && !other.estimate.agrees_with(method.estimate, kMethodAgreementMargin);
    };
    return std::tuple(method.suitability.is_validation_only,
                      std::ranges::any_of(portfolio.methods, contradicts) || misses_mass(portfolio, method),
                      !criteria.is_satisfied_by(method.estimate), !method.estimate.is_reliable(),
                      !(method.estimate.get_total_abs_integral() > 0), method.estimate.get_max_error(),
                      !method.is_started());
  });
  // This may fit a mixture and be cancelled, so it precedes every change.
  const bool is_validation_needed = best.estimate.is_reliable() && needs_validation(portfolio, best, transforms);
  const bool is_rule_unreliable = is_validation_needed && may_defeat_sparse_rule(transforms);
  const auto checker = std::ranges::find_if(
      portfolio.methods, [](const MethodState& method) { return method.suitability.checks_missing_modes; });
  const bool needs_mode_check =
      checker != portfolio.methods.end() && best.estimate.is_reliable() && may_miss_modes(best, transforms);
  portfolio.best = &best;
  // An adapted grid can settle on one lobe of a region, however similar the lobes are.
  const bool may_miss_lobe = checker != portfolio.methods.end() && &best != &*checker && best.is_randomized() &&
                             transforms.get_analysis().is_mode_search_incomplete() &&
                             !transforms.get_analysis().is_smooth();
  portfolio.awaits_mode_check = (needs_mode_check || may_miss_lobe) && !checker->estimate.is_reliable() &&
                                (!checker->stop_status || checker->stop_status == StepStatus::kEvaluationLimit);
  portfolio.pending_validator = portfolio.confirmed_by = nullptr;
  Estimate& estimate = portfolio.estimate = best.estimate;
  if (!estimate.is_reliable()) return;
  const bool meets_criteria = criteria.is_satisfied_by(estimate);
  for (MethodState& other : portfolio.methods) {
    if (&other == &best || !is_comparable(other.estimate)) continue;
    if (estimate.agrees_with(other.estimate, kMethodAgreementMargin)) {
      if (other.is_randomized() != best.is_randomized()) portfolio.confirmed_by = &other;
      continue;
    }
    if ((other.stop_status && other.get_work() < best.get_work()) || finds_missed_mass(best, other)) continue;
    // Samples that miss a feature do not contradict a method that covers it.
    if (best.suitability.covers_hidden_features &&
        (transforms.get_enclosure_check().is_complete ||
         other.estimate.get_total_abs_integral() < estimate.get_total_abs_integral()))
      continue;
    estimate.widen_error_to_include(other.estimate);
    estimate.reliability_issue = {DiagnosticCode::kMethodsDisagree,
                                  {best.get_incumbent().get_description(), other.get_incumbent().get_description()}};
    if (meets_criteria)
      portfolio.pending_validator = other.get_work() < 2 * best.get_work() || best.stop_status ? &other : &best;
    return;
  }
  for (MethodState& method : portfolio.methods) {
    if (method.suitability.covers_hidden_features && &method != &best) validate_hidden_features(portfolio, method);
  }
  if (needs_mode_check) validate_modes(portfolio, *checker, meets_criteria || best.get_work() > kModeCheckWork / 8);
  if (!is_validation_needed) return;
  // Above three dimensions, the first regions can all miss a distant peak, and nothing but samples would show it.
  const IntegrandAnalysis& analysis = transforms.get_analysis();
  if (portfolio.confirmed_by == nullptr && analysis.get_dimension() > 3 && !analysis.get_modes().empty() &&
      !std::ranges::all_of(analysis.get_domain().axes, &DomainAxis::is_bounded))
    portfolio.awaits_mode_check = true;
  if (is_rule_unreliable && portfolio.confirmed_by == nullptr) {
    estimate.reliability_issue = {DiagnosticCode::kUnconfirmedBySampling};
  } else if (is_rule_unreliable) {
    // The estimate is then only as accurate as the samples that confirm it.
    estimate.widen_error_to_include(portfolio.confirmed_by->estimate);
  }
  MethodState& validator = *std::ranges::find_if(portfolio.methods, &MethodState::is_randomized);
  // The variance of samples overflows only if they far exceed all mass that the analysis has found.
  const auto has_overflowed = [](const Candidate& candidate) {
    const Estimate& samples = candidate.integrator->get_estimate();
    return !samples.components.empty() && !samples.has_finite_error();
  };
  if (portfolio.awaits_mode_check && std::ranges::any_of(validator.candidates, has_overflowed))
    estimate.reliability_issue = {DiagnosticCode::kModesNotSampled};
  // The nodes of a rule can all miss a small region, so only the samples bound its volume.
  const double rare_region_error = kUnobservedSampleCount * transforms.get_rare_region_peak() /
                                   std::max(1.0, static_cast<double>(validator.get_evaluation_count()));
  for (ComponentEstimate& component : estimate.components)
    component.error = std::max(component.error, rare_region_error);
  const bool is_suspect = best.suitability.has_sparse_nodes && compare_with_samples(estimate, validator.estimate);
  if (!meets_criteria) return;
  const double min_work = std::max(kValidationWorkFraction * best.get_work(),
                                   best.suitability.has_sparse_nodes ? kMinSparseValidationWork : 0);
  const bool has_sufficient_validation =
      validator.get_work() >= (is_suspect ? std::max(kMaxSuspectValidationWork, best.get_work()) : min_work) &&
      validator.estimate.has_finite_error() && !validator.estimate.is_warm_up;
  if ((!has_sufficient_validation || !criteria.is_satisfied_by(estimate)) && !validator.stop_status)
    portfolio.pending_validator = &validator;
}

}  // namespace orthant
