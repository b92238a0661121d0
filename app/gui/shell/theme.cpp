#include "shell/theme.hpp"

#include <QApplication>
#include <QProxyStyle>
#include <QToolTip>
#include <algorithm>
#include <array>

namespace orthant::gui {

namespace {

// Fusion is the only style that takes every colour from the palette. Its tabs are narrowed to fit a small window.
class CompactFusionStyle final : public QProxyStyle {
 public:
  CompactFusionStyle() : QProxyStyle("Fusion") {}

  int pixelMetric(PixelMetric metric, const QStyleOption* option, const QWidget* widget) const override {
    constexpr int kTabPadding = 10;
    return metric == PM_TabBarTabHSpace ? kTabPadding : QProxyStyle::pixelMetric(metric, option, widget);
  }
};

}  // namespace

QPalette make_theme_palette(bool use_dark_theme) {
  QPalette palette(QColor(use_dark_theme ? 0x444a57 : 0xf6f7f9), QColor(use_dark_theme ? 0x363b46 : 0xf0f2f5));
  const auto set_colors = [&](std::initializer_list<QPalette::ColorRole> roles, QRgb light_color, QRgb dark_color) {
    for (const QPalette::ColorRole role : roles)
      palette.setColor(role, QColor(use_dark_theme ? dark_color : light_color));
  };
  using enum QPalette::ColorRole;
  set_colors({Base, ToolTipBase}, 0xffffff, 0x191c22);
  set_colors({AlternateBase}, 0xf5f7fa, 0x22262d);
  set_colors({Text, WindowText, ButtonText, ToolTipText}, 0x1d2430, 0xe3e7ee);
  set_colors({PlaceholderText}, 0x7d8592, 0x868e9b);
  set_colors({Mid}, 0xd0d5dd, 0x454b57);
  set_colors({Highlight}, 0x2878c8, 0x3d8fe0);
  set_colors({HighlightedText}, 0xffffff, 0xffffff);
  set_colors({Link}, 0x1a66b3, 0x74b6ff);
  for (const QPalette::ColorRole role : {Text, WindowText, ButtonText})
    palette.setColor(QPalette::Disabled, role, QColor(use_dark_theme ? 0x858c99 : 0xa0a7b2));
  return palette;
}

void apply_theme(bool use_dark_theme) {
  [[maybe_unused]] static const bool is_style_set = (QApplication::setStyle(new CompactFusionStyle), true);
  QApplication::setPalette(make_theme_palette(use_dark_theme));
  QToolTip::setPalette(make_theme_palette(use_dark_theme));
}

QColor get_text_color(TextRole role, const QPalette& palette) {
  constexpr std::array<std::array<QRgb, 2>, 6> kColors = {{{0x17793f, 0x58d08c},
                                                           {0xa85a08, 0xf0ad4e},
                                                           {0xc62828, 0xff7b72},
                                                           {0x6b7380, 0x98a0ad},
                                                           {0x1a66b3, 0x74b6ff},
                                                           {0xa85a08, 0xf0b070}}};
  return kColors.at(static_cast<std::size_t>(role)).at(is_dark(palette) ? 1 : 0);
}

QFont make_scaled_font(double scale) {
  QFont font = QApplication::font();
  font.setPointSizeF(scale * font.pointSizeF());
  return font;
}

double get_line_scale(const QFont& font) {
  return std::max(1.0, 2 * font.pointSizeF() / QApplication::font().pointSizeF() - 1);
}

QColor adjust_series_color(QRgb color, const QPalette& palette) {
  const QColor base_color = QColor::fromRgba(color);
  return is_dark(palette) && base_color.lightness() < 110 ? base_color.lighter(140) : base_color;
}

}  // namespace orthant::gui
