#include "transforms/proposal.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "primitives/point_sets.hpp"

namespace orthant {
namespace {

// Fewer degrees of freedom would waste samples in many dimensions, where the radius of a normal vector is nearly fixed.
int count_half_degrees_of_freedom(int dimension) { return std::clamp(dimension / 4, 3, 12); }

Expr make_feature(const ProposalFactor& factor, std::span<const Expr> z, int feature) {
  if (feature < factor.get_dimension()) return z[feature];
  const int axis = feature - factor.get_dimension();
  return call(Op::min, call(Op::square, z[axis] - factor.centers[axis]), op::square(factor.half_widths[axis]));
}

Expr make_factor_log_density(const ProposalFactor& factor, std::span<const Expr> z) {
  Graph& graph = z.front().get_graph();
  const int dimension = factor.get_dimension();
  const double dof = 2.0 * count_half_degrees_of_freedom(dimension);
  const double power = (dof + dimension) / 2;
  Expr squared_norm = graph.make_constant(dof);
  for (const Expr coordinate : z) squared_norm = squared_norm + coordinate * coordinate;
  std::vector<double> log_heights;
  for (const ProposalComponent& component : factor.components) {
    log_heights.push_back(std::log(component.weight));
    for (const ConditionalLaw& law : component.laws) log_heights.back() -= std::log(law.scale);
  }
  // A component's density is base^-power. The bases are divided by the smallest, so the sum cannot overflow.
  std::vector<Expr> bases;
  Expr min_base;
  for (std::size_t k = 0; k < factor.components.size(); ++k) {
    const std::vector<ConditionalLaw>& laws = factor.components[k].laws;
    const bool is_sparse = 3 * std::ranges::count_if(laws, &ConditionalLaw::is_standard) > 2 * dimension;
    Expr sum = is_sparse ? squared_norm : graph.make_constant(dof);
    for (int i = 0; i < dimension; ++i) {
      if (is_sparse && laws[i].is_standard()) continue;
      const double inverse_scale = 1 / laws[i].scale;
      Expr residual = z[i] * inverse_scale + -laws[i].intercept * inverse_scale;
      for (std::size_t j = 0; j < laws[i].features.size(); ++j)
        residual = residual + make_feature(factor, z, laws[i].features[j]) * (-laws[i].coefficients[j] * inverse_scale);
      sum = sum + residual * residual;
      if (is_sparse) sum = sum - z[i] * z[i];
    }
    bases.push_back(call(Op::max, sum, dof) * std::exp(-log_heights[k] / power));
    min_base = k == 0 ? bases.back() : call(Op::min, min_base, bases.back());
  }
  Expr sum = graph.make_constant(0);
  for (const Expr base : bases) sum = sum + call(Op::pow, min_base / base, power);
  return call(Op::log, sum) - power * call(Op::log, min_base) +
         (std::lgamma(power) - std::lgamma(dof / 2) + dof / 2 * std::log(dof) - dimension / 2.0 * std::log(M_PI));
}

Expr make_log_density(const Proposal& proposal, std::span<const Expr> z) {
  Expr sum = z.front().get_graph().make_constant(0);
  for (const ProposalFactor& factor : proposal.factors) {
    sum = sum + make_factor_log_density(factor, z.first(factor.get_dimension()));
    z = z.subspan(factor.get_dimension());
  }
  for (const ExchangeableTuples& tuples : proposal.symmetries)
    sum = sum - std::lgamma(static_cast<double>(tuples.size()) + 1);
  return sum;
}

class ProposalMapBuilder {
 public:
  explicit ProposalMapBuilder(Graph& graph) : graph_(graph) {}

  ProposalMap build(const Proposal& proposal) {
    std::vector<Expr> z;
    for (const ProposalFactor& factor : proposal.factors) std::ranges::copy(draw_factor(factor), std::back_inserter(z));
    ProposalMap map{z, make_log_density(proposal, z), graph_.make_constant(1), 0};
    for (const ExchangeableTuples& tuples : proposal.symmetries) {
      for (std::size_t k = 1; k < tuples.size(); ++k)
        map.is_accepted = map.is_accepted * call(Op::less, z[tuples[k - 1][0]], z[tuples[k][0]]);
      shuffle_tuples(tuples, map.z);
    }
    map.input_count = input_count_;
    return map;
  }

 private:
  Expr draw_uniform() { return graph_.make_input(input_count_++); }

  // By the Box-Muller transform, which is exact and much faster than norminv().
  Expr draw_normal() {
    if (spare_normal_) return std::exchange(spare_normal_, {});
    const Expr radius = call(Op::sqrt, -2 * call(Op::log, draw_uniform()));
    const Expr angle = 2 * M_PI * draw_uniform();
    spare_normal_ = radius * call(Op::sin, angle);
    return radius * call(Op::cos, angle);
  }

  std::vector<Expr> draw_factor(const ProposalFactor& factor) {
    const Expr selector = draw_uniform();
    std::vector<Expr> indicators;
    Expr is_earlier = graph_.make_constant(0);
    for (double cumulative_weight = 0; const ProposalComponent& component : factor.components) {
      cumulative_weight += component.weight;
      const Expr is_up_to = &component == &factor.components.back() ? graph_.make_constant(1)
                                                                    : call(Op::less, selector, cumulative_weight);
      indicators.push_back(is_up_to - std::exchange(is_earlier, is_up_to));
    }
    std::vector<Expr> z(factor.get_dimension());
    for (Expr& noise : z) noise = draw_normal();
    const int half_dof = count_half_degrees_of_freedom(factor.get_dimension());
    Expr product = graph_.make_constant(1);
    for (int k = 0; k < half_dof; ++k) product = product * draw_uniform();
    const Expr inflation = call(Op::sqrt, -half_dof / call(Op::log, product));
    constexpr int kIntercept = -1;
    constexpr int kScale = -2;
    for (int i = 0; i < factor.get_dimension(); ++i) {
      std::map<int, Expr> sums;  // For each feature, the coefficient of the selected component.
      for (const int key : {kIntercept, kScale}) sums[key] = graph_.make_constant(0);
      for (std::size_t k = 0; k < indicators.size(); ++k) {
        const auto add = [&](int key, double value) {
          if (value != 0) sums[key] = sums[key] ? sums[key] + indicators[k] * value : indicators[k] * value;
        };
        const ConditionalLaw& law = factor.components[k].laws[i];
        add(kIntercept, law.intercept);
        add(kScale, law.scale == 1 ? 0 : law.scale);
        for (std::size_t j = 0; j < law.features.size(); ++j) add(law.features[j], law.coefficients[j]);
      }
      Expr value = sums[kIntercept] + select(sums[kScale], sums[kScale], graph_.make_constant(1)) * (inflation * z[i]);
      for (auto entry = sums.lower_bound(0); entry != sums.end(); ++entry) {
        if (entry->second) value = value + entry->second * make_feature(factor, z, entry->first);
      }
      z[i] = value;
    }
    return z;
  }

  // By the Fisher-Yates shuffle.
  void shuffle_tuples(const ExchangeableTuples& tuples, std::vector<Expr>& z) {
    for (std::size_t last = 1; last < tuples.size(); ++last) {
      const Expr partner = call(Op::floor, draw_uniform() * static_cast<double>(last + 1));
      for (std::size_t k = 0; k < last; ++k) {
        const Expr is_swapped = call(Op::equal, partner, static_cast<double>(k));
        for (std::size_t j = 0; j < tuples[k].size(); ++j) {
          Expr& a = z[tuples[k][j]];
          Expr& b = z[tuples[last][j]];
          std::tie(a, b) = std::pair(select(is_swapped, b, a), select(is_swapped, a, b));
        }
      }
    }
  }

  Graph& graph_;
  int input_count_ = 0;
  Expr spare_normal_;
};

}  // namespace

std::size_t Proposal::count_components() const {
  std::size_t count = 0;
  for (const ProposalFactor& factor : factors) count += factor.components.size();
  return count;
}

bool Proposal::is_valid(int dimension) const {
  bool is_consistent = true;
  int axis_count = 0;
  for (const ProposalFactor& factor : factors) {
    const int size = factor.get_dimension();
    axis_count += size;
    is_consistent &= size > 0 && std::ssize(factor.half_widths) == size && !factor.components.empty();
    for (const ProposalComponent& component : factor.components) {
      is_consistent &= std::ssize(component.laws) == size;
      for (int i = 0; const ConditionalLaw& law : component.laws) {
        is_consistent &= law.features.size() == law.coefficients.size();
        for (const int feature : law.features)
          is_consistent &= feature >= 0 && feature < 2 * size && feature % size < i;
        ++i;
      }
    }
  }
  for (const ExchangeableTuples& tuples : symmetries) {
    for (const std::vector<int>& tuple : tuples) {
      is_consistent &= !tuple.empty() && tuple.size() == tuples[0].size();
      for (const int axis : tuple) is_consistent &= axis >= 0 && axis < dimension;
    }
  }
  return is_consistent && axis_count == dimension;
}

std::vector<double> Proposal::evaluate_log_density(const Matrix& points) const {
  Graph graph;
  std::vector<Expr> z(points.get_column_count());
  for (int i = 0; Expr & coordinate : z) coordinate = graph.make_input(i++);
  return copy_column(
      HostFunction(compile(make_log_density(*this, z), static_cast<int>(z.size())))(sort_tuples(points, symmetries)),
      0);
}

ProposalMap make_proposal_map(const Proposal& proposal, Graph& graph) {
  return ProposalMapBuilder(graph).build(proposal);
}

Matrix sort_tuples(Matrix points, const std::vector<ExchangeableTuples>& symmetries) {
  std::vector<double> unsorted;
  for (const ExchangeableTuples& tuples : symmetries) {
    std::vector<std::size_t> order(tuples.size());
    for (std::size_t row = 0; row < points.get_row_count(); ++row) {
      unsorted.assign(points[row].begin(), points[row].end());
      std::iota(order.begin(), order.end(), 0);
      std::ranges::sort(order, {}, [&](std::size_t k) { return unsorted[tuples[k][0]]; });
      for (std::size_t k = 0; k < tuples.size(); ++k) {
        for (std::size_t j = 0; j < tuples[k].size(); ++j) points[row][tuples[k][j]] = unsorted[tuples[order[k]][j]];
      }
    }
  }
  return points;
}

}  // namespace orthant
