#include "rendering/ray_marcher.hpp"

#include <algorithm>
#include <cmath>

namespace orthant::gui {
namespace {

constexpr double kMarchBudgetSeconds = 0.011;
constexpr int kSettleTimeMs = 80;
constexpr float kPreviewCellsPerStep = 2;
constexpr int kMinPreviewSize = 48;
constexpr int kMinRowsPerPass = 8;
constexpr int kColormapTextureWidth = 256;
constexpr QRectF kClipRectangle(-1, -1, 2, 2);

}  // namespace

void RayMarcher::uploadField(const VolumeField& field) {
  std::vector<float> clamped_values = field.values;
  for (float& value : clamped_values) value = std::clamp(value, -1.0F, 1.0F);
  field_texture_ = std::make_unique<QOpenGLTexture>(QOpenGLTexture::Target3D);
  field_texture_->setFormat(QOpenGLTexture::R32F);
  field_texture_->setSize(field.resolution, field.resolution, field.resolution);
  field_texture_->allocateStorage(QOpenGLTexture::Red, QOpenGLTexture::Float32);
  field_texture_->setData(QOpenGLTexture::Red, QOpenGLTexture::Float32,
                          static_cast<const void*>(clamped_values.data()));
  field_texture_->setMinMagFilters(QOpenGLTexture::Linear, QOpenGLTexture::Linear);
  field_texture_->setWrapMode(QOpenGLTexture::ClampToEdge);
  QImage colormap(kColormapTextureWidth, 1, QImage::Format_RGB32);
  for (int k = 0; k < colormap.width(); ++k)
    colormap.setPixel(k, 0, field.scale.get_color_at_fraction(k / (kColormapTextureWidth - 1.0)));
  colormap_texture_ = make_texture(colormap);
  colormap_texture_->setMinMagFilters(QOpenGLTexture::Nearest, QOpenGLTexture::Nearest);
}

void RayMarcher::march(Framebuffer& target, QSize size, int first_row, int row_count, float cells_per_step) {
  if (!target || target->size() != size) target = std::make_unique<QOpenGLFramebufferObject>(size);
  const VolumeField& field = *optics_.field;
  const float cell_size = 2.0F / static_cast<float>(field.resolution);
  const bool is_first_use = !program_.isLinked();
  renderer_.glBindFramebuffer(GL_FRAMEBUFFER, target->handle());
  renderer_.glViewport(0, 0, size.width(), size.height());
  renderer_.glScissor(0, first_row, size.width(), row_count);
  renderer_.glEnable(GL_SCISSOR_TEST);
  renderer_.glDisable(GL_BLEND);
  bind_program(program_, {"image.vert", "volume.frag"});
  colormap_texture_->bind(1);
  field_texture_->bind(0);
  program_.setUniformValue("field", 0);
  program_.setUniformValue("colormap", 1);
  program_.setUniformValue("inverseTransform", optics_.transform.inverted());
  program_.setUniformValue("supportLow", field.support[0]);
  program_.setUniformValue("supportHigh", field.support[1]);
  program_.setUniformValue("zeroColorPosition", field.scale.is_diverging() ? 0.5F : 0.0F);
  program_.setUniformValue("isoLevel",
                           optics_.enclosed_percent == 0 ? 2.0F : field.iso_levels.at(optics_.enclosed_percent));
  program_.setUniformValue("cutHeight", optics_.cut_height);
  program_.setUniformValue("cellSize", cell_size);
  program_.setUniformValue("stepLength", cells_per_step * cell_size);
  renderer_.glFinish();
  QElapsedTimer timer;
  timer.start();
  renderer_.drawRectangle(program_, kClipRectangle);
  renderer_.glFinish();
  renderer_.glDisable(GL_SCISSOR_TEST);
  // The first use includes the compilation. Rows differ in cost, so the estimate decreases only gradually.
  const double measured =
      1e-9 * static_cast<double>(timer.nsecsElapsed()) * cells_per_step / (size.width() * row_count);
  if (!is_first_use) seconds_per_pixel_ = std::clamp(measured, 0.7 * seconds_per_pixel_, 2 * seconds_per_pixel_);
}

bool RayMarcher::draw(const VolumeOptics& optics, bool should_complete) {
  std::array<GLint, 4> viewport{};
  GLint framebuffer = 0;
  renderer_.glGetIntegerv(GL_VIEWPORT, viewport.data());
  renderer_.glGetIntegerv(GL_FRAMEBUFFER_BINDING, &framebuffer);
  const QSize size = QSize(viewport[2], viewport[3]).expandedTo({1, 1});
  const bool has_changed = optics != optics_ || size != size_;
  if (optics.field != optics_.field) uploadField(*optics.field);
  optics_ = optics;
  size_ = size;
  if (has_changed) {
    completed_row_count_ = 0;
    time_since_change_.start();
  }
  const double affordable_pixel_count = kMarchBudgetSeconds / seconds_per_pixel_;
  const int remaining_row_count = size.height() - completed_row_count_;
  const int row_count =
      should_complete
          ? remaining_row_count
          : static_cast<int>(std::min<double>(std::max<double>(affordable_pixel_count / size.width(), kMinRowsPerPass),
                                              remaining_row_count));
  if (has_changed && row_count < remaining_row_count) {
    const double scale =
        std::min(1.0, std::sqrt(kPreviewCellsPerStep * affordable_pixel_count / (size.width() * size.height())));
    const QSize preview_size = (size * scale).expandedTo({kMinPreviewSize, kMinPreviewSize});
    march(preview_, preview_size, 0, preview_size.height(), kPreviewCellsPerStep);
  } else if (row_count > 0 && (row_count == remaining_row_count || time_since_change_.hasExpired(kSettleTimeMs))) {
    march(full_image_, size, completed_row_count_, row_count, 1);
    completed_row_count_ += row_count;
  }

  const bool is_complete = completed_row_count_ == size.height();
  renderer_.glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
  renderer_.beginDrawing({viewport[0], viewport[1], viewport[2], viewport[3]});
  renderer_.glBlendFuncSeparate(GL_ONE, GL_ONE_MINUS_SRC_ALPHA, GL_ZERO, GL_ONE);
  renderer_.glActiveTexture(GL_TEXTURE0);
  renderer_.glBindTexture(GL_TEXTURE_2D, (is_complete ? full_image_ : preview_)->texture());
  for (const GLenum filter : {GL_TEXTURE_MIN_FILTER, GL_TEXTURE_MAG_FILTER})
    renderer_.glTexParameteri(GL_TEXTURE_2D, filter, is_complete ? GL_NEAREST : GL_LINEAR);
  renderer_.drawTexture(kClipRectangle);
  return is_complete;
}

}  // namespace orthant::gui
