#include "analysis/boundary_asymptotics.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/domain_bounds.hpp"
#include "analysis/ray_sampler.hpp"

namespace orthant {
namespace {

constexpr double kMinFarDistance = 15;
constexpr double kVeryFarDistance = 1e5;
constexpr double kMinResolvedExponent = 1e-9;
constexpr double kMinDecayExponent = 0.004;
constexpr double kSuperalgebraicLogDrop = 1500;
constexpr double kUnderflowLogDrop = 300;
constexpr double kMaxExactLog = 1e15;  // Beyond it, an extended exponent has lost its last digits.
// A ray can cross narrow peaks at random, so a divergent tail must keep growing over all these doublings.
constexpr std::array kGrowthTestDistances = {28.0, 56.0, 112.0, 224.0, 448.0, 896.0, 1792.0};
constexpr double kMaxAlgebraicGrowth = 1e3;
constexpr int kMaxPower = 500;
constexpr int kMaxDimensionForAllCorners = 4;

class BoundaryAnalyzer {
 public:
  BoundaryAnalyzer(const Domain& domain, const std::vector<std::string>& names)
      : domain_(domain), names_(names), dimension_(domain.get_dimension()) {
    asymptotics_.transform_parameters.resize(dimension_);
  }

  BoundaryAsymptotics run() {
    const bool may_be_singular =
        domain_.may_have_point_pole ||
        std::ranges::any_of(domain_.singular_loci, [](const NonSmoothLocus& locus) { return !locus.is_partial; });
    const auto unbounded_axis_count =
        std::ranges::count_if(domain_.axes, [](const DomainAxis& axis) { return !axis.is_bounded(); });
    if (unbounded_axis_count == 0 && (!may_be_singular || is_bounded_shell())) return std::move(asymptotics_);
    for (; output_index_ < domain_.integrands.size() && !asymptotics_.divergence; ++output_index_) {
      if (domain_.is_zero_where_defined[output_index_] && domain_.integrands.size() > 1) continue;
      sampler_.emplace(domain_, output_index_);
      for_each_cell([&](const std::vector<double>& subinterval_indices) {
        for (int i = 0; i < dimension_; ++i) {
          for (const int side : {-1, 1}) {
            if (may_be_singular || is_unbounded(i, side, subinterval_indices))
              analyze_face(i, side, subinterval_indices);
          }
        }
        if (dimension_ > 1 && (domain_.may_have_point_pole || unbounded_axis_count > 0))
          analyze_corners(subinterval_indices);
      });
      asymptotics_.evaluation_count += sampler_->get_evaluation_count();
    }
    return std::move(asymptotics_);
  }

 private:
  // A curved ridge divides the domain into many cells. If the integrand is bounded, their faces need no rays.
  [[nodiscard]] bool is_bounded_shell() const {
    if (dimension_ <= kMaxDimensionForAllCorners || std::ranges::none_of(domain_.axes, &DomainAxis::has_ridge))
      return false;
    IntervalBounds bounds(bound_domain(domain_));
    return std::ranges::all_of(domain_.integrands, [&](Expr integrand) { return bounds(integrand).is_bounded(); });
  }

  template <class Body>
  void for_each_cell(const Body& body) {
    std::vector<double> subinterval_indices(dimension_);
    for (int carry = 0; carry < dimension_ && !asymptotics_.divergence;) {
      body(subinterval_indices);
      for (carry = 0; carry < dimension_ && ++subinterval_indices[carry] == domain_.axes[carry].get_subinterval_count();
           ++carry)
        subinterval_indices[carry] = 0;
    }
  }

  [[nodiscard]] bool is_unbounded(int i, double side, const std::vector<double>& subinterval_indices) const {
    const DomainAxis& axis = domain_.axes[i];
    return side < 0
               ? axis.is_unbounded_below() && subinterval_indices[i] == 0
               : side > 0 && axis.is_unbounded_above() && subinterval_indices[i] == axis.get_subinterval_count() - 1;
  }

  // Such a density overflows even the extended exponent farther out, where its values mean nothing.
  bool decays_doubly_exponentially(const Ray& ray) {
    double max_log_density = sampler_->evaluate_log_density(ray, 0, 1);
    for (const double y : {0.5, 1.0, 2.0, 3.0, 4.0, 6.0, 10.0, 16.0}) {
      const double log_density = sampler_->evaluate_log_density(ray, y, 1);
      if (log_density < std::min(max_log_density - kMaxExactLog, 0.0)) return true;
      max_log_density = std::fmax(max_log_density, log_density);
    }
    return max_log_density == -infinity();  // Only the overflow gives a nonzero value.
  }

  // Returns whether the density decays faster than any power. At larger distances than those tested, cancellation
  // between huge exponents would leave only noise in extended-exponent arithmetic.
  bool decays_superalgebraically(const Ray& ray) {
    const double interior_log_density = sampler_->evaluate_log_density(ray, 0, 1);
    if (!(std::abs(sampler_->evaluate_log_density(ray, 32, 1)) < kMaxExactLog) && decays_doubly_exponentially(ray))
      return true;
    return std::ranges::any_of(std::array{32.0, 48.0, 64.0, 96.0, 128.0}, [&](double y) {
      return sampler_->evaluate_log_density(ray, y, 1) < interior_log_density - kSuperalgebraicLogDrop;
    });
  }

  // Growth beyond such a drop is no evidence of divergence, since nested exponentials saturate the extended exponent.
  bool has_deep_drop(const Ray& ray) {
    const double interior_log_density = sampler_->evaluate_log_density(ray, 0, 1);
    return std::ranges::any_of(std::array{1.0, 1.5, 2.0, 2.5, 3.0, 4.0}, [&](double y) {
      const double log_density = sampler_->evaluate_log_density(ray, y, 1);
      return is_finite(log_density) && log_density < interior_log_density - kSuperalgebraicLogDrop;
    });
  }

  // A library user's function computes in doubles, which underflow. Its density then falls steeply just before
  // `zero_distance`, whereas cancellation leaves noise that is as large as the true value.
  bool underflows_before(const Ray& ray, double zero_distance) {
    const double previous_log_density = sampler_->evaluate_log_density(ray, zero_distance - 4, 1);
    double nonzero_distance = zero_distance - 2;
    for (int k = 0; k < 8; ++k) {
      const double distance = nonzero_distance + std::ldexp(1, -k);
      if (sampler_->evaluate_log_density(ray, distance, 1) != -infinity()) nonzero_distance = distance;
    }
    return sampler_->evaluate_log_density(ray, nonzero_distance, 1) < previous_log_density - kUnderflowLogDrop;
  }

  // Extended-exponent arithmetic never underflows, so a zero at the end of a power law indicates catastrophic
  // cancellation. The integral beyond that point is then extrapolated from the slope at reliable_distance.
  bool cancels_to_zero(const Ray& ray) {
    if (sampler_->evaluate_log_density(ray, 40, 1) != -infinity() ||
        !is_finite(sampler_->evaluate_log_density(ray, 4, 1)))
      return false;
    double zero_distance = 8;
    while (sampler_->evaluate_log_density(ray, zero_distance, 1) != -infinity()) zero_distance += 2;
    const double reliable_distance = 0.6 * zero_distance;
    const double decay_exponent = (sampler_->evaluate_log_density(ray, reliable_distance - 3) -
                                   sampler_->evaluate_log_density(ray, reliable_distance)) /
                                  3;
    if (zero_distance < 12 || !(decay_exponent < 6)) return false;  // The zero comes from a condition in the formula.
    if (underflows_before(ray, zero_distance)) return false;
    if (decay_exponent < 0.02)
      asymptotics_.reliability_issue = {DiagnosticCode::kCancellationAtBoundary, {describe_location(ray)}};
    asymptotics_.relative_truncation_error +=
        std::exp(sampler_->evaluate_log_density(ray, reliable_distance) -
                 decay_exponent * (zero_distance - 2 - reliable_distance) -
                 std::fmax(sampler_->evaluate_log_density(ray, 0), sampler_->evaluate_log_density(ray, 4))) /
        std::max(decay_exponent, 0.02);
    return true;
  }

  bool changes_sign(const Ray& ray) {
    const double first_mantissa = sampler_->evaluate(ray, 12).mantissa;
    for (int k = 1; k < 16; ++k) {
      if (sampler_->evaluate(ray, 12 + k).mantissa * first_mantissa < 0) return true;
    }
    return false;
  }

  // Returns whether the frequency increases fast enough for the area of successive half-periods to decrease, as for
  // cos(x^2).
  bool has_decaying_half_period_area(const Ray& ray) {
    constexpr double kStep = 1e-12;
    const auto measure_frequency_and_area = [&](double y) {
      double sum_of_squares = 0;
      double sum_of_squared_slopes = 0;
      for (int k = 0; k < 32; ++k) {
        const double value = to_double(sampler_->evaluate(ray, y + 0.01 * k));
        sum_of_squares += value * value;
        sum_of_squared_slopes += op::square((to_double(sampler_->evaluate(ray, y + 0.01 * k + kStep)) - value) / kStep);
      }
      return std::pair(std::sqrt(sum_of_squared_slopes / sum_of_squares),
                       sum_of_squares / std::sqrt(sum_of_squared_slopes));
    };
    const auto [near_frequency, near_area] = measure_frequency_and_area(5);
    const auto [far_frequency, far_area] = measure_frequency_and_area(9);
    return far_frequency > 3 * std::exp(4) * near_frequency && far_area < 0.3 * near_area;
  }

  // Returns the decay exponent of the density along `ray`: infinity for superalgebraic decay, and NaN if it cannot be
  // determined.
  double measure_decay_exponent(const Ray& ray, const std::vector<const NonSmoothLocus*>& vanishing_loci) {
    if (cancels_to_zero(ray) || decays_superalgebraically(ray)) return infinity();
    double far_log_density = 0;
    double decay_exponent = 0;
    bool is_inaccurate = false;
    for (double distance = kFarDistance;; distance /= 4) {
      const u64 inaccurate_count = sampler_->get_inaccurate_count();
      far_log_density = sampler_->evaluate_log_density(ray, distance);
      decay_exponent = (far_log_density - sampler_->evaluate_log_density(ray, 2 * distance)) / distance;
      is_inaccurate = sampler_->get_inaccurate_count() > inaccurate_count;
      if (!is_inaccurate || distance < kMinFarDistance) break;
    }
    // The differences of such a logarithm are noise, and its density is negligible.
    if (far_log_density < -1e-3 * kMaxExactLog) return infinity();
    if (!is_finite(far_log_density) || is_nan(decay_exponent)) return not_a_number();
    if (is_inaccurate && decay_exponent <= 0.03) {
      asymptotics_.reliability_issue = {DiagnosticCode::kCancellationAtBoundary, {describe_location(ray)}};
      return not_a_number();
    }
    // Below this threshold, a power of the logarithm is indistinguishable from a power law.
    if (decay_exponent > 0.03) return decay_exponent;
    if (decay_exponent < -kMaxAlgebraicGrowth && decays_doubly_exponentially(ray)) return infinity();
    // An exact power law converges however small its exponent is.
    const double very_far_exponent = (sampler_->evaluate_log_density(ray, kVeryFarDistance) -
                                      sampler_->evaluate_log_density(ray, 2 * kVeryFarDistance)) /
                                     kVeryFarDistance;
    const bool is_convergent_power_law =
        decay_exponent > kMinResolvedExponent && std::abs(very_far_exponent / decay_exponent - 1) < 0.1;
    if (decay_exponent > -0.03 && std::ranges::count(ray.direction, 0) == dimension_ - 1 && !changes_sign(ray)) {
      const auto axis = std::ranges::find_if(ray.direction, std::identity());
      asymptotics_.slow_limits.push_back({static_cast<int>(axis - ray.direction.begin()), static_cast<int>(*axis),
                                          is_convergent_power_law && decay_exponent < kMinDecayExponent});
    }
    // The integral beyond y is approximately y times the density at y.
    const auto is_tail_non_decreasing = [&](double y, double slack) {
      return sampler_->evaluate_log_density(ray, 2 * y, 6) + kLn2 >= sampler_->evaluate_log_density(ray, y, 6) - slack;
    };
    if (is_convergent_power_law || !is_tail_non_decreasing(kVeryFarDistance, 0.005)) {
      const double tail_length =
          is_convergent_power_law ? std::max(1 / decay_exponent, 36.0 * kMaxPower) : 36.0 * kMaxPower;
      const double log_tail_integral = std::log(tail_length) + sampler_->evaluate_log_density(ray, 36.0 * kMaxPower);
      asymptotics_.relative_truncation_error +=
          2 * std::exp(log_tail_integral -
                       std::fmax(sampler_->evaluate_log_density(ray, 0), sampler_->evaluate_log_density(ray, 4)));
      return std::max(decay_exponent, kMinDecayExponent);
    }
    if (changes_sign(ray)) {
      const bool converges_by_cancellation = dimension_ == 1 &&
                                             is_unbounded(0, ray.direction[0], ray.subinterval_indices) &&
                                             (decay_exponent > -0.99 || has_decaying_half_period_area(ray));
      asymptotics_.has_oscillating_tail =
          converges_by_cancellation && (!asymptotics_.reliability_issue || asymptotics_.has_oscillating_tail);
      asymptotics_.reliability_issue = {DiagnosticCode::kOscillatingTail, {describe_location(ray)}};
    } else if (is_tail_non_decreasing(14, 0.5) &&
               std::ranges::all_of(kGrowthTestDistances, [&](double y) { return is_tail_non_decreasing(y, 3); }) &&
               !sampler_->is_cancellation_residue(ray) && !has_deep_drop(ray)) {
      const auto pole = std::ranges::find(vanishing_loci, NonSmoothLocus::Kind::kPole, &NonSmoothLocus::kind);
      asymptotics_.divergence = {sampler_->compute_limit_point(ray),
                                 pole == vanishing_loci.end() ? Expr{} : (*pole)->cause, output_index_};
    } else {
      asymptotics_.has_oscillating_tail = false;
      asymptotics_.reliability_issue = {DiagnosticCode::kInconsistentDecay, {describe_location(ray)}};
    }
    return not_a_number();
  }

  void report_possible_divergence(const Ray& ray) {
    asymptotics_.reliability_issue = {DiagnosticCode::kPossibleDivergence, {describe_location(ray)}};
  }

  std::string describe_location(const Ray& ray) {
    const std::vector<double> x = sampler_->compute_limit_point(ray);
    std::vector<std::string> descriptions;
    for (int i = 0; i < dimension_; ++i) {
      if (ray.direction[i] == 0) continue;
      const Expr breakpoint =
          domain_.axes[i].breakpoints[static_cast<int>(ray.subinterval_indices[i]) + (ray.direction[i] > 0 ? 1 : 0)];
      descriptions.push_back(breakpoint.is_uniform() ? fmt::format("{} = {:g}", names_[i], x[i])
                                                     : fmt::format("a variable limit or break point of {}", names_[i]));
    }
    return fmt::format("{}", fmt::join(descriptions, ", "));
  }

  // Returns the power of u that transforms a density with the given decay_exponent into a smooth function.
  [[nodiscard]] int choose_power(double decay_exponent,
                                 const std::vector<const NonSmoothLocus*>& vanishing_loci) const {
    if (is_nan(decay_exponent) || decay_exponent > (dimension_ > 6 ? 1.9 : 5)) return 1;
    const auto is_positive_integer = [](double x) { return std::abs(x - std::round(x)) < 1e-3 && x > 0.5; };
    int power = is_positive_integer(decay_exponent)
                    ? 1
                    : (is_positive_integer(2 * decay_exponent)
                           ? 2
                           : static_cast<int>(std::ceil((dimension_ > 3 ? 2 : 4) / decay_exponent)));
    for (const NonSmoothLocus* locus : vanishing_loci) {
      const Op op = locus->cause.get_op();
      const bool is_square_root_type =
          op == Op::sqrt || op == Op::asin || op == Op::acos || op == Op::acosh || op == Op::less;
      if (!locus->is_partial && op != Op::divide && op != Op::tan) power = std::max(power, is_square_root_type ? 2 : 3);
    }
    return std::min(power, kMaxPower);
  }

  void raise_power(const Ray& ray, int power) {
    for (int i = 0; i < dimension_; ++i) {
      AxisTransformParameters& parameters = asymptotics_.transform_parameters[i];
      if (ray.direction[i] != 0 && power > 33)
        parameters.max_abs_logit = std::max(parameters.max_abs_logit, 40.0 * power);
      if (ray.direction[i] < 0) parameters.lower_power = std::max(parameters.lower_power, power);
      if (ray.direction[i] > 0) parameters.upper_power = std::max(parameters.upper_power, power);
    }
  }

  void add_finding(Diagnostic finding) {
    if (asymptotics_.findings.size() < 8 &&
        std::ranges::find(asymptotics_.findings, finding) == asymptotics_.findings.end())
      asymptotics_.findings.push_back(std::move(finding));
  }

  void analyze_face(int i, int side, const std::vector<double>& subinterval_indices) {
    Ray ray{std::vector<double>(dimension_), subinterval_indices};
    ray.direction[i] = side;
    const bool is_infinite = is_unbounded(i, side, subinterval_indices);
    const std::vector<const NonSmoothLocus*> vanishing_loci =
        is_infinite ? std::vector<const NonSmoothLocus*>{} : sampler_->find_vanishing_loci(ray);
    if (!is_infinite && vanishing_loci.empty()) return;
    sampler_->move_into_support(ray);
    if (std::ranges::any_of(vanishing_loci, [](const NonSmoothLocus* locus) { return locus->g.get_op() != Op::input; }))
      asymptotics_.transform_parameters[i].needs_exact_offset = true;
    const double decay_exponent = measure_decay_exponent(ray, vanishing_loci);
    if (!is_infinite && !asymptotics_.divergence && is_limited_by_rounding(ray, decay_exponent)) {
      asymptotics_.transform_parameters[i].max_abs_logit = 32;
      return;
    }
    asymptotics_.needs_extended = asymptotics_.needs_extended || decay_exponent < 0.12;
    raise_power(ray, choose_power(decay_exponent, vanishing_loci));
    if (is_infinite && decay_exponent < 3)
      add_finding({DiagnosticCode::kSlowTail, {describe_location(ray), names_[i], -1 - decay_exponent}});
    if (!is_infinite && decay_exponent < 0.999)
      add_finding({DiagnosticCode::kBoundarySingularity,
                   {describe_location(ray),
                    decay_exponent <= 0.01 ? -0.99 : std::round(100 * (decay_exponent - 1)) / 100 + 0.0}});
  }

  // Returns whether a singularity is truncated where the distance from the limit is lost to rounding. The integral over
  // the truncated part is unknown.
  bool is_limited_by_rounding(const Ray& ray, double far_decay_exponent) {
    const std::vector<double> limit = sampler_->compute_limit_point(ray);
    const bool is_limit_at_zero = std::ranges::equal(
        limit, ray.direction, [](double x, double direction) { return x * direction == 0 || direction == 0; });
    if (far_decay_exponent < 0.99 || (is_limit_at_zero && !is_nan(far_decay_exponent))) return false;
    for (const double last_distance : {31.0, 15.0}) {  // A vanishing square is lost to rounding at half the distance.
      const double decay_exponent = (sampler_->evaluate_log_density(ray, last_distance - 5) -
                                     sampler_->evaluate_log_density(ray, last_distance)) /
                                    5;
      if (!(decay_exponent < 0.9) || (!is_nan(far_decay_exponent) &&
                                      !(sampler_->evaluate_log_density(ray, last_distance + 9) <
                                        sampler_->evaluate_log_density(ray, last_distance) - 9 * decay_exponent - 2)))
        continue;
      if (!is_nan(far_decay_exponent) && last_distance < 31) continue;
      if (decay_exponent < 0.02) report_possible_divergence(ray);
      asymptotics_.relative_truncation_error +=
          2 * std::exp(sampler_->evaluate_log_density(ray, last_distance) - sampler_->evaluate_log_density(ray, 0)) /
          std::max(decay_exponent, 0.02);
      return true;
    }
    return is_nan(far_decay_exponent);
  }

  // Lowers max_abs_logit so that mixture transforms avoid the corner region where a denominator rounds to zero, and
  // estimates the excluded part.
  void exclude_rounding_region(const Ray& ray, const std::vector<const NonSmoothLocus*>& vanishing_loci) {
    double max_abs_logit = infinity();
    for (const NonSmoothLocus* locus : vanishing_loci) {
      const bool may_cancel = locus->g.get_op() == Op::subtract || locus->g.get_op() == Op::add;
      if (locus->kind != NonSmoothLocus::Kind::kPole || locus->is_partial || !may_cancel ||
          locus->g.get_first_input() == locus->g.get_last_input())
        continue;
      const auto evaluate_log_denominator = [&](double y) {
        sampler_->evaluate(ray, y);
        return log_abs(sampler_->get_locus_value(locus - domain_.singular_loci.data()));
      };
      max_abs_logit =
          std::fmin(max_abs_logit,
                    33 / std::max(1.0, std::round((evaluate_log_denominator(4) - evaluate_log_denominator(8)) / 4)));
    }
    if (!is_finite(max_abs_logit)) return;
    // The density is extrapolated from where rounding does not affect it.
    const double log_density_ratio =
        sampler_->evaluate_log_density(ray, max_abs_logit / 2) - sampler_->evaluate_log_density(ray, 0);
    const double log_density_drop = sampler_->evaluate_log_density(ray, max_abs_logit / 4) -
                                    sampler_->evaluate_log_density(ray, max_abs_logit * 3 / 4);
    asymptotics_.mixture_truncation_error += std::fmax(2 * std::exp(log_density_ratio - log_density_drop), 0);
    for (int i = 0; i < dimension_; ++i) {
      if (ray.direction[i] == 0 || asymptotics_.transform_parameters[i].max_abs_logit <= max_abs_logit) continue;
      asymptotics_.transform_parameters[i].max_abs_logit = max_abs_logit;
      asymptotics_.relative_truncation_error += 2 * std::exp(-max_abs_logit);
    }
  }

  void analyze_corners(const std::vector<double>& subinterval_indices) {
    Ray ray{std::vector<double>(dimension_, -1), subinterval_indices};
    if (dimension_ > kMaxDimensionForAllCorners) {
      analyze_corner(ray);
      std::ranges::fill(ray.direction, 1);
      return analyze_corner(ray);
    }
    for (int carry = 0; carry < dimension_ && !asymptotics_.divergence;) {
      if (std::ranges::count(ray.direction, 0) < dimension_ - 1) analyze_corner(ray);
      for (carry = 0; carry < dimension_ && ++ray.direction[carry] == 2; ++carry) ray.direction[carry] = -1;
    }
  }

  // Where the integrand has a finite, nonzero limit, the density decays like the Jacobian. Rounding noise does not.
  bool is_regular_corner(const Ray& ray) {
    const double decay_exponent =
        (log_abs(sampler_->evaluate_unchecked(ray, 8)) - log_abs(sampler_->evaluate_unchecked(ray, 14))) / 6;
    return std::abs(decay_exponent - static_cast<double>(dimension_ - std::ranges::count(ray.direction, 0))) < 0.01;
  }

  void analyze_corner(const Ray& ray) {
    bool is_infinite = false;
    for (int i = 0; i < dimension_; ++i)
      is_infinite = is_infinite || is_unbounded(i, ray.direction[i], ray.subinterval_indices);
    if (!is_infinite && is_regular_corner(ray)) return;
    const double near_decay_exponent =
        (sampler_->evaluate_log_density(ray, 8, 1) - sampler_->evaluate_log_density(ray, 14, 1)) / 6;
    asymptotics_.has_algebraic_corner_decay =
        asymptotics_.has_algebraic_corner_decay || (is_infinite && near_decay_exponent < 6);
    if (!(near_decay_exponent < (is_infinite ? 2 : 1.1))) return;
    const std::vector<const NonSmoothLocus*> vanishing_loci = sampler_->find_vanishing_loci(ray);
    const double decay_exponent = measure_decay_exponent(ray, vanishing_loci);
    exclude_rounding_region(ray, vanishing_loci);
    // Where a denominator rounds to zero, near_decay_exponent is the only available evidence.
    if (is_nan(decay_exponent) && !asymptotics_.divergence && near_decay_exponent < 0.02 &&
        !asymptotics_.reliability_issue) {
      report_possible_divergence(ray);
    }
    asymptotics_.needs_extended = asymptotics_.needs_extended || decay_exponent < 0.12;
    if (decay_exponent < (is_infinite ? 1.9 : 1.1))
      raise_power(ray, std::min(kMaxPower, static_cast<int>(std::ceil(1.999 / decay_exponent))));
    if (!vanishing_loci.empty() &&
        !(decay_exponent >= static_cast<double>(dimension_ - std::ranges::count(ray.direction, 0)) - 0.01))
      add_finding({DiagnosticCode::kSingularCorner, {describe_location(ray)}});
  }

  const Domain& domain_;
  const std::vector<std::string>& names_;
  int dimension_;
  std::size_t output_index_ = 0;
  std::optional<RaySampler> sampler_;  // Of the integrand `output_index_`.
  BoundaryAsymptotics asymptotics_;
};

}  // namespace

BoundaryAsymptotics analyze_boundaries(const Domain& domain, const std::vector<std::string>& names) {
  return BoundaryAnalyzer(domain, names).run();
}

}  // namespace orthant
