// A back end that runs every kernel on two back ends, with the same regions and samples, and compares the results.
#pragma once

#include "primitives/backend.hpp"

namespace orthant {

// The returned back end reports the results of `primary`. It throws MachineError if they differ from those of
// `reference` by more than the expected rounding error.
std::unique_ptr<Backend> make_verifying_backend(std::unique_ptr<Backend> primary, std::unique_ptr<Backend> reference,
                                                RunStatistics& statistics);

// Throws MachineError if `actual` and `expected` differ by more than `tolerance`. Otherwise records the largest ratio
// of difference to tolerance in `statistics.max_tolerance_fraction`.
void verify_within_tolerance(std::string_view quantity_name, double actual, double expected, double tolerance,
                             RunStatistics& statistics);

}  // namespace orthant
