// The measured and theoretical growth rates of a wave along x.
#pragma once

#include "dynamics/system.hpp"

namespace orthant::dynamics {

// Returns the theoretical growth rates by name. The map is empty unless the density, box and field are the preset's.
std::map<std::string, double> compute_expected_growth(SimulationContext& context);
// Adds the fitted growth rate or a note to `result`, whose series and expected values must be set. Returns the plot.
Panel fit_growth_rate(const ParameterValues& parameters, const Axis& time_axis, SimulationResult& result);

}  // namespace orthant::dynamics
