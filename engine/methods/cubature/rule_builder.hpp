// What the constructions of the embedded rules share.
#pragma once

#include "core/linear.hpp"
#include "primitives/cpu/host_function.hpp"

namespace orthant {

constexpr double kProbeCoordinate = 1 - 0x1p-20;

template <class Real>
std::vector<Real> evaluate_legendre(int degree, Real x) {
  std::vector<Real> p = {1, x};
  for (int k = 1; k < degree; ++k) p.push_back(((2 * k + 1) * x * p[k] - k * p[k - 1]) / (k + 1));
  return p;
}

// Returns the weights on `nodes` whose weighted sums of the Legendre polynomials P_0, P_1, ... equal `moments`.
inline std::vector<double> solve_for_weights(const std::vector<double>& nodes, std::vector<long double> moments) {
  const std::size_t n = nodes.size();
  std::vector<long double> matrix(n * n);
  for (std::size_t j = 0; j < n; ++j) {
    const std::vector<long double> p = evaluate_legendre<long double>(static_cast<int>(n), nodes[j]);
    for (std::size_t k = 0; k < n; ++k) matrix[k * n + j] = p[k];
  }
  moments.resize(n);
  const std::vector<long double> weights = solve_linear_system(std::move(matrix), std::move(moments));
  return {weights.begin(), weights.end()};
}

inline double compute_l1_norm(const std::vector<double>& weights) {
  double sum = 0;
  for (const double weight : weights) sum += std::abs(weight);
  return sum;
}

// Accumulates a rule: for each node, its coordinates and its weight in every sum.
class RuleBuilder {
 public:
  explicit RuleBuilder(int dimension) : dimension_(dimension) {}

  // Appends `node` and returns its zero-initialized weights for the caller to fill in.
  std::span<double> add_node(std::span<const double> node) {
    nodes_.append(node);
    return weights_.append(std::vector<double>(kBaseSumCount + kSumsPerAxis * dimension_));
  }
  [[nodiscard]] std::size_t size() const { return nodes_.get_row_count(); }

  [[nodiscard]] Rule build(std::size_t axis_point_count, double first_null_weight) const {
    Rule rule{dimension_,
              static_cast<int>(size()),
              {round_up_to_lanes(size()), round_up_to_lanes(axis_point_count), first_null_weight},
              {},
              {},
              {}};
    const auto add_row = [&](AlignedDoubleVector& rows, const Matrix& source, std::size_t column, std::size_t length,
                             bool pad_with_first_node) {
      for (std::size_t k = 0; k < length; ++k)
        rows.push_back(k < size() ? source[k][column] : (pad_with_first_node ? source[0][column] : 0));
    };
    for (int axis = 0; axis < dimension_; ++axis) add_row(rule.nodes, nodes_, axis, rule.shape.point_count, true);
    for (std::size_t sum = 0; sum < weights_.get_column_count(); ++sum) {
      add_row(sum < kBaseSumCount ? rule.weights : rule.axis_weights, weights_, sum,
              sum < kBaseSumCount ? rule.shape.point_count : rule.shape.axis_point_count, false);
    }
    return rule;
  }

 private:
  int dimension_;
  Matrix nodes_;
  Matrix weights_;
};

}  // namespace orthant
