#include "run/ranks.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>

#include "backends/mpi/launcher.hpp"
#include "expression/simd.hpp"
#include "orthant/ranks.hpp"
#include "orthant/result.hpp"

namespace orthant {
namespace {

std::weak_ptr<Communicator> shared_communicator;  // Of all Ranks objects.

// Every rank makes every decision independently, so all ranks must round identically.
void require_same_configuration(Communicator& communicator) {
  const std::vector<std::string> configurations =
      communicator.all_gather(fmt::format("{} with {}", get_version(), get_simd_loops().name));
  if (const auto mismatch = std::ranges::adjacent_find(configurations, std::not_equal_to());
      mismatch != configurations.end())
    throw MachineError(
        fmt::format("one rank runs {} and another {}; use one release, and set ORTHANT_SIMD to an instruction set that "
                    "all ranks support",
                    mismatch[0], mismatch[1]));
}

std::shared_ptr<Communicator> open_communicator(const Launch& launch) {
  // RTLD_GLOBAL is required because MPI's plug-ins need its symbols.
  void* module = dlopen("liborthant-mpi.so", RTLD_NOW | RTLD_GLOBAL);
  if (module == nullptr) {
    throw MachineError(
        fmt::format("this is one of several ranks, but the MPI module did not load ({}); install MPI's development "
                    "package and build the target orthant-mpi",
                    dlerror()));
  }
  std::shared_ptr<Communicator> communicator(
      reinterpret_cast<Communicator* (*)()>(dlsym(module, "orthant_open_communicator"))());
  if (communicator->get_rank_count() == 1)
    throw MachineError(
        fmt::format("the launcher started {} processes, but the MPI library cannot connect them; use the launcher of "
                    "the MPI that Orthant was built with, or rebuild with -DMPI_HOME=PREFIX",
                    launch.process_count));
  require_same_configuration(*communicator);
  return communicator;
}

}  // namespace

Communicator* get_active_communicator() {
  const std::shared_ptr<Communicator> communicator = shared_communicator.lock();
  return communicator && !communicator->is_finalized() ? communicator.get() : nullptr;
}

int get_launcher_rank() {
  const Launch launch = detect_launch();
  return launch.supports_mpi ? launch.rank : 0;
}

Ranks::Ranks() {
  const Launch launch = detect_launch();
  // Without MPI, further tasks would repeat the work of the first and overwrite its files.
  if (!launch.supports_mpi && launch.rank > 0)
    throw MachineError(
        fmt::format("srun started {} tasks without MPI support; use srun --mpi=pmix, or unset SLURM_STEP_NUM_TASKS if "
                    "each task has its own problem",
                    launch.process_count));
  if (launch.process_count == 1 || !launch.supports_mpi) return;
  communicator_ = get_active_communicator() != nullptr ? shared_communicator.lock() : open_communicator(launch);
  shared_communicator = communicator_;
}

Ranks::~Ranks() = default;

int Ranks::get_rank() const { return communicator_ ? communicator_->get_rank() : 0; }
int Ranks::size() const { return communicator_ ? communicator_->get_rank_count() : 1; }

void Ranks::abort(int exit_code) const {
  if (communicator_ && !communicator_->is_finalized()) communicator_->abort(exit_code);
}

}  // namespace orthant
