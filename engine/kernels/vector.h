// Three-dimensional vectors for the simulations.
#pragma once

#include "kernels/items.h"

namespace orthant::dynamics {

struct Vec3 {
  double x;
  double y;
  double z;

  ORTHANT_INLINE Vec3 operator+(Vec3 b) const { return {x + b.x, y + b.y, z + b.z}; }
  ORTHANT_INLINE Vec3 operator-(Vec3 b) const { return {x - b.x, y - b.y, z - b.z}; }
  ORTHANT_INLINE Vec3 operator*(double factor) const { return {x * factor, y * factor, z * factor}; }
};

ORTHANT_KERNEL double dot(Vec3 a, Vec3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
ORTHANT_KERNEL Vec3 cross(Vec3 a, Vec3 b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}
ORTHANT_KERNEL double length(Vec3 a) { return sqrt(dot(a, a)); }

// Maps `u` and `v`, which are uniform in (0, 1), to a uniformly distributed unit vector.
ORTHANT_KERNEL Vec3 to_unit_vector(double u, double v) {
  const double sine = 2 * sqrt(u * (1 - u));
#ifdef __CUDACC_RTC__
  return {sine * cospi(2 * v), sine * sinpi(2 * v), 2 * u - 1};
#else
  return {sine * cos(kTwoPi * v), sine * sin(kTwoPi * v), 2 * u - 1};
#endif
}

// Copies every `stride`-th record of `in` to `out`, for visualisation.
template <class T>
struct CopyStrided {
  static constexpr const char* kHeader = "kernels/vector.h";
  static constexpr const char* kName = "picture";

  const T* in;
  T* out;
  u64 record_width;  // The number of elements in one record.
  u64 stride;

  ORTHANT_INLINE void operator()(u64 k) const {
    out[k] = in[k / record_width * stride * record_width + k % record_width];
  }
};

}  // namespace orthant::dynamics
