#include "analysis/watched_nodes.hpp"

#include <algorithm>

namespace orthant {
namespace {

// Indexed by dimension - 1. The samples of a box are sparser than the nodes of a cubature rule.
constexpr std::array kSamplesPerAxis = {8, 4, 3};
constexpr double kInset = 1e-9;  // Of the outermost samples from the faces of a box, as a fraction of its width.
constexpr double kMinDistanceFromLimit = 1e-14;
constexpr double kMinPeakFraction = 0.5;

unsigned compute_axis_mask(const ShearedFormula& formula, Expr node) {
  unsigned mask = 0;
  for (const int variable : node.get_variables().to_vector()) {
    for (const int axis : formula.coordinates[variable].get_variables().to_vector()) mask |= 1U << axis;
  }
  return mask;
}

}  // namespace

std::vector<WatchedNode> list_watched_nodes(const ShearedFormula& formula, std::span<const Expr> nodes) {
  const std::map<NodeId, int> degrees = compute_degrees(nodes);
  std::set<NodeId> gaussian_nodes;
  const auto is_gaussian_operand = [&](Expr operand) {
    return degrees.at(operand.get_id()) <= kMaxUnwatchedDegree || gaussian_nodes.contains(operand.get_id());
  };
  std::vector<WatchedNode> watched;
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    const Expr node = nodes[index];
    const Op op = node.get_op();
    if (op == Op::pack || degrees.at(node.get_id()) <= kMaxUnwatchedDegree) continue;
    const bool is_arithmetic = op == Op::add || op == Op::subtract || op == Op::negate || op == Op::multiply ||
                               op == Op::square || (op == Op::divide && node.get_operand(1).is_uniform());
    const bool is_gaussian = op == Op::exp
                                 ? degrees.at(node.get_operand(0).get_id()) <= 2
                                 : is_arithmetic && std::ranges::all_of(get_operands(node), is_gaussian_operand);
    if (is_gaussian) gaussian_nodes.insert(node.get_id());
    watched.push_back({node, index, compute_axis_mask(formula, node), is_gaussian});
  }
  return watched;
}

Program compile_watched_nodes(std::span<const WatchedNode> watched, int dimension) {
  // A finite first output keeps the evaluator from retrying samples in extended-exponent arithmetic.
  std::vector outputs = {watched.front().node.get_graph().make_constant(0)};
  for (const WatchedNode& entry : watched) outputs.push_back(entry.node);
  return compile(outputs, dimension);
}

// An exponential of a quadratic has a single peak or ridge. If a mode lies on it, the mode search has found it.
void mark_explained_gaussians(std::span<WatchedNode> watched, const Matrix& mode_values, int dimension) {
  // On a background of its own, a ridge continues through the tails of the other factors, far from any mode.
  std::vector<Expr> partial_sums;
  for (const WatchedNode& entry : watched) {
    const Op op = entry.node.get_op();
    if ((op == Op::add || op == Op::subtract) && entry.node.get_variables().size() != dimension)
      partial_sums.push_back(entry.node);
  }
  const std::vector<Expr> ridges = find_reachable(partial_sums);
  IntervalBounds bounds({});
  for (std::size_t k = 0; k < watched.size(); ++k) {
    WatchedNode& entry = watched[k];
    if (!entry.is_gaussian || entry.node.get_op() != Op::exp || std::ranges::count(ridges, entry.node) > 0) continue;
    for (std::size_t row = 0; row < mode_values.get_row_count(); ++row)
      entry.is_explained = entry.is_explained || mode_values[row][1 + k] > kMinPeakFraction * bounds(entry.node).high;
  }
}

std::size_t count_box_samples(int dimension) {
  return static_cast<std::size_t>(std::pow(kSamplesPerAxis[dimension - 1], dimension));
}

Matrix make_box_samples(std::span<const double> bounds) {
  const auto dimension = static_cast<int>(bounds.size() / 2);
  const int count = kSamplesPerAxis[dimension - 1];
  Matrix points(count_box_samples(dimension), dimension);
  for (std::size_t k = 0; k < points.get_row_count(); ++k) {
    for (std::size_t i = 0, digits = k; i < points.get_column_count(); ++i, digits /= count) {
      const double offset = (1 - 2 * kInset) * (2.0 * static_cast<double>(digits % count) / (count - 1) - 1);
      points[k][i] = std::min(bounds[i] + offset * bounds[dimension + i], 1 - kMinDistanceFromLimit);
    }
  }
  return points;
}

std::vector<SampleRange> compute_sample_ranges(std::span<const WatchedNode> watched, const Matrix& values,
                                               int dimension) {
  std::vector<SampleRange> ranges(watched.size());
  const int count = kSamplesPerAxis[dimension - 1];
  for (std::size_t k = 0; k < values.get_row_count(); ++k) {
    unsigned moved_axes = 0;
    bool is_corner = true;
    for (std::size_t i = 0, digits = k; digits != 0; ++i, digits /= count) {
      moved_axes |= digits % count != 0 ? 1U << i : 0;
      is_corner = is_corner && digits % count % (count - 1) == 0;
    }
    for (std::size_t i = 0; i < ranges.size(); ++i) {
      if ((moved_axes & ~watched[i].axis_mask) == 0) ranges[i].add(values[k][1 + i], is_corner);
    }
  }
  return ranges;
}

}  // namespace orthant
