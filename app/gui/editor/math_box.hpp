// Lays out a mathematical expression as glyph outlines.
#pragma once

#include <QFont>
#include <QPainterPath>

#include "orthant/typeset.hpp"

namespace orthant::gui {

// The origin of a box is the left end of its baseline.
struct MathBox {
  QPainterPath outline;
  double width = 0;
  double ascent = 0;
  double descent = 0;

  // Adds `other` at the right edge, with its baseline raised by `baseline_shift`.
  void append(const MathBox& other, double baseline_shift = 0);
  // Adds `other` at the horizontal offset `x`, with its baseline raised by `baseline_shift`.
  void insertAt(const MathBox& other, double x, double baseline_shift);
};

// `font_size` is in pixels.
MathBox lay_out_math(const MathNode& math, double font_size);

}  // namespace orthant::gui
