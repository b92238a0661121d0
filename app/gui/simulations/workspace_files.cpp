// The members of Workspace that open, save and export.
#include <QApplication>
#include <QClipboard>
#include <QFileDialog>
#include <QMenuBar>

#include "rendering/figure_plot.hpp"
#include "shell/actions.hpp"
#include "shell/banner.hpp"
#include "simulations/scenario_form.hpp"
#include "simulations/simulation_viewport.hpp"
#include "simulations/workspace.hpp"

namespace orthant::gui {

using Path = std::filesystem::path;

void Workspace::addFileMenu() {
  QMenu* menu = menuBar()->addMenu(tr("&File"));
  create_action(menu, {tr("&Open…"), "Ctrl+O", tr("Open a scenario"), IconId::kOpen}, [this] { promptForFile(false); });
  create_action(menu, {tr("&Save"), "Ctrl+S", tr("Save the scenario"), IconId::kSave}, [this] { promptForFile(true); });
  toolbar_->addActions(menu->actions());
  create_action(menu, {tr("Save &as…"), "Ctrl+Shift+S"}, [this] {
    const QString previous_path = std::exchange(file_path_, {});
    promptForFile(true);
    if (file_path_.isEmpty()) file_path_ = previous_path;
  });
  export_menu_ = menu->addMenu(tr("&Export"));
  const QString csv_filter = tr("CSV (*.csv)");
  for (const auto& [kind, name, filters] :
       {std::tuple(ExportKind::kResult, tr("&Result and timings…"),
                   tr("JSON (*.json);;CSV (*.csv);;HTML report (*.html)")),
        {ExportKind::kSeries, tr("&Series as CSV…"), csv_filter},
        {ExportKind::kProfile, tr("The cascade's pro&file as CSV…"), csv_filter},
        {ExportKind::kState, tr("Every &node or particle as CSV…"), csv_filter},
        {ExportKind::kImage, tr("&Image…"), tr("PNG (*.png)")},
        {ExportKind::kPlots, tr("P&lots…"), tr("PNG (*.png);;SVG (*.svg);;PDF (*.pdf)")},
        {ExportKind::kMovie, tr("&Movie…"), kMovieFilters},
        {ExportKind::kPlotsMovie, tr("Movie of the pl&ots…"), kMovieFilters}}) {
    QAction* action = create_action(export_menu_, {name}, [this, selected_kind = kind, file_filters = filters] {
      const QString path =
          prompt_for_save_path(this, tr("Export"), export_directory_,
                               QString::fromStdString(latest_snapshot_->result->scenario.preset), file_filters);
      if (!path.isEmpty()) exportFile(selected_kind, path);
    });
    if (kind != ExportKind::kMovie) continue;
    action->setIcon(make_icon(IconId::kMovie));
    toolbar_->addAction(action);
  }
  export_menu_->addAction(tr("Copy as &command"), this, [this] {
    QApplication::clipboard()->setText(
        QString::fromStdString(format_simulation_command(latest_snapshot_->result->scenario)));
  });
  menu->addAction(tr("&Close"), QKeySequence::Close, this, &QWidget::close);
}

void Workspace::setExportEnabled(bool enabled) {
  for (QAction* action : export_menu_->actions()) action->setEnabled(enabled);
}

void Workspace::promptForFile(bool is_saving) {
  const QString filter = tr("Scenarios (*.toml)");
  try {
    if (!is_saving) {
      const QString path = QFileDialog::getOpenFileName(this, tr("Open a scenario"), export_directory_, filter);
      if (!path.isEmpty()) openFile(path);
      return;
    }
    const QString path = file_path_.isEmpty()
                             ? prompt_for_save_path(this, tr("Save the scenario"), export_directory_,
                                                    QString::fromStdString(form_->scenario().preset), filter)
                             : file_path_;
    if (!path.isEmpty()) saveFile(path);
  } catch (const Error& error) {
    notice_->showMessage(QString::fromUtf8(error.what()), {{tr("Dismiss"), nullptr}});
  }
}

void Workspace::openFile(const QString& path, bool full_speed) {
  open(load_scenario(QFile(path).filesystemFileName()), full_speed);
  setWindowTitle(tr("%1 — Orthant").arg(QFileInfo(file_path_ = path).fileName()));
}

void Workspace::saveFile(const QString& path) {
  save_scenario(form_->scenario(), QFile(path).filesystemFileName());
  setWindowTitle(tr("%1 — Orthant").arg(QFileInfo(file_path_ = path).fileName()));
}

void Workspace::recordMovie(const QString& path, double seconds, bool shows_plots) {
  if (!latest_snapshot_ || !latest_snapshot_->result || writer_.isRecordingMovie()) return;
  setPlaying(false);
  movie_job_tracker_.start(latest_snapshot_->result->scenario, viewport_->slice());
  const auto show_frame = [this,
                           job_id = movie_job_tracker_.job()->get_id()](const SimulationHistory::ResultPtr& result) {
    if (movie_job_tracker_.job() == nullptr || movie_job_tracker_.job()->get_id() != job_id) return;
    replayed_result_ = result;
    last_plot_timer_.invalidate();
    draw();
    is_movie_frame_ready_ = true;
  };
  const auto seek = [this, show_frame, slice = viewport_->slice()](double fraction) {
    is_movie_frame_ready_ = false;
    movie_job_tracker_.job()->inspect([this, show_frame, slice, fraction](Simulation& simulation) {
      const double target_step = std::round(fraction * static_cast<double>(simulation.get_total_step_count()));
      while (static_cast<double>(simulation.get_completed_step_count()) < target_step) {
        if (!simulation.advance()) return;
      }
      movie_dispatcher_.post(
          std::bind_front(show_frame, std::make_shared<const SimulationResult>(simulation.get_result(slice))));
    });
  };
  const auto finish = [this] {
    movie_job_tracker_.clear();
    replayed_result_.reset();
    redraw_timer_.start();
  };
  writer_.writeMovie(path,
                     {viewport_, seek, [this] { return is_movie_frame_ready_; },
                      [this, shows_plots] { return shows_plots ? plots_->image() : viewport_->image(); },
                      [this] { return formatTime(*replayed_result_); }, finish},
                     seconds);
}

void Workspace::exportFile(ExportKind kind, const QString& path) {
  if (!latest_snapshot_ || !latest_snapshot_->result) return;
  if (kind == ExportKind::kMovie || kind == ExportKind::kPlotsMovie)
    return recordMovie(path, kDefaultMovieSeconds, kind == ExportKind::kPlotsMovie);
  if (kind == ExportKind::kImage) return writer_.writeImage(path, viewport_->image(), {}, nullptr);
  if (kind == ExportKind::kPlots)
    return writer_.writeImage(path, plots_->image(), plots_->size(), [figure = plots_->figure()] { return figure; });
  if (kind == ExportKind::kState && hasValidJob()) {
    return job_tracker_.job()->inspect([complete_write = writer_.deferWrite(path)](Simulation& simulation) {
      complete_write([&](const Path& file) { write_file(file, to_csv(simulation.get_state())); });
    });
  }
  writer_.startWrite(path, [kind, snapshot = latest_snapshot_](const Path& file) {
    const SimulationResult& result = *snapshot->result;
    if (kind == ExportKind::kState) throw InputError("the run has failed, so it has no state");
    if (kind == ExportKind::kProfile && result.profile.names.empty())
      throw InputError("only the cascade has a profile");
    kind == ExportKind::kResult
        ? export_result(result, file)
        : write_file(file, to_csv(kind == ExportKind::kSeries ? result.series : result.profile));
  });
}

}  // namespace orthant::gui
