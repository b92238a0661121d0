#include "rendering/hover_readout.hpp"

#include <QMouseEvent>

#include "shell/number_format.hpp"

namespace orthant::gui {

HoverReadout::HoverReadout(QWidget* plot, std::function<QString(QPointF)> describe)
    : QLabel(plot), describe_(std::move(describe)) {
  setObjectName("readout");
  setTextFormat(Qt::PlainText);
  setAttribute(Qt::WA_TransparentForMouseEvents);
  setAutoFillBackground(true);
  setFrameShape(QFrame::StyledPanel);
  setMargin(4);
  hide();
  plot->setMouseTracking(true);
  plot->installEventFilter(this);
}

bool HoverReadout::eventFilter(QObject* /*watched*/, QEvent* event) {
  constexpr int kCursorOffset = 14;
  if (event->type() == QEvent::Leave || event->type() == QEvent::Wheel) hide();
  if (event->type() != QEvent::MouseMove) return false;
  const auto& mouse_event = *static_cast<QMouseEvent*>(event);
  setText(mouse_event.buttons() == Qt::NoButton ? describe_(mouse_event.position()) : QString());
  adjustSize();
  const auto compute_origin = [](int cursor_position, int size, int limit) {
    return cursor_position + kCursorOffset + size <= limit ? cursor_position + kCursorOffset
                                                           : std::max(cursor_position - kCursorOffset - size, 0);
  };
  move(compute_origin(mouse_event.pos().x(), width(), parentWidget()->width()),
       compute_origin(mouse_event.pos().y(), height(), parentWidget()->height()));
  setVisible(!text().isEmpty());
  return false;
}

QString format_coordinate(const std::string& name, double value, int significant_digit_count) {
  return (name.empty() ? QString() : QString::fromStdString(name) + " = ") +
         format_number(value, significant_digit_count);
}

}  // namespace orthant::gui
