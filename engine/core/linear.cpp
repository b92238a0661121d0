#include "core/linear.hpp"

#include <Eigen/Cholesky>
#include <Eigen/LU>

namespace orthant {
namespace {

template <class Real>
using RowMajorMatrix = Eigen::Matrix<Real, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

}  // namespace

std::optional<std::vector<double>> compute_cholesky(std::span<const double> a, int n) {
  const Eigen::LLT<RowMajorMatrix<double>> factorization(RowMajorMatrix<double>::Map(a.data(), n, n));
  if (factorization.info() != Eigen::Success || !factorization.matrixLLT().diagonal().allFinite()) return std::nullopt;
  std::vector<double> lower(a.size());
  RowMajorMatrix<double>::Map(lower.data(), n, n) = factorization.matrixL();
  return lower;
}

void solve_lower_triangular(std::span<const double> lower, std::span<double> x) {
  const auto n = std::ssize(x);
  RowMajorMatrix<double>::Map(lower.data(), n, n)
      .triangularView<Eigen::Lower>()
      .solveInPlace(Eigen::VectorXd::Map(x.data(), n));
}

std::vector<long double> solve_linear_system(std::vector<long double> a, std::vector<long double> b) {
  const auto n = std::ssize(b);
  auto x = Eigen::VectorX<long double>::Map(b.data(), n);
  x = RowMajorMatrix<long double>::Map(a.data(), n, n).partialPivLu().solve(x).eval();
  return b;
}

}  // namespace orthant
