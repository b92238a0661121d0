#include "analysis/mode_search.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/basin_search.hpp"
#include "analysis/terms.hpp"
#include "core/sample_statistics.hpp"

namespace orthant {
namespace {

constexpr double kNegligibleLogRatio = 40;  // A mode whose log_mass is this far below the total is discarded.
constexpr double kSearchWorkBudget = 3e9;   // For all terms together, in units of Program::get_cost().
constexpr std::size_t kMaxStartCount = 2048;
constexpr std::size_t kMaxModeCount = 512;
constexpr std::size_t kMaxEqualModeCount = 36;
constexpr std::size_t kMaxConstrainedModeCount = 12;
constexpr double kEqualLogMassRange = 7;
constexpr double kMaxNestedLogit = 60;
constexpr double kMinNeckRelativeWidth = 1e-5;  // Where another variable, the scale, is next to its limit.
constexpr double kMinResolvedRelativeWidth = 1e-13;
constexpr std::size_t kMinStartsPerMode = 12;
// The search ends when every significant mode has been hit this often. The modes of a mixture are permutations of each
// other, so each missed one carries a full part of the mass.
constexpr int kMinHitCount = 2;
constexpr int kMinMixtureHitCount = 4;
constexpr double kMaxSingularWidth = 0.3;  // In unconstrained coordinates.
constexpr double kMinShellMassExponent =
    0.5;  // The mass within radius r of a weak singularity grows at least like r to it.
constexpr double kMaxWeakPoleOrder = 3;
constexpr double kMaxBasinSearchVolume = 1e-2;
constexpr double kBasinHitCount = 150;  // Of the largest mode.
constexpr double kMaxBasinCoordinateCount = 1.2e7;
constexpr std::size_t kMaxBasinModeCount = 16;
constexpr double kLogOfZero = -1e300;  // Unlike -inf, it is not evaluated again in extended-exponent arithmetic.

double log_add_exp(double a, double b) {
  return a == -infinity() ? b : std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
}

class ModeSearcher {
 public:
  ModeSearcher(const Domain& domain, const TransformParameters& transform_parameters, Random& random)
      : transform_parameters_(transform_parameters),
        random_(random),
        dimension_(domain.get_dimension()),
        transform_(make_transform(domain, transform_parameters)) {
    for (const DomainAxis& axis : domain.axes) is_unscaled_.push_back(axis.is_unsplit_real_line());
    // The Jacobians are multiplied in groups of four, which saves logarithms and cannot overflow near a mode.
    Graph& graph = domain.get_graph();
    log_jacobian_ = graph.make_constant(0);
    Expr group = graph.make_constant(1);
    for (int i = 0; i < dimension_; ++i) {
      group = group * transform_.jacobians[i];
      if (i % 4 == 3 || i + 1 == dimension_)
        log_jacobian_ = log_jacobian_ + call(Op::log, call(Op::abs, std::exchange(group, graph.make_constant(1))));
    }
    has_singular_point_ = std::ranges::any_of(domain.singular_loci, &NonSmoothLocus::is_partial) &&
                          std::ranges::all_of(domain.axes, &DomainAxis::is_bounded);
    for (int i = 0; domain.may_have_empty_ranges && i < dimension_; ++i)
      has_volume_ = has_volume_ ? select(has_volume_, transform_.jacobians[i], has_volume_) : transform_.jacobians[i];
    sample_pilot_points();
    terms_ = find_terms(domain, result_.is_incomplete);
    has_multiple_terms_ = std::ranges::count(terms_, false, &Term::is_nested) > 1;
    integrand_ = domain.integrands.front();
  }

  ModeSearchResult run() {
    for (const Term& term : terms_) search_term(term);
    if (std::exchange(has_multiple_terms_, false) && has_cancelled_mode_)
      search_term({call(Op::log, call(Op::abs, integrand_)), {}});
    std::vector<Mode>& modes = result_.modes;
    std::erase_if(modes, [&](const Mode& mode) { return !(mode.log_mass > result_.log_mass - kNegligibleLogRatio); });
    std::ranges::stable_sort(modes, std::greater(), &Mode::log_mass);
    return std::move(result_);
  }

 private:
  static VariableTransform make_transform(const Domain& domain, const TransformParameters& transform_parameters) {
    std::vector<Expr> inputs;
    inputs.reserve(domain.axes.size());
    for (int i = 0; i < domain.get_dimension(); ++i) inputs.push_back(domain.get_graph().make_input(i));
    return make_unconstrained_transform(domain, transform_parameters, inputs);
  }

  [[nodiscard]] bool has_real_line() const { return std::ranges::count(is_unscaled_, true) > 0; }

  // Fills `point` with a sample that is uniform on finite ranges. Returns the logarithm of its inverse density.
  double sample_point(std::span<double> point) {
    double log_inverse_density = 0;
    double product = 1;
    for (int i = 0; i < dimension_; ++i) {
      const double u = random_.draw_uniform();
      const double u_times_complement = u * (1 - u);
      point[i] = is_unscaled_[i] ? (u - 0.5) / u_times_complement : std::log(u / (1 - u));
      product *= is_unscaled_[i] ? (0.5 - u_times_complement) / (u_times_complement * u_times_complement)
                                 : 1 / u_times_complement;
      if (product > 1e200) log_inverse_density += std::log(std::exchange(product, 1));
    }
    return log_inverse_density + std::log(product);
  }

  // Draws the uniform points, then a quarter as many log-uniform ones, which detect modes close to a limit or far out
  // on an unbounded axis.
  void sample_pilot_points() {
    const int uniform_count = std::clamp(16 * dimension_, 64, 256);
    pilot_points_ = Matrix(uniform_count + uniform_count / 4, dimension_);
    for (int k = 0; k < uniform_count; ++k)
      log_weights_.push_back(sample_point(pilot_points_[k]) - std::log(uniform_count));
    for (std::size_t k = uniform_count; k < pilot_points_.get_row_count(); ++k) {
      const double log_scale = 80 * random_.draw_uniform() - 40;
      for (int i = 0; i < dimension_; ++i) {
        const double log_abs_value =
            (k % 2 == 0 ? log_scale : 80 * random_.draw_uniform() - 40) + random_.draw_uniform();
        pilot_points_[k][i] = is_unscaled_[i] ? random_.draw_sign() * std::exp(log_abs_value) : log_abs_value;
      }
    }
  }

  // The objective is -inf beyond an axis's max_abs_logit, and where the constraint (the second output of `function`) is
  // not positive.
  [[nodiscard]] Objective make_objective(HostFunction& function, double max_abs_logit = infinity()) const {
    const auto evaluate = [this, &function, max_abs_logit](const Matrix& points) {
      // Points out of range would overflow, and be evaluated again in extended-exponent arithmetic.
      std::vector<std::size_t> rows;
      for (std::size_t k = 0; k < points.get_row_count(); ++k) {
        bool is_in_range = true;
        for (int i = 0; i < dimension_; ++i)
          is_in_range &= is_unscaled_[i] ||
                         std::abs(points[k][i]) < std::min(max_abs_logit, transform_parameters_[i].max_abs_logit);
        if (is_in_range) rows.push_back(k);
      }
      Matrix selected_points;
      for (std::size_t k = 0; k < rows.size() && rows.size() < points.get_row_count(); ++k)
        selected_points.append(points[rows[k]]);
      const Matrix values = function(rows.size() < points.get_row_count() ? selected_points : points);
      std::vector<double> result(points.get_row_count(), -infinity());
      for (std::size_t k = 0; k < rows.size(); ++k) {
        if (values[k][0] < infinity() && values[k][0] != kLogOfZero &&
            (values.get_column_count() == 1 || values[k][1] > 0))
          result[rows[k]] = values[k][0];
      }
      return result;
    };
    return {evaluate, is_unscaled_};
  }

  // Returns `count` points: half are the pilot points with the highest log_densities, and the rest are uniform samples.
  Matrix choose_start_points(const std::vector<double>& log_densities, std::size_t count) {
    const std::vector<std::size_t> order = argsort_descending(log_densities);
    Matrix start_points;
    for (std::size_t k = 0; k < count / 2; ++k) start_points.append(pilot_points_[order[k]]);
    while (start_points.get_row_count() < count) sample_point(start_points.append(pilot_points_[0]));
    return start_points;
  }

  // Moves the start points that violate a term's constraints into its support, by maximizing `constraint`, the minimum
  // of those constraints.
  void move_starts_into_support(Expr constraint, const Objective& objective, Matrix& start_points, bool from_pilot) {
    // Without the cap, the maximization of an unbounded constraint would run until it overflows.
    HostFunction function(compile(has_real_line() ? call(Op::min, constraint, 1) : constraint, dimension_));
    const Objective constraint_objective = make_objective(function);
    const std::vector<double> log_densities = objective.evaluate_log_density(start_points);
    if (std::ranges::count_if(log_densities, [](double h) { return is_finite(h); }) * 2 >= std::ssize(log_densities))
      return;
    const std::vector<LocalMaximum> constraint_maxima = maximize_multistart(
        constraint_objective, from_pilot ? choose_start_points(constraint_objective.evaluate_log_density(pilot_points_),
                                                               start_points.get_row_count())
                                         : start_points);
    for (std::size_t k = 0; k < start_points.get_row_count(); ++k) {
      if (!is_finite(log_densities[k])) std::ranges::copy(constraint_maxima[k].position, start_points[k].begin());
    }
    result_.evaluation_count += function.get_evaluation_count();
  }

  void search_term(const Term& term) {
    std::vector outputs = {transform_.substitute(term.log_envelope) + log_jacobian_};
    for (const Expr constraint : term.constraints) {
      const Expr transformed_constraint = transform_.substitute(constraint);
      if (outputs.size() == 1) outputs.push_back(transformed_constraint);
      outputs[1] = call(Op::min, outputs[1], transformed_constraint);
    }
    // A term is often undefined outside its support. Selecting 0 there avoids a retry in extended-exponent arithmetic.
    if (outputs.size() > 1)
      outputs[0] = select(call(Op::less, 0, outputs[1]), outputs[0], outputs[0].get_graph().make_constant(0));
    if (has_volume_) outputs[0] = select(has_volume_, outputs[0], has_volume_.get_graph().make_constant(kLogOfZero));
    Program program = compile(outputs, dimension_);
    const double max_count_within_budget =
        kSearchWorkBudget / static_cast<double>(terms_.size()) / (program.get_cost() + 20 * dimension_);
    HostFunction function(std::move(program));
    const Objective objective = make_objective(function, term.is_nested ? kMaxNestedLogit + 10 : infinity());

    const std::vector<double> log_densities = objective.evaluate_log_density(pilot_points_);
    double pilot_log_mass = -infinity();
    for (std::size_t k = 0; k < log_weights_.size(); ++k)
      pilot_log_mass = log_add_exp(pilot_log_mass, log_densities[k] + log_weights_[k]);
    std::vector<double> uniform_log_densities(log_densities.begin(), log_densities.begin() + std::ssize(log_weights_));
    std::ranges::nth_element(uniform_log_densities,
                             uniform_log_densities.begin() + std::ssize(uniform_log_densities) * 9 / 10);
    const double background_log_density = uniform_log_densities[uniform_log_densities.size() * 9 / 10];

    const bool may_be_multimodal = !term.is_nested && (contains_mixture(term.log_envelope) ||
                                                       std::ranges::any_of(term.constraints, may_have_several_lobes));
    std::vector<Mode> term_modes;
    std::size_t start_count = 0;
    for (Matrix start_points = choose_start_points(log_densities, dimension_ > 64 ? 2 : 6);;) {
      if (outputs.size() > 1) move_starts_into_support(outputs[1], objective, start_points, start_count == 0);
      start_count += start_points.get_row_count();
      collect_modes(objective, maximize_multistart(objective, start_points), background_log_density, term_modes);
      if (!should_continue_search(term_modes, pilot_log_mass, start_count, may_be_multimodal)) break;
      if (2 * start_count > kMaxStartCount || term_modes.size() > kMaxModeCount ||
          has_too_many_modes(term, term_modes) ||
          2.0 * static_cast<double>(function.get_evaluation_count()) > max_count_within_budget) {
        result_.is_incomplete = true;
        break;
      }
      start_points = Matrix(start_count, dimension_);
      for (std::size_t k = 0; k < start_count; ++k) sample_point(start_points[k]);
    }
    if (!term.is_nested && calls_black_box(term.log_envelope))
      search_small_basins(objective, background_log_density, term_modes);
    result_.evaluation_count += function.get_evaluation_count();
    if (!term.is_nested) result_.log_mass = log_add_exp(result_.log_mass, pilot_log_mass);
    for (Mode& mode : term_modes) add_mode(std::move(mode), term.is_nested);
  }

  // A black box has no terms that would show a second peak. If its mass is concentrated, it is searched for basins that
  // are somewhat smaller than its largest mode.
  void search_small_basins(const Objective& objective, double background_log_density, std::vector<Mode>& term_modes) {
    if (term_modes.empty() || term_modes.size() > kMaxBasinModeCount) return;
    const Mode& mode = *std::ranges::max_element(term_modes, {}, &Mode::log_mass);
    double volume = 1;  // Under sample_point(), within two standard deviations on each axis.
    for (int i = 0; i < dimension_; ++i) {
      const double density =
          is_unscaled_[i] ? 0.5 / (1 + op::square(mode.position[i])) : 0.5 / (1 + std::cosh(mode.position[i]));
      volume *= std::min(1.0, 4 * mode.component.get_conditional_stddev(i) * density);
    }
    if (mode.is_low_prominence || volume > kMaxBasinSearchVolume) return;
    const Random saved_random = random_;  // The number of draws can depend on the clock.
    const BasinSearchResult basins = find_foreign_basins(
        objective, term_modes, std::min(kBasinHitCount / volume, kMaxBasinCoordinateCount / dimension_),
        [this](std::span<double> point) { sample_point(point); });
    random_ = saved_random;
    if (basins.start_points.get_row_count() > 0)
      collect_modes(objective, maximize_multistart(objective, basins.start_points), background_log_density, term_modes);
    result_.is_incomplete = result_.is_incomplete || !basins.is_complete;
  }

  void collect_modes(const Objective& objective, std::vector<LocalMaximum> maxima, double background_log_density,
                     std::vector<Mode>& term_modes) {
    std::ranges::stable_sort(maxima, std::greater(), &LocalMaximum::log_density);
    for (const LocalMaximum& maximum : maxima) {
      if (!is_finite(maximum.log_density)) continue;
      // A search that ends far below the highest maximum has stalled, or has found a mode of negligible mass.
      if (!term_modes.empty() &&
          maximum.log_density < term_modes.front().max_log_density - 2 * kNegligibleLogRatio - 5 * dimension_)
        continue;
      // A low and broad mode must not absorb a higher peak within its width.
      const auto existing = std::ranges::find_if(term_modes, [&](const Mode& mode) {
        return mode.compute_distance(maximum.position) < 1.5 && maximum.log_density < mode.max_log_density + 2;
      });
      if (existing != term_modes.end()) {
        ++existing->hit_count;
        continue;
      }
      term_modes.push_back(measure_mode(objective, maximum, random_));
      term_modes.back().is_low_prominence = maximum.log_density < background_log_density + 2;
      if (has_singular_point_ && is_weak_singularity(objective, term_modes.back())) {
        term_modes.pop_back();
        continue;
      }
      if (term_modes.size() > 1 && term_modes.back().is_shoulder &&
          term_modes.back().compute_distance(term_modes.front().position) < 10)
        term_modes.pop_back();
    }
  }

  // Returns whether `mode` is the tip of a singularity whose mass grows with the distance, all the way to the scale of
  // the domain. Such a tip holds too little mass to need a transform or a minimum number of samples.
  bool is_weak_singularity(const Objective& objective, const Mode& mode) {
    std::vector<double> direction(dimension_);
    double radius = kMaxSingularWidth;
    for (int i = 0; i < dimension_; ++i) {
      const double width = mode.component.get_marginal_stddev(i);
      if (width < kMaxSingularWidth) direction[i] = random_.draw_sign();
      radius = std::min(radius, width);
    }
    const auto narrow_axis_count = static_cast<double>(dimension_ - std::ranges::count(direction, 0));
    if (narrow_axis_count < 2) return false;
    Matrix points;
    for (radius = std::max(radius, 1e-12); radius < 1; radius *= 2) {
      const std::span<double> point = points.append(mode.position);
      for (int i = 0; i < dimension_; ++i) point[i] += direction[i] * radius / std::sqrt(narrow_axis_count);
    }
    const std::vector<double> log_densities = objective.evaluate_log_density(points);
    return std::ranges::adjacent_find(log_densities, [&](double inner, double outer) {
             return !(outer - inner > std::max(kMinShellMassExponent - narrow_axis_count, -kMaxWeakPoleOrder) * kLn2);
           }) == log_densities.end();
  }

  // Returns whether the largest modes are already too many for a mixture, as on a ridge or a shell. Above three
  // dimensions, more of them would help no method.
  [[nodiscard]] bool has_too_many_modes(const Term& term, const std::vector<Mode>& term_modes) const {
    // On the boundary of a condition, each start stalls at a point of its own.
    if (!term.constraints.empty())
      return dimension_ > 3 && has_real_line() && term_modes.size() > kMaxConstrainedModeCount;
    if (dimension_ <= 3 || term_modes.size() < kMaxEqualModeCount) return false;
    const double max_log_mass = std::ranges::max_element(term_modes, {}, &Mode::log_mass)->log_mass;
    return std::cmp_greater_equal(std::ranges::count_if(term_modes,
                                                        [&](const Mode& mode) {
                                                          return !mode.is_low_prominence &&
                                                                 mode.log_mass > max_log_mass - kEqualLogMassRange;
                                                        }),
                                  kMaxEqualModeCount);
  }

  // Modes that have been hit rarely indicate similar ones that have been missed (Good and Turing). A term with one
  // local maximum so far may have more only if the formula allows it.
  static bool should_continue_search(const std::vector<Mode>& term_modes, double pilot_log_mass,
                                     std::size_t start_count, bool may_be_multimodal) {
    double log_mass = -infinity();
    for (const Mode& mode : term_modes) log_mass = log_add_exp(log_mass, mode.log_mass);
    const auto is_significant = [&](const Mode& mode) {
      return !mode.is_low_prominence && mode.log_mass > log_mass - 20;
    };
    const auto significant_count = static_cast<std::size_t>(std::ranges::count_if(term_modes, is_significant));
    if (significant_count == 0 || log_mass < pilot_log_mass - 3 || (significant_count == 1 && !may_be_multimodal))
      return false;
    return start_count < kMinStartsPerMode * std::max<std::size_t>(significant_count, 2) ||
           std::ranges::any_of(
               term_modes,
               [&](const Mode& mode) {
                 return is_significant(mode) &&
                        mode.hit_count < (may_be_multimodal ? kMinMixtureHitCount : kMinHitCount);
               });
  }

  // Returns the log of the ratio of the full integrand's density to the term's, at mode.position or slightly offset
  // from it.
  double compute_log_ratio_to_term(const Mode& mode) {
    if (!integrand_program_) integrand_program_ = compile(transform_.weighted_integrands, dimension_);
    ExtendedInterpreter interpreter(*integrand_program_);
    std::vector<double> offset_point = mode.position;
    for (int i = 0; i < dimension_; ++i)
      offset_point[i] += 0.1 * std::min(mode.component.get_conditional_stddev(i), 1.0) / dimension_;
    return std::fmax(log_abs(interpreter(mode.position.data())), log_abs(interpreter(offset_point.data()))) -
           mode.max_log_density;
  }

  // Returns whether `mode` is a plateau or a slope that extends toward a limit, rather than a localized peak.
  [[nodiscard]] bool is_near_boundary(const Mode& mode, double max_abs_logit) const {
    bool is_near = mode.is_non_decaying;
    for (int i = 0; i < dimension_; ++i)
      is_near = is_near || (is_unscaled_[i] ? mode.component.get_marginal_stddev(i) > 1e30
                                            : std::abs(mode.position[i]) + 2 * mode.component.get_marginal_stddev(i) >
                                                  max_abs_logit);
    return is_near;
  }

  // Individual terms can be huge or non-integrable where their sum is well behaved, as in 1/x - 1/sin(x).
  bool is_cancelled(const Mode& mode) {
    if (!has_multiple_terms_ || !is_near_boundary(mode, 15)) return false;
    // A term that is constant in an unconstrained coordinate has an arbitrary maximum, so its centre is tested too.
    Mode centered_mode = mode;
    centered_mode.position = mode.component.center;
    return !(compute_log_ratio_to_term(mode) > -3) || (!std::ranges::all_of(is_unscaled_, std::identity()) &&
                                                       !(compute_log_ratio_to_term(centered_mode) > -3 - dimension_));
  }

  // Returns whether `mode` is narrower than the spacing of doubles, as in the neck of a funnel. Its mass is then an
  // artefact of rounding.
  [[nodiscard]] bool is_below_resolution(const Mode& mode) const {
    const Program program = compile(transform_.domain_x, dimension_);
    ExtendedInterpreter locate(program);
    locate(mode.position);
    const double min_relative_width = is_near_boundary(mode, 12) ? kMinNeckRelativeWidth : kMinResolvedRelativeWidth;
    for (int i = 0; i < dimension_; ++i) {
      if (is_unscaled_[i] &&
          mode.component.get_conditional_stddev(i) < min_relative_width * std::abs(to_double(locate.get_output(i))))
        return true;
    }
    return false;
  }

  void add_mode(Mode mode, bool is_nested) {
    if (dimension_ > 3 && is_below_resolution(mode)) {
      result_.is_incomplete = true;
      return;
    }
    if (is_nested && is_near_boundary(mode, kMaxNestedLogit)) return;
    if (is_nested) mode.log_mass += compute_log_ratio_to_term(mode);
    if (!is_nested && is_cancelled(mode)) {
      has_cancelled_mode_ = true;
      return;
    }
    if (!is_finite(mode.log_mass)) return;
    if (!is_nested) result_.log_mass = log_add_exp(result_.log_mass, mode.log_mass);
    const auto is_duplicate = [&](const Mode& other) {
      for (int i = 0; i < dimension_; ++i) {
        if (std::abs(std::log(other.component.get_conditional_stddev(i) / mode.component.get_conditional_stddev(i))) >
            0.8)
          return false;
      }
      return other.compute_distance(mode.position) < 1;
    };
    const auto duplicate = std::ranges::find_if(result_.modes, is_duplicate);
    if (duplicate == result_.modes.end()) {
      result_.modes.push_back(std::move(mode));
    } else if (!is_nested) {
      duplicate->log_mass = log_add_exp(duplicate->log_mass, mode.log_mass);
    }
  }

  const TransformParameters& transform_parameters_;
  Random& random_;
  int dimension_;
  VariableTransform transform_;
  std::vector<bool> is_unscaled_;
  Expr log_jacobian_;
  Matrix pilot_points_;
  std::vector<double> log_weights_;  // The log weights of the uniform pilot points.
  std::vector<Term> terms_;
  Expr integrand_;
  bool has_singular_point_ = false;
  Expr has_volume_;  // If not null, it is zero where a range is empty.
  bool has_multiple_terms_ = false;
  bool has_cancelled_mode_ = false;  // Some term has a mode that cancels in the sum.
  std::optional<Program> integrand_program_;
  ModeSearchResult result_;
};

}  // namespace

ModeSearchResult find_modes(const Domain& domain, Expr integrand, const TransformParameters& transform_parameters,
                            Random& random) {
  Domain single_output_domain = domain;
  single_output_domain.integrands = {integrand};
  return ModeSearcher(single_output_domain, transform_parameters, random).run();
}

}  // namespace orthant
