#include "transforms/rounding_estimate.hpp"

#include <algorithm>

#include "analysis/enclosure_formula.hpp"
#include "analysis/reparametrization.hpp"
#include "analysis/terms.hpp"
#include "expression/adaptive_precision.hpp"
#include "expression/inner_integral.hpp"
#include "expression/loop.hpp"
#include "expression/rounding_bound.hpp"

namespace orthant {
namespace {

constexpr std::size_t kPilotPointCount = 16;
constexpr std::size_t kMaxModeCount = 8;
constexpr int kMaxRayDimension = 8;  // Above it, only the two diagonal rays are followed.
constexpr std::array kRayDistances = {1e-2, 1e-4, 1e-6, 1e-9, 1e-12};
constexpr double kMaxProgramCost = 1e5;
constexpr u64 kShortMantissaModulus = 1 << 16;  // A constant whose last bits are zero is taken to be exact.
constexpr std::size_t kMinSeriesLength = 8;
constexpr double kCoefficientSafetyFactor = 4;
constexpr double kInnerSafetyFactor = 2;
constexpr double kLogRoundingRatio = -30;  // About 1e-13.

// Points in the unit cube, with the volume that each stands for.
struct WeightedPoints {
  Matrix points;
  std::vector<double> volumes;

  std::span<double> add(std::span<const double> point, double volume) {
    volumes.push_back(volume);
    return points.append(point);
  }
};

WeightedPoints choose_points(const IntegrandAnalysis& analysis, const PilotSample& pilot) {
  const int dimension = analysis.get_dimension();
  WeightedPoints chosen;
  for (std::size_t k = 0; k < kPilotPointCount; ++k) chosen.add(pilot.points[k], 1.0 / kPilotPointCount);
  const std::vector<UnitCubeMode>& modes = analysis.get_unit_cube_modes();
  for (const UnitCubeMode& mode : std::span(modes).first(std::min(modes.size(), kMaxModeCount))) {
    const std::span<double> point = chosen.add(mode.center, mode.volume);
    for (int i = 0; i < dimension; ++i)
      point[i] = std::clamp(point[i] + mode.conditional_width[i] / std::sqrt(dimension), 1e-300, 1 - kEpsilon);
  }
  for (int axis = dimension == 1 ? 0 : -1; axis < (dimension <= kMaxRayDimension ? dimension : 0); ++axis) {
    for (const double distance : kRayDistances) {
      for (const double u : {distance, 1 - distance}) {
        const std::span<double> point = chosen.add(pilot.points[0], std::pow(distance, axis < 0 ? dimension : 1));
        std::ranges::fill(axis < 0 ? point : point.subspan(axis, 1), u);
      }
    }
  }
  return chosen;
}

// Returns the sum of |first output| over that of |second output|, at most `max_ratio`.
double compute_weighted_ratio(const Matrix& values, const WeightedPoints& chosen, double max_ratio = 1) {
  double error = 0;
  double abs_integral = 0;
  for (std::size_t k = 0; k < values.get_row_count(); ++k) {
    if (!is_finite(values[k][0]) || !is_finite(values[k][1])) continue;
    error += std::abs(values[k][0]) * chosen.volumes[k];
    abs_integral += std::abs(values[k][1]) * chosen.volumes[k];
  }
  return error > 0 ? std::min(error / abs_integral, max_ratio) : 0;
}

// Returns the values of `bound` and `integrand`. The first output decides whether a point is evaluated again in
// extended-exponent arithmetic, so it includes the integrand.
Matrix evaluate_with_bound(Expr integrand, Expr bound, const TransformedIntegrand& transformed, const Matrix& points) {
  return HostFunction(compile(std::array{bound + 0 * integrand, integrand}, transformed.integrand->get_dimension()),
                      transformed.integrand->needs_extended_range)(points);
}

// Returns `value` changed by a pseudo-random part of an ulp, unless it is an integer that doubles hold exactly.
Expr perturb_if_inexact(Expr value) {
  const Expr size = call(Op::abs, value);
  const Expr is_exact = call(Op::equal, call(Op::floor, size), call(Op::min, size, 0x1p53));
  return select(is_exact, value, value + value * (kEpsilon * call(Op::sin, 1e4 * call(Op::log, size))));
}

// Returns `root` with the tabulated values of its loops perturbed, and its constant factors if there are enough for a
// series.
Expr perturb_coefficients(Expr root) {
  std::map<NodeId, Expr> replacements;
  const std::vector<Expr> nodes = find_reachable(root);
  for (const Expr node : nodes) {
    if (node.is_uniform() || (node.get_op() != Op::multiply && node.get_op() != Op::divide)) continue;
    for (const Expr factor : get_operands(node)) {
      const u64 bits = factor.is_uniform() ? to_bits(factor.get_value()) : 0;
      if (bits % kShortMantissaModulus != 0)
        replacements[factor.get_id()] = root.get_graph().make_constant(from_bits(bits ^ 1));
    }
  }
  if (replacements.size() < kMinSeriesLength) replacements.clear();
  const auto perturb_columns = [](Expr term, int first_argument) {
    std::map<NodeId, Expr> columns;
    for (int k = 0; k < first_argument; ++k)
      columns[term.get_graph().make_input(k).get_id()] = perturb_if_inexact(term.get_graph().make_input(k));
    replace_nodes({&term, 1}, columns);
    return term;
  };
  for (const Expr node : nodes) {
    if (!node.is_uniform() && count_loop_terms(node) > 0)
      replacements[node.get_id()] =
          root.get_graph().invoke(transform_loop(*node.get_function(), perturb_columns, 0), get_operands(node));
  }
  replace_nodes({&root, 1}, replacements);
  return root;
}

}  // namespace

double estimate_relative_coefficient_error(const IntegrandAnalysis& analysis, const TransformedIntegrand& transformed,
                                           double absolute_tolerance) {
  const WeightedPoints chosen = choose_points(analysis, transformed.pilot);
  double max_relative_error = 0;
  for (const Expr integrand : transformed.weighted_integrands) {
    const Expr perturbed = perturb_coefficients(integrand);
    if (perturbed == integrand) continue;
    const std::vector<Expr> outputs = wrap_in_adaptive_precision(std::array{perturbed - integrand, integrand},
                                                                 analysis.get_dimension(), 0.1, absolute_tolerance);
    const Matrix values = HostFunction(compile(outputs, analysis.get_dimension()))(chosen.points);
    max_relative_error =
        std::max(max_relative_error, kCoefficientSafetyFactor * compute_weighted_ratio(values, chosen));
  }
  return max_relative_error;
}

double estimate_relative_rounding_error(const IntegrandAnalysis& analysis, const TransformedIntegrand& transformed) {
  const auto can_cancel = [](Expr node) {
    return !node.is_uniform() && node.get_op() != Op::input && node.get_op() != Op::multiply &&
           node.get_op() != Op::square;
  };
  // The bound would evaluate a callable beside each point, and so outside its range.
  const std::vector<Expr> nodes = find_reachable(analysis.get_domain().integrands);
  if (transformed.integrand->program.get_cost() > kMaxProgramCost || std::ranges::none_of(nodes, can_cancel) ||
      std::ranges::any_of(nodes, is_black_box_call))
    return 0;
  const WeightedPoints chosen = choose_points(analysis, transformed.pilot);
  double max_relative_error = 0;
  for (const Expr integrand : transformed.weighted_integrands) {
    if (integrand.is_uniform()) continue;
    // Underflow is handled by extended-exponent arithmetic.
    const Expr bound = make_rounding_bound(integrand, {.has_underflow = false});
    const Matrix values = evaluate_with_bound(integrand, bound, transformed, chosen.points);
    max_relative_error = std::max(max_relative_error, compute_weighted_ratio(values, chosen));
  }
  return max_relative_error;
}

double estimate_relative_inner_error(const IntegrandAnalysis& analysis, const TransformedIntegrand& transformed) {
  if (!has_inner_integral(transformed.integrand->program)) return 0;
  const WeightedPoints chosen = choose_points(analysis, transformed.pilot);
  double max_relative_error = 0;
  for (const Expr integrand : transformed.weighted_integrands) {
    const Expr bound = make_inner_error_bound(integrand);
    const Matrix values = evaluate_with_bound(integrand, bound, transformed, chosen.points);
    max_relative_error =
        std::max(max_relative_error, kInnerSafetyFactor * compute_weighted_ratio(values, chosen, 1e100));
  }
  return max_relative_error;
}

bool has_terms_below_rounding(const IntegrandAnalysis& analysis, const TransformedIntegrand& transformed) {
  Domain domain = analysis.get_domain();
  VariableTransform transform = make_unit_cube_transform(domain, analysis.get_transform_parameters());
  return std::ranges::any_of(analysis.get_domain().integrands, [&](Expr integrand) {
    domain.integrands = {integrand};
    bool is_incomplete = false;
    std::vector<Expr> log_envelopes;
    for (const Term& term : find_terms(domain, is_incomplete)) {
      if (!term.is_nested) log_envelopes.push_back(transform.substitute(term.log_envelope));
    }
    if (log_envelopes.size() < 2) return false;
    const Matrix values = HostFunction(compile(log_envelopes, domain.get_dimension()))(transformed.pilot.points);
    std::vector<double> maxima(log_envelopes.size(), -infinity());
    for (std::size_t k = 0; k < values.get_row_count(); ++k)
      std::ranges::transform(maxima, values[k], maxima.begin(), [](double a, double b) { return std::fmax(a, b); });
    return std::ranges::min(maxima) < std::ranges::max(maxima) + kLogRoundingRatio;
  });
}

}  // namespace orthant
