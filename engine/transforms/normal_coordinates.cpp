#include "transforms/normal_coordinates.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "analysis/exponential_form.hpp"
#include "analysis/location_scale.hpp"
#include "analysis/structure/local_graph.hpp"
#include "analysis/structure/normal_weight.hpp"
#include "core/cancellation.hpp"
#include "expression/differentiate.hpp"
#include "expression/predicates.hpp"
#include "transforms/mode_samples.hpp"

namespace orthant {
namespace {

// The logistic function of kProbitSlope * z + kProbitCubic * z^3 is close to the normal distribution function.
constexpr double kProbitSlope = 1.5976;
constexpr double kProbitCubic = 0.070566;
constexpr double kHeavyTailStretch = 1.3;
constexpr double kHalfLineLogScale = 2;
constexpr double kMaxLogOffset = 200;
constexpr double kMinRelativeScale = 1e-14;
constexpr int kMaxParentCount = 6;
// A variable with more normal factors in other variables is a parent or a regression coefficient.
constexpr std::size_t kMaxConditionalTermCount = 4;
constexpr std::size_t kPrecisionProbeCount = 8;

// The terms of the log density that are concave parabolas in one variable.
struct QuadraticTerm {
  Expr slope_at_zero;
  Expr precision;
};

Expr make_logit(Expr z) { return z * (kProbitSlope + kProbitCubic * call(Op::square, z)); }
Expr make_logit_slope(Expr z) { return kProbitSlope + 3 * kProbitCubic * call(Op::square, z); }

Expr invert_logit(Expr logit) {
  const double root_scale = 2 * std::sqrt(kProbitSlope / (3 * kProbitCubic));
  return root_scale * call(Op::sinh, call(Op::asinh, logit * (3 / (kProbitSlope * root_scale))) / 3);
}

struct AxisMap {
  Expr x;             // A function of z and of the variables that the axis depends on.
  Expr log_jacobian;  // Likewise.
  Expr z;             // A function of the variables.
  Expr is_resolved;
};

// Makes the distance from `origin` about exponential with the mean |scale|.
AxisMap make_exponential_map(Expr x, Expr origin, double scale, Expr z) {
  const Expr logit = make_logit(z);
  const Expr remainder = call(Op::log1p, call(Op::exp, -call(Op::abs, logit)));
  const Expr mapped = origin + scale * (call(Op::max, logit, 0) + remainder);
  const Expr distance = (x - origin) / scale;
  return {mapped, call(Op::min, logit, 0) - remainder + call(Op::log, std::abs(scale) * make_logit_slope(z)),
          invert_logit(distance + call(Op::log, -call(Op::expm1, -distance))),
          call(Op::less, -kMaxLogOffset, logit) * (1 - call(Op::equal, mapped, origin))};
}

class NormalCoordinateBuilder {
 public:
  NormalCoordinateBuilder(FactorizationContext& formulas, const Matrix& typical_points)
      : formulas_(formulas),
        graph_(formulas.get_graph()),
        points_(typical_points),
        dimension_(formulas.get_model_dimension()),
        terms_(dimension_),
        location_scales_(dimension_),
        slopes_(dimension_),
        parents_(dimension_) {
    for (int i = 0; i < dimension_; ++i)
      parents_[i] = formulas.get_lower_limit(i).get_variables() | formulas.get_upper_limit(i).get_variables();
  }

  void find_terms(Expr log_density, Centering centering) {
    std::vector<std::vector<Expr>> candidates(dimension_);
    for (const Expr term : formulas_.split_sum(log_density)) {
      if (count_variables(term) > (centering == Centering::kCentered ? 1 : kMaxParentCount + 1)) continue;
      check_cancellation();
      for (const int i : term.get_variables().to_vector()) {
        const int degree = formulas_.has_uniform_limits(i) ? compute_polynomial_degree(term, i) : 0;
        if (degree == 2) candidates[i].push_back(term);
        if (degree == 1 && count_variables(term) == 1) slopes_[i] += differentiate(term, i).get_value();
      }
    }
    const auto count_conditional_terms = [&](int i) -> std::size_t {
      return std::ranges::count_if(candidates[i], [](Expr term) { return count_variables(term) > 1; });
    };
    // Leaves of the hierarchy choose first, and among equals the later variables.
    std::vector<int> order(dimension_);
    std::iota(order.rbegin(), order.rend(), 0);
    std::ranges::stable_sort(order, {}, [&](int i) { return std::max<std::size_t>(count_conditional_terms(i), 2); });
    for (const int i : order) {
      const bool allows_parents = count_conditional_terms(i) <= kMaxConditionalTermCount;
      for (const Expr term : candidates[i]) {
        if (count_variables(term) == 1 || (allows_parents && !creates_cycle(term, i))) try_add_term(term, i);
      }
    }
  }

  void add_location_scales(Expr density) {
    const std::vector<std::optional<LocationScale>> found = find_location_scales(formulas_, density);
    const auto count_parents = [&](int i) {
      return found[i] ? count_variables(found[i]->location + found[i]->scale) : 0;
    };
    std::vector<int> use_counts(dimension_);  // A variable that many others depend on is a parent.
    for (int i = 0; i < dimension_; ++i) {
      for (const int parent : found[i] ? found[i]->location.get_variables().to_vector() : std::vector<int>())
        ++use_counts[parent];
    }
    for (int i = dimension_ - 1; i >= 0; --i) {
      const Interval range = formulas_.get_range(i);
      if (count_parents(i) == 0 || parents_[i].size() > 1 || use_counts[i] > 2 || is_finite(range.low) ||
          is_finite(range.high) || creates_cycle(found[i]->location + found[i]->scale, i))
        continue;
      location_scales_[i] = found[i];
      parents_[i] = VariableSet(i) | found[i]->location.get_variables() | found[i]->scale.get_variables();
    }
  }

  NormalCoordinates build() {
    NormalCoordinates result{std::vector<Expr>(dimension_), std::vector<Expr>(dimension_), graph_.make_constant(0),
                             graph_.make_constant(1)};
    // The maps are built with z_i as input dimension_ + i, and substituted in the order of their dependencies.
    NodeSubstitution substitution(graph_);
    for (int mapped_count = 0; mapped_count < dimension_;) {
      for (int i = 0; i < dimension_; ++i) {
        const auto is_pending = [&](int parent) { return parent != i && !result.x[parent]; };
        if (result.x[i] || std::ranges::any_of(parents_[i].to_vector(), is_pending)) continue;
        const Expr z = graph_.make_input(dimension_ + i);
        const Expr lower = formulas_.get_lower_limit(i);
        const Expr upper = formulas_.get_upper_limit(i);
        const std::optional<AxisMap> standardized = make_standardized_map(i, z);
        const AxisMap map = standardized ? *standardized : make_range_map(i, z);
        substitution.add_replacement(z, graph_.make_input(i));
        result.x[i] = substitution.apply(map.x);
        result.z[i] = map.z;
        result.log_jacobian = result.log_jacobian + substitution.apply(map.log_jacobian);
        result.sign = result.sign * substitution.apply(call(Op::sign, upper - lower) * map.is_resolved);
        substitution.add_replacement(graph_.make_input(i), result.x[i]);
        ++mapped_count;
        if (!standardized) continue;
        result.non_centered_count += parents_[i].size() > 1 ? 1 : 0;
        const Interval range = formulas_.get_range(i);
        for (const Expr margin : {is_finite(range.low) ? result.x[i] - range.low : Expr{},
                                  is_finite(range.high) ? range.high - result.x[i] : Expr{}}) {
          if (margin) result.margin = result.margin ? call(Op::min, result.margin, margin) : margin;
        }
      }
    }
    return result;
  }

 private:
  [[nodiscard]] bool creates_cycle(Expr term, int variable) const {
    std::vector<int> pending = term.get_variables().to_vector();
    std::erase(pending, variable);
    for (std::vector<bool> is_visited(dimension_); !pending.empty();) {
      const int next = pending.back();
      pending.pop_back();
      if (next == variable) return true;
      if (is_visited[next]) continue;
      is_visited[next] = true;
      std::ranges::copy(parents_[next].to_vector(), std::back_inserter(pending));
    }
    return false;
  }

  // Any positive scale gives a valid transform, so samples suffice to check the concavity.
  void try_add_term(Expr term, int variable) {
    const Expr slope = differentiate(term, variable);
    NodeSubstitution at_zero(graph_);
    at_zero.add_replacement(graph_.make_input(variable), graph_.make_constant(0));
    const Expr precision = at_zero.apply(-differentiate(slope, variable));
    const Program program = compile(precision, dimension_);
    ExtendedInterpreter evaluate(program);
    for (std::size_t row = 0; row < std::min(kPrecisionProbeCount, points_.get_row_count()); ++row) {
      if (!(evaluate(points_[row]).mantissa > 0)) return;
    }
    terms_[variable].push_back({at_zero.apply(slope), precision});
    parents_[variable] = parents_[variable] | term.get_variables();
  }

  std::optional<AxisMap> make_standardized_map(int variable, Expr z) {
    if (location_scales_[variable]) {
      const auto [location, scale] = *location_scales_[variable];
      const Expr argument = kHeavyTailStretch * z;
      return AxisMap{location + scale * call(Op::sinh, argument),
                     call(Op::log, kHeavyTailStretch * scale) + call(Op::log, call(Op::cosh, argument)),
                     call(Op::asinh, (graph_.make_input(variable) - location) / scale) / kHeavyTailStretch,
                     call(Op::less, kMinRelativeScale * call(Op::abs, location), scale) *
                         call(Op::less, call(Op::abs, z), kMaxLogOffset)};
    }
    if (terms_[variable].empty()) return std::nullopt;
    Expr slope = graph_.make_constant(0);
    Expr precision = slope;
    for (const QuadraticTerm& term : terms_[variable]) {
      slope = slope + term.slope_at_zero;
      precision = precision + term.precision;
    }
    const Expr scale = 1 / call(Op::sqrt, call(Op::abs, precision));
    const Expr mean = slope / precision;
    // A limit that cuts off much of the normal distribution needs the map of the range.
    const Interval range = formulas_.get_range(variable);
    if (mean.is_uniform() && scale.is_uniform() &&
        !(std::min(mean.get_value() - range.low, range.high - mean.get_value()) > 3 * scale.get_value()))
      return std::nullopt;
    return AxisMap{mean + scale * z, call(Op::log, scale), (graph_.make_input(variable) - mean) / scale,
                   call(Op::less, kMinRelativeScale * call(Op::abs, mean), scale)};
  }

  AxisMap make_range_map(int variable, Expr z) {
    const Expr x = graph_.make_input(variable);
    const Expr a = formulas_.get_lower_limit(variable);
    const Expr b = formulas_.get_upper_limit(variable);
    if (is_infinite_constant(a) && is_infinite_constant(b)) {
      const double center = find_median_offset(points_, variable, graph_.make_constant(0), false);
      const double scale = 1.5 * find_median_offset(points_, variable, graph_.make_constant(center), true);
      return {center + scale * call(Op::sinh, z), std::log(scale) + call(Op::log, call(Op::cosh, z)),
              call(Op::asinh, (x - center) / scale), call(Op::less, call(Op::abs, z), kMaxLogOffset)};
    }
    if (is_infinite_constant(a) || is_infinite_constant(b)) {
      const Expr origin = is_infinite_constant(a) ? b : a;
      const double direction = (is_infinite_constant(a) ? a : b).get_value() > 0 ? 1 : -1;
      if (const double rate = -direction * slopes_[variable]; rate > 0)
        return make_exponential_map(x, origin, direction / rate, z);
      const double log_scale = std::log(find_median_offset(points_, variable, origin, true));
      const Expr log_offset = log_scale + kHalfLineLogScale * z;
      const Expr mapped = origin + direction * call(Op::exp, log_offset);
      return {mapped, log_offset + std::log(kHalfLineLogScale),
              (call(Op::log, call(Op::abs, x - origin)) - log_scale) / kHalfLineLogScale,
              select(call(Op::less, call(Op::abs, kHalfLineLogScale * z), kMaxLogOffset),
                     1 - call(Op::equal, mapped, origin), graph_.make_constant(0))};
    }
    const Expr abs_logit = call(Op::abs, make_logit(z));
    const Expr odds = call(Op::exp, -abs_logit);
    const Expr inverse_sum = 1 / (1 + odds);
    const Expr offset = (b - a) * (odds * inverse_sum);
    const Expr jacobian = call(Op::abs, b - a) * (inverse_sum * inverse_sum) * make_logit_slope(z);
    const Expr logit = call(Op::log, (x - a) / (b - x));
    const Expr mapped = select(call(Op::less, z, 0), a + offset, b - offset);
    return {mapped, call(Op::log, jacobian) - abs_logit, invert_logit(logit),
            call(Op::less, abs_logit, kMaxLogOffset) *
                call(Op::less, 0, call(Op::min, call(Op::abs, mapped - a), call(Op::abs, b - mapped)))};
  }

  FactorizationContext& formulas_;
  Graph& graph_;
  const Matrix& points_;
  int dimension_;
  std::vector<std::vector<QuadraticTerm>> terms_;
  std::vector<std::optional<LocationScale>> location_scales_;
  std::vector<double> slopes_;        // Of the terms that are linear in one variable.
  std::vector<VariableSet> parents_;  // The variables that each one's map depends on. It may include itself.
};

}  // namespace

NormalCoordinates make_normal_coordinates(FactorizationContext& formulas, Expr density, const Matrix& typical_points,
                                          Centering centering) {
  NormalCoordinateBuilder builder(formulas, typical_points);
  builder.find_terms(ExponentialFormBuilder().convert(density).exponent, centering);
  if (centering == Centering::kNonCentered) builder.add_location_scales(density);
  return builder.build();
}

}  // namespace orthant
