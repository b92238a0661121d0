// Runs tasks off the GUI thread, one at a time. A new task replaces a pending task that has not started.
#pragma once

#include <QElapsedTimer>
#include <QObject>
#include <QTimer>
#include <functional>
#include <future>
#include <utility>

#include "shell/gui_thread_dispatcher.hpp"

namespace orthant::gui {

class LatestTaskRunner : public QObject {
  Q_OBJECT

 public:
  // After each task, the runner idles for `idle_time_factor` times the task's duration, up to kMaxIdleMs, to leave the
  // CPU cores to the integration.
  explicit LatestTaskRunner(int idle_time_factor = 0);

  // Calls `work` on a worker thread, then passes its result to `on_finished` on the GUI thread.
  template <class Work, class Callback>
  void run(Work work, Callback on_finished) {
    pending_task_ = [work = std::move(work), on_finished = std::move(on_finished)]() -> std::function<void()> {
      return [on_finished, result = work()] { on_finished(result); };
    };
    startNext();
  }
  // Discards the pending task and waits for the running one.
  void cancel() {
    pending_task_ = nullptr;
    if (running_task_.valid()) running_task_.wait();
  }
  // Waits for the running task, and then runs the pending one on this thread. Its exceptions propagate.
  void flush() {
    const auto task = std::exchange(pending_task_, nullptr);
    cancel();
    if (task) task()();
  }
  [[nodiscard]] bool isBusy() const { return is_running_ || pending_task_; }

 Q_SIGNALS:
  void failed(const QString& message);

 private:
  void startNext();

  int idle_time_factor_;
  bool is_running_ = false;
  std::function<std::function<void()>()> pending_task_;
  QTimer idle_timer_;
  GuiThreadDispatcher dispatcher_;
  std::future<void> running_task_;  // Declared last, so that its destructor waits for the task before the other members
                                    // are destroyed.
};

}  // namespace orthant::gui
