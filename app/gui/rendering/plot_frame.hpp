// Paints axes, colour bars and series around and over an OpenGL plot.
#pragma once

#include <QPainter>
#include <cmath>
#include <functional>

#include "orthant/orthant.hpp"

namespace orthant::gui {

struct Frame {
  QRectF area;
  Axis x;
  Axis y;

  [[nodiscard]] QPointF mapToPixel(Point point) const {
    return {area.left() + x.normalize_value(point.x) * area.width(),
            area.bottom() - y.normalize_value(point.y) * area.height()};
  }
  // Both axes must be linear.
  [[nodiscard]] Point mapFromPixel(QPointF pixel) const {
    return {std::lerp(x.low, x.high, (pixel.x() - area.left()) / area.width()),
            std::lerp(y.low, y.high, (area.bottom() - pixel.y()) / area.height())};
  }
};

// Returns the margins that the axes and an optional colour bar need around the plot area.
QMarginsF compute_frame_margins(const QFontMetricsF& font_metrics, bool has_color_bar);

// Returns the largest rectangle with `aspect_ratio` that is centred in `area`.
QRectF fit_aspect_ratio(const QRectF& area, double aspect_ratio);

void paint_axes(QPainter& painter, const Frame& frame);
void paint_color_bar(QPainter& painter, const QRectF& area, const ColorScale& scale);
void paint_series(QPainter& painter, const Series& series, const std::function<QPointF(Point)>& map_to_pixel);
// Centres `text` on `anchor`, unless `alignment` is Qt::AlignLeft or Qt::AlignRight.
void paint_text(QPainter& painter, QPointF anchor, Qt::Alignment alignment, const std::string& text,
                bool is_vertical = false);

QPen make_pen(const Series& series, const QColor& color, double line_scale);
// Returns `first` and `second` side by side or one above the other, on the colour of the first pixel.
QImage join_images(QImage first, QImage second, Qt::Orientation orientation);
// The first row of the returned image is the bottom row of the plot.
QImage to_image(const Raster& raster);

}  // namespace orthant::gui
