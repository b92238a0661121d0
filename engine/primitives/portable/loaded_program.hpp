// Bytecode uploaded to a portable device, and the handling of its non-finite samples.
#pragma once

#include "backends/executor.hpp"
#include "primitives/backend.hpp"

namespace orthant::portable {

class LoadedProgram {
 public:
  // Loads `program` without the non-finite check: samples are returned as computed.
  LoadedProgram(const Program& program, Queue& queue);
  // Loads `integrand` with the non-finite check: every non-finite sample is either recovered or reported.
  LoadedProgram(std::shared_ptr<const Integrand> integrand, Queue& queue);

  [[nodiscard]] const Bytecode& get_code() const { return code_; }
  [[nodiscard]] std::size_t get_bytes_per_worker() const;
  // Allocates the workspace in the scratch memory of the queue's current batch.
  Workspace make_workspace(LaunchConfig launch_config);
  // Launches `kernel`, which evaluates this integrand. Throws Cancelled, or UndefinedSample if a sample could not be
  // recovered and `policy` is kThrow.
  void launch_checked(const PortableKernel& kernel, LaunchConfig launch_config, std::string_view label,
                      u64 evaluation_count, NonFinitePolicy policy = NonFinitePolicy::kThrow);

 private:
  void clear_faults();

  Queue& queue_;
  std::shared_ptr<const Integrand> integrand_;
  std::vector<Allocation> allocations_;
  Bytecode code_{};
  Faults* faults_ = nullptr;
};

}  // namespace orthant::portable
