#include "transforms/mixture.hpp"

#include <cmath>

#include <algorithm>

#include "core/linear.hpp"

namespace orthant {
namespace {

// The numbers of a component as kernel arguments. Zero entries of `cholesky_factor` are omitted.
struct ComponentParameters {
  std::vector<Expr> center;
  std::vector<Expr> cholesky_factor;
  Expr volume;

  ComponentParameters(const MixtureComponent& component, Graph& graph) : volume(graph.make_constant(1)) {
    for (const double value : component.center) center.push_back(graph.make_parameter(value));
    for (const double value : component.cholesky_factor)
      cholesky_factor.push_back(value == 0 ? Expr{} : graph.make_parameter(value));
    for (std::size_t i = 0; i < center.size(); ++i) volume = volume * get_diagonal(i);
  }

  [[nodiscard]] Expr get_diagonal(std::size_t i) const { return cholesky_factor[i * center.size() + i]; }

  // Returns the mean of y_i, given the earlier entries of `z`.
  [[nodiscard]] Expr compute_conditional_mean(std::size_t i, const std::vector<Expr>& z) const {
    Expr sum = center[i];
    for (std::size_t j = 0; j < i; ++j) {
      if (const Expr coefficient = cholesky_factor[i * center.size() + j]) sum = sum + coefficient * z[j];
    }
    return sum;
  }

  [[nodiscard]] Expr compute_density(const std::vector<TailDistribution>& distributions,
                                     const std::vector<Expr>& y) const {
    std::vector<Expr> z;
    Expr product = volume.get_graph().make_constant(1);
    for (std::size_t i = 0; i < y.size(); ++i) {
      z.push_back((y[i] - compute_conditional_mean(i, z)) * (1 / get_diagonal(i)));
      product = product * compute_inverse_square_density(distributions[i], z[i]);
    }
    return (1 / volume) / orthant::call(Op::sqrt, product);
  }
};

}  // namespace

std::vector<double> list_tail_overlaps(const Mixture& mixture) {
  // A component's share of the density is larger on the flanks of another one than at its centre.
  constexpr double kFlankFactor = 10;
  const auto compute_log_weighted_density = [&](const MixtureComponent& component, std::vector<double> y) {
    std::ranges::transform(y, component.center, y.begin(), std::minus());
    solve_lower_triangular(component.cholesky_factor, y);
    double sum = std::log(component.weight);
    for (int i = 0; i < component.get_dimension(); ++i)
      sum += compute_log_density(mixture.tail_distributions[i], y[i]) - std::log(component.get_conditional_stddev(i));
    return sum;
  };
  std::vector<double> overlaps;
  for (const MixtureComponent& target : mixture.components) {
    const double log_density = compute_log_weighted_density(target, target.center);
    for (const MixtureComponent& source : mixture.components) {
      if (&source != &target)
        overlaps.push_back(kFlankFactor * target.weight *
                           std::exp(compute_log_weighted_density(source, target.center) - log_density));
    }
  }
  return overlaps;
}

MixtureTransform make_mixture_transform(const Domain& domain, const TransformParameters& parameters,
                                        const Mixture& mixture) {
  Graph& graph = domain.get_graph();
  const std::size_t component_count = mixture.components.size();
  std::vector<ComponentParameters> components;
  std::vector<Expr> weights;
  std::vector<Expr> is_before_component;  // Entry k: whether the first input is below the interval of component k.
  Expr cumulative_weight = graph.make_constant(0);
  Expr rescaled_input = graph.make_input(0);
  for (std::size_t k = 0; k < component_count; ++k) {
    components.emplace_back(mixture.components[k], graph);
    if (component_count == 1) break;
    weights.push_back(graph.make_parameter(mixture.components[k].weight));
    is_before_component.push_back(orthant::call(Op::less, graph.make_input(0), cumulative_weight));
    const Expr local_input = (graph.make_input(0) - cumulative_weight) * (1 / weights[k]);
    rescaled_input = k == 0 ? local_input : select(is_before_component[k], rescaled_input, local_input);
    cumulative_weight = cumulative_weight + weights[k];
  }
  if (component_count > 1)
    rescaled_input = orthant::call(Op::min, orthant::call(Op::max, rescaled_input, 0x1p-53), 1 - 0x1p-53);

  std::vector<Expr> z;
  std::vector<Expr> y;
  Expr inverse_density = components[0].volume;
  Expr is_in_range = graph.make_constant(1);
  for (int i = 0; i < domain.get_dimension(); ++i) {
    const Quantile<Expr> axis_quantile =
        compute_quantile_with_derivative(mixture.tail_distributions[i], i == 0 ? rescaled_input : graph.make_input(i));
    z.push_back(axis_quantile.z);
    inverse_density = inverse_density * axis_quantile.derivative;
    for (std::size_t k = 0; k < component_count; ++k) {
      const Expr candidate =
          components[k].compute_conditional_mean(i, z) + components[k].get_diagonal(i) * axis_quantile.z;
      if (k == 0) y.push_back(candidate);
      if (k > 0) y[i] = select(is_before_component[k], y[i], candidate);
    }
    if (domain.axes[i].is_unsplit_real_line()) continue;
    is_in_range = is_in_range * orthant::call(Op::less, orthant::call(Op::abs, y[i]), parameters[i].max_abs_logit);
  }
  if (component_count > 1) {
    Expr density = graph.make_constant(0);
    for (std::size_t k = 0; k < component_count; ++k)
      density = density + weights[k] * components[k].compute_density(mixture.tail_distributions, y);
    inverse_density = 1 / density;
  }
  VariableTransform transform = make_unconstrained_transform(domain, parameters, y);
  for (Expr& weighted_integrand : transform.weighted_integrands) {
    if (!weighted_integrand.equals_constant(0))
      weighted_integrand = select(is_in_range, weighted_integrand * inverse_density, graph.make_constant(0));
  }
  return {std::move(transform), std::move(y)};
}

}  // namespace orthant
