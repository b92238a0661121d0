#include "methods/smc/tempering.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/archive.hpp"
#include "core/sample_statistics.hpp"

namespace orthant {
namespace {

constexpr double kSurvivorFraction = 0.25;  // Of one level of subset simulation.
constexpr double kTargetEffectiveSize = 0.5;
constexpr double kMaxSweepsPerDistance = 12;
constexpr int kMinSweepCount = 2;
constexpr int kSweepsPerCoordinateJump = 4;
constexpr double kMinModeJumpRate = 0.015;
constexpr int kJumpSweepsPerAxis = 10;
constexpr int kMaxJumpSweepCount = 100;
constexpr int kMaxStageCount = 500;
constexpr int kSnapshotCount = 4;  // The states of the final population that are kept.
constexpr double kNegligibleLogMassRatio = 30;
constexpr double kMaxRareEventLogProbability = -2;
constexpr std::array kTargetAcceptanceRates = {0.35, 0.55};
constexpr u32 kTemperingStream = 40;

double compute_relative_effective_size(const std::vector<double>& weights) {
  return compute_effective_sample_size(weights) / static_cast<double>(weights.size());
}

}  // namespace

TemperedPopulation::TemperedPopulation(int dimension, std::size_t branch_index, std::size_t particle_count,
                                       double mixing_distance, u64 seed)
    : seed_(seed), mixing_distance_(mixing_distance), particles_{Matrix(dimension + 1, particle_count), {}} {
  Random random(seed, kTemperingStream);
  for (int i = 0; i < dimension; ++i) draw_normal_variates(random, particles_.inputs[i]);
  std::ranges::fill(particles_.inputs[dimension], static_cast<double>(branch_index));
}

bool TemperedPopulation::step(BatchEvaluator& evaluator, double other_log_mass) {
  Random random(seed_ + ((step_count_ + 1) << 32), kTemperingStream);
  // Resampling leaves the weights of many modes uneven, and jumps between them restore the balance.
  const bool mixes_modes = snapshot_count_ >= 0 && mode_jump_rate_ > kMinModeJumpRate;
  if (step_count_ == 0) {
    particles_.evaluate(evaluator);
  } else if ((sweep_count_ % kSweepsPerCoordinateJump == 0 && density_.inverse_temperature > 0) ||
             (mixes_modes && sweep_count_ % kSweepsPerCoordinateJump != 1)) {
    mode_jump_rate_ =
        move_particles(particles_, density_, MoveKind::kCoordinate, 0, evaluator, random).squared_distance;
  } else {
    const MoveKind kind = is_likelihood_steep(particles_, density_) ? MoveKind::kLangevin : MoveKind::kCrankNicolson;
    const auto index = static_cast<std::size_t>(kind);
    const MoveOutcome outcome = move_particles(particles_, density_, kind, step_sizes_[index], evaluator, random);
    step_sizes_[index] = std::clamp(
        step_sizes_[index] * std::exp(1.5 * (outcome.acceptance_rate - kTargetAcceptanceRates[index])), 1e-12, 3.0);
    squared_distance_ += outcome.squared_distance;
  }
  ++sweep_count_;
  if (mixes_modes && sweep_count_ < std::min(kJumpSweepsPerAxis * particles_.get_dimension(), kMaxJumpSweepCount)) {
    ++step_count_;
    return false;
  }
  if (step_count_++ > 0 && (sweep_count_ < kMinSweepCount || (squared_distance_ < mixing_distance_ &&
                                                              sweep_count_ < kMaxSweepsPerDistance * mixing_distance_)))
    return false;
  start_stage(random, other_log_mass);
  return true;
}

void TemperedPopulation::start_stage(Random& random, double other_log_mass) {
  sweep_count_ = 0;
  squared_distance_ = 0;
  if (snapshot_count_ >= 0) {
    const Matrix points = get_points();
    for (std::size_t row = 0; row < points.get_row_count(); ++row) result_.points.append(points[row]);
    result_.log_mass = log_mass_;
    is_done_ = ++snapshot_count_ == kSnapshotCount;
    return;
  }
  if (density_.level < 0) resample(raise_level(), random);
  result_.is_rare_event =
      result_.is_rare_event || (density_.inverse_temperature == 0 && log_mass_ < kMaxRareEventLogProbability);
  const double max_log_likelihood = std::ranges::max(particles_.values[SmcTarget::kLogLikelihood]);
  const bool is_negligible = density_.level < 0 && is_finite(max_log_likelihood) &&
                             log_mass_ + max_log_likelihood + kNegligibleLogMassRatio < other_log_mass;
  if (density_.level == 0 && is_finite(log_mass_)) resample(raise_inverse_temperature(), random);
  if (density_.inverse_temperature == 1) snapshot_count_ = 0;
  is_done_ = is_negligible || !is_finite(log_mass_) || ++stage_count_ > kMaxStageCount;
}

std::vector<double> TemperedPopulation::raise_level() {
  const std::span<const double> margins = particles_.values[SmcTarget::kMargin];
  std::vector<double> weights(margins.begin(), margins.end());
  const auto quantile =
      weights.begin() + static_cast<std::ptrdiff_t>(kSurvivorFraction * static_cast<double>(weights.size()));
  std::ranges::nth_element(weights, quantile, std::greater());
  density_.level = std::min(*quantile, 0.0);
  std::ranges::transform(margins, weights.begin(), [&](double margin) { return margin > density_.level ? 1 : 0; });
  return weights;
}

// Chooses the increment that halves the effective sample size of the particles with a finite likelihood.
std::vector<double> TemperedPopulation::raise_inverse_temperature() {
  const std::span<const double> log_likelihoods = particles_.values[SmcTarget::kLogLikelihood];
  const double maximum = std::ranges::max(log_likelihoods);
  std::vector<double> weights(log_likelihoods.size());
  if (!is_finite(maximum)) return weights;
  const auto set_weights = [&](double increment) {
    std::ranges::transform(log_likelihoods, weights.begin(),
                           [&](double value) { return std::exp(increment * (value - maximum)); });
    return compute_relative_effective_size(weights);
  };
  const double target_size = kTargetEffectiveSize * set_weights(1e-300);
  const double remainder = 1 - density_.inverse_temperature;
  double increment = remainder;
  if (set_weights(increment) < target_size) {
    double low = density_.inverse_temperature > 0 ? 1e-3 * std::min(density_.inverse_temperature, remainder) : 1e-30;
    for (double high = remainder; high > 1.2 * low;) {
      increment = std::sqrt(low * high);
      (set_weights(increment) < target_size ? high : low) = increment;
    }
  }
  density_.inverse_temperature = increment == remainder ? 1 : density_.inverse_temperature + increment;
  log_mass_ += increment * maximum;
  return weights;
}

// By systematic resampling.
void TemperedPopulation::resample(const std::vector<double>& weights, Random& random) {
  const double mean = std::reduce(weights.begin(), weights.end()) / static_cast<double>(weights.size());
  log_mass_ += std::log(mean);
  if (mean == 0) return;
  relative_effective_size_ = compute_relative_effective_size(weights);
  std::vector<std::size_t> parents;
  double position = random.draw_uniform();
  for (std::size_t k = 0; k < weights.size(); ++k) {
    for (position -= weights[k] / mean; position < 0; position += 1) parents.push_back(k);
  }
  parents.resize(weights.size(), parents.back());
  std::vector<double> old_row;
  for (Matrix* matrix : {&particles_.inputs, &particles_.values}) {
    for (std::size_t row = 0; row < matrix->get_row_count(); ++row) {
      old_row.assign((*matrix)[row].begin(), (*matrix)[row].end());
      std::ranges::transform(parents, (*matrix)[row].begin(), [&](std::size_t parent) { return old_row[parent]; });
    }
  }
}

Matrix TemperedPopulation::get_points() const {
  Matrix points(particles_.size(), particles_.get_dimension());
  for (int i = 0; i < particles_.get_dimension(); ++i) {
    for (std::size_t k = 0; k < particles_.size(); ++k) points[k][i] = particles_.inputs[i][k];
  }
  return points;
}

void TemperedPopulation::serialize(Archive& archive) {
  archive("seed", seed_)("mixing_distance", mixing_distance_)("particles", particles_)("density", density_);
  archive("log_mass", log_mass_)("relative_effective_size", relative_effective_size_)("step_sizes", step_sizes_);
  archive("mode_jump_rate", mode_jump_rate_)("step_count", step_count_)("stage_count", stage_count_)("sweep_count",
                                                                                                     sweep_count_);
  archive("squared_distance", squared_distance_)("snapshot_count", snapshot_count_)("is_done", is_done_)("result",
                                                                                                         result_);
}

bool TemperedPopulation::has_dimension(int dimension) const {
  const Matrix& values = particles_.values;
  return particles_.get_dimension() == dimension && step_sizes_.size() == kTargetAcceptanceRates.size() &&
         (step_count_ == 0 ||
          (values.get_column_count() == particles_.size() &&
           values.get_row_count() == SmcTarget::kFirstGradient + static_cast<std::size_t>(dimension))) &&
         (snapshot_count_ <= 0 || result_.points.get_column_count() == static_cast<std::size_t>(dimension));
}

}  // namespace orthant
