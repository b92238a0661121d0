#include "shell/banner.hpp"

#include <QEvent>
#include <QHBoxLayout>
#include <QLabel>
#include <QPainter>
#include <QPushButton>

#include "shell/theme.hpp"

namespace orthant::gui {

Banner::Banner(const QString& object_name) : label_(new QLabel), button_layout_(new QHBoxLayout) {
  label_->setObjectName(object_name);
  label_->setTextFormat(Qt::PlainText);
  label_->setWordWrap(true);
  label_->setTextInteractionFlags(Qt::TextSelectableByMouse);
  auto* row = new QHBoxLayout(this);
  row->setContentsMargins(8, 1, 3, 1);
  row->addWidget(label_, 1);
  row->addLayout(button_layout_);
  hide();
}

void Banner::showMessage(const QString& text, const std::vector<Action>& button_actions) {
  label_->setText(text);
  while (const std::unique_ptr<QLayoutItem> item{button_layout_->takeAt(0)}) {
    item->widget()->setObjectName({});
    item->widget()->hide();
    item->widget()->deleteLater();
  }
  for (const Action& action : button_actions) {
    auto* button = new QPushButton(action.label);
    button->setObjectName(action.label);
    button_layout_->addWidget(button, 0, Qt::AlignTop);
    button->show();
    connect(button, &QPushButton::clicked, this, [this, callback = action.callback] {
      hide();
      if (callback) callback();
    });
  }
  setVisible(!text.isEmpty());
  updateFloatingGeometry();
}

void Banner::floatOver(QWidget* area) {
  setParent(area);
  area->installEventFilter(this);
  layout()->setContentsMargins(10, 6, 6, 6);
  is_floating_ = true;
}

bool Banner::eventFilter(QObject* /*watched*/, QEvent* event) {
  if (event->type() == QEvent::Resize) updateFloatingGeometry();
  return false;
}

void Banner::updateFloatingGeometry() {
  constexpr int kFloatingMargin = 6;
  if (!is_floating_) return;
  const QRect area = parentWidget()->rect().adjusted(kFloatingMargin, 0, -kFloatingMargin, -kFloatingMargin);
  const int height = std::max(heightForWidth(area.width()), 2 * fontMetrics().height());
  setGeometry(area.left(), area.bottom() - height, area.width(), height);
  raise();
}

void Banner::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(this);
  painter.setRenderHint(QPainter::Antialiasing);
  painter.setPen(Qt::NoPen);
  painter.setBrush(QColor(is_dark(palette()) ? 0x4d3d1a : 0xffefc7));
  painter.drawRoundedRect(rect(), 4, 4);
}

}  // namespace orthant::gui
