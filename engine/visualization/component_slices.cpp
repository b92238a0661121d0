#include "visualization/component_slices.hpp"

#include <algorithm>
#include <cmath>

namespace orthant {
namespace {

constexpr int kSearchPointCount = 16;
constexpr int kSearchRoundCount = 3;
constexpr int kMaxSearchedDimension = 32;
constexpr double kMinTailProbability = 0.004;
// A component is omitted if its weight times its tail probability is below this fraction of the largest such product.
constexpr double kMinRelativeSliceWeight = 0.1;

// Returns the coordinate in `range` of `axis` at which `transform` maps `position` nearest to `target`.
double invert_coordinate(HostFunction& transform, std::span<const double> position, int axis, Range range,
                         double target) {
  const Range limits = range;
  double best_u = 0;
  for (int round = 0; round < kSearchRoundCount; ++round) {
    const double spacing = (range.high - range.low) / kSearchPointCount;
    Matrix points;
    for (int k = 0; k < kSearchPointCount; ++k) points.append(position)[axis] = range.low + (k + 0.5) * spacing;
    const Matrix mapped_points = transform(points);
    int best_index = 0;
    for (int k = 1; k < kSearchPointCount; ++k) {
      if (std::abs(mapped_points[k][axis] - target) < std::abs(mapped_points[best_index][axis] - target))
        best_index = k;
    }
    best_u = points[best_index][axis];
    range = {std::max(best_u - spacing, limits.low), std::min(best_u + spacing, limits.high)};
  }
  return best_u;
}

}  // namespace

std::vector<ComponentSlice> find_component_slices(const Mixture& mixture, const SliceProjector& projector,
                                                  std::span<const double> slice_point) {
  const SliceSpec& slice_spec = projector.get_slice_spec();
  const int dimension = projector.get_dimension();
  HostFunction transform(projector.get_coordinate_program());
  std::vector<ComponentSlice> slices;
  std::vector<double> slice_weights;
  double cumulative_weight = 0;
  for (const MixtureComponent& component : mixture.components) {
    ComponentSlice slice{{cumulative_weight, cumulative_weight + component.weight}, std::vector(dimension, 0.5)};
    slice.position[0] = cumulative_weight + component.weight / 2;
    cumulative_weight += component.weight;
    double tail_probability = 0.5;
    // The transform is triangular, so each axis depends only on those before it.
    for (int axis = 0; axis < std::min(dimension, kMaxSearchedDimension) && !slice_spec.is_projected; ++axis) {
      if (axis == slice_spec.axes[0] || axis == slice_spec.axes[1]) continue;
      const Range range = axis == 0 ? slice.first_axis_range : Range{};
      slice.position[axis] = invert_coordinate(transform, slice.position, axis, range, slice_point[axis]);
      const double quantile = (slice.position[axis] - range.low) / (range.high - range.low);
      tail_probability = std::min({tail_probability, quantile, 1 - quantile});
    }
    slice.reaches_slice = tail_probability > kMinTailProbability;
    slices.push_back(std::move(slice));
    slice_weights.push_back(component.weight * tail_probability);
  }
  const double max_weight = std::ranges::max(slice_weights);
  std::vector<ComponentSlice> selected_slices;
  for (std::size_t k = 0; k < slices.size(); ++k) {
    if (slice_weights[k] == max_weight ||
        (slices[k].reaches_slice && slice_weights[k] > kMinRelativeSliceWeight * max_weight))
      selected_slices.push_back(std::move(slices[k]));
  }
  return selected_slices;
}

}  // namespace orthant
