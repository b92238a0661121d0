#include "primitives/cuda/kernel_selector.hpp"

#include "backends/background_task.hpp"

namespace orthant::cuda {
namespace {

// A formula is compiled once its interpreted launches have taken this long in all, or one launch is predicted to.
constexpr double kMinInterpretedSeconds = 0.002;
constexpr double kMinLaunchCostFraction = 1.0 / 128;  // Of get_max_launch_cost().

std::string_view get_forced_kernel_kind() {
  const char* setting = std::getenv("ORTHANT_CUDA_KERNELS");
  return setting == nullptr ? "" : setting;
}

}  // namespace

KernelSelector::KernelSelector(const KernelSpec& spec, const KernelVariant& variant, Stream& stream)
    : name_(spec.name), stream_(stream), interpreter_source_(make_interpreter_source(spec, variant)) {
  const bool is_long =
      is_slow_to_compile(*spec.program) || (spec.outer_program != nullptr && is_slow_to_compile(*spec.outer_program));
  // A long program's compiled form is an instruction table that rounds differently, so the choice for it must not
  // depend on the cache.
  if (interpreter_source_ && has_special_functions(spec) &&
      (is_long ||
       (get_forced_kernel_kind() != "interpreted" && !Device::get_current().is_compiled(*interpreter_source_))))
    interpreter_source_.reset();
  if (interpreter_source_ && (is_long || get_forced_kernel_kind() == "interpreted")) return;
  compiled_source_ = make_compiled_source(spec, variant);
  if (get_forced_kernel_kind() == "compiled" || Device::get_current().is_compiled(*compiled_source_))
    interpreter_source_.reset();
}

void KernelSelector::prepare(double cost) {
  if (!is_interpreted() || try_switch_to_compiled()) return;
  if (!interpreter_source_) {
    compiled_kernel_ = load_kernel(*compiled_source_);
    return;
  }
  Device& device = Device::get_current();
  if (cost > kMinLaunchCostFraction * get_max_launch_cost(device.get_limits(), true)) start_compilation();
  if (interpreter_kernel_.function != nullptr) return;
  if (compiled_source_ && !device.is_compiled(*interpreter_source_)) wait_for_either_kernel();
  if (!try_switch_to_compiled()) interpreter_kernel_ = load_kernel(*interpreter_source_);
}

void KernelSelector::record_interpreted_seconds(double seconds) {
  if (compiled_source_ && !is_compiling() &&
      Device::get_current().add_interpreted_seconds(*compiled_source_, seconds) > kMinInterpretedSeconds)
    start_compilation();
}

bool KernelSelector::try_switch_to_compiled() {
  if (!is_compiling() || !is_ready(compilation_)) return false;
  compilation_.get();  // It throws the compiler's error.
  compiled_kernel_ = load_kernel(*compiled_source_);
  compilation_ = {};
  return true;
}

void KernelSelector::start_compilation() {
  if (compiled_source_ && !is_compiling()) compilation_ = Device::get_current().request_module(*compiled_source_);
}

void KernelSelector::wait_for_either_kernel() {
  start_compilation();
  const PendingModule interpreter = Device::get_current().request_module(*interpreter_source_);
  const Stopwatch stopwatch;
  while (compilation_.wait_for(kCancellationPollInterval) != std::future_status::ready && !is_ready(interpreter))
    check_cancellation();
  stream_.get_statistics().compile_seconds += stopwatch.get_elapsed_seconds();
}

Kernel KernelSelector::load_kernel(const KernelSource& source) {
  return stream_.load_kernel([&]() -> const KernelSource& { return source; }, name_);
}

}  // namespace orthant::cuda
