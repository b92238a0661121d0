#version 330 core
uniform float lineWidth;
in vec4 lineColor;
noperspective in float centerDistance;
out vec4 fragmentColor;

void main() {
  fragmentColor = vec4(lineColor.rgb, lineColor.a * clamp(0.5 * lineWidth + 0.5 - abs(centerDistance), 0.0, 1.0));
}
