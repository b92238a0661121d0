// The Simulations workspace: a window with the settings, the viewport, and the measured and theoretical values.
#pragma once

#include <QElapsedTimer>
#include <QMainWindow>
#include <QTimer>

#include "export/file_writer.hpp"
#include "shell/job_tracker.hpp"
#include "simulations/simulation_history.hpp"

class QCheckBox;
class QLabel;
class QSlider;
class QTableWidget;

namespace orthant::gui {

class Banner;
class FigurePlot;
class ScenarioForm;
class SimulationViewport;

class Workspace : public QMainWindow {
  Q_OBJECT

 public:
  enum class ExportKind { kResult, kSeries, kProfile, kState, kImage, kPlots, kMovie, kPlotsMovie };

  explicit Workspace(QWidget* parent = nullptr);

  // Loads `scenario` and starts it. Throws InputError if its preset does not exist.
  void open(const Scenario& scenario, bool full_speed = false);
  // These two throw InputError, and saveFile() also MachineError.
  void openFile(const QString& path, bool full_speed = false);
  void saveFile(const QString& path);
  void exportFile(ExportKind kind, const QString& path);
  // Runs the scenario again, to record the viewport, or else the plots, at equal intervals of time.
  void recordMovie(const QString& path, double seconds, bool shows_plots = false);

  // Returns null until the run's first snapshot arrives.
  [[nodiscard]] const SimulationSnapshot* latestSnapshot() const { return latest_snapshot_.get(); }
  [[nodiscard]] FileWriter& writer() { return writer_; }
  // Returns true if the run has stopped and no drawing or file write is pending.
  [[nodiscard]] bool isIdle() const;

 protected:
  void closeEvent(QCloseEvent* event) override;

 private:
  void addFileMenu();
  void addRunMenu();
  void promptForFile(bool is_saving);
  void togglePlaying();
  // Shows the recorded state at `fraction` of the run, or follows the run if that is not yet recorded.
  void seekToFraction(double fraction);
  void setExportEnabled(bool enabled);
  static QString formatTime(const SimulationResult& result);
  void restart();
  void setPlaying(bool is_playing);
  void handleSnapshot(const std::shared_ptr<const SimulationSnapshot>& snapshot);
  void draw();
  void drawMeasurements(const SimulationResult& result);
  [[nodiscard]] bool hasValidJob() const {
    return job_tracker_.job() != nullptr && (!latest_snapshot_ || latest_snapshot_->failure_message.empty());
  }
  [[nodiscard]] bool isFinished() const {
    return latest_snapshot_ && latest_snapshot_->result && latest_snapshot_->result->is_finished();
  }

  FileWriter writer_;  // Declared first, so that it outlives a job that may be writing a file for it.
  BasicJobTracker<SimulationJob, SimulationSnapshot> job_tracker_;
  std::shared_ptr<const SimulationSnapshot> latest_snapshot_;
  bool is_playing_ = false;  // The state requested by the user, which the job may not have reached yet.
  SimulationHistory history_;
  SimulationHistory::ResultPtr replayed_result_;  // Null while the views show the latest state.
  QTimer replay_timer_;
  GuiThreadDispatcher movie_dispatcher_;
  BasicJobTracker<SimulationJob, SimulationSnapshot> movie_job_tracker_;
  bool is_movie_frame_ready_ = false;
  QString file_path_;
  QString export_directory_;
  QTimer redraw_timer_;
  QElapsedTimer last_plot_timer_;
  ScenarioForm* form_;
  Banner* notice_;
  QLabel* headline_;
  QLabel* notes_;
  SimulationViewport* viewport_;
  QTableWidget* table_;
  FigurePlot* plots_;
  FigurePlot* timing_plot_;
  QWidget* views_ = nullptr;
  QToolBar* toolbar_;
  QAction* play_action_ = nullptr;
  QAction* step_action_ = nullptr;
  QMenu* export_menu_ = nullptr;
  QCheckBox* full_speed_check_box_;
  QSlider* time_slider_;
};

// Adds a menu with an action for each preset, which opens the workspace in a separate window.
void add_simulations_menu(QMainWindow& window);

}  // namespace orthant::gui
