#version 330 core
// Coloured triangles, lines and points.
layout(location = 0) in vec3 position;
layout(location = 1) in vec4 color;
uniform mat4 transform;
uniform float pointSize;
out vec4 vertexColor;

void main() {
  gl_Position = transform * vec4(position, 1.0);
  gl_PointSize = pointSize + 1.0;
  vertexColor = color;
}
