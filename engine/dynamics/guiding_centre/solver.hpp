// The backward semi-Lagrangian scheme and its Poisson solve, on one executor.
#pragma once

#include "fft/plan.hpp"
#include "kernels/guiding_centre.h"

namespace orthant::dynamics {

// `field` gives the direction of b, and need not be normalized.
Basis make_basis(Vec3 field, double parallel_speed);

class FlowSolver {
 public:
  // Throws MachineError if `grid` does not fit in the executor's memory.
  FlowSolver(Executor& executor, Grid grid, Basis basis, double h);

  void initialize(const std::vector<double>& density);
  // Takes one step. Returns false if the linear system of a characteristic is singular; the solver is then unusable.
  [[nodiscard]] bool advance();
  // Copies the state of `other`, which may use a different executor.
  void copy_from(FlowSolver& other);
  // Returns a function that undoes the next advance(), even if that is incomplete.
  std::function<void()> save_state();

  // Returns the reduction of the MeasureFlow kernel over all nodes.
  ReductionTotals measure();
  [[nodiscard]] const Array<double>& get_density() const { return density_; }
  [[nodiscard]] const Array<Complex>& get_drift() const { return drifts_[0]; }
  // Returns the potential at each node, in the real parts.
  std::vector<Complex> compute_potential();

 private:
  [[nodiscard]] FourierModes get_modes() const;
  [[nodiscard]] AdvectionArguments make_transport(double h) const;
  template <int kDimension>
  void advect_density();
  void compute_spectrum(const Array<double>& density);
  void solve_poisson(bool for_drift, const Array<Complex>& out);

  Executor& executor_;
  Grid grid_;
  Basis basis_;
  double h_;
  fft::Plan<double> plan_;
  u64 step_count_ = 0;
  Array<double> density_;
  Array<double> new_density_;
  Array<Complex> spectrum_;               // The Fourier transform of density_.
  std::array<Array<Complex>, 3> drifts_;  // The drifts at the last three times, newest first.
  Array<u32> singular_flag_;
};

}  // namespace orthant::dynamics
