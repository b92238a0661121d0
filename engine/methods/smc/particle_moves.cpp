#include "methods/smc/particle_moves.hpp"

#include <algorithm>
#include <cmath>

#include "core/linear.hpp"
#include "core/sample_statistics.hpp"
#include "primitives/point_sets.hpp"

namespace orthant {
namespace {

// The particles only place the proposal, so a fixed table of variates is random enough.
constexpr std::size_t kVariateCount = 1 << 13;
constexpr int kMaxDenseMetricDimension = 40;
constexpr std::size_t kMaxMetricParticleCount = 1024;
constexpr double kMaxRelativeSquaredGradient = 9;  // Relative to the median. Larger ones are outliers of the metric.
constexpr double kMinModeJumpDistance = 8;         // In widths of a mode.
constexpr double kMinSteepSquaredGradient = 0.25;  // Per coordinate.

// Calls body(k) for each particle, with SIMD.
template <class Body>
void for_each_particle(std::size_t count, Body body) {
#pragma omp simd
  for (std::size_t k = 0; k < count; ++k) body(k);
}

std::vector<double> compute_squared_norms(const Matrix& vectors, int dimension) {
  std::vector<double> sums(vectors.get_column_count());
  for (int i = 0; i < dimension; ++i)
    for_each_particle(sums.size(),
                      [sum = sums.data(), row = vectors[i].data()](std::size_t k) { sum[k] += row[k] * row[k]; });
  return sums;
}

Matrix compute_gradients(const ParticleStates& particles, double inverse_temperature) {
  Matrix gradients(particles.get_dimension(), particles.size());
  for (int i = 0; i < particles.get_dimension(); ++i)
    for_each_particle(particles.size(), [=, out = gradients[i].data(), z = particles.inputs[i].data(),
                                         slope = particles.values[SmcTarget::kFirstGradient + i].data()](
                                            std::size_t k) { out[k] = inverse_temperature * slope[k] - z[k]; });
  return gradients;
}

// The Cholesky factor L of the gradients' second moment.
class GradientMetric {
 public:
  explicit GradientMetric(const Matrix& gradients) : dimension_(static_cast<int>(gradients.get_row_count())) {
    std::vector<double> weights = compute_squared_norms(gradients, dimension_);
    const std::size_t stride = (weights.size() + kMaxMetricParticleCount - 1) / kMaxMetricParticleCount;
    const double limit = kMaxRelativeSquaredGradient * find_median(weights);
    const std::size_t count = weights.size() / stride;
    for (double& weight : weights)
      weight = std::sqrt((weight > limit ? limit / weight : 1) / static_cast<double>(count));
    Matrix sample(dimension_, count);
    for (int i = 0; i < dimension_; ++i) {
      for (std::size_t k = 0; k < count; ++k) sample[i][k] = weights[k * stride] * gradients[i][k * stride];
    }
    std::vector<double> moments(static_cast<std::size_t>(dimension_) * dimension_);
    for (int i = 0; i < dimension_; ++i) {
      for (int j = dimension_ > kMaxDenseMetricDimension ? i : 0; j <= i; ++j) {
        double sum = 0;
        const double* a = sample[i].data();
        const double* b = sample[j].data();
#pragma omp simd reduction(+ : sum)
        for (std::size_t k = 0; k < count; ++k) sum += a[k] * b[k];
        moments[i * dimension_ + j] = moments[j * dimension_ + i] = i == j ? (1 + 1e-10) * sum + 1e-3 : sum;
      }
    }
    factor_ = compute_cholesky(moments, dimension_).value_or(std::vector<double>(moments.size()));
    for (int i = 0; i < dimension_; ++i) factor_[i * dimension_ + i] += factor_[i * dimension_ + i] == 0 ? 1 : 0;
  }

  // Multiplies each column of `vectors` by the inverse of L, or of its transpose.
  void solve(Matrix& vectors, bool is_transposed) const {
    for (int step = 0; step < dimension_; ++step) {
      const int i = is_transposed ? dimension_ - 1 - step : step;
      double* row = vectors[i].data();
      for (int j = is_transposed ? i + 1 : 0; j < (is_transposed ? dimension_ : i); ++j) {
        if (const double entry = factor_[std::max(i, j) * dimension_ + std::min(i, j)]; entry != 0)
          for_each_particle(vectors.get_column_count(),
                            [=, other = vectors[j].data()](std::size_t k) { row[k] -= entry * other[k]; });
      }
      for_each_particle(vectors.get_column_count(),
                        [row, inverse = 1 / factor_[i * dimension_ + i]](std::size_t k) { row[k] *= inverse; });
    }
  }

  // Returns the whitened Langevin drift. It is bounded, since a gradient can be singular.
  [[nodiscard]] Matrix compute_drifts(Matrix gradients, const std::vector<double>& steps) const {
    solve(gradients, false);
    std::vector<double> factors = compute_squared_norms(gradients, dimension_);
    for (std::size_t k = 0; k < factors.size(); ++k)
      factors[k] = 0.5 * steps[k] * std::min(steps[k], 3 * std::sqrt(dimension_ / factors[k]));
    for (int i = 0; i < dimension_; ++i)
      for_each_particle(factors.size(),
                        [row = gradients[i].data(), factor = factors.data()](std::size_t k) { row[k] *= factor[k]; });
    return gradients;
  }

 private:
  int dimension_;
  std::vector<double> factor_;
};

struct ProposedMoves {
  ParticleStates particles;
  std::vector<double> log_ratios;  // The part of the log acceptance ratio that does not come from the likelihood.
  std::vector<double> squared_distances;
};

void add_prior_ratios(const ParticleStates& current, ProposedMoves& moves) {
  const std::vector<double> before = compute_squared_norms(current.inputs, current.get_dimension());
  const std::vector<double> after = compute_squared_norms(moves.particles.inputs, current.get_dimension());
  for (std::size_t k = 0; k < before.size(); ++k) moves.log_ratios[k] += 0.5 * (before[k] - after[k]);
}

void propose_crank_nicolson(std::vector<double> steps, BatchEvaluator& evaluator, Random& random,
                            ProposedMoves& moves) {
  std::vector<double> contractions(steps.size());
  std::vector<double> noise(steps.size());
  for (std::size_t k = 0; k < steps.size(); ++k) {
    steps[k] = std::min(steps[k], 1.0);
    contractions[k] = std::sqrt(1 - steps[k] * steps[k]);
    moves.squared_distances[k] = 2 * (1 - contractions[k]);
  }
  for (int i = 0; i < moves.particles.get_dimension(); ++i) {
    draw_normal_variates(random, noise);
    for_each_particle(steps.size(),
                      [z = moves.particles.inputs[i].data(), a = contractions.data(), b = steps.data(),
                       variate = noise.data()](std::size_t k) { z[k] = a[k] * z[k] + b[k] * variate[k]; });
  }
  moves.particles.evaluate(evaluator);
}

void propose_langevin(const ParticleStates& current, double inverse_temperature, const std::vector<double>& steps,
                      BatchEvaluator& evaluator, Random& random, ProposedMoves& moves) {
  const int dimension = current.get_dimension();
  Matrix gradients = compute_gradients(current, inverse_temperature);
  const GradientMetric metric(gradients);
  Matrix shifts = metric.compute_drifts(std::move(gradients), steps);
  std::vector<double> noise(steps.size());
  for (int i = 0; i < dimension; ++i) {
    draw_normal_variates(random, noise);
    for_each_particle(steps.size(), [shift = shifts[i].data(), step = steps.data(), variate = noise.data(),
                                     log_ratio = moves.log_ratios.data()](std::size_t k) {
      shift[k] += step[k] * variate[k];
      log_ratio[k] += 0.5 * variate[k] * variate[k];
    });
  }
  const auto add_rows = [&](Matrix& sums, const Matrix& addends) {
    for (int i = 0; i < dimension; ++i)
      for_each_particle(steps.size(),
                        [sum = sums[i].data(), addend = addends[i].data()](std::size_t k) { sum[k] += addend[k]; });
  };
  Matrix displacements = shifts;
  metric.solve(displacements, true);
  add_rows(moves.particles.inputs, displacements);
  moves.particles.evaluate(evaluator);
  Matrix reverse_noise = metric.compute_drifts(compute_gradients(moves.particles, inverse_temperature), steps);
  add_rows(reverse_noise, shifts);
  const std::vector<double> reverse_norms = compute_squared_norms(reverse_noise, dimension);
  moves.squared_distances = compute_squared_norms(shifts, dimension);
  for (std::size_t k = 0; k < steps.size(); ++k) {
    moves.log_ratios[k] -= 0.5 * reverse_norms[k] / (steps[k] * steps[k]);
    moves.squared_distances[k] /= dimension;
  }
  add_prior_ratios(current, moves);
}

void propose_coordinate_jump(const ParticleStates& current, double inverse_temperature, BatchEvaluator& evaluator,
                             Random& random, ProposedMoves& moves) {
  for (std::size_t k = 0; k < current.size(); ++k) {
    const std::size_t axis = draw_index(random, current.get_dimension());
    const std::size_t first = draw_index(random, current.size());
    const double shift = current.inputs[axis][first] - current.inputs[axis][draw_index(random, current.size())];
    moves.particles.inputs[axis][k] += shift;
    const double slope =
        inverse_temperature * current.values[SmcTarget::kFirstGradient + axis][k] - current.inputs[axis][k];
    moves.squared_distances[k] = std::abs(shift * slope) > kMinModeJumpDistance ? 1 : 0;
  }
  moves.particles.evaluate(evaluator);
  add_prior_ratios(current, moves);
}

}  // namespace

void ParticleStates::evaluate(BatchEvaluator& evaluator) {
  values = Matrix(SmcTarget::kFirstGradient + get_dimension(), size());
  evaluator.evaluate({inputs[0].data(), inputs.get_row_count() * size()},
                     {values[0].data(), values.get_row_count() * size()}, NonFinitePolicy::kReturnNan);
  for (std::size_t row = 0; row < values.get_row_count(); ++row) {
    const double replacement = row < SmcTarget::kFirstGradient ? -infinity() : 0;
    for_each_particle(size(), [=, value = values[row].data()](std::size_t k) {
      value[k] = std::abs(value[k]) < 1e100 ? value[k] : replacement;
    });
  }
}

void draw_normal_variates(Random& random, std::span<double> values) {
  static const std::vector<double> variates = [] {
    Random shuffler(0, 0);
    std::vector<double> table(kVariateCount);
    for (std::size_t k = 0; k < kVariateCount; ++k) {
      table[k] = op::norminv((static_cast<double>(k) + 0.5) / kVariateCount);
      std::swap(table[k], table[draw_index(shuffler, k + 1)]);
    }
    return table;
  }();
  // Short runs from random offsets keep the rows independent.
  constexpr std::size_t kRunLength = 64;
  for (std::size_t start = 0; start < values.size(); start += kRunLength) {
    const std::size_t offset = draw_index(random, kVariateCount);
    for (std::size_t k = 0; k < std::min(kRunLength, values.size() - start); ++k)
      values[start + k] = variates[(offset + k) % kVariateCount];
  }
}

bool is_likelihood_steep(const ParticleStates& particles, const TemperedDensity& density) {
  std::vector<double> sums(std::min(particles.size(), kMaxMetricParticleCount / 8));
  for (int i = 0; i < particles.get_dimension(); ++i) {
    for (std::size_t k = 0; k < sums.size(); ++k)
      sums[k] += op::square(particles.values[SmcTarget::kFirstGradient + i][k * (particles.size() / sums.size())]);
  }
  return op::square(density.inverse_temperature) * find_median(sums) >
         kMinSteepSquaredGradient * std::sqrt(particles.get_dimension());
}

MoveOutcome move_particles(ParticleStates& particles, const TemperedDensity& density, MoveKind kind, double step_size,
                           BatchEvaluator& evaluator, Random& random) {
  const std::size_t count = particles.size();
  ProposedMoves moves{{particles.inputs, {}}, std::vector<double>(count), std::vector<double>(count)};
  // Steps of several sizes suit modes of several widths.
  std::vector<double> steps(count);
  for (double& step : steps) step = step_size * (0.2 + 1.6 * random.draw_uniform());
  if (kind == MoveKind::kCrankNicolson) propose_crank_nicolson(steps, evaluator, random, moves);
  if (kind == MoveKind::kLangevin)
    propose_langevin(particles, density.inverse_temperature, steps, evaluator, random, moves);
  if (kind == MoveKind::kCoordinate)
    propose_coordinate_jump(particles, density.inverse_temperature, evaluator, random, moves);
  const Matrix& proposed = moves.particles.values;
  std::vector<std::size_t> accepted;
  double squared_distance = 0;
  for (std::size_t k = 0; k < count; ++k) {
    double log_ratio = moves.log_ratios[k];
    if (density.inverse_temperature > 0)
      log_ratio += density.inverse_temperature *
                   (proposed[SmcTarget::kLogLikelihood][k] - particles.values[SmcTarget::kLogLikelihood][k]);
    if (!(proposed[SmcTarget::kMargin][k] > density.level) ||
        !(log_ratio >= 0 || random.draw_uniform() < std::exp(log_ratio)))
      continue;
    accepted.push_back(k);
    squared_distance += moves.squared_distances[k];
  }
  for (const auto member : {&ParticleStates::inputs, &ParticleStates::values}) {
    for (std::size_t row = 0; row < (particles.*member).get_row_count(); ++row) {
      for (const std::size_t k : accepted) (particles.*member)[row][k] = (moves.particles.*member)[row][k];
    }
  }
  return {static_cast<double>(accepted.size()) / static_cast<double>(count),
          squared_distance / static_cast<double>(count)};
}

}  // namespace orthant
