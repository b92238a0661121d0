#include "dynamics/nbody/forces.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "dynamics/simd_accelerations.hpp"
#include "primitives/verifying_backend.hpp"

namespace orthant::dynamics {

ORTHANT_FOR_EACH_INSTRUCTION_SET(AccelerationKernels)

namespace {

constexpr u32 kBodiesPerChunk = 64;
// With more bodies, a chunk shrinks to one SIMD vector, so that cancellation is still checked often.
constexpr u32 kMaxBodyCountForFullChunks = 1 << 20;
constexpr u32 kBodiesPerSmallChunk = 16;
constexpr double kPairCost = 2;      // On a GPU, in units of Program::get_cost(); set for launches of about 0.1 s.
constexpr u32 kMaxBlockSize = 1024;  // The limit on every GPU.
constexpr u32 kMinSliceSize = 256;
constexpr long kThreadsPerMultiprocessor =
    16384;  // Gives several waves of blocks, so that a partly filled last wave is negligible.

// The number of bodies that each GPU thread holds in registers.
template <class Real>
constexpr u32 kBodiesPerThread = sizeof(Real) == sizeof(float) ? 4 : 2;

u32 divide_rounding_up(u32 dividend, u32 divisor) { return (dividend + divisor - 1) / divisor; }

}  // namespace

template <class Real>
cuda::KernelSource ForceEvaluator<Real>::make_kernel_source(ExtraSum extra, Tiling tiling) {
  // __launch_bounds__ lets the compiler use the additional registers that are available to a small block.
  return {fmt::format("#include \"backends/cuda/device/gravity.cuh\"\nusing namespace orthant::dynamics;\n"
                      "extern \"C\" __global__ void __launch_bounds__({3}, 1) forces(AccelerationArguments<{0}> "
                      "arguments, unsigned first_block) {{\n"
                      "  compute_slice_accelerations<{0}, ExtraSum({1}), {2}>(arguments, first_block);\n}}\n",
                      sizeof(Real) == sizeof(float) ? "float" : "double", static_cast<int>(extra),
                      kBodiesPerThread<Real>, std::min(tiling.block_size, kMaxBlockSize)),
          static_cast<int>(tiling.block_size), tiling.tile_size * sizeof(Vec4<Real>)};
}

template <class Real>
ForceEvaluator<Real>::ForceEvaluator(Executor& executor, u32 body_count, double softening, Tiling tiling)
    : executor_(executor),
      body_count_(body_count),
      squared_softening_(static_cast<Real>(softening * softening)),
      tiling_(tiling) {
  if (!executor.is_gpu()) return;
  for (const ExtraSum extra : {ExtraSum::kPotential, ExtraSum::kNone}) get_kernel(extra);
  block_count_ = divide_rounding_up(body_count, tiling.block_size * kBodiesPerThread<Real>);
  const cuda::DeviceLimits& limits = cuda::Device::get_current().get_limits();
  const auto target_thread_count = static_cast<u32>(limits.multiprocessor_count * kThreadsPerMultiprocessor);
  slice_size_ =
      std::max(divide_rounding_up(divide_rounding_up(body_count, divide_rounding_up(target_thread_count,
                                                                                    block_count_ * tiling.block_size)),
                                  kMinSliceSize),
               1U) *
      kMinSliceSize;
  // Launches are short enough for cancellation and the display watchdog, but have a block for each multiprocessor.
  const double launch_count = std::ceil(kPairCost * body_count * body_count /
                                        cuda::get_max_launch_cost(limits, sizeof(Real) == sizeof(double)));
  blocks_per_launch_ =
      std::max(static_cast<u32>(std::ceil(block_count_ / launch_count)),
               divide_rounding_up(limits.multiprocessor_count, divide_rounding_up(body_count, slice_size_)));
  slice_sums_ = executor.make_array<Vec4<Real>>(std::size_t{body_count} * divide_rounding_up(body_count, slice_size_));
}

template <class Real>
const cuda::Kernel& ForceEvaluator<Real>::get_kernel(ExtraSum extra) {
  const std::string key =
      fmt::format("forces {} {} {} {}", sizeof(Real), static_cast<int>(extra), tiling_.tile_size, tiling_.block_size);
  return executor_.get_kernel(key, "forces", [&] { return make_kernel_source(extra, tiling_); });
}

template <class Real>
void ForceEvaluator<Real>::compute_accelerations(const Vec4<Real>* bodies, Vec4<Real>* accelerations, ExtraSum extra) {
  // The self-interaction of a body is 0 times 1 / eps^3, so 1 / eps^3 must be finite.
  constexpr double kMinSquaredSoftening = 1e-20;
  if (extra == ExtraSum::kNone && squared_softening_ < kMinSquaredSoftening) extra = ExtraSum::kPotential;
  const u64 pair_count = u64{body_count_} * body_count_;
  if (executor_.is_gpu()) {
    const u32 slice_count = divide_rounding_up(body_count_, slice_size_);
    for (u32 first_block = 0; first_block < block_count_; first_block += blocks_per_launch_) {
      const u32 block_count = std::min(blocks_per_launch_, block_count_ - first_block);
      executor_.launch("forces", get_kernel(extra), {block_count, slice_count},
                       block_count == block_count_ ? pair_count : pair_count / block_count_ * block_count,
                       AccelerationArguments<Real>{bodies, slice_sums_.data(), body_count_, slice_size_,
                                                   tiling_.tile_size, squared_softening_},
                       first_block);
    }
    return executor_.for_each(body_count_,
                              AddSlices<Real>{slice_sums_.data(), accelerations, body_count_, slice_count});
  }
  const AccelerationKernels& cpu_kernels = executor_.is_fma_disabled() ? generic::loops : select_loops();
  const AccelerationKernel<Real> cpu_kernel = std::get<AccelerationKernel<Real>>(std::tuple(
      cpu_kernels.single_precision[static_cast<int>(extra)], cpu_kernels.double_precision[static_cast<int>(extra)]));
  const AccelerationArguments<Real> arguments{bodies,      accelerations, body_count_,
                                              body_count_, body_count_,   squared_softening_};
  const u32 chunk_size = body_count_ > kMaxBodyCountForFullChunks ? kBodiesPerSmallChunk : kBodiesPerChunk;
  const auto run_chunk = [&](std::size_t chunk, int /*thread*/) {
    cpu_kernel(arguments, chunk * chunk_size, std::min<std::size_t>((chunk + 1) * chunk_size, body_count_));
  };
  executor_.run_chunks("forces", divide_rounding_up(body_count_, chunk_size), pair_count / 8, run_chunk, pair_count);
}

template <class Real>
void verify_forces(const std::vector<Vec4<Real>>& bodies, const std::vector<Vec4<Real>>& accelerations,
                   double softening, Executor& host, RunStatistics& statistics) {
  std::vector<Vec4<double>> double_bodies;
  for (const Vec4<Real>& body : bodies) double_bodies.push_back({body.x, body.y, body.z, body.w});
  std::vector<Vec4<double>> reference(bodies.size());
  ForceEvaluator<double>(host, bodies.size(), softening, {})
      .compute_accelerations(double_bodies.data(), reference.data(), ExtraSum::kAbsSum);
  const double relative_tolerance = (20 + 2 * std::sqrt(bodies.size())) * std::numeric_limits<Real>::epsilon() / 2;
  for (std::size_t i = 0; i < bodies.size(); ++i) {
    const Vec4<Real>& actual = accelerations[i];
    const Vec4<double>& expected = reference[i];
    const double expected_norm = std::hypot(expected.x, expected.y, expected.z);
    const double absolute_error = std::hypot(actual.x - expected.x, actual.y - expected.y, actual.z - expected.z);
    const double tolerance = relative_tolerance * expected.w + 1e-300;
    verify_within_tolerance(absolute_error <= tolerance ? "" : fmt::format("the acceleration of body {}", i),
                            expected_norm + absolute_error, expected_norm, tolerance, statistics);
  }
}

template class ForceEvaluator<float>;
template class ForceEvaluator<double>;
template void verify_forces(const std::vector<Vec4<float>>&, const std::vector<Vec4<float>>&, double, Executor&,
                            RunStatistics&);
template void verify_forces(const std::vector<Vec4<double>>&, const std::vector<Vec4<double>>&, double, Executor&,
                            RunStatistics&);

}  // namespace orthant::dynamics
