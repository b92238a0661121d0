#include "dynamics/guiding_centre/theory.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <utility>

namespace orthant::dynamics {
namespace {

using ComplexDouble = std::complex<double>;

constexpr double kNeutralWaveNumberWithWalls = 0.8660254037844386;
constexpr int kHarmonicCount = 3000;

// Each mode exp(i m y) of the density is coupled only to its neighbours. With
// d_m = 2 gamma / (k (1 - 1 / (k^2 + m^2))), this continued fraction vanishes for a solution that decays with m
// (Meshalkin and Sinai). m is an integer for the periodic flow, and a half-integer between walls.
ComplexDouble compute_dispersion_residual(ComplexDouble gamma, double k, bool has_walls) {
  const auto d = [&](double m) { return 2.0 * gamma / (k * (1 - 1 / (k * k + m * m))); };
  const double first_mode = has_walls ? 0.5 : 0;
  // For large m, d is constant, so the tail of the continued fraction is the fixed point of tail = 1 / (d + tail).
  const ComplexDouble asymptotic_d = d(first_mode + kHarmonicCount);
  const ComplexDouble root = std::sqrt(asymptotic_d * asymptotic_d + 4.0);
  ComplexDouble tail = ((root * std::conj(asymptotic_d)).real() < 0 ? -root - asymptotic_d : root - asymptotic_d) / 2.0;
  for (int m = kHarmonicCount; m > 0; --m) tail = 1.0 / (d(first_mode + m) + tail);
  return has_walls ? d(first_mode) + ComplexDouble(0, 1) + tail : d(0) / 2.0 + tail;
}

}  // namespace

double compute_rayleigh_growth_rate(double k, bool has_walls) {
  if (k >= (has_walls ? kNeutralWaveNumberWithWalls : 1)) return 0;
  // Apply the secant method, with initial guesses at several phase speeds.
  for (const double phase_speed : {0.0, 0.3, 0.6, 0.9}) {
    ComplexDouble previous_gamma(0.2 * k * (1 - k), phase_speed * k);
    ComplexDouble gamma = previous_gamma * 1.05;
    ComplexDouble previous_residual = compute_dispersion_residual(previous_gamma, k, has_walls);
    for (int iteration = 0; iteration < 60 && gamma.real() > 0; ++iteration) {
      const ComplexDouble residual = compute_dispersion_residual(gamma, k, has_walls);
      if (std::abs(residual) < 1e-11) return gamma.real();
      const ComplexDouble next_gamma = gamma - residual * (gamma - previous_gamma) / (residual - previous_residual);
      previous_gamma = std::exchange(gamma, {std::max(next_gamma.real(), gamma.real() / 4), next_gamma.imag()});
      previous_residual = residual;
    }
  }
  return NAN;
}

double compute_shoucri_growth_rate(double k) {
  return std::max(k * kNeutralWaveNumberWithWalls * (kNeutralWaveNumberWithWalls - k), 0.0);
}

}  // namespace orthant::dynamics
