// Writes a sequence of images as a movie, through ffmpeg, or as numbered PNG files. Its memory use does not depend on
// the number of frames.
#pragma once

#include <QImage>
#include <functional>
#include <stop_token>

#include "orthant/errors.hpp"

namespace orthant::gui {

constexpr int kMovieFramesPerSecond = 30;

struct ExportCancelled : Error {
  ExportCancelled() : Error("the export was cancelled") {}
};

// Returns whether `path` ends in .mp4 or .gif.
bool is_video_path(const QString& path);
// Throws InputError unless `path` ends in .mp4, .gif or .png.
void validate_movie_path(const QString& path);

// Calls `get_next_frame` `frame_count` times, and blocks until the movie is complete. For NAME.png it writes
// NAME-0001.png and so on. Without ffmpeg it does the same, and then throws MachineError. After any other exception, or
// a stop request, which throws ExportCancelled, it leaves no file.
void encode_movie(const QString& path, int frame_count, const std::function<QImage()>& get_next_frame,
                  const std::stop_token& stop_token);

}  // namespace orthant::gui
