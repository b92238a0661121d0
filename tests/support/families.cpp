#include "support/families.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <complex>
#include <functional>
#include <numeric>

#include "primitives/random.hpp"

namespace orthant::test {
namespace {

class IntegralFactory {
 public:
  IntegralFactory(int dimension, unsigned seed)
      : dimension_(dimension), random_(seed, 77), a_(dimension), w_(dimension) {
    for (int i = 0; i < dimension_; ++i) {
      a_[i] = 0.05 + random_.draw_uniform();
      w_[i] = 0.05 + 0.9 * random_.draw_uniform();
    }
  }

  ReferenceIntegral make_oscillatory() {
    set_difficulty(9);
    std::complex<double> value = std::polar(1.0, 2 * M_PI * w_[0]);
    for (const double a : a_) value *= 2 * std::sin(a / 2) / a * std::polar(1.0, a / 2);
    return make_integral("oscillatory", fmt::format("cos({} + {})", 2 * M_PI * w_[0], join_axis_terms("{a}*{x}", "+")),
                         value.real());
  }

  ReferenceIntegral make_product_peak() {
    set_difficulty(7.25 * dimension_ / 2);
    return make_integral(
        "product peak", "1/(" + join_axis_terms("({a}^-2 + ({x}-{w})^2)", "*") + ")",
        multiply_axis_factors([](double a, double w) { return a * (std::atan(a * w) + std::atan(a * (1 - w))); }));
  }

  // Uses (1 + a.x)^-(d+1) = int t^d exp(-t (1 + a.x)) dt / d! to reduce the reference value to one smooth integral over
  // log t.
  ReferenceIntegral make_corner_peak() {
    set_difficulty(1.85 * dimension_);
    double value = 0;
    for (int k = -1500; k < 250; ++k) {
      const double t = std::exp(k * 0.02);
      value +=
          0.02 * t * std::exp(-t) * multiply_axis_factors([t](double a, double) { return -std::expm1(-a * t) / a; });
    }
    return make_integral("corner peak", fmt::format("(1 + {})^-{}", join_axis_terms("{a}*{x}", "+"), dimension_ + 1),
                         value / std::tgamma(dimension_ + 1));
  }

  ReferenceIntegral make_gaussian() {
    set_difficulty(7.03 * dimension_ / 2);
    return make_integral("Gaussian", format_gaussian(), compute_gaussian_integral());
  }

  ReferenceIntegral make_continuous() {
    set_difficulty(20.4);
    return make_integral(
        "kink", "exp(-(" + join_axis_terms("{a}*abs({x}-{w})", "+") + "))",
        multiply_axis_factors([](double a, double w) { return (2 - std::exp(-a * w) - std::exp(-a * (1 - w))) / a; }));
  }

  ReferenceIntegral make_discontinuous() {
    set_difficulty(4.3);
    double value = 1;
    for (int i = 0; i < dimension_; ++i) value *= std::expm1(a_[i] * (i < 2 ? w_[i] : 1)) / a_[i];
    return make_integral("jump",
                         fmt::format("x1 > {} || x{} > {} ? 0 : exp({})", w_[0], std::min(dimension_, 2),
                                     w_[std::min(dimension_, 2) - 1], join_axis_terms("{a}*{x}", "+")),
                         value);
  }

  ReferenceIntegral make_spike_on_background() {
    set_difficulty(dimension_ * std::pow(10, 1.5 + 2 * random_.draw_uniform()));
    return make_integral("spike", fmt::format("1 + x1 + {}*{}", 1 / compute_gaussian_integral(), format_gaussian()),
                         2.5);
  }

  // A Gaussian far from the origin on an unbounded domain, sheared by a matrix with determinant 1.
  ReferenceIntegral make_distant_peak() {
    const double scale = std::pow(10, 6 * random_.draw_uniform() - 3);
    std::vector<std::string> squared_terms;
    for (int i = 0; i < dimension_; ++i) {
      const auto format_standardized_variable = [&](int k) {
        return fmt::format("(x{} - {})/{}", k + 1, 200 * (w_[k] - 0.5) * scale, scale * a_[k]);
      };
      squared_terms.push_back(i == 0 ? fmt::format("({})^2", format_standardized_variable(0))
                                     : fmt::format("({} - {}*{})^2", format_standardized_variable(i),
                                                   2 * random_.draw_uniform(), format_standardized_variable(i - 1)));
    }
    return make_integral("distant peak", fmt::format("exp(-({}))", fmt::join(squared_terms, "+")),
                         multiply_axis_factors([&](double a, double) { return std::sqrt(M_PI) * scale * a; }),
                         "-inf:inf");
  }

  ReferenceIntegral make_endpoint_singularities() {
    for (double& a : a_) a = a - 0.85;
    return make_integral("singular ends", join_axis_terms("{x}^({a})*(1-{x})^({w}-0.6)", "*"),
                         multiply_axis_factors([](double a, double w) { return std::beta(a + 1, w + 0.4); }));
  }

  // The reference value uses the volume below a hyperplane, computed by inclusion-exclusion over the cube's vertices.
  ReferenceIntegral make_oblique_discontinuity() {
    const double plane_offset = (0.25 + 0.5 * w_[0]) * std::reduce(a_.begin(), a_.end());
    long double volume = 0;
    for (unsigned vertex = 0; vertex < 1U << dimension_; ++vertex) {
      long double vertex_slack = plane_offset;
      for (int i = 0; i < dimension_; ++i) vertex_slack -= ((vertex >> i) & 1U) * a_[i];
      if (vertex_slack > 0) volume += (std::popcount(vertex) % 2 == 0 ? 1 : -1) * std::pow(vertex_slack, dimension_);
    }
    const double volume_below_plane = static_cast<double>(volume) / std::tgamma(dimension_ + 1) /
                                      multiply_axis_factors([](double a, double) { return a; });
    // The condition has a cubic term so that the integrand analysis cannot solve for the hyperplane.
    return make_integral("oblique jump",
                         fmt::format("({0} - {1})*(1 + x1^2) + ({0} - {1})^3 < 0 ? 3 : 1",
                                     join_axis_terms("{a}*{x}", "+"), plane_offset),
                         1 + 2 * volume_below_plane);
  }

  ReferenceIntegral make_multiple_peaks() {
    std::vector<std::string> terms;
    double value = 0;
    for (int peak = 0; peak < 3; ++peak) {
      set_difficulty(dimension_ * (8 + 30 * random_.draw_uniform()));
      for (double& w : w_) w = random_.draw_uniform();
      terms.push_back(format_gaussian());
      value += compute_gaussian_integral();
    }
    return make_integral("several peaks", fmt::format("{}", fmt::join(terms, "+")), value);
  }

  // The reference value is the Dirichlet integral of the second kind.
  ReferenceIntegral make_algebraic_tail() {
    const double power = dimension_ + 0.3 + 2 * w_[0];
    return make_integral("slow tail", fmt::format("(1 + {})^-{}", join_axis_terms("{a}*{x}", "+"), power),
                         std::tgamma(power - dimension_) / std::tgamma(power) /
                             multiply_axis_factors([](double a, double) { return a; }),
                         "0:inf");
  }

  // The integrand is a power of the distance from the point w_, damped by a Gaussian.
  ReferenceIntegral make_radial_singularity() {
    const double power = (a_[0] - 0.75) * dimension_;
    const std::string squared_distance = "(" + join_axis_terms("({x}-{w})^2", "+") + ")";
    return make_integral(
        "radial power", fmt::format("{0}^({1})*exp(-{0})", squared_distance, power / 2),
        std::pow(M_PI, dimension_ / 2.0) * std::tgamma((dimension_ + power) / 2) / std::tgamma(dimension_ / 2.0),
        "-inf:inf");
  }

  // A banana-shaped Gaussian: x2 and x3 are shifted by multiples of x1^2, which preserves volume.
  ReferenceIntegral make_curved_ridge() {
    std::string exponent = "x1^2";
    for (int i = 1; i < dimension_; ++i)
      exponent += fmt::format("+((x{} - {}*x1^2)/{})^2", i + 1, i < 3 ? w_[i] : 0.0, a_[i]);
    return make_integral("banana", "exp(-(" + exponent + "))",
                         multiply_axis_factors([](double a, double) { return std::sqrt(M_PI) * a; }) / a_[0],
                         "-inf:inf");
  }

 private:
  void set_difficulty(double total_difficulty) {
    const double sum = std::reduce(a_.begin(), a_.end());
    for (double& a : a_) a *= total_difficulty / sum;
  }

  [[nodiscard]] std::string join_axis_terms(std::string_view pattern, std::string_view separator) const {
    std::vector<std::string> terms(dimension_);
    for (int i = 0; i < dimension_; ++i)
      terms[i] = fmt::format(fmt::runtime(pattern), fmt::arg("a", a_[i]), fmt::arg("w", w_[i]),
                             fmt::arg("x", fmt::format("x{}", i + 1)));
    return fmt::format("{}", fmt::join(terms, separator));
  }

  [[nodiscard]] double multiply_axis_factors(const std::function<double(double, double)>& factor) const {
    return std::inner_product(a_.begin(), a_.end(), w_.begin(), 1.0, std::multiplies(), factor);
  }

  [[nodiscard]] std::string format_gaussian() const {
    return "exp(-(" + join_axis_terms("({a}*({x}-{w}))^2", "+") + "))";
  }
  [[nodiscard]] double compute_gaussian_integral() const {
    return multiply_axis_factors(
        [](double a, double w) { return std::sqrt(M_PI) / (2 * a) * (std::erf(a * w) + std::erf(a * (1 - w))); });
  }

  [[nodiscard]] ReferenceIntegral make_integral(const char* name, std::string integrand, double value,
                                                std::string_view range = "0:1") const {
    ReferenceIntegral result{name, {std::move(integrand)}, value};
    for (int i = 1; i <= dimension_; ++i) result.problem.over.push_back(fmt::format("x{}={}", i, range));
    result.problem.settings.backend = "cpu";
    return result;
  }

  int dimension_;
  Random random_;
  std::vector<double> a_;  // Genz's difficulty parameter for each axis.
  std::vector<double> w_;  // Genz's position parameter for each axis.
};

}  // namespace

ReferenceIntegral make_random_integral(int family, int dimension, unsigned seed) {
  constexpr std::array<ReferenceIntegral (IntegralFactory::*)(), kFamilyCount> kFactoryMethods = {
      &IntegralFactory::make_oscillatory,
      &IntegralFactory::make_product_peak,
      &IntegralFactory::make_corner_peak,
      &IntegralFactory::make_gaussian,
      &IntegralFactory::make_continuous,
      &IntegralFactory::make_discontinuous,
      &IntegralFactory::make_spike_on_background,
      &IntegralFactory::make_distant_peak,
      &IntegralFactory::make_endpoint_singularities,
      &IntegralFactory::make_oblique_discontinuity,
      &IntegralFactory::make_multiple_peaks,
      &IntegralFactory::make_algebraic_tail,
      &IntegralFactory::make_radial_singularity,
      &IntegralFactory::make_curved_ridge};
  IntegralFactory factory(dimension, seed);
  ReferenceIntegral result = (factory.*kFactoryMethods.at(family))();
  result.problem.settings.seed = seed;
  return result;
}

}  // namespace orthant::test
