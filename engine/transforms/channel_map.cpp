#include "transforms/channel_map.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/structure/local_graph.hpp"
#include "expression/differentiate.hpp"
#include "primitives/point_sets.hpp"
#include "primitives/random.hpp"

namespace orthant {
namespace {

constexpr double kPlaceholderCoordinate = 0.37;  // For a later coordinate, whose terms cancel.
constexpr double kRootInset = 1e-7;              // Keeps the iterates away from singular derivatives at the limits.
constexpr double kMaxRootDistance = 30;          // On an unbounded axis.
constexpr double kMinRootProbability = 0.02;
// A channel keeps its resonance where its slope vanishes, since the grids of the other channels neglect that region.
constexpr double kSlopeFloorFraction = 0.3;
constexpr double kTinyDivisor = 1e-100;

Expr clamp_between(Expr value, double low, double high) { return call(Op::min, call(Op::max, value, low), high); }

// The offset near `position`, to second order.
struct Parabola {
  Expr position;
  Expr value;
  Expr slope;
  Expr curvature;

  [[nodiscard]] Parabola move_to(Expr new_position) const {
    const Expr step = new_position - position;
    if (curvature.equals_constant(0)) return {new_position, value + step * slope, slope, curvature};
    return {new_position, value + step * (slope + 0.5 * step * curvature), slope + step * curvature, curvature};
  }

  // Returns the step to the root whose slope has the sign of `direction`, or to the vertex if there is no root.
  [[nodiscard]] Expr find_step(double direction) const {
    Graph& graph = value.get_graph();
    if (curvature.equals_constant(0)) return -value / select(slope, slope, graph.make_constant(kTinyDivisor));
    const Expr root = call(Op::sqrt, call(Op::max, slope * slope - 2 * value * curvature, 0));
    const Expr is_stable = call(Op::less, 0, direction * slope * root);
    return select(is_stable, -2 * value, direction * root - slope) /
           select(is_stable, slope + direction * root, select(curvature, curvature, graph.make_constant(kTinyDivisor)));
  }
};

class LevelMapper {
 public:
  // `v` holds the coordinates that precede the level, and placeholders for the others.
  // The roots are where the offset equals `target`.
  LevelMapper(const ChannelLevel& level, Interval range, const std::vector<Expr>& v, Expr target)
      : level_(level), range_(range), v_(v), target_(target), graph_(v.front().get_graph()) {}

  // Returns the distance of the level's own entry of `v` from the nearest root, in widths.
  [[nodiscard]] Expr measure_root_distance() const {
    const auto measure = [&](double direction) {
      const Parabola root = iterate_to_root(direction);
      const Peak peak = make_peak(root);
      const Expr residual = call(Op::abs, root.value) / level_.resonance.width;
      return call(Op::abs, v_[level_.axis] - peak.center) / peak.width + residual;
    };
    return call(Op::min, measure(-1), measure(1));
  }

  // Returns the coordinate and its derivative with respect to `u`.
  std::pair<Expr, Expr> map(Expr u) {
    std::vector<Parabola> roots;
    if (level_.shape == ChannelLevel::Shape::kGeneral) {
      for (const double direction : {-1, 1}) roots.push_back(iterate_to_root(direction));
    } else {
      const Parabola parabola = interpolate();
      for (const double direction :
           level_.shape == ChannelLevel::Shape::kLinear ? std::vector{1.0} : std::vector{-1.0, 1.0})
        roots.push_back(parabola.move_to(clamp_to_range(parabola.position + parabola.find_step(direction))));
    }
    return level_.resonance.width == 0 ? map_to_cusp(roots.front().position, u) : map_to_peaks(roots, u);
  }

 private:
  // A Cauchy density, truncated to the range.
  struct Peak {
    Expr center;
    Expr width;
    Expr first_angle;
    Expr angle_range;
    Expr mass;
  };

  [[nodiscard]] Expr clamp_to_range(Expr position) const {
    return clamp_between(position, std::max(range_.low + kRootInset, -kMaxRootDistance),
                         std::min(range_.high - kRootInset, kMaxRootDistance));
  }

  [[nodiscard]] NodeSubstitution substitute_at(Expr position) const {
    NodeSubstitution substitution(graph_);
    for (int i = 0; i < std::ssize(v_); ++i)
      substitution.add_replacement(graph_.make_input(i), i == level_.axis ? position : v_[i]);
    return substitution;
  }

  [[nodiscard]] Parabola interpolate() const {
    const auto evaluate = [&](double position) {
      return substitute_at(graph_.make_constant(position)).apply(level_.resonance.offset);
    };
    const Expr left = evaluate(0.25);
    const Expr right = evaluate(0.75);
    const bool is_linear = level_.shape == ChannelLevel::Shape::kLinear;
    const Expr middle = is_linear ? 0.5 * (left + right) : evaluate(0.5);
    return {graph_.make_constant(0.5), middle, 2 * (right - left),
            is_linear ? graph_.make_constant(0) : 16 * (left + right - 2 * middle)};
  }

  [[nodiscard]] Parabola expand_at(Expr position) const {
    const Expr slope = differentiate(level_.resonance.offset, level_.axis);
    NodeSubstitution substitution = substitute_at(position);
    return {position, substitution.apply(level_.resonance.offset) - target_, substitution.apply(slope),
            substitution.apply(differentiate(slope, level_.axis))};
  }

  // Starts from the node with the shortest Newton step in `direction`, and converges cubically.
  [[nodiscard]] Parabola iterate_to_root(double direction) const {
    using Nodes = std::array<double, 4>;
    const Nodes nodes = range_.is_bounded() ? Nodes{0.125, 0.375, 0.625, 0.875}
                                            : (range_.low == 0 ? Nodes{0.15, 0.6, 1.6, 5} : Nodes{-3, -0.8, 0.8, 3});
    Parabola best;
    Expr min_distance;
    for (const double node : nodes) {
      const Parabola next = expand_at(graph_.make_constant(node));
      const Expr distance =
          call(Op::abs, next.value) / (call(Op::max, direction * next.slope, 0) + 1e-9 * level_.resonance.width);
      const auto choose = [&](Expr Parabola::* member) {
        return min_distance ? select(call(Op::less, distance, min_distance), next.*member, best.*member) : next.*member;
      };
      best = {choose(&Parabola::position), choose(&Parabola::value), choose(&Parabola::slope),
              choose(&Parabola::curvature)};
      min_distance = min_distance ? call(Op::min, min_distance, distance) : distance;
    }
    const double max_step = range_.is_bounded() ? 0.25 : 3;
    for (int iteration = 0;; ++iteration) {
      const Expr position =
          clamp_to_range(best.position + clamp_between(best.find_step(direction), -max_step, max_step));
      if (iteration == level_.iteration_count) return best.move_to(position);
      best = expand_at(position);
    }
  }

  // The width is the distance over which the offset changes by its own size, which also suits a double root.
  [[nodiscard]] Peak make_peak(const Parabola& root) const {
    const Expr squared_size = root.value * root.value + op::square(level_.resonance.width);
    const Expr size = call(Op::sqrt, squared_size);
    const Expr slope = call(Op::abs, root.slope);
    const Expr width =
        size / (1e-2 * size +
                (root.curvature.equals_constant(0)
                     ? slope
                     : 0.5 * (slope + call(Op::sqrt, slope * slope + 2 * call(Op::abs, root.curvature) * size))));
    const auto get_angle = [&](double limit) {
      return is_finite(limit) ? call(Op::atan, (limit - root.position) / width)
                              : graph_.make_constant(std::atan(limit));
    };
    const Expr angle_range = get_angle(range_.high) - get_angle(range_.low);
    // On an unbounded axis, the rest of the integrand is assumed to decay.
    const Expr decay =
        range_.is_bounded() ? graph_.make_constant(1) : call(Op::square, 1 + root.position * root.position);
    return {root.position, width, get_angle(range_.low), angle_range, angle_range * width / (squared_size * decay)};
  }

  [[nodiscard]] std::pair<Expr, Expr> map_to_peaks(const std::vector<Parabola>& roots, Expr u) const {
    const Peak first = make_peak(roots.front());
    const Peak second = make_peak(roots.back());
    const auto compute_density = [](const Peak& peak, Expr position) {
      return peak.width / ((call(Op::square, position - peak.center) + peak.width * peak.width) * peak.angle_range);
    };
    const auto draw = [&](Expr center, Expr width, Expr angle) {
      return clamp_between(center + width * call(Op::tan, angle), range_.low + kEpsilon, range_.high - kEpsilon);
    };
    if (roots.size() == 1) {
      const Expr position = draw(first.center, first.width, first.first_angle + u * first.angle_range);
      return {position, 1 / compute_density(first, position)};
    }
    const Expr probability =
        clamp_between(first.mass / (first.mass + second.mass), kMinRootProbability, 1 - kMinRootProbability);
    const Expr is_first = call(Op::less, u, probability);
    const auto choose = [&](Expr Peak::* member) { return select(is_first, first.*member, second.*member); };
    const Expr fraction = select(is_first, u, u - probability) / select(is_first, probability, 1 - probability);
    const Expr position = draw(choose(&Peak::center), choose(&Peak::width),
                               choose(&Peak::first_angle) + fraction * choose(&Peak::angle_range));
    return {position, 1 / (probability * compute_density(first, position) +
                           (1 - probability) * compute_density(second, position))};
  }

  // The density grows like the inverse square root of the distance from `center`.
  static std::pair<Expr, Expr> map_to_cusp(Expr center, Expr u) {
    const Expr fraction = call(Op::abs, u - center) / select(call(Op::less, u, center), center, 1 - center);
    return {center + (u - center) * fraction, 2 * fraction};
  }

  const ChannelLevel& level_;
  Interval range_;
  const std::vector<Expr>& v_;
  Expr target_;
  Graph& graph_;
};

// Returns the coordinate of an axis without a level, and its derivative with respect to `u`.
std::pair<Expr, Expr> map_free_axis(Interval range, Expr u) {
  if (range.is_bounded()) return {u, u.get_graph().make_constant(1)};
  const Expr inverse = 1 / (range.low == 0 ? 1 - u : u * (1 - u));
  return range.low == 0 ? std::pair(u * inverse, inverse * inverse)
                        : std::pair(0.75 * (u - 0.5) * inverse, 0.75 * (0.5 - u * (1 - u)) * inverse * inverse);
}

}  // namespace

ChannelMap make_channel_map(const ChannelPlan& plan, std::span<const Interval> ranges, Graph& graph) {
  ChannelMap map{std::vector(ranges.size(), graph.make_constant(kPlaceholderCoordinate)), graph.make_constant(1)};
  const auto set_axis = [&](int axis, std::pair<Expr, Expr> mapped) {
    map.v[axis] = mapped.first;
    map.jacobian = map.jacobian * mapped.second;
  };
  for (int axis = 0; axis < std::ssize(ranges); ++axis) {
    if (std::ranges::count(plan, axis, &ChannelLevel::axis) == 0)
      set_axis(axis, map_free_axis(ranges[axis], graph.make_input(axis)));
  }
  for (const ChannelLevel& level : plan)
    set_axis(level.axis,
             LevelMapper(level, ranges[level.axis], map.v, graph.make_constant(0)).map(graph.make_input(level.axis)));
  return map;
}

double measure_missed_root_fraction(const ChannelLevel& level, std::span<const Interval> ranges) {
  constexpr int kPointCount = 1024;
  constexpr double kMaxRootDistanceInWidths = 3;
  constexpr u32 kRootTestStream = 44;
  Graph graph;
  ChannelLevel copy = level;
  copy.resonance.offset = NodeSubstitution(graph).apply(level.resonance.offset);
  std::vector<Expr> v;
  for (const Interval range : ranges) {
    const Expr u = graph.make_input(static_cast<int>(v.size()));
    v.push_back(map_free_axis(range, range.is_bounded() ? u : (range.low == 0 ? 0.8 * u : 0.1 + 0.8 * u)).first);
  }
  NodeSubstitution substitution(graph);
  for (int i = 0; i < std::ssize(v); ++i) substitution.add_replacement(graph.make_input(i), v[i]);
  const Expr distance =
      LevelMapper(copy, ranges[level.axis], v, substitution.apply(copy.resonance.offset)).measure_root_distance();
  Random random(0, kRootTestStream);
  const Matrix points = draw_uniform_points(random, kPointCount, ranges.size());
  const Matrix distances = HostFunction(compile(distance, static_cast<int>(ranges.size())))(points);
  double fraction = 0;
  for (int row = 0; row < kPointCount; ++row)
    fraction += distances[row][0] < kMaxRootDistanceInWidths ? 0 : 1.0 / kPointCount;
  return fraction;
}

Expr make_relative_density(const ChannelPlan& plan, std::span<const Interval> ranges, Graph& graph) {
  Expr density = graph.make_constant(1);
  for (const ChannelLevel& level : plan) {
    const auto [offset, width, is_gaussian] = level.resonance;
    const Expr slope = call(Op::abs, compute_gradient(offset, static_cast<int>(ranges.size()))[level.axis]) +
                       kSlopeFloorFraction * level.typical_slope;
    density = density * (width == 0 ? 0.4 * call(Op::sqrt, slope / (call(Op::abs, offset) + kTinyDivisor))
                                    : slope * ((width / M_PI) / (offset * offset + width * width)));
    if (!ranges[level.axis].is_bounded()) density = density * (3 + 3 * call(Op::square, graph.make_input(level.axis)));
  }
  return density;
}

}  // namespace orthant
