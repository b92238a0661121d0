// Constructs generating vectors by the fast component-by-component search (Nuyens and Cools, 2006).
//
// With omega(x) = 2 pi^2 (x^2 - x + 1/6), a lattice's squared worst-case error is
// -1 + mean_k prod_j (1 + gamma_j omega({k z_j / n})). Ordering candidates and points by the powers of a generator
// turns the scores of all candidates into one cyclic convolution.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace orthant {

struct Lattice {
  std::vector<std::uint32_t> generator;
  double worst_case_error;
};

// Constructs a lattice rule. point_count must be prime.
Lattice construct_prime_lattice(std::uint32_t point_count, std::span<const double> weights);

// Returns one generating vector for all sizes 2^m with m >= first_bits (Cools, Kuo and Nuyens, 2006). Each component
// minimises the worst ratio, over m, of its error to the best possible error at that m. Component j is optimized for m
// <= last_bits[j], and last_bits must be non-increasing.
std::vector<std::uint32_t> construct_lattice_sequence(int first_bits, std::span<const int> last_bits,
                                                      std::span<const double> weights);

}  // namespace orthant
