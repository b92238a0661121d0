#include "rendering/curve_shapes.hpp"

#include <algorithm>

#include "shell/theme.hpp"

namespace orthant::gui {
namespace {

constexpr QRgb kNegativeAreaColor = 0xe8812f;
constexpr QRgb kNodeColor = 0xffe8571c;

// Returns 0 outside the paths of `curve`.
double interpolate_curve(const Curve& curve, double x) {
  for (const std::vector<Point>& path : curve.line.paths) {
    const auto next = std::ranges::lower_bound(path, x, {}, &Point::x);
    if (next == path.end() || path.size() < 2) continue;
    if (next != path.begin()) return std::lerp(next[-1].y, next->y, (x - next[-1].x) / (next->x - next[-1].x));
    if (path[0].x - x < path[1].x - path[0].x) return next->y;
  }
  return 0;
}

class CurveShapeBuilder {
 public:
  CurveShapeBuilder(const SliceDrawing& drawing, const Curve& curve, const QPalette& palette)
      : drawing_(drawing),
        visualization_(*drawing.displayed.visualization),
        curve_(curve),
        curve_color_(adjust_series_color(curve.line.color, palette).rgba()),
        text_color_(palette.color(QPalette::Active, QPalette::Text).rgba()) {}

  std::vector<Shapes> build(std::span<const Point> selected_nodes) {
    addAreaAndCurve();
    if (drawing_.overlay == Overlay::kRegions) addIntervals();
    if (shows_points(drawing_.overlay, visualization_)) addGridAndSamples();
    for (const Point node : selected_nodes) addNode(node.x);
    return {std::move(background_), std::move(foreground_)};
  }

 private:
  [[nodiscard]] QVector3D toClip(double x, double y) const { return to_clip_coordinates(drawing_.frame, {x, y}); }
  [[nodiscard]] QVector3D toClipOnCurve(double x) const { return toClip(x, interpolate_curve(curve_, x)); }

  void addAreaAndCurve() {
    const bool has_region_colors = drawing_.region_colors != nullptr;
    std::vector<std::pair<double, QRgb>> interval_colors;  // By upper end.
    for (std::size_t k = 0; has_region_colors && k < visualization_.cross_sections.size(); ++k)
      interval_colors.emplace_back(visualization_.cross_sections[k].bounds.high.x, drawing_.region_colors->colors[k]);
    std::ranges::sort(interval_colors);
    for (const std::vector<Point>& path : curve_.line.paths) {
      for (std::size_t k = 1; k < path.size(); ++k) {
        const auto [a, b] = std::pair(path[k - 1], path[k]);
        const auto interval = std::ranges::lower_bound(interval_colors, std::pair<double, QRgb>(a.x, 0));
        const QRgb color = interval != interval_colors.end()
                               ? interval->second
                               : apply_opacity(a.y + b.y < 0 ? kNegativeAreaColor : curve_color_, 75);
        background_.addQuad(toClip(a.x, 0), toClip(b.x, 0), toClip(b.x, b.y), toClip(a.x, a.y), color);
        foreground_.addLine(toClip(a.x, a.y), toClip(b.x, b.y), curve_color_);
      }
    }
    background_.addLine(toClip(drawing_.frame.x.low, 0), toClip(drawing_.frame.x.high, 0),
                        apply_opacity(text_color_, 120));
  }

  // A boundary is strong under the curve, and faint above it, where it would otherwise not show in a tail.
  void addBoundary(double x, double opacity) {
    background_.addLine(toClip(x, drawing_.frame.y.low), toClip(x, drawing_.frame.y.high),
                        apply_opacity(text_color_, static_cast<unsigned>(0.4 * opacity)));
    background_.addLine(toClip(x, 0), toClipOnCurve(x), apply_opacity(text_color_, static_cast<unsigned>(opacity)));
  }

  void addIntervals() {
    const Frame& frame = drawing_.frame;
    for (const RegionCrossSection& interval : visualization_.cross_sections) {
      const auto [low, high] = std::pair(interval.bounds.low.x, interval.bounds.high.x);
      if (high < frame.x.low || low > frame.x.high) continue;
      addBoundary(low, std::clamp(40 * (high - low) / (frame.x.high - frame.x.low) * frame.area.width(), 25.0, 150.0));
      if (const double highlight = drawing_.displayed.computeHighlight(interval.creation_step); highlight > 0)
        background_.addQuad(toClip(low, frame.y.low), toClip(high, frame.y.low), toClip(high, frame.y.high),
                            toClip(low, frame.y.high),
                            apply_opacity(kHighlightColor, static_cast<unsigned>(110 * highlight * highlight)));
    }
  }

  // The samples form a rug plot, whose y is a fraction of the plot's height.
  void addGridAndSamples() {
    visit_grid_lines(drawing_.displayed, [&](const std::vector<Point>& line, bool is_major) {
      addBoundary(line[0].x, is_major ? 130 : 90);
    });
    for (std::size_t k = 0; k < visualization_.samples.size(); ++k) {
      const auto [x, height_fraction] = visualization_.samples[k];
      if (is_sample_visible(drawing_.displayed, 7 * k))
        background_.points.push_back(
            {toClip(x, std::lerp(drawing_.frame.y.low, drawing_.frame.y.high, height_fraction)), kSampleColor});
    }
  }

  void addNode(double x) {
    background_.addLine(toClip(x, 0), toClipOnCurve(x), apply_opacity(kNodeColor, 150));
    foreground_.points.push_back({toClipOnCurve(x), kNodeColor});
  }

  const SliceDrawing& drawing_;
  const VisualizationData& visualization_;
  const Curve& curve_;
  QRgb curve_color_;
  QRgb text_color_;
  Shapes background_;
  Shapes foreground_{.line_width = 2, .point_size = 6};
};

}  // namespace

std::vector<Shapes> make_curve_shapes(const SliceDrawing& drawing, const Curve& curve,
                                      std::span<const Point> selected_nodes, const QPalette& palette) {
  return CurveShapeBuilder(drawing, curve, palette).build(selected_nodes);
}

}  // namespace orthant::gui
