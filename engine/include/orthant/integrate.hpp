// Synchronous and asynchronous entry points for integration.
#pragma once

#include <cstdint>
#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <stop_token>

#include "orthant/result.hpp"

namespace orthant {

// Called up to twenty times a second with the intermediate result. Returning false cancels the run.
using ProgressHandler = std::function<bool(const Result&)>;

// If `slice_spec` is given, Result::visualization is set. A stop request on `stop_token` ends the run promptly and
// keeps the current estimate. Throws InputError or MachineError.
Result integrate(const Problem& problem, const ProgressHandler& progress = nullptr,
                 const std::optional<SliceSpec>& slice_spec = {}, std::stop_token stop_token = {});

// Runs integrate() on another thread, which also calls `progress`.
std::future<Result> integrate_async(Problem problem, ProgressHandler progress = nullptr,
                                    std::stop_token stop_token = {});

// Several threads call it concurrently, unless Settings::threads is 1.
using PointFunction = std::function<double(std::span<const double> x)>;

Result integrate(PointFunction function, const std::vector<Range>& box, Settings settings = {});
Function::Batch make_batch_function(PointFunction function);
// Returns the problem of integrating `function` over `box`, whose limits may be infinite. The variables are x0, x1, ...
Problem over_box(Function function, const std::vector<Range>& box, Settings settings = {});

// Visualizes the integrand and the findings of the analysis, without integrating. Throws InputError.
VisualizationData make_preview(const Problem& problem, const SliceSpec& slice_spec = {});

// An earlier state of a run, for playback.
struct RecordedFrame {
  Iteration iteration;
  std::uint64_t step = 0;                  // The number of the estimate, from 1. A long run records only some steps.
  std::uint32_t latest_creation_step = 0;  // The maximum of Region::creation_step.
  // Visualizes the state in the slice of its snapshot. It is thread-safe and outlives the job.
  std::function<VisualizationData()> visualize;
};

struct Snapshot {
  std::uint64_t job_id = 0;
  Result result;                               // Its status is kRunning while more snapshots will follow.
  std::vector<Iteration> recorded_iterations;  // The iterations that SliceSpec::history_position can select.
  std::vector<RecordedFrame> frames;           // One for each of `recorded_iterations`.
  std::optional<InputError> input_error;
  std::string failure_message;  // Describes any failure other than an InputError.
};

// A run on a worker thread. Only the destructor blocks on that thread.
class Job {
 public:
  // Called on the worker thread: up to 30 times a second once there is an estimate, and whenever the run stops.
  using Listener = std::function<void(std::shared_ptr<const Snapshot>)>;

  struct Options {
    std::optional<SliceSpec> slice_spec = {};  // If set, snapshots include visualization data.
    double step_delay_seconds = 0;             // Delay after each estimate, for slow motion.
    bool is_single_step = false;               // Stop after one estimate.
  };

  Job(Problem problem, Listener listener, Options options);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job();

  // IDs increase in the order in which jobs are created.
  [[nodiscard]] std::uint64_t get_id() const;

  // Stops the run and keeps the current estimate.
  void stop();
  // Continues a stopped run with the tolerances and limits of `settings`. The time limit restarts.
  void resume(const Settings& settings, bool is_single_step = false);
  void set_slice_spec(const SliceSpec& slice_spec);
  void set_step_delay(double seconds);
  // Calls `callback` on the worker thread, with a result whose visualization lists up to a million regions.
  void inspect(std::function<void(const Result&)> callback);

  // Ends the job permanently, with no further snapshots. Once is_closed() is true, the destructor does not block.
  void close();
  [[nodiscard]] bool is_closed() const;

 private:
  class Worker;
  std::unique_ptr<Worker> worker_;
};

}  // namespace orthant
