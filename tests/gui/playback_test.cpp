// Tests playback, textbook mode, side-by-side runs, presentation mode and movies.
#include <QLabel>
#include <QProcess>
#include <QProgressDialog>
#include <QPushButton>
#include <QScopeGuard>
#include <QSlider>
#include <QStandardPaths>
#include <QTemporaryDir>

#include "editor/math_label.hpp"
#include "harness.hpp"
#include "rendering/figure_plot.hpp"
#include "shell/number_format.hpp"

namespace orthant::gui::test {

class PlaybackTest : public Harness {
  Q_OBJECT

  static Problem makeTextbookProblem(const std::string& method) {
    Problem problem = make_peak_problem(method);
    problem.settings.analysis = "off";
    problem.settings.rel = method == "vegas" ? 3e-3 : 1e-9;
    problem.settings.vegas_bins = 20;
    problem.settings.vegas_alpha = 1;
    return problem;
  }

  // Counts the lines that cross the dark background at `y`, between `min_x` and `max_x`.
  int countDrawnLines(const QString& name, double y, double min_x, double max_x) {
    const QImage image = view(name).image();
    const QPoint start = canvas(name).mapToPixel({min_x, y}).toPoint();
    // A line is bright in several rows, whereas a sample or a horizontal line is bright in few.
    const auto is_line = [&](int x) {
      return std::ranges::all_of(std::array{-5, 0, 5},
                                 [&](int offset) { return qGreen(image.pixel(x, start.y() + offset)) > 30; });
    };
    int line_count = 0;
    for (int x = start.x(); x < canvas(name).mapToPixel({max_x, y}).x(); ++x)
      line_count += is_line(x) && !is_line(x - 1) ? 1 : 0;
    return line_count;
  }

  QString labelText(const QString& name) { return findWidget<QLabel>(name)->text(); }
  static QStringList listFiles(const QTemporaryDir& directory) {
    return QDir(directory.path()).entryList(QDir::AllEntries | QDir::Hidden | QDir::NoDotAndDotDot);
  }

 private Q_SLOTS:
  void init() { openWindow(); }
  void cleanup() { window_.reset(); }

  void textbookRunStartsUniformAndEndsDensestAtPeak_data() {
    QTest::addColumn<QString>("name");
    QTest::addColumn<int>("initial_line_count");
    QTest::newRow("regions") << "regions" << 0;
    QTest::newRow("grid") << "grid" << 8;
  }
  void textbookRunStartsUniformAndEndsDensestAtPeak() {
    QFETCH(const QString, name);
    QFETCH(const int, initial_line_count);
    QVERIFY(loadProblem(makeTextbookProblem(name == "grid" ? "vegas" : "cubature"), name));
    QVERIFY(labelText("reason").contains("the analysis was off"));
    QVERIFY(countDrawnLines(name, 0.47, 0.11, 0.49) > countDrawnLines(name, 0.47, 0.56, 0.94));
    QImage previous_image = view(name).image();
    for (const int index : {3, 2, 1, 0}) {
      playback().seekToIndex(index);
      QVERIFY(waitUntilIdle());
      QVERIFY(std::exchange(previous_image, view(name).image()) != view(name).image());
    }
    QCOMPARE(countDrawnLines(name, 0.075, 0.07, 0.47), initial_line_count);
    QCOMPARE(countDrawnLines(name, 0.075, 0.53, 0.93), initial_line_count);
  }

  void gridLinesMoveBetweenFrames() {
    QVERIFY(loadProblem(makeTextbookProblem("vegas"), "grid"));
    std::vector<double> positions;  // Of the first line, while the second frame appears.
    for (int k = 0; k <= 50 && playback().index() != 2; ++k) {
      playback().seekToFraction(k / 100.0);
      QVERIFY(QTest::qWaitFor([this] { return !playback().isBuildingFrame(); }, kTimeoutMs));
      std::vector<double> line_positions;
      visit_grid_lines(playback().displayedFrame(),
                       [&](const std::vector<Point>& line, bool) { line_positions.push_back(line[0].x); });
      if (playback().index() == 1) positions.push_back(line_positions.at(0));
    }
    QVERIFY(positions.size() > 3 && std::ranges::is_sorted(positions));
    QVERIFY(positions.front() < positions[positions.size() / 2] && positions[positions.size() / 2] < positions.back());
  }

  void newRunPlaysFromFirstStepButSliderEditDoesNot() {
    playback().setAnimationEnabled(true);
    QList<bool> latest_flags;
    connect(&playback(), &Playback::frameChanged, &playback(),
            [&] { latest_flags << playback().displayedFrame().isLatest(); });
    bool has_shown_first_step = false;
    connect(&playback(), &Playback::positionChanged, &playback(),
            [&] { has_shown_first_step = has_shown_first_step || (playback().isMoving() && playback().index() == 0); });
    playback().setSpeed(2);
    QVERIFY(loadProblem(makeTextbookProblem("cubature")));
    QVERIFY(has_shown_first_step && latest_flags.back());
    latest_flags.clear();
    findWidget<QSlider>("slider of a")->setValue(10);
    QVERIFY(waitUntilIdle());
    QVERIFY(!latest_flags.isEmpty() && !latest_flags.contains(false));
    playback().disconnect(&playback());
  }

  void headlineAndConvergenceFollowRewoundStep() {
    QVERIFY(loadProblem(makeTextbookProblem("cubature")));
    const QString final_value = labelText("value");
    findWidget<QSlider>("history slider")->setValue(0);
    QVERIFY(waitUntilIdle());
    QVERIFY(labelText("status").contains("Step 1 of") && labelText("value") != final_value);
    QCOMPARE(view("convergence").findChild<FigurePlot*>()->cursorPosition(), result().history.front().evaluations);
    playback().setSpeed(2);
    triggerAction("Replay");
    QVERIFY(waitUntilIdle());
    QVERIFY(labelText("status").contains("Converged"));
    QCOMPARE(labelText("value"), final_value);
  }

  void sideBySideRunsAreComparedAtEqualWork() {
    QVERIFY(loadProblem(make_peak_problem("auto")));
    triggerAction("Textbook");
    triggerAction("One region a step, and batches");
    QVERIFY(waitUntilIdle());
    const Result& companion = window_->session().companionSnapshot()->result;
    QVERIFY(companion.problem.settings.split_fraction == 0.0 && !companion.problem.settings.uses_analysis());
    QVERIFY(std::abs(companion.value.value() - result().value.value()) <
            companion.error.value() + result().error.value());
    const std::uint64_t evaluation_count = window_->session().latestSnapshot()->frames.at(5).iteration.evaluations;
    playback().seekToEvaluations(evaluation_count);
    QVERIFY(waitUntilIdle());
    const DisplayedFrame& second = playback().displayedFrame(Track::kCompanion);
    QCOMPARE(second.recordedFrame()->iteration.evaluations, evaluation_count);
    QCOMPARE(second.visualization->cross_sections.size(), second.recordedFrame()->step);
    QVERIFY(view("regions").image().width() >= 2 * canvas("regions").width() - 1);
  }

  void messagesMoveNoViewAndWindowFitsSmallScreen() {
    window_->resize(1024, 720);
    Problem problem = make_peak_problem("cubature");
    QVERIFY(loadProblem(problem));
    const auto get_canvas_geometry = [&] {
      return QRect(canvas("regions").mapTo(window_.get(), QPoint()), canvas("regions").size());
    };
    const QRect geometry = get_canvas_geometry();
    problem.settings.max_evals = 3000;
    QVERIFY(loadProblem(problem) && findWidget<QLabel>("banner")->isVisible());
    QCOMPARE(get_canvas_geometry(), geometry);
    window_->exporter().writeResult("/dev/null/missing.json");
    typeIntegrand("x*unknown");
    QVERIFY(waitUntilIdle() && findWidget<QLabel>("notice")->isVisible() && findWidget<QLabel>("error")->isVisible());
    QCOMPARE(get_canvas_geometry(), geometry);
    triggerAction("Present");
    QVERIFY(waitUntilIdle() && !findWidget<FormulaEdit>("integrand")->isVisible());
    QVERIFY(canvas("regions").font().pointSizeF() > 1.4 * window_->font().pointSizeF());
    QCOMPARE(window_->size(), QSize(1024, 720));
  }

  void longExponentIsTypesetInFull() {
    window_->documents().load(DocumentManager::readProblem(":/resources/examples/diagonal-peaks.toml"), {});
    QVERIFY(findWidget<MathLabel>()->accessibleName().contains("0.7"));
  }

  void numbersHaveOneFormat() {
    QCOMPARE(format_estimate_text(4.1812, 0.0345).toString(), "4.181 ± 0.035");
    QCOMPARE(format_estimate_text(-1356950, 850).toString(), "(−1.35695 ± 0.00085)×10⁶");
    QCOMPARE(format_estimate_text(-1e-17, 1.2e-14).toString(), "(0.0 ± 1.2)×10⁻¹⁴");
    QCOMPARE(format_estimate_text(0, 1.2e-14).toString(), "(0 ± 1.2)×10⁻¹⁴");
    QCOMPARE(format_estimate_text(2, 0.0123, -1000 * M_LN10).toString(), "(2.000 ± 0.013)×10⁻¹⁰⁰⁰");
    QCOMPARE(format_number(-2.5e-7), "−2.5×10⁻⁷");
  }

  void movieHasThirtyFramesPerSecond() {
    if (QStandardPaths::findExecutable("ffprobe").isEmpty()) QSKIP("ffmpeg is not installed");
    const QTemporaryDir directory;
    QVERIFY(loadProblem(makeTextbookProblem("cubature")));
    for (const QString name : {"-a:%d.mp4", "b.gif"}) {
      window_->exporter().recordMovie(directory.filePath(name), view("regions"), 0.3);
      QVERIFY(waitUntilIdle());
      QProcess probe;
      probe.start("ffprobe", {"-count_frames", "-show_entries", "stream=nb_read_frames:format=duration",
                              directory.filePath(name)});
      QVERIFY(probe.waitForFinished(kTimeoutMs));
      const QByteArray output = probe.readAllStandardOutput();
      QVERIFY2(output.contains("nb_read_frames=9\n") && output.contains("duration=0.3"), output);
    }
    QCOMPARE(listFiles(directory).size(), 2);
  }

  void movieWithoutFfmpegWritesFramesAndNamesPackage() {
    const QTemporaryDir directory;
    QVERIFY(loadProblem(makeTextbookProblem("cubature")));
    const auto restore_path = qScopeGuard([path = qgetenv("PATH")] { qputenv("PATH", path); });
    qputenv("PATH", directory.path().toLocal8Bit());
    window_->exporter().recordMovie(directory.filePath("m.mp4"), view("regions"), 0.1);
    QVERIFY(waitUntilIdle());
    QCOMPARE(listFiles(directory), QStringList({"m-0001.png", "m-0002.png", "m-0003.png"}));
    QVERIFY(QImage(directory.filePath("m-0001.png")) != QImage(directory.filePath("m-0003.png")));
    QVERIFY(labelText("notice").contains("apt install ffmpeg"));
  }

  void cancelledOrFailedMovieLeavesNoFile() {
    const QTemporaryDir directory;
    QVERIFY(loadProblem(makeTextbookProblem("cubature")));
    for (const QString name : {"m.mp4", "m.png"}) {
      window_->exporter().recordMovie(directory.filePath(name), view("regions"), 60);
      QVERIFY(QTest::qWaitFor([&] { return !listFiles(directory).isEmpty(); }, kTimeoutMs));
      findWidget<QProgressDialog>()->findChild<QPushButton*>()->click();
      QVERIFY(waitUntilIdle());
      QVERIFY(listFiles(directory).isEmpty() && !findWidget<QLabel>("notice")->isVisible());
    }
    const QTemporaryDir program_directory;
    QVERIFY(QFile::link(QStandardPaths::findExecutable("false"), program_directory.filePath("ffmpeg")));
    const auto restore_path = qScopeGuard([path = qgetenv("PATH")] { qputenv("PATH", path); });
    qputenv("PATH", program_directory.path().toLocal8Bit());
    window_->exporter().recordMovie(directory.filePath("m.mp4"), view("regions"), 0.1);
    QVERIFY(waitUntilIdle());
    QVERIFY(listFiles(directory).isEmpty() && labelText("notice").contains("ffmpeg failed"));
  }
};

int run_playback_tests(const QStringList& arguments) {
  PlaybackTest test;
  return QTest::qExec(&test, arguments);
}

}  // namespace orthant::gui::test

#include "playback_test.moc"
