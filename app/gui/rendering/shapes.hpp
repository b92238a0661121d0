// Geometry for OpenGL.
#pragma once

#include <QRgb>
#include <QVector3D>
#include <vector>

namespace orthant::gui {

struct Vertex {
  QVector3D position;
  QRgb color;
};

struct Shapes {
  std::vector<Vertex> triangles = {};
  std::vector<Vertex> lines = {};
  std::vector<Vertex> points = {};
  float line_width = 1;  // This and `point_size` are in logical pixels, outside presentation mode.
  float point_size = 2.4F;

  void addLine(QVector3D from, QVector3D to, QRgb color) { lines.insert(lines.end(), {{from, color}, {to, color}}); }
  void addQuad(QVector3D a, QVector3D b, QVector3D c, QVector3D d, QRgb color) {
    for (const QVector3D corner : {a, b, c, a, c, d}) triangles.push_back({corner, color});
  }
};

}  // namespace orthant::gui
