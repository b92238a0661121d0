#include "views/corner_view.hpp"

#include <QSpinBox>

namespace orthant::gui {

CornerView::CornerView(Session& session) : PlotView(session), page_spin_box_(new QSpinBox) {
  addContent(plot());
  page_spin_box_->setPrefix(tr("Page "));
  page_spin_box_->setRange(1, 1);
  page_spin_box_->setToolTip(tr("Axis pairs are sorted by decreasing mismatch"));
  addControl(page_spin_box_);
  connect(page_spin_box_, &QSpinBox::valueChanged, this, &CornerView::invalidate);
  connect(plot(), &FigurePlot::panelClicked, this, [this](std::size_t panel_index) {
    if (panel_index >= displayed_pairs_.size()) return;
    SliceSpec slice_spec = this->session().sliceSpec();
    slice_spec.axes = displayed_pairs_[panel_index].axes;
    this->session().setSliceSpec(slice_spec);
  });
}

void CornerView::showFrame() {
  if (std::exchange(plotted_visualization_, displayedFrame().visualization) == displayedFrame().visualization) return;
  struct Page {
    Figure figure;
    std::vector<AxisPair> pairs;
    int page_count = 1;
  };
  const int line_height = fontMetrics().height();
  const std::size_t column_count = std::clamp(width() / (12 * line_height), 1, 6);
  const std::size_t pairs_per_page = column_count * std::clamp(height() / (10 * line_height) - 1, 1, 4);
  const auto make_page = [visualization = plotted_visualization_,
                          final_visualization = displayedFrame().snapshot->result.visualization, column_count,
                          pairs_per_page, page_number = page_spin_box_->value()]() -> Page {
    if (!visualization->get_weighted_samples || !final_visualization->get_weighted_samples) return {};
    // The panels keep the ranges and the order of the final state, so that they stay in position during playback.
    const WeightedSamples final_samples = final_visualization->get_weighted_samples();
    WeightedSamples samples = visualization->get_weighted_samples();
    samples.ranges = final_samples.ranges;
    std::vector<AxisPair> ranked_pairs = rank_axis_pairs(final_samples);
    for (const AxisPair& pair :
         visualization == final_visualization ? std::vector<AxisPair>() : rank_axis_pairs(samples)) {
      if (const auto match = std::ranges::find(ranked_pairs, pair.axes, &AxisPair::axes); match != ranked_pairs.end())
        *match = pair;
    }
    const std::size_t page_count =
        std::max<std::size_t>((ranked_pairs.size() + pairs_per_page - 1) / pairs_per_page, 1);
    const std::size_t first_index = (std::min<std::size_t>(page_number, page_count) - 1) * pairs_per_page;
    const auto pairs =
        std::span(ranked_pairs).subspan(first_index, std::min(pairs_per_page, ranked_pairs.size() - first_index));
    return {make_corner_figure(*visualization, samples, pairs, column_count),
            {pairs.begin(), pairs.end()},
            static_cast<int>(page_count)};
  };
  taskRunner().run(make_page, [this](const Page& page) {
    plot()->setFigure(page.figure);
    displayed_pairs_ = page.pairs;
    page_spin_box_->setMaximum(page.page_count);
    page_spin_box_->setSuffix(tr(" of %1").arg(page.page_count));
    setCaption(page.figure.rows.empty()
                   ? tr("No method has run, so there are no points to show.")
                   : (displayed_pairs_.empty()
                          ? tr("With one variable there are no pairs, so the plot shows its marginal.")
                          : tr("Colour shows the marginal density of |f|, and dots are the method's sample "
                               "points. A mismatch of 1 is "
                               "perfect. Click a pair to show it in the other views.")));
  });
}

void CornerView::resizeEvent(QResizeEvent* event) {
  PlotView::resizeEvent(event);
  invalidate();
}

}  // namespace orthant::gui
