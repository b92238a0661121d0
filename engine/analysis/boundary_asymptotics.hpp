// Evaluates the integrand along rays toward each limit and corner, in extended-exponent arithmetic, to measure its
// asymptotic decay.
#pragma once

#include <optional>
#include <string>

#include "analysis/variable_transform.hpp"

namespace orthant {

struct Divergence {
  std::vector<double> point;
  Expr cause;  // The singular operation. Empty if a tail diverges.
  std::size_t output_index = 0;
};

// A limit toward which the density decays or grows too slowly for a power transform.
struct SlowLimit {
  int axis;
  int side;                      // -1 for the lower limit and 1 for the upper one.
  bool is_convergent_power_law;  // Otherwise the density may be a power of a logarithm.
};

struct BoundaryAsymptotics {
  TransformParameters transform_parameters;  // Holds the powers that make the integrand smooth at each limit.
  std::optional<Divergence> divergence;
  std::optional<Diagnostic> reliability_issue;  // Why no error estimate can be given. Empty if one can.
  double relative_truncation_error = 0;  // The fraction of the integral of |f| that the arithmetic cannot resolve.
  double mixture_truncation_error = 0;   // The further fraction that mixture transforms exclude at singular corners.
  bool needs_extended = false;           // The integrand contributes where doubles overflow or underflow.
  bool has_oscillating_tail = false;     // The only reliability issue is a tail that converges by cancellation.
  bool has_algebraic_corner_decay =
      false;  // The decay is a power law in several variables jointly, which no per-axis transform makes smooth.
  std::vector<SlowLimit> slow_limits;
  Diagnostics findings;
  u64 evaluation_count = 0;
};

BoundaryAsymptotics analyze_boundaries(const Domain& domain, const std::vector<std::string>& names);

}  // namespace orthant
