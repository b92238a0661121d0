// The pairs of settings that can be played side by side.
#pragma once

#include <QString>
#include <span>

#include "orthant/problem.hpp"

namespace orthant::gui {

struct SideBySide {
  const char* key;  // For the command line.
  const char* title;
  const char* method;  // The method that the pair needs, or null for any.
  // Returns the settings of the second run, which differ from those of the first in one respect.
  Settings (*make_companion_settings)(Settings settings);
  // Returns the label of the run with `settings`.
  QString (*describe_settings)(const Settings& settings);
};

std::span<const SideBySide> list_side_by_side_pairs();

}  // namespace orthant::gui
