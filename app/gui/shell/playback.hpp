// Plays the recorded frames of a run, or of two runs side by side. The timeline has one entry for each evaluation
// count at which a run has a frame, so two runs are compared at equal work.
#pragma once

#include "shell/job_tracker.hpp"
#include "shell/latest_task_runner.hpp"

namespace orthant::gui {

using VisualizationPtr = std::shared_ptr<const VisualizationData>;

// The state of one run that the views draw.
struct DisplayedFrame {
  SnapshotPtr snapshot;  // Null if there is nothing to draw.
  VisualizationPtr visualization;
  VisualizationPtr previous_visualization;  // Set while a grid moves from the previous frame.
  double transition_fraction = 1;           // From 0 when the frame appears to 1 when it is complete.
  Range highlight_range = {};               // Regions created in the steps above `low` are highlighted.
  std::size_t frame_index = 0;              // In `snapshot->frames`.

  [[nodiscard]] bool isLatest() const { return frame_index + 1 >= snapshot->frames.size(); }
  // Returns null if the run has no frames.
  [[nodiscard]] const RecordedFrame* recordedFrame() const {
    return snapshot && !snapshot->frames.empty() ? &snapshot->frames[frame_index] : nullptr;
  }
  // Returns 1 for a region that was just created, fading to 0.
  [[nodiscard]] double computeHighlight(std::uint32_t creation_step) const {
    return std::clamp((creation_step - highlight_range.low) / (highlight_range.high - highlight_range.low), 0.0, 1.0);
  }
};

enum class Track { kMain, kCompanion };

class Playback : public QObject {
  Q_OBJECT

 public:
  // kFollowing plays a new run once, and then follows its latest frame. The user starts the other modes.
  enum class Mode { kFollowing, kReplaying, kPaused };
  enum class Motion { kContinue, kRestart, kSkipToEnd };

  // Replaces the frames of `track`. A null `snapshot` removes the track.
  void setSnapshot(Track track, SnapshotPtr snapshot, Motion motion);
  void skipToEnd() { setPosition(Mode::kFollowing, endPosition()); }
  // Replays from the current position, or from the start if that is the end.
  void play();
  void pause() { seekToIndex(index()); }
  // Pauses at an entry of the timeline. The last entry resumes following.
  void seekToIndex(int index);
  void seekToEvaluations(std::uint64_t evaluation_count);
  // Pauses at `fraction` of the duration of a replay, which may be within a transition.
  void seekToFraction(double fraction);
  // Moves on by `seconds` of wall time, if the playback is moving.
  void advance(double seconds);

  void setSpeed(double speed) { speed_ = speed; }
  [[nodiscard]] double speed() const { return speed_; }
  // Unless it is enabled, only a replay moves.
  void setAnimationEnabled(bool enabled);
  [[nodiscard]] bool isAnimationEnabled() const { return is_animation_enabled_; }

  [[nodiscard]] Mode mode() const { return mode_; }
  [[nodiscard]] bool isMoving() const { return mode_ != Mode::kPaused && position_ < endPosition(); }
  // Returns whether the frames at the current position have yet to be displayed.
  [[nodiscard]] bool isBuildingFrame() const { return task_runner_.isBusy(); }
  [[nodiscard]] int count() const { return static_cast<int>(timeline_.size()); }
  [[nodiscard]] int index() const { return std::max(std::min(static_cast<int>(position_), count() - 1), 0); }
  [[nodiscard]] const DisplayedFrame& displayedFrame(Track track = Track::kMain) const {
    return displayed_frames_.at(static_cast<std::size_t>(track));
  }

 Q_SIGNALS:
  void frameChanged();
  // Emitted when the mode or the position changes, before the frames are built.
  void positionChanged();

 private:
  [[nodiscard]] double endPosition() const;
  [[nodiscard]] DisplayedFrame locateFrame(std::size_t track_index) const;
  void setPosition(Mode mode, double position);

  std::array<SnapshotPtr, 2> snapshots_;
  std::vector<std::uint64_t> timeline_;
  Mode mode_ = Mode::kFollowing;
  double position_ = 0;  // Entry k of `timeline_` appears at k, and its transition ends at k + 1.
  double speed_ = 1;
  bool is_animation_enabled_ = true;
  std::array<DisplayedFrame, 2> displayed_frames_;
  std::uint64_t request_count_ = 0;
  std::uint64_t displayed_request_ = 0;
  LatestTaskRunner task_runner_;
};

}  // namespace orthant::gui
