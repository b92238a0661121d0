#include "views/volume_view.hpp"

#include <QCheckBox>
#include <QComboBox>
#include <QHBoxLayout>
#include <QLabel>
#include <QSlider>

#include "rendering/hover_readout.hpp"
#include "views/axis_combo_box.hpp"

namespace orthant::gui {
namespace {

constexpr int kDefaultEnclosedPercent = 60;
constexpr int kCutSliderRange = 100;

}  // namespace

VolumeView::VolumeView(Session& session) : View(session) {
  if (!requireOpenGL()) return;
  canvas_ = new VolumeCanvas;
  connect(&session, &Session::selectionChanged, this, [this] { canvas_->setSelection(this->session().selection()); });
  addContent(canvas_);
  addContent(makeFieldControls(), 0);
  third_axis_combo_box_ = new QComboBox;
  third_axis_combo_box_->setToolTip(tr("The vertical axis"));
  addControl(third_axis_combo_box_);
  connect(third_axis_combo_box_, &QComboBox::activated, this, &VolumeView::invalidate);
  const std::array layer_check_boxes = {new QCheckBox(tr("Method")), new QCheckBox(tr("Integrand"))};
  layer_check_boxes[0]->setToolTip(tr("Show the method's regions or samples"));
  for (QCheckBox* check_box : layer_check_boxes) {
    check_box->setChecked(true);
    addControl(check_box);
    connect(check_box, &QCheckBox::toggled, this, [this, layer_check_boxes] {
      canvas_->setLayersVisible(layer_check_boxes[0]->isChecked(), layer_check_boxes[1]->isChecked());
    });
  }
}

QWidget* VolumeView::makeFieldControls() {
  field_controls_ = new QWidget;
  auto* row = new QHBoxLayout(field_controls_);
  row->setContentsMargins(2, 0, 2, 0);
  const auto add_slider = [&](const char* name, const QString& label, const QString& tooltip, int minimum, int maximum,
                              int value) {
    auto* slider = new QSlider(Qt::Horizontal);
    slider->setObjectName(name);
    slider->setAccessibleName(label);
    slider->setToolTip(tooltip);
    slider->setRange(minimum, maximum);
    slider->setValue(value);
    row->addWidget(new QLabel(label));
    row->addWidget(slider);
    return slider;
  };
  surface_slider_ = add_slider("isosurface", tr("Isosurface"), tr("The part of the integral that the surface encloses"),
                               0, 99, kDefaultEnclosedPercent);
  cut_slider_ = add_slider("cutting plane", tr("Cut"), tr("The height of the cutting plane"), -kCutSliderRange,
                           kCutSliderRange, kCutSliderRange);
  const auto apply_options = [this] {
    canvas_->setFieldOptions(surface_slider_->value(), static_cast<float>(cut_slider_->value()) / kCutSliderRange);
    updateCaption();
  };
  for (const QSlider* slider : {surface_slider_, cut_slider_})
    connect(slider, &QSlider::valueChanged, this, apply_options);
  apply_options();
  field_controls_->hide();
  return field_controls_;
}

void VolumeView::refresh() {
  if (canvas_ == nullptr) return;
  canvas_->setSelection(session().selection());
  const VisualizationData& visualization = *result().visualization;
  populate_axis_combo_box(*third_axis_combo_box_, visualization, true);
  third_axis_combo_box_->setVisible(third_axis_combo_box_->count() > 1);
  const int third_variable = third_axis_combo_box_->currentData().toInt();
  const std::tuple key(visualization.heat_map_id, third_variable, result().status != Status::kRunning);
  if (std::exchange(scene_key_, key) == key && scene_) return;
  canvas_->setPlaceholder(visualization.is_one_dimensional()
                              ? tr("One variable has no volume to show.\nThe Regions view has its curve.")
                              : tr("No method has run, so there is nothing to show."));
  const SnapshotPtr snapshot = session().latestSnapshot();
  scene_runner_.run([snapshot, third_variable] { return make_volume_scene(snapshot->result, third_variable); },
                    [this, job_id = snapshot->job_id](const std::shared_ptr<const VolumeScene>& scene) {
                      canvas_->setScene(scene_ = scene);
                      scene_job_id_ = job_id;
                      field_controls_->setVisible(scene && scene->field);
                      requested_visualization_ = overlay_visualization_ = nullptr;
                      canvas_->setOverlay(overlay_ = nullptr, {});
                      updateCaption();
                      if (displayedFrame().snapshot) showFrame();
                    });
}

void VolumeView::showFrame() {
  const DisplayedFrame& displayed = displayedFrame();
  if (!scene_ || displayed.snapshot->job_id != scene_job_id_) return;
  if (displayed.visualization == overlay_visualization_) canvas_->setOverlay(overlay_, displayed);
  if (std::exchange(requested_visualization_, displayed.visualization) == displayed.visualization) return;
  overlay_runner_.run(
      [scene = scene_, visualization = displayed.visualization] {
        return std::make_shared<const VolumeOverlay>(make_volume_overlay(*scene, *visualization));
      },
      [this, scene = scene_, requested = displayed](const std::shared_ptr<const VolumeOverlay>& overlay) {
        if (scene != scene_) return;
        overlay_visualization_ = requested.visualization;
        canvas_->setOverlay(overlay_ = overlay,
                            displayedFrame().visualization == requested.visualization ? displayedFrame() : requested);
        updateCaption();
      });
}

void VolumeView::updateCaption() {
  if (!scene_) return setCaption({});
  QStringList sentences;
  if (!scene_->field)
    sentences << (scene_->variables[2] < 0 ? tr("The height is the integrand.")
                                           : tr("Dots show the projected density of |f|."));
  if (scene_->field && result().visualization->variable_names.size() > 3)
    sentences << tr("The other variables are fixed.");
  if (scene_->field && surface_slider_->value() > 0)
    sentences << tr("The surface encloses %1% of the integral of |f| here.").arg(surface_slider_->value());
  if (const Axis& axis = scene_->axes[2]; scene_->field && cut_slider_->value() < kCutSliderRange)
    sentences << tr("Cut at %1.")
                     .arg(format_coordinate(
                              axis.label,
                              std::lerp(axis.low, axis.high, 0.5 + 0.5 * cut_slider_->value() / kCutSliderRange), 3)
                              .toHtmlEscaped());
  if (overlay_ && !overlay_->samples.empty() && (scene_->field || scene_->variables[2] < 0))
    sentences << tr("Dots are samples.");
  if (overlay_ && !overlay_->boxes.empty())
    sentences << (overlay_->has_all_regions
                      ? tr("Boxes are regions.")
                      : tr("Boxes are the %1 regions of largest error.").arg(overlay_->boxes.size()));
  setCaption(sentences.join(' ') + tr(" Drag to rotate."));
}

}  // namespace orthant::gui
