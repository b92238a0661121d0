#include "views/spectrum_view.hpp"

#include <QComboBox>
#include <QSlider>

namespace orthant::gui {

SpectrumView::SpectrumView(Session& session)
    : PlotView(session), axis_combo_box_(new QComboBox), position_slider_(new QSlider(Qt::Horizontal)) {
  addContent(plot());
  axis_combo_box_->setObjectName("spectrum axis");
  axis_combo_box_->addItems({"", ""});
  axis_combo_box_->setSizeAdjustPolicy(QComboBox::AdjustToContents);
  position_slider_->setObjectName("spectrum position");
  position_slider_->setToolTip(tr("The position of the line on the plane's other axis"));
  position_slider_->setRange(0, 200);
  position_slider_->setValue(100);
  position_slider_->setFixedWidth(8 * fontMetrics().height());
  addControl(axis_combo_box_);
  addControl(position_slider_);
  connect(axis_combo_box_, &QComboBox::currentIndexChanged, this, &SpectrumView::invalidate);
  connect(position_slider_, &QSlider::valueChanged, this, &SpectrumView::invalidate);
}

void SpectrumView::refresh() {
  const VisualizationData& visualization = *result().visualization;
  for (const int plane_axis : {0, 1}) {
    if (!visualization.is_one_dimensional())
      axis_combo_box_->setItemText(
          plane_axis,
          tr("Along %1")
              .arg(QString::fromStdString(visualization.get_axis_name(visualization.slice_spec.axes[plane_axis]))));
  }
  axis_combo_box_->setHidden(visualization.is_one_dimensional());
  position_slider_->setHidden(visualization.is_one_dimensional());
  const int plane_axis = visualization.is_one_dimensional() ? 0 : axis_combo_box_->currentIndex();
  const double position_fraction = (position_slider_->value() + 0.5) / (position_slider_->maximum() + 1);
  taskRunner().run(
      [snapshot = session().latestSnapshot(), plane_axis, position_fraction] {
        return make_spectrum_figure(snapshot->result, plane_axis, position_fraction);
      },
      [this](const Figure& figure) { plot()->setFigure(figure); });
  setCaption(
      tr("The faster the coefficients decay, the faster rules and lattices converge. A jump, or unequal endpoint "
         "values, gives 1/k, and a kink 1/k²."));
}

}  // namespace orthant::gui
