#include "strategy/structure_search.hpp"

#include <fmt/format.h>

#include "expression/predicates.hpp"
#include "methods/elimination/elimination.hpp"
#include "methods/line/line.hpp"
#include "methods/rotation/rotation.hpp"
#include "methods/tensor_train/tensor_train.hpp"

namespace orthant {

struct StructureSearch::Method {
  std::string_view name;
  std::unique_ptr<StructuredIntegrator> (*create_integrator)(const StructureContext& context);
  int min_dimension;  // For the method auto. In fewer dimensions, cubature is as fast and checks more.
  // The formula cannot show whether the method will pay, so it follows the analysis and competes with the sampling
  // methods.
  bool is_speculative;
};

namespace {

// Rotation is a variant of the method qmc, which only the method auto selects.
constexpr std::string_view kRotationName = "qmc";
constexpr std::array<StructureSearch::Method, 3> kStructuredMethods = {{
    {"elimination", make_elimination_integrator, 6, false},
    {"tensor-train", make_tensor_train_integrator, 8, true},
    {kRotationName, make_rotation_integrator, 6, true},
}};

// A variant of the method cubature, which only the method auto selects.
constexpr StructureSearch::Method kLineMethod = {"cubature", make_line_integrator, 1, false};

// Budgets are counts, so that the choice of method is reproducible. This converts the time limit.
constexpr double kNominalWorkPerSecond = 4e9;
constexpr double kMaxTimeFraction = 0.6;
constexpr double kMaxBudgetSeconds = 15;
constexpr double kBudgetSecondsInSixDimensions = 0.15;
constexpr double kInitialBudgetPerCubedDimension = 8e3;  // 1 ms in eight dimensions.
constexpr double kPacedBudgetRatio = 1;                  // To the sampling methods' work.
constexpr double kBudgetGrowth = 3;
// A speculative method gets this fraction of the sampling methods' work, until it is predicted to finish first.
constexpr double kSpeculativeWorkFraction = 0.02;
constexpr double kMaxSpeculativeWorkRatio = 2;
constexpr double kMinSpeculativeWork = 1e7;
constexpr double kContradictionMargin = 3;

// The speculative methods have only samples as evidence, and those would miss such a feature.
bool has_narrow_feature(const TransformSet& transforms) {
  const Domain& domain = transforms.get_analysis().get_domain();
  return transforms.get_rare_region_peak() > 0 || transforms.get_enclosure_check().has_hidden_features() ||
         transforms.get_analysis().is_mode_search_incomplete() || domain.has_unresolved_feature ||
         !domain.feature_arguments.empty();
}

bool contradicts_samples(ScaledEstimate structured, const ScaledEstimate& sampled) {
  if (!structured.estimate.is_reliable() || !sampled.estimate.is_reliable()) return false;
  for (std::size_t k = 0; ComponentEstimate & component : structured.estimate.components) {
    for (double* field : {&component.value, &component.error})
      *field = scale_by_power_of_two(*field, structured.log2_units[k] - sampled.log2_units[k]);
    ++k;
  }
  return !structured.estimate.agrees_with(sampled.estimate, kContradictionMargin);
}

}  // namespace

std::vector<std::string> list_structured_method_names() {
  std::vector<std::string> names;
  for (const StructureSearch::Method& method : kStructuredMethods) {
    if (method.name != kRotationName) names.emplace_back(method.name);
  }
  return names;
}

std::unique_ptr<StructureSearch> StructureSearch::create(const Model& model, const Settings& settings,
                                                         Backend& backend) {
  std::unique_ptr<StructureSearch> search(new StructureSearch(model, settings, backend));
  const bool is_automatic =
      settings.method == "auto" && settings.structure == "auto" && settings.uses_analysis() && !settings.verify;
  for (const Method& method : kStructuredMethods) {
    if (is_automatic ? model.get_dimension() >= method.min_dimension
                     : settings.method == method.name && method.name != kRotationName)
      search->attempts_.push_back({&method});
  }
  if ((is_automatic || (settings.principal_value && settings.method == "auto")) && model.histograms.empty() &&
      settings.events == 0 && is_line_method_applicable(model, settings))
    search->attempts_.push_back({&kLineMethod});
  return search->attempts_.empty() ? nullptr : std::move(search);
}

double StructureSearch::get_max_budget() const {
  // In few dimensions, the sampling methods may finish soon.
  const double dimension_seconds = std::ldexp(kBudgetSecondsInSixDimensions, std::min(model_.get_dimension(), 20) - 6);
  return kNominalWorkPerSecond *
         std::min({kMaxTimeFraction * settings_.max_time, kMaxBudgetSeconds, dimension_seconds});
}

// On a bounded domain sampling is quickest, so elimination starts with about the cost of the analysis, and then keeps
// pace with the sampling methods.
double StructureSearch::get_current_budget(const SamplingProgress& sampling) const {
  if (is_budget_lifted_ || std::ranges::any_of(model_.lower_limits, is_infinite_constant) ||
      std::ranges::any_of(model_.upper_limits, is_infinite_constant))
    return get_max_budget();
  // Beyond eight dimensions, the sampling methods quickly become slower.
  const double dimension = model_.get_dimension();
  const double initial_budget =
      kInitialBudgetPerCubedDimension * std::pow(dimension, 3) * std::pow(std::max(dimension / 8, 1.0), 5);
  const double paced_budget = std::min(kPacedBudgetRatio * sampling.work, sampling.remaining_work / 2);
  return std::min(get_max_budget(), std::max(initial_budget, paced_budget));
}

double StructureSearch::get_speculative_allowance(const SamplingProgress& sampling) const {
  return kSpeculativeWorkFraction *
         std::min(sampling.work + sampling.remaining_work, kNominalWorkPerSecond * settings_.max_time);
}

bool StructureSearch::try_lift_budget() {
  return std::ranges::any_of(
             attempts_, [](const Attempt& attempt) { return !attempt.stop_status && attempt.exhausted_budget > 0; }) &&
         !std::exchange(is_budget_lifted_, true);
}

std::optional<std::size_t> StructureSearch::choose_attempt(const StructureCriteria& criteria,
                                                           const SamplingProgress& sampling) const {
  if (criteria.get_error_ratio(get_estimate()) <= 1) return std::nullopt;
  const double allowance = get_speculative_allowance(sampling);
  const double speculative_budget = std::max(allowance, kMaxSpeculativeWorkRatio * sampling.work);
  double speculative_work = 0;
  std::optional<std::size_t> fastest;
  std::optional<std::size_t> least_tried;
  double min_remaining_work = sampling.remaining_work;
  for (std::size_t index = 0; index < attempts_.size(); ++index) {
    const Attempt& attempt = attempts_[index];
    if (attempt.method->is_speculative) speculative_work += attempt.meter.work;
    if (attempt.stop_status || (attempt.method->is_speculative && sampling.transforms == nullptr)) continue;
    if (!attempt.stored_state.empty()) return index;
    const double budget = attempt.method->is_speculative ? speculative_budget : get_current_budget(sampling);
    // An interrupted step is lost, so it waits for a much larger budget.
    if (budget < kBudgetGrowth * attempt.exhausted_budget &&
        (attempt.method->is_speculative || budget < get_max_budget()))
      continue;
    if (is_exclusive() || !attempt.method->is_speculative) return index;
    if (!least_tried || attempt.meter.work < attempts_[*least_tried].meter.work) least_tried = index;
    const double remaining_work = attempt.integrator ? attempt.integrator->estimate_remaining_work() : infinity();
    if (remaining_work < min_remaining_work) std::tie(fastest, min_remaining_work) = std::pair(index, remaining_work);
  }
  // Both forecasts can be far off, so the sampling methods always keep a share of the work.
  if (speculative_work > speculative_budget) return std::nullopt;
  if (!least_tried || speculative_work + kMinSpeculativeWork >= allowance) return fastest;
  const bool has_work_deficit =
      !fastest || attempts_[*least_tried].meter.work <
                      3 * kMinSpeculativeWork + kSpeculativeWorkFraction * attempts_[*fastest].meter.work;
  return has_work_deficit ? least_tried : fastest;
}

bool StructureSearch::is_due(const StructureCriteria& criteria, const SamplingProgress& sampling) const {
  return choose_attempt(criteria, sampling).has_value();
}

bool StructureSearch::step(const StructureCriteria& criteria, const SamplingProgress& sampling) {
  const std::size_t index = choose_attempt(criteria, sampling).value();
  Attempt& attempt = attempts_[index];
  WorkMeter& meter = attempt.meter;
  const double budget = attempt.method->is_speculative
                            ? std::max(get_speculative_allowance(sampling), kMaxSpeculativeWorkRatio * sampling.work)
                            : get_current_budget(sampling);
  // An interrupted step is lost, so the method that is predicted to finish first may overdraw its budget to complete
  // one.
  const bool is_leading = attempt.method->is_speculative && attempt.integrator &&
                          attempt.integrator->estimate_remaining_work() < sampling.remaining_work;
  meter.max_work = is_exclusive() ? infinity() : std::max(budget, is_leading ? kBudgetGrowth * meter.work : 0);
  meter.max_evaluation_count = settings_.max_evals == 0 ? ~0ULL : settings_.max_evals / (is_exclusive() ? 1 : 2);
  StepStatus status = StepStatus::kNotApplicable;
  try {
    if (!formulas_) formulas_.emplace(model_);
    if (attempt.method->is_speculative && has_narrow_feature(*sampling.transforms))
      throw UnusableStructure("the analysis found a narrow feature or a rare region");
    if (attempt.method->is_speculative && probe_points_.get_row_count() == 0)
      probe_points_ = sampling.transforms->list_representative_points();
    const bool is_restored = !attempt.integrator && create_integrator(attempt, [&] {
      return attempt.method->create_integrator({model_, *formulas_, backend_, meter, probe_points_, settings_.seed,
                                                is_exclusive(), select_executor_, settings_.principal_value});
    });
    const StepStatus restored_status = attempt.integrator->get_estimate().estimate.has_finite_error()
                                           ? StepStatus::kNewEstimate
                                           : StepStatus::kInProgress;
    const StepStatus step_status = is_restored ? restored_status : attempt.integrator->step(criteria);
    if (contradicts_samples(attempt.integrator->get_estimate(), sampling.estimate))
      throw UnusableStructure("the sampling methods contradict it");
    status = step_status;
  } catch (const WorkLimitReached&) {
    const bool can_resume = !is_exclusive() && (attempt.method->is_speculative || budget < get_max_budget());
    attempt.exhausted_budget = can_resume ? budget : 0;
    status = can_resume ? StepStatus::kInProgress : StepStatus::kEvaluationLimit;
  } catch (const UnusableStructure& error) {
    attempt.integrator.reset();
    attempt.stored_state.clear();
    attempt.failure = error.what();
  }
  if (status != StepStatus::kInProgress && status != StepStatus::kNewEstimate) attempt.stop_status = status;
  if (status != StepStatus::kNewEstimate) return false;
  if (criteria.get_error_ratio(attempt.integrator->get_estimate()) < criteria.get_error_ratio(get_estimate()))
    best_index_ = index;
  return index == best_index_;
}

void StructureSearch::resume_methods() {
  for (Attempt& attempt : attempts_) {
    if (attempt.stop_status != StepStatus::kNotApplicable) attempt.stop_status.reset();
  }
}

std::optional<StepStatus> StructureSearch::get_stop_status() const {
  const Attempt& attempt = attempts_.front();
  return is_exclusive() || (attempt.integrator && attempt.integrator->is_limit_final()) ? attempt.stop_status
                                                                                        : std::nullopt;
}

bool StructureSearch::is_line_search() const { return attempts_.front().method == &kLineMethod; }

const ScaledEstimate& StructureSearch::get_estimate() const {
  static const ScaledEstimate empty;
  return attempts_[best_index_].integrator ? attempts_[best_index_].integrator->get_estimate() : empty;
}

u64 StructureSearch::get_evaluation_count() const {
  u64 count = 0;
  for (const Attempt& attempt : attempts_) count += attempt.meter.evaluation_count;
  return count;
}

std::string_view StructureSearch::get_method_name() const { return attempts_[best_index_].method->name; }

void StructureSearch::describe_method(Result& result) const {
  const Attempt& attempt = attempts_[best_index_];
  result.method = get_method_name();
  if (!attempt.failure.empty())
    result.diagnostics.push_back({DiagnosticCode::kUnconfirmedStructure, {result.method, attempt.failure}});
  if (!attempt.integrator) return;
  if (attempt.stop_status == StepStatus::kOutOfMemory && attempt.integrator->get_memory_issue())
    result.diagnostics.push_back(*attempt.integrator->get_memory_issue());
  const Diagnostics findings = attempt.integrator->list_findings();
  result.diagnostics.insert(result.diagnostics.end(), findings.begin(), findings.end());
  if (!get_estimate().estimate.has_finite_error()) return;
  result.reason =
      fmt::format("Used {}, {}; samples of the original formula confirm it.", attempt.integrator->get_description(),
                  is_exclusive() ? "as requested" : "because the formula has that structure");
  attempt.integrator->describe_path(result);
  if (Structure structure = attempt.integrator->get_structure(); !structure.variables.empty())
    result.structure = std::make_shared<const Structure>(std::move(structure));
}

}  // namespace orthant
