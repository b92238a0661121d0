// Computes the accelerations of all bodies on one executor, and verifies them against another executor.
#pragma once

#include "backends/executor.hpp"
#include "kernels/gravity.h"

namespace orthant::dynamics {

// The shared-memory tile size and the threads per block of the GPU kernel. The CPU ignores them.
struct Tiling {
  u32 tile_size;
  u32 block_size;
};

template <class Real>
class ForceEvaluator {
 public:
  // Throws MachineError, naming the device limit, if the GPU cannot launch `tiling`.
  ForceEvaluator(Executor& executor, u32 body_count, double softening, Tiling tiling);

  void compute_accelerations(const Vec4<Real>* bodies, Vec4<Real>* accelerations, ExtraSum extra);

  static cuda::KernelSource make_kernel_source(ExtraSum extra, Tiling tiling);

 private:
  const cuda::Kernel& get_kernel(ExtraSum extra);

  Executor& executor_;
  u32 body_count_;
  Real squared_softening_;
  Tiling tiling_;
  u32 block_count_ = 0;
  u32 blocks_per_launch_ = 0;
  u32 slice_size_ = 0;
  Array<Vec4<Real>> slice_sums_;
};

// Throws MachineError unless |a - a_ref| <= (20 + 2 sqrt N) u sum_j |a_ij| for each body, where u is Real's unit
// roundoff, and a_ref is computed from the same bodies in double precision, on `host`.
template <class Real>
void verify_forces(const std::vector<Vec4<Real>>& bodies, const std::vector<Vec4<Real>>& accelerations,
                   double softening, Executor& host, RunStatistics& statistics);

}  // namespace orthant::dynamics
