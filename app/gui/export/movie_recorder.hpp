// Captures the frames of a movie from the event loop, one at a time, and passes them to an encoder on another thread.
#pragma once

#include <QImage>
#include <QPointer>
#include <QTimer>
#include <functional>
#include <memory>

class QProgressDialog;

namespace orthant::gui {

constexpr double kDefaultMovieSeconds = 4;
constexpr const char* kMovieFilters = "MP4 movie (*.mp4);;Animated GIF (*.gif);;Numbered frames (*.png)";

struct MovieSource {
  QWidget* widget;                   // The parent of the progress dialog. It gives the caption its font and colours.
  std::function<void(double)> seek;  // To a fraction of the run. The fractions never decrease.
  std::function<bool()> is_ready;    // Whether the view shows the position of the last seek.
  std::function<QImage()> grab_image;
  std::function<QString()> get_caption;
  std::function<void()> finish;
};

class MovieRecorder : public QObject {
 public:
  MovieRecorder(MovieSource source, double seconds);
  ~MovieRecorder() override;

  // Returns the function that writes the movie, which must be called once, on another thread.
  [[nodiscard]] std::function<void()> makeEncodingTask(const QString& path) const;
  // Ends the export, and returns once its temporary files are removed. If `error_message` is not empty, it fails.
  void cancel(const QString& error_message = {});
  [[nodiscard]] bool isRecording() const { return timer_.isActive(); }

 private:
  struct FrameQueue;

  void captureFrame();
  void finish();

  MovieSource source_;
  int frame_count_;
  int captured_count_ = 0;
  std::shared_ptr<FrameQueue> queue_;
  QTimer timer_;
  QPointer<QProgressDialog> progress_dialog_;
};

}  // namespace orthant::gui
