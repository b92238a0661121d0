// Runs a simulation on a Runner's thread.
#include "orthant/simulate.hpp"
#include "run/job_runner.hpp"

namespace orthant {
namespace {

constexpr double kWorkToSnapshotRatio = 3;
constexpr double kFramePauseSeconds = 1.0 / 50;
constexpr std::uint64_t kMinFrameCount =
    500;  // Steps are grouped into frames only as far as a run keeps this many frames.
constexpr double kMaxFrameSeconds = 1.0 / 30;

struct ObservedSimulation {
  Simulation simulation;
  FieldSlice slice;
  SimulationSnapshot& last_snapshot;
  const SimulationJob::Listener& listener;
  bool is_playing = false;
  std::uint64_t steps_per_frame = 1;
  std::string change_error = {};  // Why the last parameter change was rejected; empty if it was accepted.

  [[nodiscard]] bool is_running() const { return is_playing && !simulation.is_finished(); }
  bool advance() {
    const Stopwatch stopwatch;
    for (std::uint64_t k = 0; k < steps_per_frame && stopwatch.get_elapsed_seconds() < kMaxFrameSeconds; ++k)
      simulation.advance();
    return true;
  }
  void cancel() { is_playing = false; }
  void publish_snapshot(bool /*skip_visualization*/) {
    last_snapshot.result = simulation.get_result(slice);
    if (!change_error.empty()) last_snapshot.result->notes.push_back(change_error);
    last_snapshot.is_playing = is_running();
    listener(std::make_shared<const SimulationSnapshot>(last_snapshot));
  }
};

}  // namespace

class SimulationJob::Worker {
 public:
  Worker(Scenario scenario, Listener listener, FieldSlice slice)
      : listener_(std::move(listener)),
        runner(
            [this, captured_scenario = std::move(scenario), slice] {
              const CancellationScope uncancellable(nullptr);  // Only close() interrupts the set-up, and not pause().
              std::unique_ptr<ObservedSimulation> observed(new ObservedSimulation{
                  Simulation(captured_scenario, close_source.get_token()), slice, last_snapshot_, listener_});
              if (close_source.stop_requested()) throw Cancelled();
              return observed;
            },
            [this](const std::exception& error) {
              last_snapshot_.is_playing = false;
              last_snapshot_.failure_message = error.what();
              listener_(std::make_shared<const SimulationSnapshot>(std::move(last_snapshot_)));
            },
            {kWorkToSnapshotRatio}) {}

  const std::uint64_t job_id = allocate_job_id();
  std::stop_source close_source;

 private:
  Listener listener_;
  SimulationSnapshot last_snapshot_ = {job_id, false, {}, {}};  // Accessed only by the runner's thread.

 public:
  Runner<ObservedSimulation> runner;  // Declared last, so that its thread starts after the other members are
                                      // constructed and is joined before they are destroyed.
};

SimulationJob::SimulationJob(Scenario scenario, Listener listener, FieldSlice slice)
    : worker_(std::make_unique<Worker>(std::move(scenario), std::move(listener), slice)) {}

SimulationJob::~SimulationJob() { close(); }

std::uint64_t SimulationJob::get_id() const { return worker_->job_id; }
bool SimulationJob::is_closed() const { return worker_->runner.is_closed(); }
void SimulationJob::pause() { worker_->runner.stop(); }

void SimulationJob::close() {
  worker_->runner.close();
  worker_->close_source.request_stop();
}

void SimulationJob::play(bool is_full_speed) {
  worker_->runner.set_step_delay(is_full_speed ? 0 : kFramePauseSeconds);
  const auto start_playback = [](ObservedSimulation& observed) {
    observed.is_playing = true;
    observed.steps_per_frame = std::max<std::uint64_t>(observed.simulation.get_total_step_count() / kMinFrameCount, 1);
  };
  worker_->runner.resume(start_playback, false);
}

void SimulationJob::step() {
  const auto advance_once = [](ObservedSimulation& observed) {
    observed.is_playing = false;
    observed.simulation.advance();
  };
  worker_->runner.post(advance_once, true);
}

void SimulationJob::set_parameter(std::string name, std::string value) {
  const auto apply_change = [parameter_name = std::move(name),
                             parameter_text = std::move(value)](ObservedSimulation& observed) {
    try {
      observed.simulation.set_parameter(parameter_name, parameter_text);
      observed.change_error.clear();
    } catch (const InputError& error) {
      observed.change_error = parameter_name + " was not changed, because " + error.what();
    }
  };
  worker_->runner.post(apply_change, true);
}

void SimulationJob::set_slice(FieldSlice slice) {
  worker_->runner.post([slice](ObservedSimulation& observed) { observed.slice = slice; }, true);
}

void SimulationJob::inspect(std::function<void(Simulation&)> callback) {
  worker_->runner.post([captured_callback = std::move(callback)](
                           ObservedSimulation& observed) { captured_callback(observed.simulation); },
                       false);
}

}  // namespace orthant
