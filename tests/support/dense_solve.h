// Direct solver for the 9x9 collocation system of a characteristic. The tests and the benchmark use it as the reference
// for the split solver.
#pragma once

#include "kernels/characteristic.h"

namespace orthant::dynamics {

// Solves for psi_1 by Gaussian elimination. The matrix is close to the identity, so no pivoting is needed and `m` stays
// in registers.
ORTHANT_KERNEL Vec3 solve_by_elimination(const Gradient& gradient, Vec3 g1, Vec3 g2, Vec3 g3, double h) {
  const double a[3][3] = {{23.0 / 12, -4.0 / 3, 5.0 / 12}, {7.0 / 3, -2.0 / 3, 1.0 / 3}, {9.0 / 4, 0, 3.0 / 4}};
  const double jacobian[3][3] = {{gradient.d_dx.x, gradient.d_dy.x, gradient.d_dz.x},
                                 {gradient.d_dx.y, gradient.d_dy.y, gradient.d_dz.y},
                                 {gradient.d_dx.z, gradient.d_dy.z, gradient.d_dz.z}};
  const double g[3][3] = {{g1.x, g1.y, g1.z}, {g2.x, g2.y, g2.z}, {g3.x, g3.y, g3.z}};
  // The unknowns are ordered with psi_1 last, so back substitution is needed for only three of them.
  double m[9][10];
  ORTHANT_UNROLL_FULLY
  for (int row = 0; row < 9; ++row) {
    const double* weights = a[2 - row / 3];
    ORTHANT_UNROLL_FULLY
    for (int column = 0; column < 9; ++column)
      m[row][column] = (row == column ? 1 : 0) + h * weights[2 - column / 3] * jacobian[row % 3][column % 3];
    m[row][9] = h * (weights[0] * g[0][row % 3] + weights[1] * g[1][row % 3] + weights[2] * g[2][row % 3]);
  }
  ORTHANT_UNROLL_FULLY
  for (int pivot = 0; pivot < 9; ++pivot) {
    const double inverse_pivot = 1 / m[pivot][pivot];
    ORTHANT_UNROLL_FULLY
    for (int column = 0; column < 10; ++column) {
      if (column <= pivot) continue;
      m[pivot][column] *= inverse_pivot;
      ORTHANT_UNROLL_FULLY
      for (int row = 0; row < 9; ++row) {
        if (row > pivot) m[row][column] -= m[row][pivot] * m[pivot][column];
      }
    }
  }
  const double y = m[7][9] - m[7][8] * m[8][9];
  return {m[6][9] - m[6][7] * y - m[6][8] * m[8][9], y, m[8][9]};
}

// Runs `solve_count` dependent solves. Each solution enters the next matrix and right-hand side, so the compiler cannot
// hoist or eliminate any solve.
template <bool kUseSplitSolver>
ORTHANT_KERNEL double run_solve_chain(double seed, int solve_count) {
  Gradient gradient = {{0.1, seed, 0.3}, {-0.2, 0.4, seed}, {seed, -0.1, -0.5}};
  Vec3 g1 = {seed, 0.2, 0.3};
  Vec3 g2 = {0.1, seed, 0.5};
  Vec3 g3 = {0.4, 0.6, seed};
  for (int k = 0; k < solve_count; ++k) {
    const Vec3 psi = kUseSplitSolver ? compute_correction(gradient, g1, g2, g3, 0.01).deviation
                                     : solve_by_elimination(gradient, g1, g2, g3, 0.01);
    gradient = {gradient.d_dy, gradient.d_dz, psi + g3};
    const Vec3 next = g3 + psi * 1e-3;
    g3 = g2, g2 = g1, g1 = next;
  }
  return g1.x + g1.y + g1.z;
}

}  // namespace orthant::dynamics
