// Owns one job at a time and delivers its snapshots on the GUI thread. Snapshots of a replaced job are discarded.
#pragma once

#include <QObject>
#include <memory>
#include <vector>

#include "orthant/orthant.hpp"
#include "shell/gui_thread_dispatcher.hpp"

namespace orthant::gui {

using SnapshotPtr = std::shared_ptr<const Snapshot>;

template <class JobType, class SnapshotType>
class BasicJobTracker {
 public:
  using SnapshotPointer = std::shared_ptr<const SnapshotType>;

  explicit BasicJobTracker(std::function<void(const SnapshotPointer&)> on_snapshot)
      : on_snapshot_(std::move(on_snapshot)) {}

  template <class Task, class Options>
  void start(const Task& task, const Options& options) {
    clear();
    const auto listener = [this](SnapshotPointer snapshot) {
      dispatcher_.post([this, queued_snapshot = std::move(snapshot)] {
        if (job_ && queued_snapshot->job_id == job_->get_id()) on_snapshot_(queued_snapshot);
      });
    };
    job_ = std::make_unique<JobType>(task, listener, options);
  }
  // Closes the current job without waiting for its thread.
  void clear() {
    std::erase_if(closing_jobs_, [](const std::unique_ptr<JobType>& job) { return job->is_closed(); });
    if (!job_) return;
    job_->close();
    closing_jobs_.push_back(std::move(job_));
  }
  // Returns the current job, or null if there is none.
  [[nodiscard]] JobType* job() const { return job_.get(); }

 private:
  std::function<void(const SnapshotPointer&)> on_snapshot_;
  GuiThreadDispatcher dispatcher_;
  std::vector<std::unique_ptr<JobType>> closing_jobs_;  // Kept alive until their threads have exited.
  std::unique_ptr<JobType> job_;
};

class JobTracker : public QObject, public BasicJobTracker<Job, Snapshot> {
  Q_OBJECT

 public:
  JobTracker() : BasicJobTracker([this](const SnapshotPtr& snapshot) { Q_EMIT snapshotReceived(snapshot); }) {}

  void start(const Problem& problem, const Job::Options& options) { BasicJobTracker::start(problem, options); }

 Q_SIGNALS:
  void snapshotReceived(const orthant::gui::SnapshotPtr& snapshot);
};

}  // namespace orthant::gui
