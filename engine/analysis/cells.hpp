// The cells into which breakpoints divide the unit cube.
#pragma once

#include "analysis/integrand_analysis.hpp"
#include "primitives/cpu/host_function.hpp"

namespace orthant {

// Returns the cells between the split points of `analysis`, as rows of centres and half-widths. An axis is left whole
// if splitting it would give more than `max_cell_count`.
Matrix make_cells(const IntegrandAnalysis& analysis, std::size_t max_cell_count);

}  // namespace orthant
