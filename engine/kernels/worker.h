// The worker loop of a Kokkos or SYCL launch, and its evaluation of an interpreted integrand.
//
// A launch consists of items, each of which writes only its own results. Workers process the items round-robin, so the
// results do not depend on the worker count and no kernel needs a barrier.
#pragma once

#include "kernels/bytecode.h"
#include "kernels/non_finite_check.h"

namespace orthant {

// The compile-time configuration of a kernel. A worker processes kLaneCount points at a time: kTileSize, or 1 on a
// device that runs workers in lockstep. Primitives::add(counter, amount) returns the previous value of the counter. The
// members of Primitives named *_on_vectors are optional.
template <int kLanesPerWorker, class Primitives, int kFunctorArgumentCount, class Functor>
struct ExecutionTraits : Primitives {
  static constexpr int kLaneCount = kLanesPerWorker;
  static constexpr int kArgumentCount = kFunctorArgumentCount;
  static constexpr bool kHasSpecialFunctions = true;
  Functor functor;
};

struct NoFunctor {
  ORTHANT_CALLABLE double operator()(const double* /*x*/) const { return not_a_number(); }
};

struct LaunchConfig {
  u32 worker_count;
  u32 item_count;
  const volatile u32* stop_flag = nullptr;
};

// Workers share this many copies of a histogram, to reduce contention.
constexpr u32 kHistogramCopyCount = 16;

// A program and the memory that all workers need to execute it.
struct Workspace {
  Bytecode code;
  double* register_tiles;
  // Memory for the non-finite check. If `faults` is null, samples are not checked.
  ExtendedFloat* extended_registers;
  double* scratch_points;  // Two points per worker.
  Faults* faults;
  bool is_always_extended;
};

// Returns the address of the first lane of `worker` in register `register_index`.
template <class Traits>
ORTHANT_KERNEL double* get_register(const Workspace& workspace, u32 worker, int register_index) {
  constexpr u32 kWorkersPerTile = kTileSize / Traits::kLaneCount;
  return workspace.register_tiles +
         (u64{worker / kWorkersPerTile} * workspace.code.register_count + register_index) * kTileSize +
         worker % kWorkersPerTile;
}

template <class Traits>
ORTHANT_KERNEL double* get_output_register(const Workspace& workspace, u32 worker, int output) {
  return get_register<Traits>(workspace, worker, workspace.code.input_count + output);
}

// Re-evaluates the sample in `lane` in extended-exponent arithmetic, and records a perturbation or failure in
// workspace.faults.
template <class Traits>
ORTHANT_NOINLINE void evaluate_extended(const Workspace& workspace, const Traits& traits, u32 worker, int lane) {
  const Bytecode& code = workspace.code;
  double* const registers = get_register<Traits>(workspace, worker, 0) + lane;
  ExtendedFloat* const extended_registers = workspace.extended_registers + u64{worker} * code.register_count;
  double* const point = workspace.scratch_points + u64{worker} * 2 * code.input_count;
  for (int axis = 0; axis < code.input_count; ++axis) point[axis] = registers[axis * kTileSize];
  const auto evaluate_abs_sum = [&](const double* u) {
    for (int axis = 0; axis < code.input_count; ++axis) extended_registers[axis] = to_extended(u[axis]);
    interpret<1, 1>(code, code.extended_uniforms, extended_registers, 1, traits);
    double abs_sum = 0;
    for (int k = 0; k < code.output_count; ++k) {
      const double value = registers[(code.input_count + k) * kTileSize] =
          to_double(extended_registers[code.input_count + k]);
      if (k < code.output_count - code.unchecked_output_count) abs_sum += ::fabs(value);
    }
    return abs_sum;
  };
  const RetryOutcome outcome =
      retry_non_finite_sample(evaluate_abs_sum, point, point + code.input_count, code.input_count);
  if (outcome == RetryOutcome::kPerturbed) Traits::add(&workspace.faults->perturbed_sample_count, u64{1});
  if (outcome == RetryOutcome::kFailed && Traits::add(&workspace.faults->has_undefined_sample, u32{1}) == 0) {
    for (int axis = 0; axis < code.input_count; ++axis) workspace.faults->point[axis] = point[axis];
  }
}

// Returns the sum of term(i) over `count` lanes. `count` is a multiple of 8 unless kLaneCount is 1. The separate
// partial sums allow vectorisation.
template <int kLaneCount, class Term>
ORTHANT_KERNEL double sum_lanes(int count, const Term& term) {
  if constexpr (kLaneCount == 1) {
    return term(0);
  } else {
    double partial_sums[8] = {};
    for (int i = 0; i < count; i += 8) {
      for (int k = 0; k < 8; ++k) partial_sums[k] += term(i + k);
    }
    return ((partial_sums[0] + partial_sums[4]) + (partial_sums[2] + partial_sums[6])) +
           ((partial_sums[1] + partial_sums[5]) + (partial_sums[3] + partial_sums[7]));
  }
}

template <class Traits>
ORTHANT_KERNEL int get_active_lane_count(u64 remaining_point_count) {
  return Traits::kLaneCount == 1 || remaining_point_count >= Traits::kLaneCount
             ? Traits::kLaneCount
             : static_cast<int>(remaining_point_count);
}

// `outputs` is the address of one lane of the first output register.
ORTHANT_KERNEL bool are_checked_outputs_finite(const Bytecode& code, const double* outputs) {
  for (int k = 0; k < code.output_count - code.unchecked_output_count; ++k) {
    if (!is_finite(outputs[k * kTileSize])) return false;
  }
  return true;
}

// Evaluates `count` lanes of the input registers into the output registers, and retries non-finite samples.
template <class Traits>
ORTHANT_KERNEL void evaluate(const Workspace& workspace, const Traits& traits, u32 worker, int count) {
  const Bytecode& code = workspace.code;
  if (is_stop_requested(code.stop_flag)) return;
  if (!workspace.is_always_extended)
    interpret<Traits::kLaneCount, kTileSize>(code, code.uniforms, get_register<Traits>(workspace, worker, 0), count,
                                             traits);
  if (workspace.faults == nullptr) return;
  const double* const values = get_output_register<Traits>(workspace, worker, 0);
  const int checked_output_count = code.output_count - code.unchecked_output_count;
  double sum = 0;  // It may include stale lanes beyond `count`, which at worst cause the loop below to run.
  for (int k = 0; k < checked_output_count; ++k)
    sum += sum_lanes<Traits::kLaneCount>(count, [=](int i) { return values[k * kTileSize + i]; });
  if (!workspace.is_always_extended && is_finite(sum)) return;
  for (int lane = 0; lane < count && !is_stop_requested(code.stop_flag); ++lane) {
    if (workspace.is_always_extended || !are_checked_outputs_finite(code, values + lane))
      evaluate_extended(workspace, traits, worker, lane);
  }
}

// The entry point of a worker on the device. Each Kernel type has a run_item() overload.
template <class Kernel, class Traits>
ORTHANT_KERNEL void run_worker(const Kernel& kernel, const Traits& traits, LaunchConfig config, u32 worker) {
  for (u64 item = worker; item < config.item_count && !is_stop_requested(config.stop_flag); item += config.worker_count)
    run_item(kernel, traits, worker, static_cast<u32>(item));
}

}  // namespace orthant
