#include "export/movie_recorder.hpp"

#include <QPainter>
#include <QProgressBar>
#include <QProgressDialog>
#include <QScopeGuard>
#include <condition_variable>
#include <mutex>

#include "export/movie_encoder.hpp"
#include "rendering/plot_frame.hpp"

namespace orthant::gui {
namespace {

constexpr double kFinalStateFraction = 0.15;  // Of the movie, for which the final state is held.
constexpr int kCapturePollMs = 1;

QImage add_caption(const QImage& image, const QString& caption, const QWidget& style_source) {
  const double pixel_ratio = style_source.devicePixelRatioF();
  QImage strip(image.width(), qRound(1.8 * style_source.fontMetrics().height() * pixel_ratio), QImage::Format_RGB32);
  strip.setDevicePixelRatio(pixel_ratio);
  strip.fill(style_source.palette().color(QPalette::Active, QPalette::Base));
  QPainter painter(&strip);
  QFont font = style_source.font();
  font.setBold(true);
  const QRectF area = QRectF({}, strip.deviceIndependentSize()).adjusted(10, 0, -10, 0);
  font.setPointSizeF(font.pointSizeF() *
                     std::min(1.0, 0.97 * area.width() / (QFontMetricsF(font).horizontalAdvance(caption) + 1)));
  painter.setFont(font);
  painter.setPen(style_source.palette().color(QPalette::Active, QPalette::Text));
  painter.drawText(area, Qt::AlignVCenter, caption);
  painter.end();
  return join_images(strip, image, Qt::Vertical);
}

}  // namespace

// It holds at most one frame.
struct MovieRecorder::FrameQueue {
  std::mutex mutex;
  std::condition_variable_any condition;
  std::stop_source stop_source;
  QImage frame;
  QString error_message;
  bool has_encoder_ended = false;
};

MovieRecorder::MovieRecorder(MovieSource source, double seconds)
    : source_(std::move(source)),
      frame_count_(std::max(2, qRound(seconds * kMovieFramesPerSecond))),
      queue_(std::make_shared<FrameQueue>()),
      progress_dialog_(new QProgressDialog(tr("Recording the movie…"), tr("Cancel"), 0, frame_count_, source_.widget)) {
  progress_dialog_->setWindowTitle(tr("Movie"));
  progress_dialog_->open();
  connect(progress_dialog_, &QProgressDialog::canceled, this, [this] { queue_->stop_source.request_stop(); });
  connect(&timer_, &QTimer::timeout, this, &MovieRecorder::captureFrame);
  timer_.start(kCapturePollMs);
  source_.seek(0);
}

MovieRecorder::~MovieRecorder() {
  queue_->stop_source.request_stop();
  delete progress_dialog_;
}

std::function<void()> MovieRecorder::makeEncodingTask(const QString& path) const {
  return [path, frame_count = frame_count_, queue = queue_] {
    const auto report_end = qScopeGuard([&] {
      const std::scoped_lock lock(queue->mutex);
      queue->has_encoder_ended = true;
      queue->condition.notify_all();
    });
    const std::stop_token stop_token = queue->stop_source.get_token();
    const auto take_frame = [&] {
      std::unique_lock lock(queue->mutex);
      queue->condition.wait(lock, stop_token, [&] { return !queue->frame.isNull(); });
      if (!queue->error_message.isEmpty()) throw MachineError(queue->error_message.toStdString());
      if (stop_token.stop_requested()) throw ExportCancelled();
      return std::exchange(queue->frame, {});
    };
    encode_movie(path, frame_count, take_frame, stop_token);
  };
}

void MovieRecorder::cancel(const QString& error_message) {
  std::unique_lock lock(queue_->mutex);
  queue_->error_message = error_message;
  queue_->stop_source.request_stop();
  queue_->condition.wait(lock, [this] { return queue_->has_encoder_ended; });
}

void MovieRecorder::finish() {
  timer_.stop();
  delete progress_dialog_;
  source_.finish();
}

void MovieRecorder::captureFrame() {
  std::unique_lock lock(queue_->mutex);
  const bool has_ended = queue_->has_encoder_ended;
  const bool is_queue_full = !queue_->frame.isNull();
  lock.unlock();
  if (has_ended) return finish();
  if (is_queue_full || captured_count_ == frame_count_ || queue_->stop_source.stop_requested() || !source_.is_ready())
    return;
  const QImage image = source_.grab_image();
  if (image.isNull()) return cancel(tr("this view needs OpenGL 3.3, so there is no movie to save"));
  QImage frame = add_caption(image, source_.get_caption(), *source_.widget);
  lock.lock();
  queue_->frame = std::move(frame);
  queue_->condition.notify_all();
  lock.unlock();
  // QProgressDialog::setValue() would process events, and so call this function again.
  if (progress_dialog_) progress_dialog_->findChild<QProgressBar*>()->setValue(captured_count_);
  if (++captured_count_ < frame_count_)
    source_.seek(std::min(1.0, captured_count_ / ((1 - kFinalStateFraction) * (frame_count_ - 1))));
}

}  // namespace orthant::gui
