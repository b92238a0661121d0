// Dense linear algebra on spans, which keeps the Eigen headers in one translation unit. Matrices are n by n, in
// row-major order.
#pragma once

#include <optional>
#include <span>
#include <vector>

namespace orthant {

// Returns the lower triangular L with L L^T = a, or nullopt if `a` is not positive definite.
std::optional<std::vector<double>> compute_cholesky(std::span<const double> a, int n);

// Overwrites x with L^-1 x, where L is `lower`.
void solve_lower_triangular(std::span<const double> lower, std::span<double> x);

// Solves a x = b for x by Gaussian elimination with partial pivoting.
std::vector<long double> solve_linear_system(std::vector<long double> a, std::vector<long double> b);

}  // namespace orthant
