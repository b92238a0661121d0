// The values of a problem's swept parameters.
#pragma once

#include "orthant/result.hpp"

namespace orthant {

constexpr std::size_t kMaxSweepValues = 40'000;

// Throws InputError if an entry of `problem.sweeps` is invalid.
std::vector<SweepAxis> parse_sweeps(const Problem& problem);
std::size_t count_sweep_points(const std::vector<SweepAxis>& axes);
// Returns `problem` without its sweeps and with the parameter values of sweep point `index`. The last axis varies
// fastest.
Problem make_sweep_point_problem(Problem problem, const std::vector<SweepAxis>& axes, std::size_t index);

}  // namespace orthant
