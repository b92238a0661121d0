// Distributed integration on several MPI processes, started by mpirun or srun.
#pragma once

#include <memory>

namespace orthant {

class Communicator;

// While a Ranks object exists, integrate() is collective: every rank calls it with the same problem, one call at a
// time, and receives the same result. Without an MPI launcher, or on one process, the object loads no module and has no
// effect.
class Ranks {
 public:
  // Initializes MPI unless the program has already done so, and then finalizes it at exit() or quick_exit(). Several
  // Ranks objects may exist, together or in turn. Throws MachineError.
  Ranks();
  Ranks(const Ranks&) = delete;
  Ranks& operator=(const Ranks&) = delete;
  ~Ranks();

  [[nodiscard]] int get_rank() const;
  [[nodiscard]] int size() const;
  // Aborts all ranks with `exit_code`. Call it after an exception, or the other ranks block waiting for this one. On a
  // single process it returns without effect.
  void abort(int exit_code) const;

 private:
  std::shared_ptr<Communicator> communicator_;
};

// Returns the rank that an MPI launcher gave this process, or 0, without initializing MPI. Work that is not distributed
// can use it to run on the first process only.
int get_launcher_rank();

}  // namespace orthant
