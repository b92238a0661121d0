// The result of a run.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "orthant/diagnostics.hpp"
#include "orthant/problem.hpp"
#include "orthant/visualization.hpp"

namespace orthant {

// The evidence that no part of the integral was missed.
enum class Completeness {
  kNone,
  kStatistical,  // The estimated mass of undiscovered modes is within the tolerance.
  kEnclosure,    // Interval enclosures of the formula are consistent with the samples over the whole domain.
};

enum class Status {
  kRunning,
  kConverged,
  // The run stopped early; the interval value +- error is still valid.
  kTimeLimit,
  kEvaluationLimit,
  kMemoryLimit,
  kPrecisionLimit,
  kCancelled,
  // No error bound is available.
  kUnreliable,
  kDivergent,
  kUndefined,
};

// Returns the name of `status`, such as "converged" or "time_limit".
std::string_view to_string(Status status);

struct Seconds {
  double total = 0;
  double startup = 0;    // Waiting for device initialization.
  double compile = 0;    // Parsing the formula and compiling kernels.
  double integrate = 0;  // `total` minus `startup` and `compile`.
  double scout = 0;      // The analysis: the part of `integrate` before the first method started.
};

struct KernelTiming {
  std::string name;
  std::string backend;
  std::uint64_t launches = 0;
  std::uint64_t evaluations = 0;
  double seconds = 0;  // Measured on the host, including transfers.
  int registers = 0;   // `registers` and `occupancy` are set only on a GPU.
  double occupancy = 0;
  double transfer_seconds = 0;  // The part of `seconds` outside the kernel. Measured only in runs with visualization.
};

// An intermediate estimate. `value` and `error` are in units of exp(Result::log_unit).
struct Iteration {
  std::string method;
  std::uint64_t evaluations = 0;  // Cumulative, over all methods.
  double seconds = 0;
  double value = 0;
  double error = 0;
  bool warm_up = false;
  std::optional<double> chi2_per_dof;
  std::optional<double> q;
  // Cumulative, for `method` only.
  std::uint64_t method_evaluations = 0;
  double kernel_seconds = 0;  // The part of `seconds` spent in kernels.
};

// The estimate of one integral.
struct IntegralEstimate {
  // The true value lies within value +- error with a probability of at least 99%. For a complex integral, `error` is a
  // radius.
  std::optional<double> value;
  std::optional<double> error;
  std::optional<double> imag;
  // These replace `value`, `error` and `imag` for an integral outside the range of a double.
  std::optional<double> log_abs_value;
  std::optional<double> relative_error;
  int sign = 0;
  std::optional<double> phase;  // Complex integrals only.

  std::optional<double> standard_error;  // Randomized methods only.
  std::optional<double> expected;        // The value of Problem::expect.
  std::optional<double> expected_imag;
};

// The estimate for one integrand of a list.
struct Component : IntegralEstimate {
  std::string label;
  // This integral divided by the first. For [p, x*p] it is the mean of x.
  std::optional<double> ratio;
  std::optional<double> ratio_error;
  Status status = Status::kRunning;
};

// The integral over each bin. `values` and `outside` sum to the total integral.
struct Histogram {
  std::string expression;
  double low = 0;
  double high = 0;
  std::vector<double> values = {};
  std::vector<double> errors = {};
  double outside = 0;
  double log_unit = 0;  // Nonzero only for an integral outside the range of a double.

  [[nodiscard]] double get_edge(std::size_t index) const {
    return low + (high - low) * static_cast<double>(index) / static_cast<double>(values.size());
  }
};

struct Events {
  std::vector<std::string> names;
  std::vector<double> coordinates;  // Row-major: one row per event.
  std::vector<double> weights;      // Their sum estimates the integral, in units of exp(log_unit).
  double log_unit = 0;
};

struct SweepAxis {
  std::string name;
  std::vector<double> values;
  bool is_logarithmic = false;
};

// An estimate that a checkpoint held under a transform that this release no longer uses. It has no part in the result.
struct EarlierEstimate {
  std::vector<IntegralEstimate> components;  // One for each integrand.
  std::uint64_t evaluations = 0;
};

// The structure of the first integrand, as used by the method elimination or tensor-train.
struct Structure {
  struct Variable {
    std::string name;
    // The marginal density of the integrand's absolute value at ascending `nodes`. Both are empty if it is unknown.
    std::vector<double> nodes = {};
    std::vector<double> densities = {};
    int rank = 0;  // In a tensor train, the rank between this variable and the next.
  };

  std::vector<Variable> variables;        // In the order of elimination.
  std::vector<std::vector<int>> factors;  // For each factor of the factor graph, its indices in `variables`.
  int width = 0;                          // The most variables that an intermediate result depends on.
};

// The path of integration of one variable, in its complex plane. It describes the first integrand.
struct IntegrationPath {
  std::string variable;
  std::vector<std::vector<Point>> contours = {};
  std::vector<std::vector<Point>> confirming_contours = {};  // Of the second size.
  std::vector<Point> singularities = {};                     // Poles and branch points near the real axis.
  std::vector<double> stationary_points = {};                // Of the phases.
  // The integral up to successive half-periods of an oscillating tail, against the end of the partial range.
  std::vector<Point> partial_sums = {};
};

struct Diagnosis;  // See diagnosis.hpp.

// For a list of integrands, the inherited estimate is that of the first integrand. For a sweep, it is empty.
struct Result : IntegralEstimate {
  Status status = Status::kRunning;
  double log_unit = 0;
  bool is_complex = false;
  std::vector<Component> components;
  // Covariance matrix of a randomized method's estimates. For complex integrals, each real part is followed by its
  // imaginary part.
  std::vector<std::vector<double>> covariance;
  std::vector<Histogram> histograms;
  std::shared_ptr<const Events> events;
  std::vector<SweepAxis> sweep_axes;
  std::vector<Result> sweep;  // Row-major over `sweep_axes`: the last axis varies fastest.

  std::optional<double> chi2_per_dof;  // VEGAS only, as is its p-value `q`.
  std::optional<double> q;
  double tolerance = 0;  // The target absolute error, in units of exp(log_unit).

  double relative_tolerance = 0;  // The relative tolerance that was met or aimed at.
  Completeness completeness = Completeness::kNone;
  bool used_fallback_tolerance = false;  // The relative tolerance was 1e-3 instead of the default 1e-6.

  std::uint64_t evaluations = 0;
  std::uint64_t scout_evaluations = 0;
  std::optional<std::uint64_t> resumed_evaluations;  // The part of `evaluations` restored from a checkpoint.
  std::vector<EarlierEstimate> earlier_estimates;
  bool checkpoint_behind = false;  // The last checkpoint write failed; `warnings` has the cause.
  std::uint64_t regions = 0;
  std::string method;
  std::string reason;                          // Why `method` was selected.
  std::shared_ptr<const Structure> structure;  // Null unless `method` used the formula's structure.
  // Null unless oscillations or poles were treated. It is thread-safe.
  std::function<IntegrationPath()> compute_path;
  std::string backend;
  std::string device;
  std::string precision = "double";            // It is "single" if any of the estimate's samples are.
  std::optional<std::uint64_t> handover_step;  // The step at which the back end `auto` migrated to the GPU.
  std::optional<double> verified_share;        // With Settings::verify: the maximum of difference / tolerance.

  int ranks = 1;
  // Distributed runs only: the step count, the number of collective calls, and the bytes that this rank received in
  // them.
  std::uint64_t steps = 0;
  std::uint64_t collectives = 0;
  std::uint64_t exchanged_bytes = 0;

  std::vector<std::string> integer_parameters;  // Names of the parameters that are used as counts.
  std::vector<Diagnostic> diagnostics;
  std::vector<std::string> findings;  // The messages of the diagnostics of Severity::kInfo.
  std::vector<std::string> warnings;  // The messages of the other diagnostics.
  // For Status::kUndefined and Status::kDivergent: the point and the sub-expression at which the integration failed.
  std::vector<Parameter> point;
  std::string expression;

  std::shared_ptr<const Diagnosis> diagnosis;  // Null unless Settings::diagnose is set and the run has ended.

  Seconds seconds;
  std::vector<KernelTiming> kernels;
  std::vector<Iteration> history;
  Problem problem;
  std::shared_ptr<const VisualizationData> visualization;  // Null unless visualization was requested.
};

std::string_view get_version();

}  // namespace orthant
