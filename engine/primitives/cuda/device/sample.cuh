// The sampling kernel of VEGAS and the lattice method: one warp per task. ORTHANT_PERIODIZATION expands to the
// periodization in `layout`, or to a constant. Shared memory holds each warp's phases, then the grid, then the training
// histogram.
#pragma once

#include "kernels/sampling.h"
#include "primitives/cuda/device/evaluate.cuh"

namespace orthant {

// The grid in shared memory. One load of 16 bytes serves 8 lanes if their addresses differ modulo 128. Any 8 adjacent
// lanes have one point in each eighth of their stratum, so the bits that select the eighth are rotated to the lowest
// position of a bin's index.
struct SharedGrid {
  struct alignas(16) Chunk {
    Real values[16 / sizeof(Real)];
  };
  static constexpr int kChunksPerBin = sizeof(BasicGridBin<Real>) / sizeof(Chunk);

  Chunk* chunks;

  ORTHANT_KERNEL Chunk& get_chunk(int axis, u32 bin, int part, u32 stratum_bits) const {
    // Three copies of the index side by side turn the rotation into shifts.
    constexpr u32 kCopies = 1 + (1 << kGridBits) + (1 << 2 * kGridBits);
    const u32 slot = (bin * kCopies << stratum_bits >> (2 * kGridBits - 3)) % kGridBinCount;
    return chunks[(axis * kChunksPerBin + part) * kGridBinCount + slot];
  }
};

ORTHANT_KERNEL BasicGridBin<Real> load_bin(SharedGrid grid, int axis, u32 position, u32 stratum_bits) {
  constexpr int kChunkSize = 16 / sizeof(Real);
  const SharedGrid::Chunk first = grid.get_chunk(axis, to_bin_index(position), 0, stratum_bits);
  const SharedGrid::Chunk last =
      grid.get_chunk(axis, to_bin_index(position), SharedGrid::kChunksPerBin - 1, stratum_bits);
  return {first.values[0], first.values[1], last.values[kChunkSize - 2], last.values[kChunkSize - 1]};
}

// Shared memory has fast atomics only for 32 bits, so each counter of the histogram is split in two.
constexpr int kLowCounterBits = 21;

struct SharedArrays {
  LatticePhase* phases;  // Of this warp.
  SharedGrid grid;
  u32* histogram;  // Null unless it is used.
};

template <class T>
struct LaneSums {
  T sum, abs_sum;
};

// A lane adds up at most this many samples in single precision, since a conversion can cost as much as an integrand.
constexpr u32 kSingleChunkSize = 16;

ORTHANT_KERNEL void run_task(const Uniforms& uniforms, const LaunchContext& context, const SampleLayout& layout,
                             const SharedArrays& shared, const BasicGridBin<Real>* __restrict__ grid,
                             const NetAxis* __restrict__ net, float task_weight, TaskSums* __restrict__ results,
                             u64* __restrict__ histogram) {
  const KernelShape shape = get_shape(uniforms);
  const u32 lane = threadIdx.x % kWarpSize;
  ThreadMemory memory(uniforms);
  IntegrandFrame frame(uniforms, memory);
  ThreadArray<LaneSums<double>, kShape.output_count> totals(memory, shape.output_count);
  ThreadArray<LaneSums<Real>, kShape.output_count> chunk_sums(memory, kIsSingle<Real> ? shape.output_count : 0);
  ThreadArray<Real, kShape.output_count> maxima(memory, shape.output_count);
#pragma unroll kOutputUnrollFactor
  for (int k = 0; k < shape.output_count; ++k) {
    totals[k] = {0, 0};
    maxima[k] = 0;
    if (kIsSingle<Real>) chunk_sums[k] = {0, 0};
  }
  // Adjacent lanes get evenly spread points: consecutive ones of a net, and a coarser lattice of a lattice.
  const u32 points_per_lane = (1U << layout.point_bits) / kWarpSize;
  const u32 index_step = is_net(ORTHANT_PERIODIZATION) ? kWarpSize : 1;
  u32 index = is_net(ORTHANT_PERIODIZATION) ? lane : reverse_bits(lane) >> (32 - layout.point_bits);
#pragma unroll 1
  for (u32 remaining_count = points_per_lane; remaining_count-- > 0; index += index_step) {
    Real weight = 1;
    const auto generate_point = [&](auto point_grid) {
      dispatch_periodization(ORTHANT_PERIODIZATION, [&]<Periodization kPeriodization>() {
#pragma unroll kAxisUnrollFactor
        for (int axis = 0; axis < shape.input_count; ++axis)
          frame.get_input(axis) =
              compute_coordinate<kPeriodization>(shared.phases[axis], index, axis, point_grid, net, weight);
      });
    };
    shape.input_count <= kMaxSharedGridDimension ? generate_point(shared.grid) : generate_point(grid);
    evaluate(frame, uniforms, context);
#pragma unroll kOutputUnrollFactor
    for (int k = 0; k < shape.output_count; ++k) {
      const Real value = frame.get_output(k) *= weight;
      maxima[k] = op::abs(value) > maxima[k] ? op::abs(value) : maxima[k];
      if constexpr (kIsSingle<Real>) {
        chunk_sums[k] = {chunk_sums[k].sum + value, chunk_sums[k].abs_sum + op::abs(value)};
      } else {
        totals[k] = {totals[k].sum + value, totals[k].abs_sum + op::abs(value)};
      }
    }
    if (kIsSingle<Real> && remaining_count % kSingleChunkSize == 0) {
#pragma unroll kOutputUnrollFactor
      for (int k = 0; k < shape.output_count; ++k) {
        totals[k] = {totals[k].sum + chunk_sums[k].sum, totals[k].abs_sum + chunk_sums[k].abs_sum};
        chunk_sums[k] = {0, 0};
      }
    }
    if (kIsSingle<Real> || histogram == nullptr) continue;
    const u64 amount = compute_training_weight(compute_abs_sum(frame, shape), layout.training_scale, task_weight);
#pragma unroll 1
    for (int axis = 0; amount != 0 && axis < shape.input_count; ++axis) {
      const u32 bin = axis * kGridBinCount + to_bin_index(compute_tent_position(shared.phases[axis], index));
      if (shared.histogram == nullptr) {
        atomicAdd(&histogram[bin], amount);
        continue;
      }
      atomicAdd(&shared.histogram[2 * bin], static_cast<u32>(amount % (1U << kLowCounterBits)));
      atomicAdd(&shared.histogram[2 * bin + 1], static_cast<u32>(amount >> kLowCounterBits));
    }
  }
#pragma unroll kOutputUnrollFactor
  for (int k = 0; k < shape.output_count; ++k) {
    const TaskSums total = {warp_reduce_sum(totals[k].sum), warp_reduce_sum(totals[k].abs_sum),
                            warp_reduce_max(maxima[k])};
    if (lane == 0 && !request_check_if_non_finite(total.abs_sum, context)) results[k] = total;
  }
}

extern "C" __global__ void __launch_bounds__(kMaxFormulaThreadsPerBlock)
    sample(const __grid_constant__ Uniforms uniforms, LaunchContext context, SampleLayout layout,
           const SampleAxis* __restrict__ axes, const SampleTask* __restrict__ tasks,
           const BasicGridBin<Real>* __restrict__ grid, const NetAxis* __restrict__ net, u32 first_task, u32 task_count,
           TaskSums* __restrict__ results, u64* __restrict__ histogram) {
  const KernelShape shape = get_shape(uniforms);
  const u32 dimension = shape.input_count;
  const u32 warp = threadIdx.x / kWarpSize;
  const u32 warp_count = blockDim.x / kWarpSize;
  const u32 task_index = (context.first_block + blockIdx.x) * warp_count + warp;
  const u32 shared_bin_count = grid != nullptr && dimension <= kMaxSharedGridDimension ? dimension * kGridBinCount : 0;
  auto* const phases = reinterpret_cast<LatticePhase*>(get_shared_memory());
  SharedArrays shared{
      phases + warp * dimension, {reinterpret_cast<SharedGrid::Chunk*>(phases + warp_count * dimension)}, nullptr};
  if (histogram != nullptr && shared_bin_count > 0 && layout.point_bits <= kMaxSharedHistogramPointBits)
    shared.histogram = reinterpret_cast<u32*>(shared.grid.chunks + shared_bin_count * SharedGrid::kChunksPerBin);
  for (u32 i = threadIdx.x; i < shared_bin_count * SharedGrid::kChunksPerBin; i += blockDim.x) {
    const u32 bin = i / SharedGrid::kChunksPerBin;
    const u32 axis = bin / kGridBinCount;
    shared.grid.get_chunk(axis, bin % kGridBinCount, i % SharedGrid::kChunksPerBin,
                          is_net(layout.periodization) ? 0 : axes[axis].stratum_bits) =
        reinterpret_cast<const SharedGrid::Chunk*>(grid)[i];
  }
  for (u32 i = threadIdx.x; shared.histogram != nullptr && i < 2 * shared_bin_count; i += blockDim.x)
    shared.histogram[i] = 0;
  const SampleTask task = tasks == nullptr || task_index >= task_count ? SampleTask{0, 1} : tasks[task_index];
  for (u32 axis = threadIdx.x % kWarpSize; axis < dimension; axis += kWarpSize)
    shared.phases[axis] = make_lattice_phase(layout, axes[axis], net, axis, first_task + task_index, task.stratum);
  __syncthreads();

  if (task_index < task_count)
    run_task(uniforms, context, layout, shared, grid, net, task.weight, results + task_index * shape.output_count,
             histogram);
  if (shared.histogram == nullptr) return;
  __syncthreads();
  for (u32 bin = threadIdx.x; bin < shared_bin_count; bin += blockDim.x)
    atomicAdd(&histogram[bin], shared.histogram[2 * bin] + (u64{shared.histogram[2 * bin + 1]} << kLowCounterBits));
}

}  // namespace orthant
