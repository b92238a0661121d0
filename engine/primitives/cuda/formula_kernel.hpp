// A kernel that evaluates a formula: its first two arguments, its launches, and the handling of non-finite samples.
#pragma once

#include "expression/bytecode.hpp"
#include "kernels/interpreter_arguments.h"
#include "primitives/cuda/function_data.hpp"
#include "primitives/cuda/kernel_selector.hpp"

namespace orthant::cuda {

// A batch is: begin_batch(), the caller's uploads, launch(), its downloads, and finish_batch().
class FormulaKernel {
 public:
  // `integrand` names the point of an undefined sample. It is null for the product kernel, which checks no sample.
  FormulaKernel(const KernelSpec& spec, std::shared_ptr<const Integrand> integrand, Stream& stream);

  [[nodiscard]] const KernelSpec& get_spec() const { return spec_; }
  [[nodiscard]] CheckMode get_check_mode() const { return check_mode_; }

  // Selects the kernel for a launch of `cost`. It may wait for the compiler, and throw Cancelled.
  void prepare(double cost, bool is_single_precision = false, std::optional<Periodization> periodization = {});
  // It must follow prepare(). `bytes` is as for Stream::begin_batch().
  void begin_batch(std::size_t bytes);

  // An interpreted grid runs in slices, between which the compiled kernel can take over.
  template <class... Arguments>
  void launch(std::size_t block_count, std::size_t extra_shared_bytes, const Arguments&... arguments) {
    upload_arguments();
    for (context_.first_block = 0; context_.first_block < block_count;) {
      const Slice slice = prepare_slice(block_count, spec_.shared_bytes_per_block + extra_shared_bytes);
      stream_.launch(slice.kernel, slice.block_count, 1, slice.first_argument, context_, arguments...);
      context_.first_block += slice.block_count;
    }
  }

  // Waits for the batch. Returns false if get_check_mode() has changed and the batch must be repeated. Throws
  // UndefinedSample if a sample could not be recovered and `policy` is kThrow.
  bool finish_batch(const std::string& label, u64 evaluation_count, NonFinitePolicy policy = NonFinitePolicy::kThrow);

 private:
  struct Slice {
    Kernel kernel;
    u32 block_count;
    Stream::RawArgument first_argument;
  };

  void upload_arguments();
  Bytecode upload_bytecode(const Program& program, const AssembledProgram& assembly);
  Slice prepare_slice(std::size_t total_block_count, std::size_t shared_bytes);
  bool check_faults(NonFinitePolicy policy);

  KernelSpec spec_;
  std::shared_ptr<const Integrand> integrand_;
  Stream& stream_;
  CheckMode check_mode_;
  OpaqueFunctionData function_data_{stream_};
  std::map<KernelVariant, KernelSelector> selectors_;
  std::array<std::optional<UniformArgument>, 2> uniforms_;  // In double and in single precision.
  std::vector<ExtendedFloat> extended_uniforms_;
  std::vector<AssembledProgram> assemblies_;  // Of the program, then of the outer program. Empty until interpreted.

  // The current batch.
  KernelVariant variant_;
  KernelSelector* selector_ = nullptr;
  double cost_ = 0;
  bool has_interpreted_slice_ = false;
  Stopwatch stopwatch_;
  Stream::RawArgument uniform_argument_{};
  InterpreterArguments interpreter_arguments_{};
  LaunchContext context_{};
};

}  // namespace orthant::cuda
