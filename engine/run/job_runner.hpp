// Runs a task in short steps on a worker thread and publishes snapshots of it. Only the destructor blocks on the
// thread.
//
// Task must provide is_running(); advance(), which returns whether there is a new result; cancel(); and
// publish_snapshot(bool skip_visualization). The task is created, used and destroyed on the worker thread. It is
// created and advanced in a CancellationScope, and advance() must handle Cancelled.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "core/cancellation.hpp"
#include "core/run_statistics.hpp"

namespace orthant {

inline std::uint64_t allocate_job_id() {
  static std::atomic<std::uint64_t> last_id = 0;
  return ++last_id;
}

struct SnapshotThrottle {
  double work_to_snapshot_ratio;  // Interval between snapshots, as a multiple of the time to make one.
  double step_delay_seconds = 0;  // Delay after each step that has a new result.
  bool is_single_step = false;
};

template <class Task>
class Runner {
 public:
  using TaskFactory = std::function<std::unique_ptr<Task>()>;
  using Command = std::function<void(Task&)>;

  // On an exception, the task is destroyed and `on_error` is called on the worker thread.
  Runner(TaskFactory make_task, std::function<void(const std::exception&)> on_error, SnapshotThrottle throttle)
      : throttle_(throttle), thread_([this, task_factory = std::move(make_task), error_handler = std::move(on_error)] {
          try {
            run_loop(*run_cancellable(task_factory));
          } catch (const Cancelled& error) {
            if (!is_close_requested()) error_handler(error);
          } catch (const std::exception& error) {
            error_handler(error);
          }
          update_requests([this] { is_closed_ = true; });
        }) {}
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  ~Runner() { close(); }

  // Queues `command` to run between two steps. If `should_publish` is set, a snapshot follows.
  void post(Command command, bool should_publish) {
    update_requests([&] {
      requests_.commands.push_back(std::move(command));
      requests_.should_publish = requests_.should_publish || should_publish;
    });
  }
  // Queues `command`, which must restart the task, and clears any pending stop request.
  void resume(Command command, bool is_single_step) {
    update_requests([&] {
      requests_.commands.push_back(std::move(command));
      requests_.should_stop = false;
      throttle_.is_single_step = is_single_step;
    });
  }
  void stop() {
    update_requests([this] { requests_.should_stop = true; });
  }
  void close() {
    update_requests([this] { requests_.should_close = true; });
  }
  void set_step_delay(double seconds) {
    update_requests([&] { throttle_.step_delay_seconds = seconds; });
  }
  [[nodiscard]] bool is_closed() const { return is_closed_; }

 private:
  static constexpr double kMinSnapshotIntervalSeconds = 1.0 / 30;

  // Requests from the owner that the worker thread has not yet processed.
  struct Requests {
    bool should_stop = false;
    bool should_publish = false;
    bool should_close = false;
    std::vector<Command> commands;
  };

  template <class Update>
  void update_requests(const Update& update) {
    const std::scoped_lock lock(mutex_);
    update();
    if (is_closed_) requests_.commands.clear();  // They will never run, and destroying them can notify their owners.
    if (requests_.should_stop || requests_.should_close) stop_source_.request_stop();
    request_condition_.notify_one();
  }

  std::pair<Requests, SnapshotThrottle> take_requests(bool is_idle, double delay_seconds) {
    std::unique_lock lock(mutex_);
    const auto has_request = [this] {
      return requests_.should_stop || requests_.should_close || !requests_.commands.empty();
    };
    if (is_idle) request_condition_.wait(lock, has_request);
    if (!is_idle && delay_seconds > 0)
      request_condition_.wait_for(lock, std::chrono::duration<double>(delay_seconds), has_request);
    if (stop_source_.stop_requested()) stop_source_ = {};
    return {std::exchange(requests_, {}), throttle_};
  }

  bool is_close_requested() {
    const std::scoped_lock lock(mutex_);
    return requests_.should_close;
  }

  // Only the worker thread replaces `stop_source_`, so reading it here needs no lock.
  template <class Action>
  auto run_cancellable(const Action& action) {
    const CancellationScope scope(stop_source_.get_token());
    return action();
  }

  void run_loop(Task& task) {
    Stopwatch time_since_snapshot;
    double interval_seconds = kMinSnapshotIntervalSeconds / 2;  // A fast run publishes only its final result.
    double delay_seconds = 0;
    if (!task.is_running()) task.publish_snapshot(false);
    for (bool has_unpublished_estimate = false;;) {
      auto [requests, throttle] = take_requests(!task.is_running(), delay_seconds);
      for (const Command& command : std::exchange(requests.commands, {})) command(task);
      if (requests.should_stop || requests.should_close) task.cancel();
      if (requests.should_close) return;
      // If the visualization is slow to build, publish the final status without it first.
      if (requests.should_stop && interval_seconds > throttle.work_to_snapshot_ratio * kMinSnapshotIntervalSeconds / 2)
        task.publish_snapshot(true);
      const Stopwatch step_stopwatch;
      const bool has_new_estimate = task.is_running() && run_cancellable([&] { return task.advance(); });
      if (has_new_estimate && throttle.is_single_step) task.cancel();
      delay_seconds = has_new_estimate ? throttle.step_delay_seconds : 0;
      has_unpublished_estimate = has_unpublished_estimate || has_new_estimate;
      const Stopwatch snapshot_stopwatch;
      const bool is_delay_dominant = delay_seconds > step_stopwatch.get_elapsed_seconds();
      if (!task.is_running() || requests.should_publish ||
          (has_unpublished_estimate &&
           (is_delay_dominant || time_since_snapshot.get_elapsed_seconds() > interval_seconds))) {
        if (task.is_running() && stop_source_.stop_requested()) continue;
        task.publish_snapshot(false);
        interval_seconds = std::max(kMinSnapshotIntervalSeconds,
                                    throttle.work_to_snapshot_ratio * snapshot_stopwatch.get_elapsed_seconds());
        time_since_snapshot = {};
        has_unpublished_estimate = false;
      }
    }
  }

  std::mutex mutex_;
  std::condition_variable request_condition_;
  Requests requests_;
  SnapshotThrottle throttle_;
  std::stop_source stop_source_;  // Requested while a stop or close request is pending.
  std::atomic<bool> is_closed_ = false;
  std::jthread thread_;  // Declared last, so that it starts after the other members are constructed and is joined
                         // before they are destroyed.
};

}  // namespace orthant
