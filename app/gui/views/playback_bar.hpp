// The controls of the playback: play and pause, single steps, a slider over the frames, and the speed.
#pragma once

#include <QWidget>

#include "shell/playback.hpp"

class QSlider;

namespace orthant::gui {

class PlaybackBar : public QWidget {
  Q_OBJECT

 public:
  // The bar's actions are available from actions(), for a menu.
  explicit PlaybackBar(Playback& playback);

 private:
  void refresh();

  Playback& playback_;
  QSlider* slider_;
  QAction* play_action_ = nullptr;
  bool shows_pause_icon_ = false;
};

}  // namespace orthant::gui
