// The choice between a formula's compiled kernel and the interpreter kernel. Both give the same bits, so the choice can
// depend on the clock.
#pragma once

#include "backends/cuda/stream.hpp"
#include "primitives/cuda/sources.hpp"

namespace orthant::cuda {

// The environment variable ORTHANT_CUDA_KERNELS=compiled or interpreted fixes the choice, where both kernels exist.
class KernelSelector {
 public:
  KernelSelector(const KernelSpec& spec, const KernelVariant& variant, Stream& stream);

  // Makes a kernel available for a launch of `cost`, in units of Program::get_cost(). It waits only if neither kernel
  // is compiled, and can then throw Cancelled. It starts the compiler if the formula is worth it.
  void prepare(double cost);
  void record_interpreted_seconds(double seconds);
  // Returns whether the compiled kernel has become ready since prepare().
  bool try_switch_to_compiled();

  [[nodiscard]] bool is_interpreted() const { return compiled_kernel_.function == nullptr; }
  [[nodiscard]] bool is_compiling() const { return compilation_.valid(); }
  [[nodiscard]] const Kernel& get_kernel() const { return is_interpreted() ? interpreter_kernel_ : compiled_kernel_; }

 private:
  void start_compilation();
  void wait_for_either_kernel();
  Kernel load_kernel(const KernelSource& source);

  const char* name_;
  Stream& stream_;
  std::optional<KernelSource> compiled_source_;  // At least one source exists.
  std::optional<KernelSource> interpreter_source_;
  PendingModule compilation_;
  Kernel compiled_kernel_;
  Kernel interpreter_kernel_;
};

}  // namespace orthant::cuda
