#include "primitives/cuda/formula_kernel.hpp"

#include "backends/executor.hpp"

namespace orthant::cuda {
namespace {

constexpr std::size_t kMaxWorkspaceBytes = 256 << 20;
constexpr std::size_t kMinInterpreterBlocksPerMultiprocessor = 3;  // With fewer, its arrays leave shared memory.
constexpr std::size_t kSliceBlocksPerMultiprocessor = 6;
constexpr double kSliceCostFraction = 1.0 / 32;  // Of get_max_launch_cost(). A slice then takes about 10 ms.

}  // namespace

FormulaKernel::FormulaKernel(const KernelSpec& spec, std::shared_ptr<const Integrand> integrand, Stream& stream)
    : spec_(spec),
      integrand_(std::move(integrand)),
      stream_(stream),
      check_mode_(integrand_ ? get_initial_check_mode(*integrand_) : CheckMode::kNone) {}

void FormulaKernel::prepare(double cost, bool is_single_precision, std::optional<Periodization> periodization) {
  variant_ = {is_single_precision ? CheckMode::kNone : check_mode_, is_single_precision, periodization};
  cost_ = cost;
  selector_ = &selectors_.try_emplace(variant_, spec_, variant_, stream_).first->second;
  selector_->prepare(cost);
  if (std::optional<UniformArgument>& uniforms = uniforms_[is_single_precision ? 1 : 0]; !uniforms)
    uniforms.emplace(collect_uniforms(spec_, is_single_precision, function_data_.make_uploader()));
  if (variant_.check_mode != CheckMode::kNone && extended_uniforms_.empty())
    extended_uniforms_ = collect_extended_uniforms(*spec_.program, function_data_.make_uploader());
  if (!selector_->is_interpreted() || !assemblies_.empty()) return;
  const auto upload_data = std::bind_front(&OpaqueFunctionData::upload_own_data, &function_data_);
  std::vector assemblies = {assemble(*spec_.program, upload_data)};
  if (spec_.outer_program != nullptr) assemblies.push_back(assemble(*spec_.outer_program, upload_data));
  assemblies_ = std::move(assemblies);
}

void FormulaKernel::begin_batch(std::size_t bytes) {
  bytes +=
      uniforms_[variant_.is_single_precision ? 1 : 0]->get_size_bytes() + std::span(extended_uniforms_).size_bytes();
  for (const AssembledProgram& assembly : assemblies_)
    bytes += std::span(assembly.instructions).size_bytes() + std::span(assembly.argument_registers).size_bytes() +
             2 * std::span(assembly.uniforms).size_bytes();
  stream_.begin_batch(bytes);
}

Bytecode FormulaKernel::upload_bytecode(const Program& program, const AssembledProgram& assembly) {
  const auto upload_uniforms = [&]<class Real>(std::vector<Real> values) {
    for (const ExtendedFloat value : assembly.uniforms) values.push_back(static_cast<Real>(to_double(value)));
    return reinterpret_cast<const double*>(stream_.upload(values));
  };
  return {stream_.upload(assembly.instructions),
          stream_.upload(assembly.argument_registers),
          variant_.is_single_precision ? upload_uniforms(std::vector<float>()) : upload_uniforms(std::vector<double>()),
          variant_.check_mode == CheckMode::kNone ? nullptr : stream_.upload(assembly.uniforms),
          static_cast<int>(assembly.instructions.size()),
          assembly.register_count,
          program.input_count,
          static_cast<int>(program.outputs.size()),
          static_cast<int>(program.unchecked_output_count),
          nullptr};
}

void FormulaKernel::upload_arguments() {
  stopwatch_ = {};
  has_interpreted_slice_ = selector_->is_interpreted();
  uniform_argument_ = uniforms_[variant_.is_single_precision ? 1 : 0]->prepare_argument(stream_);
  const bool is_checked = variant_.check_mode != CheckMode::kNone;
  context_.extended_uniforms = is_checked ? stream_.upload(extended_uniforms_) : nullptr;
  if (has_interpreted_slice_) {
    InterpreterArguments& arguments = interpreter_arguments_;
    arguments.code = upload_bytecode(*spec_.program, assemblies_.front());
    if (spec_.outer_program != nullptr)
      arguments.outer_code = upload_bytecode(*spec_.outer_program, assemblies_.back());
    arguments.shape = spec_.shape;
    arguments.bytes_per_thread = get_interpreter_bytes_per_thread(
        spec_.shape, arguments.code.register_count + arguments.outer_code.register_count, is_checked);
    arguments.is_always_extended = variant_.check_mode == CheckMode::kAlways;
  }
  context_.faults = stream_.get_faults();
  context_.fault_flag = stream_.allocate_host_scratch<u32>(1);
  *context_.fault_flag = 0;
}

FormulaKernel::Slice FormulaKernel::prepare_slice(std::size_t total_block_count, std::size_t shared_bytes) {
  if (context_.first_block > 0 && selector_->is_compiling()) {
    stream_.wait();
    selector_->try_switch_to_compiled();
  }
  Slice slice{selector_->get_kernel(), static_cast<u32>(total_block_count - context_.first_block), uniform_argument_};
  if (selector_->is_interpreted()) {
    const DeviceLimits& limits = Device::get_current().get_limits();
    const std::size_t bytes_per_block = std::size_t{interpreter_arguments_.bytes_per_thread} * spec_.threads_per_block;
    const double fraction = std::min(kSliceCostFraction * get_max_launch_cost(limits, true) / (cost_ + 1), 1.0);
    std::size_t max_block_count = std::max<std::size_t>(kSliceBlocksPerMultiprocessor * limits.multiprocessor_count,
                                                        std::lround(fraction * static_cast<double>(total_block_count)));
    interpreter_arguments_.workspace = nullptr;
    interpreter_arguments_.shared_offset = divide_round_up(shared_bytes, 16) * 16;
    if (std::cmp_less_equal(kMinInterpreterBlocksPerMultiprocessor * (shared_bytes + bytes_per_block),
                            limits.shared_bytes_per_block)) {
      shared_bytes = interpreter_arguments_.shared_offset + bytes_per_block;
    } else {
      max_block_count = std::clamp<std::size_t>(kMaxWorkspaceBytes / bytes_per_block, 1,
                                                std::min(max_block_count, total_block_count));
      interpreter_arguments_.workspace =
          reinterpret_cast<char*>(stream_.get_workspace(max_block_count * bytes_per_block));
    }
    slice.block_count = std::min<std::size_t>(slice.block_count, max_block_count);
    slice.first_argument = {&interpreter_arguments_};
  }
  slice.kernel.requirements.dynamic_shared_bytes = static_cast<long>(shared_bytes);
  return slice;
}

bool FormulaKernel::finish_batch(const std::string& label, u64 evaluation_count, NonFinitePolicy policy) {
  stream_.finish_batch(selector_->get_kernel(), has_interpreted_slice_ ? label + ", interpreted" : label,
                       evaluation_count);
  if (selector_->is_interpreted()) selector_->record_interpreted_seconds(stopwatch_.get_elapsed_seconds());
  return *context_.fault_flag == 0 || check_faults(policy);
}

bool FormulaKernel::check_faults(NonFinitePolicy policy) {
  const auto faults = std::make_unique<Faults>();
  stream_.copy(faults.get(), stream_.get_faults(), sizeof(Faults));
  stream_.clear(stream_.get_faults(), sizeof(Faults));
  stream_.wait();
  if (faults->has_undefined_sample != 0 && policy == NonFinitePolicy::kThrow)
    throw UndefinedSample(*integrand_, faults->point);
  stream_.get_statistics().perturbed_sample_count += faults->perturbed_sample_count;
  if (faults->needs_checked_kernel != 0) check_mode_ = CheckMode::kOnDemand;
  return faults->needs_checked_kernel == 0;
}

}  // namespace orthant::cuda
