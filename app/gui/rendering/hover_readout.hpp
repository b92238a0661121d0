// A label that follows the mouse over a plot and shows the values under it.
#pragma once

#include <QLabel>
#include <functional>

namespace orthant::gui {

class HoverReadout : public QLabel {
 public:
  // `describe` returns the plain text for a position in `plot`, or an empty string to hide the label.
  HoverReadout(QWidget* plot, std::function<QString(QPointF)> describe);

 protected:
  bool eventFilter(QObject* watched, QEvent* event) override;

 private:
  std::function<QString(QPointF)> describe_;
};

// Returns text such as "x = 0.25".
QString format_coordinate(const std::string& name, double value, int significant_digit_count = 4);

}  // namespace orthant::gui
