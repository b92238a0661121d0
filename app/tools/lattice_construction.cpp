#include "tools/lattice_construction.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "orthant/fft.hpp"

namespace orthant {
namespace {

using std::uint32_t;
using std::uint64_t;

double omega(uint64_t k, uint64_t n) {
  const double x = static_cast<double>(k) / static_cast<double>(n);
  return 2 * M_PI * M_PI * (x * x - x + 1.0 / 6);
}

// The points generator^t mod modulus for t < length, with the running product over the chosen components at each point.
class Orbit {
 public:
  Orbit(uint64_t generator, uint64_t modulus, std::size_t length)
      : fft_({length}, {.thread_count = 1}), product_(length, 1), workspace_(length) {
    for (uint64_t power = 1; omega_.size() < length; power = power * generator % modulus)
      omega_.push_back(omega(power, modulus));
    spectrum_.assign(omega_.begin(), omega_.end());
    fft_.forward(spectrum_);
  }

  [[nodiscard]] std::size_t size() const { return product_.size(); }
  [[nodiscard]] const std::vector<double>& get_product() const { return product_; }

  // After this call, get_score(i) is sum_t omega(g^(i + t)) product(g^t), where g is the generator.
  void correlate() {
    std::ranges::copy(product_, workspace_.begin());
    fft_.forward(workspace_);
    for (std::size_t k = 0; k < size(); ++k) workspace_[k] = std::conj(workspace_[k]) * spectrum_[k];
    fft_.inverse(workspace_);
  }
  [[nodiscard]] double get_score(std::size_t i) const { return workspace_[i].real(); }

  void apply_component(std::size_t i, double weight) {
    for (std::size_t t = 0; t < size(); ++t) product_[t] *= 1 + weight * omega_[(i + t) % size()];
  }

 private:
  Fft<double> fft_;
  std::vector<double> omega_;
  std::vector<double> product_;
  std::vector<std::complex<double>> spectrum_;
  std::vector<std::complex<double>> workspace_;
};

uint64_t power_mod(uint64_t base, uint64_t exponent, uint64_t modulus) {
  uint64_t result = 1;
  for (; exponent != 0; exponent /= 2, base = base * base % modulus) {
    if (exponent % 2 == 1) result = result * base % modulus;
  }
  return result;
}

uint64_t find_primitive_root(uint64_t prime) {
  for (uint64_t candidate = 2;; ++candidate) {
    uint64_t order = 1;
    for (uint64_t power = candidate; power != 1; power = power * candidate % prime) ++order;
    if (order == prime - 1) return candidate;
  }
}

// The odd multiples of 2^-m are +-5^t / 2^m, and omega is even, so level m is one orbit of length 2^(m-2), taken twice.
// Levels 0 and 1 are the points 0 and 1/2.
class SequenceSearch {
 public:
  explicit SequenceSearch(int last_bits) {
    for (int m = 2; m <= last_bits; ++m) levels_.emplace_back(5, uint64_t{1} << m, std::size_t{1} << (m - 2));
  }

  // Returns the exponent of 5 that gives the best component for `weight` and the sizes 2^first_bits to 2^last_bits.
  std::size_t find_best_exponent(int first_bits, int last_bits, double weight) {
    while (static_cast<int>(levels_.size()) > last_bits - 1) levels_.pop_back();
    long double base = origin_product_ * (1 + weight * omega(0, 1)) + midpoint_product_ * (1 + weight * omega(1, 2));
    std::vector<double> scores = {0};
    std::vector<double> worst_ratio = {0};
    for (int m = 2; m <= last_bits; ++m) {
      Orbit& level = levels_[m - 2];
      level.correlate();
      base += 2 * std::accumulate(level.get_product().begin(), level.get_product().end(), 0.0L,
                                  [](long double sum, double p) { return sum + (p - 1); });
      // The candidates that are new at this level have the same scores at the earlier levels as the other half.
      for (std::size_t i = scores.size(); i < level.size(); ++i) {
        scores.push_back(scores[i - level.size() / 2]);
        worst_ratio.push_back(worst_ratio[i - level.size() / 2]);
      }
      for (std::size_t i = 0; i < level.size(); ++i) scores[i] += 2 * weight * level.get_score(i);
      if (m < first_bits) continue;
      // n e^2 = offset + score, where e is the worst-case error. For very large two-dimensional lattices, rounding
      // error can exceed this value.
      const auto offset = static_cast<double>(base - 2);
      const double min_score = std::max(offset + std::ranges::min(scores), 1e-9);
      for (std::size_t i = 0; i < level.size(); ++i)
        worst_ratio[i] = std::max(worst_ratio[i], (offset + scores[i]) / min_score);
    }
    return std::ranges::min_element(worst_ratio) - worst_ratio.begin();
  }

  void apply_component(std::size_t exponent, double weight) {
    origin_product_ *= 1 + weight * omega(0, 1);
    midpoint_product_ *= 1 + weight * omega(1, 2);
    for (Orbit& level : levels_) level.apply_component(exponent, weight);
  }

 private:
  std::vector<Orbit> levels_;
  double origin_product_ = 1;
  double midpoint_product_ = 1;
};

}  // namespace

Lattice construct_prime_lattice(uint32_t point_count, std::span<const double> weights) {
  const uint64_t root = find_primitive_root(point_count);
  Orbit orbit(root, point_count, point_count - 1);
  Lattice lattice{};
  double origin_product = 1;
  for (const double weight : weights) {
    orbit.correlate();
    double min_score = orbit.get_score(0);
    double abs_sum = 0;
    for (std::size_t i = 0; i < orbit.size(); ++i) {
      min_score = std::min(min_score, orbit.get_score(i));
      abs_sum += std::abs(orbit.get_product()[i]);
    }
    // Exact ties occur. They are broken in favour of the smallest component, independently of rounding.
    std::pair<uint64_t, std::size_t> chosen = {point_count, 0};
    for (std::size_t i = 0; i < orbit.size(); ++i) {
      if (orbit.get_score(i) <= min_score + 1e-13 * abs_sum)
        chosen = std::min(chosen, {power_mod(root, i, point_count), i});
    }
    lattice.generator.push_back(static_cast<uint32_t>(chosen.first));
    orbit.apply_component(chosen.second, weight);
    origin_product *= 1 + weight * omega(0, 1);
  }
  lattice.worst_case_error = std::sqrt(
      std::accumulate(orbit.get_product().begin(), orbit.get_product().end(), origin_product) / point_count - 1);
  return lattice;
}

std::vector<uint32_t> construct_lattice_sequence(int first_bits, std::span<const int> last_bits,
                                                 std::span<const double> weights) {
  SequenceSearch search(last_bits.front());
  std::vector<uint32_t> generator;
  for (std::size_t j = 0; j < weights.size(); ++j) {
    const std::size_t exponent = j == 0 ? 0 : search.find_best_exponent(first_bits, last_bits[j], weights[j]);
    search.apply_component(exponent, weights[j]);
    generator.push_back(static_cast<uint32_t>(power_mod(5, exponent, uint64_t{1} << 32)));
  }
  return generator;
}

}  // namespace orthant
