#include "methods/precision_selector.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/archive.hpp"
#include "expression/device_source.hpp"

namespace orthant {
namespace {

constexpr double kMaxToleranceFraction = 0.1;  // Of the bias, with the precision auto.
constexpr double kMaxKeptToleranceFraction = 0.8;
constexpr double kMinRelativeBias = 0x1p-22;  // Relative to the integral of |f|.
constexpr double kMaxRelativeBias = 0.01;     // Above it, the integrand exceeds the range or the resolution of floats.
constexpr double kMinSpeedup = 1.25;
// A smaller batch is not worth a probe and, on a GPU, another kernel. In units of the launch overhead.
constexpr double kMinBatchCost = 500;
// The base-2 logarithms of the probe's point count, of a batch's point count over that, and of its task count.
constexpr int kMinProbeBits = 11;
constexpr int kMaxProbeBits = 22;
constexpr int kProbeRatioBits = 6;
constexpr int kBoundaryProbeRatioBits = 2;
constexpr int kMaxProbeTaskBits = 13;
constexpr std::size_t kMaxBoundaryAxisCount = 64;  // Each adds to the variance of the weights.
constexpr u32 kProbeStreamBit = 1U << 31;

// Returns the speedup of an evaluation of `cost`, whose calls and special functions stay in double precision.
double predict_speedup(const Program& program, double cost, double elementary_speedup) {
  double double_cost = 0;
  for (const Program::Instruction& instruction : program.instructions) {
    if (instruction.op == Op::invoke) {
      double_cost += program.calls[instruction.call_index].function->get_cost();
    } else if (!is_elementary(instruction.op)) {
      double_cost += get_traits(instruction.op).cost;
    }
  }
  return cost / (double_cost + (cost - double_cost) / elementary_speedup);
}

// Returns `grid`, or a uniform one if it is empty, with the outer bins of some axes crowding their points toward the
// limits. A transform sends those points far out, where a float can overflow or lose its resolution.
std::vector<GridBin> make_boundary_grid(std::vector<GridBin> grid, std::size_t dimension, std::size_t first_axis) {
  constexpr double kLinearFraction = 1e-3;  // It keeps a double from rounding to the limit itself.
  constexpr double kUniformWidth = 1.0 / kGridBinCount;
  for (std::size_t bin = grid.size(); bin < dimension * kGridBinCount; ++bin)
    grid.push_back({static_cast<double>(bin % kGridBinCount) * kUniformWidth, kUniformWidth, 0, 0});
  for (std::size_t k = 0; k < std::min(dimension, kMaxBoundaryAxisCount); ++k) {
    GridBin& first = grid[(first_axis + k) % dimension * kGridBinCount];
    GridBin& last = (&first)[kGridBinCount - 1];
    const double first_width = first.c1 + first.c2 + first.c3;
    first = {0, kLinearFraction * first_width, 0, (1 - kLinearFraction) * first_width};
    const double last_width = last.c1 + last.c2 + last.c3;
    const double cubic = (1 - kLinearFraction) * last_width;
    last = {last.c0, last_width + 2 * cubic, -3 * cubic, cubic};
  }
  return grid;
}

}  // namespace

PrecisionSelector::PrecisionSelector(const IntegratorContext& context, const TransformedIntegrand& transformed)
    : settings_(context.settings),
      backend_(context.backend),
      integrand_(*transformed.integrand),
      has_jumps_(context.transforms.get_analysis().get_domain().has_interior_discontinuity),
      biases_(integrand_.get_output_count()) {}

u64 PrecisionSelector::advance(SampleBatch& batch, SamplingKernel& kernel, double cost, const Estimate& estimate,
                               const StoppingCriteria& criteria) {
  if (!batch_biases_) {
    std::vector<Bias> biases;
    if (is_worth_probing(batch, cost, estimate, criteria)) biases = measure_biases(batch, kernel);
    bool is_suitable = true;
    for (std::size_t k = 0; k < biases.size(); ++k) {
      // A larger probe can find what the probes of earlier batches have missed.
      biases_[k].total = std::max(biases_[k].total, single_precision_fraction_ * biases[k].observed);
      is_suitable = is_suitable && biases[k].is_small &&
                    (settings_.precision == "single" ||
                     biases[k].total <= kMaxToleranceFraction * criteria.get_tolerance(estimate, k));
    }
    if (!is_suitable) biases.clear();
    batch.set_single_precision(!biases.empty());
    batch_biases_ = std::move(biases);
  }
  const u64 evaluation_count = batch.advance(kernel, cost, backend_.get_granularity());
  has_failed_ = has_failed_ || (!batch_biases_->empty() && !batch.get_plan().layout.is_single_precision);
  if (has_failed_ && !batch.has_started()) batch_biases_->clear();
  return evaluation_count;
}

bool PrecisionSelector::is_worth_probing(const SampleBatch& batch, double cost, const Estimate& estimate,
                                         const StoppingCriteria& criteria) const {
  const WorkGranularity granularity = backend_.get_granularity();
  const Program& program = integrand_.program;
  // A long program with calls has no kernel for floats that a GPU could start soon.
  if (settings_.precision == "double" || has_failed_ || granularity.single_precision_speedup == 0 ||
      integrand_.needs_extended_range || batch.get_plan().layout.training_scale != 0 ||
      (!program.calls.empty() && is_slow_to_compile(program)))
    return false;
  if (settings_.precision == "single") return true;
  const auto evaluation_count = static_cast<double>(batch.get_evaluation_count());
  if (!estimate.is_reliable() || evaluation_count < std::ldexp(1, kMinProbeBits + kProbeRatioBits - 1) ||
      evaluation_count * cost < kMinBatchCost * granularity.launch_overhead_cost)
    return false;
  for (std::size_t k = 0; k < estimate.components.size(); ++k) {
    if (kMinRelativeBias * estimate.components[k].abs_integral >
        kMaxToleranceFraction * criteria.get_tolerance(estimate, k))
      return false;
  }
  return predict_speedup(program, cost, granularity.single_precision_speedup) >= kMinSpeedup;
}

std::vector<PrecisionSelector::Bias> PrecisionSelector::measure_biases(const SampleBatch& batch,
                                                                       SamplingKernel& kernel) const {
  const int bits = std::clamp(static_cast<int>(std::bit_width(batch.get_evaluation_count())) - 1 - kProbeRatioBits,
                              kMinProbeBits, kMaxProbeBits);
  const int max_task_bits = std::min(kMaxProbeTaskBits, backend_.get_granularity().log2_saturating_task_count);
  SamplePlan plan = batch.get_plan();
  plan.strata.clear();
  for (SampleAxis& axis : plan.axes) axis.stratum_bits = 0;
  plan.layout.stream = kProbeStreamBit | (plan.layout.stream + bits);
  plan.layout.point_bits = std::max(kMinPointBits, bits - max_task_bits);
  plan.layout.block_bits = plan.layout.first_block = 0;
  std::vector<Bias> biases = run_probe(plan, bits, kernel);

  // The second probe is smaller, and adds only what it observes.
  plan.layout.periodization = Periodization::kTentGrid;
  plan.layout.point_bits = std::max(kMinPointBits, bits - kBoundaryProbeRatioBits - max_task_bits);
  plan.net.clear();
  plan.grid = make_boundary_grid(std::move(plan.grid), plan.axes.size(), kMaxBoundaryAxisCount * bits);
  const std::vector<Bias> boundary_biases =
      biases.empty() ? biases : run_probe(plan, std::max(kMinProbeBits, bits - kBoundaryProbeRatioBits), kernel);
  biases.resize(boundary_biases.size());
  for (std::size_t k = 0; k < biases.size(); ++k) {
    const double excess = std::max(boundary_biases[k].observed - biases[k].observed, 0.0);
    biases[k] = {biases[k].observed + excess, biases[k].total + excess,
                 biases[k].is_small && boundary_biases[k].is_small};
  }
  return biases;
}

std::vector<PrecisionSelector::Bias> PrecisionSelector::run_probe(SamplePlan plan, int bits,
                                                                  SamplingKernel& kernel) const {
  const std::size_t output_count = biases_.size();
  std::vector<TaskSums> expected(output_count << (bits - plan.layout.point_bits));
  std::vector<TaskSums> actual(expected.size());
  try {
    kernel.run(plan, 0, expected, {});
    plan.layout.is_single_precision = true;
    kernel.run_with_fallback(plan, 0, actual, output_count);
  } catch (const UndefinedSample&) {
    return {};  // The status must not depend on whether there is a probe.
  }

  std::vector<Bias> biases;
  for (std::size_t k = 0; k < output_count; ++k) {
    double abs_sum = 0;
    double max_abs_value = 0;
    double difference_sum = 0;
    double max_difference = 0;
    for (std::size_t i = k; i < expected.size(); i += output_count) {
      const double difference = std::abs(actual[i].sum - expected[i].sum);
      abs_sum += expected[i].abs_sum;
      max_abs_value = std::max(max_abs_value, expected[i].max_abs_value);
      difference_sum += difference;
      max_difference = std::max(max_difference, difference);
    }
    if (!is_finite(difference_sum)) return {};
    // Near a cancellation, the difference grows toward points that no sample has hit. If it grows like the inverse
    // square of the distance, up to the size of a sample, its integral is the geometric mean below. At a jump it does
    // not grow gradually at all.
    const double unobserved_sum =
        kUnobservedSampleCount * (has_jumps_ ? max_abs_value : std::sqrt(max_difference * max_abs_value));
    const double observed_sum = std::max(2 * difference_sum, kMinRelativeBias * abs_sum);
    biases.push_back({std::ldexp(observed_sum, -bits), std::ldexp(observed_sum + unobserved_sum, -bits),
                      difference_sum < kMaxRelativeBias * abs_sum});
  }
  return biases;
}

Estimate PrecisionSelector::finish_batch(Estimate estimate, double weight_fraction) {
  std::vector<Bias> batch_biases = std::exchange(batch_biases_, std::nullopt).value();
  single_precision_fraction_ = std::lerp(single_precision_fraction_, batch_biases.empty() ? 0.0 : 1.0, weight_fraction);
  batch_biases.resize(biases_.size());
  for (std::size_t k = 0; k < estimate.components.size(); ++k) {
    biases_[k] = {std::lerp(biases_[k].observed, batch_biases[k].observed, weight_fraction),
                  std::lerp(biases_[k].total, batch_biases[k].total, weight_fraction)};
    estimate.components[k].error += biases_[k].total;
  }
  return estimate;
}

bool PrecisionSelector::is_limiting(const Estimate& estimate, const StoppingCriteria& criteria) const {
  if (settings_.precision != "single" || has_failed_ || !estimate.is_reliable() || estimate.is_warm_up) return false;
  const std::size_t k = criteria.find_worst_component(estimate);
  return biases_[k].observed > criteria.get_tolerance(estimate, k) &&
         estimate.components[k].error < 2 * biases_[k].observed;
}

bool PrecisionSelector::needs_restart(const Estimate& estimate, const StoppingCriteria& criteria) const {
  if (settings_.precision == "single" || !has_single_precision_samples()) return false;
  for (std::size_t k = 0; k < estimate.components.size(); ++k) {
    if (biases_[k].total > kMaxKeptToleranceFraction * criteria.get_tolerance(estimate, k)) return true;
  }
  return false;
}

void PrecisionSelector::serialize(Archive& archive) {
  archive("has_failed", has_failed_)("batch_biases", batch_biases_)("biases", biases_)("single_precision_fraction",
                                                                                       single_precision_fraction_);
  const std::size_t output_count = integrand_.get_output_count();
  validate_record(biases_.size() == output_count &&
                      (!batch_biases_ || batch_biases_->empty() || batch_biases_->size() == output_count),
                  "biases");
}

}  // namespace orthant
