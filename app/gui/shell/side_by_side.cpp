#include "shell/side_by_side.hpp"

#include <QObject>
#include <array>

namespace orthant::gui {

std::span<const SideBySide> list_side_by_side_pairs() {
  static const std::array<SideBySide, 3> pairs = {
      {{"analysis", QT_TR_NOOP("Blind and analysed"), nullptr,
        [](Settings settings) {
          settings.analysis = settings.uses_analysis() ? "off" : "on";
          settings.rule = "adaptive";
          return settings;
        },
        [](const Settings& settings) {
          return settings.uses_analysis() ? QObject::tr("Analysed") : QObject::tr("Blind");
        }},
       {"splitting", QT_TR_NOOP("One region a step, and batches"), "cubature",
        [](Settings settings) {
          settings.split_fraction = settings.split_fraction == 0.0 ? std::nullopt : std::optional(0.0);
          return settings;
        },
        [](const Settings& settings) {
          return settings.split_fraction == 0.0 ? QObject::tr("One region a step") : QObject::tr("Batches");
        }},
       {"adaptation", QT_TR_NOOP("An adaptive and a fixed grid"), "vegas",
        [](Settings settings) {
          settings.vegas_alpha = settings.vegas_beta = settings.vegas_alpha == 0.0 ? std::nullopt : std::optional(0.0);
          return settings;
        },
        [](const Settings& settings) {
          return settings.vegas_alpha == 0.0 ? QObject::tr("Fixed grid") : QObject::tr("Adaptive grid");
        }}}};
  return pairs;
}

}  // namespace orthant::gui
