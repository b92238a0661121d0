// Tests the Simulations workspace and the spectrum view.
#include <QLabel>
#include <QLineEdit>
#include <QSlider>
#include <QTableWidget>
#include <QTemporaryDir>

#include "harness.hpp"
#include "rendering/figure_plot.hpp"
#include "rendering/volume_canvas.hpp"
#include "simulations/simulation_viewport.hpp"
#include "simulations/workspace.hpp"

namespace orthant::gui::test {

class SimulationsTest : public Harness {
  Q_OBJECT

  Workspace& workspace() { return *findWidget<Workspace>(); }
  const SimulationResult& displayedResult() { return workspace().latestSnapshot()->result.value(); }
  bool waitUntilWorkspaceIdle() {
    return QTest::qWaitFor([this] { return workspace().isIdle(); }, kTimeoutMs);
  }
  bool waitForStep(std::uint64_t step) {
    return QTest::qWaitFor(
        [&] {
          return workspace().latestSnapshot() != nullptr && workspace().latestSnapshot()->result &&
                 displayedResult().completed_step_count >= step;
        },
        kTimeoutMs);
  }
  void triggerWorkspaceAction(const QString& name) { workspace().findChild<QAction*>(name)->trigger(); }

 private Q_SLOTS:
  void init() {
    openWindow();
    triggerAction("figure-eight");
  }
  void cleanup() { window_.reset(); }

  void playsPausesAndSteps() {
    workspace().open({"nbody", "figure-eight", {{"steps", "1e7"}}, "cpu"});
    QVERIFY(waitForStep(1));
    triggerWorkspaceAction("Play");
    QVERIFY(waitUntilWorkspaceIdle());
    const std::uint64_t paused_step = displayedResult().completed_step_count;
    triggerWorkspaceAction("Step");
    QVERIFY(waitForStep(paused_step + 1) && waitUntilWorkspaceIdle());
    QCOMPARE(displayedResult().completed_step_count, paused_step + 1);
    triggerWorkspaceAction("Play");
    QVERIFY(waitForStep(paused_step + 2));
  }

  void rendersTypedDensityFormula() {
    workspace().open({"guiding-center", "", {{"time", "0.2"}}, "cpu"}, true);
    QVERIFY(waitUntilWorkspaceIdle());
    const std::uint64_t previous_job = workspace().latestSnapshot()->job_id;
    workspace().findChild<FormulaEdit*>("density")->setPlainText("0.1*exp(-(x - 3)^2 - 4*(y - 5)^2)");
    QVERIFY(QTest::qWaitFor(
        [&] { return workspace().isIdle() && workspace().latestSnapshot()->job_id != previous_job; }, kTimeoutMs));
    // The density maximum is at the upper left, so the pixels at the yellow end of the colour map must be there.
    const QImage image = workspace().findChild<SimulationViewport*>()->image();
    QPointF position_sum;
    int pixel_count = 0;
    for (int y = 0; y < image.height(); ++y) {
      for (int x = 0; x < image.width() * 2 / 3; ++x) {
        if (const QColor color = image.pixelColor(x, y); color.red() > 200 && color.blue() < 60)
          position_sum += QPointF(x, y), ++pixel_count;
      }
    }
    QVERIFY(pixel_count > 20);
    QVERIFY(position_sum.x() / pixel_count < 0.4 * image.width() &&
            position_sum.y() / pixel_count < 0.45 * image.height());
    QVERIFY(!workspace().findChild<QTableWidget*>()->findItems("initial enstrophy", Qt::MatchExactly).isEmpty());
  }

  void slicesThreeDimensionalField() {
    workspace().open({"guiding-center", "translation-3d", {{"time", "0"}}, "cpu"}, true);
    QVERIFY(waitUntilWorkspaceIdle());
    workspace().findChild<QSlider*>("slice position")->setValue(64);
    QVERIFY(QTest::qWaitFor([this] { return displayedResult().field->title == "z = 1.571"; }, kTimeoutMs));
    QVERIFY(std::abs(displayedResult().field->raster->scale.get_axis().high - 3) < 1e-9);
  }

  void sliderChangesCrossSectionDuringRun() {
    workspace().open({"cascade", "riemann", {{"particles", "20000"}, {"sigma", "0"}, {"time", "1000"}}, "cpu"});
    QVERIFY(waitForStep(1));
    QCOMPARE(displayedResult().measured.at("collisions_per_particle"), 0);
    const std::uint64_t job_id = workspace().latestSnapshot()->job_id;
    workspace().findChild<QSlider*>("slider of sigma")->setValue(50);
    QVERIFY(
        QTest::qWaitFor([this] { return displayedResult().measured.at("collisions_per_particle") > 0; }, kTimeoutMs));
    QCOMPARE(workspace().latestSnapshot()->job_id, job_id);
    QCOMPARE(displayedResult().scenario.settings.at("sigma"), "10");
    QVERIFY(workspace().findChild<VolumeCanvas*>()->scene()->density.points.size() > 5000);
  }

  void savedScenarioReopensAndFieldsHaveUnits() {
    const QTemporaryDir directory;
    workspace().open({"cascade", "riemann", {{"particles", "5000"}, {"time", "0.1"}}, "cpu", ~0ULL}, true);
    QCOMPARE(workspace().findChild<QLineEdit*>("t_left")->accessibleName(), "Left temperature (GeV)");
    workspace().saveFile(directory.filePath("s.toml"));
    workspace().open({"nbody", "kepler"});
    workspace().openFile(directory.filePath("s.toml"), true);
    QVERIFY(waitUntilWorkspaceIdle());
    QCOMPARE(displayedResult().scenario.settings.at("particles"), "5000");
    QCOMPARE(displayedResult().scenario.seed, ~0ULL);
    for (const char* text :
         {"integrand = 'x'", "system = 'nbody'\nformat = 2", "system = 'nbody'\n[settings]\nk = 1", "system = ["}) {
      write_file(directory.filePath("s.toml").toStdString(), text);
      QVERIFY_THROWS_EXCEPTION(InputError, workspace().openFile(directory.filePath("s.toml")));
    }
  }

  void rewindsAndRecordsFrames() {
    const QTemporaryDir directory;
    workspace().open({"nbody", "kepler", {}, "cpu"}, true);
    QVERIFY(waitUntilWorkspaceIdle());
    const QImage final_image = workspace().findChild<SimulationViewport*>()->image();
    workspace().findChild<QSlider*>("time slider")->setValue(0);
    QVERIFY(waitUntilWorkspaceIdle());
    QVERIFY(workspace().findChild<QLabel*>("headline")->text().contains("t = 0<"));
    QVERIFY(workspace().findChild<SimulationViewport*>()->image() != final_image);
    workspace().recordMovie(directory.filePath("f.png"), 0.1);
    QVERIFY(waitUntilWorkspaceIdle());
    QCOMPARE(QDir(directory.path()).entryList({"f-*.png"}).size(), 3);
    QVERIFY(QImage(directory.filePath("f-0001.png")) != QImage(directory.filePath("f-0002.png")));
  }

  void reportsInvalidSetting() {
    workspace().open({"guiding-center", "", {{"density", "log(x)"}}, "cpu"});
    QVERIFY(waitUntilWorkspaceIdle());
    QVERIFY(workspace().findChild<QLabel*>("simulation notice")->text().contains("not finite at x = 0"));
  }

  void exportsEveryFormat() {
    workspace().open({"cascade", "riemann", {{"particles", "5000"}, {"time", "0.1"}}, "cpu"}, true);
    QVERIFY(waitUntilWorkspaceIdle());
    const QTemporaryDir directory;
    using enum Workspace::ExportKind;
    for (const auto& [export_kind, name, expected_fragment] : {std::tuple(kResult, "a.json", "plateau_pressure"),
                                                               {kResult, "a.html", "<svg"},
                                                               {kSeries, "b.csv", "\"energy\""},
                                                               {kProfile, "c.csv", "\"velocity\""},
                                                               {kState, "d.csv", "\"px\""},
                                                               {kImage, "e.png", "PNG"},
                                                               {kPlots, "f.svg", "ideal fluid"}}) {
      workspace().exportFile(export_kind, directory.filePath(name));
      QVERIFY(waitUntilWorkspaceIdle());
      QFile file(directory.filePath(name));
      QVERIFY2(file.open(QIODevice::ReadOnly) && file.readAll().contains(expected_fragment), name);
    }
  }

  void spectrumPeaksAtSignalFrequency() {
    workspace().close();
    QVERIFY(loadProblem({"2 + cos(2*pi*7*x)*y", {"x = 0:1", "y = 0:1"}, {}, {}, {.backend = "cpu"}}, "spectrum"));
    const std::vector<Point> amplitudes =
        view("spectrum").figureFactory()().rows.at(1).panels.at(0).series.at(0).paths.at(0);
    const Point peak = std::ranges::max(amplitudes, {}, &Point::y);
    QCOMPARE(peak.x, 7);
    QVERIFY(std::abs(peak.y - 0.25) < 1e-6);
  }
};

int run_simulation_tests(const QStringList& arguments) {
  SimulationsTest test;
  return QTest::qExec(&test, arguments);
}

}  // namespace orthant::gui::test

#include "simulations_test.moc"
