#include "methods/vegas/vegas.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/archive.hpp"
#include "methods/precision_selector.hpp"
#include "methods/vegas/grid.hpp"
#include "methods/vegas/iteration_average.hpp"

namespace orthant {
namespace {

constexpr int kMinStratumTaskBits = 2;  // log2 of the minimum mean task count per stratum.
constexpr int kMaxTrainingBits = 22;
constexpr int kMaxWarmUpCount = 24;
constexpr double kMaxStepsPerIteration = 64;
constexpr int kMaxStratifiedDimension = 4;
constexpr u32 kFirstStream = 1U << 24;

class VegasIntegrator final : public Integrator {
 public:
  explicit VegasIntegrator(const IntegratorContext& context)
      : Integrator(context),
        transformed_(choose_vegas_transform(get_transforms())),
        cost_(transformed_.integrand->get_cost() + kGridLookupCost * get_analysis().get_dimension()),
        grid_(get_analysis(), transformed_),
        precision_(context, transformed_),
        sample_scale_(transformed_.pilot.abs_integral) {
    // The warm-start grid is not used for a narrow mode, which may have moved; the analysis has already adapted grid_
    // to it.
    const WarmStart* warm_start = context.warm_start;
    if (warm_start != nullptr && warm_start->candidate.transform == transformed_.kind &&
        std::ssize(warm_start->grid_edges) == get_analysis().get_dimension() &&
        get_analysis().get_min_mode_volume() > 0.01)
      grid_.set_edges(warm_start->grid_edges);
  }

  void serialize_state(Archive& archive) override {
    if (archive.serialize_version(2) >= 2) archive("precision", precision_);
    archive("grid", grid_)("sample_scale", sample_scale_)("stratum_weights", stratum_weights_)("batch", batch_);
    archive("averages", averages_)("scaled_covariance", scaled_covariance_)("accumulated_sample_count",
                                                                            accumulated_sample_count_);
    archive("last_variance", last_variance_)("max_step_cost", max_step_cost_)("is_improving", is_improving_)(
        "training_bits", training_bits_);
    archive("warm_up_count", warm_up_count_)("frozen_iteration_count", frozen_iteration_count_)("iteration_count",
                                                                                                iteration_count_);
    validate_record((stratum_weights_.empty() || std::has_single_bit(stratum_weights_.size())) &&
                        (averages_.size() == get_analysis().get_output_count() ||
                         (averages_.empty() && iteration_count_ == 0 && frozen_iteration_count_ == 0 && !batch_)),
                    "averages");
    validate_record(
        accumulated_sample_count_ >= 0 && is_finite(accumulated_sample_count_) && frozen_iteration_count_ >= 0 &&
            training_bits_ >= 0 && training_bits_ <= kMaxTrainingBits &&
            std::ranges::all_of(stratum_weights_, [](double weight) { return weight > 0 && weight < 1e300; }),
        "stratum_weights");
    if (!batch_) return;
    batch_->validate_shape(get_analysis().get_dimension(), get_analysis().get_output_count());
    validate_record(!stratum_weights_.empty() && batch_->get_plan().strata.size() == stratum_weights_.size() &&
                        batch_->get_histogram().empty() == (frozen_iteration_count_ != 0),
                    "strata");
  }

  [[nodiscard]] std::string get_description() const override {
    return transformed_.is_product() ? "VEGAS+" : "VEGAS+ with a mixture transform fitted to the peaks";
  }
  [[nodiscard]] const TransformedIntegrand* get_transformed_integrand() const override { return &transformed_; }

  [[nodiscard]] std::vector<std::vector<double>> get_grid_edges() const override { return grid_.get_edges(); }

  [[nodiscard]] bool has_single_precision_samples() const override { return precision_.has_single_precision_samples(); }

  StepStatus step(const StoppingCriteria& criteria) override {
    if (!batch_ && !plan_iteration(criteria)) return StepStatus::kEvaluationLimit;
    if (batch_->get_remaining_evaluations() > criteria.remaining_evaluations) return StepStatus::kEvaluationLimit;
    if (!kernel_) kernel_ = get_backend().make_sampling_kernel(transformed_.integrand, Periodization::kTentGrid);
    record_work(precision_.advance(*batch_, *kernel_, cost_, get_estimate(), criteria), cost_);
    if (!batch_->is_done()) return StepStatus::kInProgress;
    const Estimate estimate = finish_iteration();
    batch_.reset();
    const StepStatus status = set_estimate(precision_.finish_batch(estimate, averages_[0].get_last_weight_fraction()));
    return precision_.is_limiting(get_estimate(), criteria) ? StepStatus::kPrecisionLimit : status;
  }

  IntegratorSnapshot get_snapshot(const RegionFilter& /*filter*/, std::size_t /*max_region_count*/) override {
    IntegratorSnapshot snapshot{.transformed_integrand = &transformed_};
    if (!stratum_weights_.empty())
      snapshot =
          make_sampling_snapshot(transformed_, make_stratified_plan(stratum_weights_.size() << kMinStratumTaskBits));
    snapshot.lines = grid_.get_edges();
    return snapshot;
  }

 private:
  [[nodiscard]] int get_stratum_bits() const { return std::bit_width(stratum_weights_.size()) - 1; }

  // Small iterations train the grid while it improves, or while the remaining run is much longer than a training
  // iteration. Returns false if too few evaluations remain.
  bool plan_iteration(const StoppingCriteria& criteria) {
    const WorkGranularity granularity = get_backend().get_granularity();
    if (stratum_weights_.empty()) {
      const double max_count_within_budget = std::min(static_cast<double>(criteria.remaining_evaluations) / 8,
                                                      400 * granularity.launch_overhead_cost / cost_);
      training_bits_ = std::clamp(static_cast<int>(std::log2(std::max(max_count_within_budget, 1.0))),
                                  criteria.remaining_evaluations < 1 << 15 ? 7 : 12, 17);
      stratum_weights_.assign(
          std::size_t{1} << std::clamp(training_bits_ - kMinPointBits - kMinStratumTaskBits - 1, 0, kMaxStratumBits),
          1);
    }
    // After migration to a faster device, much more training becomes worthwhile.
    if (granularity.max_step_cost > std::exchange(max_step_cost_, granularity.max_step_cost) &&
        frozen_iteration_count_ > 0) {
      training_bits_ = std::max(training_bits_, kMaxTrainingBits - 2);
      frozen_iteration_count_ = 0;
      is_improving_ = true;
    }
    const double required_samples = estimate_required_samples(criteria);
    const double training_samples = std::ldexp(1, training_bits_);
    const bool is_far_from_tolerance = required_samples > 64 * training_samples && training_bits_ < kMaxTrainingBits &&
                                       static_cast<double>(criteria.remaining_evaluations) > 64 * training_samples &&
                                       cost_ * training_samples < granularity.max_step_cost;
    const bool was_training = frozen_iteration_count_ == 0;
    const bool should_train = warm_up_count_ < kMaxWarmUpCount &&
                              ((was_training && (warm_up_count_ < 1 || (required_samples > 4 * training_samples &&
                                                                        (is_improving_ || is_far_from_tolerance)))) ||
                               (is_far_from_tolerance && required_samples > 64 * accumulated_sample_count_));
    if (should_train && warm_up_count_ > 1 && (!is_improving_ || !get_estimate().is_reliable()) &&
        is_far_from_tolerance)
      training_bits_ = std::min(training_bits_ + 2, kMaxTrainingBits);
    if (should_train || frozen_iteration_count_ == 0 || precision_.needs_restart(get_estimate(), criteria)) {
      averages_.assign(get_analysis().get_output_count(), {});
      scaled_covariance_.clear();
      accumulated_sample_count_ = 0;
    }
    frozen_iteration_count_ = should_train ? 0 : frozen_iteration_count_ + 1;
    // The first iteration on a frozen grid is small, because a larger lattice may need far fewer samples than
    // predicted.
    const double previous_samples = std::max(accumulated_sample_count_, training_samples);
    double sample_count =
        should_train
            ? std::ldexp(1, training_bits_)
            : std::clamp(frozen_iteration_count_ == 1 ? required_samples / 8 : required_samples,
                         frozen_iteration_count_ == 1 ? training_samples : previous_samples / 2, 12 * previous_samples);
    const int min_task_bits = get_stratum_bits() + kMinStratumTaskBits;
    const double max_count_within_budget = std::max(kMaxStepsPerIteration * granularity.max_step_cost / cost_,
                                                    std::ldexp(1, min_task_bits + kMinPointBits));
    sample_count =
        std::min({sample_count, static_cast<double>(criteria.remaining_evaluations), max_count_within_budget});

    const int total_bits = static_cast<int>(std::log2(std::max(sample_count, 1.0)));
    const int point_bits = std::min(choose_point_bits(total_bits, cost_, granularity), total_bits - min_task_bits);
    if (point_bits < kMinPointBits) return false;
    SamplePlan plan = make_stratified_plan(static_cast<std::size_t>(std::ldexp(sample_count, -point_bits)));
    plan.layout.point_bits = point_bits;
    plan.layout.training_scale = should_train ? compute_training_scale(sample_scale_) : 0;
    const std::size_t task_count = plan.strata.back().end_task;
    batch_.emplace(std::move(plan), task_count, get_analysis().get_output_count());
    ++iteration_count_;
    return true;
  }

  // Returns the number of additional samples needed to satisfy `criteria`.
  [[nodiscard]] double estimate_required_samples(const StoppingCriteria& criteria) const {
    if (!get_estimate().is_reliable()) return infinity();
    const double error_to_tolerance_ratio = 1.05 * criteria.get_error_ratio(get_estimate());
    return std::max(accumulated_sample_count_ * std::pow(error_to_tolerance_ratio, 1.5) -
                        (frozen_iteration_count_ > 0 ? 0.5 * accumulated_sample_count_ : 0),
                    0.0);
  }

  // Every stratum gets two tasks, the minimum for a variance estimate. The rest are allocated by stratum_weights_.
  [[nodiscard]] SamplePlan make_stratified_plan(std::size_t task_count) const {
    const int dimension = get_analysis().get_dimension();
    SamplePlan plan =
        make_sample_plan(dimension, get_seed(), kFirstStream + iteration_count_, Periodization::kTentGrid);
    plan.grid = grid_.get_bins();
    for (int bit = 0; bit < get_stratum_bits(); ++bit) ++plan.axes[bit % dimension].stratum_bits;
    for (int axis = 1; axis < dimension; ++axis)
      plan.axes[axis].stratum_shift = plan.axes[axis - 1].stratum_shift + plan.axes[axis - 1].stratum_bits;
    const auto spare_task_count = static_cast<double>(task_count - 2 * stratum_weights_.size());
    const double total = std::reduce(stratum_weights_.begin(), stratum_weights_.end());
    double cumulative_task_quota = 0;
    for (u32 stratum = 0; stratum < stratum_weights_.size(); ++stratum) {
      cumulative_task_quota += 2 + spare_task_count * (0.8 * stratum_weights_[stratum] / total +
                                                       0.2 / static_cast<double>(stratum_weights_.size()));
      const std::size_t first_task = stratum == 0 ? 0 : plan.strata.back().end_task;
      const std::size_t end_task =
          std::max(first_task + 2, std::min(static_cast<std::size_t>(std::lround(cumulative_task_quota)), task_count));
      plan.strata.push_back(
          {static_cast<u32>(end_task),
           static_cast<float>(task_count) / static_cast<float>((end_task - first_task) * stratum_weights_.size())});
    }
    return plan;
  }

  // Returns the factor that converts a task's sum to an estimate of the integral over its stratum.
  [[nodiscard]] double get_point_weight() const {
    return std::ldexp(1, -static_cast<int>(batch_->get_plan().layout.point_bits) - get_stratum_bits());
  }

  // Sums one output over the strata, and adds each stratum's variance to `variances`.
  IterationAverage::Entry sum_strata(std::size_t output, std::vector<double>& variances) const {
    const double point_weight = get_point_weight();
    IterationAverage::Entry entry{0, 0, 0, 1, static_cast<double>(batch_->get_evaluation_count())};
    double satterthwaite_sum = 0;
    for (std::size_t stratum = 0; stratum < variances.size(); ++stratum) {
      const GroupSums& sums = batch_->get_summary().get_group(stratum, output);
      const double count = sums.task_count;
      const double variance = sums.squared_deviation_sum * point_weight * point_weight / (count - 1) / count;
      entry.value += sums.get_sum() / count * point_weight;
      entry.abs_integral += sums.abs_sum / count * point_weight;
      entry.variance += variance;
      satterthwaite_sum += variance * variance / (count - 1);
      variances[stratum] += variance * count;
    }
    if (satterthwaite_sum > 0)
      entry.degrees_of_freedom = entry.variance * entry.variance / satterthwaite_sum;  // Welch-Satterthwaite equation.
    return entry;
  }

  Estimate finish_iteration() {
    const std::size_t output_count = averages_.size();
    std::vector<double> variances(stratum_weights_.size());
    const SampleSummary& summary = batch_->get_summary();
    IterationAverage::Entry entry{0, 0, 0, 1,
                                  static_cast<double>(batch_->get_evaluation_count())};  // The totals over all outputs.
    Estimate result;
    for (std::size_t k = 0; k < output_count; ++k) {
      TailIndexEstimator tail_estimator;
      for (const double value : summary.get_largest_samples(k)) tail_estimator.add(value * get_point_weight());
      const IterationAverage::Entry output_entry = sum_strata(k, variances);
      entry.variance += output_entry.variance;
      entry.abs_integral += output_entry.abs_integral;
      averages_[k].add(output_entry);
      result.components.push_back(averages_[k].estimate_component(result));
      tail_estimator.inflate_error(
          result.components[k], result.reliability_issue, averages_[k].get_last_weight_fraction(),
          may_sample_non_smooth_locus(get_analysis(), transformed_),
          get_unsampled_peak(get_transforms(), transformed_, entry.sample_count) / entry.sample_count);
    }
    scaled_covariance_.resize(summary.get_covariance().size());
    for (std::size_t i = 0; i < scaled_covariance_.size(); ++i)
      scaled_covariance_[i] +=
          op::square(IterationAverage::get_weight(entry) * get_point_weight()) * summary.get_covariance()[i];
    result.set_correlation(scaled_covariance_);
    std::ranges::transform(variances, stratum_weights_.begin(), [](double variance) {
      return std::pow(std::fmin(variance, 1e300), kStratumDamping / 2) + 1e-300;
    });
    accumulated_sample_count_ += entry.sample_count;
    if (entry.abs_integral > 0) sample_scale_ = entry.abs_integral;
    result.is_warm_up = averages_[0].size() < 2;
    if (transformed_.is_product() && !is_grid_sufficient(get_analysis()))
      require_min_sample_count(get_analysis(), entry.sample_count, result);
    if (frozen_iteration_count_ == 0) train_grid(entry);
    return result;
  }

  void train_grid(const IterationAverage::Entry& entry) {
    const double variance = entry.variance * entry.sample_count / op::square(entry.abs_integral);
    is_improving_ = !(variance > 0.7 * last_variance_) && entry.abs_integral > 0;
    last_variance_ = variance;
    grid_.refine(batch_->get_histogram());
    ++warm_up_count_;
  }

  const TransformedIntegrand& transformed_;
  double cost_;
  VegasGrid grid_;
  PrecisionSelector precision_;
  std::unique_ptr<SamplingKernel> kernel_;
  double sample_scale_;                  // The typical absolute value of a sample.
  std::vector<double> stratum_weights_;  // For each stratum, its standard deviation to the power kStratumDamping.
  std::optional<SampleBatch> batch_;
  std::vector<IterationAverage> averages_;  // One average per output.
  std::vector<double> scaled_covariance_;   // Proportional to the covariance matrix of the outputs.
  double accumulated_sample_count_ = 0;     // The number of samples in averages_.
  double last_variance_ = infinity();
  double max_step_cost_ = infinity();
  bool is_improving_ = true;
  int training_bits_ = 0;
  int warm_up_count_ = 0;
  int frozen_iteration_count_ = 0;  // Iterations since the grid last changed.
  u32 iteration_count_ = 0;
};

std::optional<Suitability> assess_lattice_vegas(const IntegratorContext& context) {
  return uses_classic_vegas(context.settings) ? std::nullopt : assess_vegas(context);
}

}  // namespace

const TransformedIntegrand& choose_vegas_transform(TransformSet& transforms) {
  const IntegrandAnalysis& analysis = transforms.get_analysis();
  const bool is_bounded = std::ranges::all_of(analysis.get_domain().axes, &DomainAxis::is_bounded);
  if (is_grid_sufficient(analysis) && is_bounded) return transforms.get_product_transform();
  const TransformedIntegrand* mixture_transform = transforms.get_mixture_transform();
  return mixture_transform != nullptr ? *mixture_transform : transforms.get_product_transform();
}

void require_min_sample_count(const IntegrandAnalysis& analysis, double sample_count, Estimate& estimate) {
  if (sample_count < compute_min_sample_count(analysis))
    estimate.reliability_issue = {DiagnosticCode::kTooFewSamples, {sample_count, compute_min_sample_count(analysis)}};
}

bool uses_classic_vegas(const Settings& settings) {
  return !settings.uses_analysis() || settings.vegas_points > 0 || settings.vegas_bins > 0 || settings.vegas_alpha ||
         settings.vegas_beta;
}

std::optional<Suitability> assess_vegas(const IntegratorContext& context) {
  const IntegrandAnalysis& analysis = context.transforms.get_analysis();
  // Without a narrow peak, its strata gain less than the other sampling method does from one large point set.
  const bool is_peaked = analysis.get_min_mode_volume() < 0.01 ||
                         !std::ranges::all_of(analysis.get_domain().axes, &DomainAxis::is_bounded);
  const bool is_competitive =
      analysis.get_dimension() > kMaxDenseRuleDimension
          ? is_peaked || (!analysis.is_smooth() && analysis.get_dimension() <= kMaxStratifiedDimension)
          : !analysis.is_smooth();
  if (context.settings.method == "vegas" || (context.settings.method == "auto" && is_competitive))
    return Suitability{60};
  return std::nullopt;
}

const MethodDescriptor kVegasMethod = {
    "vegas", "vegas", ErrorModel::kRandomized, assess_lattice_vegas, nullptr, create_sole_integrator<VegasIntegrator>};

}  // namespace orthant
