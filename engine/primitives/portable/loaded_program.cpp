#include "primitives/portable/loaded_program.hpp"

#include "expression/bytecode.hpp"

namespace orthant::portable {
namespace {

using CopyDirection = PortableDevice::CopyDirection;

constexpr Faults kNoFaults{};
constexpr std::size_t kFaultCounterBytes = offsetof(Faults, point);

}  // namespace

LoadedProgram::LoadedProgram(const Program& program, Queue& queue) : queue_(queue) {
  const AssembledProgram assembly = assemble(program, std::bind_front(&Queue::upload_function_data, &queue));
  std::vector<double> uniforms;
  for (const ExtendedFloat value : assembly.uniforms) uniforms.insert(uniforms.end(), kTileSize, to_double(value));
  code_ = {queue.upload_persistent(assembly.instructions, allocations_),
           queue.upload_persistent(assembly.argument_registers, allocations_),
           queue.upload_persistent(uniforms, allocations_),
           queue.upload_persistent(assembly.uniforms, allocations_),
           static_cast<int>(assembly.instructions.size()),
           assembly.register_count,
           program.input_count,
           static_cast<int>(program.outputs.size()),
           static_cast<int>(program.unchecked_output_count),
           queue.get_stop_flag()};
}

LoadedProgram::LoadedProgram(std::shared_ptr<const Integrand> integrand, Queue& queue)
    : LoadedProgram(integrand->program, queue) {
  integrand_ = std::move(integrand);
  faults_ = static_cast<Faults*>(allocations_.emplace_back(queue.allocate(sizeof(Faults))).get());
  clear_faults();
}

std::size_t LoadedProgram::get_bytes_per_worker() const {
  return code_.register_count * (sizeof(double) * queue_.get_properties().lane_count + sizeof(ExtendedFloat)) +
         sizeof(double) * 2 * code_.input_count;
}

Workspace LoadedProgram::make_workspace(LaunchConfig launch_config) {
  const std::size_t worker_count = launch_config.worker_count;
  const std::size_t tile_count = divide_round_up(worker_count * queue_.get_properties().lane_count, kTileSize);
  Workspace workspace{code_,   queue_.allocate_scratch<double>(tile_count * kTileSize * code_.register_count),
                      nullptr, nullptr,
                      faults_, false};
  if (faults_ == nullptr) return workspace;
  workspace.extended_registers = queue_.allocate_scratch<ExtendedFloat>(worker_count * code_.register_count);
  workspace.scratch_points = queue_.allocate_scratch<double>(worker_count * 2 * code_.input_count);
  workspace.is_always_extended = integrand_->needs_extended_range;
  return workspace;
}

void LoadedProgram::clear_faults() {
  queue_.copy(faults_, &kNoFaults, kFaultCounterBytes, CopyDirection::kHostToDevice);
}

void LoadedProgram::launch_checked(const PortableKernel& kernel, LaunchConfig launch_config, std::string_view label,
                                   u64 evaluation_count, NonFinitePolicy policy) {
  try {
    queue_.launch_cancellable(kernel, launch_config, label, evaluation_count);
  } catch (const Cancelled&) {
    clear_faults();
    throw;
  }
  Faults faults = kNoFaults;
  queue_.copy(&faults, faults_, kFaultCounterBytes + sizeof(double) * code_.input_count, CopyDirection::kDeviceToHost);
  if (faults.perturbed_sample_count == 0 && faults.has_undefined_sample == 0) return;
  clear_faults();
  if (faults.has_undefined_sample != 0 && policy == NonFinitePolicy::kThrow)
    throw UndefinedSample(*integrand_, faults.point);
  queue_.get_statistics().perturbed_sample_count += faults.perturbed_sample_count;
}

}  // namespace orthant::portable
