// An OpenGL widget that draws an image, shapes and a volume, with a QPainter for the surrounding labels.
#pragma once

#include <QMatrix4x4>
#include <QOpenGLWidget>
#include <memory>

#include "rendering/shapes.hpp"

namespace orthant::gui {

class GlRenderer;
class RayMarcher;
struct VolumeOptics;

class GlCanvas : public QOpenGLWidget {
  Q_OBJECT

 public:
  GlCanvas();
  ~GlCanvas() override;

  // Returns whether OpenGL 3.3 is available.
  static bool isAvailable();

 protected:
  virtual void paintScene(QPainter& painter) = 0;

  // The first row of `image` is drawn at the bottom.
  void setImage(QImage image);
  // Call these three functions from paintScene(). They map clip coordinates onto `area`.
  void drawImage(QPainter& painter, const QRectF& area, const QRectF& corners);
  void drawShapes(QPainter& painter, const QRectF& area, const Shapes& shapes, const QMatrix4x4& transform = {});
  // See RayMarcher::draw().
  bool drawVolume(QPainter& painter, const QRectF& area, const VolumeOptics& optics, bool should_complete);

 private:
  void paintGL() final;
  GlRenderer& beginNativeDrawing(QPainter& painter, const QRectF& area);
  void releaseRenderer();

  QImage image_;
  bool is_image_uploaded_ = false;
  // Created on first use, for the current OpenGL context.
  std::unique_ptr<GlRenderer> renderer_;
  std::unique_ptr<RayMarcher> ray_marcher_;
};

}  // namespace orthant::gui
