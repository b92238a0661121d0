#include "views/playback_bar.hpp"

#include <QAction>
#include <QCheckBox>
#include <QComboBox>
#include <QHBoxLayout>
#include <QSlider>

#include "shell/actions.hpp"

namespace orthant::gui {

PlaybackBar::PlaybackBar(Playback& playback) : playback_(playback), slider_(new QSlider(Qt::Horizontal)) {
  auto* row = new QHBoxLayout(this);
  row->setContentsMargins(4, 2, 8, 3);
  row->setSpacing(3);
  const auto add_button = [&](const ActionSpec& spec, const std::function<void()>& callback) {
    QAction* action = create_action(this, spec, callback);
    row->addWidget(create_icon_button(action));
    return action;
  };
  play_action_ = add_button({tr("Replay"), "F8", tr("Play the run, or pause"), IconId::kPlay},
                            [this] { playback_.isMoving() ? playback_.pause() : playback_.play(); });
  add_button({tr("Previous frame"), "F6", tr("Show the previous step"), IconId::kPrevious},
             [this] { playback_.seekToIndex(playback_.index() - 1); });
  add_button({tr("Next frame"), "F7", tr("Show the next step"), IconId::kNext},
             [this] { playback_.seekToIndex(playback_.index() + 1); });
  slider_->setObjectName("history slider");
  slider_->setToolTip(tr("Go back to an earlier estimate"));
  slider_->setPageStep(1);
  row->addWidget(slider_, 1);
  connect(slider_, &QSlider::valueChanged, &playback, &Playback::seekToIndex);

  auto* speed_combo_box = new QComboBox;
  speed_combo_box->setObjectName("playback speed");
  speed_combo_box->setToolTip(tr("The speed of playback and of movies"));
  for (const double speed : {0.1, 0.25, 0.5, 1.0, 2.0}) speed_combo_box->addItem(tr("Speed %1×").arg(speed), speed);
  speed_combo_box->setCurrentIndex(speed_combo_box->findData(playback.speed()));
  connect(speed_combo_box, &QComboBox::currentIndexChanged, this,
          [this, speed_combo_box] { playback_.setSpeed(speed_combo_box->currentData().toDouble()); });
  row->addSpacing(6);
  row->addWidget(speed_combo_box);

  auto* animate_check_box = new QCheckBox(tr("Animate"));
  animate_check_box->setObjectName("animate");
  animate_check_box->setToolTip(tr("Play each new run from its first step"));
  connect(animate_check_box, &QCheckBox::clicked, &playback, &Playback::setAnimationEnabled);
  row->addSpacing(6);
  row->addWidget(animate_check_box);
  connect(&playback, &Playback::positionChanged, this, [this, animate_check_box] {
    animate_check_box->setChecked(playback_.isAnimationEnabled());
    refresh();
  });
  animate_check_box->setChecked(playback_.isAnimationEnabled());
  refresh();
}

void PlaybackBar::refresh() {
  if (std::exchange(shows_pause_icon_, playback_.isMoving()) != playback_.isMoving())
    play_action_->setIcon(make_icon(shows_pause_icon_ ? IconId::kPause : IconId::kPlay));
  const QSignalBlocker blocker(slider_);
  slider_->setMaximum(std::max(playback_.count() - 1, 0));
  if (!slider_->isSliderDown()) slider_->setValue(playback_.index());
}

}  // namespace orthant::gui
