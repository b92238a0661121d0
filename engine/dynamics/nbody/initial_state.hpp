// The initial bodies of each N-body preset, and the values that theory predicts for them.
#pragma once

#include "dynamics/system.hpp"

namespace orthant::dynamics {

struct Body {
  Vec3 position;
  Vec3 velocity;
  double mass;
};

struct NBodyInitialState {
  std::vector<Body> bodies;
  double view_half_width;  // Half the extent of the visualization along each axis.
  std::map<std::string, double> expected = {};
  bool is_periodic = false;  // Whether the preset's default run is one period of the orbit.
  // If set, the caller must scale the velocities so that -2K / W has this value.
  std::optional<double> virial_ratio = {};
};

NBodyInitialState make_nbody_initial_state(SimulationContext& context);

}  // namespace orthant::dynamics
