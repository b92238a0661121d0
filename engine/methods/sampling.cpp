#include "methods/sampling.hpp"

#include <algorithm>
#include <cmath>

#include "core/archive.hpp"
#include "kernels/non_finite_check.h"
#include "primitives/cuda/sources.hpp"

namespace orthant {
namespace {

constexpr std::array<u32, kMaxDimension> kGenerator = {
#include "lattice_generator.inc"
};
constexpr std::size_t kMaxTaskCount = std::size_t{1} << 31;
// A launch has at most this many times the tasks that saturate the device, which bounds its memory.
constexpr int kMaxLaunchTaskBits = 5;
constexpr int kMinMaxBatchTaskBits = 19;
constexpr double kMinResolvingHitCount = 100;

// Returns log2 of the task count above which a batch gets longer tasks instead.
int get_max_task_bits(const WorkGranularity& granularity) {
  return std::max(kMinMaxBatchTaskBits, granularity.log2_saturating_task_count + kMaxLaunchTaskBits);
}

UnitCubeSamples sample_from_plan(SamplePlan plan, int dimension, std::size_t sample_count) {
  const std::size_t task_count = plan.strata.empty() ? 1 : plan.strata.back().end_task;
  const std::vector<SampleTask> tasks = plan.list_tasks(0, task_count);
  const u32 point_bits = plan.layout.point_bits =
      std::clamp<int>(std::bit_width(sample_count / task_count) - 1, 1, plan.net.empty() ? 30 : kMaxNetPointBits);
  UnitCubeSamples unit_samples{Matrix(task_count << point_bits, dimension), {}};
  for (u32 task_index = 0; task_index < task_count; ++task_index) {
    const SampleTask task = tasks.empty() ? SampleTask{0, 1} : tasks[task_index];
    unit_samples.weights.resize((task_index + 1) << point_bits, task.weight);
    for (int axis = 0; axis < dimension; ++axis) {
      const LatticePhase phase =
          make_lattice_phase(plan.layout, plan.axes[axis], plan.net.data(), axis, task_index, task.stratum);
      dispatch_periodization(plan.layout.periodization, [&]<Periodization kTransform>() {
        for (u32 j = 0, k = task_index << point_bits; j < 1U << point_bits; ++j, ++k)
          unit_samples.points[k][axis] = compute_coordinate<kTransform>(phase, j, axis, plan.grid.data(),
                                                                        plan.net.data(), unit_samples.weights[k]);
      });
    }
  }
  return unit_samples;
}

}  // namespace

SamplePlan make_sample_plan(int dimension, u64 seed, u32 stream, Periodization periodization) {
  SamplePlan plan;
  plan.layout = {.seed = seed,
                 .stream = stream,
                 .point_bits = 0,
                 .block_bits = 0,
                 .first_block = 0,
                 .periodization = periodization,
                 .training_scale = 0};
  for (int i = 0; i < dimension; ++i) plan.axes.push_back({kGenerator.at(i), 0, 0});
  return plan;
}

int get_max_lattice_bits(int dimension) { return dimension <= 12 ? 30 : (dimension <= 32 ? 24 : 20); }

double compute_training_scale(double sample_scale) {
  return sample_scale > 0 && is_finite(sample_scale) ? 1 / sample_scale : 1;
}

int choose_point_bits(int total_bits, double cost, const WorkGranularity& granularity) {
  // Use fewer tasks while tasks are short, because each task also costs host time.
  const int saturating_bits =
      std::max({kMinPointBits + 1, std::min(9, total_bits - granularity.log2_saturating_task_count + 3),
                total_bits - granularity.log2_saturating_task_count});
  const int step_limited_bits =
      static_cast<int>(std::log2(granularity.max_step_cost / cost)) - granularity.log2_saturating_task_count + 1;
  return std::max({kMinPointBits, std::min(saturating_bits, std::max(step_limited_bits, 7)),
                   total_bits - get_max_task_bits(granularity)});
}

SampleBatch::SampleBatch(SamplePlan plan, std::size_t task_count, std::size_t output_count)
    : plan_(std::move(plan)),
      task_count_(task_count),
      summary_(output_count),
      histogram_(plan_.layout.training_scale == 0 ? 0 : plan_.axes.size() * kGridBinCount) {}

u64 SampleBatch::advance(SamplingKernel& kernel, double cost, const WorkGranularity& granularity) {
  const double max_count_within_budget =
      std::min(std::ldexp(2 * granularity.max_step_cost / cost, -static_cast<int>(plan_.layout.point_bits)),
               std::ldexp(1, get_max_task_bits(granularity)));
  const auto count = static_cast<std::size_t>(
      std::min(std::max(max_count_within_budget, 1.0), static_cast<double>(get_task_count() - next_task_)));
  SampleSummary step_summary = kernel.summarize(plan_, next_task_, count, summary_.get_output_count(), histogram_);
  if (plan_.layout.is_single_precision && !step_summary.is_finite()) {
    set_single_precision(false);
    return 0;
  }
  summary_.append(plan_, step_summary);
  next_task_ += count;
  return count << plan_.layout.point_bits;
}

void SampleBatch::serialize(Archive& archive) {
  SampleLayout& layout = plan_.layout;
  archive("seed", layout.seed)("stream", layout.stream)("point_bits", layout.point_bits)("block_bits",
                                                                                         layout.block_bits);
  archive("first_block", layout.first_block)("periodization", layout.periodization)("training_scale",
                                                                                    layout.training_scale);
  archive.serialize_table("axes", plan_.axes, "generator", &SampleAxis::generator, "stratum_bits",
                          &SampleAxis::stratum_bits, "stratum_shift", &SampleAxis::stratum_shift);
  archive.serialize_table("grid", plan_.grid, "c0", &GridBin::c0, "c1", &GridBin::c1, "c2", &GridBin::c2, "c3",
                          &GridBin::c3);
  if (is_net(layout.periodization)) {
    std::vector<u32> entries(plan_.net.size() * sizeof(NetAxis) / sizeof(u32));
    std::ranges::copy(std::as_bytes(std::span(plan_.net)), std::as_writable_bytes(std::span(entries)).begin());
    archive("net", entries);
    plan_.net.resize(entries.size() * sizeof(u32) / sizeof(NetAxis));
    std::ranges::copy(std::as_bytes(std::span(entries)).first(plan_.net.size() * sizeof(NetAxis)),
                      std::as_writable_bytes(std::span(plan_.net)).begin());
  }
  archive("histogram", histogram_)("next_task", next_task_);
  if (!archive.has_field("summary", true)) return load_task_sums(archive);
  archive.serialize_table("strata", plan_.strata, "end_task", &Stratum::end_task, "weight", &Stratum::weight);
  archive("task_count", task_count_)("summary", summary_)("is_single_precision", layout.is_single_precision);
}

// Reads the layout that has an entry for every task.
void SampleBatch::load_task_sums(Archive& archive) {
  std::vector<SampleTask> tasks;
  std::vector<TaskSums> sums;
  archive.serialize_table("tasks", tasks, "stratum", &SampleTask::stratum, "weight", &SampleTask::weight);
  archive.serialize_table("sums", sums, "sum", &TaskSums::sum, "abs_sum", &TaskSums::abs_sum, "max_abs_value",
                          &TaskSums::max_abs_value);
  const std::size_t output_count = archive.exchange("output_count", std::size_t{0});
  validate_record(output_count > 0, "output_count");
  task_count_ = sums.size() / output_count;
  for (u32 end_task = 1; const SampleTask& task : tasks) {
    if (task.stratum == plan_.strata.size()) plan_.strata.push_back({0, task.weight});
    validate_record(std::size_t{task.stratum} + 1 == plan_.strata.size(), "tasks");
    plan_.strata.back().end_task = end_task++;
  }
  validate_tasks();
  summary_ = {plan_, 0, std::span(sums).first(next_task_ * output_count), output_count};
}

void SampleBatch::validate_tasks() const {
  validate_record(next_task_ < task_count_ && task_count_ <= kMaxTaskCount && plan_.layout.block_bits <= 30 &&
                      (plan_.strata.empty() || plan_.strata.back().end_task == task_count_),
                  "tasks");
  for (std::size_t group = 0; group < plan_.strata.size(); ++group)
    validate_record(plan_.strata[group].end_task >= plan_.get_first_task(group) + 2, "strata");
}

void SampleBatch::validate_shape(int dimension, std::size_t output_count) const {
  const SampleLayout& layout = plan_.layout;
  const std::size_t bin_count = plan_.axes.size() * kGridBinCount;
  validate_tasks();
  for (const SampleAxis& axis : plan_.axes)
    validate_record(axis.stratum_bits <= kMaxStratumBits && axis.stratum_shift < 32, "axes");
  validate_record(std::ssize(plan_.axes) == dimension && summary_.get_output_count() == output_count &&
                      summary_.get_group_count() == (next_task_ == 0 ? 0 : plan_.find_group(next_task_ - 1) + 1) &&
                      layout.point_bits >= kMinPointBits && layout.point_bits <= 30 &&
                      !(layout.is_single_precision && layout.training_scale != 0) &&
                      layout.periodization <= Periodization::kNetGrid &&
                      plan_.net.size() == (is_net(layout.periodization) ? plan_.axes.size() : 0) &&
                      (plan_.net.empty() || layout.point_bits <= kMaxNetPointBits) &&
                      plan_.grid.size() == (has_grid(layout.periodization) ? bin_count : 0) &&
                      histogram_.size() == (layout.training_scale == 0 ? 0 : bin_count),
                  "batch");
}

void TailIndexEstimator::inflate_error(ComponentEstimate& component, std::optional<Diagnostic>& reliability_issue,
                                       double weight, bool has_jumps, double unsampled_peak) const {
  const std::vector<double>& largest_samples = get_values();
  if (largest_samples.empty()) return;
  const double max_contribution = largest_samples.front() * weight;
  // Hill estimator: a sample exceeds s with probability s^(-1/tail_index). At tail_index = 1/2 the variance is
  // infinite.
  double tail_index = 0;
  for (const double abs_value : largest_samples)
    tail_index += std::log(abs_value / largest_samples.back()) / static_cast<double>(largest_samples.size());
  // A low-measure subset that no sample has hit contributes at most as much as a few samples.
  double unobserved_sample_count = has_jumps ? kUnobservedSampleCount : 0;
  if (tail_index > 0.25)
    unobserved_sample_count = std::max(unobserved_sample_count, 3 * tail_index / (1 - std::min(tail_index, 0.9)));
  component.error = std::hypot(component.error, std::max(unobserved_sample_count * max_contribution,
                                                         kUnobservedSampleCount * unsampled_peak * weight));
  // The larger tail_index is, the smaller the fraction of abs_integral that one sample may contribute.
  const double max_fraction = tail_index > 0.8 ? 1e-4 : (tail_index > 0.4 ? 4e-3 : 0.05);
  if (max_contribution > max_fraction * component.abs_integral)
    reliability_issue = {DiagnosticCode::kHeavyTailedWeights,
                         {100 * max_contribution / component.abs_integral, 100 * max_fraction, tail_index}};
}

bool may_sample_non_smooth_locus(const IntegrandAnalysis& analysis, const TransformedIntegrand& transformed) {
  // In a mixture, a narrow component causes a sharp dip in the sample weights of a broad one.
  const auto differs_in_width = [&](const Mode& mode) {
    for (int i = 0; i < analysis.get_dimension(); ++i) {
      if (std::abs(std::log(mode.component.get_marginal_stddev(i) /
                            analysis.get_modes().front().component.get_marginal_stddev(i))) > 2)
        return true;
    }
    return false;
  };
  if (transformed.has_only_wide_kinks) return false;
  if (!transformed.is_product() && !transformed.is_mixture()) return true;
  if (transformed.is_mixture() && std::ranges::any_of(analysis.get_modes(), differs_in_width)) return true;
  return analysis.get_domain().has_interior_discontinuity ||
         std::ranges::any_of(analysis.get_domain().axes, [](const DomainAxis& axis) {
           return axis.get_subinterval_count() > 1 || !axis.fixed_split_points.empty();
         });
}

double get_unsampled_peak(const TransformSet& transforms, const TransformedIntegrand& transformed,
                          double sample_count) {
  if (!transformed.is_mixture()) return transformed.has_only_wide_kinks ? 0 : transforms.get_rare_region_peak();
  // Where the tail of one component crosses another, its samples are of ordinary size instead of negligible.
  double region_count = 0;
  for (const double overlap : list_tail_overlaps(transforms.get_mixture(transformed.kind))) {
    if (const double hit_count = overlap * sample_count; hit_count < kMinResolvingHitCount)
      region_count += std::min(hit_count / kUnobservedSampleCount, 1.0);
  }
  return std::min(region_count, std::sqrt(region_count)) * transformed.pilot.abs_integral;
}

double compute_min_sample_count(const IntegrandAnalysis& analysis) {
  const double min_volume = analysis.get_min_mode_volume();
  if (min_volume > 0.01 || analysis.has_many_similar_modes()) return 0;
  // When the mode limit is exceeded, the narrowest modes are detected collectively, so their volumes are summed.
  double combined_volume = 0;
  for (const UnitCubeMode& mode : analysis.get_unit_cube_modes())
    combined_volume += mode.volume < 1e3 * min_volume ? mode.volume : 0;
  return 200 / (analysis.exceeds_mode_limit() ? combined_volume : min_volume);
}

void add_outer_product(std::vector<double>& matrix, std::span<const double> a, double weight) {
  if (a.size() == 1) return;
  matrix.resize(a.size() * a.size());
  for (std::size_t i = 0; i < a.size(); ++i) {
    for (std::size_t j = 0; j < a.size(); ++j) matrix[i * a.size() + j] += weight * a[i] * a[j];
  }
}

IntegratorSnapshot make_sampling_snapshot(const TransformedIntegrand& transformed, SamplePlan plan) {
  IntegratorSnapshot snapshot{.transformed_integrand = &transformed};
  for (const SampleAxis& axis : plan.axes)
    snapshot.major_line_strides.push_back(std::max(1, kGridBinCount >> axis.stratum_bits));
  snapshot.make_kernel_source = [integrand = transformed.integrand, periodization = plan.layout.periodization] {
    return cuda::make_compiled_source(cuda::make_sample_spec(integrand->program),
                                      {cuda::get_initial_check_mode(*integrand), false, periodization})
        .text;
  };
  snapshot.make_points = [owned_plan = std::move(plan)](std::size_t count) {
    return sample_from_plan(owned_plan, static_cast<int>(owned_plan.axes.size()), count);
  };
  return snapshot;
}

}  // namespace orthant
