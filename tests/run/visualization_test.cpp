// What a visualization draws: grids under a mixture, samples near a slice, and the markers of peaks.
#include <algorithm>
#include <cmath>

#include "orthant/orthant.hpp"
#include "support/catch.hpp"

using namespace orthant;

TEST_CASE("under a mixture, the grid and the samples are those of the peak in the slice", "[run][visualization]") {
  const double z = GENERATE(0.3, 0.7);
  const Problem problem{"exp(-200*((x-0.3)^2+(y-0.3)^2+(z-0.3)^2))+exp(-200*((x-0.7)^2+(y-0.7)^2+(z-0.7)^2))",
                        {"x=0:1", "y=0:1", "z=0:1"},
                        {},
                        {},
                        {.method = "vegas", .backend = "cpu", .rel = 1e-3}};
  const Result result = integrate(problem, nullptr, SliceSpec{.position = {0.5, 0.5, z}});
  const VisualizationData& visualization = *result.visualization;
  REQUIRE_THAT(visualization.slice_point[2], WithinAbs(z, 1e-9));
  const auto is_near_peak = [z](Point point) { return std::hypot(point.x - z, point.y - z) < 0.28; };
  CHECK(visualization.samples.size() > 100);
  CHECK(std::ranges::count_if(visualization.samples, is_near_peak) >
        0.98 * static_cast<double>(visualization.samples.size()));
  std::size_t line_count = 0;
  for (const auto* lines : {&visualization.grid_lines, &visualization.stratum_boundaries})
    line_count += std::ranges::count_if(
        *lines, [&](const auto& line) { return !line.empty() && is_near_peak(line[line.size() / 2]); });
  CHECK(line_count > 20);
  REQUIRE(visualization.annotations.size() == 1);
  CHECK(is_near_peak(visualization.annotations[0].path[0]));
}

TEST_CASE("a peak is marked at the maximum of the integrand, not of its transform", "[run][visualization]") {
  const VisualizationData curve = make_preview({"x^3/(exp(x)-1)", {"x=0:inf"}});
  const Point marker = std::ranges::find(curve.annotations, Annotation::Kind::kMode, &Annotation::kind)->path.at(0);
  CHECK_THAT(marker.x, WithinAbs(2.821439, 1e-3));
  const VisualizationData plane = make_preview({"x^2*exp(-x)*y^4*exp(-y)", {"x=0:inf", "y=0:inf"}});
  CHECK_THAT(plane.modes.at(0)[0], WithinAbs(2, 1e-2));
  CHECK_THAT(plane.modes.at(0)[1], WithinAbs(4, 1e-2));
}

TEST_CASE("a volume holds the integrand at its cell centres", "[run][visualization]") {
  const VolumeGrid grid = make_preview({"x+10*y+100*z", {"x=0:1", "y=0:1", "z=0:1"}, {}, {}, {.analysis = "off"}})
                              .evaluate_volume({2, 0, 1}, {Range{0, 1}, Range{0, 1}, Range{0, 1}}, 2);
  CHECK(grid.values == std::vector{27.75, 77.75, 28.25, 78.25, 32.75, 82.75, 33.25, 83.25});
}
