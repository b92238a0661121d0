#include "diagnosis/mass_samples.hpp"

#include "core/cancellation.hpp"
#include "core/sample_statistics.hpp"
#include "run/run.hpp"

namespace orthant {
namespace {

constexpr double kPilotTolerance = 0.05;
constexpr double kPilotSeconds = 2;
constexpr std::size_t kPilotEventsPerPoint = 8;
constexpr double kQuartileRangeOfNormal = 1.349;
constexpr double kMinEffectiveFraction = 0.02;  // Of the events. Fewer would leave too little diversity for the moves.
constexpr int kSweepCount = 32;
constexpr double kStepDecadeCount = 3;  // The steps' sizes span this range, since the mass may lie in a thin shell.

// Draws from Cauchy's distribution on an unbounded axis.
Matrix draw_blind_points(const BoxIntegrand& integrand, std::size_t count, Random& random) {
  Matrix points(count, integrand.get_dimension());
  for (std::size_t k = 0; k < count; ++k) {
    for (std::size_t axis = 0; axis < integrand.get_dimension(); ++axis) {
      const auto [low, high] = integrand.get_range(axis);
      const double u = random.draw_uniform();
      points[k][axis] = integrand.is_bounded(axis) ? u : std::tan(std::lerp(std::atan(low), std::atan(high), u));
    }
  }
  return points;
}

// Takes square roots of `weights` until their effective sample size suffices.
void temper_weights(std::vector<double>& weights) {
  const double max_weight = std::ranges::max(weights);
  if (!(max_weight > 0)) return;
  for (double& weight : weights) weight /= max_weight;
  const double min_count =
      kMinEffectiveFraction * static_cast<double>(weights.size() - std::ranges::count(weights, 0.0));
  while (compute_effective_sample_size(weights) < min_count) {
    for (double& weight : weights) weight = std::sqrt(weight);
  }
}

// Metropolis sweeps. A step is a multiple of the difference of two other points, and so follows their correlations.
void equilibrate_points(BoxIntegrand& integrand, Matrix& points, Random& random) {
  const std::size_t count = points.get_row_count();
  std::vector<PolarValue> values = integrand.evaluate(points);
  for (int sweep = 0; sweep < kSweepCount; ++sweep) {
    Matrix proposals = points;
    for (std::size_t k = 0; k < count; ++k) {
      const std::span<const double> from = points[draw_index(random, count)];
      const std::span<const double> to = points[draw_index(random, count)];
      const double factor = std::pow(10, -kStepDecadeCount * op::square(random.draw_uniform()));
      for (std::size_t axis = 0; axis < from.size(); ++axis) proposals[k][axis] += factor * (to[axis] - from[axis]);
    }
    const std::vector<PolarValue> proposed_values = integrand.evaluate(proposals);
    for (std::size_t k = 0; k < count; ++k) {
      if (!(std::log(random.draw_uniform()) < proposed_values[k].log_abs - values[k].log_abs)) continue;
      values[k] = proposed_values[k];
      std::ranges::copy(proposals[k], points[k].begin());
    }
  }
}

// Returns the weighted events of a short, coarse run of `problem`, or null if that run gives none.
std::shared_ptr<const Events> sample_pilot_events(Problem problem, std::size_t count) {
  problem.settings = {.backend = problem.functions.empty() ? "cpu" : "auto",
                      .rel = kPilotTolerance,
                      .max_time = kPilotSeconds,
                      .seed = problem.settings.seed,
                      .threads = problem.settings.threads,
                      .events = count,
                      .weighted = true};
  problem.histograms.clear();
  problem.expect.clear();
  Run run(std::move(problem));
  while (run.is_running()) {
    check_cancellation();
    run.advance();
  }
  return run.get_result().events;
}

}  // namespace

std::vector<AxisSpread> measure_spreads(const Matrix& points) {
  std::vector<AxisSpread> spreads;
  std::vector<double> column(points.get_row_count());
  for (std::size_t axis = 0; axis < points.get_column_count(); ++axis) {
    for (std::size_t k = 0; k < column.size(); ++k) column[k] = points[k][axis];
    std::ranges::sort(column);
    const auto get_quartile = [&](std::size_t index) { return column[index * column.size() / 4]; };
    spreads.push_back({get_quartile(2), (get_quartile(3) - get_quartile(1)) / kQuartileRangeOfNormal});
  }
  return spreads;
}

Matrix resample_points(const Matrix& points, std::span<const double> weights, std::size_t count, Random& random) {
  const double spacing = std::reduce(weights.begin(), weights.end()) / static_cast<double>(count);
  std::vector<std::size_t> indices;
  double position = 0.5;
  for (std::size_t k = 0; spacing > 0 && k < weights.size(); ++k) {
    for (position += weights[k] / spacing; position >= 1; --position) {
      indices.push_back(k);
      std::swap(indices.back(), indices[draw_index(random, indices.size())]);
    }
  }
  Matrix resampled;
  for (const std::size_t index : indices) resampled.append(points[index]);
  return resampled;
}

// The pilot run contributes the peaks that its analysis finds. The sweeps correct what its weights could not.
Matrix sample_mass(const Problem& problem, BoxIntegrand& integrand, std::size_t count, Random& random) {
  const std::shared_ptr<const Events> events = sample_pilot_events(problem, kPilotEventsPerPoint * count);
  const bool has_events = events && events->weights.size() >= count;
  const Matrix candidates = has_events ? integrand.map_to_box(events->coordinates)
                                       : draw_blind_points(integrand, kPilotEventsPerPoint * count, random);
  const std::vector<PolarValue> values = integrand.evaluate(candidates);
  const double log_unit = std::ranges::max(values, {}, &PolarValue::log_abs).log_abs;
  std::vector<double> weights;
  for (std::size_t k = 0; k < values.size(); ++k) {
    const bool uses_event = has_events && is_finite(values[k].log_abs) && is_finite(events->weights[k]);
    weights.push_back(uses_event ? std::abs(events->weights[k]) : std::abs(values[k].scale(log_unit)));
  }
  temper_weights(weights);
  Matrix points = resample_points(candidates, weights, count, random);
  equilibrate_points(integrand, points, random);
  return points;
}

}  // namespace orthant
