// Access to the communicator of this process.
#pragma once

#include "backends/mpi/communicator.hpp"

namespace orthant {

// Returns the communicator of the current Ranks object, or null on a single process or after MPI_Finalize().
Communicator* get_active_communicator();

}  // namespace orthant
