// The evaluation of a formula that is compiled into the kernel. The generated source defines kShape, Uniforms and
// evaluate_integrand(), and also evaluate_integrand_extended() unless ORTHANT_CHECK_MODE is 0. If that is 2, every
// sample uses extended-exponent arithmetic.
#pragma once

namespace orthant {

constexpr int kOutputUnrollFactor = kShape.output_count;

ORTHANT_KERNEL KernelShape get_shape(const Uniforms& /*uniforms*/) { return make_shape(); }
ORTHANT_KERNEL bool is_always_extended(const Uniforms& /*uniforms*/) { return ORTHANT_CHECK_MODE == 2; }

// All arrays are local variables, which stay in registers if every loop over them is unrolled.
struct ThreadMemory {
  ORTHANT_KERNEL explicit ThreadMemory(const Uniforms& /*uniforms*/) {}
};

template <class T, int kSize>
struct ThreadArray {
  T elements[kSize > 0 ? kSize : 1];

  ORTHANT_KERNEL ThreadArray(ThreadMemory& /*memory*/, int /*size*/) {}
  ORTHANT_KERNEL T& operator[](int i) { return elements[i]; }
};

#if ORTHANT_CHECK_MODE
ORTHANT_NOINLINE void evaluate_extended(const double* u, LaunchContext context, double* values) {
  double perturbed_point[kShape.input_count];
  retry_sample(u, perturbed_point, kShape.input_count, context, [&](const double* point) {
    evaluate_integrand_extended(point, static_cast<const ExtendedFloat*>(context.extended_uniforms), values);
    double abs_sum = 0;
    for (int k = 0; k < kShape.checked_output_count; ++k) abs_sum += fabs(values[k]);
    return abs_sum;
  });
}
#endif

// The inputs and outputs of one evaluation of the integrand, or of the product kernel's outer program.
template <bool kIsOuter>
class Frame {
 public:
  ORTHANT_KERNEL Frame(const Uniforms& /*uniforms*/, ThreadMemory& /*memory*/) {}

  ORTHANT_KERNEL Real& get_input(int i) { return inputs_[i]; }
  ORTHANT_KERNEL Real& get_output(int k) { return outputs_[k]; }

  ORTHANT_KERNEL void run(const Uniforms& uniforms) {
    if constexpr (kIsOuter) {
      evaluate_outer(inputs_, uniforms, outputs_);
    } else if constexpr (ORTHANT_CHECK_MODE < 2) {
      evaluate_integrand(inputs_, uniforms, outputs_);
    }
  }

#if ORTHANT_CHECK_MODE
  // evaluate_extended() receives copies, so that the members can stay in registers.
  ORTHANT_KERNEL void run_extended(const Uniforms& /*uniforms*/, const LaunchContext& context) {
    double point[kInputCount];
    double values[kOutputCount];
#pragma unroll kAxisUnrollFactor
    for (int axis = 0; axis < kInputCount; ++axis) point[axis] = inputs_[axis];
    evaluate_extended(point, context, values);
    ORTHANT_UNROLL
    for (int k = 0; k < kOutputCount; ++k) outputs_[k] = values[k];
  }
#endif

 private:
  static constexpr int kInputCount = kIsOuter ? kShape.outer_axis_count : kShape.input_count;
  static constexpr int kOutputCount = kIsOuter ? kShape.input_count - kShape.inner_row_count : kShape.output_count;

  Real inputs_[kInputCount + 1];  // The counts can be 0.
  Real outputs_[kOutputCount + 1];
};

}  // namespace orthant
