// Quantiles and tail probabilities of sampling distributions.
#pragma once

namespace orthant {

// Returns the number of standard errors that contains the true value with probability 0.998, from Student's t.
double compute_coverage_factor(double degrees_of_freedom);
// Returns the probability that a chi-squared variable is at least `chi2`.
double compute_chi_squared_tail(double chi2, int degrees_of_freedom);

}  // namespace orthant
