#version 330 core
uniform sampler2D image;
in vec2 textureCoordinate;
out vec4 fragmentColor;

void main() { fragmentColor = texture(image, textureCoordinate); }
