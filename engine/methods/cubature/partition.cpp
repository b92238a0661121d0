#include "methods/cubature/partition.hpp"

#include <algorithm>
#include <cmath>

#include "core/cancellation.hpp"

namespace orthant {
namespace {

constexpr double kModeRadius = 7;  // In standard deviations. At this radius a Gaussian has decayed to 2e-11.
constexpr int kMaxHumpDimension = 4;
// Humps are sought between 2^-kMinHumpDepth and 2^-kMaxHumpDepth from an infinite limit of the unit cube.
constexpr int kMinHumpDepth = 7;
constexpr int kMaxHumpDepth = 40;
constexpr double kMinHumpGrowth = 1.5;  // When the distance halves.
constexpr double kNegligibleHumpMass = 1e-13;
constexpr double kMaxHumpBoxRatio = 8;  // Of the half-width of the last box to the hump's distance.

// A box is its centre followed by its half-widths.
using Box = std::span<const double>;

void split_box(Matrix& boxes, std::size_t index, int axis) {
  const std::size_t dimension = boxes.get_column_count() / 2;
  const std::vector<double> parent(boxes[index].begin(), boxes[index].end());
  const std::span<double> upper = boxes.append(parent);
  bisect_interval(upper[axis], upper[dimension + axis], 1);
  bisect_interval(boxes[index][axis], boxes[index][dimension + axis], 0);
}

// Bisects boxes breadth first until choose_axis() returns kUnsplittable for all. Returns false if that needs more than
// max_box_count boxes.
template <class Chooser>
bool refine_boxes(Matrix& boxes, std::size_t max_box_count, const Chooser& choose_axis) {
  std::vector<std::size_t> queue(boxes.get_row_count());
  for (std::size_t i = 0; i < queue.size(); ++i) queue[i] = i;
  for (std::size_t next = 0; next < queue.size(); ++next) {
    check_cancellation();
    const std::size_t index = queue[next];
    const int axis = choose_axis(boxes[index]);
    if (axis == kUnsplittable) continue;
    if (boxes.get_row_count() >= max_box_count) return false;
    queue.insert(queue.end(), {index, boxes.get_row_count()});
    split_box(boxes, index, axis);
  }
  return true;
}

int find_widest_axis(Box box) {
  const Box half_widths = box.subspan(box.size() / 2);
  return static_cast<int>(std::ranges::max_element(half_widths) - half_widths.begin());
}

// Returns the maximum box width, in standard deviations of a mode, that the rule's nodes resolve.
double get_max_resolved_width(int dimension) { return dimension <= 2 ? 16 : (dimension == 3 ? 10 : 6); }

// Returns the axis along which `box` is too coarse for `mode`, or kUnsplittable. The mode may lie anywhere along the
// axes marked in is_position_unknown. If is_shape_unknown, it is assumed to extend along every axis, so each axis is
// refined near it regardless of the other coordinates.
int find_underresolved_axis(const UnitCubeMode& mode, Box box, const std::vector<bool>& is_position_unknown,
                            bool is_shape_unknown) {
  const int dimension = static_cast<int>(mode.center.size());
  double squared_distance = 0;
  double max_relative_width = get_max_resolved_width(dimension);
  int axis = kUnsplittable;
  for (int i = 0; i < dimension; ++i) {
    const double gap =
        is_position_unknown[i] ? 0 : std::max(std::abs(box[i] - mode.center[i]) - box[dimension + i], 0.0);
    squared_distance += op::square(gap / mode.width[i]);
    // Boxes may grow in proportion to their distance from the mode.
    const double relative_width =
        2 * box[dimension + i] /
        std::max(mode.conditional_width[i], is_shape_unknown ? gap / get_max_resolved_width(dimension) : 0);
    if (relative_width > max_relative_width) std::tie(max_relative_width, axis) = std::pair(relative_width, i);
  }
  return is_shape_unknown || squared_distance < kModeRadius * kModeRadius ? axis : kUnsplittable;
}

// Returns the distance from one end of `axis` at which the transformed integrand last rises toward that end, or 1.
double find_tail_hump(const TransformedIntegrand& transformed, HostFunction& function, std::vector<double> point,
                      int axis, int side) {
  Matrix points;
  for (int k = kMinHumpDepth - 1; k <= kMaxHumpDepth; ++k)
    points.append(point)[axis] = std::abs(side - std::ldexp(1, -k));
  const Matrix values = function(points);
  double distance = 1;
  for (std::size_t output = 0; output < values.get_column_count(); ++output) {
    for (std::size_t k = 1; k < values.get_row_count(); ++k) {
      const double offset = std::ldexp(2, -kMinHumpDepth - static_cast<int>(k));
      const double value = std::abs(values[k][output]);
      if (value > kMinHumpGrowth * std::abs(values[k - 1][output]) &&
          value * offset > kNegligibleHumpMass * transformed.pilot.abs_integral)
        distance = std::min(distance, offset);
    }
  }
  return distance;
}

// A transform that fits a narrow mode compresses everything far from it into a sliver at the infinite limit, where a
// broad, low hump lies beyond the last node.
void refine_toward_tail_humps(const TransformSet& transforms, Matrix& boxes, std::size_t max_box_count) {
  const IntegrandAnalysis& analysis = transforms.get_analysis();
  const int dimension = analysis.get_dimension();
  const std::vector<DomainAxis>& axes = analysis.get_domain().axes;
  if (analysis.get_unit_cube_modes().empty() || std::ranges::all_of(axes, &DomainAxis::is_bounded)) return;
  const TransformedIntegrand& transformed = transforms.get_product_transform();
  HostFunction function(transformed.integrand->program);
  for (int axis = 0; axis < dimension; ++axis) {
    for (const int side : {0, 1}) {
      if (!(side == 0 ? axes[axis].is_unbounded_below() : axes[axis].is_unbounded_above())) continue;
      const double distance =
          find_tail_hump(transformed, function, analysis.get_unit_cube_modes()[0].center, axis, side);
      refine_boxes(boxes, max_box_count, [&](Box box) {
        const double half_width = box[dimension + axis];
        return std::abs(side - box[axis]) < 1.5 * half_width && half_width > kMaxHumpBoxRatio * distance
                   ? axis
                   : kUnsplittable;
      });
    }
  }
}

Matrix make_unit_cube(int dimension) {
  Matrix boxes;
  boxes.append(std::vector<double>(2 * static_cast<std::size_t>(dimension), 0.5));
  return boxes;
}

}  // namespace

std::vector<double> flatten_boxes(const Matrix& boxes) {
  return {boxes[0].data(), boxes[0].data() + boxes.get_row_count() * boxes.get_column_count()};
}

std::optional<std::vector<double>> make_mode_partition(TransformSet& transforms, std::size_t max_region_count) {
  const IntegrandAnalysis& analysis = transforms.get_analysis();
  const int dimension = analysis.get_dimension();
  const EnclosureCheck& check = transforms.get_enclosure_check();
  if (check.boxes.get_row_count() > max_region_count) return std::nullopt;
  Matrix boxes = check.has_hidden_features() ? check.boxes : make_cells(analysis, max_region_count);
  if (const std::size_t count = check.coarse_boxes.get_row_count();
      !check.has_hidden_features() && count > boxes.get_row_count() && count <= max_region_count)
    boxes = check.coarse_boxes;
  // Many modes on a single ridge need no refinement: the ridge lies on region faces, where the face probes sample all
  // of it.
  if (dimension <= 3 && analysis.exceeds_mode_limit() &&
      std::ranges::count_if(analysis.get_domain().axes, &DomainAxis::has_ridge) == 1)
    return flatten_boxes(boxes);

  // A ridge extends along the full length of the other axes, and modes that the search missed could be anywhere.
  const std::vector<DomainAxis>& axes = analysis.get_domain().axes;
  const bool has_any_ridge = std::ranges::any_of(axes, &DomainAxis::has_ridge);
  const bool is_shape_unknown =
      has_any_ridge || (dimension > 1 && !check.is_complete && transforms.has_poor_mixture_fit());
  std::vector<bool> is_position_unknown(dimension);
  for (int i = 0; i < dimension; ++i)
    is_position_unknown[i] =
        (has_any_ridge && !axes[i].has_ridge) || (analysis.is_mode_search_incomplete() && !check.is_complete);
  const auto choose_axis_for_modes = [&](Box box) {
    for (const UnitCubeMode& mode : analysis.get_unit_cube_modes()) {
      const int axis = find_underresolved_axis(mode, box, is_position_unknown, is_shape_unknown);
      if (axis != kUnsplittable) return axis;
    }
    return kUnsplittable;
  };
  const auto is_too_narrow = [](const UnitCubeMode& mode) {
    return !std::ranges::equal(mode.conditional_width, mode.center,
                               [](double width, double center) { return width > 1e-10 * center; });
  };
  if (std::ranges::any_of(analysis.get_unit_cube_modes(), is_too_narrow) ||
      !refine_boxes(boxes, max_region_count, choose_axis_for_modes))
    return std::nullopt;
  if (dimension <= kMaxHumpDimension) refine_toward_tail_humps(transforms, boxes, max_region_count);
  refine_boxes(boxes, std::min<std::size_t>(max_region_count, dimension == 1 ? 2 : 4), find_widest_axis);
  return flatten_boxes(boxes);
}

std::vector<double> make_uniform_partition(int dimension, std::size_t max_region_count) {
  Matrix boxes = make_unit_cube(dimension);
  refine_boxes(boxes, max_region_count, find_widest_axis);
  return flatten_boxes(boxes);
}

}  // namespace orthant
