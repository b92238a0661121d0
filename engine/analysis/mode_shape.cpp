#include "analysis/mode_shape.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/linear.hpp"

namespace orthant {
namespace {

constexpr int kMaxCorrelatedDimension = 64;
constexpr double kMinCorrelation = 0.04;
constexpr double kHalfLogTwoPi = 0.9189385332046727;

// Brackets the distance, along one side of one axis, at which the log density has dropped by 1/2. For a Gaussian, this
// is one standard deviation.
struct Bracket {
  double lower = 0;
  double upper = infinity();
  double trial;
  double growth_factor = 4;
  bool hits_support_boundary = false;
  bool has_higher_density = false;
  bool is_done = false;

  void update(double log_drop) {
    has_higher_density = has_higher_density || log_drop < -1;
    if (log_drop > 0.2 && log_drop < 1.2) {
      trial *= std::sqrt(0.5 / log_drop);
      hits_support_boundary = false;
      is_done = true;
      return;
    }
    (log_drop < 0.5 ? lower : upper) = trial;
    if (log_drop >= 0.5) hits_support_boundary = !is_finite(log_drop);
    const double guess = log_drop > 1e-9 ? trial * std::sqrt(0.5 / log_drop) : 0;
    const bool is_bracketed = lower > 0 && is_finite(upper);
    growth_factor = std::min(1.5 * growth_factor, 1e6);
    if (is_bracketed) {
      trial = std::sqrt(lower) * std::sqrt(upper);
    } else if (guess > lower && guess < upper) {
      trial =
          log_drop < 0.5 ? std::max(guess, 0.25 * growth_factor * trial) : std::min(guess, 4 * trial / growth_factor);
    } else {
      trial *= log_drop < 0.5 ? growth_factor : 1 / growth_factor;
    }
    is_done = upper < 1.2 * lower || trial > 1e150 || trial < 1e-150;
  }
};

// Returns two brackets for each axis: the negative direction, then the positive one.
std::vector<Bracket> find_half_widths(const Objective& objective, const LocalMaximum& maximum) {
  std::vector<Bracket> brackets(2 * maximum.position.size(), {.trial = 0.5});
  for (int round = 0; round < 64 && !std::ranges::all_of(brackets, &Bracket::is_done); ++round) {
    Matrix points;
    for (std::size_t k = 0; k < brackets.size(); ++k) {
      Bracket& bracket = brackets[k];
      bracket.is_done = bracket.is_done || bracket.trial < 4 * kEpsilon * std::abs(maximum.position[k / 2]);
      if (!bracket.is_done) points.append(maximum.position)[k / 2] += k % 2 == 0 ? -bracket.trial : bracket.trial;
    }
    const std::vector<double> log_densities = objective.evaluate_log_density(points);
    auto next_value = log_densities.begin();
    for (Bracket& bracket : brackets) {
      if (!bracket.is_done) bracket.update(maximum.log_density - *next_value++);
    }
  }
  return brackets;
}

// Returns the precision matrix in units of `widths`, as the negated second differences of the log density.
std::vector<double> estimate_precision_matrix(const Objective& objective, const LocalMaximum& maximum,
                                              const std::vector<double>& widths) {
  const int d = objective.get_dimension();
  Matrix points;
  for (int i = 0; i < d; ++i) {
    for (int j = 0; j <= i; ++j) {
      for (const auto& [a, b] : {std::pair{1, 1}, {-1, -1}, {1, -1}, {-1, 1}}) {
        const std::span<double> point = points.append(maximum.position);
        point[i] += 0.5 * a * widths[i];
        point[j] += 0.5 * b * widths[j];
      }
    }
  }
  const std::vector<double> log_densities = objective.evaluate_log_density(points);
  std::vector<double> matrix(widths.size() * widths.size());
  const double* h = log_densities.data();
  for (int i = 0; i < d; ++i) {
    for (int j = 0; j <= i; ++j, h += 4) {
      const double entry = h[2] + h[3] - h[0] - h[1];
      const bool is_usable =
          is_finite(entry) && (i == j ? entry > 0.2 && entry < 5 : std::abs(entry) > kMinCorrelation);
      matrix[i * d + j] = matrix[j * d + i] = is_usable ? entry : static_cast<double>(i == j);
    }
  }
  return matrix;
}

// Returns the Cholesky factor of the inverse of `matrix`. The off-diagonal entries are shrunk until the factorization
// succeeds.
std::vector<double> compute_covariance_factor(std::vector<double> matrix, int d) {
  // With the axes reversed, P = R R^T gives P^-1 = L L^T for L = the reversed transpose of R^-1.
  std::ranges::reverse(matrix);
  std::optional<std::vector<double>> precision_factor;
  for (const double shrinkage : {1 - 1e-12, 0.999, 0.98, 0.9, 0.7, 0.5, 0.0}) {
    for (int k = 0; k < d * d; ++k) matrix[k] *= k % (d + 1) == 0 ? 1 : shrinkage;
    if ((precision_factor = compute_cholesky(matrix, d))) break;
  }
  std::vector<double> factor(matrix.size());
  for (int k = 0; precision_factor && k < d; ++k) {
    const std::span<double> column(factor.data() + static_cast<std::ptrdiff_t>(k) * d, d);
    column[k] = 1;
    solve_lower_triangular(*precision_factor, column);
  }
  std::ranges::reverse(factor);
  return factor;
}

void move_along_column(std::span<double> point, const MixtureComponent& component, int column, double distance) {
  const int d = component.get_dimension();
  for (int i = column; i < d; ++i) point[i] += distance * component.cholesky_factor[i * d + column];
}

// The mass is concentrated at the radius r that maximizes r^d times the density, which for a cusp or a pole is far
// outside the core. Scales `component` to that radius, and returns the log density there relative to that of a
// Gaussian.
double scale_to_typical_radius(const Objective& objective, MixtureComponent& component, Random& random) {
  constexpr int kDirectionCount = 4;
  const int d = component.get_dimension();
  Matrix directions(kDirectionCount, d);
  for (int k = 0; k < kDirectionCount; ++k) {
    for (int j = 0; j < d; ++j) move_along_column(directions[k], component, j, random.draw_sign());
  }
  const double ratio = std::exp(std::min(0.5, 1 / std::sqrt(d)));
  double best_scale = 1;
  double best_log_mass = -infinity();
  for (double scale = 1 / ratio, log_mass = 0; log_mass > best_log_mass - 4 && scale < 1e18;) {
    constexpr int kRadiiPerBatch = 6;
    Matrix points;
    for (int index = 0; index < kRadiiPerBatch * kDirectionCount; ++index) {
      const std::span<double> point = points.append(component.center);
      for (int i = 0; i < d; ++i)
        point[i] += scale * std::pow(ratio, index / kDirectionCount) * directions[index % kDirectionCount][i];
    }
    const std::vector<double> log_densities = objective.evaluate_log_density(points);
    for (auto radius_values = log_densities.begin(); radius_values != log_densities.end();
         radius_values += kDirectionCount, scale *= ratio) {
      std::array<double, kDirectionCount> sorted{};
      std::partial_sort_copy(radius_values, radius_values + kDirectionCount, sorted.begin(), sorted.end());
      log_mass = sorted[kDirectionCount / 2] + d * std::log(scale);
      if (log_mass > best_log_mass) std::tie(best_log_mass, best_scale) = std::pair(log_mass, scale);
    }
  }
  if (best_scale > 1.1 * ratio) {
    for (double& entry : component.cholesky_factor) entry *= best_scale;
  }
  return best_log_mass - d * std::log(best_scale) + 0.5 * d;
}

// Heavy tails add variance on every axis, so the initial tail distribution is lighter in higher dimensions.
TailDistribution get_lightest_tail_distribution(int dimension) {
  return dimension <= 8 ? TailDistribution::kStudent
                        : (dimension <= 24 ? TailDistribution::kLogistic : TailDistribution::kNormal);
}

void classify_tails(const Objective& objective, Mode& mode) {
  constexpr std::array kDistances = {-4.0, 4.0, -7.0, 7.0, -20.0, 20.0, -300.0, 300.0};
  const int d = objective.get_dimension();
  Matrix points;
  for (int j = 0; j < d; ++j) {
    for (const double z : kDistances) move_along_column(points.append(mode.position), mode.component, j, z);
  }
  const std::vector<double> log_densities = objective.evaluate_log_density(points);
  mode.tail_distributions.assign(d, get_lightest_tail_distribution(d));
  for (std::size_t k = 0; k < log_densities.size(); ++k) {
    const double z = kDistances[k % kDistances.size()];
    const double log_ratio = log_densities[k] - mode.max_log_density;
    TailDistribution& distribution = mode.tail_distributions[k / kDistances.size()];
    while (distribution != TailDistribution::kCauchy && log_ratio > -32 &&
           log_ratio > compute_log_density(distribution, z) - compute_log_density(distribution, 0) + 4) {
      distribution = static_cast<TailDistribution>(static_cast<int>(distribution) + 1);
    }
    mode.is_non_decaying = mode.is_non_decaying || (z == kDistances.back() && std::abs(log_ratio) < 1 &&
                                                    std::abs(log_densities[k - 2] - mode.max_log_density) < 1);
  }
}

}  // namespace

double Mode::compute_distance(std::span<const double> point) const {
  std::vector<double> z(point.begin(), point.end());
  for (std::size_t i = 0; i < z.size(); ++i) z[i] -= position[i];
  solve_lower_triangular(component.cholesky_factor, z);
  double sum = 0;
  for (const double coordinate : z) sum += coordinate * coordinate;
  return std::sqrt(sum / static_cast<double>(z.size()));
}

Mode measure_mode(const Objective& objective, const LocalMaximum& maximum, Random& random) {
  const int d = objective.get_dimension();
  Mode mode{.component = {maximum.position, {}},
            .position = maximum.position,
            .tail_distributions = {},
            .max_log_density = maximum.log_density};
  const std::vector<Bracket> brackets = find_half_widths(objective, maximum);
  mode.is_shoulder = std::ranges::any_of(brackets, &Bracket::has_higher_density);
  std::vector<double> widths;
  for (std::size_t i = 0; i < maximum.position.size(); ++i) {
    const Bracket& below = brackets[2 * i];
    const Bracket& above = brackets[2 * i + 1];
    widths.push_back((below.trial + above.trial) / 2);
    mode.component.center[i] += (above.trial - below.trial) / 2;
  }
  std::vector<double>& factor = mode.component.cholesky_factor;
  if (d > 1 && d <= kMaxCorrelatedDimension && std::ranges::none_of(brackets, &Bracket::hits_support_boundary)) {
    factor = compute_covariance_factor(estimate_precision_matrix(objective, maximum, widths), d);
  } else {
    factor.resize(widths.size() * widths.size());
    for (int i = 0; i < d; ++i) factor[i * d + i] = 1;
  }
  for (int k = 0; k < d * d; ++k) factor[k] *= widths[k / d];
  const double equivalent_log_density = scale_to_typical_radius(objective, mode.component, random);
  mode.log_mass = is_finite(equivalent_log_density) ? equivalent_log_density : maximum.log_density;
  for (int i = 0; i < d; ++i) mode.log_mass += kHalfLogTwoPi + std::log(mode.component.get_conditional_stddev(i));
  classify_tails(objective, mode);
  return mode;
}

}  // namespace orthant
