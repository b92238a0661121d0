#include "dynamics/cascade/gas.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace orthant::dynamics {
namespace {

constexpr u32 kParticlesPerChunk = 256;

u32 get_checked_particle_count(const Executor& executor, u32 particle_count) {
  executor.require_memory(Gas::kBytesPerParticle * particle_count, fmt::format("{:g} particles", 1.0 * particle_count));
  return particle_count;
}

}  // namespace

Gas::Gas(Executor& executor, Box box, u32 particle_count, u64 seed)
    : executor_(executor),
      box_(box),
      particle_count_(get_checked_particle_count(executor, particle_count)),
      seed_(seed),
      current_{executor.make_array<Vec3>(particle_count), executor.make_array<Vec3>(particle_count)},
      scratch_{executor.make_array<Vec3>(particle_count), executor.make_array<Vec3>(particle_count)},
      sorter_(executor, particle_count),
      chunks_per_layer_(1 + particle_count / box.layer_count / kParticlesPerChunk),
      chunk_moments_(executor.make_array<Moments>(std::size_t{chunks_per_layer_} * box.layer_count)) {}

void Gas::copy_from(Gas& other) {
  collision_step_count_ = other.collision_step_count_;
  executor_.upload(get_positions().data(), other.executor_.download(other.get_positions()).data(), particle_count_);
  executor_.upload(get_momenta().data(), other.executor_.download(other.get_momenta()).data(), particle_count_);
}

std::function<void()> Gas::save_state() {
  return [this, step_count = collision_step_count_, restore_entries = sorter_.save_entries(),
          particles = ParticleBuffer{executor_.clone_array(get_positions()), executor_.clone_array(get_momenta())}] {
    collision_step_count_ = step_count;
    current_ = particles;
    restore_entries();
  };
}

void Gas::stream_particles(double dt) {
  executor_.for_each(particle_count_, StreamParticles{current_.get_view(), box_, dt, sorter_.get_entries()}, 2);
  sorter_.sort(box_.get_cell_count());
  executor_.for_each(particle_count_,
                     ReorderParticles{current_.get_view(), scratch_.get_view(), sorter_.get_entries()});
  std::swap(current_, scratch_);
}

double Gas::collide(double probability_factor) {
  ++collision_step_count_;
  if (probability_factor == 0) return 0;
  const std::size_t weight = 16 + 4 * (particle_count_ / box_.get_cell_count());
  return executor_
      .reduce(
          box_.get_cell_count(),
          CollidePairs{current_.get_view(), sorter_.get_entries(), probability_factor, collision_step_count_, seed_},
          weight)
      .sums[0];
}

double Gas::find_max_cell_occupancy() {
  return executor_.reduce(particle_count_, FindMaxCellOccupancy{sorter_.get_entries(), particle_count_}).maxima[0];
}

std::vector<Moments> Gas::measure_layers() {
  executor_.for_each(
      chunk_moments_.size(),
      MeasureLayers{current_.get_view(), sorter_.get_entries(), box_.transverse_cell_count * box_.transverse_cell_count,
                    chunks_per_layer_, chunk_moments_.data()},
      kParticlesPerChunk);
  const std::vector<Moments> chunks = executor_.download(chunk_moments_);
  std::vector<Moments> layers(box_.layer_count);
  for (std::size_t k = 0; k < chunks.size(); ++k) layers[k / chunks_per_layer_].add(chunks[k]);
  return layers;
}

}  // namespace orthant::dynamics
