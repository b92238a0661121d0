// Compiled once for each instruction set. It must not use inline functions with external linkage, because the linker
// could select this copy for a CPU that cannot run it.
#include "dynamics/simd_accelerations.hpp"
#include "expression/vectors.hpp"

namespace orthant::dynamics {
namespace {

struct ApproximateRsqrt {
  static constexpr int kBits = kEstimateBits;

  template <class T>
  ORTHANT_INLINE static T estimate(T x) {
    return estimate_rsqrt(x);
  }
};

// Each SIMD lane holds one target body, and the loop iterates over the sources.
template <class Real, ExtraSum kExtra>
void compute_accelerations(const AccelerationArguments<Real>& arguments, u32 first, u32 end) {
  constexpr u32 kLaneCount = kVectorBytes / sizeof(Real);
  constexpr u32 kSourcesPerTile = 128;
  const Real squared_softening = arguments.squared_softening;
  for (; first < end; first += kLaneCount) {
    Real lanes[3][kLaneCount];
    for (u32 lane = 0; lane < kLaneCount; ++lane) {
      const Vec4<Real> body = arguments.bodies[first + lane < end ? first + lane : first];
      lanes[0][lane] = body.x, lanes[1][lane] = body.y, lanes[2][lane] = body.z;
    }
    Vec4<Vector<Real>> bodies{};
    Vec4<Vector<Real>> sums{};
    __builtin_memcpy(&bodies, lanes, sizeof(lanes));
    // Two short loops over a tile keep more pairs in the pipeline than one long dependency chain would.
    for (u32 tile_start = 0; tile_start < arguments.body_count; tile_start += kSourcesPerTile) {
      const Vec4<Real>* sources = arguments.bodies + tile_start;
      const u32 source_count =
          arguments.body_count - tile_start < kSourcesPerTile ? arguments.body_count - tile_start : kSourcesPerTile;
      Vector<Real> squared_distances[kSourcesPerTile];
      Vector<Real> inverse_distances[kSourcesPerTile];
#pragma GCC unroll 4
      for (u32 j = 0; j < source_count; ++j)
        inverse_distances[j] = ApproximateRsqrt::estimate(
            squared_distances[j] = compute_softened_distance_squared(sources[j], bodies, squared_softening));
#pragma GCC unroll 4
      for (u32 j = 0; j < source_count; ++j)
        accumulate_acceleration<kExtra, ApproximateRsqrt>(sources[j], bodies, squared_distances[j],
                                                          inverse_distances[j], sums);
    }
    const Vec4<Vector<Real>> lane_sums = sums;
    for (u32 lane = 0; lane < kLaneCount && first + lane < end; ++lane)
      arguments.sums[first + lane] = {lane_sums.x[lane], lane_sums.y[lane], lane_sums.z[lane], lane_sums.w[lane]};
  }
}

}  // namespace

namespace ORTHANT_INSTRUCTION_SET {
using enum ExtraSum;
extern const AccelerationKernels loops = {
    {compute_accelerations<float, kNone>, compute_accelerations<float, kPotential>,
     compute_accelerations<float, kAbsSum>},
    {compute_accelerations<double, kNone>, compute_accelerations<double, kPotential>,
     compute_accelerations<double, kAbsSum>}};
}  // namespace ORTHANT_INSTRUCTION_SET

}  // namespace orthant::dynamics
