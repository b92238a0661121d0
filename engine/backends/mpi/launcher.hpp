// Detection of mpirun, mpiexec and srun from the environment, without loading MPI.
#pragma once

#include <functional>

namespace orthant {

struct Launch {
  int process_count = 1;
  int rank = 0;
  bool supports_mpi = true;  // False for tasks that srun started without a PMI or PMIx server.

  bool operator==(const Launch&) const = default;
};

// `get_variable` returns an environment variable, or null. A batch script and an interactive shell count as one
// process.
Launch detect_launch(const std::function<const char*(const char*)>& get_variable, bool has_controlling_terminal);
Launch detect_launch();

}  // namespace orthant
