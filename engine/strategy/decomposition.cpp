#include "strategy/decomposition.hpp"

#include "core/archive.hpp"
#include "strategy/scheduler.hpp"

namespace orthant {
namespace {

// Multiplies each component by its unit in `analysis` to the power `sign`.
void rescale_components(std::vector<ComponentEstimate>& components, const IntegrandAnalysis& analysis, double sign) {
  for (std::size_t k = 0; k < components.size(); ++k) {
    ComponentEstimate& component = components[k];
    component.standard_error.reset();
    for (double* field : {&component.value, &component.error, &component.abs_integral})
      *field = scale_by_power_of_two(*field, sign * analysis.get_log2_unit(k));
  }
}

class DecompositionIntegrator final : public Integrator {
 public:
  DecompositionIntegrator(const IntegratorContext& context, std::unique_ptr<Decomposition> decomposition)
      : Integrator(context), decomposition_(std::move(decomposition)) {}

  [[nodiscard]] std::string get_description() const override { return decomposition_->get_description(); }
  [[nodiscard]] const TransformedIntegrand* get_transformed_integrand() const override { return nullptr; }
  IntegratorSnapshot get_snapshot(const RegionFilter& /*filter*/, std::size_t /*max_box_count*/) override { return {}; }

  StepStatus step(const StoppingCriteria& criteria) override {
    if (!transforms_) analyze_subproblem();
    const IntegrandAnalysis& analysis = transforms_->get_analysis();
    if (analysis.is_resolved_without_integration()) return StepStatus::kNotApplicable;
    if (!scheduler_) start_scheduler();
    const double fraction = decomposition_->allocate_tolerance(estimates_.size());
    StoppingCriteria subproblem_criteria = criteria;
    subproblem_criteria.analysis = &analysis;
    subproblem_criteria.relative_tolerance *= fraction;
    subproblem_criteria.absolute_tolerance = scale_by_power_of_two(
        criteria.absolute_tolerance * fraction, get_analysis().get_log2_unit() - analysis.get_log2_unit());

    const u64 previous_evaluation_count = scheduler_->get_evaluation_count();
    const StepStatus status = scheduler_->step(subproblem_criteria);
    record_work(scheduler_->get_evaluation_count() - previous_evaluation_count,
                transforms_->get_product_transform().integrand->get_cost());
    if (status == StepStatus::kEvaluationLimit || status == StepStatus::kOutOfMemory) {
      scheduler_->resume_methods();  // The next call has other limits.
      return status;
    }
    if (!scheduler_->is_converged(subproblem_criteria) && status != StepStatus::kPrecisionLimit)
      return StepStatus::kInProgress;
    if (!scheduler_->get_estimate().is_reliable()) return StepStatus::kNotApplicable;

    rescale_components(estimates_.emplace_back(scheduler_->get_estimate().components), analysis, 1);
    scheduler_.reset();
    transforms_.reset();
    auto [estimate, can_improve] = decomposition_->combine(estimates_);
    if (estimate.components.empty()) return StepStatus::kInProgress;
    rescale_components(estimate.components, get_analysis(), -1);
    set_estimate(std::move(estimate));
    return can_improve || status != StepStatus::kPrecisionLimit ? StepStatus::kNewEstimate : status;
  }

 private:
  void analyze_subproblem() {
    transforms_.emplace(
        decomposition_->make_subproblem(estimates_.size()), get_seed(),
        get_context().settings.rel.value_or(1e-6) * decomposition_->allocate_tolerance(estimates_.size()));
  }
  void start_scheduler() { scheduler_.emplace(IntegratorContext{*transforms_, get_backend(), get_context().settings}); }

  void serialize_state(Archive& archive) override {
    archive.serialize_version(1);
    archive("decomposition", *decomposition_)("estimates", estimates_);
    for (const std::vector<ComponentEstimate>& components : estimates_)
      validate_record(components.size() == get_analysis().get_output_count(), "estimates");
    if (!archive.has_field("scheduler", scheduler_.has_value())) return;
    if (archive.is_reading()) analyze_subproblem();
    if (transforms_->get_analysis().is_resolved_without_integration())
      throw ObsoleteRecord("the subproblem needs no integration");
    archive("transforms", *transforms_);
    if (archive.is_reading()) start_scheduler();
    archive("scheduler", *scheduler_);
  }

  std::unique_ptr<Decomposition> decomposition_;
  Decomposition::SubproblemEstimates estimates_;
  // These two belong to the subproblem in progress.
  std::optional<TransformSet> transforms_;
  std::optional<Scheduler> scheduler_;
};

}  // namespace

std::unique_ptr<Integrator> make_decomposition_integrator(const IntegratorContext& context,
                                                          std::unique_ptr<Decomposition> decomposition) {
  return std::make_unique<DecompositionIntegrator>(context, std::move(decomposition));
}

}  // namespace orthant
