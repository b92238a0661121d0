#include "methods/cubature/adaptive.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/archive.hpp"
#include "core/cancellation.hpp"
#include "methods/cubature/drift_check.hpp"
#include "methods/cubature/error_calibration.hpp"
#include "methods/cubature/partition.hpp"
#include "methods/cubature/rules.hpp"
#include "primitives/cuda/sources.hpp"

namespace orthant {

static void serialize(Archive& archive, RegionTotals& totals) {
  archive("value", totals.value)("error", totals.error)("abs_integral", totals.abs_integral)("irreducible_error",
                                                                                             totals.irreducible_error);
}

static void serialize(Archive& archive, RegionSummary& summary) {
  const auto counts =
      archive("totals", summary.totals)
          .exchange("bucket_counts", std::vector(summary.bucket_counts.begin(), summary.bucket_counts.end()));
  validate_record(counts.size() == summary.bucket_counts.size(), "bucket_counts");
  std::ranges::copy(counts, summary.bucket_counts.begin());
}

namespace {

constexpr int kMaxChallengerDimension = 12;
constexpr int kMaxNonSmoothChallengerDimension = 7;

constexpr double kErrorFractionToSplit =
    0.7;  // The fraction of the reducible error whose regions are split in one step.
// Above this effective sample size, a mixture would only distort the faces of a bounded domain.
constexpr double kMinBroadSampleFraction = 0.1;
constexpr CalibrationLimits kCautiousRuleLimits = {1, 1, 100};
// With a larger error, only the probes have touched the flank of the mass, and they do not bound it.
constexpr double kMaxErrorOverMass = 100;
constexpr double kUncalibratedFactor = 10;
constexpr double kMinCalibrationFactor = 1.0 / 8;
constexpr std::size_t kMaxRegionCount = 0xf0000000;
constexpr std::size_t kMinCapacity = 8;
constexpr std::size_t kInitialBytes = 1 << 20;
constexpr std::size_t kGrowthFactor = 8;

// Returns the typical error of a region in error bucket `bucket`.
double get_typical_error(int bucket) { return std::ldexp(1.44, bucket - 1023); }

class AdaptiveCubature final : public Integrator {
 public:
  explicit AdaptiveCubature(const IntegratorContext& context)
      : Integrator(context),
        rule_(
            get_embedded_rule(get_analysis().get_dimension(), !get_analysis().get_domain().has_interior_discontinuity)),
        merged_totals_(get_analysis().get_output_count()) {}

  void serialize_state(Archive& archive) override {
    archive.serialize_version(1);
    get_transforms().serialize_pointer(archive, transformed_);
    RegionList list = get_region_count() > 0 ? store_->gather({}, get_region_count()) : RegionList{};
    archive("pending_bounds", pending_bounds_)("capacity", capacity_)("reliability_issue", reliability_issue_)(
        "step_count", step_count_);
    archive("bounds", list.bounds)("counts_by_rank", list.counts_by_rank)("summaries", summaries_)("merged_totals",
                                                                                                   merged_totals_);
    if (!get_analysis().is_enabled()) archive("drift_check", drift_check_);
    archive.serialize_table("states", list.states, "value", &RegionState::value, "error", &RegionState::error,
                            "abs_integral", &RegionState::abs_integral, "split_axis", &RegionState::split_axis,
                            "creation_step", &RegionState::creation_step);
    if (archive.has_field("calibration", true)) archive("calibration", calibration_);
    const int dimension = get_analysis().get_dimension();
    const std::size_t output_count = get_analysis().get_output_count();
    const std::size_t stride = 2 * static_cast<std::size_t>(dimension);
    validate_record(list.bounds.size() * output_count == list.states.size() * stride &&
                        list.bounds.size() % stride == 0 && list.bounds.size() / stride <= capacity_ &&
                        capacity_ <= kMaxRegionCount && pending_bounds_.size() % stride == 0 &&
                        std::ranges::all_of(list.states,
                                            [&](const RegionState& state) {
                                              return state.split_axis >= kUnsplittable && state.split_axis < dimension;
                                            }),
                    "states");
    validate_record(
        merged_totals_.size() == output_count &&
            (summaries_.size() == output_count || (summaries_.empty() && get_estimate().components.empty())),
        "summaries");
    validate_record(calibration_.has_output_count(output_count), "calibration");
    if (!archive.is_reading()) return;
    if (transformed_ == nullptr || (list.states.empty() && pending_bounds_.empty())) {
      capacity_ = 0;  // step() creates an empty store.
      return;
    }
    store_ = get_backend().make_region_store(transformed_->integrand, rule_);
    // No run reserves more than this, so a larger capacity is corrupt, and would only exhaust the memory.
    const std::size_t region_count = (list.bounds.size() + pending_bounds_.size()) / stride;
    capacity_ = std::min(capacity_, kGrowthFactor * (2 * region_count + kInitialBytes / get_region_bytes() + 1));
    if (!store_->reserve(capacity_)) throw MachineError("there is not enough memory for the checkpoint's regions");
    if (!list.states.empty()) store_->append(list, 0);
  }

  [[nodiscard]] std::string get_description() const override {
    return transformed_ == nullptr || transformed_->is_product()
               ? "adaptive cubature"
               : "adaptive cubature with a mixture transform fitted to the peaks";
  }
  [[nodiscard]] const TransformedIntegrand* get_transformed_integrand() const override { return transformed_; }
  [[nodiscard]] u64 get_region_count() const override { return store_ ? store_->size() : 0; }

  StepStatus step(const StoppingCriteria& criteria) override {
    if (!store_ && pending_bounds_.empty() && !choose_transform(criteria)) return StepStatus::kEvaluationLimit;
    if (!store_) store_ = get_backend().make_region_store(transformed_->integrand, rule_);
    if (!pending_bounds_.empty()) return evaluate_initial_regions(criteria);
    if (get_estimate().components.empty()) return StepStatus::kPrecisionLimit;
    // The output with the largest ratio of error to tolerance drives the step.
    const std::size_t driving_output_index = criteria.find_worst_component(get_estimate());
    const double tolerance = criteria.get_tolerance(get_estimate(), driving_output_index);
    const RegionTotals& merged = merged_totals_[driving_output_index];
    if (merged.error > tolerance) return StepStatus::kOutOfMemory;
    auto [filter, count] = choose_regions(driving_output_index, tolerance);
    const double irreducible_error =
        summaries_[driving_output_index].totals.irreducible_error + merged.irreducible_error;
    if (count == 0 || (irreducible_error > tolerance &&
                       irreducible_error > 0.5 * get_estimate().components[driving_output_index].error))
      return merged.error > irreducible_error ? StepStatus::kOutOfMemory : StepStatus::kPrecisionLimit;
    count = std::min<u64>(count, criteria.remaining_evaluations / (2ULL * rule_->node_count));
    if (count == 0) return StepStatus::kEvaluationLimit;
    if (!ensure_capacity(store_->size() + count, criteria)) {
      if (store_->size() > capacity_ - capacity_ / 8) return merge_lowest_error_regions(driving_output_index);
      count = capacity_ - store_->size();
    }
    store_->split(filter, count, step_count_ + 1);
    ++step_count_;
    record_work(2 * count * rule_->node_count, get_evaluation_cost());
    return update_estimate();
  }

  IntegratorSnapshot get_snapshot(const RegionFilter& filter, std::size_t max_region_count) override {
    IntegratorSnapshot snapshot{.transformed_integrand = transformed_, .box_filter = filter, .box_rule = rule_};
    if (get_region_count() == 0) return snapshot;
    snapshot.make_kernel_source = [integrand = transformed_->integrand, rule = rule_] {
      return cuda::make_compiled_source(cuda::make_rule_spec(integrand->program, rule->shape),
                                        {cuda::get_initial_check_mode(*integrand)})
          .text;
    };
    const auto max_count = static_cast<double>(max_region_count);
    const RegionSummary summary =
        filter.sliced_axis_mask == 0 && !summaries_.empty() ? summaries_[0] : store_->reduce_regions(filter)[0];
    if (const double count = std::accumulate(summary.bucket_counts.begin(), summary.bucket_counts.end(), 0.0);
        count > max_count) {
      snapshot.box_filter.base_probability = max_count / 3 / count;
      snapshot.box_filter.probability_per_error = max_count / 3 / std::max(summary.totals.error, 1e-290);
      snapshot.box_filter.probability_per_volume = max_count / 3;
    }
    snapshot.boxes = store_->gather(snapshot.box_filter, 2 * max_region_count);
    // Visualizations show only the first output.
    std::erase_if(snapshot.boxes.states,
                  [this, k = 0UL](const RegionState&) mutable { return k++ % merged_totals_.size() != 0; });
    return snapshot;
  }

 private:
  [[nodiscard]] double get_evaluation_cost() const {
    return transformed_->integrand->get_cost() +
           2.0 * static_cast<double>(get_analysis().get_dimension() * merged_totals_.size());
  }
  [[nodiscard]] double get_work_per_region() const { return get_evaluation_cost() * rule_->node_count; }

  // The product transform keeps break points on region faces. The mixture transform whitens a single correlated or very
  // narrow mode.
  bool choose_transform(const StoppingCriteria& criteria) {
    const int dimension = get_analysis().get_dimension();
    const u64 max_region_count = std::min<u64>(
        criteria.remaining_evaluations / rule_->node_count,
        criteria.max_memory == 0
            ? kMaxRegionCount
            : criteria.max_memory / 2 / get_bytes_per_region(dimension, get_analysis().get_output_count()));
    if (criteria.remaining_evaluations < static_cast<u64>(rule_->node_count)) return false;
    if (!get_analysis().is_enabled()) {
      transformed_ = &get_transforms().get_product_transform();
      pending_bounds_ = make_uniform_partition(dimension, 1);
      return true;
    }
    const bool has_single_mode =
        get_analysis().get_modes().size() == 1 && !get_analysis().get_unit_cube_modes().empty();
    const bool is_broad =
        dimension > kMaxDenseRuleDimension &&
        std::ranges::all_of(get_analysis().get_domain().axes, &DomainAxis::is_bounded) &&
        get_transforms().get_product_transform().pilot.relative_effective_sample_size > kMinBroadSampleFraction;
    const bool is_correlated =
        has_single_mode && !is_broad &&
        get_analysis().get_modes().front().component.get_correlation_volume_ratio() < (dimension <= 3 ? 0.02 : 0.5);
    const EnclosureCheck& check = get_transforms().get_enclosure_check();
    const bool prefer_mixture = !check.has_hidden_features() && is_correlated &&
                                get_transforms().get_mixture_transform() != nullptr &&
                                get_transforms().get_mixture_transform()->pilot.relative_effective_sample_size > 0.3;
    std::optional<std::vector<double>> boxes;
    if (!prefer_mixture)
      boxes =
          make_mode_partition(get_transforms(), std::clamp<u64>(max_region_count, 1, 40'000'000 / rule_->node_count));
    const bool has_all_boxes = boxes.has_value();
    if (!boxes && check.has_hidden_features() && check.boxes.get_row_count() <= max_region_count)
      boxes = flatten_boxes(check.boxes);
    transformed_ = boxes || get_transforms().get_mixture_transform() == nullptr
                       ? &get_transforms().get_product_transform()
                       : get_transforms().get_mixture_transform();
    // Modes without exponentials have long tails, which subdivision detects without an initial partition.
    const bool has_long_tailed_modes = !boxes && dimension <= 3 && get_analysis().get_modes().size() > 1 &&
                                       !get_transforms().has_exponential() && get_analysis().is_smooth();
    if (has_long_tailed_modes) transformed_ = &get_transforms().get_product_transform();
    if (!has_all_boxes && check.has_hidden_features() && !(boxes && check.is_complete))
      reliability_issue_ = {DiagnosticCode::kPartitionTooCoarse};
    if (!boxes && !has_long_tailed_modes &&
        (transformed_->is_product() || !has_single_mode || get_transforms().has_poor_mixture_fit())) {
      reliability_issue_ = {DiagnosticCode::kPartitionTooCoarse};
    }
    pending_bounds_ = boxes ? *std::move(boxes)
                            : make_uniform_partition(
                                  dimension, std::clamp<u64>(max_region_count, 1, 1 << std::min(dimension + 2, 8)));
    return true;
  }

  StepStatus evaluate_initial_regions(const StoppingCriteria& criteria) {
    const std::size_t stride = 2 * static_cast<std::size_t>(get_analysis().get_dimension());
    if (pending_bounds_.size() / stride * rule_->node_count > criteria.remaining_evaluations)
      return StepStatus::kEvaluationLimit;
    const auto count =
        std::min(pending_bounds_.size() / stride,
                 static_cast<std::size_t>(1 + get_backend().get_granularity().max_step_cost / get_work_per_region()));
    if (!ensure_capacity(store_->size() + count, criteria)) return StepStatus::kOutOfMemory;
    store_->append({{pending_bounds_.end() - static_cast<std::ptrdiff_t>(count * stride), pending_bounds_.end()}, {}},
                   step_count_ + 1);
    ++step_count_;
    pending_bounds_.resize(pending_bounds_.size() - count * stride);
    record_work(count * rule_->node_count, get_evaluation_cost());
    return pending_bounds_.empty() ? update_estimate() : StepStatus::kInProgress;
  }

  // Selects the regions with the largest errors: enough to account for most of the error or to saturate the device, but
  // none that need no refinement to reach `tolerance`.
  [[nodiscard]] std::pair<RegionFilter, std::size_t> choose_regions(std::size_t driving_output_index,
                                                                    double tolerance) const {
    const RegionSummary& summary = summaries_[driving_output_index];
    const std::optional<double> split_fraction = get_context().settings.split_fraction;
    const bool is_textbook = split_fraction || !get_analysis().is_enabled();
    const double fraction = split_fraction.value_or(kErrorFractionToSplit);
    const WorkGranularity granularity = get_backend().get_granularity();
    const double reducible_error = summary.totals.error - summary.totals.irreducible_error;
    const double required_reduction = get_estimate().components[driving_output_index].error - 0.6 * tolerance;
    const double low_cost_region_count =
        8 * granularity.launch_overhead_cost / get_work_per_region() + static_cast<double>(store_->size()) / 256;
    const double max_count = 1 + granularity.max_step_cost / (2 * get_work_per_region());
    RegionFilter filter{.output = static_cast<int>(driving_output_index)};
    double count = 0;
    double error = 0;
    for (int bucket = kErrorBucketCount - 1; bucket > 0; --bucket) {
      const double bucket_size = summary.bucket_counts[bucket];
      if (bucket_size == 0) continue;
      const bool is_required = split_fraction ? fraction == 1 || error < fraction * reducible_error
                                              : error < std::min(fraction * reducible_error, required_reduction);
      const bool is_low_cost = !is_textbook && count + bucket_size < low_cost_region_count &&
                               get_typical_error(bucket) * static_cast<double>(store_->size()) > 0.1 * tolerance;
      if (count > 0 && (!(is_required || is_low_cost) || count > max_count)) break;
      filter.min_bucket = bucket;
      count += bucket_size;
      error += bucket_size * get_typical_error(bucket);
    }
    if (fraction == 0 && count > 1) return {select_worst_region(filter, static_cast<std::size_t>(count)), 1};
    return {filter, static_cast<std::size_t>(std::min(count, max_count))};
  }

  // Narrows `filter`, which matches `count` regions, to the one with the largest error.
  [[nodiscard]] RegionFilter select_worst_region(RegionFilter filter, std::size_t count) const {
    const RegionList regions = store_->gather(filter, count);
    const std::size_t dimension = get_analysis().get_dimension();
    const auto get_error = [&](std::size_t k) {
      return regions.states[k * merged_totals_.size() + filter.output].error;
    };
    std::size_t worst_index = 0;
    for (std::size_t k = 1; k < regions.states.size() / merged_totals_.size(); ++k) {
      // The margin keeps rounding from breaking ties, so that back ends agree on symmetric integrands.
      if (get_error(k) > 1.001 * get_error(worst_index)) worst_index = k;
    }
    std::copy_n(&regions.bounds[2 * dimension * worst_index], dimension, filter.point);
    filter.sliced_axis_mask = (1U << dimension) - 1;
    return filter;
  }

  [[nodiscard]] std::size_t get_region_bytes() const {
    return get_bytes_per_region(get_analysis().get_dimension(), get_analysis().get_output_count());
  }

  // Growing the store reallocates it. Capacities are chosen so that the old and new allocations together fit the memory
  // budget.
  bool ensure_capacity(std::size_t region_count, const StoppingCriteria& criteria) {
    if (region_count <= capacity_) return true;
    const std::size_t region_bytes = get_region_bytes();
    std::size_t budget = criteria.max_memory;
    if (budget == 0)
      budget = region_count * region_bytes <= kInitialBytes
                   ? 2 * kInitialBytes
                   : (get_backend().get_free_memory() + capacity_ * region_bytes) / 2;
    std::size_t capacity =
        std::clamp(budget / region_bytes / (kGrowthFactor + 1) * kGrowthFactor, kMinCapacity, kMaxRegionCount);
    if (capacity < 2 * capacity_) return false;
    while (capacity / kGrowthFactor >= std::max(region_count, kInitialBytes / region_bytes)) capacity /= kGrowthFactor;
    while (capacity > capacity_ && !store_->reserve(capacity)) capacity /= 2;
    capacity_ = std::max(capacity_, capacity);
    return region_count <= capacity_;
  }

  // Merges the quarter of the regions with the smallest errors into merged_totals_, which cannot be refined further.
  StepStatus merge_lowest_error_regions(std::size_t driving_output_index) {
    const CancellationScope uncancellable(nullptr);
    const std::size_t target_count = std::max<std::size_t>(store_->size() / 4, 1);
    const std::array<u32, kErrorBucketCount>& counts = summaries_[driving_output_index].bucket_counts;
    int bucket = 0;
    std::size_t lower_bucket_region_count = 0;
    while (lower_bucket_region_count + counts[bucket] < target_count) lower_bucket_region_count += counts[bucket++];
    const auto merge = [&](int max_bucket, std::size_t count) {
      const std::vector<RegionTotals> totals =
          store_->discard({.max_bucket = max_bucket, .output = static_cast<int>(driving_output_index)}, count);
      for (std::size_t k = 0; k < totals.size(); ++k) accumulate(merged_totals_[k], totals[k]);
    };
    if (lower_bucket_region_count > 0) merge(bucket - 1, lower_bucket_region_count);
    merge(bucket, target_count - lower_bucket_region_count);
    return update_estimate();
  }

  [[nodiscard]] CalibrationLimits choose_calibration_limits() const {
    const Domain& domain = get_analysis().get_domain();
    if (domain.get_dimension() <= kMaxDenseRuleDimension || domain.has_interior_discontinuity)
      return kCautiousRuleLimits;
    // The flank of a narrow peak shows in the probes long before it changes the value.
    const bool may_shrink = get_analysis().get_min_mode_volume() > 0.01 && get_analysis().is_smooth() &&
                            domain.feature_arguments.empty() && domain.singular_loci.empty() &&
                            std::ranges::all_of(domain.axes, &DomainAxis::is_bounded);
    return {kUncalibratedFactor, may_shrink ? kMinCalibrationFactor : 1, infinity()};
  }

  StepStatus update_estimate() {
    const CancellationScope uncancellable(nullptr);  // The regions have changed already.
    summaries_ = store_->reduce_regions({});
    record_work(0, 0);
    Estimate result{.reliability_issue = reliability_issue_};
    for (std::size_t k = 0; k < merged_totals_.size(); ++k) {
      RegionTotals totals = summaries_[k].totals;
      accumulate(totals, merged_totals_[k]);
      result.components.push_back({totals.value, totals.error, totals.abs_integral});
      if (totals.abs_integral > 0 && totals.error - totals.irreducible_error > kMaxErrorOverMass * totals.abs_integral)
        result.reliability_issue = {DiagnosticCode::kPartitionTooCoarse};
    }
    if (get_analysis().is_enabled()) {
      std::vector<double> irreducible_errors;
      for (std::size_t k = 0; k < summaries_.size(); ++k)
        irreducible_errors.push_back(summaries_[k].totals.irreducible_error + merged_totals_[k].error);
      calibration_.apply(result, irreducible_errors, get_evaluation_count(), choose_calibration_limits());
    } else {
      drift_check_.adjust_errors(static_cast<double>(store_->size()), result);
      // One application of the rule has no second level to check its error against.
      result.is_warm_up = store_->size() == 1 && summaries_[0].bucket_counts[0] == 0;
    }
    return set_estimate(std::move(result));
  }

  std::shared_ptr<const Rule> rule_;
  const TransformedIntegrand* transformed_ = nullptr;
  std::unique_ptr<RegionStore> store_;
  std::vector<double> pending_bounds_;
  std::size_t capacity_ = 0;
  std::vector<RegionSummary> summaries_;  // summaries_ and merged_totals_ have one entry per output.
  std::vector<RegionTotals> merged_totals_;
  std::optional<Diagnostic> reliability_issue_;
  ErrorCalibration calibration_;
  DriftCheck drift_check_;  // Used only without the analysis.
  u32 step_count_ = 0;
};

std::optional<Suitability> assess_adaptive_cubature(const IntegratorContext& context) {
  const int dimension = context.transforms.get_analysis().get_dimension();
  const int max_dimension = context.transforms.get_analysis().get_domain().has_interior_discontinuity
                                ? kMaxNonSmoothChallengerDimension
                                : kMaxChallengerDimension;
  const bool is_suitable = context.settings.method == "auto"
                               ? dimension <= max_dimension && !may_defeat_sparse_rule(context.transforms)
                               : context.settings.method == "cubature";
  const bool has_hidden_features = context.transforms.get_enclosure_check().has_hidden_features();
  if (!is_suitable && has_hidden_features)
    return Suitability{.rank = 70, .is_validation_only = true, .covers_hidden_features = true};
  if (!is_suitable) return std::nullopt;
  if (has_hidden_features)
    return Suitability{
        .rank = 20, .reason = "subdivision starts from the narrow features", .covers_hidden_features = true};
  return dimension <= kMaxDenseRuleDimension ? Suitability{20, "subdivision is efficient in low dimensions"}
                                             : Suitability{.rank = 50, .has_sparse_nodes = true};
}

}  // namespace

const MethodDescriptor kAdaptiveCubatureMethod = {"adaptive",
                                                  "cubature",
                                                  ErrorModel::kDeterministic,
                                                  assess_adaptive_cubature,
                                                  nullptr,
                                                  create_sole_integrator<AdaptiveCubature>};

}  // namespace orthant
