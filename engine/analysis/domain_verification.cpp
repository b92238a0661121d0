#include "analysis/domain_verification.hpp"

#include <algorithm>

#include "analysis/variable_transform.hpp"
#include "primitives/point_sets.hpp"
#include "primitives/random.hpp"

namespace orthant {
namespace {

constexpr int kSampleCount = 256;
constexpr u32 kVerificationStream = 11;
constexpr double kMatchTolerance = 1e-9;  // Relative. A replaced condition can change the order of operations.

bool is_rewritten(const Model& model, const Domain& domain) {
  for (int i = 0; i < model.get_dimension(); ++i) {
    const auto is_original_limit = [&](Expr limit) {
      return limit == model.lower_limits[i] || limit == model.upper_limits[i];
    };
    if (!std::ranges::all_of(domain.axes[i].breakpoints, is_original_limit)) return true;
  }
  return domain.is_empty || domain.integrands != model.integrands;
}

}  // namespace

Domain make_unanalyzed_domain(const Model& model) {
  Domain domain;
  domain.integrands = model.integrands;
  domain.is_zero_where_defined.resize(model.integrands.size());
  domain.has_interior_discontinuity = true;
  for (int i = 0; i < model.get_dimension(); ++i) {
    const Expr lower = model.lower_limits[i];
    const Expr upper = model.upper_limits[i];
    const bool is_reversed = (lower.is_uniform() && lower.get_value() == infinity()) ||
                             (upper.is_uniform() && upper.get_value() == -infinity());
    domain.axes.push_back({{is_reversed ? upper : lower, is_reversed ? lower : upper}, {}});
    if (lower.is_uniform() && upper.is_uniform() && lower.get_value() == upper.get_value()) domain.is_empty = true;
    for (Expr& integrand : domain.integrands) integrand = is_reversed ? -integrand : integrand;
  }
  return domain;
}

Matrix sample_domain_points(const Model& model, int count, u32 stream) {
  const int dimension = model.get_dimension();
  Random random(1, stream);
  const Matrix unit_points = draw_uniform_points(random, count, dimension);
  const VariableTransform transform =
      make_unit_cube_transform(make_unanalyzed_domain(model), TransformParameters(dimension));
  return HostFunction(compile(transform.x, dimension))(unit_points);
}

bool verify_domain(const Model& model, const Domain& domain) {
  if (!is_rewritten(model, domain)) return true;
  Graph& graph = *model.graph;
  const int dimension = model.get_dimension();
  const Expr zero = graph.make_constant(0);
  Expr is_covered = graph.make_constant(domain.is_empty ? 0 : 1);
  // The sum of the interior breakpoints on unbounded axes, wherever the earlier variables are within their limits.
  Expr breakpoint_sum = zero;
  for (int i = 0; i < dimension; ++i) {
    const DomainAxis& axis = domain.axes[i];
    for (int k = 1; k < axis.get_subinterval_count() && !axis.is_bounded(); ++k)
      breakpoint_sum = breakpoint_sum + select(is_covered, axis.breakpoints[k], zero);
    const Expr x = graph.make_input(i);
    const Expr sign_product =
        call(Op::sign, x - axis.breakpoints.front()) * call(Op::sign, axis.breakpoints.back() - x);
    is_covered = select(call(Op::less_equal, 0, sign_product), is_covered, zero);
  }
  std::vector outputs = {zero, breakpoint_sum};
  for (std::size_t k = 0; k < model.integrands.size(); ++k)
    outputs.insert(outputs.end(), {model.integrands[k], select(is_covered, domain.integrands[k], zero)});

  const Matrix points = sample_domain_points(model, kSampleCount, kVerificationStream);
  const Matrix values = HostFunction(compile(outputs, dimension))(points);
  for (int row = 0; row < kSampleCount; ++row) {
    for (std::size_t column = 2; column < outputs.size(); column += 2) {
      const double original = std::abs(values[row][column]);
      // Far out on an unbounded axis, a breakpoint may overflow where the integrand has underflowed.
      if (original > 0 && is_finite(original) && !is_finite(values[row][1])) return false;
      if (is_finite(original) &&
          !(std::abs(original - std::abs(values[row][column + 1])) <= kMatchTolerance * original))
        return false;
    }
  }
  return true;
}

}  // namespace orthant
