#include "rendering/plot_frame.hpp"

#include <QPainterPath>
#include <algorithm>

#include "shell/theme.hpp"

namespace orthant::gui {

QMarginsF compute_frame_margins(const QFontMetricsF& font_metrics, bool has_color_bar) {
  return {4.0 * font_metrics.height(), 0.7 * font_metrics.height(), (has_color_bar ? 6.2 : 1.5) * font_metrics.height(),
          2.6 * font_metrics.height()};
}

void paint_text(QPainter& painter, QPointF anchor, Qt::Alignment alignment, const std::string& text, bool is_vertical) {
  const QString label = QString::fromStdString(text);
  const QSizeF size(painter.fontMetrics().horizontalAdvance(label) + 2, painter.fontMetrics().height());
  if (!is_vertical) {
    const double fraction = alignment.testFlag(Qt::AlignLeft) ? 0 : (alignment.testFlag(Qt::AlignRight) ? 1 : 0.5);
    return painter.drawText(QRectF(anchor - QPointF(fraction * size.width(), size.height() / 2), size),
                            Qt::AlignCenter | Qt::TextDontClip, label);
  }
  // The OpenGL paint engine blurs rotated glyphs, so they are drawn into an image.
  const double pixel_ratio = painter.device()->devicePixelRatioF();
  QImage image((size * pixel_ratio).toSize(), QImage::Format_ARGB32_Premultiplied);
  image.setDevicePixelRatio(pixel_ratio);
  image.fill(Qt::transparent);
  QPainter image_painter(&image);
  image_painter.setFont(painter.font());
  image_painter.setPen(painter.pen());
  image_painter.drawText(QRectF({}, size), Qt::AlignCenter, label);
  image_painter.end();
  painter.drawImage((anchor - QPointF(size.height(), size.width()) / 2).toPoint(),
                    image.transformed(QTransform().rotate(-90)));
}

QRectF fit_aspect_ratio(const QRectF& area, double aspect_ratio) {
  QRectF fitted_area({}, QSizeF(aspect_ratio, 1).scaled(area.size(), Qt::KeepAspectRatio));
  fitted_area.moveCenter(area.center());
  return fitted_area.toRect();
}

void paint_axes(QPainter& painter, const Frame& frame) {
  const QRectF& area = frame.area;
  const double line_height = painter.fontMetrics().height();
  const auto get_max_label_width = [&](const std::vector<Tick>& axis_ticks) {
    int width = 0;
    for (const Tick& tick : axis_ticks)
      width = std::max(width, painter.fontMetrics().horizontalAdvance(QString::fromStdString(tick.label)));
    return width;
  };
  const QMarginsF margins = compute_frame_margins(painter.fontMetrics(), false);
  painter.drawRect(area.adjusted(-0.5, -0.5, 0.5, 0.5));
  for (const auto& [value, label] : compute_ticks(
           frame.x, area.width() / std::max(4.5 * line_height, 1.6 * get_max_label_width(compute_ticks(frame.x, 5))))) {
    const double x = frame.mapToPixel({value, 0}).x();
    painter.drawLine(QPointF(x, area.bottom()), QPointF(x, area.bottom() + 4));
    paint_text(painter, {x, area.bottom() + 0.85 * line_height}, Qt::AlignHCenter, label);
  }
  const std::vector<Tick> y_ticks = compute_ticks(frame.y, area.height() / (3.2 * line_height));
  // Labels that are wider than the left margin, as after a deep zoom, are rotated to run along the axis.
  const bool is_vertical = get_max_label_width(y_ticks) > margins.left() - line_height - 8;
  for (const auto& [value, label] :
       is_vertical ? compute_ticks(frame.y, area.height() / (1.6 * get_max_label_width(y_ticks))) : y_ticks) {
    const double y = frame.mapToPixel({0, value}).y();
    painter.drawLine(QPointF(area.left() - 4, y), QPointF(area.left(), y));
    paint_text(painter, {area.left() - (is_vertical ? line_height : 7), y},
               is_vertical ? Qt::AlignHCenter : Qt::AlignRight, label, is_vertical);
  }
  paint_text(painter, {area.center().x(), area.bottom() + 1.9 * line_height}, Qt::AlignHCenter, frame.x.label);
  paint_text(painter, {area.left() - margins.left() + 0.6 * line_height, area.center().y()}, Qt::AlignHCenter,
             frame.y.label, true);
}

void paint_color_bar(QPainter& painter, const QRectF& area, const ColorScale& scale) {
  const double line_height = painter.fontMetrics().height();
  const QRectF bar(area.right() + 0.6 * line_height, area.top(), 0.7 * line_height, area.height());
  QImage gradient(1, 256, QImage::Format_RGB32);
  for (int row = 0; row < gradient.height(); ++row)
    gradient.setPixel(0, row, scale.get_color_at_fraction(1 - row / 255.0));
  painter.drawImage(bar, gradient);
  for (const auto& [value, label] : compute_ticks(scale.get_axis(), bar.height() / (3.5 * line_height)))
    paint_text(painter, {bar.right() + 4, bar.bottom() - scale.get_axis().normalize_value(value) * bar.height()},
               Qt::AlignLeft, label);
  paint_text(painter, {area.right() + 5.6 * line_height, bar.center().y()}, Qt::AlignHCenter, scale.get_axis().label,
             true);
}

QPen make_pen(const Series& series, const QColor& color, double line_scale) {
  using enum Series::Style;
  return {color, line_scale * (series.style == kThinLine ? 0.5 : 1.4),
          series.style == kDashed ? Qt::DashLine : (series.style == kDotted ? Qt::DotLine : Qt::SolidLine),
          Qt::FlatCap};
}

void paint_series(QPainter& painter, const Series& series, const std::function<QPointF(Point)>& map_to_pixel) {
  constexpr double kMaxPixelCoordinate = 2e4;
  const double line_scale = get_line_scale(painter.font());
  painter.setPen(make_pen(series, QColor::fromRgba(series.color), line_scale));
  for (const std::vector<Point>& path : series.paths) {
    QPolygonF pixels;
    for (const Point point : path) {
      const QPointF pixel = map_to_pixel(point);
      if (!std::isnan(pixel.x() + pixel.y()))
        pixels << QPointF(std::clamp(pixel.x(), -kMaxPixelCoordinate, kMaxPixelCoordinate),
                          std::clamp(pixel.y(), -kMaxPixelCoordinate, kMaxPixelCoordinate));
    }
    if (series.style == Series::Style::kRings) {
      for (const QPointF center : pixels) painter.drawEllipse(center, 3 + 3 * line_scale, 3 + 3 * line_scale);
    } else if (series.style == Series::Style::kArea) {
      QPainterPath outline;
      outline.addPolygon(pixels);
      painter.fillPath(outline, QColor::fromRgba(series.color));
    } else {
      painter.drawPolyline(pixels);
    }
  }
}

QImage join_images(QImage first, QImage second, Qt::Orientation orientation) {
  const QPoint offset = orientation == Qt::Horizontal ? QPoint(first.width(), 0) : QPoint(0, first.height());
  QImage joined((first.rect() | second.rect().translated(offset)).size(), QImage::Format_RGB32);
  const double pixel_ratio = first.devicePixelRatio();
  joined.fill(first.pixel(0, 0));
  for (QImage* image : {&first, &second}) {
    image->setDevicePixelRatio(1);
    QPainter(&joined).drawImage(image == &first ? QPoint() : offset, *image);
  }
  joined.setDevicePixelRatio(pixel_ratio);
  return joined;
}

QImage to_image(const Raster& raster) {
  return QImage(reinterpret_cast<const uchar*>(raster.pixels.data()), raster.width, raster.height,
                QImage::Format_ARGB32)
      .copy();
}

}  // namespace orthant::gui
