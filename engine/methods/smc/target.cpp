#include "methods/smc/target.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/branches.hpp"
#include "analysis/structure/local_graph.hpp"
#include "expression/differentiate.hpp"
#include "methods/proposal_sampler.hpp"
#include "transforms/mode_samples.hpp"

namespace orthant {
namespace {

constexpr std::size_t kMaxExchangeableCount = 24;
constexpr std::size_t kSymmetryProbeCount = 4;
constexpr int kSeedPointCount = 192;
constexpr double kFiniteLogOfZero = -1e300;  // Unlike -inf, it is not evaluated again in extended-exponent arithmetic.

NormalCoordinates make_coordinates(FactorizationContext& formulas, const TransformSet& transforms,
                                   Centering centering) {
  const auto& integrands = formulas.get_integrands();
  const auto first = std::ranges::find(integrands, false, &Expr::is_uniform);
  return make_normal_coordinates(formulas, first == integrands.end() ? integrands[0] : *first,
                                 transforms.list_representative_points(), centering);
}

// Returns values[index], where `index` is an expression.
Expr select_by_index(Expr index, std::span<const Expr> values) {
  Expr result = values.front();
  for (std::size_t k = 1; k < values.size(); ++k) {
    if (values[k] != result) result = select(call(Op::less, index, static_cast<double>(k)), result, values[k]);
  }
  return result;
}

}  // namespace

SmcTarget::SmcTarget(const TransformSet& transforms, Centering centering)
    : transforms_(transforms),
      formulas_(transforms.get_analysis().get_model()),
      coordinates_(make_coordinates(formulas_, transforms, centering)) {
  Graph& graph = formulas_.get_graph();
  const int dimension = get_dimension();
  const Expr zero = graph.make_constant(0);
  NodeSubstitution substitution(graph);
  Expr log_prior = graph.make_constant(-0.5 * dimension * std::log(2 * M_PI));
  for (int i = 0; i < dimension; ++i) {
    substitution.add_replacement(graph.make_input(i), coordinates_.x[i]);
    log_prior = log_prior - 0.5 * call(Op::square, graph.make_input(i));
  }
  ExponentialFormBuilder forms;
  const auto pull_back = [&](Expr density) {
    const ExponentialForm form = forms.convert(density);
    return ExponentialForm{substitution.apply(form.mantissa),
                           substitution.apply(form.exponent) + coordinates_.log_jacobian};
  };
  const auto mask = [&](Expr value, double outside) {
    return coordinates_.margin ? select(call(Op::less, 0, coordinates_.margin), value, graph.make_constant(outside))
                               : value;
  };
  Expr total = zero;
  std::vector<Expr> integrands;
  for (const Expr original : formulas_.get_integrands()) {
    const double log2_unit = transforms.get_analysis().get_log2_unit(outputs_.size());
    const Expr integrand = stabilize_logarithms(original) * call(Op::pow, 2, graph.make_constant(-log2_unit));
    const ExponentialForm form = pull_back(integrand);
    outputs_.push_back({mask(select(coordinates_.sign, form.mantissa * coordinates_.sign, zero), 0), form.exponent});
    if (original.equals_constant(0)) continue;
    total = total + call(Op::abs, integrand);
    integrands.push_back(integrand);
  }
  std::vector<Branch> branches = split_into_branches(total);
  // The entries of a list share their density, so their terms are not separated if that gives only their number.
  if (branches.empty() || (branches.size() == integrands.size() && !branches[0].margin))
    branches.assign(1, Branch{total});
  branch_count_ = branches.size();
  std::vector<Expr> log_densities;
  std::vector<Expr> margins;
  for (const Branch& branch : branches) {
    log_densities.push_back(pull_back(branch.density).make_log_abs());
    const Expr margin = branch.margin ? substitution.apply(branch.margin) : graph.make_constant(1);
    margins.push_back(coordinates_.margin ? call(Op::min, margin, coordinates_.margin) : margin);
  }
  const Expr log_likelihood = select_by_index(graph.make_input(dimension), log_densities) - log_prior;
  std::vector rows = {log_likelihood, select_by_index(graph.make_input(dimension), margins)};
  std::ranges::copy(compute_gradient(log_likelihood, dimension), std::back_inserter(rows));
  branch_integrand_ =
      std::make_shared<Integrand>(Integrand{compile(rows, dimension + 1), compile(coordinates_.x, dimension + 1)});
  branch_integrand_->program.unchecked_output_count = rows.size();
  coordinate_program_ = compile(coordinates_.x, dimension);
  log_density_program_ =
      compile(mask(call(Op::max, pull_back(total).make_log_abs(), kFiniteLogOfZero), kFiniteLogOfZero), dimension);
}

std::vector<double> SmcTarget::evaluate_log_density(const Matrix& points) const {
  const Matrix values = HostFunction(log_density_program_)(points);
  std::vector<double> result(points.get_row_count());
  for (std::size_t row = 0; row < result.size(); ++row)
    result[row] = is_finite(values[row][0]) ? values[row][0] : kFiniteLogOfZero;
  return result;
}

bool SmcTarget::is_exchangeable(const ExchangeableTuples& tuples, const Matrix& points) const {
  if (tuples.size() < 2 || tuples.size() > kMaxExchangeableCount) return false;
  Matrix probes;
  for (std::size_t probe = 0; probe < kSymmetryProbeCount; ++probe) {
    for (const std::vector<int>& tuple : tuples) {
      const std::span<double> point = probes.append(points[probe * points.get_row_count() / kSymmetryProbeCount]);
      for (std::size_t j = 0; j < tuple.size(); ++j) std::swap(point[tuple[j]], point[tuples[0][j]]);
    }
  }
  const std::vector<double> values = evaluate_log_density(probes);
  for (std::size_t k = 0; k < values.size(); ++k) {
    if (!(std::abs(values[k] - values[k - k % tuples.size()]) < 1e-6)) return false;
  }
  return true;
}

std::vector<ExchangeableTuples> SmcTarget::find_symmetries(const Matrix& points) const {
  std::map<std::string, std::vector<int>> arrays;  // The variables without an index form one array.
  for (int axis = 0; const std::string& name : transforms_.get_analysis().get_model().variable_names) {
    const std::size_t index_start = name.find_first_of("[0123456789");
    arrays[index_start == std::string::npos ? "" : name.substr(0, index_start)].push_back(axis++);
  }
  std::vector<ExchangeableTuples> symmetries;
  std::map<std::size_t, ExchangeableTuples> joined;  // The arrays of each length that are not symmetric alone.
  for (const auto& [name, axes] : arrays) {
    ExchangeableTuples tuples;
    for (const int axis : axes) tuples.push_back({axis});
    if (is_exchangeable(tuples, points)) {
      symmetries.push_back(tuples);
    } else if (!name.empty()) {
      joined[axes.size()].resize(axes.size());
      for (std::size_t k = 0; k < axes.size(); ++k) joined[axes.size()][k].push_back(axes[k]);
    }
  }
  for (auto& [length, tuples] : joined) {
    if (tuples[0].size() < 2 || !is_exchangeable(tuples, points)) continue;
    // The sort key is the array whose entries differ most within a point.
    std::vector<double> spreads(tuples[0].size());
    for (std::size_t row = 0; row < points.get_row_count(); ++row) {
      for (std::size_t j = 0; j < spreads.size(); ++j)
        spreads[j] += std::abs(points[row][tuples[0][j]] - points[row][tuples[1][j]]);
    }
    for (std::vector<int>& tuple : tuples)
      std::swap(tuple[0], tuple[std::ranges::max_element(spreads) - spreads.begin()]);
    symmetries.push_back(tuples);
  }
  return symmetries;
}

std::vector<ParticleSet> SmcTarget::sample_analyzed_modes() const {
  HostFunction to_normal(compile(coordinates_.z, get_dimension()));
  std::vector<ParticleSet> sets;
  for (const ModeSamples& mode : sample_modes(transforms_, kSeedPointCount)) {
    Matrix points = to_normal(mode.points);
    if (std::all_of(points[0].data(), points[0].data() + kSeedPointCount * points.get_column_count(),
                    [](double z) { return is_finite(z); }))
      sets.push_back({std::move(points), mode.log_mass});
  }
  return sets;
}

TransformedIntegrand SmcTarget::make_weighted_integrand(const Proposal& proposal, Graph& graph) const {
  const ProposalMap map = make_proposal_map(proposal, graph);
  NodeSubstitution substitution(graph);
  for (int i = 0; i < get_dimension(); ++i) substitution.add_replacement(formulas_.get_graph().make_input(i), map.z[i]);
  std::vector<Expr> weights;
  std::vector<Expr> x;
  const Expr zero = graph.make_constant(0);
  for (const ExponentialForm& output : outputs_) {
    const Expr mantissa = substitution.apply(output.mantissa);
    const Expr weight =
        select(mantissa, mantissa * call(Op::exp, substitution.apply(output.exponent) - map.log_density), zero);
    weights.push_back(select(map.is_accepted, weight, zero));
  }
  for (const Expr coordinate : coordinates_.x) x.push_back(substitution.apply(coordinate));
  return compile_proposal_integrand(std::move(weights), std::move(x), map.input_count);
}

bool has_hierarchy(const TransformSet& transforms) {
  FactorizationContext formulas(transforms.get_analysis().get_model());
  return make_coordinates(formulas, transforms, Centering::kNonCentered).non_centered_count > 0;
}

}  // namespace orthant
