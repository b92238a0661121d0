#include "orthant/diagnosis.hpp"

#include <fmt/format.h>

#include "core/cancellation.hpp"
#include "diagnosis/sensitivity.hpp"
#include "diagnosis/source_ranking.hpp"
#include "diagnosis/variance_samples.hpp"
#include "primitives/user_function.hpp"
#include "problem/sweep.hpp"

namespace orthant {
namespace {

constexpr u32 kDiagnosisStream = 23;
constexpr double kMassCostBudget = 1e7;  // Each mass point costs about 120 evaluations.
constexpr double kMinMassPointCount = 512;
constexpr double kMaxMassPointCount = 8192;
constexpr double kDominantFraction = 0.5;
constexpr std::size_t kGenericPointCount = 8;
constexpr std::size_t kMaxProfileCount = 64;

struct Attribution {
  std::vector<RankedSource> sources;
  Matrix variance_values;  // A column for each candidate.

  [[nodiscard]] double get_largest_fraction() const {
    return sources.empty() ? 0 : sources[0].source.variance_fraction;
  }
};

std::vector<Expr> list_expressions(std::span<const SourceCandidate> candidates) {
  std::vector<Expr> expressions;
  for (const SourceCandidate& candidate : candidates) expressions.push_back(candidate.expression);
  return expressions;
}

Diagnosis diagnose_point(const Problem& problem) {
  const Model model = build_model(problem, make_external_functions(problem));
  Random random(problem.settings.seed, kDiagnosisStream);
  BoxIntegrand integrand(model, model.graph->make_constant(1));
  const double count = std::clamp(kMassCostBudget / integrand.get_cost(), kMinMassPointCount, kMaxMassPointCount);
  Problem first_entry = problem;
  if (model.is_list) first_entry.integrand = model.labels.front();
  if (model.is_complex) first_entry.integrand = fmt::format("abs({})", first_entry.integrand);
  const Matrix mass_points = sample_mass(first_entry, integrand, static_cast<std::size_t>(count), random);
  if (mass_points.get_row_count() == 0) return {};

  std::vector<SourceCandidate> candidates = list_source_candidates(model);
  Matrix generic_points(kGenericPointCount, integrand.get_dimension());
  for (std::size_t k = 0; k < kGenericPointCount; ++k) {
    for (std::size_t axis = 0; axis < integrand.get_dimension(); ++axis)
      generic_points[k][axis] = mass_points[draw_index(random, mass_points.get_row_count())][axis];
  }
  merge_affine_candidates(candidates, integrand.evaluate_expressions(list_expressions(candidates), generic_points));
  const std::vector<Expr> expressions = list_expressions(candidates);
  const auto attribute_variance = [&](Resolution resolution) {
    const VarianceSamples samples = sample_variance(integrand, mass_points, resolution, random);
    Matrix values = integrand.evaluate_expressions(expressions, samples.variance_points);
    return Attribution{
        rank_sources(model, candidates, values, integrand.evaluate_expressions(expressions, samples.reference_points)),
        std::move(values)};
  };
  Attribution attribution = attribute_variance(Resolution::kMass);
  if (attribution.get_largest_fraction() < kDominantFraction) {
    Attribution coarse = attribute_variance(Resolution::kDomain);
    if (coarse.get_largest_fraction() > attribution.get_largest_fraction()) attribution = std::move(coarse);
  }

  Diagnosis diagnosis{{}, estimate_sensitivity(model, integrand, mass_points, random), {}};
  const Matrix mass_values = integrand.evaluate_expressions(expressions, mass_points);
  const auto add_profile = [&](const std::string& name, std::size_t index) {
    diagnosis.profiles.push_back(
        {name, copy_column(mass_values, index), copy_column(attribution.variance_values, index)});
  };
  for (const auto& [index, source] : attribution.sources) {
    diagnosis.sources.push_back(source);
    add_profile(source.expression, index);
  }
  for (std::size_t k = 0; k < candidates.size() && diagnosis.profiles.size() < kMaxProfileCount; ++k) {
    if (!candidates[k].name.empty() && std::ranges::count(attribution.sources, k, &RankedSource::candidate_index) == 0)
      add_profile(candidates[k].name, k);
  }
  return diagnosis;
}

}  // namespace

Diagnosis diagnose(const Problem& problem, std::stop_token stop_token) try {
  const CancellationScope scope(std::move(stop_token));
  Problem first_point = make_sweep_point_problem(problem, parse_sweeps(problem), 0);
  first_point.settings.diagnose = true;
  first_point.settings.checkpoint.clear();
  return diagnose_point(first_point);
} catch (const Cancelled&) {
  return {};
}

std::string format_source(const Diagnosis::Source& source) {
  return fmt::format("{:.0f}% of the variance lies at {} = {}{:.6g}", 100 * source.variance_fraction, source.expression,
                     source.at_formula.empty() ? "" : source.at_formula + " = ", source.at);
}

}  // namespace orthant
