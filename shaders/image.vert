#version 330 core
// One rectangle, drawn as a strip of four vertices with no buffer.
uniform vec4 corners;  // Lower left and upper right, in clip coordinates.
out vec2 textureCoordinate;

void main() {
  textureCoordinate = vec2(gl_VertexID & 1, gl_VertexID >> 1);
  gl_Position = vec4(mix(corners.xy, corners.zw, textureCoordinate), 0.0, 1.0);
}
