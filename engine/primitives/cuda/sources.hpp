// The CUDA source of each kernel that evaluates a formula: definitions, followed by a fixed device header.
#pragma once

#include <optional>
#include <string>

#include "backends/cuda/kernel_source.hpp"
#include "expression/device_source.hpp"
#include "kernels/kernel_shape.h"
#include "primitives/backend.hpp"

namespace orthant::cuda {

// When a kernel evaluates a sample in extended-exponent arithmetic: never, only if it is non-finite in double
// precision, or always. The extended code compiles more slowly, so it is added only when needed.
enum class CheckMode { kNone, kOnDemand, kAlways };

inline CheckMode get_initial_check_mode(const Integrand& integrand) {
  return integrand.needs_extended_range ? CheckMode::kAlways : CheckMode::kNone;
}

// A kernel and its formula. The programs must outlive it.
struct KernelSpec {
  const char* name;  // Of the kernel and of its header.
  const Program* program;
  const Program* outer_program;  // Null except for the product kernel.
  KernelShape shape;
  int threads_per_block;
  std::size_t shared_bytes_per_block;  // A launch of the sampling kernel can need more.
};

KernelSpec make_sample_spec(const Program& program);
KernelSpec make_rule_spec(const Program& program, const RuleShape& shape);
KernelSpec make_product_spec(const SplitProgram& program);
KernelSpec make_batch_spec(const Program& program);

struct KernelVariant {
  CheckMode check_mode = CheckMode::kNone;
  bool is_single_precision = false;                 // It requires CheckMode::kNone.
  std::optional<Periodization> periodization = {};  // If empty, the sampling kernel selects it at run time.

  auto operator<=>(const KernelVariant&) const = default;
};

KernelSource make_compiled_source(const KernelSpec& spec, const KernelVariant& variant = {});
// Returns the source of a kernel that gives the same bits as the compiled one, and that other formulas share. Returns
// nothing if there is none.
std::optional<KernelSource> make_interpreter_source(const KernelSpec& spec, const KernelVariant& variant);
// The interpreter for special functions takes ten times as long to compile as the other, so no run starts that.
bool has_special_functions(const KernelSpec& spec);
std::vector<KernelSource> list_interpreter_sources();
KernelSource make_regions_source();

// Returns the first argument of the compiled kernel.
std::vector<double> collect_uniforms(const KernelSpec& spec, bool is_single_precision, const DataUploader& upload_data);

}  // namespace orthant::cuda
