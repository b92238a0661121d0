#include "primitives/verifying_backend.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "core/cancellation.hpp"
#include "expression/rounding_noise.hpp"

namespace orthant {
namespace {

constexpr int kSensitivityPointCount = 256;
constexpr double kToleranceSafetyFactor = 64;

std::vector<ExtendedFloat> make_random_point(int dimension, double noise, u32 point_index) {
  std::vector<ExtendedFloat> u(dimension);
  for (u32 i = 0; i < u.size(); ++i)
    u[i] = to_extended(to_unit_interval(philox({i, point_index, 0, 0}, 0).a) * (1 + noise));
  return u;
}

std::vector<ExtendedFloat> evaluate_at_random_point(const Program& program, double noise, u32 point_index) {
  return evaluate_with_rounding_noise(program, make_random_point(program.input_count, noise, point_index), noise,
                                      point_index);
}

double compute_abs_sum(const std::vector<ExtendedFloat>& values) {
  double abs_sum = 0;
  for (const ExtendedFloat value : values) abs_sum += std::abs(to_double(value));
  return abs_sum;
}

// Moves a coordinate by a few units in the last place, differently on each axis. `sign` is 1 or -1.
double perturb_coordinate(double coordinate, std::size_t axis, int sign) {
  return coordinate * (1 + sign * 8 * kEpsilon * static_cast<double>(axis + 1));
}

class ToleranceChecker {
 public:
  ToleranceChecker(double sensitivity, RunStatistics& statistics)
      : sensitivity_(sensitivity), statistics_(statistics) {}
  ToleranceChecker(const Program& program, RunStatistics& statistics)
      : ToleranceChecker(estimate_rounding_amplification(kSensitivityPointCount,
                                                         [&](double noise, u32 point_index) {
                                                           return compute_abs_sum(
                                                               evaluate_at_random_point(program, noise, point_index));
                                                         }),
                         statistics) {}

  // Compares two sums of `term_count` samples whose absolute values add up to `abs_sum`.
  // The sensitivity is that of random points, but a rule's node can lie on a jump or a branch point, where rounding has
  // a far larger effect. So after a mismatch, `compute_perturbed(sign)` gives `expected` for perturbed coordinates.
  void compare(std::string_view quantity_name, double actual, double expected, double abs_sum, double term_count,
               const std::function<double(int)>& compute_perturbed = {}) const {
    if (!is_finite(actual) && !is_finite(expected)) return;
    double tolerance = kToleranceSafetyFactor * kEpsilon * (sensitivity_ + std::sqrt(term_count)) * abs_sum + 1e-300;
    if (compute_perturbed && std::abs(actual - expected) > tolerance) {
      for (const int sign : {-1, 1}) {
        const double change = std::abs(compute_perturbed(sign) - expected);
        if (is_finite(change)) tolerance += 4 * change;
      }
    }
    verify_within_tolerance(quantity_name, actual, expected, tolerance, statistics_);
  }

 private:
  double sensitivity_;
  RunStatistics& statistics_;
};

template <class Kernel>
struct KernelPair {
  std::unique_ptr<Kernel> primary;
  std::unique_ptr<Kernel> reference;
  ToleranceChecker checker;
};

class VerifyingSamplingKernel final : public SamplingKernel {
 public:
  explicit VerifyingSamplingKernel(KernelPair<SamplingKernel> pair) : pair_(std::move(pair)) {}

  void run(const SamplePlan& plan, std::size_t first_task, std::span<TaskSums> sums,
           std::span<u64> histogram) override {
    std::vector<TaskSums> expected(sums.size());
    std::vector<u64> expected_histogram(histogram.begin(), histogram.end());
    std::vector<u64> actual_histogram = expected_histogram;
    pair_.primary->run(plan, first_task, sums, actual_histogram);
    pair_.reference->run(plan, first_task, expected, expected_histogram);
    std::ranges::copy(actual_histogram, histogram.begin());
    double mean_abs_sum = 0;
    for (const TaskSums& task : expected) mean_abs_sum += task.abs_sum / static_cast<double>(sums.size());
    const double epsilon_ratio = plan.layout.is_single_precision ? 0x1p29 : 1;
    // In single precision, a task can overflow on one back end only. The method then repeats it with doubles.
    if (plan.layout.is_single_precision && !is_finite(mean_abs_sum)) return;
    for (std::size_t i = 0; i < sums.size(); ++i) {
      if (plan.layout.is_single_precision && !is_finite(sums[i].abs_sum)) continue;
      pair_.checker.compare("a sum of samples", sums[i].sum, expected[i].sum,
                            epsilon_ratio * (expected[i].abs_sum + mean_abs_sum),
                            std::ldexp(1, static_cast<int>(plan.layout.point_bits)));
    }
  }

 private:
  KernelPair<SamplingKernel> pair_;
};

class VerifyingBatchEvaluator final : public BatchEvaluator {
 public:
  VerifyingBatchEvaluator(const Integrand& integrand, KernelPair<BatchEvaluator> pair)
      : BatchEvaluator(integrand),
        checked_output_count_(integrand.get_output_count() - integrand.program.unchecked_output_count),
        pair_(std::move(pair)) {}

  // The sensitivity is a mean over points, so it bounds the mean difference in a batch and not each difference.
  void run(const Batch& batch) override {
    std::vector<double> expected(batch.values.size());
    pair_.primary->run(batch);
    pair_.reference->run({batch.point_count, batch.points, batch.random_points, expected, batch.policy});
    double difference_sum = 0;
    double abs_sum = 0;
    for (std::size_t i = 0; i < checked_output_count_ * batch.point_count; ++i) {
      if (is_nan(batch.values[i]) && is_nan(expected[i])) continue;
      difference_sum += std::abs(batch.values[i] - expected[i]);
      abs_sum += is_nan(expected[i]) ? 0 : std::abs(expected[i]);
    }
    max_abs_sum_ = std::max(max_abs_sum_, abs_sum);
    pair_.checker.compare("the sum of a batch's absolute values", abs_sum + difference_sum, abs_sum, max_abs_sum_,
                          static_cast<double>(batch.point_count));
  }

 private:
  std::size_t checked_output_count_;
  KernelPair<BatchEvaluator> pair_;
  double max_abs_sum_ = 0;
};

class VerifyingTensorProductKernel final : public TensorProductKernel {
 public:
  explicit VerifyingTensorProductKernel(KernelPair<TensorProductKernel> pair) : pair_(std::move(pair)) {}

  std::vector<GridSums> run(const ProductGrid& grid, u64 first_point, u64 point_count) override {
    std::vector<GridSums> sums = pair_.primary->run(grid, first_point, point_count);
    const std::vector<GridSums> expected = pair_.reference->run(grid, first_point, point_count);
    for (const GridSums& output_sums : expected) max_abs_sum_ = std::max(max_abs_sum_, output_sums.abs_sum);
    for (std::size_t k = 0; k < sums.size(); ++k)
      pair_.checker.compare("a sum over a product rule", sums[k].sum, expected[k].sum, max_abs_sum_,
                            static_cast<double>(grid.inner_point_count + point_count), [&](int sign) {
                              return pair_.reference->run(perturb_nodes(grid, sign), first_point, point_count)[k].sum;
                            });
    return sums;
  }

 private:
  static ProductGrid perturb_nodes(ProductGrid grid, int sign) {
    auto node = grid.nodes.begin();
    for (std::size_t axis = 0; axis < grid.node_counts.size(); ++axis) {
      for (u32 i = 0; i < grid.node_counts[axis]; ++i, ++node) *node = perturb_coordinate(*node, axis, sign);
    }
    return grid;
  }

  KernelPair<TensorProductKernel> pair_;
  double max_abs_sum_ = 0;
};

class VerifyingRegionStore final : public RegionStore {
 public:
  VerifyingRegionStore(KernelPair<RegionStore> pair, int dimension, int node_count)
      : pair_(std::move(pair)), dimension_(dimension), node_count_(node_count) {}

  [[nodiscard]] std::size_t size() const override { return pair_.primary->size(); }
  bool reserve(std::size_t capacity) override { return pair_.primary->reserve(capacity); }
  std::vector<RegionSummary> reduce_regions(const RegionFilter& filter) override {
    return pair_.primary->reduce_regions(filter);
  }
  std::vector<RegionTotals> discard(const RegionFilter& filter, std::size_t count) override {
    return pair_.primary->discard(filter, count);
  }
  RegionList gather(const RegionFilter& filter, std::size_t count) override {
    return pair_.primary->gather(filter, count);
  }

  void append(const RegionList& regions, u32 creation_step) override {
    pair_.primary->append(regions, creation_step);
    verify_new_regions(creation_step);
  }
  void split(const RegionFilter& filter, std::size_t count, u32 creation_step) override {
    pair_.primary->split(filter, count, creation_step);
    verify_new_regions(creation_step);
  }
  [[nodiscard]] bool is_revertible() const override { return pair_.primary->is_revertible(); }
  void revert() override { pair_.primary->revert(); }

 private:
  // Applies the rule on the reference back end to the regions that the primary created at `creation_step`, and compares
  // their integrals.
  void verify_new_regions(u32 creation_step) {
    const RegionList new_regions = pair_.primary->gather({.min_creation_step = creation_step}, size());
    if (!pair_.reference->reserve(new_regions.states.size()))
      throw MachineError("there is not enough memory to verify the regions");
    try {
      const CancellationScope scope(is_revertible() ? CancellationScope::get_current() : nullptr);
      pair_.reference->append({new_regions.bounds, {}}, creation_step);
    } catch (const Cancelled&) {
      revert();
      throw;
    }
    const RegionList expected = pair_.reference->gather({}, new_regions.states.size());
    pair_.reference->discard({}, new_regions.states.size());
    const double mean_abs_integral = reduce_regions({}).front().totals.abs_integral / static_cast<double>(size());
    for (std::size_t i = 0; i < new_regions.states.size(); ++i) {
      pair_.checker.compare("a region's integral", new_regions.states[i].value, expected.states[i].value,
                            expected.states[i].abs_integral + mean_abs_integral, node_count_,
                            [&](int sign) { return integrate_perturbed(new_regions, i, sign); });
    }
  }

  // Returns the reference's value for `regions.states[state_index]`, with the region's centre perturbed.
  double integrate_perturbed(const RegionList& regions, std::size_t state_index, int sign) {
    const CancellationScope uncancellable(nullptr);
    const std::size_t output_count = regions.states.size() * 2 * dimension_ / regions.bounds.size();
    const double* const first_bound = &regions.bounds[state_index / output_count * 2 * dimension_];
    RegionList perturbed{{first_bound, first_bound + 2 * dimension_}, {}};
    for (std::size_t axis = 0; axis < dimension_; ++axis)
      perturbed.bounds[axis] = perturb_coordinate(perturbed.bounds[axis], axis, sign);
    pair_.reference->append(perturbed, 0);
    const double value = pair_.reference->gather({}, 1).states[state_index % output_count].value;
    pair_.reference->discard({}, 1);
    return value;
  }

  KernelPair<RegionStore> pair_;
  std::size_t dimension_;
  int node_count_;
};

class VerifyingBackend final : public Backend {
 public:
  VerifyingBackend(std::unique_ptr<Backend> primary, std::unique_ptr<Backend> reference, RunStatistics& statistics)
      : primary_(std::move(primary)), reference_(std::move(reference)), statistics_(statistics) {}

  [[nodiscard]] std::string get_name() const override { return primary_->get_name(); }
  [[nodiscard]] std::string get_device_name() const override { return primary_->get_device_name(); }
  [[nodiscard]] WorkGranularity get_granularity() const override {
    WorkGranularity granularity = reference_->get_granularity();
    granularity.single_precision_speedup = std::min(primary_->get_granularity().single_precision_speedup, 1.0);
    return granularity;
  }
  [[nodiscard]] std::size_t get_free_memory() const override { return primary_->get_free_memory(); }

  std::unique_ptr<SamplingKernel> make_sampling_kernel(std::shared_ptr<const Integrand> integrand,
                                                       Periodization initial_periodization) override {
    return std::make_unique<VerifyingSamplingKernel>(
        KernelPair<SamplingKernel>{primary_->make_sampling_kernel(integrand, initial_periodization),
                                   reference_->make_sampling_kernel(integrand, initial_periodization),
                                   {integrand->program, statistics_}});
  }

  std::unique_ptr<BatchEvaluator> make_batch_evaluator(std::shared_ptr<const Integrand> integrand) override {
    return std::make_unique<VerifyingBatchEvaluator>(
        *integrand, KernelPair<BatchEvaluator>{primary_->make_batch_evaluator(integrand),
                                               reference_->make_batch_evaluator(integrand),
                                               {integrand->program, statistics_}});
  }

  std::unique_ptr<TensorProductKernel> make_tensor_product_kernel(
      std::shared_ptr<const SplitProgram> program) override {
    const double rounding_sensitivity =
        estimate_rounding_amplification(kSensitivityPointCount, [&](double noise, u32 point_index) {
          std::vector<ExtendedFloat> mixed_inputs = evaluate_at_random_point(program->inner, noise, point_index);
          for (const ExtendedFloat value : evaluate_at_random_point(program->outer, noise, ~point_index))
            mixed_inputs.push_back(value);
          return compute_abs_sum(evaluate_with_rounding_noise(program->mixed, mixed_inputs, noise, point_index));
        });
    return std::make_unique<VerifyingTensorProductKernel>(
        KernelPair<TensorProductKernel>{primary_->make_tensor_product_kernel(program),
                                        reference_->make_tensor_product_kernel(program),
                                        {rounding_sensitivity, statistics_}});
  }

  std::unique_ptr<RegionStore> make_region_store(std::shared_ptr<const Integrand> integrand,
                                                 std::shared_ptr<const Rule> rule) override {
    return std::make_unique<VerifyingRegionStore>(
        KernelPair<RegionStore>{primary_->make_region_store(integrand, rule),
                                reference_->make_region_store(integrand, rule),
                                {integrand->program, statistics_}},
        integrand->program.input_count, rule->node_count);
  }

 private:
  std::unique_ptr<Backend> primary_;
  std::unique_ptr<Backend> reference_;
  RunStatistics& statistics_;
};

}  // namespace

void verify_within_tolerance(std::string_view quantity_name, double actual, double expected, double tolerance,
                             RunStatistics& statistics) {
  const double tolerance_fraction = std::abs(actual - expected) / tolerance;
  if (!(tolerance_fraction <= 1)) {
    throw MachineError(
        fmt::format("verification failed at step {}: {} is {} on the primary back end and {} on the reference; "
                    "the rounding tolerance is {:.1e}",
                    statistics.step, quantity_name, actual, expected, tolerance));
  }
  statistics.max_tolerance_fraction = std::max(tolerance_fraction, statistics.max_tolerance_fraction.value_or(0));
}

std::unique_ptr<Backend> make_verifying_backend(std::unique_ptr<Backend> primary, std::unique_ptr<Backend> reference,
                                                RunStatistics& statistics) {
  return std::make_unique<VerifyingBackend>(std::move(primary), std::move(reference), statistics);
}

}  // namespace orthant
