// The markers of the integrand's peaks.
#pragma once

#include "visualization/weighted_samples.hpp"

namespace orthant {

// Sets `visualization.modes`, and annotates those near the slice. The analysis locates the mass of a mode in
// transformed coordinates, so each marker is moved to the nearest maximum of |f| in the user's coordinates. In one
// dimension, the y of an annotation is the integrand's value.
void add_mode_markers(const IntegrandAnalysis& analysis, const SliceProjector& product_projector,
                      const UserIntegrand& integrand, VisualizationData& visualization);

}  // namespace orthant
