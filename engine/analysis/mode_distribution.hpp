// The distributions that describe a mode in the unconstrained coordinates.
#pragma once

#include <vector>

#include "expression/graph.hpp"

namespace orthant {

// The distribution along one whitened axis, ordered from light to heavy tails.
enum class TailDistribution { kNormal, kLogistic, kStudent, kCauchy };

// Returns the inverse CDF of `distribution` at `u`. Each distribution is scaled to suit a standard normal target.
double compute_quantile(TailDistribution distribution, double u);
// Returns the logarithm of the density of `distribution` at `z`.
double compute_log_density(TailDistribution distribution, double z);

// The affine map y = center + cholesky_factor * z from the whitened coordinates z.
struct MixtureComponent {
  std::vector<double> center;
  std::vector<double> cholesky_factor;  // Lower triangular, d by d, row-major.
  double weight = 1;
  bool is_defensive = false;  // The component covers the entire domain, so fitting must not change its center or scale.

  [[nodiscard]] int get_dimension() const { return static_cast<int>(center.size()); }
  // The standard deviation of y_i: conditional on the earlier coordinates, and marginal.
  [[nodiscard]] double get_conditional_stddev(int i) const { return cholesky_factor[i * get_dimension() + i]; }
  [[nodiscard]] double get_marginal_stddev(int i) const;
  // Returns the component's volume divided by that of the enclosing axis-aligned component. It is 1 without
  // correlation.
  [[nodiscard]] double get_correlation_volume_ratio() const;
  void serialize(auto& archive) {
    archive("center", center)("cholesky_factor", cholesky_factor)("weight", weight)("is_defensive", is_defensive);
  }
};

// This overload lets the same templates evaluate the distributions on doubles and on expressions.
inline double call(Op op, double a, double b = 0) { return apply(op, a, b); }

// The scales that minimise the variance for a normal target.
constexpr double kNormalScale = 1.03 * 1.2533141373155;  // The second factor is sqrt(pi/2).
constexpr double kLogisticScale = 0.6;
constexpr double kStudentScale = 1.25;
constexpr double kCauchyScale = 0.5;

template <class Number>
struct Quantile {
  Number z;
  Number derivative;  // dz/du
};

template <class Number>
Quantile<Number> compute_quantile_with_derivative(TailDistribution distribution, Number u) {
  const Number v = 2 * u - 1;
  const Number u_times_complement = u * (1 - u);
  if (distribution == TailDistribution::kNormal) {
    // Polya's form, z^2 = -log(1 - v^2): within 2% of the normal, with a closed-form inverse.
    const Number square = call(Op::max, v * v, 1e-30);
    const Number ratio = call(Op::sqrt, -call(Op::log1p, -square) / square);
    return {kNormalScale * (v * ratio), (kNormalScale / 2) / (ratio * u_times_complement)};
  }
  if (distribution == TailDistribution::kLogistic)
    return {kLogisticScale * call(Op::log, u / (1 - u)), kLogisticScale / u_times_complement};
  if (distribution == TailDistribution::kStudent) {  // Two degrees of freedom.
    const Number root = 1 / call(Op::sqrt, u_times_complement);
    return {(kStudentScale / 2) * (v * root), (kStudentScale / 4) * (root * root * root)};
  }
  const Number inverse = 1 / u_times_complement;
  return {(kCauchyScale / 2) * (v * inverse), (kCauchyScale / 2) * ((1 - 2 * u_times_complement) * inverse * inverse)};
}

// Returns 1 / density^2, which for Student's distribution needs no square root and no division.
template <class Number>
Number compute_inverse_square_density(TailDistribution distribution, Number z) {
  if (distribution == TailDistribution::kNormal) {
    const Number square = call(Op::max, z * z * (1 / (kNormalScale * kNormalScale)), 1e-30);
    return (4 * kNormalScale * kNormalScale) * call(Op::exp, 2 * square) * (-call(Op::expm1, -square) / square);
  }
  if (distribution == TailDistribution::kLogistic) {
    const Number inverse = kLogisticScale * (2 + 2 * call(Op::cosh, z * (1 / kLogisticScale)));
    return inverse * inverse;
  }
  if (distribution == TailDistribution::kStudent) {
    const Number base = 1 + z * z * (1 / (kStudentScale * kStudentScale));
    return (4 * kStudentScale * kStudentScale) * (base * base * base);
  }
  const Number root = call(Op::sqrt, 1 + z * z * (1 / (kCauchyScale * kCauchyScale)));
  const Number inverse = 2 * kCauchyScale * root * (1 + root);
  return inverse * inverse;
}

}  // namespace orthant
