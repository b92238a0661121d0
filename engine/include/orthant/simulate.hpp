// Time integration of three systems: a guiding-centre plasma, gravitating bodies, and a parton cascade.
#pragma once

#include <array>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <stop_token>

#include "orthant/figure.hpp"

namespace orthant {

// One parameter of a preset. A numeric value may be a formula of the preceding numeric parameters.
struct SimulationParameter {
  enum class Kind { kNumber, kCount, kChoice, kFormula };

  std::string name;
  std::string value;
  std::string description;
  Kind kind = Kind::kNumber;
  double min_value = 0;
  double max_value = 0;
  std::vector<std::string> choices = {};
  bool is_runtime_adjustable = false;
  std::string label = {};  // A short name for forms.
  std::string unit = {};   // Empty if the parameter is dimensionless.
};

struct Preset {
  std::string system;
  std::string name;
  std::string note;
  std::vector<SimulationParameter> parameters;
};

const std::vector<Preset>& list_presets();
// Returns the first preset of `system` if `name` is empty. Throws InputError.
const Preset& find_preset(std::string_view system, std::string_view name);

struct Scenario {
  std::string system;  // guiding-center, nbody or cascade
  std::string preset = {};
  std::map<std::string, std::string> settings = {};  // Overrides of the preset's parameters.
  std::string backend = "auto";                      // auto, cpu or cuda
  std::uint64_t seed = 1;
  int threads = 0;      // 0 selects all cores.
  bool verify = false;  // Compare each step with the CPU.
};

// A scenario file is TOML. It stores the settings that differ from the preset. Both functions throw InputError, and
// save_scenario() also throws MachineError.
Scenario load_scenario(const std::filesystem::path& path);
void save_scenario(const Scenario& scenario, const std::filesystem::path& path);

// A table of numbers with named columns.
struct NumericTable {
  std::vector<std::string> names;
  std::vector<double> values = {};  // Row-major.

  [[nodiscard]] std::size_t get_row_count() const { return names.empty() ? 0 : values.size() / names.size(); }
  // Throws InputError if no column is called `name`.
  [[nodiscard]] std::vector<double> get_column(std::string_view name) const;
};

// A plane through a three-dimensional field, perpendicular to `axis`, at `fraction` of the length of that axis.
struct FieldSlice {
  int axis = 2;
  double fraction = 0;
};

// A sample of the particles, for display.
struct Particles {
  std::array<Axis, 3> axes;
  std::vector<std::array<double, 3>> positions;
  std::vector<double> values;  // Determine the particles' colours.
  std::string value_name;
  std::size_t highlighted_count = 0;  // This many trailing entries are bodies; the others are their trails.
};

struct SimulationResult {
  Scenario scenario;  // Its `settings` include every parameter.
  std::uint64_t completed_step_count = 0;
  std::uint64_t total_step_count = 0;
  double time = 0;

  std::map<std::string, double> measured;
  std::map<std::string, double> expected;  // Predicted by theory, or computed by the integrator.
  std::vector<std::string> notes;
  NumericTable series;   // Quantities against time.
  NumericTable profile;  // Quantities against x; cascade only.
  Figure figure;         // Plots of `series` and `profile`.

  // These three are set only if a slice was requested.
  std::optional<Panel> field;
  bool is_field_3d = false;
  std::optional<Particles> particles;

  std::string backend;
  std::string device;
  std::optional<double> verified_share;  // With Scenario::verify: the maximum of difference / tolerance.
  std::string work_unit;                 // Such as "interactions".
  double work_per_second = 0;            // Measured over the time steps only.
  Seconds seconds;
  std::vector<KernelTiming> kernels;

  [[nodiscard]] bool is_finished() const { return completed_step_count == total_step_count; }
};

// Must be used from one thread. Its members throw InputError or MachineError.
class Simulation {
 public:
  // A stop request on `stop_token`, or the passing of `max_time` seconds, interrupts the set-up or the current step.
  // The simulation then keeps its last completed step. If the set-up is incomplete, the result has no measurements.
  explicit Simulation(const Scenario& scenario, std::stop_token stop_token = {}, std::optional<double> max_time = {});
  Simulation(const Simulation&) = delete;
  Simulation& operator=(const Simulation&) = delete;
  ~Simulation();

  [[nodiscard]] std::uint64_t get_completed_step_count() const;
  // Returns the largest integer if the set-up is incomplete.
  [[nodiscard]] std::uint64_t get_total_step_count() const;
  [[nodiscard]] bool is_finished() const { return get_completed_step_count() == get_total_step_count(); }
  // Performs one time step, and returns true. Returns false if the simulation is finished or was interrupted. After an
  // exception, the state is invalid.
  bool advance();
  // The parameter `name` must be runtime-adjustable.
  void set_parameter(const std::string& name, const std::string& value);

  SimulationResult get_result(const std::optional<FieldSlice>& slice = {});
  // Returns a row for every grid node or particle, or an empty table if the set-up was interrupted before they existed.
  NumericTable get_state();

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

// Runs `scenario` to completion.
SimulationResult simulate(const Scenario& scenario);

struct SimulationSnapshot {
  std::uint64_t job_id = 0;
  bool is_playing = false;
  std::optional<SimulationResult> result;  // After a failure, the last valid result.
  std::string failure_message;
};

// A simulation on a worker thread, initially paused. Only the destructor blocks on that thread.
class SimulationJob {
 public:
  // Called on the worker thread: at the start, periodically during the run, and whenever it stops.
  using Listener = std::function<void(std::shared_ptr<const SimulationSnapshot>)>;

  SimulationJob(Scenario scenario, Listener listener, FieldSlice slice = {});
  SimulationJob(const SimulationJob&) = delete;
  SimulationJob& operator=(const SimulationJob&) = delete;
  ~SimulationJob();

  [[nodiscard]] std::uint64_t get_id() const;
  // Unless `is_full_speed` is set, the run is throttled to take at least ten seconds, so that it can be watched.
  void play(bool is_full_speed);
  void pause();
  void step();
  void set_parameter(std::string name, std::string value);
  void set_slice(FieldSlice slice);
  // Calls `callback` on the worker thread, between two steps.
  void inspect(std::function<void(Simulation&)> callback);

  // Ends the job permanently. Once is_closed() is true, the destructor does not block.
  void close();
  [[nodiscard]] bool is_closed() const;

 private:
  class Worker;
  std::unique_ptr<Worker> worker_;
};

std::string to_text(const SimulationResult& result);
std::string to_json(const SimulationResult& result);
std::string to_html(const SimulationResult& result);
std::string to_csv(const NumericTable& table);
// Returns the command line that runs `scenario`, quoted for a POSIX shell.
std::string format_simulation_command(const Scenario& scenario);
Figure make_timing_figure(const SimulationResult& result);
// Writes .json, .html or .csv, by the extension of `path`. The CSV has one row with the results and the timings.
void export_result(const SimulationResult& result, const std::filesystem::path& path);

}  // namespace orthant
