#include "analysis/rare_regions.hpp"

#include <algorithm>
#include <utility>

#include "analysis/objective.hpp"
#include "core/sample_statistics.hpp"

namespace orthant {
namespace {

constexpr std::size_t kMaxTestedLocusCount = 256;
constexpr int kMaxSearchedLocusCount = 8;
constexpr std::size_t kRareStartCount = 3;
constexpr int kRareRoundCount = 4;
constexpr int kPathPointCount = 32;

// Maps log-odds to the unit cube.
Matrix to_unit_cube(Matrix points) {
  for (std::size_t row = 0; row < points.get_row_count(); ++row) {
    for (double& y : points[row]) y = std::clamp(1 / (1 + std::exp(-y)), 1e-12, 1 - 1e-12);
  }
  return points;
}

// Returns points of the unit cube at which `g` is positive. They lie on the paths from the best of `points` to maxima
// of `g`, most densely near those maxima.
Matrix find_positive_points(Expr g, const Matrix& points) {
  const std::size_t dimension = points.get_column_count();
  HostFunction function(compile(g, static_cast<int>(dimension)));
  const auto evaluate = [&](const Matrix& log_odds) {
    const Matrix values = function(to_unit_cube(log_odds));
    std::vector<double> column(values.get_row_count());
    for (std::size_t k = 0; k < column.size(); ++k) column[k] = is_finite(values[k][0]) ? values[k][0] : -infinity();
    return column;
  };
  Matrix log_odds = points;
  for (std::size_t row = 0; row < points.get_row_count(); ++row) {
    for (double& u : log_odds[row]) u = std::log(u / (1 - u));
  }
  const std::vector<double> values = evaluate(log_odds);
  const std::vector<std::size_t> order = argsort_descending(values);
  Matrix starts;
  for (std::size_t k = 0; k < kRareStartCount; ++k) starts.append(log_odds[order[k]]);
  // A search ends when its objective changes by little, so each round scales up the distance that remains.
  double best_value = values[order[0]];
  std::vector<LocalMaximum> maxima;
  for (int round = 0; round < kRareRoundCount && best_value < 0 && is_finite(best_value); ++round) {
    const double scale = -1e3 / best_value;
    const auto evaluate_scaled = [&](const Matrix& arguments) {
      std::vector<double> column = evaluate(arguments);
      for (double& value : column) value *= scale;
      return column;
    };
    maxima = maximize_multistart({evaluate_scaled, std::vector(dimension, false)}, std::exchange(starts, {}));
    for (const LocalMaximum& maximum : maxima) starts.append(maximum.position);
    const double previous_value = std::exchange(best_value, std::ranges::max(evaluate(starts)));
    if (best_value < previous_value / 2) break;
  }
  Matrix path;
  for (const LocalMaximum& maximum : maxima) {
    for (int k = 0; maximum.log_density > 0 && k < kPathPointCount; ++k) {
      const std::span<double> point = path.append(maximum.position);
      for (std::size_t i = 0; i < dimension; ++i)
        point[i] = std::lerp(point[i], log_odds[order[0]][i], op::square(1.0 * k / kPathPointCount));
    }
  }
  const std::vector<double> path_values = evaluate(path);
  Matrix positive_points;
  for (std::size_t row = 0; row < path_values.size(); ++row) {
    if (path_values[row] > 0) positive_points.append(path[row]);
  }
  return to_unit_cube(positive_points);
}

}  // namespace

double measure_rare_region_peak(const Domain& domain, VariableTransform transform, const Matrix& points) {
  std::vector<Expr> loci;
  for (const Expr g :
       std::span(domain.unresolved_loci).first(std::min(domain.unresolved_loci.size(), kMaxTestedLocusCount)))
    loci.push_back(transform.substitute(g));
  if (loci.empty()) return 0;
  const Matrix values = HostFunction(compile(loci, domain.get_dimension()))(points);
  std::optional<HostFunction> integrands;
  double peak = 0;
  for (std::size_t k = 0, search_count = 0; k < loci.size() && search_count < kMaxSearchedLocusCount; ++k) {
    std::array<bool, 2> has_sign{};
    for (std::size_t row = 0; row < values.get_row_count(); ++row) {
      if (values[row][k] != 0 && is_finite(values[row][k])) has_sign[values[row][k] > 0] = true;
    }
    if (has_sign[0] == has_sign[1]) continue;
    ++search_count;
    if (!integrands) integrands.emplace(compile(transform.weighted_integrands, domain.get_dimension()));
    const Matrix found = (*integrands)(find_positive_points(has_sign[0] ? loci[k] : -loci[k], points));
    for (std::size_t row = 0; row < found.get_row_count(); ++row) {
      for (const double value : found[row]) peak = is_finite(value) ? std::max(peak, std::abs(value)) : peak;
    }
  }
  return peak;
}

}  // namespace orthant
