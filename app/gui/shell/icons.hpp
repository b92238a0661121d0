// The toolbar's icons. They are drawn as vectors in the colours of the current theme.
#pragma once

#include <QIcon>

namespace orthant::gui {

enum class IconId {
  kGallery,
  kOpen,
  kSave,
  kRestart,
  kStop,
  kContinue,
  kStep,
  kTextbook,
  kSideBySide,
  kMovie,
  kPresent,
  kPlay,
  kPause,
  kPrevious,
  kNext,
  kExport,
  kMaximize,
};

QIcon make_icon(IconId id);

}  // namespace orthant::gui
