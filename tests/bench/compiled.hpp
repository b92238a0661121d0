// The integrands of the benchmark suite as C++ functors on the unit cube, written without std::pow.
#pragma once

#include <array>
#include <cmath>

namespace orthant::test {

template <int kCount, class Term>
double sum(const Term& term) {
  double total = 0;
  for (int i = 0; i < kCount; ++i) total += term(i);
  return total;
}

template <int kCount>
double compute_squared_distance(const double* x, double center) {
  return sum<kCount>([&](int i) { return (x[i] - center) * (x[i] - center); });
}

// Returns the sum of (first_weight + i) x[i].
template <int kCount>
double compute_weighted_sum(const double* x, int first_weight) {
  return sum<kCount>([&](int i) { return (first_weight + i) * x[i]; });
}

template <int kExponent>
double power(double x) {
  if constexpr (kExponent == 1) {
    return x;
  } else {
    return power<kExponent / 2>(x * x) * (kExponent % 2 == 1 ? x : 1);
  }
}

// Calls visit<dimension>(name, functor) for each integrand.
template <class Visitor>
void for_each_compiled_integrand(const Visitor& visit) {
  visit.template operator()<8>("oscillatory-8d",
                               [](const double* x) { return std::cos(compute_weighted_sum<8>(x, 1)); });
  visit.template operator()<6>("product-peak-6d", [](const double* x) {
    double product = 1;
    for (int i = 0; i < 6; ++i) product *= 1.0 / 2500 + compute_squared_distance<1>(x + i, 0.5);
    return 1 / product;
  });
  visit.template operator()<3>("corner-peak-3d",
                               [](const double* x) { return 1 / power<4>(1 + compute_weighted_sum<3>(x, 1)); });
  visit.template operator()<8>("corner-peak-8d",
                               [](const double* x) { return 1 / power<9>(1 + compute_weighted_sum<8>(x, 1)); });
  visit.template operator()<5>("gaussian-5d",
                               [](const double* x) { return std::exp(-625 * compute_squared_distance<5>(x, 0.5)); });
  visit.template operator()<8>("gaussian-8d",
                               [](const double* x) { return std::exp(-625 * compute_squared_distance<8>(x, 0.5)); });
  visit.template operator()<8>(
      "kink-8d", [](const double* x) { return std::exp(-10 * sum<8>([&](int i) { return std::abs(x[i] - 0.5); })); });
  visit.template operator()<6>("step-6d", [](const double* x) {
    return sum<6>([&](int i) { return x[i] < (4 + i) / 10.0; }) == 6 ? std::exp(compute_weighted_sum<6>(x, 5)) : 0;
  });
  visit.template operator()<8>("box-22-8d",
                               [](const double* x) { return power<11>(compute_squared_distance<8>(x, 0)); });
  visit.template operator()<8>("box-15-8d", [](const double* x) {
    return power<7>(compute_squared_distance<8>(x, 0)) * std::sqrt(compute_squared_distance<8>(x, 0));
  });
  visit.template operator()<6>("three-peaks-6d", [](const double* x) {
    return std::exp(-100 * compute_squared_distance<6>(x, 0.23)) +
           std::exp(-100 * compute_squared_distance<6>(x, 0.39)) +
           std::exp(-100 * compute_squared_distance<6>(x, 0.74));
  });
  visit.template operator()<6>("correlated-6d", [](const double* x) {
    const std::array y = {x[0] - 0.47, x[1] - 0.52, x[2] - 0.44, x[3] - 0.55, x[4] - 0.49, x[5] - 0.53};
    return std::exp(-100 * compute_squared_distance<6>(y.data(), 0) -
                    400 * sum<5>([&](int i) { return compute_squared_distance<1>(&y[i], y[i + 1]); }));
  });
  visit.template operator()<5>("ball-5d", [](const double* x) {
    return compute_squared_distance<5>(x, 0) < 1 ? std::exp(-compute_squared_distance<5>(x, 0)) : 0;
  });
  visit.template operator()<12>("keister-12d", [](const double* x) {
    const double squared_radius = 144 * compute_squared_distance<12>(x, 0.5);
    return power<12>(12) * std::cos(std::sqrt(squared_radius)) * std::exp(-squared_radius);
  });
}

}  // namespace orthant::test
