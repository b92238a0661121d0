#include "core/statistics.hpp"

#include <boost/math/distributions/students_t.hpp>
#include <boost/math/special_functions/gamma.hpp>

namespace orthant {

using DoublePolicy = boost::math::policies::policy<boost::math::policies::promote_double<false>>;

double compute_coverage_factor(double degrees_of_freedom) {
  const boost::math::students_t_distribution<double, DoublePolicy> distribution(std::fmax(degrees_of_freedom, 1.0));
  return quantile(distribution, 0.999);
}

double compute_chi_squared_tail(double chi2, int degrees_of_freedom) {
  if (!(chi2 > 0)) return 1;
  return std::isinf(chi2) ? 0 : boost::math::gamma_q(0.5 * degrees_of_freedom, 0.5 * chi2, DoublePolicy());
}

}  // namespace orthant
