#version 330 core
// Expands a line to a rectangle, since core OpenGL guarantees neither wide nor smooth lines.
layout(lines) in;
layout(triangle_strip, max_vertices = 4) out;
uniform vec2 viewportSize;
uniform float lineWidth;  // In pixels.
in vec4 vertexColor[];
out vec4 lineColor;
noperspective out float centerDistance;  // In pixels, signed.

void main() {
  vec2 direction = (gl_in[1].gl_Position.xy / gl_in[1].gl_Position.w - gl_in[0].gl_Position.xy / gl_in[0].gl_Position.w) *
                   viewportSize;
  if (dot(direction, direction) == 0.0) return;
  vec2 normal = normalize(vec2(-direction.y, direction.x)) * 2.0 / viewportSize;
  for (int k = 0; k < 4; ++k) {
    vec4 end = gl_in[k / 2].gl_Position;
    float offset = (k % 2 == 0 ? -0.5 : 0.5) * (lineWidth + 1.0);
    centerDistance = offset;
    lineColor = vertexColor[k / 2];
    gl_Position = vec4(end.xy + offset * normal * end.w, end.zw);
    EmitVertex();
  }
}
