#include "methods/cubature/sparse_grid.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/archive.hpp"
#include "methods/cubature/sparse_index_set.hpp"
#include "methods/cubature/weak_axes.hpp"
#include "primitives/cuda/sources.hpp"

namespace orthant {
namespace {

constexpr int kMinSparseDimension = 5;
constexpr int kMaxSparseDimension = 40;
constexpr std::size_t kMinWeakAxisCount = 2;
constexpr int kMinInnerAxisCount = 3;  // Fewer would leave vector lanes idle.
constexpr int kMaxInnerAxisCount = 5;
constexpr int kTypicalStrongAxisCount = 8;
constexpr double kTypicalLineError = 1e-7;
constexpr double kMaxTypicalInnerPointCount = 2e4;  // At that error.
constexpr int kMinFinalLevel = 2;                   // Of the strong axes. Their error estimate needs three levels.
constexpr double kMaxMinFinalPointCount = 3e7;
constexpr int kMaxSparseLevel = 100;
constexpr std::size_t kMaxIndexCount = 200'000;
constexpr double kBatchWorkFraction = 0.2;  // Of the work so far.
constexpr double kTypicalRate = 1.8;        // The exponent of the error's decay with the work.
constexpr double kPriorLogWorkRatio = 3;    // The weight of that rate beside the observed one.
constexpr double kOuterPointCost = 300;     // The broadcasts and the dispatch of a block.
// A difference can vanish by chance, so it counts as at least this fraction of what the line integrals predict.
constexpr double kMinPredictedFraction = 0.02;

// Direction 0 of a MultiIndex is the level of the strong axes, and direction 1 + k is the order of weak axis k,
// minus 1.
class SparseGrid final : public Integrator {
 public:
  explicit SparseGrid(const IntegratorContext& context) : Integrator(context) {}

  [[nodiscard]] const TransformedIntegrand* get_transformed_integrand() const override {
    return &get_transforms().get_product_transform();
  }
  [[nodiscard]] std::string get_description() const override {
    return fmt::format("a sparse grid on {} axes and a Gauss product rule on the other {}", weak_axes_.size(),
                       get_analysis().get_dimension() - std::ssize(weak_axes_));
  }

  StepStatus step(const StoppingCriteria& criteria) override {
    if (!program_) return plan_axes(criteria) ? StepStatus::kInProgress : StepStatus::kNotApplicable;
    if (!kernel_) kernel_ = get_backend().make_tensor_product_kernel(program_);
    if (pending_indices_.empty()) plan_batch();
    if (pending_indices_.empty() || indices_.get_entries().size() > kMaxIndexCount) return StepStatus::kNotApplicable;
    const double max_work = get_work() + get_backend().get_granularity().max_step_cost;
    const u64 initial_evaluation_count = get_evaluation_count();
    while (!pending_indices_.empty() && get_work() < max_work) {
      if (const std::optional<StepStatus> status =
              advance_index(criteria.remaining_evaluations - (get_evaluation_count() - initial_evaluation_count)))
        return *status;
    }
    if (!pending_indices_.empty() || !indices_.get_entries().contains(make_strong_index(1)))
      return StepStatus::kInProgress;
    const StepStatus status = set_estimate(make_estimate());
    if (get_estimate().is_warm_up) rate_reference_ = {get_work(), get_estimate().get_max_error()};
    return status;
  }

  // The first levels converge irregularly, so the rate starts from a typical one.
  [[nodiscard]] double estimate_remaining_work(const StoppingCriteria& criteria) const override {
    const Estimate& estimate = get_estimate();
    if (!estimate.is_reliable() || rate_reference_.first == 0) return Integrator::estimate_remaining_work(criteria);
    const auto [reference_work, reference_error] = rate_reference_;
    const double rate = (std::log(reference_error / estimate.get_max_error()) + kPriorLogWorkRatio * kTypicalRate) /
                        (std::log(get_work() / reference_work) + kPriorLogWorkRatio);
    const double error_ratio = criteria.get_error_ratio(estimate);
    return get_work() * std::max(std::pow(error_ratio, 1 / std::fmax(rate, 0.3)) - 1, 0.0);
  }

  IntegratorSnapshot get_snapshot(const RegionFilter& /*filter*/, std::size_t /*max_box_count*/) override {
    IntegratorSnapshot snapshot{.transformed_integrand = get_transformed_integrand()};
    if (indices_.get_entries().empty()) return snapshot;
    MultiIndex highest = make_strong_index(0);
    for (const auto& [index, entry] : indices_.get_entries())
      std::ranges::transform(highest, index, highest.begin(), std::ranges::max);
    std::vector<LineRule> rules;
    for (const int level : std::span(highest).subspan(1)) rules.push_back(get_weak_rule(level));
    for (LineRule& rule : make_axis_rules(strong_segments_, get_strong_orders(highest[0])))
      rules.push_back(std::move(rule));
    snapshot.tensor_nodes.resize(rules.size());
    for (std::size_t k = 0; const int axis : list_axes()) snapshot.tensor_nodes[axis] = std::move(rules[k++].nodes);
    snapshot.make_kernel_source = [program = program_] {
      return cuda::make_compiled_source(cuda::make_product_spec(*program)).text;
    };
    return snapshot;
  }

 private:
  struct StrongLevel {
    Orders orders;
    double line_error;
    double outer_point_count;
    double inner_point_count;
    ProductGrid grid = {};  // These two are filled on first use.
    std::vector<LineRule> outer_rules = {};
  };
  struct ValueRecord {
    double work = 0;
    std::vector<double> values;

    void serialize(auto& archive) { archive("work", work)("values", values); }
  };

  void serialize_state(Archive& archive) override {
    archive.serialize_version(1);
    const std::size_t output_count = get_analysis().get_output_count();
    archive("weak_axes", weak_axes_)("strong_segments", strong_segments_)("inner_axis_count", inner_axis_count_);
    archive("pending_indices", pending_indices_)("next_outer_index", next_outer_index_)("partial_sums", partial_sums_);
    archive("value_history", value_history_)("rate_reference", rate_reference_);
    Archive index_record = archive.get_field("indices");
    indices_.serialize(index_record, 1 + weak_axes_.size(), output_count);
    if (!archive.is_reading() || (inner_axis_count_ == 0 && indices_.get_entries().empty())) return;
    const std::vector<int> axes = list_axes();
    const auto has_errors = [](const Segment& segment) { return segment.log_errors.size() >= 2; };
    validate_record(is_axis_permutation(axes, get_analysis().get_dimension()) && inner_axis_count_ > 0 &&
                        !weak_axes_.empty() && inner_axis_count_ <= std::ssize(axes) - std::ssize(weak_axes_) &&
                        std::ranges::all_of(strong_segments_, has_errors) &&
                        std::ranges::all_of(weak_axes_, has_errors, &WeakAxis::segment),
                    "strong_segments");
    for (const MultiIndex& index : pending_indices_)
      validate_record(index.size() == 1 + weak_axes_.size() && indices_.contains_predecessors(index),
                      "pending_indices");
    validate_record(next_outer_index_ == 0 ||
                        (!pending_indices_.empty() && partial_sums_.size() == output_count &&
                         static_cast<double>(next_outer_index_) < count_outer_points(pending_indices_.back())),
                    "next_outer_index");
    for (const ValueRecord& record : value_history_) validate_record(record.values.size() == output_count, "values");
    compile_program();
  }

  // Returns the axes in the order of the program's inputs: the weak ones, the outer strong ones, and the inner ones.
  [[nodiscard]] std::vector<int> list_axes() const {
    std::vector<int> axes;
    for (const WeakAxis& axis : weak_axes_) axes.push_back(axis.segment.axis);
    std::ranges::copy(list_segment_axes(strong_segments_), std::back_inserter(axes));
    return axes;
  }

  void compile_program() {
    program_ = compile_split_program(get_analysis(), permute_axes(*get_transformed_integrand(), list_axes()),
                                     get_analysis().get_dimension() - inner_axis_count_);
  }

  // Returns false if too few axes are weak.
  bool plan_axes(const StoppingCriteria& criteria) {
    const TransformedIntegrand& transformed = *get_transformed_integrand();
    const int dimension = get_analysis().get_dimension();
    if (transformed.integrand->needs_extended_range || criteria.remaining_evaluations < 100'000) return false;
    u64 evaluation_count = 0;
    std::vector<Segment> segments =
        estimate_orders(get_analysis(), transformed, std::min(dimension, kTypicalStrongAxisCount), evaluation_count)
            .value_or(std::vector<Segment>());
    std::vector<WeakAxis> weak_axes = find_weak_axes(transformed, segments, evaluation_count);
    record_work(evaluation_count, transformed.integrand->get_cost());
    weak_axes.resize(std::min<std::size_t>(weak_axes.size(), dimension - kMinInnerAxisCount));
    if (weak_axes.size() < kMinWeakAxisCount) return false;

    const std::vector<double> node_counts = count_nodes_per_axis(segments, choose_orders(segments, kTypicalLineError));
    for (const WeakAxis& axis : weak_axes)
      std::erase_if(segments, [&](const Segment& segment) { return segment.axis == axis.segment.axis; });
    std::ranges::stable_sort(segments, {}, [&](const Segment& segment) { return node_counts[segment.axis]; });
    weak_axes_ = std::move(weak_axes);
    strong_segments_ = std::move(segments);
    strong_levels_.clear();
    const std::vector<int> axes = list_axes();
    const int max_inner_axis_count = std::min(kMaxInnerAxisCount, dimension - static_cast<int>(weak_axes_.size()));
    double inner_point_count = 1;
    for (inner_axis_count_ = 0; inner_axis_count_ < max_inner_axis_count; ++inner_axis_count_) {
      inner_point_count *= node_counts[axes[dimension - 1 - inner_axis_count_]];
      if (inner_point_count > kMaxTypicalInnerPointCount && inner_axis_count_ >= 2) break;
    }
    if (count_points(strong_segments_, get_strong_orders(kMinFinalLevel)) > kMaxMinFinalPointCount) {
      inner_axis_count_ = 0;
      return false;
    }
    compile_program();
    pending_indices_ = {make_strong_index(0)};
    return true;
  }

  [[nodiscard]] MultiIndex make_strong_index(int level) const {
    MultiIndex index(1 + weak_axes_.size());
    index[0] = static_cast<unsigned char>(level);
    return index;
  }
  static int sum_weak_levels(const MultiIndex& index) { return std::accumulate(index.begin() + 1, index.end(), 0); }

  StrongLevel& get_strong_level(int level) {
    while (std::ssize(strong_levels_) <= level) {
      const Orders orders = strong_levels_.empty()
                                ? choose_orders(strong_segments_, kMaxInitialLineError)
                                : choose_next_orders(strong_segments_, strong_levels_.back().orders, false);
      const std::vector<double> node_counts = count_nodes_per_axis(strong_segments_, orders);
      const double inner_point_count = multiply_counts(std::span(node_counts).last(inner_axis_count_));
      strong_levels_.push_back({orders, predict_line_error(strong_segments_, orders),
                                multiply_counts(node_counts) / inner_point_count, inner_point_count});
    }
    return strong_levels_[level];
  }
  Orders get_strong_orders(int level) { return get_strong_level(level).orders; }

  const LineRule& get_weak_rule(int level) {
    while (std::ssize(weak_rules_) <= level)
      weak_rules_.push_back(Segment().make_rule(static_cast<int>(weak_rules_.size()) + 1));
    return weak_rules_[level];
  }

  double count_outer_points(const MultiIndex& index) {
    double count = get_strong_level(index[0]).outer_point_count;
    for (std::size_t k = 1; k < index.size(); ++k) count *= index[k] + 1;
    return count;
  }
  double get_outer_point_work(int level) {
    return program_->outer.get_cost() + kOuterPointCost +
           get_strong_level(level).inner_point_count *
               (program_->mixed.get_cost() + 2 * static_cast<double>(get_analysis().get_output_count()));
  }
  double predict_work(const MultiIndex& index) {
    return count_outer_points(index) * get_outer_point_work(index[0]) +
           get_backend().get_granularity().launch_overhead_cost;
  }

  // Evaluates the last pending index, or as much of it as fits in a step. Returns a status if it cannot.
  std::optional<StepStatus> advance_index(u64 remaining_evaluations) {
    const MultiIndex index = pending_indices_.back();
    StrongLevel& level = get_strong_level(index[0]);
    if (count_outer_points(index) > kMaxOuterPointCount || level.inner_point_count > kMaxInnerPointCount ||
        std::ranges::max(level.orders) > kMaxGaussOrder || std::ranges::max(index) > kMaxSparseLevel)
      return StepStatus::kNotApplicable;
    if (level.grid.inner_table.empty()) {
      level.outer_rules = make_axis_rules(strong_segments_, level.orders);
      fill_inner_table(program_->inner, std::span(level.outer_rules).last(inner_axis_count_), level.grid);
      level.outer_rules.resize(level.outer_rules.size() - inner_axis_count_);
      level.outer_rules.insert(level.outer_rules.begin(), weak_axes_.size(), {});
    }
    for (std::size_t k = 0; k < weak_axes_.size(); ++k) level.outer_rules[k] = get_weak_rule(index[1 + k]);
    const u64 outer_count = set_outer_rules(level.outer_rules, level.grid);
    const double point_work = get_outer_point_work(index[0]);
    const u64 count = std::min(static_cast<u64>(1 + get_backend().get_granularity().max_step_cost / 2 / point_work),
                               outer_count - next_outer_index_);
    const u64 evaluation_count = count * static_cast<u64>(level.inner_point_count);
    if (evaluation_count > remaining_evaluations) return StepStatus::kEvaluationLimit;
    const std::vector<GridSums> sums = kernel_->run(level.grid, next_outer_index_, count);
    record_work(evaluation_count, point_work / level.inner_point_count, 1);
    if (!std::ranges::all_of(sums, [](const GridSums& sum) { return is_finite(sum.abs_sum); }))
      return StepStatus::kNotApplicable;
    partial_sums_.resize(sums.size());
    for (std::size_t k = 0; k < sums.size(); ++k) partial_sums_[k].add(sums[k]);
    next_outer_index_ = (next_outer_index_ + count) % outer_count;
    if (next_outer_index_ != 0) return std::nullopt;
    indices_.insert(index, std::exchange(partial_sums_, {}));
    pending_indices_.pop_back();
    return std::nullopt;
  }

  // No estimate is final without three levels of the strong axes, and every pair of weak axes.
  static bool must_expand(const MultiIndex& index) {
    return sum_weak_levels(index) == 0 ? index[0] < kMinFinalLevel : index[0] == 0 && sum_weak_levels(index) == 1;
  }

  // Returns a bound on what the successors of `index`, and theirs, add to the integral of `output`.
  double estimate_successor_error(MultiIndex index, const SparseIndexSet::Entry& entry, std::size_t output) {
    const int level = index[0];
    const double difference = std::abs(entry.differences[output]);
    const double abs_integral = entry.sums[output].abs_sum;
    if (level == 0) {
      double predicted = abs_integral;
      for (std::size_t k = 0; k < weak_axes_.size(); ++k)
        predicted *= index[1 + k] > 0 ? weak_axes_[k].predict_error(index[1 + k]) : 1;
      return std::max(difference, kMinPredictedFraction * predicted);
    }
    --index[0];
    const double previous_difference = std::abs(indices_.get_entries().at(index).differences[output]);
    if (sum_weak_levels(index) > 0) {
      const double predicted_ratio =
          get_strong_level(level - 1).line_error / (level > 1 ? get_strong_level(level - 2).line_error : 1);
      return std::max(difference, previous_difference * std::clamp(predicted_ratio, kMinPredictedFraction, 0.5));
    }
    LevelDifferences differences{{}, previous_difference, difference, abs_integral};
    for (int k = std::max(level - 2, 0); k <= level; ++k) differences.orders.push_back(get_strong_orders(k));
    return estimate_level_error(get_analysis(), strong_segments_, differences);
  }

  const std::vector<double>& get_successor_errors(const MultiIndex& index, const SparseIndexSet::Entry& entry) {
    while (entry.cached_errors.size() < entry.sums.size())
      entry.cached_errors.push_back(estimate_successor_error(index, entry, entry.cached_errors.size()));
    return entry.cached_errors;
  }

  // Expands the indices with the most error for their work. The choice does not depend on the tolerance.
  void plan_batch() {
    std::vector<std::pair<float, const MultiIndex*>> priorities;  // Floats keep rounding from breaking ties.
    for (const auto& [index, entry] : indices_.get_entries()) {
      if (entry.is_expanded) continue;
      const std::vector<double>& errors = get_successor_errors(index, entry);
      const double error = std::accumulate(errors.begin(), errors.end(), 0.0);
      priorities.emplace_back(must_expand(index) ? infinity() : std::log(error / predict_work(index)), &index);
    }
    std::ranges::stable_sort(priorities, std::greater(), &decltype(priorities)::value_type::first);
    double work = 0;
    for (const auto& [priority, index] : priorities) {
      // An index of much lower priority should wait for the successors of those before it.
      if (work > 0 && !must_expand(*index) &&
          (work > kBatchWorkFraction * get_work() || priority < priorities[0].first - 2))
        break;
      for (MultiIndex& successor : indices_.expand(*index)) {
        work += predict_work(successor);
        pending_indices_.push_back(std::move(successor));
      }
    }
  }

  Estimate make_estimate() {
    const std::size_t output_count = get_analysis().get_output_count();
    Estimate estimate{std::vector(output_count, ComponentEstimate{.error = 0})};
    std::vector<long double> values(output_count);
    for (const auto& [index, entry] : indices_.get_entries()) {
      estimate.is_warm_up = estimate.is_warm_up || (!entry.is_expanded && must_expand(index));
      for (std::size_t k = 0; k < output_count; ++k) {
        values[k] += entry.differences[k];
        if (!entry.is_expanded) estimate.components[k].error += get_successor_errors(index, entry)[k];
        if (sum_weak_levels(index) == 0) estimate.components[k].abs_integral = entry.sums[k].abs_sum;
      }
    }
    value_history_.push_back({get_work(), {values.begin(), values.end()}});
    while (value_history_.size() > 1 && value_history_[1].work < get_work() / 1.5)
      value_history_.erase(value_history_.begin());
    for (std::size_t k = 0; k < output_count; ++k) {
      ComponentEstimate& component = estimate.components[k];
      component.value = static_cast<double>(values[k]);
      component.abs_integral = std::max(component.abs_integral, std::abs(component.value));
      // Differences that grow with their order move the value by more than the earlier ones predicted.
      component.error = std::max(component.error, std::abs(component.value - value_history_.front().values[k])) +
                        kRoundingFactor * component.abs_integral * std::sqrt(indices_.get_entries().size());
    }
    return estimate;
  }

  std::vector<WeakAxis> weak_axes_;
  std::vector<Segment> strong_segments_;  // The inner axes come last.
  int inner_axis_count_ = 0;              // It is 0 unless the method is applicable.
  std::shared_ptr<const SplitProgram> program_;
  std::unique_ptr<TensorProductKernel> kernel_;
  std::vector<StrongLevel> strong_levels_;
  std::vector<LineRule> weak_rules_;
  SparseIndexSet indices_;
  std::vector<MultiIndex> pending_indices_;
  u64 next_outer_index_ = 0;  // Of the last pending index, whose sums so far are partial_sums_.
  std::vector<GridSums> partial_sums_;
  std::vector<ValueRecord> value_history_;    // The first one is the reference.
  std::pair<double, double> rate_reference_;  // The work and the error at the end of the warm-up.
};

std::optional<Suitability> assess_sparse_grid(const IntegratorContext& context) {
  const Settings& settings = context.settings;
  const int dimension = context.transforms.get_analysis().get_dimension();
  if ((settings.method != "cubature" && settings.method != "auto") || settings.rule != "auto" ||
      settings.split_fraction || dimension < kMinSparseDimension || dimension > kMaxSparseDimension ||
      !suits_gauss_rules(context.transforms) ||
      context.transforms.get_analysis().get_domain().has_variable_width_boundary_layer)
    return std::nullopt;
  return Suitability{.rank = 35, .has_sparse_nodes = true};
}

}  // namespace

const MethodDescriptor kSparseGridMethod = {"sparse-grid",      "cubature", ErrorModel::kDeterministic,
                                            assess_sparse_grid, nullptr,    create_sole_integrator<SparseGrid>};

}  // namespace orthant
