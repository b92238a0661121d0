#include "analysis/variable_transform.hpp"

#include <cmath>
#include <functional>

namespace orthant {
namespace {

struct Odds {
  Expr numerator;
  Expr denominator;
  Expr log_derivative;  // Derivative of log(numerator / denominator) with respect to the new coordinate.
};

struct MappedCoordinate {
  Expr x;
  Expr jacobian;
  Expr anchor = {};
  Expr offset = {};
};

// Maps one axis. `breakpoints` are the breakpoints of that axis, expressed in the new coordinates.
using AxisMapper = std::function<MappedCoordinate(int axis, const std::vector<Expr>& breakpoints)>;

MappedCoordinate select_coordinate(Expr condition, const MappedCoordinate& a, const MappedCoordinate& b) {
  return {select(condition, a.x, b.x), select(condition, a.jacobian, b.jacobian), select(condition, a.anchor, b.anchor),
          select(condition, a.offset, b.offset)};
}

MappedCoordinate map_to_interval(Expr a, Expr b, const Odds& odds) {
  const Expr inverse_sum = 1 / (odds.numerator + odds.denominator);
  const Expr offset_from_a = (b - a) * (odds.numerator * inverse_sum);
  const Expr upper_fraction = odds.denominator * inverse_sum;
  const Expr is_nearer_to_a = call(Op::less, odds.numerator, odds.denominator);
  const Expr anchor = select(is_nearer_to_a, a, b);
  const Expr offset = select(is_nearer_to_a, offset_from_a, (a - b) * upper_fraction);
  return {anchor + offset, offset_from_a * upper_fraction * odds.log_derivative, anchor, offset};
}

MappedCoordinate map_to_upper_half_line(Expr a, const Odds& odds) {
  const Expr offset = odds.numerator / odds.denominator;
  return {a + offset, offset * odds.log_derivative, a, offset};
}

MappedCoordinate map_to_lower_half_line(Expr b, const Odds& odds) {
  const Expr distance = odds.denominator / odds.numerator;
  return {b - distance, distance * odds.log_derivative, b, -distance};
}

MappedCoordinate map_to_real_line(Expr center, Expr scale, const Odds& odds) {
  const Expr factor = 0.25 * scale / (odds.numerator * odds.denominator);
  const Expr numerator_squared = odds.numerator * odds.numerator;
  const Expr denominator_squared = odds.denominator * odds.denominator;
  return {center + (numerator_squared - denominator_squared) * factor,
          (numerator_squared + denominator_squared) * factor * odds.log_derivative};
}

MappedCoordinate map_to_subinterval(const DomainAxis& axis, const std::vector<Expr>& breakpoints,
                                    Expr subinterval_index, const Odds& odds) {
  const int first = axis.is_unbounded_below() ? 1 : 0;
  const int last = axis.get_subinterval_count() - (axis.is_unbounded_above() ? 1 : 0);
  MappedCoordinate mapped;
  if (first < last) {
    Expr a = breakpoints[first];
    Expr b = breakpoints[first + 1];
    for (int k = first + 1; k < last; ++k) {
      a = select(call(Op::less, subinterval_index, k), a, breakpoints[k]);
      b = select(call(Op::less, subinterval_index, k), b, breakpoints[k + 1]);
    }
    mapped = map_to_interval(a, b, odds);
  }
  if (axis.is_unbounded_above()) {
    const MappedCoordinate tail = map_to_upper_half_line(breakpoints[last], odds);
    mapped = mapped.x ? select_coordinate(call(Op::less, subinterval_index, last), mapped, tail) : tail;
  }
  if (axis.is_unbounded_below()) {
    const MappedCoordinate tail = map_to_lower_half_line(breakpoints[1], odds);
    mapped = mapped.x ? select_coordinate(call(Op::less, subinterval_index, 1), tail, mapped) : tail;
  }
  return mapped;
}

MappedCoordinate map_from_unit_interval(const DomainAxis& axis, const AxisTransformParameters& parameters,
                                        const std::vector<Expr>& breakpoints, Expr u) {
  Graph& graph = u.get_graph();
  if (axis.is_bounded() && axis.get_subinterval_count() == 1 && parameters.is_identity() &&
      !parameters.needs_exact_offset) {
    return {breakpoints[0] + (breakpoints[1] - breakpoints[0]) * u, breakpoints[1] - breakpoints[0]};
  }
  const double subinterval_count = axis.get_subinterval_count();
  const Expr subinterval_index = subinterval_count == 1
                                     ? graph.make_constant(0)
                                     : call(Op::min, call(Op::floor, u * subinterval_count), subinterval_count - 1);
  const Expr t = subinterval_count == 1
                     ? u
                     : call(Op::min, call(Op::max, u * subinterval_count - subinterval_index, 0x1p-53), 1 - 0x1p-53);
  const double p = parameters.lower_power;
  const double q = parameters.upper_power;
  Odds odds{call(Op::pow, t, p), call(Op::pow, 1 - t, q),
            (subinterval_count * (p + (q == p ? graph.make_constant(0) : (q - p) * t))) / (t * (1 - t))};
  if (axis.is_unsplit_real_line())
    return map_to_real_line(graph.make_parameter(parameters.center), graph.make_parameter(parameters.scale), odds);
  if (parameters.scale != 1) odds.numerator = graph.make_parameter(parameters.scale) * odds.numerator;
  return map_to_subinterval(axis, breakpoints, subinterval_index, odds);
}

Odds make_odds_from_logit(Expr y) {
  return {call(Op::exp, y), y.get_graph().make_constant(1), y.get_graph().make_constant(1)};
}

VariableTransform pull_back(const Domain& domain, const TransformParameters& parameters, const AxisMapper& map_axis) {
  Graph& graph = domain.get_graph();
  VariableTransform transform{{graph, domain.singular_loci}, {}, {}, {}};
  Expr uniform_jacobian = graph.make_constant(1);
  Expr varying_jacobian = uniform_jacobian;
  for (int i = 0; i < domain.get_dimension(); ++i) {
    std::vector<Expr> breakpoints;
    for (const Expr breakpoint : domain.axes[i].breakpoints) breakpoints.push_back(transform.substitute(breakpoint));
    MappedCoordinate mapped = map_axis(i, breakpoints);
    if (const Expr origin = domain.axes[i].origin) mapped.x = mapped.x + transform.substitute(origin);
    transform.substitute.bind(i, mapped.x, mapped.anchor, parameters[i].needs_exact_offset ? mapped.offset : Expr{});
    transform.x.push_back(mapped.x);
    transform.jacobians.push_back(mapped.jacobian);
    Expr& product = mapped.jacobian.is_uniform() ? uniform_jacobian : varying_jacobian;
    product = product * mapped.jacobian;
  }
  for (const Expr integrand : domain.integrands) {
    Expr weighted_integrand = integrand.equals_constant(0)
                                  ? integrand
                                  : transform.substitute(integrand) * (varying_jacobian * uniform_jacobian);
    // Where a range is empty, the integrand and the limits of the later variables may be undefined.
    for (int i = 0; domain.may_have_empty_ranges && i < domain.get_dimension(); ++i) {
      const std::vector<Expr>& breakpoints = domain.axes[i].breakpoints;
      if (breakpoints.size() > 2 || !std::ranges::all_of(breakpoints, &Expr::is_uniform))
        weighted_integrand = select(transform.jacobians[i], weighted_integrand, graph.make_constant(0));
    }
    transform.weighted_integrands.push_back(domain.may_have_empty_ranges
                                                ? select(varying_jacobian, weighted_integrand, graph.make_constant(0))
                                                : weighted_integrand);
  }
  transform.domain_x = transform.x;
  for (std::size_t i = 0; i < domain.user_variables.size(); ++i)
    transform.x[i] = transform.substitute(domain.user_variables[i]);
  return transform;
}

}  // namespace

VariableTransform make_unit_cube_transform(const Domain& domain, const TransformParameters& parameters) {
  return pull_back(domain, parameters, [&](int i, const std::vector<Expr>& breakpoints) {
    return map_from_unit_interval(domain.axes[i], parameters[i], breakpoints, domain.get_graph().make_input(i));
  });
}

VariableTransform make_unconstrained_transform(const Domain& domain, const TransformParameters& parameters,
                                               std::span<const Expr> y) {
  return pull_back(domain, parameters, [&](int i, const std::vector<Expr>& breakpoints) {
    const DomainAxis& axis = domain.axes[i];
    Graph& graph = domain.get_graph();
    if (axis.is_unsplit_real_line()) return MappedCoordinate{y[i], graph.make_constant(1)};
    const Odds odds = make_odds_from_logit(
        call(Op::max, call(Op::min, y[i], parameters[i].max_abs_logit), -parameters[i].max_abs_logit));
    if (axis.get_subinterval_count() == 1) return map_to_subinterval(axis, breakpoints, graph.make_constant(0), odds);
    const MappedCoordinate unit = map_to_interval(graph.make_constant(0), graph.make_constant(1), odds);
    MappedCoordinate mapped = map_from_unit_interval(axis, parameters[i], breakpoints, unit.x);
    mapped.jacobian = mapped.jacobian * unit.jacobian;
    return mapped;
  });
}

VariableTransform make_subinterval_transform(const Domain& domain) {
  return pull_back(domain, TransformParameters(domain.axes.size(), {.needs_exact_offset = true}),
                   [&](int i, const std::vector<Expr>& breakpoints) {
                     Graph& graph = domain.get_graph();
                     const Odds odds = make_odds_from_logit(graph.make_input(i));
                     if (domain.axes[i].is_unsplit_real_line())
                       return map_to_real_line(graph.make_constant(0), graph.make_constant(1), odds);
                     return map_to_subinterval(domain.axes[i], breakpoints,
                                               graph.make_input(domain.get_dimension() + i), odds);
                   });
}

double map_unconstrained_to_unit(const DomainAxis& axis, const AxisTransformParameters& parameters, double y) {
  const auto logistic = [](double v) { return 1 / (1 + std::exp(-v)); };
  if (axis.get_subinterval_count() > 1) return logistic(y);
  const double target = axis.is_unsplit_real_line() ? std::asinh(2 * (y - parameters.center) / parameters.scale)
                                                    : y - std::log(parameters.scale);
  const double p = parameters.lower_power;
  const double q = parameters.upper_power;
  // Newton's method for v = logit(u) in p v + (q - p) log(1 + e^v) = target, which is monotone and convex or concave.
  double v = target / (target < 0 ? p : q);
  for (int iteration = 0; p != q && std::abs(v) < 700 && iteration < 12; ++iteration) {
    v -= (p * v + (q - p) * std::log1p(std::exp(v)) - target) / (p + (q - p) * logistic(v));
  }
  return logistic(v);
}

double map_user_to_unconstrained(const DomainAxis& axis, double x) {
  if (axis.is_unsplit_real_line()) return x;
  const double distance_to_lower = axis.is_unbounded_below() ? 1 : x - axis.breakpoints.front().get_value();
  const double distance_to_upper = axis.is_unbounded_above() ? 1 : axis.breakpoints.back().get_value() - x;
  return std::log(distance_to_lower / distance_to_upper);
}

}  // namespace orthant
