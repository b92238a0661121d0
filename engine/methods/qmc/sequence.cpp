#include "methods/qmc/sequence.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "core/archive.hpp"
#include "methods/qmc/digital_net.hpp"

namespace orthant {
namespace {

// From 2^kBitsForFewerShifts points on, a rapidly converging sequence keeps only half of its shifts, because a doubling
// reduces the error more than those shifts do.
constexpr int kBitsForFewerShifts = 20;
constexpr int kMinTrainingBits = 8;
constexpr int kMaxNetBits = 28;
// The estimate takes time in proportion to all shifts, so rounds of additional shifts grow with that number.
constexpr double kRoundGrowthFraction = 1.0 / 8;
constexpr std::size_t kMaxShiftsPerRound = 1 << 16;
constexpr std::size_t kRankingPointCount = 32;
constexpr double kMaxRankingCost = 3e7;

// Returns the rank of each axis by its total effect, which is measured by replacing one coordinate of pilot points. The
// first components of a lattice or a net are the most uniform, so the most important axes get them.
std::vector<int> rank_axes(const TransformedIntegrand& transformed) {
  const int dimension = transformed.integrand->get_dimension();
  std::vector<int> ranks(dimension);
  std::iota(ranks.begin(), ranks.end(), 0);
  const Matrix& pilot_points = transformed.pilot.points;
  // The first axis of a mixture selects the component, and the others are ordered by its Cholesky factors.
  if (transformed.is_mixture() || pilot_points.get_row_count() <= kRankingPointCount ||
      kRankingPointCount * transformed.integrand->get_cost() * dimension > kMaxRankingCost)
    return ranks;
  Matrix points;
  for (std::size_t k = 0; k < kRankingPointCount; ++k) {
    points.append(pilot_points[k]);
    for (int i = 0; i < dimension; ++i) points.append(pilot_points[k])[i] = pilot_points[k + 1][i];
  }
  const Matrix values = HostFunction(transformed.integrand->program)(points);
  std::vector<double> effects(dimension);
  for (std::size_t row = 0; row < values.get_row_count(); row += dimension + 1) {
    for (int i = 0; i < dimension; ++i) effects[i] += std::fmax(std::abs(values[row + 1 + i][0] - values[row][0]), 0);
  }
  std::vector<int> order = ranks;
  // In floats, so that rounding does not break the ties of a symmetric integrand.
  std::ranges::stable_sort(order, std::greater(), [&](int axis) { return static_cast<float>(effects[axis]); });
  for (int rank = 0; rank < dimension; ++rank) ranks[order[rank]] = rank;
  return ranks;
}

}  // namespace

LatticeSequence::LatticeSequence(const IntegratorContext& context, const TransformedIntegrand& transformed,
                                 Periodization periodization, u32 sequence_index, double min_sample_count)
    : context_(context),
      transformed_(transformed),
      periodization_(periodization),
      stream_((2 + sequence_index) << 24),
      min_sample_count_(min_sample_count),
      cost_(transformed.integrand->get_cost() +
            (has_grid(periodization) ? kGridLookupCost : 1) * transformed.integrand->get_dimension()),
      sample_scale_(transformed.pilot.abs_integral),
      outputs_(transformed.integrand->get_output_count()) {
  if (has_grid(periodization)) grid_.emplace(context.transforms.get_analysis(), transformed);
}

void LatticeSequence::prepare() {
  if (axis_ranks_.empty()) axis_ranks_ = rank_axes(transformed_);
  if (is_net(periodization_) && net_.empty()) net_ = make_scrambled_net(axis_ranks_, context_.settings.seed, stream_);
}

SamplePlan LatticeSequence::make_plan(u32 stream, Periodization periodization) const {
  SamplePlan plan =
      make_sample_plan(transformed_.integrand->get_dimension(), context_.settings.seed, stream, periodization);
  const std::vector<SampleAxis> axes = plan.axes;
  for (std::size_t i = 0; i < axis_ranks_.size(); ++i) plan.axes[i] = axes[axis_ranks_[i]];
  if (grid_) plan.grid = grid_->get_bins();
  if (is_net(periodization)) plan.net = net_;
  return plan;
}

void LatticeSequence::serialize(Archive& archive) {
  if (grid_) archive("grid", *grid_);
  archive("completed_training_rounds", completed_training_rounds_)("sample_scale", sample_scale_)("log2_point_count",
                                                                                                  log2_point_count_);
  archive("shifts_per_round", shifts_per_round_)("outputs", outputs_)("error_history", error_history_)("estimate",
                                                                                                       estimate_);
  validate_record(outputs_.size() == transformed_.integrand->get_output_count() &&
                      std::has_single_bit(shifts_per_round_) && shifts_per_round_ <= 1U << kShiftBits &&
                      log2_point_count_ >= (get_completed_shift_count() > 0 ? 1 : 0) && log2_point_count_ <= 30 &&
                      (estimate_.components.empty() || !error_history_.empty()),
                  "sequence");
  for (const OutputState& output : outputs_)
    validate_record(output.sums.size() == get_completed_shift_count() && output.sums.size() % shifts_per_round_ == 0,
                    "sums");
  validate_estimate(estimate_, outputs_.size());
  std::vector<int> identity(transformed_.integrand->get_dimension());
  std::iota(identity.begin(), identity.end(), 0);
  if (archive.has_field("axis_ranks", true)) {
    archive("axis_ranks", axis_ranks_);
  } else {
    axis_ranks_ = identity;
  }
  validate_record(axis_ranks_.empty() || std::ranges::is_permutation(axis_ranks_, identity), "axis_ranks");
}

SampleBatch LatticeSequence::plan_round(int initial_bits, double max_sample_count) const {
  const int dimension = transformed_.integrand->get_dimension();
  const bool adds_shifts =
      log2_point_count_ >= (is_net(periodization_) ? kMaxNetBits : get_max_lattice_bits(dimension));
  const int bits = is_training() ? std::clamp(initial_bits, kMinTrainingBits, 14)
                                 : (get_completed_shift_count() == 0 ? initial_bits : log2_point_count_);
  const u32 stream =
      stream_ + (is_training() ? 0xffff00 + completed_training_rounds_
                               : (adds_shifts ? static_cast<u32>(get_completed_shift_count() / shifts_per_round_) : 0));
  SamplePlan plan = make_plan(stream, is_training() ? Periodization::kTentGrid : periodization_);
  SampleLayout& layout = plan.layout;
  const WorkGranularity granularity = context_.backend.get_granularity();
  std::size_t shift_count = shifts_per_round_;
  max_sample_count =
      std::min({max_sample_count, get_sample_count(),
                std::max(2 * granularity.max_step_cost / cost_, kRoundGrowthFraction * get_sample_count())});
  while (adds_shifts && shift_count < kMaxShiftsPerRound &&
         std::ldexp(2.0 * static_cast<double>(shift_count), bits) <= max_sample_count)
    shift_count *= 2;
  layout.point_bits = std::min(bits, choose_point_bits(bits + std::bit_width(shift_count) - 1, cost_, granularity));
  if (is_net(periodization_)) layout.point_bits = std::min<u32>(layout.point_bits, kMaxNetPointBits);
  layout.block_bits = bits - layout.point_bits;
  layout.first_block = get_completed_shift_count() == 0 || adds_shifts ? 0 : 1U << layout.block_bits;
  if (is_training()) layout.training_scale = compute_training_scale(sample_scale_);
  const std::size_t task_count = shift_count << layout.block_bits;
  return {std::move(plan), task_count, outputs_.size()};
}

void LatticeSequence::validate_round(const SampleBatch& batch) const {
  const SampleLayout& layout = batch.get_plan().layout;
  const std::size_t round_size = shifts_per_round_ << layout.block_bits;
  validate_record(
      batch.get_plan().strata.empty() && batch.get_task_count() % round_size == 0 &&
          layout.point_bits + layout.block_bits <= 30 && (layout.training_scale != 0) == is_training() &&
          (layout.first_block == 0 || (batch.get_task_count() == round_size && get_completed_shift_count() > 0)),
      "batch");
}

bool LatticeSequence::accumulate_round(const SampleBatch& batch) {
  const SampleLayout& layout = batch.get_plan().layout;
  const SampleSummary& summary = batch.get_summary();
  const std::size_t shift_count = summary.get_group_count();
  std::vector<double> abs_sums(outputs_.size());
  for (std::size_t k = 0; k < outputs_.size(); ++k) {
    for (std::size_t shift = 0; shift < shift_count; ++shift) abs_sums[k] += summary.get_group(shift, k).abs_sum;
  }
  if (is_training()) {
    grid_->refine(batch.get_histogram());
    if (const double abs_sum = std::reduce(abs_sums.begin(), abs_sums.end()); abs_sum > 0)
      sample_scale_ = abs_sum / static_cast<double>(batch.get_evaluation_count());
    ++completed_training_rounds_;
    return false;
  }
  const bool is_doubling = layout.first_block != 0;
  log2_point_count_ = static_cast<int>(layout.point_bits + layout.block_bits) + (is_doubling ? 1 : 0);
  for (std::size_t k = 0; k < outputs_.size(); ++k) {
    OutputState& output = outputs_[k];
    if (!is_doubling) output.sums.resize(output.sums.size() + shift_count);
    for (std::size_t shift = 0; shift < shift_count; ++shift)
      output.sums[output.sums.size() - shift_count + shift] += summary.get_group(shift, k).get_sum();
    for (const double value : summary.get_largest_samples(k))
      output.tail_estimator.add(std::ldexp(value, static_cast<int>(layout.block_bits)));
    output.abs_sum += abs_sums[k];
  }
  update_estimate();
  if (log2_point_count_ >= kBitsForFewerShifts && get_completed_shift_count() == 1U << kShiftBits &&
      get_completed_shift_count() == shifts_per_round_ && estimate_convergence_rate() > 1.2) {
    shifts_per_round_ /= 2;
    for (OutputState& output : outputs_) {
      output.sums.resize(shifts_per_round_);
      output.abs_sum /= 2;
    }
  }
  return true;
}

void LatticeSequence::discard_samples() {
  outputs_.assign(outputs_.size(), {});
  log2_point_count_ = 0;
  shifts_per_round_ = 1 << kShiftBits;
  error_history_.clear();
  estimate_ = {};
}

void LatticeSequence::update_estimate() {
  const auto shift_count = static_cast<double>(get_completed_shift_count());
  const bool is_doubling = get_completed_shift_count() == shifts_per_round_;
  Matrix deviations(get_completed_shift_count(), outputs_.size());
  estimate_ = {};
  const double unsampled_peak = get_unsampled_peak(context_.transforms, transformed_, get_sample_count());
  for (std::size_t k = 0; k < outputs_.size(); ++k) {
    OutputState& output = outputs_[k];
    const double mean = std::reduce(output.sums.begin(), output.sums.end()) / shift_count;
    double sum_of_squares = 0;
    for (std::size_t shift = 0; shift < deviations.get_row_count(); ++shift)
      sum_of_squares += op::square(deviations[shift][k] = std::ldexp(output.sums[shift] - mean, -log2_point_count_));
    const double standard_error = std::sqrt(sum_of_squares / (shift_count - 1) / shift_count);
    ComponentEstimate component{std::ldexp(mean, -log2_point_count_),
                                compute_coverage_factor(shift_count - 1) * standard_error,
                                output.abs_sum / get_sample_count(), standard_error};
    output.tail_estimator.inflate_error(component, estimate_.reliability_issue, 1 / get_sample_count(),
                                        may_sample_non_smooth_locus(context_.transforms.get_analysis(), transformed_),
                                        unsampled_peak);
    const double unsmoothed_error = std::max(component.error, kRoundingFactor * component.abs_integral);
    // A small sample variance may be due to chance, and the run stops at the first small one, so a sudden decrease in
    // the error is damped.
    component.error = std::max(
        unsmoothed_error,
        is_doubling ? std::sqrt(component.error * output.last_error * std::exp2(-get_asymptotic_order() - 0.5)) : 0);
    if (is_doubling) output.last_error = unsmoothed_error;
    estimate_.components.push_back(component);
  }
  std::vector<double> scaled_covariance;
  for (std::size_t shift = 0; shift < deviations.get_row_count(); ++shift)
    add_outer_product(scaled_covariance, deviations[shift], 1);
  estimate_.set_correlation(scaled_covariance);
  if (is_doubling)
    error_history_.push_back(std::ranges::max_element(outputs_, {}, &OutputState::last_error)->last_error);
  estimate_.is_warm_up = error_history_.size() < 2 && get_completed_shift_count() == shifts_per_round_;
  if (get_sample_count() < min_sample_count_)
    estimate_.reliability_issue = {DiagnosticCode::kTooFewSamples, {get_sample_count(), min_sample_count_}};
}

double LatticeSequence::get_asymptotic_order() const {
  switch (periodization_) {
    case Periodization::kNone: return 2.5;
    case Periodization::kNet:
    case Periodization::kNetGrid: return 1.5;
    case Periodization::kKorobov2: return 3;
    case Periodization::kKorobov3: return 4;
    default: return 2;
  }
}

double LatticeSequence::predict_work_after_next_round(int initial_bits) const {
  if (get_completed_shift_count() > 0) return 2 * get_sample_count() * cost_;
  return std::max(std::ldexp(grid_ ? 16 : 1, initial_bits + kShiftBits), min_sample_count_) * cost_;
}

// Averages over the last few doublings and shrinks the result toward 1, because single doublings are noisy.
double LatticeSequence::estimate_convergence_rate() const {
  const auto doubling_count = static_cast<int>(std::min<std::size_t>(error_history_.size() - 1, 4));
  const double log2_reduction =
      std::log2(error_history_[error_history_.size() - 1 - doubling_count] / error_history_.back());
  return get_completed_shift_count() > shifts_per_round_ || is_nan(log2_reduction)
             ? 0.5
             : std::clamp((log2_reduction + 2) / (doubling_count + 2), 0.5, 4.0);
}

double LatticeSequence::predict_total_work(double tolerance) const {
  if (!estimate_.has_finite_error()) return infinity();
  const double error_to_tolerance_ratio = std::max(estimate_.get_max_error() / std::max(tolerance, 1e-300), 1.0);
  return cost_ * std::max(get_sample_count() * std::pow(error_to_tolerance_ratio, 1 / estimate_convergence_rate()) *
                              (!estimate_.reliability_issue ? 1 : 16),
                          min_sample_count_);
}

double LatticeSequence::predict_total_work(double tolerance, const LatticeSequence& reference) const {
  const double independent_prediction = predict_total_work(tolerance);
  const int lag = reference.log2_point_count_ - log2_point_count_;
  if (!estimate_.is_reliable() || lag <= 0 || lag + 1 >= std::ssize(reference.error_history_) ||
      error_history_.size() < 2 || get_asymptotic_order() < reference.get_asymptotic_order())
    return independent_prediction;
  // The geometric mean over the last two sizes is used, because single sizes are noisy.
  const double ratio = std::sqrt(error_history_.end()[-1] / reference.error_history_.end()[-1 - lag] *
                                 error_history_.end()[-2] / reference.error_history_.end()[-2 - lag]);
  const double error_to_tolerance_ratio = ratio * reference.estimate_.get_max_error() / std::max(tolerance, 1e-300);
  return std::min(independent_prediction,
                  cost_ * std::max(reference.get_sample_count() *
                                       std::pow(error_to_tolerance_ratio, 1 / reference.estimate_convergence_rate()),
                                   2 * get_sample_count()));
}

}  // namespace orthant
