#include "transforms/preintegration.hpp"

#include <algorithm>

#include "analysis/reparametrization.hpp"
#include "analysis/roots.hpp"
#include "core/cancellation.hpp"
#include "expression/differentiate.hpp"

namespace orthant {
namespace {

constexpr std::size_t kMaxBreakpointCount = 4;
constexpr std::size_t kMaxTriedAxisCount = 4;

Expr replace_input(Expr root, int axis, Expr value) {
  replace_nodes({&root, 1}, {{root.get_graph().make_input(axis).get_id(), value}});
  return root;
}

// Returns, for each axis, the sum over `loci` of its share in their gradients. A steep crossing smooths the most.
std::vector<double> measure_crossings(std::span<const Expr> loci, const Matrix& points) {
  const auto dimension = static_cast<int>(points.get_column_count());
  std::vector<double> scores(dimension);
  for (const Expr g : loci) {
    const Matrix gradients = HostFunction(compile(compute_gradient(g, dimension), dimension))(points);
    for (std::size_t row = 0; row < gradients.get_row_count(); ++row) {
      double norm = 0;
      for (const double slope : gradients[row]) norm += std::abs(slope);
      for (int i = 0; norm > 0 && is_finite(norm) && i < dimension; ++i)
        scores[i] += std::abs(gradients[row][i]) / norm;
    }
  }
  return scores;
}

// Returns the roots of `g` in `axis`, as functions of the other inputs.
std::vector<Expr> solve_for_axis(Expr g, int axis, int dimension) {
  if (!g.get_variables().contains(axis)) return {};
  IntervalBounds bounds(std::vector<Interval>(dimension + 1, {0, 1}));
  const std::optional<Roots> roots =
      RootSolver(bounds).solve(replace_input(g, axis, g.get_graph().make_input(dimension)));
  return roots ? roots->values : std::vector<Expr>{};
}

// Returns the ends of the pieces of the unit interval, in ascending order. A root that is NaN becomes 0.
std::vector<Expr> sort_piece_ends(std::span<const Expr> roots) {
  Graph& graph = roots.front().get_graph();
  std::vector ends = {graph.make_constant(0)};
  for (const Expr root : roots) {
    Expr carry = select(call(Op::less, 0, root), call(Op::min, root, 1), ends.front());
    for (Expr& end : std::span(ends).subspan(1))
      carry = call(Op::max, std::exchange(end, call(Op::min, end, carry)), carry);
    ends.push_back(carry);
  }
  ends.push_back(graph.make_constant(1));
  return ends;
}

// On each piece, the two-point Gauss rule is the exact integral of the line through its nodes. The input `axis` samples
// the difference from that line, so the result has no bias, whatever the pieces are.
Expr integrate_pieces(Expr integrand, int axis, std::span<const Expr> ends) {
  const double offset = std::sqrt(1.0 / 12);
  const Expr t = integrand.get_graph().make_input(axis);
  const Expr slope_weight = (t - 0.5) * (0.5 / offset);
  Expr sum = integrand.get_graph().make_constant(0);
  for (std::size_t k = 1; k < ends.size(); ++k) {
    const Expr length = ends[k] - ends[k - 1];
    const auto evaluate = [&](Expr fraction) {
      return replace_input(integrand, axis, ends[k - 1] + length * fraction);
    };
    const auto evaluate_node = [&](double fraction) { return evaluate(t.get_graph().make_constant(fraction)); };
    sum = sum + length * (evaluate(t) + slope_weight * (evaluate_node(0.5 - offset) - evaluate_node(0.5 + offset)));
  }
  return sum;
}

}  // namespace

std::optional<Preintegration> preintegrate(const TransformedIntegrand& transformed, std::span<const Expr> loci) {
  const int dimension = transformed.integrand->get_dimension();
  std::vector<double> scores = measure_crossings(loci, transformed.pilot.points);
  std::optional<Preintegration> best;
  double best_score = 0;
  for (std::size_t attempt = 0; attempt < kMaxTriedAxisCount; ++attempt) {
    check_cancellation();
    const auto axis = static_cast<int>(std::ranges::max_element(scores) - scores.begin());
    const double score = std::exchange(scores[axis], 0);
    std::vector<Expr> roots;
    Preintegration candidate{{}, {}, true};
    for (const Expr g : loci) {
      const std::vector<Expr> solutions = solve_for_axis(g, axis, dimension);
      const bool is_covered = !solutions.empty() && roots.size() + solutions.size() <= kMaxBreakpointCount;
      if (is_covered) roots.insert(roots.end(), solutions.begin(), solutions.end());
      candidate.covers_all_loci = candidate.covers_all_loci && is_covered;
    }
    if (roots.empty() || score == 0) continue;
    candidate.piece_ends = sort_piece_ends(roots);
    for (const Expr integrand : regroup_if_accurate(transformed, axis, axis))
      candidate.weighted_integrands.push_back(integrate_pieces(integrand, axis, candidate.piece_ends));
    const double cost = compile(candidate.weighted_integrands, dimension).get_cost();
    if (score / cost > best_score) std::tie(best, best_score) = std::pair(candidate, score / cost);
  }
  return best;
}

}  // namespace orthant
