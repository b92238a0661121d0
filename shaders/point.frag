#version 330 core
// An antialiased disc of diameter pointSize, in a sprite that is one pixel larger.
uniform float pointSize;
in vec4 vertexColor;
out vec4 fragmentColor;

void main() {
  float radius = length(gl_PointCoord - 0.5) * (pointSize + 1.0);
  fragmentColor = vec4(vertexColor.rgb, vertexColor.a * clamp(0.5 * pointSize + 0.5 - radius, 0.0, 1.0));
}
