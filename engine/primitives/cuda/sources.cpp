#include "primitives/cuda/sources.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "kernels/region_list.h"

namespace orthant::cuda {
namespace {

constexpr std::size_t kSharedMemoryBudgetBytes = 44 << 10;
constexpr std::size_t kMaxOutputsPerBatch = kWarpSize / 2;

KernelSpec make_spec(const char* name, const Program& program, std::size_t shared_bytes_per_warp) {
  const std::size_t warp_count = std::clamp<std::size_t>(kSharedMemoryBudgetBytes / (shared_bytes_per_warp + 1), 1,
                                                         kMaxFormulaThreadsPerBlock / kWarpSize);
  const auto output_count = static_cast<int>(program.outputs.size());
  return {name,
          &program,
          nullptr,
          {program.input_count, output_count, output_count - static_cast<int>(program.unchecked_output_count)},
          static_cast<int>(warp_count) * kWarpSize,
          warp_count * shared_bytes_per_warp};
}

// Returns whether `predicate` holds for `program` or for the body of a function that it calls.
template <class Predicate>
bool has_nested(const Program* program, const Predicate& predicate) {
  return program != nullptr &&
         (predicate(*program) || std::ranges::any_of(program->list_functions(), [&](const auto& function) {
            return has_nested(function->get_body(), predicate);
          }));
}

bool calls_kind(const KernelSpec& spec, CallKind kind) {
  const auto calls = [kind](const Program& program) {
    return std::ranges::any_of(program.calls,
                               [kind](const Program::Call& call) { return call.function->get_call_kind() == kind; });
  };
  return has_nested(spec.program, calls) || has_nested(spec.outer_program, calls);
}

KernelSource assemble_source(const KernelSpec& spec, const KernelVariant& variant, bool is_interpreter,
                             std::string_view preamble, std::string_view definitions) {
  const std::string periodization =
      variant.periodization ? fmt::format("static_cast<Periodization>({})", static_cast<u32>(*variant.periodization))
                            : "layout.periodization";
  // These have no bytecode, so they keep the compiler's default.
  const bool allows_contraction = calls_kind(spec, CallKind::kFunctor) || calls_kind(spec, CallKind::kInnerIntegral);
  return {fmt::format(
              "{}#define ORTHANT_IS_INTERPRETER {:d}\n#define ORTHANT_CHECK_MODE {}\n#define ORTHANT_PERIODIZATION {}\n"
              "#include \"kernels/kernel_shape.h\"\n#include \"kernels/{}.h\"\n{}\nnamespace orthant {{\nusing Real = "
              "{};\n{}}}\n"
              "#include \"primitives/cuda/device/{}.cuh\"\n",
              allows_contraction ? "" : kNoContractionLine, is_interpreter, static_cast<int>(variant.check_mode),
              periodization,
              variant.is_single_precision ? "single_precision"
                                          : (variant.check_mode == CheckMode::kNone ? "arithmetic" : "extended_float"),
              preamble, variant.is_single_precision ? "float" : "double", definitions, spec.name),
          spec.threads_per_block, std::max(spec.shared_bytes_per_block, sizeof(double)), is_interpreter};
}

KernelSource assemble_interpreter_source(const KernelSpec& spec, const KernelVariant& variant,
                                         bool includes_special_functions) {
  return assemble_source(spec, {std::min(variant.check_mode, CheckMode::kOnDemand), variant.is_single_precision}, true,
                         "",
                         fmt::format("constexpr bool kInterpretsSpecialFunctions = {};\n", includes_special_functions));
}

std::size_t count_uniforms(const Program& program, bool is_single_precision) {
  return collect_runtime_uniforms(program, [](const auto&) { return 0.0; }, is_single_precision).size();
}

}  // namespace

KernelSpec make_sample_spec(const Program& program) {
  return make_spec("sample", program, sizeof(LatticePhase) * program.input_count);
}

KernelSpec make_rule_spec(const Program& program, const RuleShape& shape) {
  // A warp holds two regions.
  const std::size_t bytes_per_output =
      2 * sizeof(double) * (shape.axis_point_count + get_rule_sum_count(program.input_count));
  const std::size_t outputs_per_batch = std::clamp<std::size_t>((kSharedMemoryBudgetBytes - 1024) / bytes_per_output, 1,
                                                                std::min(kMaxOutputsPerBatch, program.outputs.size()));
  KernelSpec spec =
      make_spec("rule", program, outputs_per_batch * bytes_per_output + sizeof(double) * 4 * program.input_count);
  spec.shape.node_count = shape.point_count;
  spec.shape.axis_node_count = shape.axis_point_count;
  spec.shape.outputs_per_batch = static_cast<int>(outputs_per_batch);
  return spec;
}

KernelSpec make_product_spec(const SplitProgram& program) {
  KernelSpec spec = make_spec("product", program.mixed, 0);
  spec.outer_program = &program.outer;
  spec.shape.outer_axis_count = program.outer.input_count;
  spec.shape.inner_row_count = static_cast<int>(program.inner.outputs.size());
  return spec;
}

KernelSpec make_batch_spec(const Program& program) { return make_spec("batch", program, 0); }

KernelSource make_compiled_source(const KernelSpec& spec, const KernelVariant& variant) {
  const Program& program = *spec.program;
  const KernelShape& shape = spec.shape;
  const auto choose_form = [&](const Program& function) {
    if (variant.is_single_precision) return FunctionForm::kSingle;
    // CUDA 13.0 generates an out-of-bounds read if the rule kernel contains an instruction table in each arithmetic.
    const bool allows_table = shape.node_count == 0 || variant.check_mode != CheckMode::kOnDemand;
    return allows_table && is_slow_to_compile(function) ? FunctionForm::kInstructionTable : FunctionForm::kDouble;
  };
  const bool is_point_in_memory = choose_form(program) == FunctionForm::kInstructionTable ||
                                  variant.check_mode == CheckMode::kAlways ||
                                  program.input_count > kMaxDimensionInRegisters;
  const std::size_t outer_uniform_count =
      spec.outer_program != nullptr ? count_uniforms(*spec.outer_program, false) : 0;
  const std::size_t uniform_count = outer_uniform_count + count_uniforms(program, variant.is_single_precision);
  std::string text = fmt::format(
      "ORTHANT_KERNEL constexpr KernelShape make_shape() {{ return {{{}, {}, {}, {}, {}, {}, {}, {}}}; }}\n"
      "constexpr KernelShape kShape = make_shape();\nconstexpr int kAxisUnrollFactor = {};\n",
      shape.input_count, shape.output_count, shape.checked_output_count, shape.node_count, shape.axis_node_count,
      shape.outputs_per_batch, shape.outer_axis_count, shape.inner_row_count,
      is_point_in_memory ? 1 : std::max(program.input_count, 1));
  text += uniform_count > kMaxUniformsByValue
              ? "struct Uniforms { const double* __restrict__ values; };\n"
              : fmt::format("struct Uniforms {{ double values[{}]; }};\n", std::max<std::size_t>(uniform_count, 1));
  std::set<std::string> preambles;
  add_preambles(program, preambles);
  if (spec.outer_program != nullptr) {
    add_preambles(*spec.outer_program, preambles);
    text += generate_function_source(*spec.outer_program, "evaluate_outer", choose_form(*spec.outer_program));
  }
  if (variant.check_mode != CheckMode::kAlways)
    text += generate_function_source(program, "evaluate_integrand", choose_form(program), outer_uniform_count);
  if (variant.check_mode != CheckMode::kNone) text += generate_extended_source(program, "evaluate_integrand_extended");
  return assemble_source(spec, variant, false, fmt::format("{}", fmt::join(preambles, "\n")), text);
}

std::optional<KernelSource> make_interpreter_source(const KernelSpec& spec, const KernelVariant& variant) {
  // Compiled loops use doubles where they can, whatever the arithmetic around them.
  const bool is_double_only = variant.check_mode == CheckMode::kNone && !variant.is_single_precision;
  if (calls_kind(spec, CallKind::kFunctor) || calls_kind(spec, CallKind::kInnerIntegral) ||
      (!is_double_only && calls_kind(spec, CallKind::kLoop)))
    return std::nullopt;
  return assemble_interpreter_source(spec, variant, has_special_functions(spec));
}

bool has_special_functions(const KernelSpec& spec) {
  const auto has_special_operation = [](const Program& program) {
    return std::ranges::any_of(
        program.instructions, [](Op op) { return op != Op::invoke && !is_elementary(op); }, &Program::Instruction::op);
  };
  return has_nested(spec.program, has_special_operation) || has_nested(spec.outer_program, has_special_operation) ||
         calls_kind(spec, CallKind::kHypergeometric);
}

std::vector<KernelSource> list_interpreter_sources() {
  const Program empty_program;
  std::vector<KernelSource> sources;
  for (const bool includes_special_functions : {false, true}) {
    const auto add_source = [&](const char* name, const KernelVariant& variant) {
      sources.push_back(
          assemble_interpreter_source(make_spec(name, empty_program, 0), variant, includes_special_functions));
    };
    for (const char* name : {"sample", "rule", "batch", "product"}) add_source(name, {});
    for (const char* name : {"sample", "rule", "batch"}) add_source(name, {CheckMode::kOnDemand});
    add_source("sample", {.is_single_precision = true});
  }
  return sources;
}

KernelSource make_regions_source() { return {"#include \"primitives/cuda/device/regions.cuh\"\n", 256}; }

std::vector<double> collect_uniforms(const KernelSpec& spec, bool is_single_precision,
                                     const DataUploader& upload_data) {
  std::vector<double> values;
  if (spec.outer_program != nullptr) values = collect_runtime_uniforms(*spec.outer_program, upload_data);
  std::ranges::copy(collect_runtime_uniforms(*spec.program, upload_data, is_single_precision),
                    std::back_inserter(values));
  return values;
}

}  // namespace orthant::cuda
