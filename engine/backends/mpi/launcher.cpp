#include "backends/mpi/launcher.hpp"

#include <cstdlib>
#include <fstream>

namespace orthant {

Launch detect_launch(const std::function<const char*(const char*)>& get_variable, bool has_controlling_terminal) {
  const auto is_set = [&](const char* name) { return get_variable(name) != nullptr; };
  const auto get_integer = [&](const char* name) {
    return is_set(name) ? static_cast<int>(std::strtol(get_variable(name), nullptr, 10)) : 0;
  };
  const auto read_launch = [&](const char* count_name, const char* rank_name, bool supports_mpi) {
    return get_integer(count_name) > 1 ? Launch{get_integer(count_name), get_integer(rank_name), supports_mpi}
                                       : Launch{};
  };
  if (is_set("OMPI_COMM_WORLD_SIZE")) return read_launch("OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK", true);
  // The shell of srun --pty has all variables of a task. Tasks started from that shell inherit SLURM_PTY_PORT but not
  // its terminal, and MPICH's mpiexec adds MPI_LOCALNRANKS.
  if (is_set("SLURM_PTY_PORT") && has_controlling_terminal && !is_set("MPI_LOCALNRANKS")) return {};
  if (is_set("PMI_SIZE")) return read_launch("PMI_SIZE", "PMI_RANK", true);
  return read_launch("SLURM_STEP_NUM_TASKS", "SLURM_PROCID", is_set("PMIX_RANK") || is_set("PMI_RANK"));
}

Launch detect_launch() {
  return detect_launch([](const char* name) { return std::getenv(name); }, std::ifstream("/dev/tty").is_open());
}

}  // namespace orthant
