// Plotting and measurement helpers shared by the systems.
#pragma once

#include "orthant/simulate.hpp"

namespace orthant::dynamics {

Series make_line_series(const std::vector<double>& x, const std::vector<double>& y, std::size_t color_index,
                        std::string name, Series::Style style = Series::Style::kLine);
// Returns a dashed curve of y = f(x), evaluated at each element of `x`.
Series make_theory_series(const std::vector<double>& x, const std::function<double(double)>& f, std::string name);
// Returns a panel whose y range contains all of `curves`.
Panel make_panel(std::string title, Axis x_axis, std::string y_label, std::vector<Series> curves);
// Returns an axis that spans the full duration of the run.
Axis make_time_axis(const SimulationResult& result, double dt, std::string label = "time");

// Returns (value - first) / |scale| for each value. `scale` defaults to the first value, and 0 is treated as 1.
std::vector<double> compute_drifts(std::vector<double> values, std::optional<double> scale = {});

}  // namespace orthant::dynamics
