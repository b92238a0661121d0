// Host code shared by VEGAS and the lattice method: batches of sampling tasks, and statistics of their sums.
#pragma once

#include "core/statistics.hpp"
#include "methods/integrator.hpp"

namespace orthant {

// A region that no sample has hit has at most the volume of this many samples, with 99% confidence.
constexpr double kUnobservedSampleCount = 5;
constexpr int kMinPointBits = 5;
constexpr int kMaxStratumBits = 8;

// Returns a plan with a single stratum that uses the built-in lattice sequence.
SamplePlan make_sample_plan(int dimension, u64 seed, u32 stream, Periodization periodization);
// Returns log2 of the maximum point count for which the lattice sequence is constructed in `dimension` dimensions.
int get_max_lattice_bits(int dimension);
// Returns log2 of the point count per task, chosen so that 2^total_bits points saturate the device.
int choose_point_bits(int total_bits, double cost, const WorkGranularity& granularity);
// Returns SampleLayout::training_scale for samples of the typical magnitude `sample_scale`. It is never 0.
double compute_training_scale(double sample_scale);

// Executes a SamplePlan incrementally, with as many tasks per call as fit in one step.
class SampleBatch {
 public:
  SampleBatch() = default;
  SampleBatch(SamplePlan plan, std::size_t task_count, std::size_t output_count);

  // The remaining tasks use that precision. If many are not finite in single precision, the batch returns to double.
  void set_single_precision(bool is_single_precision) { plan_.layout.is_single_precision = is_single_precision; }
  // Runs the next tasks and returns the number of evaluations performed.
  u64 advance(SamplingKernel& kernel, double cost, const WorkGranularity& granularity);

  [[nodiscard]] std::size_t get_task_count() const { return task_count_; }
  [[nodiscard]] bool has_started() const { return next_task_ > 0; }
  [[nodiscard]] bool is_done() const { return next_task_ == get_task_count(); }
  [[nodiscard]] u64 get_evaluation_count() const { return get_task_count() << plan_.layout.point_bits; }
  [[nodiscard]] u64 get_remaining_evaluations() const {
    return (get_task_count() - next_task_) << plan_.layout.point_bits;
  }
  [[nodiscard]] const SamplePlan& get_plan() const { return plan_; }
  [[nodiscard]] const SampleSummary& get_summary() const { return summary_; }
  [[nodiscard]] const std::vector<u64>& get_histogram() const { return histogram_; }

  void serialize(Archive& archive);
  // Throws CorruptRecord unless the batch suits an integrand of this shape.
  void validate_shape(int dimension, std::size_t output_count) const;

 private:
  void load_task_sums(Archive& archive);
  void validate_tasks() const;

  SamplePlan plan_;
  std::size_t task_count_ = 0;
  SampleSummary summary_;  // Of the tasks before `next_task_`.
  std::vector<u64> histogram_;
  std::size_t next_task_ = 0;
};

// Keeps the largest absolute sample values. The sample variance carries no information about rarer samples, but the
// spacing of the largest values does.
class TailIndexEstimator : public LargestValues {
 public:
  // Increases component.error to allow for unobserved large samples, and sets reliability_issue if one sample
  // dominates. `weight` converts a sample to its contribution to the integral.
  void inflate_error(ComponentEstimate& component, std::optional<Diagnostic>& reliability_issue, double weight,
                     bool has_jumps, double unsampled_peak) const;
};

// Returns whether samples of `transformed` can encounter a jump or a kink.
bool may_sample_non_smooth_locus(const IntegrandAnalysis& analysis, const TransformedIntegrand& transformed);
// Returns the size of the samples in a small region that the sampling of `transformed` may not have hit, or 0.
double get_unsampled_peak(const TransformSet& transforms, const TransformedIntegrand& transformed, double sample_count);
// Returns the sample count needed to detect the narrowest mode under the product transform.
double compute_min_sample_count(const IntegrandAnalysis& analysis);
// Adds weight * a[i] * a[j] to entry (i, j) of `matrix`. Does nothing if `a` has one element (a single output).
void add_outer_product(std::vector<double>& matrix, std::span<const double> a, double weight);

// Returns a snapshot with the points of `plan`.
IntegratorSnapshot make_sampling_snapshot(const TransformedIntegrand& transformed, SamplePlan plan);

}  // namespace orthant
