// The evaluation of a formula's bytecode, for a kernel that serves all formulas. It has the interface of compiled.cuh.
// The source defines kInterpretsSpecialFunctions.
#pragma once

#include "kernels/interpreter_arguments.h"

namespace orthant {

using Uniforms = InterpreterArguments;

constexpr KernelShape kShape{};
constexpr int kAxisUnrollFactor = 1;
constexpr int kOutputUnrollFactor = 1;

ORTHANT_KERNEL KernelShape get_shape(const Uniforms& uniforms) { return uniforms.shape; }
ORTHANT_KERNEL bool is_always_extended(const Uniforms& uniforms) { return uniforms.is_always_extended; }

// Allocates from the memory of a warp. The lanes' copies of an element are adjacent, so that accesses coalesce.
class ThreadMemory {
 public:
  ORTHANT_KERNEL explicit ThreadMemory(const Uniforms& uniforms) {
    const u32 warp_start = threadIdx.x / kWarpSize * kWarpSize;
    next_ = uniforms.workspace != nullptr
                ? uniforms.workspace + (u64{blockIdx.x} * blockDim.x + warp_start) * uniforms.bytes_per_thread
                : get_shared_memory() + uniforms.shared_offset + warp_start * uniforms.bytes_per_thread;
  }

  // Returns the first element of this lane. Its elements are `stride` apart, which must be 1 or kWarpSize.
  template <class T>
  ORTHANT_KERNEL T* allocate(int size, int stride = kWarpSize) {
    T* const first = reinterpret_cast<T*>(next_) + threadIdx.x % kWarpSize * (stride == 1 ? size : 1);
    next_ += size * kWarpSize * sizeof(T);
    return first;
  }

 private:
  char* next_;
};

template <class T, int kUnusedSize>
struct ThreadArray {
  T* elements;

  ORTHANT_KERNEL ThreadArray(ThreadMemory& memory, int size) : elements(memory.allocate<T>(size)) {}
  ORTHANT_KERNEL T& operator[](int i) { return elements[i * kWarpSize]; }
};

struct WarpTraits {
  static constexpr int kArgumentCount = 1;
  static constexpr bool kHasSpecialFunctions = kInterpretsSpecialFunctions;

  u32 lane_mask;

  // The lanes execute the same instructions, but can diverge inside a function.
  ORTHANT_KERNEL void reconverge() const { __syncwarp(lane_mask); }
  ORTHANT_KERNEL static double functor(const double* /*arguments*/) { return not_a_number(); }
};

template <class Number>
ORTHANT_KERNEL void run_bytecode(const Bytecode& code, const void* uniforms, Number* registers) {
  interpret<1, kWarpSize, 1>(code, static_cast<const Number*>(uniforms), registers, 1, WarpTraits{__activemask()});
}

template <bool kIsOuter>
class Frame {
 public:
  ORTHANT_KERNEL Frame(const Uniforms& uniforms, ThreadMemory& memory) {
    const Bytecode& code = get_code(uniforms);
    inputs_ = memory.allocate<Real>(code.register_count);
    outputs_ = inputs_ + code.input_count * kWarpSize;
#if ORTHANT_CHECK_MODE
    extended_registers_ = memory.allocate<ExtendedFloat>(code.register_count);
    points_ = memory.allocate<double>(2 * code.input_count, 1);
#endif
  }

  ORTHANT_KERNEL Real& get_input(int i) { return inputs_[i * kWarpSize]; }
  ORTHANT_KERNEL Real& get_output(int k) { return outputs_[k * kWarpSize]; }

  ORTHANT_KERNEL void run(const Uniforms& uniforms) {
    run_bytecode(get_code(uniforms), get_code(uniforms).uniforms, inputs_);
  }

#if ORTHANT_CHECK_MODE
  ORTHANT_KERNEL void run_extended(const Uniforms& uniforms, const LaunchContext& context) {
    const Bytecode& code = uniforms.code;
    for (int axis = 0; axis < code.input_count; ++axis) points_[axis] = get_input(axis);
    retry_sample(points_, points_ + code.input_count, code.input_count, context, [&](const double* point) {
      for (int axis = 0; axis < code.input_count; ++axis)
        extended_registers_[axis * kWarpSize] = to_extended(point[axis]);
      run_bytecode(code, code.extended_uniforms, extended_registers_);
      double abs_sum = 0;
      for (int k = 0; k < code.output_count; ++k) {
        get_output(k) = to_double(extended_registers_[(code.input_count + k) * kWarpSize]);
        if (k < uniforms.shape.checked_output_count) abs_sum += fabs(get_output(k));
      }
      return abs_sum;
    });
  }
#endif

 private:
  ORTHANT_KERNEL static const Bytecode& get_code(const Uniforms& uniforms) {
    return kIsOuter ? uniforms.outer_code : uniforms.code;
  }

  Real* inputs_;
  Real* outputs_;
  ExtendedFloat* extended_registers_;
  double* points_;
};

}  // namespace orthant
