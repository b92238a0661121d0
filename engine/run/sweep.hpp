// A parameter sweep: one run for each value, on several threads.
#pragma once

#include "run/computation.hpp"

namespace orthant {

// The values are partitioned into chains, independently of the thread count. Each value is warm-started from its
// predecessor in the chain, and all use the same seed, so their errors are correlated and the resulting curve is
// smooth. Chains are assigned to ranks round-robin, and the ranks exchange their finished results.
std::unique_ptr<Computation> start_sweep(const Problem& problem, Communicator* communicator);

}  // namespace orthant
