#include "analysis/resonances.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "analysis/non_smooth_loci.hpp"
#include "analysis/roots.hpp"
#include "analysis/structure/local_graph.hpp"
#include "analysis/structure/normal_weight.hpp"
#include "expression/differentiate.hpp"
#include "primitives/point_sets.hpp"

namespace orthant {
namespace {

constexpr double kMaxRelativeWidth = 0.1;  // Of the offset's spread.
constexpr std::size_t kMaxResonanceSetCount = 24;
constexpr std::size_t kMaxResonancesPerSet = 4;
constexpr std::size_t kMaxGaussianCount = 2;  // More of them form a likelihood.
constexpr std::size_t kMaxExaminedFactorCount = 64;
constexpr std::size_t kMaxAddendCount = 12;

struct Addend {
  Expr node;
  double coefficient;
};

// Returns nothing if there are too many.
std::vector<Addend> list_addends(Expr root) {
  std::vector<Addend> addends;
  for (std::vector<Addend> pending = {{root, 1}}; !pending.empty();) {
    const auto [node, coefficient] = pending.back();
    pending.pop_back();
    if (addends.size() + pending.size() > kMaxAddendCount) return {};
    const Op op = node.is_uniform() ? Op::constant : node.get_op();
    const Expr a = node.get_operand(0);
    const Expr b = node.get_operand(1);
    if (op == Op::add || op == Op::subtract) {
      pending.insert(pending.end(), {{a, coefficient}, {b, op == Op::add ? coefficient : -coefficient}});
    } else if (op == Op::negate) {
      pending.push_back({a, -coefficient});
    } else if ((op == Op::multiply || op == Op::divide) && b.is_uniform()) {
      pending.push_back({a, op == Op::multiply ? coefficient * b.get_value() : coefficient / b.get_value()});
    } else if (op == Op::multiply && a.is_uniform()) {
      pending.push_back({b, coefficient * a.get_value()});
    } else {
      addends.push_back({node, coefficient});
    }
  }
  return addends;
}

bool is_varying_square(const Addend& addend) { return !addend.node.is_uniform() && addend.node.get_op() == Op::square; }

class ResonanceFinder {
 public:
  using IndexSets = std::set<std::set<std::size_t>>;

  ResonanceFinder(const Matrix& points, const std::vector<Interval>& box) : points_(points), bounds_(box) {}

  std::vector<ResonanceSet> run(std::span<const Expr> integrands) {
    for (const Expr node : find_reachable(integrands)) {
      if (node.is_uniform()) continue;
      if (IndexSets sets = combine_operands(node); sets != kNone) sets_[node.get_id()] = std::move(sets);
    }
    IndexSets all;
    for (const Expr integrand : integrands) all.merge(get_sets(integrand));
    std::vector<ResonanceSet> result;
    for (const std::set<std::size_t>& indices : all) {
      ResonanceSet set;
      for (const std::size_t index : indices) set.push_back(resonances_[index]);
      if (std::cmp_greater(std::ranges::count(set, true, &Resonance::is_gaussian), kMaxGaussianCount))
        std::erase_if(set, [](const Resonance& resonance) { return resonance.is_gaussian; });
      set.resize(std::min(set.size(), kMaxResonancesPerSet));
      if (!set.empty() && std::ranges::count(result, set) == 0) result.push_back(std::move(set));
    }
    return result;
  }

 private:
  static inline const IndexSets kNone = {std::set<std::size_t>()};

  [[nodiscard]] IndexSets get_sets(Expr node) const {
    const auto entry = sets_.find(node.get_id());
    return entry == sets_.end() ? kNone : entry->second;
  }

  static IndexSets multiply(const IndexSets& a, const IndexSets& b) {
    IndexSets product;
    for (const std::set<std::size_t>& x : a) {
      for (std::set<std::size_t> y : b) {
        y.insert(x.begin(), x.end());
        if (product.size() < kMaxResonanceSetCount) product.insert(std::move(y));
      }
    }
    return product;
  }

  IndexSets combine_operands(Expr node) {
    const Expr a = node.get_operand(0);
    const Expr b = node.get_operand(1);
    const auto unite = [&](Expr first, Expr second) {
      IndexSets sets = get_sets(first);
      if (sets.size() < kMaxResonanceSetCount) sets.merge(get_sets(second));
      return sets;
    };
    switch (node.get_op()) {
      case Op::add:
      case Op::subtract:
      case Op::hypot: return unite(a, b);
      case Op::select: return unite(b, node.get_operand(2));
      case Op::multiply: return multiply(get_sets(a), get_sets(b));
      case Op::divide: return multiply(get_sets(a), {examine_denominator(b, 0)});
      case Op::pow: return b.is_uniform() && b.get_value() < 0 ? IndexSets{examine_denominator(a, 0)} : get_sets(a);
      case Op::exp: return {examine_exponent(a)};
      case Op::negate:
      case Op::abs:
      case Op::square:
      case Op::sqrt: return get_sets(a);
      default: return kNone;
    }
  }

  [[nodiscard]] std::vector<double> evaluate(Expr node) const {
    return copy_column(HostFunction(compile(node, static_cast<int>(points_.get_column_count())))(points_), 0);
  }

  // Returns the interquartile range of `offset`, or 0 if it cannot vanish or is not finite everywhere.
  double measure_spread(Expr offset) {
    if (!bounds_(offset).straddles_zero() || ++examined_count_ > kMaxExaminedFactorCount) return 0;
    std::vector<double> values = evaluate(offset);
    if (!std::ranges::all_of(values, [](double value) { return is_finite(value); })) return 0;
    std::ranges::sort(values);
    return values[3 * values.size() / 4] - values[values.size() / 4];
  }

  // Replaces an offset such as sqrt(q) - r by q - r^2, which is simpler to solve.
  std::size_t add_resonance(Resonance resonance) {
    const Expr argument = find_sole_argument(resonance.offset);
    if (resonance.width > 0 && argument != resonance.offset && bounds_(argument).is_bounded()) {
      const auto roots = isolate_roots(resonance.offset, argument, bounds_(argument));
      const auto edges = isolate_roots(call(Op::abs, resonance.offset) - resonance.width, argument, bounds_(argument));
      if (roots && edges && roots->size() == 1 && edges->size() == 2)
        resonance = {argument - roots->front(), (edges->back() - edges->front()) / 2, resonance.is_gaussian};
    }
    const std::size_t index = std::ranges::find(resonances_, resonance) - resonances_.begin();
    if (index == resonances_.size()) resonances_.push_back(resonance);
    return index;
  }

  std::set<std::size_t> examine_exponent(Expr exponent) {
    std::set<std::size_t> indices;
    for (const Addend& addend : list_addends(exponent)) {
      if (!is_varying_square(addend) || !(addend.coefficient < 0)) continue;
      const Expr offset = addend.node.get_operand(0);
      const double width = 1 / std::sqrt(-2 * addend.coefficient);
      // A straight ridge is an ordinary mode.
      if (offset.get_variables().size() > 1 && is_nonlinear(offset) &&
          width < kMaxRelativeWidth * measure_spread(offset))
        indices.insert(add_resonance({offset, width, true}));
    }
    return indices;
  }

  std::set<std::size_t> examine_denominator(Expr node, int depth) {
    constexpr int kMaxDenominatorDepth = 16;
    if (node.is_uniform() || depth > kMaxDenominatorDepth) return {};
    if (denominators_.contains(node.get_id())) return denominators_[node.get_id()];
    const Expr a = node.get_operand(0);
    const Expr b = node.get_operand(1);
    const Op op = node.get_op();
    std::set<std::size_t> indices;
    if (op == Op::multiply || op == Op::divide || op == Op::square || op == Op::sqrt || op == Op::abs ||
        (op == Op::pow && b.is_uniform() && b.get_value() > 0))
      indices = examine_denominator(a, depth + 1);
    if (op == Op::multiply) indices.merge(examine_denominator(b, depth + 1));
    if (op == Op::hypot) indices = examine_sum_of_squares(call(Op::square, node));
    if (op == Op::add) indices = examine_sum_of_squares(node);
    if (indices.empty() && (op == Op::add || op == Op::subtract)) indices = examine_parabola(node);
    return denominators_[node.get_id()] = indices;
  }

  // Completes the square of a denominator that is multiplied out.
  std::set<std::size_t> examine_parabola(Expr denominator) {
    const Expr argument = find_sole_argument(denominator);
    if (argument == denominator) return {};
    Graph graph;
    NodeSubstitution substitution(graph);
    substitution.add_replacement(argument, graph.make_input(0));
    const Expr parabola = substitution.apply(denominator);
    if (compute_polynomial_degree(parabola, 0) != 2) return {};
    const Expr slope = differentiate(parabola, 0);
    const Program program = compile(std::array{parabola, slope, differentiate(slope, 0)}, 1);
    ExtendedInterpreter interpreter(program);
    interpreter(std::array{0.0});
    const double curvature = to_double(interpreter.get_output(2));
    const double vertex = -to_double(interpreter.get_output(1)) / curvature;
    const double width = std::sqrt(2 * to_double(interpreter(std::array{vertex})) / curvature);
    if (!(width > 0 && width < kMaxRelativeWidth * measure_spread(argument - vertex))) return {};
    return {add_resonance({argument - vertex, width})};
  }

  // The squares with the largest spreads are offsets, and the rest is the squared width.
  std::set<std::size_t> examine_sum_of_squares(Expr sum) {
    std::vector<Addend> addends = list_addends(sum);
    std::vector<double> spreads;
    for (const Addend& addend : addends)
      spreads.push_back(is_varying_square(addend) && addend.coefficient > 0
                            ? std::sqrt(addend.coefficient) * measure_spread(addend.node.get_operand(0))
                            : 0);
    const double max_spread = spreads.empty() ? 0 : std::ranges::max(spreads);
    if (!(max_spread > 0)) return {};
    std::vector<Addend> offsets;
    Expr remainder = sum.get_graph().make_constant(0);
    for (std::size_t k = 0; k < addends.size(); ++k) {
      if (spreads[k] > kMaxRelativeWidth * max_spread) {
        offsets.push_back({addends[k].node.get_operand(0), std::sqrt(addends[k].coefficient)});
      } else {
        remainder = remainder + addends[k].coefficient * addends[k].node;
      }
    }
    // A running width is taken at the point that is nearest to the peak.
    const std::vector<double> distances = evaluate(call(Op::abs, offsets[0].node));
    const double width = std::sqrt(evaluate(remainder)[std::ranges::min_element(distances) - distances.begin()]);
    if (!(width < kMaxRelativeWidth * max_spread) || (offsets.size() == 1 && width == 0)) return {};
    std::set<std::size_t> indices;
    for (const auto& [offset, coefficient] : offsets)
      indices.insert(add_resonance({offset, offsets.size() == 1 ? width / coefficient : 0}));
    return indices;
  }

  const Matrix& points_;
  IntervalBounds bounds_;
  std::vector<Resonance> resonances_;
  std::map<NodeId, IndexSets> sets_;
  std::map<NodeId, std::set<std::size_t>> denominators_;
  std::size_t examined_count_ = 0;
};

}  // namespace

std::vector<ResonanceSet> find_resonances(std::span<const Expr> integrands, const Matrix& points,
                                          const std::vector<Interval>& box) {
  return ResonanceFinder(points, box).run(integrands);
}

}  // namespace orthant
