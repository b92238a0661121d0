#include "methods/cubature/symmetric_rules.hpp"

#include <algorithm>
#include <cmath>

#include "methods/cubature/rule_builder.hpp"

namespace orthant {
namespace {

// The L1 norms of the null rules of the rule of degree 9. Those of the two base rules are relative to the rule's own.
constexpr std::array kBaseNullNorms = {0.1, 0.002};
// The first of each axis only selects the split axis. It is large, so that the widest axis is rarely split instead.
constexpr std::array kAxisNullNorms = {30.0, 0.05, 0.005};

// Returns every permutation of `generator`, padded with zeros, with every choice of signs.
Matrix expand_orbit(std::vector<double> generator, int dimension) {
  const std::size_t nonzero_count = generator.size();
  generator.resize(dimension);
  std::ranges::sort(generator);
  Matrix nodes;
  do {
    for (unsigned signs = 0; signs < 1U << nonzero_count; ++signs) {
      unsigned bits = signs;
      for (double& x : nodes.append(generator)) x = x != 0 && (std::exchange(bits, bits >> 1) & 1) != 0 ? -x : x;
    }
  } while (std::ranges::next_permutation(generator).found);
  return nodes;
}

// The exponents of x1^2, x2^2 and x3^2 in the even monomials that a symmetric rule must integrate. The first seven are
// those up to degree 7. With the generators below, the last implies the others of degree 8.
constexpr std::array<std::array<int, 3>, 8> kMonomials = {
    {{0, 0, 0}, {1, 0, 0}, {2, 0, 0}, {1, 1, 0}, {3, 0, 0}, {2, 1, 0}, {1, 1, 1}, {2, 1, 1}}};

long double sum_monomial(const Matrix& nodes, const std::array<int, 3>& exponents) {
  long double sum = 0;
  for (std::size_t k = 0; k < nodes.get_row_count(); ++k) {
    long double term = 1;
    for (int axis = 0; axis < 3; ++axis) {
      for (int power = 0; power < 2 * exponents[axis]; ++power) term *= nodes[k][axis];
    }
    sum += term;
  }
  return sum;
}

// Returns the weight of each of eight orbits, such that the weighted sums of kMonomials equal `moments`.
std::vector<long double> solve_orbit_weights(std::span<const Matrix* const> orbits, std::vector<long double> moments) {
  std::vector<long double> matrix;
  for (const std::array<int, 3>& exponents : kMonomials) {
    for (const Matrix* orbit : orbits) matrix.push_back(sum_monomial(*orbit, exponents));
  }
  return solve_linear_system(std::move(matrix), std::move(moments));
}

// Returns the squared generators of Genz and Malik (1983): that of the diagonals, then the three on the axes.
std::array<double, 4> compute_squared_generators() {
  const double diagonal = 0.4707;
  const double first = 4 / (15 - 5 / diagonal);
  const double p = (1 - first / diagonal) / 27;
  const double second = (5 - 7 * first - 35 * p) / (7 - 35 * first / 3 - 35 * p / diagonal);
  const double q = p * (1 - second / diagonal) / 3;
  const double third = (7 - 9 * (first + second) + 63 * first * second / 5 - 63 * q) /
                       (9 - 63 * (first + second) / 5 + 21 * first * second - 63 * q / diagonal);
  return {diagonal, first, second, third};
}

}  // namespace

// Genz and Malik (1980), with probes at the centres of the faces and at the vertices.
Rule make_genz_malik_rule(int dimension) {
  const double d = dimension;
  const double vertex_count = std::ldexp(1, dimension);
  const double near = std::sqrt(9.0 / 70);
  const double far = std::sqrt(9.0 / 10);
  const double diagonal = std::sqrt(9.0 / 19);
  // The weights are indexed by orbit: the centre, `near` and `far` on the axes, `far` on pairs of axes, and the
  // diagonals.
  const std::array degree7_weights = {(12824 - 9120 * d + 400 * d * d) / 19683, 980.0 / 6561, (1820 - 400 * d) / 19683,
                                      200.0 / 19683, 6859.0 / 19683 / vertex_count};
  const std::array degree5_weights = {(729 - 950 * d + 50 * d * d) / 729, 245.0 / 486, (265 - 100 * d) / 1458,
                                      25.0 / 729, 0.0};
  // A null rule of degree 5 that uses the vertices: it cancels x^2 y^2, x^4, x^2 and 1 in turn.
  constexpr double kTotalVertexWeight = 0.04;
  const auto power = [](double x, int k) { return std::pow(x, k); };
  std::array<double, 4> vertex_null_weights{};
  vertex_null_weights[3] = -kTotalVertexWeight * power(kProbeCoordinate, 4) / (4 * power(far, 4));
  const auto compute_residual = [&](int k) {
    return -(kTotalVertexWeight * power(kProbeCoordinate, k) + 4 * (d - 1) * vertex_null_weights[3] * power(far, k)) /
           2;
  };
  vertex_null_weights[2] =
      (compute_residual(4) - near * near * compute_residual(2)) / (far * far * (far * far - near * near));
  vertex_null_weights[1] = (compute_residual(2) - vertex_null_weights[2] * far * far) / (near * near);
  vertex_null_weights[0] =
      -(kTotalVertexWeight +
        2 * d * (vertex_null_weights[1] + vertex_null_weights[2] + (d - 1) * vertex_null_weights[3]));

  // The null rules of each axis are the fourth difference, and the sixth and fifth differences, which include the
  // probes.
  const std::vector<double> line = {0, -near, near, -far, far, -kProbeCoordinate, kProbeCoordinate};
  std::array null_rules = {solve_for_weights({line.begin(), line.begin() + 5}, {0, 0, 0, 0, 1}),
                           solve_for_weights(line, {0, 0, 0, 0, 0, 0, 1}), solve_for_weights(line, {0, 0, 0, 0, 0, 1})};
  const std::array scales = {0.1 / compute_l1_norm(null_rules[0]), 0.1 / compute_l1_norm(null_rules[1]),
                             0.01 / compute_l1_norm(null_rules[2])};
  null_rules[0].resize(line.size());

  RuleBuilder builder(dimension);
  std::vector<double> node(dimension);
  const auto add_orbit_node = [&](std::size_t orbit) {
    const std::span<double> weights = builder.add_node(node);
    if (orbit < degree7_weights.size()) weights[0] = degree7_weights[orbit];
    if (orbit < degree7_weights.size()) weights[1] = degree7_weights[orbit] - degree5_weights[orbit];
    if (orbit < vertex_null_weights.size()) weights[2] = vertex_null_weights[orbit];
    return weights;
  };
  const std::span<double> center = add_orbit_node(0);
  for (int k = 0; k < kSumsPerAxis * dimension; ++k)
    center[kBaseSumCount + k] = scales[k % kSumsPerAxis] * null_rules[k % kSumsPerAxis][0];
  for (int axis = 0; axis < dimension; node[axis++] = 0) {
    for (std::size_t i = 1; i < line.size(); ++i) {
      node[axis] = line[i];
      const std::span<double> weights = add_orbit_node(i < 5 ? (i + 1) / 2 : degree7_weights.size());
      for (int k = 0; k < kSumsPerAxis; ++k)
        weights[kBaseSumCount + kSumsPerAxis * axis + k] = scales[k] * null_rules[k][i];
    }
  }
  const std::size_t axis_point_count = builder.size();
  const auto apply_sign_bit = [](int bits, int bit, double abs_value) {
    return ((bits >> bit) & 1) == 0 ? -abs_value : abs_value;
  };
  for (int i = 0; i < dimension; node[i++] = 0) {
    for (int j = 0; j < i; node[j++] = 0) {
      for (int signs = 0; signs < 4; ++signs) {
        node[i] = apply_sign_bit(signs, 0, far);
        node[j] = apply_sign_bit(signs, 1, far);
        add_orbit_node(3);
      }
    }
  }
  for (int signs = 0; signs < 1 << dimension; ++signs) {
    for (int axis = 0; axis < dimension; ++axis) node[axis] = apply_sign_bit(signs, axis, diagonal);
    add_orbit_node(4);
    for (int axis = 0; axis < dimension; ++axis) node[axis] = apply_sign_bit(signs, axis, kProbeCoordinate);
    add_orbit_node(degree7_weights.size())[2] = kTotalVertexWeight / vertex_count;
  }
  return builder.build(axis_point_count, 0);
}

// The base null rules have degree 7, and the second uses probes at the vertices. Those of each axis are the fourth,
// tenth and ninth differences, of which the last two include probes at the faces.
Rule make_degree9_rule(int dimension) {
  std::array<double, 4> generators = compute_squared_generators();
  for (double& generator : generators) generator = std::sqrt(generator);
  const auto [diagonal, first, second, third] = generators;
  std::vector<double> line = {0};
  std::vector orbits = {expand_orbit({}, dimension)};
  for (const double x : {first, second, third, 0.72, kProbeCoordinate}) {
    line.insert(line.end(), {-x, x});
    orbits.push_back(expand_orbit({x}, dimension));
  }
  const std::size_t axis_orbit_count = orbits.size();
  for (const std::vector<double>& generator : {{first, first},
                                               {first, second},
                                               {first, first, first},
                                               std::vector(dimension, diagonal),
                                               std::vector(dimension, kProbeCoordinate)})
    orbits.push_back(expand_orbit(generator, dimension));

  Matrix base_weights(orbits.size(), kBaseSumCount);
  long double rule_norm = 0;
  for (int sum = 0; sum < kBaseSumCount; ++sum) {
    const std::array<std::size_t, 8> indices = {0, 1, 2, 3, 6, 7, 8, sum < 2 ? 9U : 10U};
    std::vector<const Matrix*> used;
    std::vector<long double> moments;
    for (std::size_t k = 0; k < indices.size(); ++k) {
      const auto [a, b, c] = kMonomials[k];
      used.push_back(&orbits[indices[k]]);
      moments.push_back(sum == 0 ? 1.0L / ((2 * a + 1) * (2 * b + 1) * (2 * c + 1)) : k + 1 == indices.size());
    }
    const std::vector<long double> weights = solve_orbit_weights(used, moments);
    long double norm = 0;
    for (std::size_t k = 0; k < indices.size(); ++k) norm += std::abs(weights[k]) * used[k]->get_row_count();
    if (sum == 0) rule_norm = norm;
    for (std::size_t k = 0; k < indices.size(); ++k)
      base_weights[indices[k]][sum] =
          static_cast<double>(weights[k] * (sum == 0 ? 1 : kBaseNullNorms[sum - 1] * rule_norm / norm));
  }
  std::array<std::vector<double>, kSumsPerAxis> null_rules;
  for (int k = 0; k < kSumsPerAxis; ++k) {
    const int degree = std::array{4, 10, 9}[k];
    std::vector<long double> moments(degree + 1);
    moments.at(degree) = 1;
    null_rules[k] = solve_for_weights({line.begin(), line.begin() + (k == 0 ? 5 : 11)}, moments);
    null_rules[k].resize(line.size());
    const double scale = kAxisNullNorms[k] / compute_l1_norm(null_rules[k]);
    for (double& weight : null_rules[k]) weight *= scale;
  }

  RuleBuilder builder(dimension);
  std::size_t axis_point_count = 0;
  for (std::size_t orbit = 0; orbit < orbits.size(); ++orbit) {
    for (std::size_t row = 0; row < orbits[orbit].get_row_count(); ++row) {
      const std::span<const double> node = orbits[orbit][row];
      const std::span<double> weights = builder.add_node(node);
      std::ranges::copy(base_weights[orbit], weights.begin());
      for (int k = 0; orbit < axis_orbit_count && k < kSumsPerAxis * dimension; ++k) {
        const double x = node[k / kSumsPerAxis];
        if (x != 0 || orbit == 0)
          weights[kBaseSumCount + k] = null_rules[k % kSumsPerAxis][std::ranges::find(line, x) - line.begin()];
      }
    }
    if (orbit < axis_orbit_count) axis_point_count = builder.size();
  }
  return builder.build(axis_point_count, 0);
}

}  // namespace orthant
