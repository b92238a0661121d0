// Draws images and shapes in the current OpenGL context.
#pragma once

#include <QMatrix4x4>
#include <QOpenGLBuffer>
#include <QOpenGLFunctions>
#include <QOpenGLShaderProgram>
#include <QOpenGLTexture>
#include <QOpenGLVertexArrayObject>

#include "rendering/shapes.hpp"

namespace orthant::gui {

class GlRenderer : public QOpenGLFunctions {
 public:
  GlRenderer();

  // Maps clip coordinates onto `viewport`, which is in device pixels, and enables blending.
  void beginDrawing(const QRect& viewport);
  void setImage(const QImage& image);
  void drawImage(const QRectF& corners);
  // Draws the bound texture between the clip coordinates `corners`.
  void drawTexture(const QRectF& corners);
  // Runs the fragment shader of `program`, which must be bound and use image.vert, between `corners`.
  void drawRectangle(QOpenGLShaderProgram& program, const QRectF& corners);
  // Line widths and point sizes are multiplied by `pixel_scale`.
  void drawShapes(const Shapes& shapes, const QMatrix4x4& transform, float pixel_scale);

 private:
  void drawVertices(QOpenGLShaderProgram& program, GLenum mode, const std::vector<Vertex>& vertices);

  QOpenGLShaderProgram image_program_;
  QOpenGLShaderProgram shape_program_;
  QOpenGLShaderProgram line_program_;
  QOpenGLShaderProgram point_program_;
  QOpenGLVertexArrayObject vertex_array_;
  QOpenGLBuffer vertex_buffer_;
  std::unique_ptr<QOpenGLTexture> texture_;
  QSize viewport_size_;
};

// Binds `program`. On the first call, it compiles and links the files in shaders/ that `shader_names` lists.
void bind_program(QOpenGLShaderProgram& program, std::initializer_list<const char*> shader_names);
// Returns a texture with linear interpolation and clamped edges.
std::unique_ptr<QOpenGLTexture> make_texture(const QImage& image);

}  // namespace orthant::gui
