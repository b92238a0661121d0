// The light and dark themes.
#pragma once

#include <QFont>
#include <QPalette>

namespace orthant::gui {

QPalette make_theme_palette(bool use_dark_theme);
// Applies the theme to the whole application.
void apply_theme(bool use_dark_theme);

enum class TextRole { kSuccess, kWarning, kError, kMuted, kFunction, kNumber };

// Returns a text colour for `role` that is legible on the background of `palette`.
QColor get_text_color(TextRole role, const QPalette& palette);
// Returns `color`, lightened if both it and the background of `palette` are dark.
QColor adjust_series_color(QRgb color, const QPalette& palette);
// Returns the application's font at `scale` times its size. A widget with this font does not inherit another size.
QFont make_scaled_font(double scale);
// Returns the factor for the widths of lines and dots, which grow with `font` in presentation mode.
double get_line_scale(const QFont& font);
inline bool is_dark(const QPalette& palette) { return palette.base().color().lightness() < 128; }

}  // namespace orthant::gui
