#include "methods/cubature/rules.hpp"

#include <boost/math/distributions/chi_squared.hpp>
#include <boost/math/quadrature/gauss_kronrod.hpp>
#include <numeric>
#include <set>

#include "methods/qmc/digital_net.hpp"
#include "methods/sampling.hpp"
#include "support/catch.hpp"

using namespace orthant;

namespace {

// Applies the weights in `row` to the monomial with exponents `powers`, over the first `point_count` nodes of `rule`.
double apply_weight_row(const Rule& rule, const double* row, int point_count, const std::vector<int>& powers) {
  double sum = 0;
  for (int p = 0; p < point_count; ++p) {
    double term = row[p];
    for (std::size_t axis = 0; axis < powers.size(); ++axis)
      term *= std::pow(rule.nodes[axis * rule.shape.point_count + p], powers[axis]);
    sum += term;
  }
  return sum;
}

}  // namespace

TEST_CASE("Gauss-Kronrod matches Boost's table", "[methods]") {
  using BoostRule = boost::math::quadrature::gauss_kronrod<double, 21>;
  const LineRule rule = make_gauss_kronrod_rule(10);
  for (std::size_t k = 0; k <= 10; ++k) {
    CHECK_THAT(rule.nodes[10 + k], WithinAbs(BoostRule::abscissa().at(k), 1e-15));
    CHECK_THAT(2 * rule.weights[10 + k], WithinAbs(BoostRule::weights().at(k), 2e-15));
  }
}

TEST_CASE("Gauss rules have degree 2n - 1", "[methods]") {
  const int n = GENERATE(1, 2, 5, 16, 63, 400);
  double sum = 0;
  for (int k = 0; k < n; ++k)
    sum += get_gauss_legendre_rule(n).weights[k] * std::pow(get_gauss_legendre_rule(n).nodes[k], 2 * n - 2);
  CHECK_THAT(sum, WithinRel(1.0 / (2 * n - 1), 1e-14 * n * 4));
}

TEST_CASE("embedded rules have degree 7, and their null rules vanish on cubics", "[methods]") {
  const int dimension = GENERATE(1, 2, 3, 4, 8, 12);
  const Rule& rule = *get_embedded_rule(dimension);
  for (std::vector<int> powers :
       std::vector<std::vector<int>>{{0}, {1}, {2}, {3}, {2, 1}, {4}, {2, 2}, {6}, {4, 2}, {2, 2, 2}, {5, 2}}) {
    powers.resize(std::min<std::size_t>(powers.size(), dimension));
    CAPTURE(dimension, powers);
    double expected = 1;
    int degree = 0;
    for (const int power : powers) {
      expected *= power % 2 == 0 ? 1.0 / (power + 1) : 0;
      degree += power;
    }
    const auto& [point_count, axis_point_count, first_null_weight] = rule.shape;
    CHECK_THAT(apply_weight_row(rule, rule.weights.data(), point_count, powers), WithinAbs(expected, 1e-13));
    for (int row = 1; degree <= 5 && row < kBaseSumCount; ++row)
      CHECK_THAT(apply_weight_row(rule, &rule.weights.at(row * 1UL * point_count), point_count, powers),
                 WithinAbs(0, 1e-13));
    for (int row = 0; degree <= 3 && row < kSumsPerAxis * dimension; ++row)
      CHECK_THAT(apply_weight_row(rule, &rule.axis_weights.at(row * 1UL * axis_point_count), axis_point_count, powers),
                 WithinAbs(0, 1e-14));
  }
}

TEST_CASE("the p-value matches Boost's chi-squared distribution", "[methods]") {
  const int degrees_of_freedom = GENERATE(1, 2, 7, 400);
  const double chi2 = degrees_of_freedom * GENERATE(0.3, 1.0, 2.5);
  CHECK_THAT(compute_chi_squared_tail(chi2, degrees_of_freedom),
             WithinRel(cdf(complement(boost::math::chi_squared(degrees_of_freedom), chi2)), 1e-10));
}

TEST_CASE("the rule for smooth integrands has degree 9, and its null rules degree 7", "[methods]") {
  const Rule& rule = *get_embedded_rule(GENERATE(4, 7, 12), true);
  const int point_count = rule.shape.point_count;
  for (const std::vector<int>& powers :
       std::vector<std::vector<int>>{{0}, {6}, {4, 2}, {2, 2, 2}, {8}, {6, 2}, {4, 4}, {4, 2, 2}, {2, 2, 2, 2}}) {
    CAPTURE(rule.dimension, powers);
    double expected = 1;
    for (const int power : powers) expected /= power + 1;
    CHECK_THAT(apply_weight_row(rule, rule.weights.data(), point_count, powers), WithinAbs(expected, 1e-12));
    for (int row = 1; std::reduce(powers.begin(), powers.end()) < 8 && row < kBaseSumCount; ++row)
      CHECK_THAT(apply_weight_row(rule, &rule.weights.at(row * 1UL * point_count), point_count, powers),
                 WithinAbs(0, 1e-12));
  }
}

TEST_CASE("the first two axes of a scrambled net put one point in every dyadic box", "[methods]") {
  constexpr int kBits = 11;
  const std::vector<NetAxis> net = make_scrambled_net(std::vector{1, 0, 5}, GENERATE(1, 2), 0);
  for (int x_bits = 0; x_bits <= kBits; ++x_bits) {
    std::set<std::pair<u64, u64>> boxes;
    for (u32 index = 0; index < 1U << kBits; ++index)
      boxes.emplace(u64{compute_net_position<kNetDigitCount>(net[0], index)} >> (32 - x_bits),
                    u64{compute_net_position<kNetDigitCount>(net[1], index)} >> (32 - kBits + x_bits));
    CHECK(boxes.size() == 1U << kBits);
  }
}
