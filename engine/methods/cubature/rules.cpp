#include "methods/cubature/rules.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <mutex>

#include "core/linear.hpp"
#include "methods/cubature/rule_builder.hpp"
#include "methods/cubature/symmetric_rules.hpp"

namespace orthant {
namespace {

constexpr int kMaxDegree9Dimension = 12;

LineRule compute_gauss_rule(int n) {
  LineRule rule{std::vector<double>(n), std::vector<double>(n)};
  for (int i = 0; i < (n + 1) / 2; ++i) {
    double x = (1 - (n - 1) / (8.0 * n * n * n)) *
               std::cos(M_PI * (i + 0.75) / (n + 0.5));  // Tricomi's initial approximation.
    double slope = 0;
    for (double step = 1;; x -= step) {
      double lower = 1;
      double upper = x;
      for (int k = 1; k < n; ++k) lower = std::exchange(upper, ((2 * k + 1) * x * upper - k * lower) * (1.0 / (k + 1)));
      slope = n * (lower - x * upper) / (1 - x * x);
      if (std::abs(step) < 1e-9 / n) break;
      step = upper / slope;
    }
    rule.nodes[i] = -x;
    rule.nodes[n - 1 - i] = 2 * i + 1 == n ? 0 : x;
    rule.weights[i] = rule.weights[n - 1 - i] = 1 / ((1 - x * x) * slope * slope);
  }
  return rule;
}

// The null rules of each axis are the two highest Legendre coefficients of the interpolant, and the interpolant's
// residual at the two probes times `gap`, the width in which a jump could go undetected. Their products over all axes
// detect features that average out along each single axis, such as a singular corner.
Rule make_kronrod_product_rule(int dimension, int gauss_point_count) {
  LineRule line = make_gauss_kronrod_rule(gauss_point_count);
  const int n = static_cast<int>(line.nodes.size());
  std::array<std::vector<double>, kSumsPerAxis> null_rules;
  for (int k = 0; k < 2; ++k) {
    std::vector<long double> moments(n);
    moments[n - 1 - k] = 1;
    null_rules[k] = solve_for_weights(line.nodes, moments);
    const double scale = (k == 0 ? 1 : 0.5) / compute_l1_norm(null_rules[k]);
    for (double& weight : null_rules[k]) weight *= scale;
    null_rules[k].resize(n + 2);
  }
  const double gap = (1 - line.nodes.back()) / 2;
  std::vector<long double> at_probes = evaluate_legendre<long double>(n, kProbeCoordinate);
  for (int k = 0; k < n; ++k) at_probes[k] *= k % 2 == 0 ? -2 * gap : 0;
  null_rules[2] = solve_for_weights(line.nodes, at_probes);
  null_rules[2].insert(null_rules[2].end(), {gap, gap});
  line.nodes.insert(line.nodes.end(), {-kProbeCoordinate, kProbeCoordinate});
  line.weights.resize(n + 2);

  RuleBuilder builder(dimension);
  std::vector<int> index(dimension);
  for (int carry = 0; carry < dimension;) {
    const auto multiply_weights_except = [&](int skipped_axis) {
      double product = 1;
      for (int axis = 0; axis < dimension; ++axis) product *= axis == skipped_axis ? 1 : line.weights[index[axis]];
      return product;
    };
    if (std::ranges::count_if(index, [n](int i) { return i >= n; }) <= 1) {
      std::vector<double> node(dimension);
      for (int axis = 0; axis < dimension; ++axis) node[axis] = line.nodes[index[axis]];
      const std::span<double> weights = builder.add_node(node);
      weights[0] = multiply_weights_except(-1);
      for (int k = 0; dimension > 1 && k < 2; ++k) {
        weights[1 + k] = 1 << dimension;
        for (const int i : index) weights[1 + k] *= null_rules[k][i];
      }
      for (int k = 0; k < kSumsPerAxis * dimension; ++k)
        weights[kBaseSumCount + k] =
            null_rules[k % kSumsPerAxis][index[k / kSumsPerAxis]] * multiply_weights_except(k / kSumsPerAxis);
    }
    for (carry = 0; carry < dimension && ++index[carry] == n + 2; ++carry) index[carry] = 0;
  }
  return builder.build(builder.size(), 1);
}

}  // namespace

const LineRule& get_gauss_legendre_rule(int point_count) {
  static std::mutex mutex;
  static std::map<int, LineRule> cache;
  const std::scoped_lock lock(mutex);
  LineRule& rule = cache[point_count];
  if (rule.nodes.empty()) rule = compute_gauss_rule(point_count);
  return rule;
}

// The new nodes are the zeros of Stieltjes' polynomial E = P_(n+1) + sum c_j P_j, which is orthogonal to P_n P_k for
// k <= n. They interlace the Gauss nodes.
LineRule make_gauss_kronrod_rule(int gauss_point_count) {
  const int n = gauss_point_count;
  const LineRule& exact = get_gauss_legendre_rule(2 * n + 1);
  std::vector<long double> matrix(static_cast<std::size_t>(n + 1) * (n + 1));
  std::vector<long double> right_hand_side(n + 1);
  for (std::size_t i = 0; i < exact.nodes.size(); ++i) {
    const std::vector<double> p = evaluate_legendre(n + 1, exact.nodes[i]);
    for (int k = 0; k <= n; ++k) {
      right_hand_side[k] -= exact.weights[i] * p[n] * p[k] * p[n + 1];
      for (int j = 0; j <= n; ++j) matrix[k * (n + 1) + j] += exact.weights[i] * p[n] * p[k] * p[j];
    }
  }
  const std::vector<long double> coefficients = solve_linear_system(matrix, right_hand_side);
  const auto stieltjes = [&](double x) {
    double lower = 1;
    double upper = x;
    auto sum = static_cast<double>(coefficients[0]);
    for (int k = 1; k <= n; ++k) {
      sum += static_cast<double>(coefficients[k]) * upper;
      lower = std::exchange(upper, ((2 * k + 1) * x * upper - k * lower) / (k + 1));
    }
    return sum + upper;
  };
  std::vector<double> nodes(2 * n + 1);
  const std::vector<double>& gauss = get_gauss_legendre_rule(n).nodes;
  for (int i = 0; i < n; ++i) {
    double node = gauss[i / 2];
    for (double low = i == 0 ? -1 : gauss[std::max(i / 2 - 1, 0)], high = node; i % 2 == 0 && high - low > 0x1p-53;) {
      node = (low + high) / 2;
      ((stieltjes(node) > 0) == ((n + 1 - i / 2) % 2 == 0) ? low : high) = node;
    }
    nodes[i] = node;
    nodes[2 * n - i] = -node;
  }
  return {nodes, solve_for_weights(nodes, {1})};
}

std::shared_ptr<const Rule> get_embedded_rule(int dimension, bool is_smooth) {
  static std::mutex mutex;
  static std::map<std::pair<int, bool>, std::shared_ptr<const Rule>> cache;
  constexpr std::array kGaussPointCounts = {10, 7, 4};
  const std::scoped_lock lock(mutex);
  std::shared_ptr<const Rule>& rule = cache[{dimension, is_smooth}];
  if (!rule)
    rule = std::make_shared<Rule>(
        dimension <= 3 ? make_kronrod_product_rule(dimension, kGaussPointCounts.at(dimension - 1))
                       : (is_smooth && dimension <= kMaxDegree9Dimension ? make_degree9_rule(dimension)
                                                                         : make_genz_malik_rule(dimension)));
  return rule;
}

}  // namespace orthant
