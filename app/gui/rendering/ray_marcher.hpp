// Renders a VolumeField with shaders/volume.frag. The image is cached, so it costs little until the optics change.
#pragma once

#include <QElapsedTimer>
#include <QOpenGLFramebufferObject>

#include "rendering/gl_renderer.hpp"
#include "rendering/volume_field.hpp"

namespace orthant::gui {

class RayMarcher {
 public:
  explicit RayMarcher(GlRenderer& renderer) : renderer_(renderer) {}

  // Draws into the current viewport, and returns whether the image has full resolution. Unless `should_complete` is
  // set, each call has a time budget: new optics get a preview at reduced resolution, and once they have stayed
  // constant, further calls add rows of the full image.
  bool draw(const VolumeOptics& optics, bool should_complete);

 private:
  using Framebuffer = std::unique_ptr<QOpenGLFramebufferObject>;

  void uploadField(const VolumeField& field);
  void march(Framebuffer& target, QSize size, int first_row, int row_count, float cells_per_step);

  GlRenderer& renderer_;
  QOpenGLShaderProgram program_;
  std::unique_ptr<QOpenGLTexture> field_texture_;
  std::unique_ptr<QOpenGLTexture> colormap_texture_;
  VolumeOptics optics_{};
  QSize size_;
  Framebuffer preview_;
  Framebuffer full_image_;
  int completed_row_count_ = 0;
  QElapsedTimer time_since_change_;
  double seconds_per_pixel_ = 1e-6;  // At one cell per step. It is measured on each use.
};

}  // namespace orthant::gui
