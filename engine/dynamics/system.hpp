// The interface that each physical system implements, and the context that the simulation passes to it.
#pragma once

#include "backends/executor.hpp"
#include "dynamics/values.hpp"
#include "kernels/vector.h"

namespace orthant::dynamics {

// The parameters and resources of a simulation. The context outlives the System that is constructed from it.
struct SimulationContext {
  ParameterValues parameters;
  Executor& executor;
  Executor* reference_executor;  // Null unless each step is verified.
  u64 seed;
  std::vector<std::string> notes = {};
};

struct TimeGrid {
  u64 step_count;
  double dt;
};

// Divides [0, end_time] into equal steps of at most `max_dt`. Throws InputError if the step count exceeds the limit.
TimeGrid make_time_grid(double end_time, double max_dt);

// Restores the state of a system after an interrupted step. It may be called once.
using StateRestorer = std::function<void()>;

class System {
 public:
  virtual ~System() = default;

  [[nodiscard]] virtual TimeGrid get_time_grid() const = 0;
  // Returns the amount of work in the last step, and the name of its unit.
  [[nodiscard]] virtual std::pair<double, const char*> get_step_work() const = 0;
  // Does the part of the set-up that follows the creation of the initial state. It can be repeated after Cancelled.
  virtual void finish_setup() {}
  // Copies what the next step overwrites. Throws MachineError if the copy does not fit in memory.
  virtual StateRestorer save_state() = 0;
  // Takes one time step. `will_measure` is true if a call to measure() follows.
  virtual void advance(bool will_measure) = 0;
  // Called after a runtime-adjustable parameter has changed in SimulationContext::parameters.
  virtual void apply_parameter_changes() {}

  // Returns one row of the time series, without affecting later steps.
  virtual std::vector<Parameter> measure() = 0;
  // Returns true if measure() would take as long as a step. finalize_result() must then accept an earlier last row.
  [[nodiscard]] virtual bool is_measurement_slow() const { return false; }
  // Fills in the measured values, expected values and figure of `result`. The last row of `result.series` has just been
  // measured at the current time.
  virtual void finalize_result(SimulationResult& result) const = 0;
  virtual void add_visualization(const FieldSlice& slice, SimulationResult& result) = 0;
  virtual NumericTable export_state() = 0;
};

struct SystemFactory {
  std::unique_ptr<System> (*make_system)(SimulationContext& context);
  // Approximate run time on one core, which decides whether a GPU is worth its start-up time.
  double (*estimate_cpu_seconds)(const ParameterValues& parameters);
};

extern const SystemFactory kGuidingCenterFactory;
extern const SystemFactory kNBodyFactory;
extern const SystemFactory kCascadeFactory;

// Returns an empty table with capacity for `row_count` rows. Throws MachineError unless host memory can hold the values
// and their text representation.
NumericTable make_state_table(std::vector<std::string> column_names, std::size_t row_count);

// Downloads at most kMaxSampleCount evenly spaced records, for visualization.
template <class Scalar, class Record>
std::vector<Record> download_subsample(Executor& executor, const Array<Record>& records) {
  constexpr std::size_t kMaxSampleCount = 16384;
  constexpr std::size_t kScalarsPerRecord = sizeof(Record) / sizeof(Scalar);
  const std::size_t stride = (records.size() + kMaxSampleCount - 1) / kMaxSampleCount;
  const Array<Record> sample = executor.make_array<Record>(records.size() / stride);
  executor.for_each(sample.size() * kScalarsPerRecord,
                    CopyStrided<Scalar>{reinterpret_cast<const Scalar*>(records.data()),
                                        reinterpret_cast<Scalar*>(sample.data()), kScalarsPerRecord, stride});
  return executor.download(sample);
}

}  // namespace orthant::dynamics
