#version 330 core
// Marches a ray through a scalar field in the cube [-1, 1]^3, front to back. The field emits and absorbs light, and has
// a shaded isosurface and a horizontal cutting plane. The output is premultiplied by its opacity.
uniform sampler3D field;     // Values from -1 to 1.
uniform sampler2D colormap;  // One row.
uniform mat4 inverseTransform;
uniform vec3 supportLow;  // The field is negligible outside this box.
uniform vec3 supportHigh;
uniform float zeroColorPosition;  // 0.5 for a diverging colour map, and otherwise 0.
uniform float isoLevel;           // Of the absolute value. Above 1, there is no isosurface.
uniform float cutHeight;          // Nothing above it is drawn.
uniform float cellSize;
uniform float stepLength;
in vec2 textureCoordinate;
out vec4 fragmentColor;

const float kAbsorption = 3.0;  // Per unit length, where the field is 1.
const float kSurfaceOpacity = 0.72;
const float kPlaneOpacity = 0.94;
const float kMaxOpacity = 0.98;

float sampleField(vec3 point) { return textureLod(field, 0.5 * point + 0.5, 0.0).r; }

vec3 mapToColor(float value) {
  return textureLod(colormap, vec2(zeroColorPosition > 0.0 ? 0.5 + 0.5 * value : abs(value), 0.5), 0.0).rgb;
}

vec3 unproject(float depth) {
  vec4 point = inverseTransform * vec4(2.0 * textureCoordinate - 1.0, depth, 1.0);
  return point.xyz / point.w;
}

void composite(vec3 color, float opacity) { fragmentColor += (1.0 - fragmentColor.a) * opacity * vec4(color, 1.0); }

// A light at the eye and one above it illuminate both sides of the surface.
vec3 shadeSurface(vec3 point, vec3 direction) {
  vec2 h = vec2(cellSize, 0.0);
  vec3 gradient = vec3(sampleField(point + h.xyy) - sampleField(point - h.xyy),
                       sampleField(point + h.yxy) - sampleField(point - h.yxy),
                       sampleField(point + h.yyx) - sampleField(point - h.yyx));
  vec3 normal = normalize(gradient + 1e-12);
  normal = faceforward(normal, direction, normal);
  vec3 light = normalize(vec3(0.0, 0.0, 0.8) - direction);
  float highlight = pow(max(dot(normal, normalize(light - direction)), 0.0), 40.0);
  vec3 color = mapToColor(sign(sampleField(point)) * max(isoLevel, 0.55));
  return color * (0.3 + 0.85 * max(dot(normal, light), 0.0)) + 0.35 * highlight;
}

void main() {
  fragmentColor = vec4(0.0);
  vec3 origin = unproject(-1.0);
  vec3 direction = normalize(unproject(1.0) - origin) + 1e-9;

  vec3 planePoint = origin + (cutHeight - origin.z) / direction.z * direction;
  bool hitsPlane = cutHeight < 1.0 && all(lessThan(abs(planePoint.xy), vec2(1.0)));
  vec3 planeColor = mapToColor(sampleField(planePoint));
  if (hitsPlane && direction.z < 0.0) composite(planeColor, kPlaneOpacity);

  vec3 high = vec3(supportHigh.xy, max(min(supportHigh.z, cutHeight), supportLow.z));
  vec3 nearDistances = min((supportLow - origin) / direction, (high - origin) / direction);
  vec3 farDistances = max((supportLow - origin) / direction, (high - origin) / direction);
  float start = max(max(nearDistances.x, nearDistances.y), nearDistances.z);
  float span = min(min(farDistances.x, farDistances.y), farDistances.z) - start;
  int stepCount = int(ceil(span / stepLength));
  vec3 stride = span / float(max(stepCount, 1)) * direction;
  float absorptionPerStep = kAbsorption * length(stride);

  // Only the first crossing is shaded, and after the loop, so that neighbouring pixels follow the same branches.
  vec3 point = origin + start * direction;
  float previousLevel = abs(sampleField(point));
  vec3 surfacePoint = point;
  float surfaceWeight = 0.0;
  for (int k = 0; k < stepCount && fragmentColor.a < kMaxOpacity; ++k) {
    point += stride;
    float value = sampleField(point);
    float level = abs(value);
    if (surfaceWeight == 0.0 && (level >= isoLevel) != (previousLevel >= isoLevel)) {
      surfacePoint = point - (level - isoLevel) / (level - previousLevel) * stride;
      surfaceWeight = (1.0 - fragmentColor.a) * kSurfaceOpacity;
      fragmentColor.a += surfaceWeight;
    }
    composite(mapToColor(value), min(absorptionPerStep * level, 1.0));
    previousLevel = level;
  }
  fragmentColor.rgb += surfaceWeight * shadeSurface(surfacePoint, direction);
  if (hitsPlane && direction.z > 0.0) composite(planeColor, kPlaneOpacity);
}
