#include "analysis/interior_poles.hpp"

#include <algorithm>

#include "core/cancellation.hpp"
#include "primitives/cpu/host_function.hpp"
#include "primitives/point_sets.hpp"
#include "primitives/random.hpp"

namespace orthant {
namespace {

constexpr std::size_t kMaxPoleCount = 16;
constexpr int kPoleSampleCount = 256;
constexpr std::size_t kCrossingCount = 3;
constexpr u32 kPoleStream = 12;
// Distances from the pole, as fractions of the segment. At the last, the position is still accurate to 0.1%.
constexpr std::array kPoleDistances = {1e-8, 1e-10, 1e-12};
constexpr double kMinDivergentExponent = 0.998;

std::vector<double> interpolate(std::span<const double> a, std::span<const double> b, double t) {
  std::vector<double> point(a.size());
  for (std::size_t i = 0; i < a.size(); ++i) point[i] = std::lerp(a[i], b[i], t);
  return point;
}

// Returns the fraction of the way from `a`, where `g` is negative, to `b` at which its sign changes.
double bisect(ExtendedInterpreter& g, std::span<const double> a, std::span<const double> b) {
  double low = 0;
  double high = 1;
  for (int bit = 0; bit < 53; ++bit) {
    const double middle = (low + high) / 2;
    (g(interpolate(a, b, middle).data()).mantissa < 0 ? low : high) = middle;
  }
  return low;
}

// Returns whether `f` grows at least like 1/distance toward the fraction `t` of the segment, on either side.
bool diverges_at(ExtendedInterpreter& f, std::span<const double> a, std::span<const double> b, double t) {
  return std::ranges::any_of(std::array{-1.0, 1.0}, [&](double side) {
    std::array<double, kPoleDistances.size()> values{};
    std::ranges::transform(kPoleDistances, values.begin(), [&](double distance) {
      return to_double(f(interpolate(a, b, t + side * distance).data()));
    });
    // Differences remove a regular part of the integrand.
    const double exponent =
        std::log((values[2] - values[1]) / (values[1] - values[0])) / std::log(kPoleDistances[1] / kPoleDistances[2]);
    return std::abs(values[2]) > 2 * std::abs(values[0]) && exponent > kMinDivergentExponent && is_finite(exponent);
  });
}

}  // namespace

std::optional<Divergence> find_divergent_pole(const Domain& domain, const TransformParameters& transform_parameters) {
  if (domain.unresolved_poles.empty()) return std::nullopt;
  const int dimension = domain.get_dimension();
  VariableTransform transform = make_unit_cube_transform(domain, transform_parameters);
  Random random(1, kPoleStream);
  const Matrix points = draw_uniform_points(random, kPoleSampleCount, dimension);

  for (const NonSmoothLocus& pole :
       std::span(domain.unresolved_poles).first(std::min(domain.unresolved_poles.size(), kMaxPoleCount))) {
    check_cancellation();
    const Program g_program = compile(transform.substitute(pole.g), dimension);
    const Matrix g_values = HostFunction(g_program)(points);
    std::vector<std::size_t> negative;
    std::vector<std::size_t> positive;
    for (std::size_t k = 0; k < points.get_row_count(); ++k) {
      if (g_values[k][0] != 0 && is_finite(g_values[k][0])) (g_values[k][0] < 0 ? negative : positive).push_back(k);
    }
    if (negative.empty() || positive.empty()) continue;
    ExtendedInterpreter g(g_program);
    for (std::size_t output = 0; output < domain.integrands.size(); ++output) {
      const Program f_program = compile(transform.weighted_integrands[output], dimension);
      ExtendedInterpreter f(f_program);
      Matrix crossings;
      for (std::size_t k = 0; k < kCrossingCount && crossings.get_row_count() == k; ++k) {
        const std::span<const double> a = points[negative[k % negative.size()]];
        const std::span<const double> b = points[positive[k % positive.size()]];
        if (const double t = bisect(g, a, b); diverges_at(f, a, b, t)) crossings.append(interpolate(a, b, t));
      }
      if (crossings.get_row_count() < kCrossingCount) continue;
      const Matrix x = HostFunction(compile(transform.x, dimension))(crossings);
      return Divergence{{x[0].begin(), x[0].end()}, pole.cause, output};
    }
  }
  return std::nullopt;
}

}  // namespace orthant
