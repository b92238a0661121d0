// A Boltzmann gas of massless test particles in a reflecting box, which collide in pairs within cells.
#pragma once

#include "kernels/sampling.h"
#include "kernels/sort.h"
#include "kernels/vector.h"

namespace orthant::dynamics {

// The simulation box, centred on the origin. The cell index varies slowest along x, so particles sorted by cell form
// layers.
struct Box {
  Vec3 half_extent;
  Vec3 cells_per_length;
  u32 layer_count;
  u32 transverse_cell_count;  // The number of cells along each of y and z.

  ORTHANT_INLINE u32 get_cell_count() const { return layer_count * transverse_cell_count * transverse_cell_count; }
  ORTHANT_INLINE static u32 to_axis_index(double wall_distance, u32 cell_count) {
    const auto cell = static_cast<u32>(static_cast<int>(wall_distance));
    return cell < cell_count ? cell : cell_count - 1;
  }
  ORTHANT_INLINE u32 get_cell_index(Vec3 position) const {
    const Vec3 wall_distance = position + half_extent;
    return (to_axis_index(wall_distance.x * cells_per_length.x, layer_count) * transverse_cell_count +
            to_axis_index(wall_distance.y * cells_per_length.y, transverse_cell_count)) *
               transverse_cell_count +
           to_axis_index(wall_distance.z * cells_per_length.z, transverse_cell_count);
  }
};

struct Partons {
  Vec3* positions;
  Vec3* momenta;
  u32 particle_count;
};

// The last word of each Philox counter, which separates the random streams.
enum RandomStream : u32 { kPositions = 0xca5c, kEnergies, kPairs, kAngles };

// The first `left_count` particles fill x < 0, and the others x > 0. The energy divided by `left_scale` or
// `right_scale` is a gamma variate with the given `shape`, which is 3 in equilibrium.
struct InitializeGas {
  static constexpr const char* kHeader = "kernels/cascade.h";
  static constexpr const char* kName = "start";

  Partons gas;
  Vec3 half_extent;
  u32 left_count;
  double left_scale;
  double right_scale;
  int shape;  // 3 or 4
  u64 seed;

  ORTHANT_INLINE void operator()(u64 i) const {
    const PhiloxWords position_bits = philox({static_cast<u32>(i), 0, 0, kPositions}, seed);
    const PhiloxWords angle_bits = philox({static_cast<u32>(i), 1, 0, kPositions}, seed);
    const PhiloxWords u = philox({static_cast<u32>(i), 0, 0, kEnergies}, seed);
    const bool is_left = i < left_count;
    const double energy =
        -(is_left ? left_scale : right_scale) * log(to_unit_interval(u.a) * to_unit_interval(u.b) *
                                                    to_unit_interval(u.c) * (shape == 4 ? to_unit_interval(u.d) : 1));
    gas.positions[i] = {(is_left ? -half_extent.x : half_extent.x) * to_unit_interval(position_bits.a),
                        half_extent.y * (2 * to_unit_interval(position_bits.b) - 1),
                        half_extent.z * (2 * to_unit_interval(position_bits.c) - 1)};
    gas.momenta[i] = to_unit_vector(to_unit_interval(angle_bits.a), to_unit_interval(angle_bits.b)) * energy;
  }
};

// Advances each particle by `dt` at the speed of light, reflects it at the walls, and writes its cell index to
// `cell_keys`.
struct StreamParticles {
  static constexpr const char* kHeader = "kernels/cascade.h";
  static constexpr const char* kName = "stream";

  Partons gas;
  Box box;
  double dt;
  KeyIndexPair* cell_keys;

  // Handles any number of wall crossings.
  ORTHANT_INLINE static void reflect(double& position, double& momentum, double half_extent) {
    if (fabs(position) <= half_extent) return;
    const double crossing_count = floor((position + half_extent) / (2 * half_extent));
    position -= 2 * half_extent * crossing_count;
    if (crossing_count == 2 * floor(crossing_count / 2)) return;
    position = -position;
    momentum = -momentum;
  }
  ORTHANT_INLINE void operator()(u64 i) const {
    const Vec3 p = gas.momenta[i];
    Vec3 position = gas.positions[i] + p * (dt / length(p));
    Vec3 reflected = p;
    reflect(position.x, reflected.x, box.half_extent.x);
    reflect(position.y, reflected.y, box.half_extent.y);
    reflect(position.z, reflected.z, box.half_extent.z);
    if (reflected.x != p.x || reflected.y != p.y || reflected.z != p.z) gas.momenta[i] = reflected;
    gas.positions[i] = position;
    cell_keys[i] = {box.get_cell_index(position), static_cast<u32>(i)};
  }
};

struct ReorderParticles {
  static constexpr const char* kHeader = "kernels/cascade.h";
  static constexpr const char* kName = "sort";

  Partons from;
  Partons to;
  const KeyIndexPair* order;

  ORTHANT_INLINE void operator()(u64 i) const {
    to.positions[i] = from.positions[order[i].index];
    to.momenta[i] = from.momenta[order[i].index];
  }
};

// Returns the index of the first entry of `sorted` whose key is at least `cell`.
ORTHANT_KERNEL u32 find_cell_start(u32 cell, const KeyIndexPair* sorted, u32 count) {
  u32 first = 0;
  for (; count > 1; count -= count / 2) first += sorted[first + count / 2 - 1].key < cell ? count / 2 : 0;
  return first + (sorted[first].key < cell ? 1 : 0);
}

struct FindMaxCellOccupancy {
  static constexpr const char* kHeader = "kernels/cascade.h";
  static constexpr const char* kName = "start";

  const KeyIndexPair* sorted;
  u32 particle_count;

  ORTHANT_INLINE void operator()(u64 i, ReductionTotals& totals) const {
    if (i + 1 == particle_count || sorted[i + 1].key != sorted[i].key)
      totals.update_maximum(0, static_cast<double>(i + 1 - find_cell_start(sorted[i].key, sorted, particle_count)));
  }
};

// A pair collides with probability v_rel sigma dt / (N_test V), where v_rel = s / (2 E_1 E_2) <= 2. So of a cell's N
// particles, N (N - 1) sigma dt / (N_test V) pairs are drawn, and each is accepted with probability v_rel / 2.
struct CollidePairs {
  static constexpr const char* kHeader = "kernels/cascade.h";
  static constexpr const char* kName = "collide";

  Partons gas;
  const KeyIndexPair* sorted;
  double probability_scale;  // sigma dt / (N_test V)
  u32 step;
  u64 seed;

  ORTHANT_INLINE void operator()(u64 item, ReductionTotals& totals) const {
    const auto cell = static_cast<u32>(item);
    const u32 first = find_cell_start(cell, sorted, gas.particle_count);
    if (first + 1 >= gas.particle_count || sorted[first + 1].key != cell) return;
    const u64 count = find_cell_start(cell + 1, sorted, gas.particle_count) - first;
    const double expected_draw_count = fmin(probability_scale * static_cast<double>(count * (count - 1)), 4e9);
    const auto draw_count =
        static_cast<u32>(expected_draw_count + to_unit_interval(philox({cell, step, ~0U, kPairs}, seed).a));
    for (u32 draw = 0; draw < draw_count; ++draw) {
      const PhiloxWords random = philox({cell, step, draw, kPairs}, seed);
      const u64 i = count * random.a >> 32;
      const u64 other = (count - 1) * random.b >> 32;
      Vec3& momentum1 = gas.momenta[first + i];
      Vec3& momentum2 = gas.momenta[first + other + (other >= i ? 1 : 0)];
      const Vec3 p1 = momentum1;
      const Vec3 p2 = momentum2;
      const double e1 = length(p1);
      const double e2 = length(p2);
      const double s = 2 * (e1 * e2 - dot(p1, p2));
      if (!(4 * e1 * e2 * to_unit_interval(random.c) < s)) continue;
      // Scatter isotropically in the pair's centre-of-momentum frame, and boost back.
      const Vec3 total = p1 + p2;
      const Vec3 d =
          to_unit_vector(to_unit_interval(random.d), to_unit_interval(philox({cell, step, draw, kAngles}, seed).a));
      const double mass = sqrt(s);
      const Vec3 scattered = (d * mass + total * (1 + dot(total, d) / (e1 + e2 + mass))) * 0.5;
      momentum1 = scattered;
      momentum2 = total - scattered;
      totals.sums[0] += 1;
    }
  }
};

// Sums over particles: the components of the energy-momentum tensor along x, and E^2.
struct Moments {
  double count;
  double energy;
  double momentum;
  double stress;
  double squared_energy;

  ORTHANT_INLINE void add(const Moments& partial, double weight = 1) {
    *this = {count + weight * partial.count, energy + weight * partial.energy, momentum + weight * partial.momentum,
             stress + weight * partial.stress, squared_energy + weight * partial.squared_energy};
  }
};

// Sums the Moments of each layer, in `chunks_per_layer` partial sums.
struct MeasureLayers {
  static constexpr const char* kHeader = "kernels/cascade.h";
  static constexpr const char* kName = "measure";

  Partons gas;
  const KeyIndexPair* sorted;
  u32 cells_per_layer;
  u32 chunks_per_layer;
  Moments* out;

  ORTHANT_INLINE void operator()(u64 item) const {
    const auto layer = static_cast<u32>(item / chunks_per_layer);
    const u64 chunk = item % chunks_per_layer;
    const u32 first = find_cell_start(layer * cells_per_layer, sorted, gas.particle_count);
    const u64 count = find_cell_start((layer + 1) * cells_per_layer, sorted, gas.particle_count) - first;
    Moments sum = {};
    for (u64 i = first + count * chunk / chunks_per_layer, end = first + count * (chunk + 1) / chunks_per_layer;
         i < end; ++i) {
      const Vec3 p = gas.momenta[i];
      const double energy = length(p);
      sum.add({1, energy, p.x, p.x * p.x / energy, energy * energy});
    }
    out[item] = sum;
  }
};

}  // namespace orthant::dynamics
