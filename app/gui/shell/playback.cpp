#include "shell/playback.hpp"

#include <algorithm>
#include <cmath>

namespace orthant::gui {
namespace {

constexpr double kMaxPlaybackSeconds = 2;
constexpr double kMaxSecondsPerFrame = 0.35;
// A run changes most at its start, so position + kPacingOffset grows exponentially with time.
constexpr double kPacingOffset = 4;
constexpr double kHighlightFraction = 0.15;  // A highlight fades over this fraction of the frames so far, or over one.
constexpr double kEndOfTransition = 1 - 1e-9;

double get_highlight_span(double frame_index) { return std::max(1.0, kHighlightFraction * frame_index); }

double interpolate_creation_step(const std::vector<RecordedFrame>& frames, double position) {
  position = std::clamp(position, 0.0, static_cast<double>(frames.size() - 1));
  return std::lerp(frames[static_cast<std::size_t>(position)].latest_creation_step,
                   frames[static_cast<std::size_t>(std::ceil(position))].latest_creation_step,
                   position - std::floor(position));
}

bool needs_previous_visualization(const DisplayedFrame& frame) {
  return frame.transition_fraction < 1 && frame.frame_index > 0 && !frame.previous_visualization &&
         frame.visualization->kind == VisualizationData::Kind::kGrid;
}

bool is_complete(const DisplayedFrame& frame) {
  return !frame.snapshot || (frame.visualization && !needs_previous_visualization(frame));
}

void build_visualizations(DisplayedFrame& frame) {
  const auto visualize = [&](std::size_t index) {
    return std::make_shared<const VisualizationData>(frame.snapshot->frames[index].visualize());
  };
  if (is_complete(frame)) return;
  if (!frame.visualization) frame.visualization = visualize(frame.frame_index);
  if (needs_previous_visualization(frame)) frame.previous_visualization = visualize(frame.frame_index - 1);
}

}  // namespace

double Playback::endPosition() const { return timeline_.empty() ? 0 : count() - 1 + get_highlight_span(count() - 1); }

void Playback::setSnapshot(Track track, SnapshotPtr snapshot, Motion motion) {
  const std::uint64_t anchor = timeline_.empty() ? 0 : timeline_[index()];
  const double offset = position_ - index();
  const bool was_at_end = !timeline_.empty() && position_ >= endPosition();
  snapshots_.at(static_cast<std::size_t>(track)) = std::move(snapshot);
  timeline_.clear();
  for (const SnapshotPtr& source : snapshots_) {
    for (std::size_t k = 0; source && k < source->frames.size(); ++k)
      timeline_.push_back(source->frames[k].iteration.evaluations);
  }
  std::ranges::sort(timeline_);
  timeline_.erase(std::ranges::unique(timeline_).begin(), timeline_.end());
  if (motion == Motion::kRestart && is_animation_enabled_) return setPosition(Mode::kFollowing, 0);
  if (motion != Motion::kContinue) return skipToEnd();
  // The engine discards frames as the run grows, so the position is kept by its evaluation count.
  const auto anchor_index = static_cast<double>(std::ranges::lower_bound(timeline_, anchor) - timeline_.begin());
  const bool has_new_frames = anchor_index + 1 < count();
  const bool skips_to_end = mode_ == Mode::kFollowing && (!is_animation_enabled_ || (was_at_end && !has_new_frames));
  setPosition(mode_, skips_to_end ? endPosition() : anchor_index + (has_new_frames ? std::min(offset, 1.0) : offset));
}

void Playback::play() { setPosition(Mode::kReplaying, index() + 1 >= count() ? 0 : position_); }

void Playback::seekToIndex(int index) {
  index + 1 >= count() ? skipToEnd() : setPosition(Mode::kPaused, std::max(index, 0) + kEndOfTransition);
}

void Playback::seekToEvaluations(std::uint64_t evaluation_count) {
  seekToIndex(static_cast<int>(std::ranges::upper_bound(timeline_, evaluation_count) - timeline_.begin()) - 1);
}

void Playback::seekToFraction(double fraction) {
  setPosition(Mode::kPaused, fraction >= 1
                                 ? endPosition()
                                 : kPacingOffset * (std::pow(1 + endPosition() / kPacingOffset, fraction) - 1));
}

void Playback::advance(double seconds) {
  if (!isMoving()) return;
  const double duration = std::min(kMaxPlaybackSeconds, kMaxSecondsPerFrame * count()) / speed_;
  const double position =
      (position_ + kPacingOffset) * std::pow(1 + endPosition() / kPacingOffset, seconds / duration) - kPacingOffset;
  setPosition(position >= endPosition() ? Mode::kFollowing : mode_, position);
}

void Playback::setAnimationEnabled(bool enabled) {
  is_animation_enabled_ = enabled;
  if (!enabled && mode_ == Mode::kFollowing) skipToEnd();
}

// The visualizations of the returned frame are null unless they are already built.
DisplayedFrame Playback::locateFrame(std::size_t track_index) const {
  DisplayedFrame frame{.snapshot = snapshots_[track_index],
                       .visualization = {},
                       .previous_visualization = {},
                       .highlight_range = {UINT32_MAX, UINT32_MAX + 1.0}};
  if (!frame.snapshot) return frame;
  const std::vector<RecordedFrame>& frames = frame.snapshot->frames;
  if (!frames.empty()) {
    const auto get_evaluations = [](const RecordedFrame& recorded) { return recorded.iteration.evaluations; };
    const auto get_start = [&](std::size_t k) {
      return static_cast<double>(std::ranges::lower_bound(timeline_, get_evaluations(frames[k])) - timeline_.begin());
    };
    const std::size_t k = frame.frame_index = std::max<std::ptrdiff_t>(
        std::ranges::upper_bound(frames, timeline_[index()], {}, get_evaluations) - frames.begin() - 1, 0);
    const double age =
        std::max(position_ - get_start(k), 0.0) / (frame.isLatest() ? 1 : get_start(k + 1) - get_start(k));
    const double frame_position = static_cast<double>(k);
    const double span = get_highlight_span(frame_position);
    const bool is_at_rest = position_ >= endPosition() || position_ == index() + kEndOfTransition;
    const double initial_step = interpolate_creation_step(frames, frame_position - span);
    if (!is_at_rest) frame.transition_fraction = std::min(age, 1.0);
    if (!is_at_rest && frames[k].latest_creation_step > initial_step) {
      const double faded_step = interpolate_creation_step(frames, frame_position + age - span);
      frame.highlight_range = {faded_step, faded_step + frames[k].latest_creation_step - initial_step};
    }
  }
  const DisplayedFrame& displayed = displayed_frames_[track_index];
  if (frame.isLatest()) frame.visualization = frame.snapshot->result.visualization;
  if (displayed.snapshot != frame.snapshot) return frame;
  if (displayed.frame_index + 1 == frame.frame_index) frame.previous_visualization = displayed.visualization;
  if (displayed.frame_index == frame.frame_index) {
    frame.visualization = displayed.visualization;
    frame.previous_visualization = displayed.previous_visualization;
  }
  return frame;
}

void Playback::setPosition(Mode mode, double position) {
  mode_ = mode;
  position_ = std::min(position, endPosition());
  using Frames = std::array<DisplayedFrame, 2>;
  const auto display = [this, request = ++request_count_](const Frames& frames) {
    if (request < displayed_request_) return;
    displayed_request_ = request;
    displayed_frames_ = frames;
    Q_EMIT frameChanged();
  };
  const Frames frames = {locateFrame(0), locateFrame(1)};
  if (std::ranges::all_of(frames, is_complete)) {
    display(frames);
  } else {
    task_runner_.run(
        [frames] {
          Frames built_frames = frames;
          std::ranges::for_each(built_frames, build_visualizations);
          return built_frames;
        },
        display);
  }
  Q_EMIT positionChanged();
}

}  // namespace orthant::gui
