#include "export/movie_encoder.hpp"

#include <QDir>
#include <QFileInfo>
#include <QProcess>
#include <QStandardPaths>
#include <QTemporaryDir>

namespace orthant::gui {
namespace {

constexpr int kEncoderPollMs = 50;
constexpr int kFastPngQuality = 80;  // For PNG, a higher quality means less compression.

QString get_lower_case_suffix(const QString& path) { return QFileInfo(path).suffix().toLower(); }

class FfmpegProcess {
 public:
  // All paths in `arguments` are fixed names in `working_directory`, so ffmpeg never parses a user's file name.
  FfmpegProcess(const QString& program, const QString& working_directory, const QStringList& arguments,
                std::stop_token stop_token)
      : stop_token_(std::move(stop_token)) {
    process_.setWorkingDirectory(working_directory);
    process_.start(program, QStringList{"-hide_banner", "-loglevel", "error", "-y"} + arguments);
    if (!process_.waitForStarted()) throwFailure();
  }
  FfmpegProcess(const FfmpegProcess&) = delete;
  FfmpegProcess& operator=(const FfmpegProcess&) = delete;
  ~FfmpegProcess() {
    process_.kill();
    process_.waitForFinished();
  }

  void writeFrame(const QImage& frame) {
    process_.write(reinterpret_cast<const char*>(frame.constBits()), frame.sizeInBytes());
    while (process_.bytesToWrite() > 0 && isRunning()) process_.waitForBytesWritten(kEncoderPollMs);
    if (!isRunning()) throwFailure();
  }

  void finish() {
    process_.closeWriteChannel();
    while (isRunning()) process_.waitForFinished(kEncoderPollMs);
    if (process_.exitStatus() != QProcess::NormalExit || process_.exitCode() != 0) throwFailure();
  }

 private:
  [[nodiscard]] bool isRunning() const {
    if (stop_token_.stop_requested()) throw ExportCancelled();
    return process_.state() != QProcess::NotRunning;
  }

  [[noreturn]] void throwFailure() {
    const QString output = QString::fromLocal8Bit(process_.readAllStandardError()).trimmed().section('\n', 0, 0);
    throw MachineError("ffmpeg failed: " +
                       (output.isEmpty() ? QString("exit code %1").arg(process_.exitCode()) : output).toStdString());
  }

  QProcess process_;
  std::stop_token stop_token_;
};

// Returns the name of the movie in `directory`.
QString encode_video(const QString& program, const QString& directory, const QString& format, int frame_count,
                     const std::function<QImage()>& get_next_frame, const std::stop_token& stop_token) {
  const QImage first_frame = get_next_frame();
  const auto run_pass = [&](const QString& arguments) {
    return FfmpegProcess(program, directory, arguments.split(' '), stop_token);
  };
  // A GIF's palette depends on all frames, so they are first stored losslessly on disk.
  FfmpegProcess encoder = run_pass(
      QString("-f rawvideo -pixel_format rgb32 -video_size %1x%2 -framerate %3 -i pipe:0 ")
          .arg(first_frame.width())
          .arg(first_frame.height())
          .arg(kMovieFramesPerSecond) +
      (format == "gif"
           ? "-c:v ffv1 -pix_fmt bgr0 frames.nut"
           : "-vf crop=trunc(iw/2)*2:trunc(ih/2)*2:0:0,scale=out_color_matrix=bt709 -colorspace bt709 -pix_fmt yuv420p "
             "-crf 18 -preset veryfast -movflags +faststart movie.mp4"));
  for (int k = 0; k < frame_count; ++k)
    encoder.writeFrame(
        (k == 0 ? first_frame : get_next_frame()).scaled(first_frame.size()).convertToFormat(QImage::Format_RGB32));
  encoder.finish();
  if (format == "gif") {
    run_pass("-i frames.nut -vf palettegen -update 1 palette.png").finish();
    run_pass("-i frames.nut -i palette.png -lavfi paletteuse=dither=none:diff_mode=rectangle movie.gif").finish();
  }
  return "movie." + format;
}

// Renames each of `names` in `staging_directory` to its entry of `paths`. If one fails, it removes those before it.
void publish_files(const QTemporaryDir& staging_directory, const QStringList& names, const QStringList& paths) {
  for (qsizetype k = 0; k < names.size(); ++k) {
    std::error_code error;
    std::filesystem::rename(QFile(staging_directory.filePath(names[k])).filesystemFileName(),
                            QFile(paths[k]).filesystemFileName(), error);
    if (!error) continue;
    for (const QString& path : paths.first(k)) QFile::remove(path);
    throw MachineError("cannot write " + paths[k].toStdString() + ": " + error.message());
  }
}

}  // namespace

bool is_video_path(const QString& path) { return QStringList{"mp4", "gif"}.contains(get_lower_case_suffix(path)); }

void validate_movie_path(const QString& path) {
  if (!is_video_path(path) && get_lower_case_suffix(path) != "png")
    throw InputError("a movie's file extension must be .mp4, .gif, or .png for numbered frames, not '" +
                     get_lower_case_suffix(path).toStdString() + "'");
}

void encode_movie(const QString& path, int frame_count, const std::function<QImage()>& get_next_frame,
                  const std::stop_token& stop_token) {
  validate_movie_path(path);
  const QFileInfo file(QFileInfo(path).isSymLink() ? QFileInfo(path).symLinkTarget() : path);
  if (file.exists() && !file.isFile())
    throw MachineError("cannot write " + path.toStdString() + ": it is not a regular file");
  const QTemporaryDir staging_directory(file.absoluteDir().filePath(".orthant-movie-XXXXXX"));
  if (!staging_directory.isValid())
    throw MachineError("cannot write " + path.toStdString() + ": " + staging_directory.errorString().toStdString());
  const QString program = QStandardPaths::findExecutable("ffmpeg");
  if (is_video_path(path) && !program.isEmpty()) {
    const QString name = encode_video(program, staging_directory.path(), get_lower_case_suffix(path), frame_count,
                                      get_next_frame, stop_token);
    return publish_files(staging_directory, {name}, {file.absoluteFilePath()});
  }
  QStringList names;
  QStringList paths;
  for (int k = 1; k <= frame_count; ++k) {
    names << file.completeBaseName() + QString("-%1.png").arg(k, 4, 10, QChar('0'));
    paths << file.absoluteDir().filePath(names.back());
    if (!get_next_frame().save(staging_directory.filePath(names.back()), "PNG", kFastPngQuality))
      throw MachineError("cannot write " + paths.back().toStdString());
  }
  publish_files(staging_directory, names, paths);
  if (is_video_path(path))
    throw MachineError(QString("ffmpeg was not found, so the frames were written as %1 to %2 instead. For a movie, "
                               "install it: sudo apt install ffmpeg")
                           .arg(names.front(), names.back())
                           .toStdString());
}

}  // namespace orthant::gui
