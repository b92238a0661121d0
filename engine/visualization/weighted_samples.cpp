#include "visualization/weighted_samples.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "primitives/point_sets.hpp"

namespace orthant {
namespace {

constexpr double kSampleSetCostBudget = 1e8;
constexpr std::size_t kMaxBasePointCount = 128;
constexpr double kTailFraction = 0.004;  // Fraction of the samples excluded at each end of a display range.

// All regions have the same number of nodes, so each region of the partition has the same probability.
UnitCubeSamples sample_from_regions(const IntegratorSnapshot& snapshot, int dimension, std::size_t sample_count,
                                    Random& random) {
  const RegionList& regions = snapshot.boxes;
  std::vector<double> cumulative_weights;
  for (std::size_t k = 0; k < regions.states.size(); ++k)
    cumulative_weights.push_back((k == 0 ? 0 : cumulative_weights.back()) +
                                 1 / get_inclusion_probability(snapshot.box_filter, regions.states[k],
                                                               &regions.bounds[2 * k * dimension], dimension));
  UnitCubeSamples unit_samples{Matrix(sample_count, dimension), std::vector<double>(sample_count, 1)};
  for (std::size_t k = 0; k < sample_count; ++k) {
    const double quantile =
        (static_cast<double>(k) + 0.5) / static_cast<double>(sample_count) * cumulative_weights.back();
    const double* center =
        &regions.bounds[2 * (std::ranges::lower_bound(cumulative_weights, quantile) - cumulative_weights.begin()) *
                        dimension];
    for (int axis = 0; axis < dimension; ++axis) {
      unit_samples.points[k][axis] = center[axis] + (2 * random.draw_uniform() - 1) * center[dimension + axis];
      unit_samples.weights[k] *= 2 * center[dimension + axis];
    }
  }
  return unit_samples;
}

// Picks a random node on each axis, then a uniform point in the interval between the midpoints to its neighbours.
UnitCubeSamples sample_from_nodes(const IntegratorSnapshot& snapshot, int dimension, std::size_t sample_count,
                                  Random& random) {
  UnitCubeSamples unit_samples{Matrix(sample_count, dimension), std::vector<double>(sample_count, 1)};
  for (std::size_t k = 0; k < sample_count; ++k) {
    for (int axis = 0; axis < dimension; ++axis) {
      const std::vector<double>& nodes = snapshot.tensor_nodes[axis];
      const std::size_t j = draw_index(random, nodes.size());
      const double low = j == 0 ? 0 : (nodes[j - 1] + nodes[j]) / 2;
      const double high = j + 1 == nodes.size() ? 1 : (nodes[j] + nodes[j + 1]) / 2;
      unit_samples.points[k][axis] = std::lerp(low, high, random.draw_uniform());
      unit_samples.weights[k] *= high - low;
    }
  }
  return unit_samples;
}

}  // namespace

std::vector<double> compute_sensitivity_indices(const Matrix& points, const std::vector<double>& weights,
                                                const UserIntegrand& integrand) {
  const std::size_t base_point_count =
      std::clamp<std::size_t>(weights.size() / points.get_column_count(), 8, kMaxBasePointCount);
  HostFunction function(integrand.program_without_densities, integrand.uses_extended_float);
  Matrix base_points;
  double cumulative_weight = 0.5;
  for (std::size_t k = 0; k < weights.size(); ++k) {
    for (cumulative_weight += weights[k] * static_cast<double>(base_point_count); cumulative_weight >= 1;
         --cumulative_weight)
      base_points.append(points[k]);
  }
  const Matrix base_values = function(base_points);
  std::vector<double> sensitivity_indices(points.get_column_count());
  for (std::size_t axis = 0; axis < sensitivity_indices.size(); ++axis) {
    Random random(1, 1);
    const auto [low, high] = integrand.limits[axis];
    Matrix perturbed_points = base_points;
    for (std::size_t k = 0; k < perturbed_points.get_row_count(); ++k) {
      const double u = random.draw_uniform();
      perturbed_points[k][axis] =
          is_finite(high - low)
              ? std::lerp(low, high, u)
              : points[static_cast<std::size_t>(u * static_cast<double>(points.get_row_count()))][axis];
    }
    const Matrix perturbed_values = function(perturbed_points);
    for (std::size_t k = 0; k < perturbed_points.get_row_count(); ++k) {
      const double relative_change = std::abs(perturbed_values[k][0] - base_values[k][0]) /
                                     (std::abs(perturbed_values[k][0]) + std::abs(base_values[k][0]));
      if (is_finite(relative_change))
        sensitivity_indices[axis] += relative_change / static_cast<double>(perturbed_points.get_row_count());
    }
  }
  return sensitivity_indices;
}

Range compute_display_range(const WeightedSamples& samples, int axis, Range limits) {
  std::vector<std::pair<double, double>> sorted;
  for (std::size_t k = 0; k < samples.normalized_weights.size(); ++k) {
    if (is_finite(samples.at(k, axis))) sorted.emplace_back(samples.at(k, axis), samples.normalized_weights[k]);
  }
  if (sorted.empty()) return {};
  std::ranges::sort(sorted);
  const auto tail_count = static_cast<std::size_t>(kTailFraction * static_cast<double>(sorted.size()));
  const Range sample_range{sorted[tail_count].first, sorted[sorted.size() - 1 - tail_count].first};
  Range weight_range = sample_range;
  double cumulative_weight = 0;
  for (const auto& [x, weight] : sorted) {
    if (cumulative_weight < 3 * kTailFraction && cumulative_weight + weight >= 3 * kTailFraction) weight_range.low = x;
    if (cumulative_weight < 1 - 3 * kTailFraction && cumulative_weight + weight >= 1 - 3 * kTailFraction)
      weight_range.high = x;
    cumulative_weight += weight;
  }
  if (limits.high - limits.low < 8 * (weight_range.high - weight_range.low)) return limits;
  const double max_extension =
      weight_range.high > weight_range.low ? (weight_range.high - weight_range.low) / 2 : infinity();
  const Range range{std::clamp(sample_range.low, weight_range.low - max_extension, weight_range.low),
                    std::clamp(sample_range.high, weight_range.high, weight_range.high + max_extension)};
  return range.high > range.low ? range : Range{range.low - 1, range.low + 1};
}

UnitCubeSamples generate_method_samples(const IntegratorSnapshot& snapshot, int dimension, std::size_t sample_count) {
  if (snapshot.make_points) return snapshot.make_points(sample_count);
  Random random(1, 0);
  return !snapshot.tensor_nodes.empty() ? sample_from_nodes(snapshot, dimension, sample_count, random)
                                        : sample_from_regions(snapshot, dimension, sample_count, random);
}

WeightedSamples make_weighted_samples(const IntegratorSnapshot& snapshot, const Integrand& integrand,
                                      const SliceProjector& projector, const UserIntegrand& user_integrand) {
  const int dimension = integrand.get_dimension();
  const double max_count_within_budget = kSampleSetCostBudget / (integrand.get_cost() + 100 * dimension);
  const auto count = static_cast<std::size_t>(std::clamp(max_count_within_budget, 1024.0, 32768.0));
  const bool uses_unit_cube = projector.get_slice_spec().uses_unit_cube && !snapshot.make_population;
  Population population;
  Matrix mapped_points;
  if (snapshot.make_population) {
    population = snapshot.make_population(count);
    mapped_points = population.points;
  } else {
    UnitCubeSamples unit_samples = generate_method_samples(snapshot, dimension, count);
    const Matrix values = HostFunction(integrand.program, integrand.needs_extended_range)(unit_samples.points);
    for (std::size_t k = 0; k < values.get_row_count(); ++k)
      population.weights.push_back(is_finite(values[k][0]) ? std::abs(values[k][0]) * unit_samples.weights[k] : 0);
    mapped_points = projector.map_points(unit_samples.points);
    population.points =
        uses_unit_cube ? HostFunction(integrand.coordinate_program)(unit_samples.points) : mapped_points;
  }
  WeightedSamples samples{
      dimension,
      {mapped_points[0].data(), mapped_points[0].data() + mapped_points.get_row_count() * dimension},
      std::move(population.weights),
      {},
      {}};
  const double total_weight = std::reduce(samples.normalized_weights.begin(), samples.normalized_weights.end());
  for (double& weight : samples.normalized_weights)
    weight = total_weight > 0 && is_finite(total_weight) ? weight / total_weight : 0;
  samples.sensitivity_indices =
      compute_sensitivity_indices(population.points, samples.normalized_weights, user_integrand);
  for (int axis = 0; axis < dimension; ++axis)
    samples.ranges.push_back(
        compute_display_range(samples, axis, uses_unit_cube ? Range{} : user_integrand.limits[axis]));
  return samples;
}

}  // namespace orthant
