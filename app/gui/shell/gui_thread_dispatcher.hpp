// Dispatches calls from other threads to the GUI thread.
//
// The calls are queued under a std::mutex instead of in Qt events, since ThreadSanitizer cannot see Qt's internal
// locks.
#pragma once

#include <QObject>
#include <functional>
#include <mutex>
#include <vector>

namespace orthant::gui {

class GuiThreadDispatcher : public QObject {
  Q_OBJECT

 public:
  GuiThreadDispatcher() {
    connect(this, &GuiThreadDispatcher::callQueued, this, &GuiThreadDispatcher::runQueuedCalls, Qt::QueuedConnection);
  }

  // Queues `call` to run on the GUI thread. Thread-safe.
  void post(std::function<void()> call) {
    const std::scoped_lock lock(mutex_);
    queued_calls_.push_back(std::move(call));
    Q_EMIT callQueued();
  }

 Q_SIGNALS:
  void callQueued();

 private:
  void runQueuedCalls() {
    std::unique_lock lock(mutex_);
    const auto calls = std::exchange(queued_calls_, {});
    lock.unlock();
    for (const auto& call : calls) call();
  }

  std::mutex mutex_;
  std::vector<std::function<void()>> queued_calls_;
};

}  // namespace orthant::gui
