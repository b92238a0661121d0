// The `timing` view: shows the time breakdown, the kernel statistics, the device limits and the generated CUDA source.
#pragma once

#include "shell/comparison.hpp"
#include "views/plot_view.hpp"

class QComboBox;
class QPlainTextEdit;
class QTableWidget;

namespace orthant::gui {

class TimingView : public PlotView {
  Q_OBJECT

 public:
  TimingView(Session& session, Comparison& comparison);

  [[nodiscard]] bool isIdle() const override { return PlotView::isIdle() && !device_query_runner_.isBusy(); }

 protected:
  void refresh() override;

 private:
  void refreshTables();

  Comparison& comparison_;
  QComboBox* page_combo_box_;
  QTableWidget* kernels_table_;
  QTableWidget* devices_table_;
  QPlainTextEdit* source_edit_;
  LatestTaskRunner device_query_runner_;
};

}  // namespace orthant::gui
