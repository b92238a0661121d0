#include "rendering/gl_canvas.hpp"

#include <QOpenGLContext>
#include <QOpenGLPaintDevice>
#include <QPainter>

#include "rendering/ray_marcher.hpp"
#include "shell/theme.hpp"

namespace orthant::gui {

GlCanvas::GlCanvas() {
  setMinimumSize(200, 160);
  setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Expanding);
}

GlCanvas::~GlCanvas() {
  releaseRenderer();
  if (context() != nullptr) context()->disconnect(this);
}

bool GlCanvas::isAvailable() {
  static const bool is_available = [] {
    QOpenGLContext context;
    return context.create() && !context.isOpenGLES() && context.format().version() >= qMakePair(3, 3);
  }();
  return is_available;
}

void GlCanvas::releaseRenderer() {
  makeCurrent();
  ray_marcher_.reset();
  renderer_.reset();
  is_image_uploaded_ = false;
  doneCurrent();
}

void GlCanvas::setImage(QImage image) {
  image_ = std::move(image);
  is_image_uploaded_ = false;
}

void GlCanvas::paintGL() {
  // QWidget::grab() would redirect QPainter(this) away from the framebuffer, so paint on a QOpenGLPaintDevice.
  QOpenGLPaintDevice device(size() * devicePixelRatioF());
  device.setDevicePixelRatio(devicePixelRatioF());
  device.setDotsPerMeterX(logicalDpiX() / 0.0254);
  device.setDotsPerMeterY(logicalDpiY() / 0.0254);
  QPainter painter(&device);
  painter.setFont(font());
  painter.fillRect(rect(), palette().brush(QPalette::Active, QPalette::Base));
  painter.setPen(palette().color(QPalette::Active, QPalette::Text));
  paintScene(painter);
}

GlRenderer& GlCanvas::beginNativeDrawing(QPainter& painter, const QRectF& area) {
  painter.beginNativePainting();
  if (!renderer_) {
    renderer_ = std::make_unique<GlRenderer>();
    // Undocking a view replaces its OpenGL context.
    connect(context(), &QOpenGLContext::aboutToBeDestroyed, this, &GlCanvas::releaseRenderer);
  }
  const QRect viewport =
      QRectF(QPointF(area.left(), height() - area.bottom()) * devicePixelRatioF(), area.size() * devicePixelRatioF())
          .toRect();
  renderer_->beginDrawing(viewport);
  return *renderer_;
}

void GlCanvas::drawImage(QPainter& painter, const QRectF& area, const QRectF& corners) {
  if (image_.isNull()) return;
  GlRenderer& renderer = beginNativeDrawing(painter, area);
  if (!std::exchange(is_image_uploaded_, true)) renderer.setImage(image_);
  renderer.drawImage(corners);
  painter.endNativePainting();
}

void GlCanvas::drawShapes(QPainter& painter, const QRectF& area, const Shapes& shapes, const QMatrix4x4& transform) {
  beginNativeDrawing(painter, area)
      .drawShapes(shapes, transform, static_cast<float>(get_line_scale(font()) * devicePixelRatioF()));
  painter.endNativePainting();
}

bool GlCanvas::drawVolume(QPainter& painter, const QRectF& area, const VolumeOptics& optics, bool should_complete) {
  GlRenderer& renderer = beginNativeDrawing(painter, area);
  if (!ray_marcher_) ray_marcher_ = std::make_unique<RayMarcher>(renderer);
  const bool is_complete = ray_marcher_->draw(optics, should_complete);
  painter.endNativePainting();
  return is_complete;
}

}  // namespace orthant::gui
