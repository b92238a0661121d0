#include "methods/cubature/product.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/narrow_features.hpp"
#include "core/archive.hpp"
#include "methods/cubature/tensor_grid.hpp"
#include "primitives/cuda/sources.hpp"

namespace orthant {
namespace {

constexpr double kMinInitialPointCount = 200;
constexpr std::size_t kRateLevelCount = 4;
constexpr std::size_t kRidgeLevelCount = 3;
constexpr double kComparisonError = 1e-6;   // The transforms are compared by their work to reach it.
constexpr double kMinReorderedCost = 2000;  // Of one evaluation.
constexpr int kMaxProductRuleDimension = 12;
// From this dimension on, the first levels have so few nodes on each axis that they can all miss a layer.
constexpr int kMinCoarseRuleDimension = 6;
constexpr int kMaxFirstChoiceDimension = 8;  // Above it, `auto` starts with lattices.

struct Level {
  Orders orders;
  std::vector<GridSums> sums;  // One entry per output.

  void serialize(auto& archive) { archive("orders", orders)("sums", sums); }
};

class ProductCubature final : public Integrator {
 public:
  explicit ProductCubature(const IntegratorContext& context)
      : Integrator(context),
        dimension_(get_analysis().get_dimension()),
        outer_axis_count_(dimension_ - std::clamp(dimension_ / 2, 1, dimension_ > 8 ? 4 : 3) +
                          (dimension_ == 6 ? 1 : 0)) {}

  [[nodiscard]] const TransformedIntegrand* get_transformed_integrand() const override { return transformed_; }
  [[nodiscard]] std::string get_description() const override {
    if (transformed_ == nullptr) return "a Gauss product rule";
    return fmt::format(
        "a Gauss product rule with {} nodes",
        fmt::join(count_nodes_per_axis(segments_, levels_.empty() ? pending_orders_.front() : levels_.back().orders),
                  " x "));
  }

  void serialize_state(Archive& archive) override {
    archive.serialize_version(1);
    get_transforms().serialize_pointer(archive, transformed_);
    archive("segments", segments_)("pending_orders", pending_orders_)("levels", levels_)("convergence_ratio",
                                                                                         convergence_ratio_);
    archive("next_outer_index", next_outer_index_)("outer_axis_count", outer_axis_count_);
    if (archive.is_reading() && transformed_ != nullptr) {
      validate_levels();
      compile_program();
      if (next_outer_index_ != 0) start_level();
    }
    archive("current_level", current_level_);
    validate_record(next_outer_index_ == 0 || (next_outer_index_ < outer_count_ &&
                                               current_level_.sums.size() == get_analysis().get_output_count() &&
                                               current_level_.orders == pending_orders_.front()),
                    "current_level");
  }

  StepStatus step(const StoppingCriteria& criteria) override {
    if (transformed_ == nullptr) return plan_levels(criteria) ? StepStatus::kInProgress : StepStatus::kNotApplicable;
    if (next_outer_index_ == 0) {
      plan_next_level();
      const std::vector<double> node_counts = count_nodes_per_axis(segments_, pending_orders_.front());
      const bool is_too_large =
          multiply_counts(std::span(node_counts).first(outer_axis_count_)) > kMaxOuterPointCount ||
          multiply_counts(std::span(node_counts).subspan(outer_axis_count_)) > kMaxInnerPointCount;
      if (is_too_large || std::ranges::max(pending_orders_.front()) > kMaxGaussOrder) return StepStatus::kNotApplicable;
      if (count_points(segments_, pending_orders_.front()) > static_cast<double>(criteria.remaining_evaluations))
        return StepStatus::kEvaluationLimit;
      start_level();
    }
    const double cost = get_point_cost();
    const auto max_count_within_budget = static_cast<u64>(1 + get_backend().get_granularity().max_step_cost /
                                                                  (cost * static_cast<double>(inner_count_)));
    const u64 count = std::min(max_count_within_budget, outer_count_ - next_outer_index_);
    if (count * inner_count_ > criteria.remaining_evaluations) return StepStatus::kEvaluationLimit;
    const std::vector<GridSums> sums = kernel_->run(grid_, next_outer_index_, count);
    record_work(count * inner_count_, cost);
    for (std::size_t k = 0; k < sums.size(); ++k) {
      if (!is_finite(sums[k].abs_sum)) return StepStatus::kNotApplicable;
      current_level_.sums[k].add(sums[k]);
    }
    next_outer_index_ = (next_outer_index_ + count) % outer_count_;
    if (next_outer_index_ != 0) return StepStatus::kInProgress;
    levels_.push_back(current_level_);
    pending_orders_.erase(pending_orders_.begin());
    const StepStatus status = levels_.size() < 2 ? StepStatus::kInProgress : set_estimate(make_estimate());
    plan_next_level();
    return status;
  }

  [[nodiscard]] double estimate_remaining_work(const StoppingCriteria& criteria) const override {
    if (transformed_ == nullptr) return infinity();
    double total = 0;
    for (const Orders& orders : pending_orders_) total += count_points(segments_, orders);
    if (!pending_orders_.empty()) {
      // The levels grow geometrically, so those before the last add about as many points as it has.
      const double last_count = count_points(segments_, choose_orders(segments_, predict_final_line_error(criteria)));
      const double first_count = count_points(segments_, pending_orders_.back());
      total += levels_.size() + pending_orders_.size() < 3 ? 3 * first_count : 0;
      total += 2 * std::max(last_count - first_count, 0.0);
    }
    return (total - static_cast<double>(next_outer_index_ * inner_count_)) * get_point_cost();
  }

  IntegratorSnapshot get_snapshot(const RegionFilter& /*filter*/, std::size_t /*max_region_count*/) override {
    IntegratorSnapshot snapshot{.transformed_integrand = transformed_};
    if (levels_.empty()) return snapshot;
    const std::vector<int> axes = list_segment_axes(segments_);
    snapshot.tensor_nodes.resize(axes.size());
    for (std::size_t k = 0; LineRule & rule : make_axis_rules(segments_, levels_.back().orders))
      snapshot.tensor_nodes[axes[k++]] = std::move(rule.nodes);
    snapshot.make_kernel_source = [program = program_] {
      return cuda::make_compiled_source(cuda::make_product_spec(*program)).text;
    };
    return snapshot;
  }

 private:
  void validate_levels() const {
    const auto are_valid = [this](const Orders& orders) {
      return orders.size() == segments_.size() && std::ranges::all_of(orders, [](int order) { return order > 0; });
    };
    validate_record(outer_axis_count_ > 0 && outer_axis_count_ < dimension_ &&
                        (!pending_orders_.empty() || (levels_.size() >= 2 && next_outer_index_ == 0)) &&
                        std::ranges::all_of(pending_orders_, are_valid),
                    "pending_orders");
    for (const Level& level : levels_)
      validate_record(are_valid(level.orders) && level.sums.size() == get_analysis().get_output_count(), "levels");
    validate_record(is_axis_permutation(list_segment_axes(segments_), dimension_), "segments");
    for (const Segment& segment : segments_) validate_record(segment.log_errors.size() >= 2, "segments");
  }

  void compile_program() {
    program_ = compile_split_program(get_analysis(), permute_axes(*transformed_, list_segment_axes(segments_)),
                                     outer_axis_count_);
  }

  // Puts the axes of `segments` in the cyclic order in which a costly integrand has the least work on the full grid.
  // Returns the work to reach kComparisonError.
  double choose_axis_order(const TransformedIntegrand& transformed, std::vector<Segment>& segments) const {
    const double cost = transformed.integrand->get_cost();
    const double point_count = count_points(segments, choose_orders(segments, kComparisonError));
    if (cost < kMinReorderedCost) return point_count * cost;
    double min_work = infinity();
    for (std::vector<Segment> rotated = segments; const int last_axis : list_segment_axes(segments)) {
      std::ranges::stable_partition(rotated, [=](const Segment& segment) { return segment.axis != last_axis; });
      const SplitProgram program = split_program(
          permute_axes(transformed, list_segment_axes(rotated)).weighted_integrands, dimension_, outer_axis_count_);
      const std::vector<double> node_counts = count_nodes_per_axis(rotated, choose_orders(rotated, kComparisonError));
      const double work = point_count * program.mixed.get_cost() +
                          multiply_counts(std::span(node_counts).first(outer_axis_count_)) * program.outer.get_cost();
      if (work <= min_work) std::tie(min_work, segments) = std::pair(work, rotated);
    }
    return min_work;
  }

  [[nodiscard]] double get_difference(std::size_t level, std::size_t output) const {
    return std::abs(levels_[level].sums[output].sum - levels_[level - 1].sums[output].sum);
  }

  // Returns the error of the line integrals at which the estimate should satisfy `criteria`. The estimate is assumed to
  // follow the power of that error that the last levels show.
  [[nodiscard]] double predict_final_line_error(const StoppingCriteria& criteria) const {
    if (levels_.size() < 2)
      return std::max(criteria.relative_tolerance,
                      criteria.absolute_tolerance / std::max(transformed_->pilot.abs_integral, 1e-300));
    const std::size_t last = levels_.size() - 1;
    const std::size_t first = last > kRateLevelCount ? last - kRateLevelCount : 1;
    const std::size_t output = criteria.find_worst_component(get_estimate());
    double exponent = 1;
    if (last > first + 1) {
      // Sums of two differences, since one may be small by chance.
      const auto get_size = [&](std::size_t k) { return get_difference(k, output) + get_difference(k - 1, output); };
      exponent = std::log(get_size(last) / get_size(first + 1)) /
                 std::log(predict_line_error(segments_, levels_[last - 2].orders) /
                          predict_line_error(segments_, levels_[first - 1].orders));
    }
    const double reduction = criteria.get_tolerance(get_estimate()) / get_estimate().get_max_error();
    return predict_line_error(segments_, levels_[last].orders) *
           std::pow(std::fmin(reduction, 1), 1 / (is_finite(exponent) ? std::clamp(exponent, 0.4, 1.3) : 1));
  }

  [[nodiscard]] double get_point_cost() const {
    const std::vector<double> node_counts =
        count_nodes_per_axis(segments_, pending_orders_.empty() ? levels_.back().orders : pending_orders_.front());
    const double outer_cost_per_point =
        program_->outer.get_cost() / multiply_counts(std::span(node_counts).subspan(outer_axis_count_));
    return program_->mixed.get_cost() + outer_cost_per_point +
           2 * static_cast<double>(get_analysis().get_output_count());
  }

  // Estimates the orders under the product transform, and under the mixture transforms if the mode is correlated, and
  // selects the cheapest. Returns false if none is usable.
  bool plan_levels(const StoppingCriteria& criteria) {
    std::vector transforms = {&get_transforms().get_product_transform()};
    const bool has_no_split_points = std::ranges::all_of(get_analysis().get_domain().axes, [](const DomainAxis& axis) {
      return axis.get_subinterval_count() == 1 && axis.fixed_split_points.empty();
    });
    // A curved ridge leaves the fitted Gaussian, and then runs between the outermost nodes.
    if (get_analysis().get_modes().size() == 1 && !get_analysis().get_domain().has_variable_width_boundary_layer &&
        get_analysis().get_modes().front().component.get_correlation_volume_ratio() < 0.5 && has_no_split_points &&
        get_transforms().get_mixture_transform() != nullptr &&
        get_transforms().get_mixture_transform()->pilot.relative_effective_sample_size > 0.1)
      transforms.insert(transforms.end(),
                        {get_transforms().get_mixture_transform(), get_transforms().get_inflated_mixture_transform()});
    double min_work = infinity();
    const TransformedIntegrand* best_transformed = nullptr;
    std::vector<Segment> best_segments;
    std::vector<u64> evaluation_counts;
    for (const TransformedIntegrand* transformed : transforms) {
      u64& evaluation_count = evaluation_counts.emplace_back();
      auto segments = transformed->integrand->needs_extended_range || criteria.remaining_evaluations < 100'000
                          ? std::nullopt
                          : estimate_orders(get_analysis(), *transformed, dimension_, evaluation_count);
      if (!segments) continue;
      const double work = choose_axis_order(*transformed, *segments);
      if (work < min_work)
        std::tie(min_work, best_transformed, best_segments) = std::tuple(work, transformed, *segments);
    }
    for (std::size_t k = 0; k < transforms.size(); ++k)
      record_work(evaluation_counts[k], transforms[k]->integrand->get_cost());
    transformed_ = best_transformed;
    if (transformed_ == nullptr) return false;
    segments_ = std::move(best_segments);
    compile_program();
    double error = kMaxInitialLineError;
    while (error > kComparisonError && count_points(segments_, choose_orders(segments_, error)) < kMinInitialPointCount)
      error /= 3;
    pending_orders_ = {choose_orders(segments_, error)};
    return true;
  }

  // The sequence of levels does not depend on the tolerance.
  void plan_next_level() {
    if (pending_orders_.empty())
      pending_orders_.push_back(
          choose_next_orders(segments_, levels_.back().orders, convergence_ratio_ <= kMaxFastConvergenceRatio));
  }

  void start_level() {
    if (!kernel_) kernel_ = get_backend().make_tensor_product_kernel(program_);
    current_level_ = {pending_orders_.front(), std::vector<GridSums>(get_analysis().get_output_count())};
    const std::vector<LineRule> rules = make_axis_rules(segments_, current_level_.orders);
    outer_count_ = set_outer_rules(std::span(rules).first(outer_axis_count_), grid_);
    inner_count_ = fill_inner_table(program_->inner, std::span(rules).subspan(outer_axis_count_), grid_);
  }

  Estimate make_estimate() {
    Estimate result{.is_warm_up = levels_.size() < 3};
    if (!result.is_warm_up) convergence_ratio_ = 0;
    for (std::size_t output = 0; output < get_analysis().get_output_count(); ++output)
      result.components.push_back(estimate_component(output));
    return result;
  }

  ComponentEstimate estimate_component(std::size_t output) {
    const std::size_t last = levels_.size() - 1;
    const auto [value, abs_integral] = levels_[last].sums[output];
    LevelDifferences differences{
        {}, last > 1 ? get_difference(last - 1, output) : 0, get_difference(last, output), abs_integral};
    for (std::size_t k = last > 1 ? last - 2 : 0; k <= last; ++k) differences.orders.push_back(levels_[k].orders);
    if (last > 1 && differences.last_difference > kRoundingFactor * abs_integral)
      convergence_ratio_ =
          std::max(convergence_ratio_, differences.last_difference / std::max(differences.previous_difference, 1e-300));
    double error = estimate_level_error(get_analysis(), segments_, differences);
    // Lines through the mode say little about the far parts of a curved ridge, where levels can agree by chance.
    for (std::size_t k = last;
         get_analysis().get_domain().has_variable_width_boundary_layer && k + kRidgeLevelCount > last; --k) {
      error = std::max(error, k > 0 ? get_difference(k, output) : abs_integral);
      if (k == 0) break;
    }
    return {value, error, abs_integral};
  }

  int dimension_;
  int outer_axis_count_;
  const TransformedIntegrand* transformed_ = nullptr;
  std::vector<Segment> segments_;
  std::shared_ptr<const SplitProgram> program_;
  std::unique_ptr<TensorProductKernel> kernel_;
  std::vector<Orders> pending_orders_;
  std::vector<Level> levels_;
  double convergence_ratio_ = 0;  // The ratio of the errors of successive levels.
  Level current_level_;
  ProductGrid grid_;
  u64 outer_count_ = 1;
  u64 inner_count_ = 1;
  u64 next_outer_index_ = 0;
};

std::optional<Suitability> assess_product_cubature(const IntegratorContext& context) {
  const IntegrandAnalysis& analysis = context.transforms.get_analysis();
  const int dimension = analysis.get_dimension();
  const bool is_requested = context.settings.method == "cubature";
  if ((!is_requested && context.settings.method != "auto") || context.settings.rule != "auto" ||
      context.settings.split_fraction || dimension < 3 || dimension > kMaxProductRuleDimension ||
      !suits_gauss_rules(context.transforms))
    return std::nullopt;
  Suitability suitability{40};
  if (is_requested || dimension <= kMaxFirstChoiceDimension)
    suitability = {
        10, analysis.is_smooth() ? "the integrand is smooth" : "the integrand is smooth between its singular points"};
  suitability.has_sparse_nodes = dimension >= kMinCoarseRuleDimension && has_saturating_layer(analysis.get_domain());
  return suitability;
}

}  // namespace

const MethodDescriptor kProductCubatureMethod = {"product",
                                                 "cubature",
                                                 ErrorModel::kDeterministic,
                                                 assess_product_cubature,
                                                 nullptr,
                                                 create_sole_integrator<ProductCubature>};

}  // namespace orthant
