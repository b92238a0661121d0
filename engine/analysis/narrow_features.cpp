#include "analysis/narrow_features.hpp"

#include <algorithm>
#include <numeric>

#include "analysis/domain.hpp"
#include "analysis/domain_bounds.hpp"
#include "analysis/domain_verification.hpp"
#include "analysis/reparametrization.hpp"
#include "analysis/roots.hpp"
#include "core/cancellation.hpp"

namespace orthant {
namespace {

constexpr double kMaxLayerFraction = 1.0 / 8;  // Of the range of the base.
// A sigmoid saturates slowly, so that a window between two can be narrow although their layers are not.
constexpr double kMaxSigmoidLayerFraction = 1.0 / 2;
constexpr double kMaxGapFraction = 1.0 / 32;  // Closer layers can form a window, so they are tested together.
constexpr std::size_t kMaxCauseCount = 64;
constexpr int kBasePointCount = 6;
constexpr int kProfileIntervalCount = 16;
constexpr double kMaxFlankLogRatio = 0.7;
constexpr double kLogPrecision = 37;  // exp(-37) is lost beside 1.
constexpr int kMaxTailStepCount = 2;
constexpr double kTailRatio = 30;
constexpr double kCoreFraction = 1.0 / 16;
constexpr u32 kFeatureStream = 13;

// An operation that is constant or negligible where |argument| exceeds `size`.
struct Saturation {
  Expr argument;
  double size = 0;               // It is 0 for other operations.
  bool has_power_tails = false;  // It approaches its limit only like a power.
};

Saturation find_saturation(Expr node, IntervalBounds& bounds) {
  const auto as_denominator = [&](Expr denominator) {
    return Saturation{denominator, kTailRatio * kTailRatio * std::max(bounds(denominator).low, 0.0), true};
  };
  switch (node.is_uniform() ? Op::constant : node.get_op()) {
    case Op::erf:
    case Op::erfc: return {node.get_operand(0), 6};
    case Op::tanh: return {node.get_operand(0), kLogPrecision / 2};
    case Op::exp:
    case Op::expm1:
    case Op::cosh: return {node.get_operand(0), kLogPrecision};
    case Op::atan: return {node.get_operand(0), kTailRatio, true};
    case Op::divide: return node.get_operand(1).is_uniform() ? Saturation{} : as_denominator(node.get_operand(1));
    case Op::pow:
      if (node.get_operand(0).is_uniform())
        return {node.get_operand(1), kLogPrecision / std::abs(std::log(node.get_operand(0).get_value()))};
      return bounds(node.get_operand(1)).high < 0 ? as_denominator(node.get_operand(0)) : Saturation{};
    default: return {};
  }
}

// Returns whether `cause` has a peak at one value of one variable, as a factor of a mode does.
bool is_axis_peak(Expr cause, IntervalBounds& bounds) {
  const Op op = cause.get_op();
  const Expr argument = find_saturation(cause, bounds).argument;
  return argument.get_variables().size() == 1 &&
         (op == Op::cosh ||
          ((op == Op::exp || op == Op::pow || op == Op::divide) && !bounds(argument).straddles_zero()));
}

// Returns a box in which an unbounded axis keeps only the part that the default transform samples densely.
std::vector<Interval> make_typical_box(Graph& graph, int dimension, IntervalBounds& bounds) {
  std::vector<Interval> box;
  for (int i = 0; i < dimension; ++i) {
    const Interval range = bounds(graph.make_input(i));
    const double low = is_finite(range.low) ? range.low : (is_finite(range.high) ? range.high - 2 : -1);
    box.push_back({low, is_finite(range.high) ? range.high : low + 2});
  }
  return box;
}

enum class LayerKind { kThin, kWideSigmoid };

double get_max_fraction(LayerKind kind) {
  return kind == LayerKind::kThin ? kMaxLayerFraction : kMaxSigmoidLayerFraction;
}

std::vector<Expr> find_steep_causes(const Model& model, LayerKind kind, IntervalBounds& bounds,
                                    IntervalBounds& typical_bounds) {
  std::vector<Expr> causes;
  std::set<int> peak_axes;
  for (const Expr node : find_reachable(model.integrands)) {
    const Saturation saturation = find_saturation(node, bounds);
    if (!(saturation.size > 0)) continue;
    const Interval argument = typical_bounds(saturation.argument);
    if (std::max(-argument.low, argument.high) * get_max_fraction(kind) < saturation.size) continue;
    if (kind == LayerKind::kWideSigmoid && (saturation.has_power_tails || !argument.straddles_zero())) continue;
    causes.push_back(node);
    if (is_axis_peak(node, bounds)) peak_axes.insert(saturation.argument.get_last_input());
  }
  // Peaks on several axes are usually the factors of a mode.
  if (peak_axes.size() > 1) std::erase_if(causes, [&](Expr cause) { return is_axis_peak(cause, bounds); });
  causes.resize(std::min(causes.size(), kMaxCauseCount));
  return causes;
}

// Returns how many times a layer must widen by kTailRatio until samples see the tails beyond it.
int count_tail_steps(double fraction) {
  return std::clamp(static_cast<int>(std::log(kMaxLayerFraction / fraction) / std::log(kTailRatio)), 0,
                    kMaxTailStepCount);
}

// Adds the intervals of the base in which `cause` is not saturated.
void add_layers(Expr cause, LayerKind kind, IntervalBounds& bounds, IntervalBounds& typical_bounds,
                std::vector<NarrowFeature>& layers) {
  const Saturation saturation = find_saturation(cause, bounds);
  const Expr base = find_sole_argument(saturation.argument);
  const Expr excess = call(Op::abs, saturation.argument) - saturation.size;
  std::optional<std::vector<double>> ends = isolate_roots(excess, base, bounds(base));
  if (!ends) return;
  // A layer at the limit of a function of several variables is a neighbourhood of a point or an edge.
  if (base.get_op() == Op::input) {
    ends->insert(ends->begin(), bounds(base).low);
    ends->push_back(bounds(base).high);
  }
  const Program program = compile(std::span(&excess, 1), std::span(&base, 1));
  ExtendedInterpreter evaluate_excess(program);
  for (std::size_t k = 1; k < ends->size(); ++k) {
    const double low = (*ends)[k - 1];
    const double high = (*ends)[k];
    const double middle = std::midpoint(low, high);
    const Interval range = make_hull(typical_bounds(base), {low, high});
    const double fraction = (high - low) / (range.high - range.low);
    if (fraction > 0 && fraction < get_max_fraction(kind) &&
        (kind == LayerKind::kThin || fraction >= kMaxLayerFraction) && evaluate_excess(&middle).mantissa < 0)
      layers.push_back({base, low, high, cause, saturation.has_power_tails ? count_tail_steps(fraction) : 0});
  }
}

bool has_equal_signs_at_edges(Expr argument, const NarrowFeature& layer) {
  const Program program = compile(std::span(&argument, 1), std::span(&layer.base, 1));
  ExtendedInterpreter evaluate(program);
  return evaluate(&layer.low).mantissa * evaluate(&layer.high).mantissa > 0;
}

// Returns whether an integrand, as a function of the base of `layers` alone, has an extremum within them, on a
// background that is not negligible. If `varies_causes_only`, other uses of the base keep their values.
bool has_extremum_on_background(const Model& model, std::span<const NarrowFeature> layers, const Matrix& points,
                                bool varies_causes_only) {
  const int dimension = model.get_dimension();
  std::vector<Expr> outputs = model.integrands;
  const std::map<NodeId, Expr> free_base = {{layers[0].base.get_id(), model.graph->make_input(dimension)}};
  std::map<NodeId, Expr> free_causes;
  for (const NarrowFeature& layer : layers)
    replace_nodes({&(free_causes[layer.cause.get_id()] = layer.cause), 1}, free_base);
  replace_nodes(outputs, varies_causes_only ? free_causes : free_base);
  const Program program = compile(outputs, dimension + 1);
  ExtendedInterpreter interpreter(program);
  const double inset = 1e-9 * (layers[0].high - layers[0].low);
  const double first = layers[0].low + inset;
  const double last = std::ranges::max(layers, {}, &NarrowFeature::high).high - inset;
  // A background, unlike a tail, is about as high at the edges as beyond them.
  const double reach = (last - first) * std::pow(kTailRatio, layers[0].tail_step_count) / 2;
  std::vector base_values = {first, last, last + reach, last + 3 * reach, first - reach, first - 3 * reach};
  for (const NarrowFeature& layer : layers) {
    for (int k = 1; k < kProfileIntervalCount; ++k)
      base_values.push_back(std::lerp(layer.low, layer.high, 1.0 * k / kProfileIntervalCount));
  }
  for (std::size_t row = 0; row < points.get_row_count(); ++row) {
    check_cancellation();
    std::vector<double> point(points[row].begin(), points[row].end());
    point.emplace_back();
    std::vector<std::vector<double>> profiles(outputs.size());
    for (const double value : base_values) {
      point.back() = value;
      interpreter(point.data());
      for (std::size_t k = 0; k < outputs.size(); ++k) profiles[k].push_back(log_abs(interpreter.get_output(k)));
    }
    for (const std::vector<double>& logs : profiles) {
      const auto [low, high] = std::minmax(logs[0], logs[1]);
      const auto [min, max] = std::ranges::minmax(std::span(logs).subspan(6));
      const bool has_background =
          std::abs(logs[2] - logs[3]) < kMaxFlankLogRatio || std::abs(logs[4] - logs[5]) < kMaxFlankLogRatio;
      const double slack = 1e-12 + 1e-3 * std::min(high - low, 1.0);
      if (has_background && (max > high + slack || min < low - slack)) return true;
    }
  }
  return false;
}

std::vector<NarrowFeature> find_features(const Model& model, LayerKind kind, IntervalBounds& bounds) {
  IntervalBounds typical_bounds(make_typical_box(*model.graph, model.get_dimension(), bounds));
  std::vector<NarrowFeature> layers;
  for (const Expr cause : find_steep_causes(model, kind, bounds, typical_bounds))
    add_layers(cause, kind, bounds, typical_bounds, layers);
  if (layers.empty()) return {};
  std::ranges::sort(layers, {}, [](const NarrowFeature& layer) { return std::pair(layer.base.get_id(), layer.low); });
  const Matrix points = sample_domain_points(model, kBasePointCount, kFeatureStream);
  std::vector<NarrowFeature> features;
  for (auto first = layers.begin(), last = first; first != layers.end(); first = last) {
    const Interval range = make_hull(typical_bounds(first->base), {first->low, first->high});
    for (double high = first->high; last != layers.end() && last->base == first->base &&
                                    last->low < high + kMaxGapFraction * (range.high - range.low);
         ++last)
      high = std::max(high, last->high);
    const std::span cluster(first, last);
    const bool is_hidden = (kind == LayerKind::kThin && has_extremum_on_background(model, cluster, points, false)) ||
                           has_extremum_on_background(model, cluster, points, true);
    if (kind == LayerKind::kWideSigmoid && !is_hidden) continue;
    for (NarrowFeature& layer : cluster) {
      const Op op = layer.cause.get_op();
      const Saturation saturation = find_saturation(layer.cause, bounds);
      layer.is_ridge = !is_hidden && layer.base.get_op() != Op::input && (op == Op::exp || op == Op::pow) &&
                       !saturation.has_power_tails && has_equal_signs_at_edges(saturation.argument, layer);
      if (!is_hidden && !layer.is_ridge && op != Op::tanh && op != Op::erf && op != Op::erfc) continue;
      layer.is_hidden = is_hidden;
      if (features.empty() || features.back().base != layer.base || features.back().high < layer.low) {
        features.push_back(layer);
      } else {
        features.back().high = std::max(features.back().high, layer.high);
        features.back().tail_step_count = std::max(features.back().tail_step_count, layer.tail_step_count);
      }
    }
  }
  return features;
}

}  // namespace

std::vector<double> NarrowFeature::list_edges() const {
  std::vector edges = {low, high};
  for (int step = 1; step <= tail_step_count; ++step) {
    for (const double side : {-0.5, 0.5})
      edges.push_back(std::midpoint(low, high) + side * (high - low) * std::pow(kTailRatio, step));
  }
  return edges;
}

Expr NarrowFeature::make_core_locus() const {
  const auto make_parameter = [this](double value) { return base.get_graph().make_parameter(value); };
  return kCoreFraction * kCoreFraction -
         call(Op::square, (base - make_parameter(std::midpoint(low, high))) * make_parameter(2 / (high - low)));
}

bool has_saturating_layer(const Domain& domain) {
  IntervalBounds bounds(bound_domain(domain));
  IntervalBounds typical_bounds(make_typical_box(domain.get_graph(), domain.get_dimension(), bounds));
  return std::ranges::any_of(find_reachable(domain.integrands), [&](Expr node) {
    const Saturation saturation = find_saturation(node, bounds);
    if (!(saturation.size > 0) || saturation.has_power_tails || saturation.argument.get_variables().size() < 2)
      return false;
    const Interval argument = typical_bounds(saturation.argument);
    return std::max(-argument.low, argument.high) > saturation.size;
  });
}

std::vector<NarrowFeature> find_narrow_features(const Model& model, IntervalBounds& bounds) {
  std::vector<NarrowFeature> features = find_features(model, LayerKind::kThin, bounds);
  std::ranges::move(find_features(model, LayerKind::kWideSigmoid, bounds), std::back_inserter(features));
  return features;
}

}  // namespace orthant
