#include "simulations/simulation_viewport.hpp"

#include <QComboBox>
#include <QLabel>
#include <QSlider>
#include <QStackedWidget>
#include <QVBoxLayout>
#include <algorithm>

#include "rendering/hover_readout.hpp"
#include "rendering/plot_frame.hpp"
#include "rendering/volume_canvas.hpp"

namespace orthant::gui {

class FieldCanvas : public GlCanvas {
 public:
  FieldCanvas() {
    new HoverReadout(this, [this](QPointF pixel) {
      const Point point = frame().mapFromPixel(pixel);
      return frame().area.contains(pixel)
                 ? format_coordinate(panel_.x.label, point.x) + '\n' + format_coordinate(panel_.y.label, point.y)
                 : QString();
    });
  }

  void setPanel(const Panel& panel) {
    panel_ = {panel.title, panel.x, panel.y};
    scale_ = panel.raster->scale;
    setImage(to_image(*panel.raster));
    update();
  }

 protected:
  void paintScene(QPainter& painter) override {
    const double line_height = fontMetrics().height();
    const QRectF area = frame().area;
    drawImage(painter, area, {-1, -1, 2, 2});
    paint_axes(painter, {area, panel_.x, panel_.y});
    paint_color_bar(painter, area, scale_);
    paint_text(painter, {area.center().x(), area.top() - 0.8 * line_height}, Qt::AlignHCenter, panel_.title);
  }

 private:
  // Preserves the field's aspect ratio, up to kMaxAspectRatio.
  [[nodiscard]] Frame frame() const {
    constexpr double kMaxAspectRatio = 3;
    const QRectF available_area = QRectF(rect())
                                      .marginsRemoved(compute_frame_margins(QFontMetricsF(font()), true))
                                      .adjusted(0, fontMetrics().height(), 0, 0);
    const double aspect_ratio = std::clamp((panel_.x.high - panel_.x.low) / (panel_.y.high - panel_.y.low),
                                           1 / kMaxAspectRatio, kMaxAspectRatio);
    return {fit_aspect_ratio(available_area, aspect_ratio), panel_.x, panel_.y};
  }

  Panel panel_;
  ColorScale scale_;
};

namespace {

std::shared_ptr<const VolumeScene> make_particle_scene(const Particles& particles) {
  // The colour scale ends at the 99th percentile, since a few outliers would make all other particles dark.
  std::vector<double> partitioned_values = particles.values;
  const auto percentile_99 =
      partitioned_values.begin() + static_cast<std::ptrdiff_t>(partitioned_values.size() * 99 / 100);
  std::ranges::nth_element(partitioned_values, percentile_99);
  const auto scene = std::make_shared<VolumeScene>();
  scene->axes = particles.axes;
  scene->scale.emplace(ColorScale::Colormap::kViridis, std::array{0.0, *percentile_99}, false, particles.value_name);
  for (std::size_t k = 0; k < particles.values.size(); ++k) {
    QVector3D point;
    for (int axis_index = 0; axis_index < 3; ++axis_index)
      point[axis_index] = to_cube_coordinate(particles.axes[axis_index], particles.positions[k][axis_index]);
    if (is_in_cube(point) && k + particles.highlighted_count >= particles.values.size()) scene->peaks.push_back(point);
    if (is_in_cube(point)) scene->density.points.push_back({point, scene->scale->get_color(particles.values[k])});
  }
  return scene;
}

}  // namespace

SimulationViewport::SimulationViewport()
    : pages_(new QStackedWidget),
      slice_controls_(new QWidget),
      axis_combo_box_(new QComboBox),
      position_slider_(new QSlider(Qt::Horizontal)) {
  auto* placeholder = new QLabel(
      GlCanvas::isAvailable() ? QString() : tr("This view needs OpenGL 3.3, which is not available on this machine."));
  placeholder->setWordWrap(true);
  placeholder->setAlignment(Qt::AlignCenter);
  pages_->addWidget(placeholder);
  if (GlCanvas::isAvailable()) {
    pages_->addWidget(field_canvas_ = new FieldCanvas);
    pages_->addWidget(particle_canvas_ = new VolumeCanvas);
    field_canvas_->setAccessibleName(tr("The density"));
    particle_canvas_->setAccessibleName(tr("The particles"));
  }
  axis_combo_box_->setObjectName("slice axis");
  axis_combo_box_->addItems({tr("Slice across x"), tr("Slice across y"), tr("Slice across z")});
  axis_combo_box_->setCurrentIndex(2);
  position_slider_->setObjectName("slice position");
  position_slider_->setRange(0, 255);
  auto* row = new QHBoxLayout(slice_controls_);
  row->setContentsMargins({});
  row->addWidget(axis_combo_box_);
  row->addWidget(position_slider_, 1);
  slice_controls_->hide();
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins({});
  column->addWidget(pages_, 1);
  column->addWidget(slice_controls_);
  connect(axis_combo_box_, &QComboBox::currentIndexChanged, this, &SimulationViewport::sliceMoved);
  connect(position_slider_, &QSlider::valueChanged, this, &SimulationViewport::sliceMoved);
}

void SimulationViewport::showResult(const SimulationResult& result) {
  slice_controls_->setVisible(result.is_field_3d);
  if (field_canvas_ == nullptr) return;
  if (result.field) field_canvas_->setPanel(*result.field);
  if (result.particles) particle_canvas_->setScene(make_particle_scene(*result.particles));
  pages_->setCurrentWidget(result.field ? static_cast<QWidget*>(field_canvas_) : particle_canvas_);
}

FieldSlice SimulationViewport::slice() const {
  return {axis_combo_box_->currentIndex(), position_slider_->value() / (position_slider_->maximum() + 1.0)};
}

QImage SimulationViewport::image() const {
  auto* canvas = qobject_cast<GlCanvas*>(pages_->currentWidget());
  return canvas == nullptr ? QImage() : canvas->grabFramebuffer();
}

}  // namespace orthant::gui
