#include "analysis/mode_distribution.hpp"

#include <cmath>

namespace orthant {

double compute_quantile(TailDistribution distribution, double u) {
  return compute_quantile_with_derivative(distribution, u).z;
}
double compute_log_density(TailDistribution distribution, double z) {
  return -0.5 * std::log(compute_inverse_square_density(distribution, z));
}

double MixtureComponent::get_marginal_stddev(int i) const {
  double stddev = 0;
  for (int j = 0; j <= i; ++j) {
    if (const double entry = cholesky_factor[i * get_dimension() + j]; entry != 0) stddev = std::hypot(stddev, entry);
  }
  return stddev;
}

double MixtureComponent::get_correlation_volume_ratio() const {
  double ratio = 1;
  for (int i = 0; i < get_dimension(); ++i) ratio *= get_conditional_stddev(i) / get_marginal_stddev(i);
  return ratio;
}

}  // namespace orthant
