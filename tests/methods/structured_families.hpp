// Random chains, stars and ridges with values in closed form.
#pragma once

#include <fmt/format.h>

#include <cmath>

#include "primitives/random.hpp"
#include "support/families.hpp"

namespace orthant::test {

class StructuredFamilies {
 public:
  static constexpr int kFamilyCount = 10;

  explicit StructuredFamilies(unsigned seed) : random_(seed, 0), length_(6 + static_cast<int>(draw(0, 14))) {
    problem_.let = {fmt::format("d={}", length_)};
    problem_.settings = {.backend = "cpu", .rel = std::pow(10, -std::floor(draw(4, 11))), .threads = 1};
  }

  ReferenceIntegral make_integral(int family) {
    using Builder = double (StructuredFamilies::*)();
    static const std::array<std::pair<const char*, Builder>, kFamilyCount> builders = {{
        {"Gaussian chain", &StructuredFamilies::build_gaussian_chain},
        {"rotor chain", &StructuredFamilies::build_rotor_chain},
        {"filter", &StructuredFamilies::build_filter},
        {"positive walk", &StructuredFamilies::build_positive_walk},
        {"normal star", &StructuredFamilies::build_normal_star},
        {"gamma star", &StructuredFamilies::build_gamma_star},
        {"normal payoff", &StructuredFamilies::build_normal_payoff},
        {"gamma tail", &StructuredFamilies::build_gamma_tail},
        {"gamma moment", &StructuredFamilies::build_gamma_moment},
        {"count", &StructuredFamilies::build_count},
    }};
    const double value = (this->*builders[family].second)();
    return {builders[family].first, problem_, value};
  }

 private:
  double draw(double low, double high) { return low + (high - low) * random_.draw_uniform(); }
  double define(const std::string& name, double value) {
    problem_.let.push_back(fmt::format("{}={}", name, value));
    return value;
  }
  double define_element(const char* name, int index, double low, double high) {
    return define(fmt::format("{}[{}]", name, index), draw(low, high));
  }
  void set_formula(std::string integrand, std::vector<std::string> over) {
    problem_.integrand = std::move(integrand);
    problem_.over = std::move(over);
  }

  // One update of a Kalman filter. Returns the density of the observation.
  static double observe(double observation, double noise_variance, double& mean, double& variance) {
    const double total_variance = variance + noise_variance;
    const double innovation = observation - mean;
    mean += variance / total_variance * innovation;
    variance *= noise_variance / total_variance;
    return std::exp(-innovation * innovation / (2 * total_variance)) / std::sqrt(2 * M_PI * total_variance);
  }

  double build_gaussian_chain() {
    set_formula("exp(-x[0]^2/2-sum(i,1,d,(x[i]-a[i]*x[i-1]-b[i])^2/(2*s[i]^2)))", {"x[0..d]=-inf:inf"});
    double value = std::sqrt(2 * M_PI);
    for (int i = 1; i <= length_; ++i) {
      define_element("a", i, -1, 1);
      define_element("b", i, -20, 20);
      value *= std::sqrt(2 * M_PI) * define_element("s", i, 0.5, 2);
    }
    return value;
  }
  double build_rotor_chain() {
    set_formula("prod(i,1,d,exp(b[i]*cos(x[i]-x[i-1]-p[i])))", {"x[0..d]~uniform(0,2*pi)"});
    double value = 1;
    for (int i = 1; i <= length_; ++i) {
      define_element("p", i, 0, 6);
      value *= std::cyl_bessel_i(0, define_element("b", i, 0.1, 8));
    }
    return value;
  }
  double build_filter() {
    set_formula("prod(i,1,d,normpdf(y[i],h[i],r))", {"z[1..d]~normal(0,1)"});
    problem_.let.insert(problem_.let.end(), {"h[0]=0", "h[i]=a*h[i-1]+s*z[i]"});
    const double a = define("a", draw(-1, 1));
    const double s = define("s", draw(0.3, 2));
    const double r = define("r", draw(0.2, 2));
    double value = 1;
    double mean = 0;
    double variance = 0;
    for (int i = 1; i <= length_; ++i) {
      mean *= a;
      variance = a * a * variance + s * s;
      value *= observe(define_element("y", i, -3, 3), r * r, mean, variance);
    }
    return value;
  }
  // Sparre Andersen's theorem.
  double build_positive_walk() {
    set_formula("prod(i,1,d,w[i]>0)", {fmt::format("z[1..d]~normal(0,{})", std::exp(draw(-5, 5)))});
    problem_.let.insert(problem_.let.end(), {"w[0]=0", "w[i]=w[i-1]+z[i]"});
    return std::tgamma(length_ + 0.5) / (std::sqrt(M_PI) * std::tgamma(length_ + 1));
  }
  double build_normal_star() {
    set_formula("prod(i,1,d,normpdf(x[i],m,t[i])*normpdf(y[i],x[i],s[i]))", {"m~normal(0,10)", "x[1..d]=-inf:inf"});
    const double center = draw(-20, 20);
    double value = 1;
    double mean = 0;
    double variance = 100;
    for (int i = 1; i <= length_; ++i) {
      const double t = define(fmt::format("t[{}]", i), std::exp(draw(-6, 1)));
      const double s = define_element("s", i, 0.5, 3);
      value *= observe(define_element("y", i, center - 2, center + 2), s * s + t * t, mean, variance);
    }
    return value;
  }
  double build_gamma_star() {
    set_formula("exp(-r)*r^k*prod(i,1,d,x[i]^p*exp(-r*c[i]*x[i]))", {"r=0:inf", "x[1..d]=0:inf"});
    const double p = define("p", draw(-0.6, 2));
    const double shape = draw(0.5, 6);
    define("k", shape - 1 + length_ * (p + 1));
    double value = std::tgamma(shape);
    for (int i = 1; i <= length_; ++i) value *= std::tgamma(p + 1) / std::pow(define_element("c", i, 0.2, 5), p + 1);
    return value;
  }
  double build_normal_payoff() {
    const bool is_digital = draw(0, 1) < 0.5;
    set_formula(is_digital ? "sum(i,1,d,a[i]*z[i])>k" : "max(sum(i,1,d,a[i]*z[i])-k,0)", {"z[1..d]~normal(0,1)"});
    double deviation = 0;
    for (int i = 1; i <= length_; ++i) deviation = std::hypot(deviation, define_element("a", i, -1, 2));
    const double k = define("k", deviation * draw(-2, 6)) / deviation;
    const double tail = std::erfc(k / std::sqrt(2)) / 2;
    return is_digital ? tail : deviation * (std::exp(-k * k / 2) / std::sqrt(2 * M_PI) - k * tail);
  }
  double build_gamma_tail() {
    set_formula("sum(i,1,d,x[i])>k", {"x[1..d]~exponential(1)"});
    const double k = define("k", length_ * draw(0.5, 3));
    double value = 0;
    for (int i = 0; i < length_; ++i) value += std::exp(-k) * std::pow(k, i) / std::tgamma(i + 1);
    return value;
  }
  double build_gamma_moment() {
    set_formula("sum(i,1,d,x[i]^2)^p*exp(-sum(i,1,d,x[i]^2))", {"x[1..d]=-inf:inf"});
    return std::pow(M_PI, length_ / 2.0) * std::tgamma(length_ / 2.0 + define("p", draw(1, 4))) /
           std::tgamma(length_ / 2.0);
  }
  // Given u, the count is binomial. It is therefore uniform on 0 to d.
  double build_count() {
    set_formula("max(sum(i,1,d,x[i]<u)-k,0)", {"u=0:1", "x[1..d]=0:1"});
    const double k = define("k", draw(0, length_ - 1));
    double value = 0;
    for (int count = 0; count <= length_; ++count) value += std::max(count - k, 0.0) / (length_ + 1);
    return value;
  }

  Random random_;
  int length_;
  Problem problem_;
};

}  // namespace orthant::test
