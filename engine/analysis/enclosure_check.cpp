#include "analysis/enclosure_check.hpp"

#include <algorithm>
#include <bit>
#include <queue>

#include "analysis/centered_form.hpp"
#include "analysis/non_smooth_loci.hpp"
#include "analysis/watched_nodes.hpp"
#include "expression/predicates.hpp"
#include "kernels/region.h"

namespace orthant {
namespace {

// These three are indexed by dimension - 1.
constexpr std::array<std::size_t, 3> kMaxBoxCount = {8'000, 60'000, 30'000};
// A rule sees in a box what the samples see in one this much narrower.
constexpr std::array kMaxResolvedWidthRatio = {2, 2, 4};
constexpr std::array kMinVisibleVolume = {0x1p-3, 0x1p-5,
                                          0x1p-8};  // The methods find features of this size themselves.

// Samples confirm a feature if they exceed an ancestor's range by kRangeSlack and this multiple of its magnitude.
constexpr double kConfirmationSlack = 1e-3;
// Overestimation, unlike a feature, is never confirmed. After this many splits in a row for one node, its samples
// replace its enclosure, unless it has had a feature. After this many for all nodes, the search ends.
constexpr int kMaxUnconfirmedSplitsPerNode = 250;
constexpr std::size_t kMaxUnconfirmedBoxCount = 2500;
constexpr double kNarrowCellFraction = 1.0 / 64;
constexpr double kMaxExcess = 1e3;
constexpr double kWorkBudget = 6e8;  // In units of Program::get_cost().
constexpr double kIntervalCostFactor = 60;
constexpr std::size_t kMaxNodeCount = 20'000;
constexpr std::size_t kMaxTrackedNodeCount = 32;   // For each box.
constexpr double kMinRelativeHalfWidth = 0x1p-44;  // As in subdivision.
constexpr double kMinHalfWidth = 0x1p-200;
constexpr double kModeRadius = 9;  // In standard deviations.

// Returns whether `op` can turn a steep argument into a narrow feature.
bool is_saturating(Op op) {
  return op == Op::exp || op == Op::expm1 || op == Op::tanh || op == Op::erf || op == Op::erfc || is_comparison(op);
}

// The ranges that the samples of a node in a later box are compared with.
struct ReferenceRange {
  int watch_index;
  Interval sampled;
  Interval with_corners;  // Samples beyond it are not merely the flank of a monotonic function.
};

// A node whose enclosure reaches too far beyond its samples.
struct Inconsistency {
  std::size_t index;
  ReferenceRange reference;
  double excess;
  double deviation;  // A bound on the difference between any value and any sample.
};

class EnclosureChecker {
 public:
  EnclosureChecker(const IntegrandAnalysis& analysis, const ShearedFormula& formula, std::vector<Expr> nodes,
                   double negligible_mass)
      : analysis_(analysis),
        formula_(formula),
        dimension_(analysis.get_dimension()),
        negligible_mass_(negligible_mass),
        nodes_(std::move(nodes)),
        form_(nodes_),
        watched_(list_watched_nodes(formula, nodes_)),
        watch_indices_(nodes_.size(), -1),
        remaining_split_counts_(watched_.size(), kMaxUnconfirmedSplitsPerNode),
        locate_(compile(formula.coordinates, dimension_)) {
    for (std::size_t k = 0; k < watched_.size(); ++k) watch_indices_[watched_[k].index] = static_cast<int>(k);
    for (std::size_t index = 0; index < nodes_.size(); ++index) {
      if (std::ranges::count(formula.integrands, nodes_[index]) > 0) output_indices_.push_back(index);
    }
  }

  EnclosureCheck run() {
    EnclosureCheck check;
    check.is_complete = watched_.empty();
    if (check.is_complete) return check;
    Program program = compile_watched_nodes(watched_, dimension_);
    const double box_cost =
        program.get_cost() * (kIntervalCostFactor + static_cast<double>(count_box_samples(dimension_)));
    const auto max_box_count = std::min(kMaxBoxCount[dimension_ - 1], static_cast<std::size_t>(kWorkBudget / box_cost));
    sample_.emplace(std::move(program));
    Matrix mode_centers;
    for (const UnitCubeMode& mode : analysis_.get_unit_cube_modes()) mode_centers.append(mode.center);
    if (dimension_ > 1 && mode_centers.get_row_count() > 0 && !analysis_.exceeds_mode_limit())
      mark_explained_gaussians(watched_, (*sample_)(locate_(mode_centers)), dimension_);
    const Matrix cells = make_cells(analysis_, kMaxBoxCount[dimension_ - 1]);
    if (cells.get_row_count() > max_box_count) return check;
    for (std::size_t k = 0; k < cells.get_row_count(); ++k)
      add_box({cells[k].begin(), cells[k].end()}, kNoParent,
              std::vector(2 * static_cast<std::size_t>(dimension_), true));

    while (!queue_.empty() && boxes_.size() < max_box_count &&
           boxes_.size() < last_confirmed_index_ + cells.get_row_count() + kMaxUnconfirmedBoxCount) {
      const std::size_t index = queue_.top().second;
      queue_.pop();
      split_box(index);
    }
    check.is_complete = queue_.empty() && unresolved_point_.empty() && std::ranges::min(remaining_split_counts_) > 0;
    check.unresolved_point = unresolved_point_;
    check.feature_point = feature_point_;
    check.evaluation_count = sample_->get_evaluation_count();
    for (const Box& box : boxes_) {
      if (!feature_point_.empty() && !box.contains_feature &&
          (box.parent == kNoParent || boxes_[box.parent].contains_feature))
        check.boxes.append(box.bounds);
      if (!box.is_too_coarse && (box.parent == kNoParent || boxes_[box.parent].is_too_coarse))
        check.coarse_boxes.append(box.bounds);
    }
    return check;
  }

 private:
  static constexpr std::size_t kNoParent = SIZE_MAX;

  struct Box {
    std::vector<double> bounds;  // The centres, then the half-widths.
    std::size_t parent;
    std::vector<bool> is_on_cell_face;  // For each axis, the lower face and then the upper one.
    // The inconsistent nodes, of which the first is the cause. Each has its sampled range here, or
    // in the oldest ancestor since which nothing has been confirmed.
    std::vector<ReferenceRange> inconsistent_nodes = {};
    bool is_in_new_feature = false;  // This box or an ancestor has sampled a feature that no mode explains.
    bool is_enclosure_bounded = true;
    bool contains_feature = false;  // A descendant has sampled what this box's samples missed.
    bool is_too_coarse = false;     // The nodes of a rule would miss it too.
  };

  // Jumps and layers that became breakpoints, and poles on the faces of a cell, are no features. The hull of a curved
  // cell reaches across them, so their enclosures say nothing.
  [[nodiscard]] bool is_handled_elsewhere(Expr node, const Interval& enclosure, const Box& box) const {
    const Op op = node.get_op();
    if (formula_.feature_nodes.contains(node.get_id()) && !formula_.unresolved_causes.contains(node.get_id()))
      return true;
    if (is_comparison(op) || op == Op::sign || op == Op::floor || op == Op::ceil || op == Op::mod || op == Op::atan2)
      return !formula_.unresolved_causes.contains(node.get_id());
    return op == Op::equal || (!enclosure.is_bounded() && enclosure.may_be_undefined &&
                               std::ranges::any_of(box.is_on_cell_face, std::identity()));
  }

  void add_box(std::vector<double> bounds, std::size_t parent, std::vector<bool> is_on_cell_face) {
    boxes_.push_back({std::move(bounds), parent, std::move(is_on_cell_face)});
    examine_box(boxes_.size() - 1);
  }

  // Queues the box if it is inconsistent and not negligible.
  void examine_box(std::size_t box_index) {
    Box& box = boxes_[box_index];
    const Matrix points = locate_(make_box_samples(box.bounds));
    std::vector<Interval> hull(dimension_, {infinity(), -infinity()});
    for (std::size_t k = 0; k < points.get_row_count(); ++k) {
      for (int i = 0; i < dimension_; ++i)
        hull[i] = {std::fmin(hull[i].low, points[k][i]), std::fmax(hull[i].high, points[k][i])};
    }
    if (!std::ranges::all_of(hull, &Interval::is_bounded)) return;
    const std::vector<SampleRange> ranges = compute_sample_ranges(watched_, (*sample_)(points), dimension_);
    double volume = 1;
    for (const Interval& range : hull) volume *= range.high - range.low;
    const auto has_significant_samples = [&](std::size_t index) {
      const int k = watch_indices_[index];
      return k >= 0 && volume * std::max(-ranges[k].full.low, ranges[k].full.high) > negligible_mass_;
    };
    const Box* parent = box.parent == kNoParent ? nullptr : &boxes_[box.parent];
    const auto exceeds = [&](Interval ReferenceRange::* range) {
      return parent != nullptr && std::ranges::any_of(parent->inconsistent_nodes, [&](const ReferenceRange& node) {
               return measure_excess(ranges[node.watch_index].full, node.*range, kConfirmationSlack) > 1;
             });
    };
    const bool is_significant = std::ranges::any_of(output_indices_, has_significant_samples);
    if (parent == nullptr && is_significant && feature_point_.empty() && is_narrow_cell(box))
      feature_point_.assign(box.bounds.begin(), box.bounds.begin() + dimension_);
    const bool is_confirmed = exceeds(&ReferenceRange::sampled);
    box.is_in_new_feature = (parent != nullptr && parent->is_in_new_feature) ||
                            (exceeds(&ReferenceRange::with_corners) && !is_near_mode(box) && is_significant);
    if (is_confirmed) confirm_feature(box_index);

    // A feature that a single sample hits can be lost when the box is split, and can mask another. A singular face
    // would look the same, and so would the flank of a known Gaussian.
    const bool is_smooth = analysis_.get_domain().singular_loci.empty();
    const bool is_within_mode = is_near_mode(box, kModeRadius);
    std::vector<Inconsistency> inconsistencies;
    form_.evaluate(hull, [&](std::size_t index, Interval& enclosure) {
      const int watch_index = watch_indices_[index];
      if (watch_index < 0 || !ranges[watch_index].full.is_bounded()) return;
      const SampleRange& range = ranges[watch_index];
      if (is_muted(watch_index) || watched_[watch_index].is_explained ||
          is_handled_elsewhere(nodes_[index], enclosure, box)) {
        enclosure = range.full;
        return;
      }
      const bool should_trim = !(is_within_mode && watched_[watch_index].is_gaussian) &&
                               (is_smooth || is_saturating(nodes_[index].get_op())) &&
                               range.trimmed.low <= range.trimmed.high;
      const Interval sampled_range = should_trim ? range.trimmed : range.full;
      // Samples that hit one component of a region would mask another.
      ReferenceRange reference{
          watch_index,
          sampled_range,
          {std::min(sampled_range.low, range.corners.low), std::max(sampled_range.high, range.corners.high)}};
      // An extreme on a whole face cannot be lost, so it is trimmed only until a new feature has been reported.
      // The same holds for the corners of a product, unless it is part of one.
      if (std::has_single_bit(watched_[watch_index].axis_mask)
              ? !(box.is_in_new_feature && feature_point_.empty())
              : nodes_[index].get_op() == Op::multiply && !box.is_in_new_feature)
        reference.sampled = reference.with_corners;
      if (is_comparison(nodes_[index].get_op())) reference.sampled = sampled_range;
      if (is_comparison(nodes_[index].get_op()) && form_.may_enclose_component(index))
        reference.sampled = reference.with_corners = {sampled_range.low, sampled_range.low};
      const double node_excess = measure_excess(enclosure, reference.sampled, kMagnitudeSlack);
      if (!(node_excess > 1)) return;
      const double deviation = std::max(enclosure.high - reference.sampled.low, reference.sampled.high - enclosure.low);
      for (std::size_t k = 0; parent != nullptr && !is_confirmed && k < parent->inconsistent_nodes.size(); ++k) {
        if (parent->inconsistent_nodes[k].watch_index == watch_index) reference = parent->inconsistent_nodes[k];
      }
      inconsistencies.push_back({index, reference, node_excess, deviation});
    });
    box.inconsistent_nodes.clear();
    if (!inconsistencies.empty()) enqueue_if_significant(box_index, inconsistencies, volume);
  }

  // `volume` is in the domain's variables.
  void enqueue_if_significant(std::size_t box_index, std::vector<Inconsistency>& inconsistencies, double volume) {
    double max_mass = 0;
    for (const std::size_t index : output_indices_)
      max_mass += volume * (form_.get_enclosure(index).high - form_.get_enclosure(index).low);
    if (!(max_mass > negligible_mass_)) return;
    const std::vector<double> sensitivities = form_.bound_sensitivities(output_indices_);
    std::erase_if(inconsistencies, [&](const Inconsistency& node) {
      return node.deviation * sensitivities[node.index] * volume <= negligible_mass_;
    });
    if (inconsistencies.empty()) return;
    Box& box = boxes_[box_index];
    // Causes on disjoint axes take turns, since resolving one first would multiply the boxes that the next needs.
    unsigned seen_axes = 0;
    double max_width = 0;
    for (Inconsistency& node : inconsistencies) {
      const unsigned axes = watched_[node.reference.watch_index].axis_mask;
      double width = 0;
      for (int i = 0; i < dimension_; ++i) width = std::max(width, (axes >> i & 1) * box.bounds[dimension_ + i]);
      if ((std::exchange(seen_axes, seen_axes | axes) & axes) != 0 || width <= max_width) continue;
      max_width = width;
      std::swap(node, inconsistencies.front());
    }
    for (std::size_t k = 0; k < std::min(inconsistencies.size(), kMaxTrackedNodeCount); ++k)
      box.inconsistent_nodes.push_back(inconsistencies[k].reference);
    const Inconsistency& cause = inconsistencies.front();
    box.is_enclosure_bounded = form_.get_enclosure(cause.index).is_bounded();
    // A feature keeps its excess as the box shrinks, while overestimation loses it. An unbounded enclosure usually
    // stands for a pole, along which the search would not end.
    double priority = box.is_enclosure_bounded || dimension_ == 1 ? std::min(cause.excess, kMaxExcess) : 0;
    // The excess of a comparison is the same in every box, so the largest box comes first.
    if (is_comparison(nodes_[cause.index].get_op())) priority = kMaxExcess + 1e-3 * std::log(max_mass);
    queue_.emplace(priority, box_index);
  }

  void split_box(std::size_t index) {
    const Box box = boxes_[index];
    const int watch_index = box.inconsistent_nodes.front().watch_index;
    if (is_muted(watch_index)) return examine_box(index);
    --remaining_split_counts_[watch_index];
    const Expr node = watched_[watch_index].node;
    // A box that reaches infinity is far longer in the user's variable than in the unit cube.
    const auto get_length = [&](int i) {
      const DomainAxis& range = analysis_.get_domain().axes[i];
      const double half_width = box.bounds[dimension_ + i];
      const bool is_unbounded = (range.is_unbounded_below() && box.bounds[i] <= half_width) ||
                                (range.is_unbounded_above() && box.bounds[i] + half_width >= 1);
      return is_unbounded ? 16 * half_width : half_width;
    };
    int axis = -1;
    for (int i = 0; i < dimension_; ++i) {
      const double half_width = box.bounds[dimension_ + i];
      if (half_width > std::max(kMinRelativeHalfWidth * box.bounds[i], kMinHalfWidth) &&
          (watched_[watch_index].axis_mask >> i & 1) != 0 && (axis < 0 || get_length(i) > get_length(axis)))
        axis = i;
    }
    if (axis < 0) {
      const bool is_at_limit = std::ranges::any_of(box.is_on_cell_face, std::identity());
      const bool is_peak = node.get_op() == Op::exp || node.get_op() == Op::expm1;
      if (is_peak && !is_at_limit && !boxes_[box.parent].contains_feature && box.is_enclosure_bounded &&
          !is_near_mode(box))
        unresolved_point_.assign(box.bounds.begin(), box.bounds.begin() + dimension_);
      return;
    }
    for (const int half : {0, 1}) {
      std::vector<double> bounds = box.bounds;
      bisect_interval(bounds[axis], bounds[dimension_ + axis], half);
      std::vector<bool> is_on_cell_face = box.is_on_cell_face;
      is_on_cell_face[2 * axis + 1 - half] = false;
      add_box(std::move(bounds), index, std::move(is_on_cell_face));
    }
  }

  // Returns whether a cell lies between split points that are far closer together than the average.
  [[nodiscard]] bool is_narrow_cell(const Box& cell) const {
    for (int i = 0; i < dimension_; ++i) {
      const auto split_point_count = static_cast<double>(analysis_.get_domain().axes[i].fixed_split_points.size());
      if (split_point_count > 1 && 2 * cell.bounds[dimension_ + i] * split_point_count < kNarrowCellFraction)
        return true;
    }
    return false;
  }

  [[nodiscard]] bool is_muted(int watch_index) const { return remaining_split_counts_[watch_index] == 0; }

  // Returns whether the box overlaps a known mode, is no finer than that mode needs, and has half-widths of at most
  // `max_half_width` standard deviations.
  [[nodiscard]] bool is_near_mode(const Box& box, double max_half_width = infinity()) const {
    return std::ranges::any_of(analysis_.get_unit_cube_modes(), [&](const UnitCubeMode& mode) {
      for (int i = 0; i < dimension_; ++i) {
        const double half_width = box.bounds[dimension_ + i];
        if (std::abs(box.bounds[i] - mode.center[i]) > half_width + kModeRadius * mode.width[i] ||
            8 * half_width < mode.conditional_width[i] || half_width > max_half_width * mode.width[i])
          return false;
      }
      return true;
    });
  }

  void confirm_feature(std::size_t index) {
    last_confirmed_index_ = index;
    const Box& box = boxes_[index];
    const int watch_index = boxes_[box.parent].inconsistent_nodes.front().watch_index;
    if (!is_muted(watch_index))
      remaining_split_counts_[watch_index] =
          std::max(remaining_split_counts_[watch_index],
                   box.is_in_new_feature ? static_cast<int>(kMaxUnconfirmedBoxCount) : kMaxUnconfirmedSplitsPerNode);
    double volume = 1;
    for (int i = 0; i < dimension_; ++i) volume *= 2 * box.bounds[dimension_ + i];
    if (feature_point_.empty() && box.is_in_new_feature && volume < kMinVisibleVolume[dimension_ - 1] &&
        !is_near_mode(box))
      feature_point_.assign(box.bounds.begin(), box.bounds.begin() + dimension_);
    for (std::size_t ancestor = box.parent;
         ancestor != kNoParent && !std::exchange(boxes_[ancestor].contains_feature, true);)
      ancestor = boxes_[ancestor].parent;
    for (std::size_t ancestor = box.parent; ancestor != kNoParent; ancestor = boxes_[ancestor].parent) {
      for (int i = dimension_; i < 2 * dimension_; ++i)
        boxes_[ancestor].is_too_coarse |=
            boxes_[ancestor].bounds[i] > kMaxResolvedWidthRatio[dimension_ - 1] * box.bounds[i];
    }
  }

  const IntegrandAnalysis& analysis_;
  const ShearedFormula& formula_;
  int dimension_;
  double negligible_mass_;
  std::vector<Expr> nodes_;
  CenteredForm form_;
  std::vector<WatchedNode> watched_;
  std::vector<int> watch_indices_;           // For each of `nodes_`, its index in `watched_`, or -1.
  std::vector<int> remaining_split_counts_;  // For each of `watched_`.
  std::vector<std::size_t> output_indices_;
  HostFunction locate_;
  std::optional<HostFunction> sample_;
  std::vector<Box> boxes_;
  // The inconsistent boxes, by excess and then by recency.
  std::priority_queue<std::pair<double, std::size_t>> queue_;
  std::size_t last_confirmed_index_ = 0;
  std::vector<double> feature_point_;
  std::vector<double> unresolved_point_;
};

}  // namespace

EnclosureCheck check_enclosures(const IntegrandAnalysis& analysis, const Domain& domain,
                                const VariableTransform& transform, double negligible_mass) {
  if (analysis.get_dimension() > CenteredForm::kMaxDimension) return {};
  const ShearedFormula formula(domain, transform);
  std::vector<Expr> nodes = find_reachable(formula.integrands);
  if (nodes.size() > kMaxNodeCount || std::ranges::any_of(nodes, is_black_box_call)) return {};
  return EnclosureChecker(analysis, formula, std::move(nodes), negligible_mass).run();
}

}  // namespace orthant
