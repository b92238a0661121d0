// The device interface of the integration methods. A back end runs kernels and reduces their output; all algorithmic
// decisions are made by the methods.
//
// Creating a kernel, and any call that evaluates the integrand, may throw Cancelled. The kernel or RegionStore, the
// training histogram and the perturbed sample count are then as before the call.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/aligned_allocator.hpp"
#include "core/run_statistics.hpp"
#include "expression/program.hpp"
#include "kernels/region.h"
#include "kernels/sampling.h"
#include "primitives/batch_evaluator.hpp"
#include "primitives/sample_summary.hpp"

namespace orthant {

// One or more functions on the unit cube, evaluated together. Kernels store the per-output results of one point, task
// or region contiguously.
struct Integrand {
  Program program;
  Program coordinate_program;  // Maps the same unit-cube point to the user's variables.
  bool needs_extended_range =
      false;  // Significant values underflow in double precision, so every sample needs extended-exponent arithmetic.

  [[nodiscard]] int get_dimension() const { return program.input_count; }
  [[nodiscard]] std::size_t get_output_count() const { return program.outputs.size(); }
  [[nodiscard]] double get_cost() const {
    return (program.get_cost() + 4.0 * static_cast<double>(program.input_count + get_output_count() - 1)) *
           (needs_extended_range ? 60 : 1);
  }
};

// Thrown when the integrand is non-finite at a sample point and at every perturbation of that point.
struct UndefinedSample : Error {
  std::vector<double> point;  // In the user's variables.

  UndefinedSample(const Integrand& integrand, const double* unit_point);
  explicit UndefinedSample(std::vector<double> user_point)
      : Error("the integrand has no finite value at a sample"), point(std::move(user_point)) {}
};

class SamplingKernel {
 public:
  virtual ~SamplingKernel() = default;
  // Runs the tasks from `first_task` on until `sums` is full. A training run also adds to `histogram`.
  virtual void run(const SamplePlan& plan, std::size_t first_task, std::span<TaskSums> sums,
                   std::span<u64> histogram) = 0;
  // Like run() without training, but repeats in double precision the tasks that are not finite in single precision,
  // unless there are many.
  void run_with_fallback(const SamplePlan& plan, std::size_t first_task, std::span<TaskSums> sums,
                         std::size_t output_count);
  // Like run(), or in single precision like run_with_fallback(), but reduces the sums of `task_count` tasks where they
  // are computed.
  virtual SampleSummary summarize(const SamplePlan& plan, std::size_t first_task, std::size_t task_count,
                                  std::size_t output_count, std::span<u64> histogram);
};

struct ProductGrid {
  // The one-dimensional rules of the outer axes, concatenated. The index of the last axis varies fastest.
  std::vector<u32> node_counts;
  std::vector<double> nodes;
  std::vector<double> weights;
  // `inner_table` has one column per inner point: one row per output of the inner program, then a row of weights.
  // `inner_point_count` is padded to a multiple of 8.
  std::size_t inner_point_count = 0;
  AlignedDoubleVector inner_table;
};

struct GridSums {
  double sum = 0;
  double abs_sum = 0;

  void add(const GridSums& other) { *this = {sum + other.sum, abs_sum + other.abs_sum}; }
  void serialize(auto& archive) { archive("sum", sum)("abs_sum", abs_sum); }
};

class TensorProductKernel {
 public:
  virtual ~TensorProductKernel() = default;
  // Sums over all inner points for `point_count` outer points, starting at `first_point`. A non-finite sample makes the
  // sum non-finite.
  virtual std::vector<GridSums> run(const ProductGrid& grid, u64 first_point, u64 point_count) = 0;
};

// An embedded cubature rule on [-1, 1]^dimension.
struct Rule {
  int dimension = 0;
  int node_count = 0;  // Excludes padding.
  RuleShape shape{};
  AlignedDoubleVector nodes;         // One row of shape.point_count coordinates per axis.
  AlignedDoubleVector weights;       // kBaseSumCount rows of shape.point_count weights; the first row sums to 1.
  AlignedDoubleVector axis_weights;  // kSumsPerAxis rows of shape.axis_point_count weights per axis.
};

struct RegionList {
  std::vector<double> bounds;       // Per region: the centre, then the half-widths.
  std::vector<RegionState> states;  // Per region: one state per output.
  std::vector<u64> counts_by_rank =
      {};  // The number of regions that each MPI rank held, in rank order; empty for a single process.
};

struct RegionSummary {
  RegionTotals totals{};
  std::array<u32, kErrorBucketCount> bucket_counts{};
};

// Cubature regions that stay in device memory. Operations with `filter` and `count` apply to the first `count` matching
// regions, in storage order.
class RegionStore {
 public:
  virtual ~RegionStore() = default;
  [[nodiscard]] virtual std::size_t size() const = 0;
  // Returns false, leaving the store unchanged, if the allocation fails.
  virtual bool reserve(std::size_t capacity) = 0;
  // Appends `regions` unchanged or, if `regions.states` is empty, computes their states by applying the rule.
  virtual void append(const RegionList& regions, u32 creation_step) = 0;
  // Returns one summary per output, over the regions whose state for that output matches `filter`.
  virtual std::vector<RegionSummary> reduce_regions(const RegionFilter& filter) = 0;
  // Bisects regions along the split axis of `filter.output`. One half replaces the parent, and the other is appended.
  virtual void split(const RegionFilter& filter, std::size_t count, u32 creation_step) = 0;
  // Removes regions and returns their totals, one per output.
  virtual std::vector<RegionTotals> discard(const RegionFilter& filter, std::size_t count) = 0;
  virtual RegionList gather(const RegionFilter& filter, std::size_t count) = 0;

  // revert() undoes the append() or split() that directly precedes it. It requires is_revertible().
  [[nodiscard]] virtual bool is_revertible() const { return false; }
  virtual void revert() {}
};

constexpr std::size_t get_bytes_per_region(int dimension, std::size_t output_count = 1) {
  return sizeof(double) * 2 * dimension + output_count * sizeof(RegionState) + 2 * sizeof(u32);
}

// Batch sizes for a device, in units of Program::get_cost(). Independent of the thread count, for reproducibility.
struct WorkGranularity {
  double launch_overhead_cost;     // Fixed cost of one kernel launch: less work takes no less time.
  double max_step_cost;            // Approximate upper bound on the work between two checks of the time limit.
  int log2_saturating_task_count;  // Base-2 logarithm of the number of tasks that saturates the device.
  // Of a sampling kernel's elementary operations, over double precision. It is 0 if the device ignores the request.
  double single_precision_speedup = 0;
};

class Backend {
 public:
  virtual ~Backend() = default;
  [[nodiscard]] virtual std::string get_name() const = 0;
  [[nodiscard]] virtual std::string get_device_name() const = 0;
  [[nodiscard]] virtual WorkGranularity get_granularity() const = 0;
  [[nodiscard]] virtual std::size_t get_free_memory() const = 0;

  // The kernel accepts any periodization, and is prepared in advance for `initial_periodization`.
  virtual std::unique_ptr<SamplingKernel> make_sampling_kernel(std::shared_ptr<const Integrand> integrand,
                                                               Periodization initial_periodization) = 0;
  virtual std::unique_ptr<BatchEvaluator> make_batch_evaluator(std::shared_ptr<const Integrand> integrand) = 0;
  virtual std::unique_ptr<TensorProductKernel> make_tensor_product_kernel(
      std::shared_ptr<const SplitProgram> program) = 0;
  virtual std::unique_ptr<RegionStore> make_region_store(std::shared_ptr<const Integrand> integrand,
                                                         std::shared_ptr<const Rule> rule) = 0;
};

inline bool is_portable_backend(std::string_view backend) { return backend == "kokkos" || backend == "sycl"; }
// Opens the back end named by `settings.backend`. A portable back end runs on the device of the functor in `functions`,
// if there is one. Throws MachineError if the back end is unavailable.
std::unique_ptr<Backend> open_backend(const Settings& settings, RunStatistics& statistics,
                                      std::span<const Function> functions = {});
// Returns `settings` with a fixed back end and memory limit. A checkpointed run must not depend on the time of a
// back-end migration or on the amount of free memory. If a GPU is present but unusable, `statistics` gets a warning.
Settings make_reproducible(Settings settings, RunStatistics* statistics = nullptr);
constexpr std::uint64_t kReproducibleMemoryLimit = std::uint64_t{2} << 30;

}  // namespace orthant
