// The particles of the cascade, and their streaming and collisions, on one executor.
#pragma once

#include "backends/key_sorter.hpp"
#include "kernels/cascade.h"

namespace orthant::dynamics {

class Gas {
 public:
  static constexpr double kBytesPerParticle = 4 * sizeof(Vec3) + 2 * sizeof(KeyIndexPair) + 1;

  // Throws MachineError if `particle_count` particles do not fit in the executor's memory.
  Gas(Executor& executor, Box box, u32 particle_count, u64 seed);

  // To initialize the gas, fill these arrays and then call stream_particles(0).
  [[nodiscard]] const Array<Vec3>& get_positions() const { return current_.positions; }
  [[nodiscard]] const Array<Vec3>& get_momenta() const { return current_.momenta; }
  [[nodiscard]] Partons get_partons() const { return current_.get_view(); }
  void copy_from(Gas& other);
  // Returns a function that restores the current state.
  std::function<void()> save_state();

  // Moves the particles freely for `dt`, and sorts them by cell. The resulting order is deterministic.
  void stream_particles(double dt);
  // `probability_factor` is sigma dt / (N_test V). Returns the number of collisions.
  double collide(double probability_factor);
  double find_max_cell_occupancy();
  // Returns the moments of each layer of cells along x.
  std::vector<Moments> measure_layers();

 private:
  struct ParticleBuffer {
    Array<Vec3> positions;
    Array<Vec3> momenta;

    [[nodiscard]] Partons get_view() const {
      return {positions.data(), momenta.data(), static_cast<u32>(positions.size())};
    }
  };

  Executor& executor_;
  Box box_;
  u32 particle_count_;
  u64 seed_;
  u32 collision_step_count_ = 0;  // The number of calls to collide().
  ParticleBuffer current_;
  ParticleBuffer scratch_;
  KeySorter sorter_;
  u32 chunks_per_layer_;
  Array<Moments> chunk_moments_;
};

}  // namespace orthant::dynamics
