// The parts of a method's unit cube that map into a slice. A mixture transform maps the cube once for each component.
#pragma once

#include "transforms/mixture.hpp"
#include "visualization/slice_projector.hpp"

namespace orthant {

struct ComponentSlice {
  Range first_axis_range = {};   // The part of the first axis that selects the component.
  std::vector<double> position;  // The unit coordinates at which the axes outside the plane are fixed.
  bool reaches_slice = true;     // If false, the slice lies in the far tail of the component.
};

// Returns the components of `mixture` that reach the slice through `slice_point`, which is in the user's variables, or
// else the nearest one. `projector` has the mixture's transform.
std::vector<ComponentSlice> find_component_slices(const Mixture& mixture, const SliceProjector& projector,
                                                  std::span<const double> slice_point);

}  // namespace orthant
