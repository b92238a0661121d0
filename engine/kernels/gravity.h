// Softened gravity with G = 1, a_i = sum_j m_j r_ij / (r_ij^2 + eps^2)^(3/2), and the leapfrog kernels that use it.
#pragma once

#include "kernels/items.h"

namespace orthant::dynamics {

// Holds a position and a mass, a velocity, or an acceleration and an ExtraSum.
template <class T>
struct ORTHANT_DEVICE_ALIGNAS(16) Vec4 {
  T x;
  T y;
  T z;
  T w;
};

// The quantity that is summed in `w` along with the acceleration. All values but kNone skip pairs at zero distance, as
// eps = 0 requires.
enum class ExtraSum { kNone, kPotential, kAbsSum };

// Returns series(e) to kTermCount terms, where (1 - e)^(-3/2) = 1 + e series(e).
template <int kTermCount, class Real, int kTerm = 1, class T>
ORTHANT_KERNEL T sum_inverse_cube_series(T e, double previous_coefficient = 1) {
  const double coefficient = previous_coefficient * (2 * kTerm + 1) / (2 * kTerm);
  if constexpr (kTerm == kTermCount) {
    return static_cast<Real>(coefficient) - T{};
  } else {
    return static_cast<Real>(coefficient) + e * sum_inverse_cube_series<kTermCount, Real, kTerm + 1>(e, coefficient);
  }
}

// T is a scalar, or a SIMD vector with one body in each lane.
template <class Real, class T>
ORTHANT_KERNEL T compute_softened_distance_squared(const Vec4<Real>& source, const Vec4<T>& body,
                                                   Real squared_softening) {
  const T dx = source.x - body.x;
  const T dy = source.y - body.y;
  const T dz = source.z - body.z;
  return dx * dx + (dy * dy + (dz * dz + squared_softening));
}

// Adds the acceleration due to `source` to `sum`. `inverse_distance` is Rsqrt::estimate(r2), the device's approximate
// reciprocal square root, which is accurate to Rsqrt::kBits bits. A series corrects it to full precision.
template <ExtraSum kExtra, class Rsqrt, class Real, class T>
ORTHANT_KERNEL void accumulate_acceleration(const Vec4<Real>& source, const Vec4<T>& body, T r2, T inverse_distance,
                                            Vec4<T>& sum) {
  constexpr int kTermCount = ((sizeof(Real) == 4 ? 24 : 53) - 1) / (Rsqrt::kBits - 1);
  const T dx = source.x - body.x;
  const T dy = source.y - body.y;
  const T dz = source.z - body.z;
  if constexpr (kExtra != ExtraSum::kNone) inverse_distance = r2 > 0 ? inverse_distance : T{};
  const T squared_inverse = inverse_distance * inverse_distance;
  T force_factor = squared_inverse * (inverse_distance * source.w);
  if constexpr (kTermCount > 0) {
    const T e = 1 - r2 * squared_inverse;
    force_factor += (force_factor * e) * sum_inverse_cube_series<kTermCount, Real>(e);
  }
  sum.x += force_factor * dx;
  sum.y += force_factor * dy;
  sum.z += force_factor * dz;
  if constexpr (kExtra != ExtraSum::kNone) {
    const T d2 = compute_softened_distance_squared(source, body, Real{0});
    sum.w += d2 > 0 ? force_factor * (kExtra == ExtraSum::kPotential ? -r2 : d2 * Rsqrt::estimate(d2)) : T{};
  }
}

// The sources are partitioned into slices, so that a launch saturates a GPU even when there are few bodies.
template <class Real>
struct AccelerationArguments {
  const Vec4<Real>* bodies;
  Vec4<Real>* sums;  // One row of `body_count` sums per slice.
  u32 body_count;
  u32 slice_size;
  u32 tile_size;
  Real squared_softening;
};

template <class Real>
struct AddSlices {
  static constexpr const char* kHeader = "kernels/gravity.h";
  static constexpr const char* kName = "leapfrog";

  const Vec4<Real>* sums;
  Vec4<Real>* out;
  u32 body_count;
  u32 slice_count;

  ORTHANT_INLINE void operator()(u64 i) const {
    Vec4<Real> total = {0, 0, 0, 0};
    for (u64 slice = 0; slice < slice_count; ++slice) {
      const Vec4<Real> partial = sums[slice * body_count + i];
      total = {total.x + partial.x, total.y + partial.y, total.z + partial.z, total.w + partial.w};
    }
    out[i] = total;
  }
};

// Updates v += a * kick, then x += v * drift.
template <class Real>
struct KickAndDrift {
  static constexpr const char* kHeader = "kernels/gravity.h";
  static constexpr const char* kName = "leapfrog";

  Vec4<Real>* bodies;
  Vec4<Real>* velocities;
  const Vec4<Real>* accelerations;
  Real kick;
  Real drift;

  ORTHANT_INLINE static Vec4<Real> advance(Vec4<Real> from, Vec4<Real> rate, Real time) {
    return {from.x + rate.x * time, from.y + rate.y * time, from.z + rate.z * time, from.w};
  }
  ORTHANT_INLINE void operator()(u64 i) const {
    velocities[i] = advance(velocities[i], accelerations[i], kick);
    bodies[i] = advance(bodies[i], velocities[i], drift);
  }
};

enum EnergySum { kKineticEnergy, kPotentialEnergy };

template <class Real>
struct MeasureEnergy {
  static constexpr const char* kHeader = "kernels/gravity.h";
  static constexpr const char* kName = "measure";

  const Vec4<Real>* bodies;
  const Vec4<Real>* velocities;
  const Vec4<Real>* accelerations;  // `w` holds the potential.

  ORTHANT_INLINE void operator()(u64 i, ReductionTotals& totals) const {
    const Vec4<double> v = {velocities[i].x, velocities[i].y, velocities[i].z, bodies[i].w};
    totals.sums[kKineticEnergy] += v.w * (v.x * v.x + v.y * v.y + v.z * v.z) / 2;
    totals.sums[kPotentialEnergy] += v.w * accelerations[i].w / 2;
  }
};

}  // namespace orthant::dynamics
