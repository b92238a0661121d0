#include "support/problem_generator.hpp"

#include <fmt/format.h>

#include <cmath>
#include <random>

namespace orthant::test {
namespace {

constexpr double kInfinity = INFINITY;
const double kSqrtPi = std::sqrt(M_PI);

// A one-dimensional integral. In `formula`, @ stands for the variable.
struct Factor {
  std::string formula;
  double low;
  double high;
  double value;

  [[nodiscard]] bool is_real_line() const { return low == -kInfinity && high == kInfinity; }
  [[nodiscard]] std::string apply(std::string_view argument) const {
    std::string text;
    for (const char c : formula) text += c == '@' ? fmt::format("({})", argument) : std::string(1, c);
    return "(" + text + ")";
  }
};

double compute_upper_tail(double z) { return std::erfc(z / M_SQRT2) / 2; }

class Generator {
 public:
  explicit Generator(unsigned seed) : engine_(seed) {}

  GeneratedProblem generate() {
    const int kind = draw_index(10);
    GeneratedProblem generated =
        kind < 7 ? make_product(kind < 3 ? 1 : (kind < 5 ? 2 : 2 + draw_index(3)))
                 : (kind == 7 ? make_mixture() : (kind == 8 ? make_normal_event() : make_hidden_shape()));
    generated.problem.settings.rel =
        std::pow(10, generated.problem.over.size() <= 2 ? -4 - draw_index(5) : -3 - draw_index(2));
    return generated;
  }

 private:
  // The standard fixes the engine's output but not that of its distributions.
  int draw_index(int count) { return static_cast<int>(engine_() % count); }
  double draw(double low, double high) {
    return std::stod(fmt::format("{:.4g}", low + (high - low) * 0x1p-32 * static_cast<double>(engine_())));
  }
  double draw_scale(double min_exponent, double max_exponent) {
    return std::stod(fmt::format("{:.3g}", std::pow(10, draw(min_exponent, max_exponent))));
  }
  std::string choose(std::initializer_list<const char*> spellings) {
    return spellings.begin()[draw_index(static_cast<int>(spellings.size()))];
  }

  Factor make_peak() {
    const double center = draw(-1, 1) * draw_scale(-1, 3);
    const double width = draw_scale(-2, 1);
    const Factor shape =
        std::array<Factor, 3>{{{choose({"exp(-@^2)", "exp(-@*@)", "1/exp(@^2)", "e^(-abs(@)^2)"}), 0, 0, kSqrtPi},
                               {choose({"1/(1+@^2)", "(1+@^2)^(-1)"}), 0, 0, M_PI},
                               {choose({"1/cosh(@)", "2/(exp(@)+exp(-@))"}), 0, 0, M_PI}}}[draw_index(3)];
    return {shape.apply(fmt::format("(@-({}))/{}", center, width)), -kInfinity, kInfinity, shape.value * width};
  }

  // Returns a shape of unit width that is negligible beyond 40.
  Factor make_localized_shape() {
    switch (draw_index(6)) {
      case 0: return {choose({"exp(-@^2)", "1+expm1(-@^2)"}), 0, 0, kSqrtPi};
      case 1: return {choose({"1-tanh(@)^2", "1/cosh(@)^2"}), 0, 0, 2};
      case 2:
        return {choose({"1/(1+exp(-@-2))-1/(1+exp(-@+2))", "(tanh(@+2)-tanh(@-2))/2", "(erf(@+2)-erf(@-2))/2"}), 0, 0,
                4};
      case 3: return {choose({"max(0,1-@^2)", "@^2<1 ? 1-@^2 : 0", "1-min(1,@^2)"}), 0, 0, 4.0 / 3};
      case 4: return {choose({"abs(@)<1", "@^2<=1", "(@>-1)*(@<1)", "abs(@^3+@)<2", "cosh(@)<cosh(1)"}), 0, 0, 2};
      default: return {choose({"erfc(abs(@))", "1-erf(abs(@))"}), 0, 0, 2 / kSqrtPi};
    }
  }

  Factor make_hidden_feature() {
    const double length = draw_scale(-1, 3);
    const double width = length * draw_scale(-5, -2.4);
    const double height = draw_index(2) == 0 ? -draw(0.2, 1) : draw_scale(0, 3);
    const double center = length * draw(0.2, 0.8);
    const Factor shape = make_localized_shape();
    const bool has_slope = draw_index(2) == 0;
    return {fmt::format("{}+({})*{}", has_slope ? fmt::format("1+@/{}", length) : "1", height,
                        shape.apply(fmt::format("(@-{})/{}", center, width))),
            0, length, length * (has_slope ? 1.5 : 1) + height * width * shape.value};
  }

  Factor make_plateau_condition() {
    const double c = draw(0.3, 2.5);
    const bool is_lower_part = draw_index(2) == 0;
    const std::string condition =
        is_lower_part
            ? choose({"floor(@/{0})<=0", "max(@-{0},0)<=0", "sign({0}-@)>=1", "ceil(@/{0})==1", "@>={0} ? 0 : 1"})
            : choose({"min(@,{0})>={0}", "sign(@-{0})>=1", "max({0}-@,0)<=0", "floor(@/{0})>=1",
                      "min(@,{0})<{0} ? 0 : 1"});
    return {fmt::format("exp(-@)*({})", fmt::format(fmt::runtime(condition), c)), 0, 4,
            is_lower_part ? -std::expm1(-c) : std::exp(-c) - std::exp(-4)};
  }

  Factor make_singular_limit() {
    const double p = draw(0.1, 2.5);
    switch (draw_index(6)) {
      case 0: return {fmt::format("@^({}-1)*exp(-@)", p), 0, kInfinity, std::tgamma(p)};
      case 1: return {fmt::format("(1-@)^({}-1)", p), 0, 1, 1 / p};
      case 2: return {fmt::format("1/(1+@)^({}+1)", p), 0, kInfinity, 1 / p};
      case 3: return {fmt::format("1/(@*log(@)^({}+1.5))", p), 2, kInfinity, std::pow(M_LN2, -p - 0.5) / (p + 0.5)};
      case 4: return {fmt::format("exp({}*norminv(@))", p), 0, 1, std::exp(p * p / 2)};
      default:
        return {fmt::format("log(abs(@-{}))^2", p), 0, 3, integrate_log_squared(p) + integrate_log_squared(3 - p)};
    }
  }
  static double integrate_log_squared(double length) { return length * (std::pow(std::log(length) - 1, 2) + 1); }

  Factor make_cancellation() {
    switch (draw_index(4)) {
      case 0: return {"(sqrt(@^2+1)-@)^2", 0, kInfinity, 2.0 / 3};
      case 1: return {"2/sqrt(pi)-2*@*exp(@^2)*erfc(@)", 0, kInfinity, 1};
      case 2: return {"1/log(@)+1/(1-@)", 0, 1, 0.5772156649015329};
      default: return {"gamma(@)/gamma(@+2)", 1, kInfinity, M_LN2};
    }
  }

  Factor change_variable(const Factor& f) {
    const auto substitute = [&](const std::string& x, const std::string& jacobian, double low, double high) {
      return Factor{fmt::format("{}*({})", f.apply(x), jacobian), low, high, f.value};
    };
    const int kind = draw_index(3);
    if (kind == 0 && f.is_real_line())
      return draw_index(2) == 0 ? substitute("sinh(@)", "cosh(@)", f.low, f.high)
                                : substitute("@^3+@", "3*@^2+1", f.low, f.high);
    if (kind == 0 && f.low == 0 && f.high == kInfinity)
      return draw_index(2) == 0 ? substitute("exp(@)", "exp(@)", -kInfinity, kInfinity)
                                : substitute("@/(1-@)", "1/(1-@)^2", 0, 1);
    if (kind == 1 && f.low == 0 && (f.high == 1 || f.high == 4 || f.high == kInfinity))
      return substitute("@^2", "2*@", 0, std::sqrt(f.high));
    // A power of two keeps the limits exact.
    const double scale = std::ldexp(draw_index(2) == 0 ? 1 : -1, draw_index(13) - 6);
    return substitute(fmt::format("({})*@", scale), fmt::to_string(std::abs(scale)),
                      std::min(f.low / scale, f.high / scale), std::max(f.low / scale, f.high / scale));
  }

  GeneratedProblem make_product(int dimension) {
    constexpr std::array kMakers = {&Generator::make_peak, &Generator::make_singular_limit,
                                    &Generator::make_plateau_condition, &Generator::make_hidden_feature,
                                    &Generator::make_cancellation};
    GeneratedProblem generated{{.integrand = "1"}, 1};
    for (int i = 0; i < dimension; ++i) {
      // Enclosures are checked in up to three dimensions.
      Factor factor = (this->*kMakers.at(draw_index(dimension == 1 ? 5 : (dimension <= 3 ? 4 : 3))))();
      for (int count = draw_index(3); count > 0; --count) factor = change_variable(factor);
      std::string argument = fmt::format("x{}", i);
      if (i > 0 && factor.is_real_line() && draw_index(2) == 0)
        argument +=
            fmt::format(fmt::runtime("-" + choose({"x{}", "sin(x{})", "tanh(x{})", "abs(atan(x{}))"})), draw_index(i));
      generated.problem.integrand += "*" + factor.apply(argument);
      generated.problem.over.push_back(fmt::format("x{} = {}:{}", i, factor.low, factor.high));
      generated.value *= factor.value;
    }
    return generated;
  }

  GeneratedProblem make_mixture() {
    const int dimension = 1 + draw_index(6);
    const bool is_nested = draw_index(2) == 0;
    std::vector<std::string> terms;
    double value = 0;
    for (int count = 2 + draw_index(4); count > 0; --count) {
      const double weight = draw(0.1, 1);
      const double width = draw_scale(-1.3, 0.3);
      std::string& term = terms.emplace_back(fmt::to_string(weight));
      for (int i = 0; i < dimension; ++i) term += fmt::format("*normpdf(x{}, {}, {})", i, draw(-20, 20), width);
      value += weight;
    }
    GeneratedProblem generated{
        {.integrand = fmt::format(fmt::runtime(is_nested ? "sqrt(({})^2)" : "{}"), fmt::join(terms, " + "))}, value};
    for (int i = 0; i < dimension; ++i) generated.problem.over.push_back(fmt::format("x{} = -inf:inf", i));
    return generated;
  }

  GeneratedProblem make_normal_event() {
    GeneratedProblem generated{};
    std::string sum = "0";
    double variance = 0;
    for (int i = 0, dimension = 1 + draw_index(5); i < dimension; ++i) {
      const double coefficient = draw(0.3, 2);
      sum += fmt::format("+{}*x{}", coefficient, i);
      variance += coefficient * coefficient;
      generated.problem.over.push_back(fmt::format("x{} ~ normal(0, 1)", i));
    }
    const double threshold = draw(0.5, 7 * std::sqrt(variance));
    const bool is_two_sided = draw_index(2) == 0;
    generated.problem.integrand = fmt::format(
        fmt::runtime(is_two_sided
                         ? choose({"abs({0})>{1}", "({0})^2>={1}^2", "({0}>{1})+({0}<-{1})", "cosh({0})>cosh({1})"})
                         : choose({"{0}>{1}", "exp({0})>exp({1})", "({0})^3>{1}^3", "min({0},{1})>={1}"})),
        sum, threshold);
    generated.value = (is_two_sided ? 2 : 1) * compute_upper_tail(threshold / std::sqrt(variance));
    return generated;
  }

  // A narrow curved band, or a small ball, on a constant background.
  GeneratedProblem make_hidden_shape() {
    const double height = draw_index(2) == 0 ? -1 : draw_scale(0, 3);
    if (draw_index(2) == 0) {
      const double width = draw_scale(-3.3, -2.4);
      const Factor shape = make_localized_shape();
      const std::string curve = choose({"0.3+0.4*x", "0.5+0.2*sin(5*x)", "0.3+0.4*x^2", "0.3+0.4*abs(x-0.4)"});
      return {{fmt::format("1+({})*{}", height, shape.apply(fmt::format("(y-({}))/{}", curve, width))),
               {"x = 0:1", "y = 0:1"}},
              1 + height * width * shape.value};
    }
    const int dimension = 2 + draw_index(2);
    const double width = draw_scale(-2.5, -1.6);
    GeneratedProblem generated{};
    std::string radius_squared = "0";
    for (int i = 0; i < dimension; ++i) {
      radius_squared += fmt::format("+(x{}-{})^2", i, draw(0.2, 0.8));
      generated.problem.over.push_back(fmt::format("x{} = 0:1", i));
    }
    const bool is_ball = draw_index(2) == 0;
    generated.problem.integrand =
        fmt::format(fmt::runtime(is_ball ? "1+({0})*(tanh(({1})/{2}^2)<tanh(1))" : "1+({0})*exp(-({1})/{2}^2)"), height,
                    radius_squared, width);
    generated.value =
        1 + height * std::pow(kSqrtPi * width, dimension) / (is_ball ? std::tgamma(dimension / 2.0 + 1) : 1);
    return generated;
  }

  std::mt19937 engine_;
};

}  // namespace

GeneratedProblem generate_problem(unsigned seed) { return Generator(seed).generate(); }

GeneratedOutcome classify_outcome(const GeneratedProblem& generated, const Result& result) {
  if (!result.value || !result.error)
    return {false, result.status == Status::kConverged || result.status >= Status::kDivergent, false};
  const double tolerance = *generated.problem.settings.rel * std::abs(generated.value);
  const double true_error = std::abs(*result.value - generated.value);
  const bool is_converged = result.status == Status::kConverged;
  const bool is_false_claim =
      true_error > 3 * (is_converged ? std::min(*result.error, tolerance) : *result.error) + tolerance / 10;
  return {is_converged && !is_false_claim, is_false_claim, true_error > *result.error + tolerance / 100};
}

}  // namespace orthant::test
