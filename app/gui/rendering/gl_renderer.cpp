#include "rendering/gl_renderer.hpp"

namespace orthant::gui {
namespace {

// More lines than this are so dense that their width does not show, and software OpenGL draws plain lines faster.
constexpr std::size_t kMaxSmoothLineCount = 6000;

}  // namespace

void bind_program(QOpenGLShaderProgram& program, std::initializer_list<const char*> shader_names) {
  for (const QString name : program.isLinked() ? decltype(shader_names)() : shader_names) {
    const auto stage = name.endsWith(".vert")
                           ? QOpenGLShader::Vertex
                           : (name.endsWith(".geom") ? QOpenGLShader::Geometry : QOpenGLShader::Fragment);
    program.addShaderFromSourceFile(stage, ":/shaders/" + name);
  }
  program.bind();
}

std::unique_ptr<QOpenGLTexture> make_texture(const QImage& image) {
  auto texture = std::make_unique<QOpenGLTexture>(image, QOpenGLTexture::DontGenerateMipMaps);
  texture->setMinMagFilters(QOpenGLTexture::Linear, QOpenGLTexture::Linear);
  texture->setWrapMode(QOpenGLTexture::ClampToEdge);
  return texture;
}

GlRenderer::GlRenderer() {
  initializeOpenGLFunctions();
  vertex_array_.create();
  vertex_buffer_.create();
  vertex_buffer_.setUsagePattern(QOpenGLBuffer::StreamDraw);
}

void GlRenderer::beginDrawing(const QRect& viewport) {
  viewport_size_ = viewport.size();
  glViewport(viewport.x(), viewport.y(), viewport.width(), viewport.height());
  glEnable(GL_BLEND);
  glEnable(GL_PROGRAM_POINT_SIZE);
  glBlendFuncSeparate(GL_SRC_ALPHA, GL_ONE_MINUS_SRC_ALPHA, GL_ZERO, GL_ONE);
}

void GlRenderer::setImage(const QImage& image) { texture_ = make_texture(image); }

void GlRenderer::drawImage(const QRectF& corners) {
  texture_->bind(0);
  drawTexture(corners);
}

void GlRenderer::drawTexture(const QRectF& corners) {
  bind_program(image_program_, {"image.vert", "image.frag"});
  drawRectangle(image_program_, corners);
}

void GlRenderer::drawRectangle(QOpenGLShaderProgram& program, const QRectF& corners) {
  const QOpenGLVertexArrayObject::Binder binder(&vertex_array_);
  program.setUniformValue("corners", QVector4D(QVector2D(corners.topLeft()), static_cast<float>(corners.right()),
                                               static_cast<float>(corners.bottom())));
  glDrawArrays(GL_TRIANGLE_STRIP, 0, 4);
}

// Only triangles write to the depth buffer, so they occlude what is behind them. Lines and points are blended.
void GlRenderer::drawShapes(const Shapes& shapes, const QMatrix4x4& transform, float pixel_scale) {
  const QOpenGLVertexArrayObject::Binder binder(&vertex_array_);
  const auto draw = [&](QOpenGLShaderProgram& program, std::initializer_list<const char*> shader_names, GLenum mode,
                        const std::vector<Vertex>& vertices) {
    if (vertices.empty()) return;
    bind_program(program, shader_names);
    program.setUniformValue("transform", transform);
    program.setUniformValue("pointSize", shapes.point_size * pixel_scale);
    program.setUniformValue("lineWidth", shapes.line_width * pixel_scale);
    program.setUniformValue("viewportSize", viewport_size_);
    drawVertices(program, mode, vertices);
  };
  if (!transform.isIdentity() && !shapes.triangles.empty()) {
    glEnable(GL_DEPTH_TEST);
    glDepthFunc(GL_LEQUAL);
    glDepthMask(GL_TRUE);
    glClear(GL_DEPTH_BUFFER_BIT);
  }
  draw(shape_program_, {"shape.vert", "shape.frag"}, GL_TRIANGLES, shapes.triangles);
  glDepthMask(GL_FALSE);
  if (shapes.lines.size() / 2 <= kMaxSmoothLineCount) {
    draw(line_program_, {"shape.vert", "line.geom", "line.frag"}, GL_LINES, shapes.lines);
  } else {
    draw(shape_program_, {"shape.vert", "shape.frag"}, GL_LINES, shapes.lines);
  }
  draw(point_program_, {"shape.vert", "point.frag"}, GL_POINTS, shapes.points);
  glDisable(GL_DEPTH_TEST);
}

void GlRenderer::drawVertices(QOpenGLShaderProgram& program, GLenum mode, const std::vector<Vertex>& vertices) {
  vertex_buffer_.bind();
  vertex_buffer_.allocate(vertices.data(), static_cast<int>(vertices.size() * sizeof(Vertex)));
  program.setAttributeBuffer(0, GL_FLOAT, 0, 3, sizeof(Vertex));
  program.setAttributeBuffer(1, GL_UNSIGNED_BYTE, offsetof(Vertex, color), GL_BGRA, sizeof(Vertex));
  for (const int attribute : {0, 1}) program.enableAttributeArray(attribute);
  glDrawArrays(mode, 0, static_cast<GLsizei>(vertices.size()));
  for (const int attribute : {0, 1}) program.disableAttributeArray(attribute);
  vertex_buffer_.release();
}

}  // namespace orthant::gui
