#include "shell/icons.hpp"

#include <QApplication>
#include <QIconEngine>
#include <QPainter>
#include <QPainterPath>
#include <QPalette>

namespace orthant::gui {
namespace {

constexpr double kIconCanvasSize = 20;

struct IconOutline {
  QPainterPath strokes;
  QPainterPath fills;
};

IconOutline make_icon_outline(IconId id) {
  IconOutline icon;
  const auto stroke = [&](std::initializer_list<QPointF> points) { icon.strokes.addPolygon(QList(points)); };
  const auto fill = [&](std::initializer_list<QPointF> points) {
    icon.fills.addPolygon(QList(points));
    icon.fills.closeSubpath();
  };
  const auto stroke_box = [&](const QRectF& box) { icon.strokes.addRoundedRect(box, 1, 1); };
  switch (id) {
    case IconId::kGallery:
      for (const QPointF corner : {QPointF(3, 3), {11.5, 3}, {3, 11.5}, {11.5, 11.5}})
        stroke_box({corner, QSizeF(5.5, 5.5)});
      break;
    case IconId::kOpen:
      stroke({{15.5, 8.5},
              {15.5, 6},
              {9, 6},
              {7.5, 4},
              {2.5, 4},
              {2.5, 16},
              {15.5, 16},
              {18, 8.5},
              {5.5, 8.5},
              {2.5, 16}});
      break;
    case IconId::kSave:
      stroke({{3, 3}, {14, 3}, {17, 6}, {17, 17}, {3, 17}, {3, 3}});
      stroke({{6, 17}, {6, 11}, {14, 11}, {14, 17}});
      stroke({{6.5, 3}, {6.5, 7}, {12, 7}});
      break;
    case IconId::kRestart:
      icon.strokes.arcMoveTo({3.5, 3.5, 13, 13}, 40);
      icon.strokes.arcTo({3.5, 3.5, 13, 13}, 40, 300);
      fill({{16.8, 3}, {16.8, 8}, {11.8, 8}});
      break;
    case IconId::kStop: icon.fills.addRect(5, 5, 10, 10); break;
    case IconId::kContinue:
      stroke({{4.5, 4.5}, {4.5, 15.5}});
      fill({{8.5, 4.5}, {16.5, 10}, {8.5, 15.5}});
      break;
    case IconId::kStep:
      stroke({{15.5, 4.5}, {15.5, 15.5}});
      fill({{4.5, 4.5}, {12.5, 10}, {4.5, 15.5}});
      break;
    case IconId::kTextbook:
      stroke({{10, 5.5},
              {7, 4},
              {2, 4},
              {2, 15},
              {7, 15},
              {10, 16.5},
              {13, 15},
              {18, 15},
              {18, 4},
              {13, 4},
              {10, 5.5},
              {10, 16.5}});
      break;
    case IconId::kSideBySide:
      for (const double left : {2.0, 11.5}) stroke_box({left, 4, 6.5, 12});
      break;
    case IconId::kMovie:
      stroke_box({2, 5, 11, 10});
      stroke({{13, 9}, {18, 6}, {18, 14}, {13, 11}});
      break;
    case IconId::kPresent:
      stroke_box({2, 3, 16, 10.5});
      stroke({{6.5, 17.5}, {10, 13.5}, {13.5, 17.5}});
      break;
    case IconId::kPlay: fill({{6, 4}, {16, 10}, {6, 16}}); break;
    case IconId::kPause:
      for (const double left : {5.5, 12.0}) icon.fills.addRect(left, 4.5, 2.5, 11);
      break;
    case IconId::kPrevious: stroke({{12.5, 4.5}, {7, 10}, {12.5, 15.5}}); break;
    case IconId::kNext: stroke({{7.5, 4.5}, {13, 10}, {7.5, 15.5}}); break;
    case IconId::kExport:
      stroke({{10, 3}, {10, 12.5}});
      stroke({{6, 9}, {10, 13}, {14, 9}});
      stroke({{3, 14}, {3, 17}, {17, 17}, {17, 14}});
      break;
    case IconId::kMaximize:
      stroke({{11.5, 3}, {17, 3}, {17, 8.5}});
      stroke({{3, 11.5}, {3, 17}, {8.5, 17}});
      stroke({{3.5, 16.5}, {16.5, 3.5}});
      break;
  }
  return icon;
}

class OutlineIconEngine final : public QIconEngine {
 public:
  explicit OutlineIconEngine(IconId id) : id_(id) {}

  [[nodiscard]] QIconEngine* clone() const override { return new OutlineIconEngine(id_); }

  void paint(QPainter* painter, const QRect& rect, QIcon::Mode mode, QIcon::State state) override {
    const QPalette palette = QApplication::palette();
    const QColor color = mode == QIcon::Disabled ? palette.color(QPalette::Disabled, QPalette::Text)
                                                 : palette.color(state == QIcon::On ? QPalette::Link : QPalette::Text);
    const IconOutline icon = make_icon_outline(id_);
    painter->save();
    painter->setRenderHint(QPainter::Antialiasing);
    painter->translate(rect.topLeft());
    painter->scale(rect.width() / kIconCanvasSize, rect.height() / kIconCanvasSize);
    painter->strokePath(icon.strokes, QPen(color, 1.5, Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin));
    painter->fillPath(icon.fills, color);
    painter->restore();
  }

  QPixmap pixmap(const QSize& size, QIcon::Mode mode, QIcon::State state) override {
    QPixmap result(size);
    result.fill(Qt::transparent);
    QPainter painter(&result);
    paint(&painter, result.rect(), mode, state);
    return result;
  }

 private:
  IconId id_;
};

}  // namespace

QIcon make_icon(IconId id) { return QIcon(new OutlineIconEngine(id)); }

}  // namespace orthant::gui
