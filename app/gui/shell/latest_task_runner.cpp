#include "shell/latest_task_runner.hpp"

#include <algorithm>

namespace orthant::gui {
namespace {

constexpr qint64 kMaxIdleMs = 400;

}  // namespace

LatestTaskRunner::LatestTaskRunner(int idle_time_factor) : idle_time_factor_(idle_time_factor) {
  idle_timer_.setSingleShot(true);
  connect(&idle_timer_, &QTimer::timeout, this, &LatestTaskRunner::startNext);
}

void LatestTaskRunner::startNext() {
  if (is_running_ || !pending_task_ || idle_timer_.isActive()) return;
  is_running_ = true;
  running_task_ = std::async(std::launch::async, [this, task = std::exchange(pending_task_, nullptr)] {
    QElapsedTimer elapsed_timer;
    elapsed_timer.start();
    std::function<void()> deliver_result;
    try {
      deliver_result = task();
    } catch (const std::exception& error) {
      deliver_result = [this, message = QString::fromUtf8(error.what())] { Q_EMIT failed(message); };
    }
    dispatcher_.post([this, callback = std::move(deliver_result),
                      idle_ms = std::min(idle_time_factor_ * elapsed_timer.elapsed(), kMaxIdleMs)] {
      is_running_ = false;
      if (idle_ms > 0) idle_timer_.start(static_cast<int>(idle_ms));
      callback();
      startNext();
    });
  });
}

}  // namespace orthant::gui
