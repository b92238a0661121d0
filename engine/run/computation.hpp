// A computation that advances in short steps: a single run, or a parameter sweep. It must be used from one thread.
#pragma once

#include <atomic>

#include "backends/mpi/communicator.hpp"
#include "orthant/result.hpp"
#include "problem/model.hpp"

namespace orthant {

class Run;

class Computation {
 public:
  struct Options {
    bool is_profiling_enabled;   // Time GPU kernels separately from their transfers, at a small cost.
    Communicator* communicator;  // If not null, all non-const member functions are collective.
  };

  Computation() = default;
  Computation(const Computation&) = delete;
  Computation& operator=(const Computation&) = delete;
  virtual ~Computation() = default;

  [[nodiscard]] virtual bool is_running() const = 0;
  // Performs one short step. Returns whether there is a new result to publish. If the enclosing CancellationScope is
  // cancelled, the step may end early without effect.
  virtual bool advance() = 0;
  virtual void cancel() = 0;
  // Continues with the tolerances and limits of `settings`.
  virtual void resume(const Settings& settings) = 0;

  [[nodiscard]] virtual Result get_result() const = 0;
  // Returns the run that visualizations show. For a sweep, it is an analysis of the first point.
  virtual Run& get_displayed_run() = 0;
};

// Throws InputError, or MachineError if the back end is unavailable.
std::unique_ptr<Computation> start_computation(const Problem& problem, Computation::Options options);

// Copies the tolerances and limits from `requested` to `settings`. Returns whether rel, abs, max_evals or max_memory
// changed; these affect a run's decisions.
bool update_limits(Settings& settings, const Settings& requested);

// Throws InputError. Unlike validate_settings(), it checks the method against the registry.
void validate_run_settings(const Settings& settings, const Model& model);

}  // namespace orthant
