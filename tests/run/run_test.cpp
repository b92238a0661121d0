#include "run/run.hpp"

#include <condition_variable>
#include <mutex>

#include "core/cancellation.hpp"
#include "orthant/orthant.hpp"
#include "support/catch.hpp"
#include "support/suite.hpp"
#include "visualization/run_visualizer.hpp"

using namespace orthant;

namespace {

Result run_to_completion(Run& run) {
  while (run.is_running()) run.advance();
  return run.get_result();
}

class SnapshotReceiver {
 public:
  Job::Listener make_listener() {
    return [this](std::shared_ptr<const Snapshot> snapshot) {
      const std::scoped_lock lock(mutex_);
      latest_snapshot_ = std::move(snapshot);
      snapshot_available_.notify_all();
    };
  }

  template <class Condition>
  std::shared_ptr<const Snapshot> wait_until(const Condition& condition) {
    std::unique_lock lock(mutex_);
    snapshot_available_.wait(lock, [&] { return latest_snapshot_ && condition(*latest_snapshot_); });
    return std::exchange(latest_snapshot_, nullptr);
  }
  std::shared_ptr<const Snapshot> wait_for_stop() {
    return wait_until([](const Snapshot& snapshot) { return snapshot.result.status != Status::kRunning; });
  }

 private:
  std::mutex mutex_;
  std::condition_variable snapshot_available_;
  std::shared_ptr<const Snapshot> latest_snapshot_;
};

}  // namespace

TEST_CASE("max_evals is respected, and the error estimate covers the true value", "[run]") {
  test::ReferenceIntegral reference = test::make_random_integral(9, 4, 1);
  reference.problem.settings = {.method = GENERATE("auto", "cubature", "vegas", "qmc"),
                                .backend = "cpu",
                                .rel = 1e-12,
                                .max_evals = GENERATE(5'000U, 1'000'000U)};
  const Result result = integrate(reference.problem);
  CAPTURE(reference.problem.settings.method, reference.problem.settings.max_evals);
  CHECK(result.status == Status::kEvaluationLimit);
  CHECK(result.evaluations <= reference.problem.settings.max_evals);
  CHECK(test::get_absolute_error(reference, result) <= result.error.value());
}

TEST_CASE("a cancelled and resumed run is bitwise identical to an uninterrupted run", "[run]") {
  test::ReferenceIntegral reference = test::make_random_integral(10, 3, 1);
  reference.problem.settings = {.method = GENERATE("auto", "cubature", "vegas", "qmc"), .backend = "cpu", .rel = 1e-5};
  Run interrupted_run(reference.problem);
  while (interrupted_run.is_running()) {
    interrupted_run.advance();
    if (!interrupted_run.is_running()) break;
    interrupted_run.cancel();
    RunVisualizer().visualize(interrupted_run, {});
    interrupted_run.resume(reference.problem.settings);
  }
  CHECK(interrupted_run.get_result().value.value() == integrate(reference.problem).value.value());
}

TEST_CASE("resuming with a tighter tolerance reuses the completed work", "[run]") {
  test::ReferenceIntegral reference = test::make_random_integral(1, 2, 1);
  Settings& settings = reference.problem.settings;
  settings = {.method = GENERATE("cubature", "vegas", "qmc"), .backend = "cpu", .rel = 1e-2};
  Run run(reference.problem);
  const Result loose_result = run_to_completion(run);
  settings.rel = loose_result.error.value() / reference.value / 30;
  run.resume(settings);
  const Result tight_result = run_to_completion(run);
  CHECK(test::classify_result(reference, tight_result) == test::Outcome::kSolved);
  CHECK(tight_result.history.front().value == loose_result.history.front().value);
  CHECK(tight_result.history.size() > loose_result.history.size());
}

TEST_CASE("without a tolerance, a slowly converging run falls back to 1e-3 and warns", "[run]") {
  Problem problem = test::make_random_integral(9, 7, 1).problem;
  problem.settings.structure = "off";
  const Result result = integrate(problem);
  CHECK(result.status == Status::kConverged);
  CHECK_THAT(result.warnings.at(0), ORTHANT_CONTAINS("fell back to 1e-3"));
}

TEST_CASE("a job publishes snapshots, stops, resumes, and reports invalid input", "[run]") {
  test::ReferenceIntegral reference = test::make_random_integral(9, 3, 1);
  reference.problem.settings.rel = 1e-13;
  SnapshotReceiver receiver;
  Job job(reference.problem, receiver.make_listener(), {.slice_spec = SliceSpec{}});
  CHECK(receiver.wait_until([](const Snapshot& snapshot) { return snapshot.result.value.has_value(); })
            ->result.visualization != nullptr);
  job.stop();
  const Result stopped = receiver.wait_for_stop()->result;
  CHECK(stopped.status == Status::kCancelled);
  CHECK(test::get_absolute_error(reference, stopped) <= stopped.error.value());
  job.resume({.rel = 1e-3});
  CHECK(receiver.wait_for_stop()->result.status == Status::kConverged);

  const Job invalid_job({"2x", {"x=0:1"}}, receiver.make_listener(), {});
  CHECK(invalid_job.get_id() > job.get_id());
  CHECK(receiver.wait_for_stop()->input_error.value().get_source_range().offset == 1);
}

TEST_CASE("regions are smallest at the peak and tile the domain", "[run]") {
  Run run({"exp(-4000*((x-3.3)^2+(y+0.4)^2))", {"x=3:4", "y=-1:1"}, {}, {}, {.method = "cubature", .backend = "cpu"}});
  run_to_completion(run);
  const VisualizationData visualization = *RunVisualizer().visualize(run, {});
  const auto compute_area = [](const RegionCrossSection& region) {
    return (region.bounds.high.x - region.bounds.low.x) * (region.bounds.high.y - region.bounds.low.y);
  };
  const Bounds2D smallest_bounds = std::ranges::min(visualization.cross_sections, {}, compute_area).bounds;
  CHECK(std::hypot(smallest_bounds.low.x - 3.3, smallest_bounds.low.y + 0.4) < 0.15);
  double total_area = 0;
  for (const RegionCrossSection& region : visualization.cross_sections) total_area += compute_area(region);
  CHECK_THAT(total_area, WithinRel(2, 1e-6));
}

TEST_CASE("the VEGAS grid is densest at the peak", "[run]") {
  Run run({"1/(0.01+(x-0.3)^2)", {"x=0:1", "y=0:1"}, {}, {}, {.method = "vegas", .backend = "cpu"}});
  run_to_completion(run);
  const VisualizationData visualization = *RunVisualizer().visualize(run, {});
  const auto is_near_peak = [](const std::vector<Point>& line) {
    return line.front().x == line.back().x && std::abs(line.front().x - 0.3) < 0.1;
  };
  CHECK(std::ranges::count_if(visualization.grid_lines, is_near_peak) +
            std::ranges::count_if(visualization.stratum_boundaries, is_near_peak) >
        15);  // The total is 31 lines; a uniform grid has 6 near the peak.
}

TEST_CASE("a weighted sample of the regions estimates their count and their integral", "[run]") {
  Run run({"sin(9*x*y)+cos(7*z*w+x)<0.3",
           {"x=0:1", "y=0:1", "z=0:1", "w=0:1"},
           {},
           {},
           {.method = "cubature", .backend = "cpu", .rel = 1e-9, .max_evals = 5'000'000}});
  run_to_completion(run);
  Result result = run.get_result();
  result.visualization = RunVisualizer().visualize(run, {}, 3000);
  const std::vector<Region> sample = result.visualization->get_regions();
  CHECK(sample.size() < 3300);
  double estimated_region_count = 0;
  double estimated_integral = 0;
  for (const Region& region : sample) {
    estimated_region_count += region.sampling_weight;
    estimated_integral += region.sampling_weight * region.value;
  }
  CHECK(result.regions > 20'000);
  CHECK_THAT(estimated_region_count, WithinRel(static_cast<double>(result.regions), 0.1));
  CHECK_THAT(estimated_integral, WithinRel(result.value.value(), 0.1));
}

TEST_CASE("an interrupted analysis restarts and gives a bitwise identical result", "[run]") {
  Problem problem = test::make_random_integral(1, 3, 1).problem;
  problem.settings = {.backend = "cpu", .rel = 1e-4};
  Run run(problem);
  {
    const CancellationScope expired_deadline({}, -1);
    run.advance();
  }
  CHECK(run.get_result().scout_evaluations == 0);
  CHECK(run_to_completion(run).value.value() == integrate(problem).value.value());
}
