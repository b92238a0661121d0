// Time stepping, time series and timings, common to all systems.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "backends/cpu/threads.hpp"
#include "dynamics/system.hpp"
#include "primitives/cpu/cpu_backend.hpp"
#include "primitives/cuda/cuda_backend.hpp"

namespace orthant {
namespace dynamics {
namespace {

constexpr double kMaxStepCount = 1e9;
constexpr u64 kMaxSampleCount = 1000;
constexpr double kLargeStepWork = 3e6;  // Steps with more work than this are not all measured.
constexpr u64 kLargeStepSampleStride = 10;
constexpr double kMinCpuSecondsForGpu = 1;
constexpr int kMaxThreadCount = 1024;
constexpr double kBytesPerExportedNumber = 60;
// Work in progress may continue this long after the time limit, which lets a short set-up or measurement finish.
constexpr double kGraceSeconds = 0.05;
// A step can be interrupted only if the state was saved before it. That is worthwhile if the step is slow, and either
// the copy is cheap or the step is a large part of the run so far. The first steps are always saved, since their time
// is unknown and they compile kernels.
constexpr double kSlowStepSeconds = 0.05;
constexpr double kCheapCopyFraction = 0.02;
constexpr double kLargeStepFraction = 0.04;
constexpr u64 kInitialStepCount = 3;

const SystemFactory& get_system_factory(const Preset& preset) {
  return preset.system == "nbody" ? kNBodyFactory
                                  : (preset.system == "cascade" ? kCascadeFactory : kGuidingCenterFactory);
}

Executor::Kind select_executor_kind(const Scenario& scenario, const ParameterValues& parameters,
                                    std::vector<std::string>& notes) {
  const std::string backend = normalize_name(scenario.backend);
  if (backend != "auto" && backend != "cpu" && backend != "cuda")
    throw InputError(fmt::format("simulations have no back end '{}'; choose auto, cpu or cuda", scenario.backend));
  if (scenario.threads < 0 || scenario.threads > kMaxThreadCount)
    throw InputError(fmt::format("the number of threads is {}; it must be from 0 (all cores) to {}", scenario.threads,
                                 kMaxThreadCount));
  const int thread_count = resolve_thread_count(scenario.threads);
  const bool prefers_gpu =
      scenario.verify || get_system_factory(parameters.get_preset()).estimate_cpu_seconds(parameters) >
                             kMinCpuSecondsForGpu * thread_count;
  if (backend == "cuda") return Executor::Kind::kCuda;
  if (backend == "cpu" || !prefers_gpu || !is_cuda_driver_present()) return Executor::Kind::kCpu;
  const DeviceReport report = get_cuda_report();
  if (report.is_available) return Executor::Kind::kCuda;
  notes.push_back("the GPU is unavailable, so the simulation ran on the CPU: " + report.unavailable_reason);
  return Executor::Kind::kCpu;
}

// A system with the executors that it runs on.
struct SystemInstance {
  SystemInstance(const Scenario& scenario, const ParameterValues& parameters, RunStatistics& statistics,
                 std::vector<std::string> notes = {})
      : executor(select_executor_kind(scenario, parameters, notes), scenario.threads, statistics),
        reference_executor(executor.is_gpu() ? Executor::Kind::kCpu : Executor::Kind::kReferenceCpu, scenario.threads,
                           reference_statistics),
        context{parameters, executor, scenario.verify ? &reference_executor : nullptr, scenario.seed, std::move(notes)},
        system(get_system_factory(parameters.get_preset()).make_system(context)),
        time_grid(system->get_time_grid()),
        sample_stride(std::max((time_grid.step_count + kMaxSampleCount - 1) / kMaxSampleCount,
                               system->get_step_work().first > kLargeStepWork ? kLargeStepSampleStride : 1)) {}

  RunStatistics reference_statistics;
  Executor executor;
  Executor reference_executor;
  SimulationContext context;
  std::unique_ptr<System> system;
  TimeGrid time_grid;
  u64 sample_stride;
};

}  // namespace

TimeGrid make_time_grid(double end_time, double max_dt) {
  const double step_count = std::ceil(end_time / max_dt * (1 - 1e-12));
  if (step_count > kMaxStepCount)
    throw InputError(fmt::format("this run needs {:.3g} steps, and the limit is {:g}; increase dt or decrease time",
                                 step_count, kMaxStepCount));
  return {static_cast<u64>(step_count), step_count > 0 ? end_time / step_count : max_dt};
}

NumericTable make_state_table(std::vector<std::string> column_names, std::size_t row_count) {
  require_host_memory(kBytesPerExportedNumber * static_cast<double>(row_count * column_names.size()),
                      "a table of the full state");
  NumericTable state{std::move(column_names)};
  state.values.reserve(row_count * state.names.size());
  return state;
}

}  // namespace dynamics

using namespace dynamics;

struct Simulation::Impl {
  Impl(Scenario requested_scenario, std::stop_token token, std::optional<double> max_time)
      : scenario(std::move(requested_scenario)),
        initial_parameters(find_preset(scenario.system, scenario.preset), scenario.settings),
        stop_token(std::move(token)),
        time_limit_seconds(max_time.value_or(infinity())) {
    scenario.system = initial_parameters.get_preset().system;
    scenario.preset = initial_parameters.get_preset().name;
  }

  [[nodiscard]] bool is_interrupted() const {
    return stop_token.stop_requested() || lifetime.get_elapsed_seconds() > time_limit_seconds ||
           is_cancellation_requested();
  }

  // Calls `action` with the stop token and the time limit in effect. Returns false if it was cancelled.
  template <class Action>
  bool run_cancellable(const Action& action) {
    try {
      const CancellationScope scope(stop_token, time_limit_seconds + kGraceSeconds - lifetime.get_elapsed_seconds());
      action();
      return true;
    } catch (const Cancelled&) {
      return false;
    }
  }

  [[nodiscard]] bool is_set_up() const { return series.get_row_count() > 0; }

  // Resumes the set-up where it was interrupted.
  bool try_set_up() {
    const Stopwatch stopwatch;
    run_cancellable([this] {
      if (!instance) instance = std::make_unique<SystemInstance>(scenario, initial_parameters, statistics);
      instance->system->finish_setup();
      append_measurements(series);
    });
    total_seconds += stopwatch.get_elapsed_seconds();
    return is_set_up();
  }

  // Returns null if the next step should run without interruption.
  StateRestorer save_state_if_worthwhile() {
    const bool is_worthwhile =
        statistics.step < kInitialStepCount ||
        (last_step_seconds > kSlowStepSeconds && (last_copy_seconds < kCheapCopyFraction * last_step_seconds ||
                                                  last_step_seconds > kLargeStepFraction * total_seconds));
    if (!is_worthwhile) return nullptr;
    try {
      const Stopwatch stopwatch;
      StateRestorer restore_state = instance->system->save_state();
      last_copy_seconds = stopwatch.get_elapsed_seconds();
      return restore_state;
    } catch (const MachineError&) {
      return nullptr;  // The copy does not fit in memory.
    }
  }

  // If the step is cancelled, the state is as before the call.
  void step(bool can_be_interrupted) {
    const StateRestorer restore_state = can_be_interrupted ? save_state_if_worthwhile() : nullptr;
    const CancellationScope scope(restore_state ? CancellationScope::get_current() : nullptr);
    const Stopwatch stopwatch;
    const double previous_compile_seconds = statistics.compile_seconds;
    const bool will_measure = is_sampled_step(++statistics.step);
    try {
      instance->system->advance(will_measure);
      last_step_seconds = stopwatch.get_elapsed_seconds() - (statistics.compile_seconds - previous_compile_seconds);
      if (will_measure) append_measurements(series);
    } catch (const Cancelled&) {
      --statistics.step;
      restore_state();
      throw;
    }
    stepping_seconds += last_step_seconds;
    total_work += instance->system->get_step_work().first;
  }

  [[nodiscard]] double get_time() const { return static_cast<double>(statistics.step) * instance->time_grid.dt; }
  [[nodiscard]] bool is_sampled_step(u64 step_index) const {
    return step_index % instance->sample_stride == 0 || step_index == instance->time_grid.step_count;
  }

  void append_measurements(NumericTable& table) const {
    std::vector<Parameter> row = instance->system->measure();
    row.insert(row.begin(), {"time", get_time()});
    const bool is_first_row = table.names.empty();
    for (const auto& [name, value] : row) {
      if (!std::isfinite(value))
        throw InputError(fmt::format(
            "the {} is not finite at t = {:g}; the settings are out of range, or dt is too large", name, get_time()));
      if (is_first_row) table.names.push_back(name);
      table.values.push_back(value);
    }
  }

  // Adds the row of a step that lies between two samples.
  void append_current_measurements(SimulationResult& result) {
    const auto measure = [&] { append_measurements(result.series); };
    if (!instance->system->is_measurement_slow() || last_step_seconds < kSlowStepSeconds) return measure();
    if (!run_cancellable(measure))
      result.notes.push_back(fmt::format("the measurements are from t = {:.6g}, the last sample before the run stopped",
                                         result.series.get_column("time").back()));
  }

  void add_system_results(const std::optional<FieldSlice>& slice, SimulationResult& result) {
    System& system = *instance->system;
    result.scenario.settings = instance->context.parameters.get_texts();
    result.time = get_time();
    result.notes = instance->context.notes;
    result.backend = instance->executor.get_backend_name();
    result.device = instance->executor.get_device_name();
    result.work_unit = system.get_step_work().second;
    if (!is_set_up()) return;
    result.series = series;
    if (!is_sampled_step(statistics.step)) append_current_measurements(result);
    system.finalize_result(result);
    if (slice)
      system.add_visualization(
          {std::clamp(slice->axis, 0, 2), slice->fraction > 0 ? std::min(slice->fraction, 1.0) : 0}, result);
  }

  Stopwatch lifetime;
  Scenario scenario;
  ParameterValues initial_parameters;
  std::stop_token stop_token;
  double time_limit_seconds;
  RunStatistics statistics;
  std::unique_ptr<SystemInstance> instance;  // Null until the initial state exists.
  NumericTable series;
  double total_seconds = 0;  // Excludes the pauses between steps.
  double stepping_seconds = 0;
  double last_step_seconds = 0;
  double last_copy_seconds = 0;
  double total_work = 0;
  bool has_parameter_changed = false;
};

Simulation::Simulation(const Scenario& scenario, std::stop_token stop_token, std::optional<double> max_time)
    : impl_(std::make_unique<Impl>(scenario, std::move(stop_token), max_time)) {
  impl_->try_set_up();
}

Simulation::~Simulation() = default;

std::uint64_t Simulation::get_completed_step_count() const { return impl_->statistics.step; }
std::uint64_t Simulation::get_total_step_count() const {
  return impl_->is_set_up() ? impl_->instance->time_grid.step_count : UINT64_MAX;
}

bool Simulation::advance() {
  Impl& impl = *impl_;
  if (impl.is_interrupted() || (!impl.is_set_up() && !impl.try_set_up()) || is_finished()) return false;
  const Stopwatch stopwatch;
  const bool can_be_interrupted = impl.stop_token.stop_possible() || impl.time_limit_seconds < infinity() ||
                                  CancellationScope::get_current() != nullptr;
  const bool is_completed = impl.run_cancellable([&] { impl.step(can_be_interrupted); });
  impl.total_seconds += stopwatch.get_elapsed_seconds();
  return is_completed;
}

void Simulation::set_parameter(const std::string& name, const std::string& value) {
  if (!impl_->is_set_up()) reject_setting(name, "the set-up was interrupted");
  ParameterValues& parameters = impl_->instance->context.parameters;
  const auto parameter =
      std::ranges::find(parameters.get_preset().parameters, normalize_name(name), &SimulationParameter::name);
  if (parameter == parameters.get_preset().parameters.end() || !parameter->is_runtime_adjustable)
    reject_setting(name, "it cannot be changed during a run");
  std::map<std::string, std::string> texts = parameters.get_texts();
  texts[parameter->name] = value;
  const ParameterValues previous_parameters =
      std::exchange(parameters, ParameterValues(parameters.get_preset(), texts));
  try {
    impl_->instance->system->apply_parameter_changes();
    impl_->last_step_seconds = infinity();  // The next step may be much slower.
  } catch (const InputError&) {
    parameters = previous_parameters;
    throw;
  }
  if (get_completed_step_count() > 0 && !std::exchange(impl_->has_parameter_changed, true)) {
    impl_->instance->context.notes.push_back(
        fmt::format("{} was {} until t = {:.4g}, and was changed during the run; the settings show its last value",
                    parameter->name, previous_parameters.get_text(parameter->name), impl_->get_time()));
  }
}

SimulationResult Simulation::get_result(const std::optional<FieldSlice>& slice) {
  Impl& impl = *impl_;
  const Stopwatch stopwatch;
  SimulationResult result;
  result.scenario = impl.scenario;
  result.scenario.settings = impl.initial_parameters.get_texts();
  result.completed_step_count = get_completed_step_count();
  result.total_step_count = get_total_step_count();
  const CancellationScope uncancellable(nullptr);
  if (impl.instance) impl.add_system_results(slice, result);
  if (!impl.is_set_up()) result.notes.emplace_back("the run stopped during its set-up, before the first measurement");
  impl.total_seconds += stopwatch.get_elapsed_seconds();

  const RunStatistics& statistics = impl.statistics;
  result.verified_share = statistics.max_tolerance_fraction;
  result.work_per_second = impl.total_work > 0 ? impl.total_work / impl.stepping_seconds : 0;
  result.seconds = {impl.total_seconds, statistics.startup_seconds, statistics.compile_seconds,
                    impl.total_seconds - statistics.startup_seconds - statistics.compile_seconds};
  result.kernels = statistics.kernel_timings;
  return result;
}

NumericTable Simulation::get_state() {
  const CancellationScope uncancellable(nullptr);
  return impl_->instance ? impl_->instance->system->export_state() : NumericTable{};
}

SimulationResult simulate(const Scenario& scenario) {
  Simulation simulation(scenario);
  while (simulation.advance()) {
  }
  return simulation.get_result();
}

std::vector<double> NumericTable::get_column(std::string_view name) const {
  const auto match = std::ranges::find(names, name);
  if (match == names.end())
    throw InputError(fmt::format("there is no column '{}'; choose from {}", name, fmt::join(names, ", ")));
  std::vector<double> numbers(get_row_count());
  for (std::size_t row = 0; row < numbers.size(); ++row)
    numbers[row] = values[row * names.size() + (match - names.begin())];
  return numbers;
}

}  // namespace orthant
