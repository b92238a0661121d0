#include "simulations/workspace.hpp"

#include <QCheckBox>
#include <QFileInfo>
#include <QHeaderView>
#include <QLabel>
#include <QMenuBar>
#include <QScrollArea>
#include <QSlider>
#include <QSplitter>
#include <QTabWidget>
#include <QTextDocument>
#include <QVBoxLayout>

#include "rendering/figure_plot.hpp"
#include "shell/actions.hpp"
#include "shell/banner.hpp"
#include "shell/number_format.hpp"
#include "simulations/scenario_form.hpp"
#include "simulations/simulation_viewport.hpp"
#include "views/tables.hpp"

namespace orthant::gui {
namespace {

constexpr int kPlotIntervalMs = 150;
constexpr int kTimeSliderStepCount = 1200;
constexpr int kReplayIntervalMs = 33;
constexpr int kReplayFrameCount = 150;

QSplitter* make_splitter(Qt::Orientation orientation, QWidget* first, QWidget* second, const QList<int>& sizes) {
  auto* splitter = new QSplitter(orientation);
  splitter->addWidget(first);
  splitter->addWidget(second);
  splitter->setSizes(sizes);
  return splitter;
}

}  // namespace

Workspace::Workspace(QWidget* parent)
    : QMainWindow(parent),
      job_tracker_(std::bind_front(&Workspace::handleSnapshot, this)),
      movie_job_tracker_([this](const auto& snapshot) {
        if (!snapshot->failure_message.empty()) writer_.cancelMovie(QString::fromStdString(snapshot->failure_message));
      }),
      form_(new ScenarioForm),
      notice_(new Banner("simulation notice")),
      headline_(new QLabel),
      notes_(new QLabel),
      viewport_(new SimulationViewport),
      table_(make_table("measurements", {tr("Quantity"), tr("Measured"), tr("Expected")})),
      plots_(new FigurePlot),
      timing_plot_(new FigurePlot),
      toolbar_(create_toolbar(*this)),
      full_speed_check_box_(new QCheckBox(tr("Full speed"))),
      time_slider_(new QSlider(Qt::Horizontal)) {
  setWindowTitle(tr("Simulations — Orthant"));
  addFileMenu();
  addRunMenu();
  auto* form_scroll_area = new QScrollArea;
  form_scroll_area->setWidget(form_);
  form_scroll_area->setWidgetResizable(true);
  form_scroll_area->setFrameShape(QFrame::NoFrame);
  form_scroll_area->setMinimumWidth(18 * fontMetrics().height());
  auto* tabs = new QTabWidget;
  plots_->setObjectName("plots");
  for (FigurePlot* plot : {plots_, timing_plot_}) plot->setMinimumSize(280, 200);
  tabs->addTab(plots_, tr("Comparison with theory"));
  tabs->addTab(timing_plot_, tr("Timing"));
  headline_->setObjectName("headline");
  headline_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
  notes_->setTextFormat(Qt::PlainText);
  notes_->setWordWrap(true);
  table_->horizontalHeader()->setSectionResizeMode(QHeaderView::Stretch);
  auto* right_pane = new QWidget;
  auto* column = new QVBoxLayout(right_pane);
  column->setContentsMargins(4, 4, 4, 4);
  views_ = make_splitter(Qt::Horizontal, make_splitter(Qt::Vertical, viewport_, table_, {400, 190}), tabs, {560, 420});
  for (QWidget* widget : std::initializer_list<QWidget*>{headline_, views_, notes_, time_slider_})
    column->addWidget(widget, widget == views_ ? 1 : 0);
  notice_->floatOver(right_pane);
  notes_->setAlignment(Qt::AlignTop);
  notes_->setFixedHeight(2 * fontMetrics().lineSpacing());
  time_slider_->setObjectName("time slider");
  time_slider_->setToolTip(tr("Go back to an earlier time"));
  time_slider_->setRange(0, kTimeSliderStepCount);
  time_slider_->setPageStep(kTimeSliderStepCount / 20);
  QSplitter* main_splitter = make_splitter(Qt::Horizontal, form_scroll_area, right_pane, {310, 970});
  main_splitter->setStretchFactor(1, 1);
  setCentralWidget(main_splitter);
  resize(1280, 720);

  connect(time_slider_, &QSlider::valueChanged, this, [this](int position) {
    setPlaying(false);
    seekToFraction(static_cast<double>(position) / kTimeSliderStepCount);
  });
  connect(&replay_timer_, &QTimer::timeout, this, [this] {
    const int position =
        std::min(time_slider_->value() + kTimeSliderStepCount / kReplayFrameCount, kTimeSliderStepCount);
    const QSignalBlocker blocker(time_slider_);
    time_slider_->setValue(position);
    seekToFraction(static_cast<double>(position) / kTimeSliderStepCount);
    if (!replayed_result_) setPlaying(!isFinished());
  });
  redraw_timer_.setSingleShot(true);
  connect(&redraw_timer_, &QTimer::timeout, this, &Workspace::draw);
  connect(tabs, &QTabWidget::currentChanged, &redraw_timer_, qOverload<>(&QTimer::start));
  connect(form_, &ScenarioForm::edited, this, &Workspace::restart);
  connect(form_, &ScenarioForm::parameterAdjusted, this, [this](const std::string& name, const std::string& value) {
    hasValidJob() && !isFinished() ? job_tracker_.job()->set_parameter(name, value) : restart();
  });
  connect(viewport_, &SimulationViewport::sliceMoved, this, [this] {
    history_ = {};  // Its states show the previous slice.
    replayed_result_.reset();
    if (hasValidJob()) job_tracker_.job()->set_slice(viewport_->slice());
  });
  connect(&writer_, &FileWriter::written, this, [this](const QString& path) {
    notice_->showMessage(tr("Wrote %1").arg(QFileInfo(path).fileName()), {{tr("Dismiss"), nullptr}});
  });
  connect(&writer_, &FileWriter::failed, this, [this](const QString& text) {
    notice_->showMessage(tr("Export failed: %1").arg(text), {{tr("Dismiss"), nullptr}});
  });
}

void Workspace::addRunMenu() {
  QMenu* menu = menuBar()->addMenu(tr("&Run"));
  play_action_ =
      create_action(menu, {tr("Play"), "F5", tr("Run, replay or pause"), IconId::kPlay}, [this] { togglePlaying(); });
  step_action_ = create_action(menu, {tr("Step"), "F10", tr("Advance by one time step"), IconId::kStep}, [this] {
    setPlaying(false);
    replayed_result_.reset();
    job_tracker_.job()->step();
  });
  create_action(menu, {tr("Restart"), "Ctrl+Return", tr("Run from the start"), IconId::kRestart},
                [this] { restart(); });
  full_speed_check_box_->setToolTip(tr("Otherwise a run takes ten seconds or more, so that it can be watched"));
  connect(full_speed_check_box_, &QCheckBox::clicked, this, [this] { setPlaying(is_playing_); });
  toolbar_->addSeparator();
  toolbar_->addActions(menu->actions());
  toolbar_->widgetForAction(play_action_)->setMinimumWidth(5 * fontMetrics().height());
  toolbar_->addWidget(full_speed_check_box_);
}

// Recorded states are replayed first, and an unfinished run then continues.
void Workspace::togglePlaying() {
  if (is_playing_ || replay_timer_.isActive()) return setPlaying(false);
  if (!hasValidJob()) return restart();
  if (!replayed_result_ && !isFinished()) return setPlaying(true);
  if (!replayed_result_) time_slider_->setValue(0);
  replay_timer_.start(kReplayIntervalMs);
  play_action_->setText(tr("Pause"));
  play_action_->setIcon(make_icon(IconId::kPause));
}

void Workspace::seekToFraction(double fraction) {
  if (!latest_snapshot_ || !latest_snapshot_->result) return;
  const SimulationResult& latest = *latest_snapshot_->result;
  const auto step = static_cast<std::uint64_t>(fraction * static_cast<double>(latest.total_step_count));
  replayed_result_ = step < latest.completed_step_count ? history_.findState(step) : nullptr;
  redraw_timer_.start();
}

void Workspace::open(const Scenario& scenario, bool full_speed) {
  form_->setScenario(scenario);
  file_path_.clear();
  setWindowTitle(tr("Simulations — Orthant"));
  full_speed_check_box_->setChecked(full_speed);
  restart();
  show();
  raise();
}

void Workspace::restart() {
  latest_snapshot_.reset();
  replayed_result_.reset();
  history_ = {};
  notice_->hide();
  try {
    job_tracker_.start(form_->scenario(), viewport_->slice());
    headline_->setText(tr("<big><b>Setting up…</b></big>"));
  } catch (const InputError& error) {
    job_tracker_.clear();
    handleSnapshot(std::make_shared<const SimulationSnapshot>(SimulationSnapshot{0, false, {}, error.what()}));
  }
  setExportEnabled(false);
  setPlaying(hasValidJob());
}

void Workspace::setPlaying(bool is_playing) {
  is_playing_ = is_playing;
  replay_timer_.stop();
  play_action_->setText(is_playing ? tr("Pause") : tr("Play"));
  play_action_->setIcon(make_icon(is_playing ? IconId::kPause : IconId::kPlay));
  step_action_->setEnabled(hasValidJob() && !isFinished());
  if (hasValidJob() && !isFinished())
    is_playing ? job_tracker_.job()->play(full_speed_check_box_->isChecked()) : job_tracker_.job()->pause();
}

// Redraws are coalesced: if snapshots arrive faster than they can be drawn, only the latest is drawn.
void Workspace::handleSnapshot(const std::shared_ptr<const SimulationSnapshot>& snapshot) {
  latest_snapshot_ = snapshot;
  if (snapshot->result) history_.addState({snapshot, &*snapshot->result});
  if (!snapshot->failure_message.empty()) notice_->showMessage(QString::fromStdString(snapshot->failure_message));
  if (!snapshot->result) headline_->setText(tr("<big><b>Not running</b></big>"));
  if (!hasValidJob() || isFinished()) setPlaying(false);
  setExportEnabled(snapshot->result.has_value());
  views_->setEnabled(snapshot->result.has_value());
  if (!redraw_timer_.isActive()) redraw_timer_.start();
}

void Workspace::draw() {
  if (!latest_snapshot_ || !latest_snapshot_->result) return;
  const SimulationResult& result = replayed_result_ ? *replayed_result_ : *latest_snapshot_->result;
  viewport_->showResult(result);
  if (const QSignalBlocker blocker(time_slider_); !replayed_result_ && !time_slider_->isSliderDown())
    time_slider_->setValue(result.is_finished() ? kTimeSliderStepCount
                                                : static_cast<int>(kTimeSliderStepCount * result.completed_step_count /
                                                                   result.total_step_count));
  const bool is_moving = latest_snapshot_->is_playing || replay_timer_.isActive();
  if (is_moving && last_plot_timer_.isValid() && last_plot_timer_.elapsed() < kPlotIntervalMs) return;
  drawMeasurements(result);
  plots_->setFigure(result.figure);
  if (timing_plot_->isVisible()) timing_plot_->setFigure(make_timing_figure(result));
  last_plot_timer_.start();
}

void Workspace::drawMeasurements(const SimulationResult& result) {
  QString status_text =
      tr("step %1 of %2, on %3 (%4)")
          .arg(result.completed_step_count)
          .arg(result.total_step_count)
          .arg(QString::fromStdString(result.backend), QString::fromStdString(result.device).toHtmlEscaped());
  if (result.completed_step_count > 0)
    status_text += tr(", %1 %2 per second")
                       .arg(format_number(result.work_per_second, 2), QString::fromStdString(result.work_unit));
  headline_->setText(QString("<big><b>%1</b></big> &nbsp; %2").arg(formatTime(result), status_text));

  // Quantities with an expected value are listed first.
  QList<QStringList> rows;
  const auto add_row = [&](const std::string& name) {
    const auto format_cell = [&](const std::map<std::string, double>& values) {
      return values.contains(name) ? format_number(values.at(name), 6) : "—";
    };
    rows.append(
        {QString::fromStdString(name).replace('_', ' '), format_cell(result.measured), format_cell(result.expected)});
  };
  for (const auto& entry : result.expected) add_row(entry.first);
  for (const auto& entry : result.measured) {
    if (!result.expected.contains(entry.first)) add_row(entry.first);
  }
  fill_table(*table_, rows);

  QStringList notes;
  for (const std::string& note : result.notes) notes << tr("Note: %1.").arg(QString::fromStdString(note));
  if (result.verified_share)
    notes << tr("Verified: the maximum difference is %1 times the rounding error bound.")
                 .arg(*result.verified_share, 0, 'g', 2);
  notes_->setText(notes.join(' '));
  notes_->setToolTip(Qt::convertFromPlainText(notes_->text(), Qt::WhiteSpaceNormal));
}

QString Workspace::formatTime(const SimulationResult& result) {
  const std::vector<SimulationParameter>& parameters =
      find_preset(result.scenario.system, result.scenario.preset).parameters;
  const std::string& unit = std::ranges::find(parameters, "dt", &SimulationParameter::name)->unit;
  return QString("t = %1 %2").arg(format_number(result.time), QString::fromStdString(unit)).trimmed();
}

bool Workspace::isIdle() const {
  return latest_snapshot_ && !is_playing_ && !latest_snapshot_->is_playing && !redraw_timer_.isActive() &&
         !replay_timer_.isActive() && !writer_.isBusy();
}

void Workspace::closeEvent(QCloseEvent* event) {
  writer_.cancelMovie();
  job_tracker_.clear();
  setPlaying(false);
  QMainWindow::closeEvent(event);
}

void add_simulations_menu(QMainWindow& window) {
  QMenu* menu = window.menuBar()->addMenu(Workspace::tr("&Simulations"));
  std::string system;
  for (const Preset& preset : list_presets()) {
    if (std::exchange(system, preset.system) != preset.system) menu->addSection(get_system_title(system));
    const QString name = QString::fromStdString(preset.name);
    menu->addAction(name, &window,
                    [&window, &preset] {
                      auto* workspace = window.findChild<Workspace*>();
                      (workspace != nullptr ? workspace : new Workspace(&window))->open({preset.system, preset.name});
                    })
        ->setObjectName(name);
  }
}

}  // namespace orthant::gui
