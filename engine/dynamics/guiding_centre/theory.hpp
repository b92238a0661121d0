// The linear growth rate of a perturbation with wave number k, on the shear flow whose density is sin y.
#pragma once

namespace orthant::dynamics {

// Solves Rayleigh's equation, periodic in y or, if `has_walls`, between walls at 0 and 2 pi. Returns 0 if the flow is
// stable.
double compute_rayleigh_growth_rate(double k, bool has_walls);
// Shoucri's first-order expansion about the neutral mode at k = sqrt(3) / 2, for the flow between walls.
double compute_shoucri_growth_rate(double k);

}  // namespace orthant::dynamics
