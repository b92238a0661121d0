#include "editor/math_box.hpp"

#include <QFontMetricsF>
#include <QHash>
#include <QPen>
#include <QTransform>
#include <algorithm>

namespace orthant::gui {
namespace {

using Kind = MathNode::Kind;

// These constants are relative to the font size.
constexpr double kMathAxisHeight = 0.26;  // The height of a fraction bar above the baseline.
constexpr double kRuleThickness = 0.055;
constexpr double kScriptScale = 0.72;

MathBox scale_box(MathBox box, double x_scale, double y_scale) {
  return {QTransform::fromScale(x_scale, y_scale).map(box.outline), box.width * x_scale, box.ascent * y_scale,
          box.descent * y_scale};
}

MathBox make_space(double width) { return {{}, width}; }

MathBox lay_out_glyphs(const std::string& text, bool is_italic) {
  constexpr int kReferencePixelSize = 100;
  constexpr int kMaxCacheSize = 2000;
  static QHash<std::pair<QString, bool>, MathBox> cache;
  if (cache.size() > kMaxCacheSize) cache.clear();
  const QString characters = QString::fromStdString(text);
  MathBox& box = cache[{characters, is_italic}];
  if (box.width > 0) return box;
  QFont font(QStringList{"STIX", "DejaVu Serif"});
  font.setPixelSize(kReferencePixelSize);
  font.setItalic(is_italic);
  box.outline.addText(0, 0, font, characters);
  const QRectF glyph_bounds = box.outline.boundingRect();
  box.width = std::max(QFontMetricsF(font).horizontalAdvance(characters), glyph_bounds.right() + 2);
  box.ascent = std::max(-glyph_bounds.top(), 0.45 * kReferencePixelSize);
  box.descent = std::max(glyph_bounds.bottom(), 0.0);
  return box = scale_box(box, 1.0 / kReferencePixelSize, 1.0 / kReferencePixelSize);
}

// Stretches `glyph` to `height` and centres it on `center_height`. The width scales by the vertical factor raised to
// `width_exponent`.
MathBox stretch_glyph(const std::string& glyph, double height, double center_height, double width_exponent = 0.3) {
  const MathBox unscaled = lay_out_glyphs(glyph, false);
  const double factor = std::max(height / (unscaled.ascent + unscaled.descent), 1.0);
  const MathBox stretched = scale_box(unscaled, std::pow(factor, width_exponent), factor);
  MathBox positioned;
  positioned.append(stretched, center_height - (stretched.ascent - stretched.descent) / 2);
  return positioned;
}

MathBox lay_out_node(const MathNode& math, bool in_script);

MathBox lay_out_script(const MathNode& math, double factor = kScriptScale) {
  return scale_box(lay_out_node(math, true), factor, factor);
}

MathBox lay_out_fraction(const MathNode& math, bool in_script) {
  const MathBox numerator = in_script ? lay_out_script(math.children[0], 0.85) : lay_out_node(math.children[0], false);
  const MathBox denominator =
      in_script ? lay_out_script(math.children[1], 0.85) : lay_out_node(math.children[1], false);
  const double width = std::max(numerator.width, denominator.width) + 0.3;
  MathBox box = make_space(width);
  box.insertAt(numerator, (width - numerator.width) / 2, kMathAxisHeight + 0.14 + std::max(numerator.descent, 0.1));
  box.insertAt(denominator, (width - denominator.width) / 2,
               kMathAxisHeight - 0.14 - std::max(denominator.ascent, 0.66));
  box.outline.addRect(0.08, -kMathAxisHeight - kRuleThickness / 2, width - 0.16, kRuleThickness);
  return box;
}

MathBox lay_out_root(const MathBox& radicand) {
  const double top = -std::max(radicand.ascent, 0.66) - 0.14;
  const double bottom = radicand.descent + 0.06;
  QPainterPath sign({0.03, bottom - 0.36});
  for (const QPointF corner : {QPointF(0.16, bottom - 0.44), {0.34, bottom}, {0.6, top}, {0.72 + radicand.width, top}})
    sign.lineTo(corner);
  MathBox box{QPainterPathStroker(QPen(Qt::black, 100 * kRuleThickness))
                  .createStroke(QTransform::fromScale(100, 100).map(sign)),
              100 * (0.76 + radicand.width), 100 * (0.05 - top), 100 * bottom};
  box = scale_box(box, 0.01, 0.01);
  box.insertAt(radicand, 0.66, 0);
  return box;
}

MathBox lay_out_scripts(const MathNode& math, bool in_script) {
  MathBox box = lay_out_node(math.children[0], in_script);
  const MathBox base = box;
  const MathBox superscript = lay_out_script(math.children[2]);
  if (!math.children[1].empty())
    box.insertAt(lay_out_script(math.children[1]), base.width, -std::max(0.18, base.descent - 0.1));
  if (!math.children[2].empty())
    box.insertAt(superscript, base.width + 0.02, std::max({0.4, base.ascent - 0.32, superscript.descent + 0.2}));
  return box;
}

MathBox lay_out_large_operator(const MathNode& math, bool in_script) {
  const bool is_integral = math.text == "∫";
  MathBox sign =
      stretch_glyph(math.text, in_script ? 1 : (is_integral ? 2.2 : 1.3), kMathAxisHeight, is_integral ? 0.55 : 1);
  const MathBox lower_limit = lay_out_script(math.children[0]);
  const MathBox upper_limit = lay_out_script(math.children[1]);
  MathBox box;
  if (is_integral || in_script) {
    box = sign;
    box.insertAt(lower_limit, (is_integral ? 0.55 : 1) * sign.width, -sign.descent);
    box.insertAt(upper_limit, sign.width + 0.04, sign.ascent - 0.42 + std::max(upper_limit.descent - 0.2, 0.0));
  } else {
    const double width = std::max({sign.width, lower_limit.width, upper_limit.width});
    box.insertAt(sign, (width - sign.width) / 2, 0);
    box.insertAt(lower_limit, (width - lower_limit.width) / 2, -sign.descent - 0.1 - lower_limit.ascent);
    box.insertAt(upper_limit, (width - upper_limit.width) / 2, sign.ascent + 0.1 + upper_limit.descent);
  }
  box.append(make_space(0.12));
  return box;
}

MathBox add_brackets(const MathBox& contents, const std::string& opening, const std::string& closing) {
  const double ascent = std::max(contents.ascent, 0.68);
  const double descent = std::max(contents.descent, 0.18);
  MathBox box = stretch_glyph(opening, ascent + descent + 0.04, (ascent - descent) / 2);
  box.append(contents);
  if (!closing.empty()) box.append(stretch_glyph(closing, ascent + descent + 0.04, (ascent - descent) / 2));
  return box;
}

MathBox lay_out_cases(const MathNode& math) {
  std::vector<MathBox> cells;
  double value_column_width = 0;
  for (const MathNode& part : math.children) {
    cells.push_back(lay_out_node(part, false));
    if (cells.size() % 2 == 1) value_column_width = std::max(value_column_width, cells.back().width);
  }
  MathBox table;
  for (std::size_t k = 0; k < cells.size(); k += 2) {
    const double baseline_shift =
        k == 0 ? 0 : -table.descent - 0.3 - std::max({cells[k].ascent, cells[k + 1].ascent, 0.68});
    table.insertAt(cells[k], 0, baseline_shift);
    table.insertAt(cells[k + 1], value_column_width + 0.8, baseline_shift);
  }
  MathBox centered;
  centered.append(table, kMathAxisHeight - (table.ascent - table.descent) / 2);
  return add_brackets(centered, "{", "");
}

MathBox lay_out_node(const MathNode& math, bool in_script) {
  MathBox box;
  switch (math.kind) {
    case Kind::kRow:
      for (const MathNode& part : math.children) box.append(lay_out_node(part, in_script));
      return box;
    case Kind::kOperator:
      for (const MathBox& part :
           {make_space(in_script ? 0.03 : 0.2), lay_out_glyphs(math.text, false), make_space(in_script ? 0.03 : 0.2)})
        box.append(part);
      return box;
    case Kind::kSpace: return make_space(in_script ? 0.1 : 0.17);
    case Kind::kFraction: return lay_out_fraction(math, in_script);
    case Kind::kRoot: return lay_out_root(lay_out_node(math.children[0], in_script));
    case Kind::kScripts: return lay_out_scripts(math, in_script);
    case Kind::kLargeOperator: return lay_out_large_operator(math, in_script);
    case Kind::kBrackets:
      return add_brackets(lay_out_node(math.children[0], in_script), math.text, get_closing_bracket(math.text));
    case Kind::kCases: return lay_out_cases(math);
    default: return lay_out_glyphs(math.text, math.kind == Kind::kItalic);
  }
}

}  // namespace

void MathBox::append(const MathBox& other, double baseline_shift) { insertAt(other, width, baseline_shift); }

void MathBox::insertAt(const MathBox& other, double x, double baseline_shift) {
  outline.setFillRule(Qt::WindingFill);
  outline.addPath(other.outline.translated(x, -baseline_shift));
  width = std::max(width, x + other.width);
  ascent = std::max(ascent, other.ascent + baseline_shift);
  descent = std::max(descent, other.descent - baseline_shift);
}

MathBox lay_out_math(const MathNode& math, double font_size) {
  return scale_box(lay_out_node(math, false), font_size, font_size);
}

}  // namespace orthant::gui
