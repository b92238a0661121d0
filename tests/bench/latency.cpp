// Measures the time to the first estimate on an initialized device, for a new formula and after a parameter change.
//   orthant-latency BACKEND
#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "run/run.hpp"
#include "support/families.hpp"

namespace {

using namespace orthant;

double time_first_estimate(const Problem& problem) {
  const Stopwatch stopwatch;
  Run run(problem);
  while (run.is_running() && !run.advance()) {
  }
  return stopwatch.get_elapsed_seconds();
}

}  // namespace

int main(int argc, char** argv) try {
  constexpr int kChangeCount = 21;
  std::random_device entropy;  // Randomizes the formulas, so that none is in the kernel cache.
  const std::string backend = argc > 1 ? argv[1] : "cuda";
  time_first_estimate({fmt::format("x*{}", entropy()), {"x=0:1"}, {}, {}, {.backend = backend}});
  for (const int dimension : {2, 4, 8}) {
    for (const char* method : {"auto", "vegas", "qmc"}) {
      Problem problem = test::make_random_integral(0, dimension, entropy()).problem;
      problem.integrand = fmt::format("exp(-a*x1*x2)*{}", problem.integrand);
      problem.parameters = {{"a", 1}};
      problem.settings = {.method = method, .backend = backend, .rel = 1e-4};
      const double new_formula_seconds = time_first_estimate(problem);
      std::vector<double> change_seconds;
      for (int change = 0; change < kChangeCount; ++change) {
        problem.parameters[0].value += 0.1;
        change_seconds.push_back(time_first_estimate(problem));
      }
      std::ranges::sort(change_seconds);
      fmt::print("{}-D {:6} new formula {:6.1f} ms   changed parameter {:5.2f} ms (median), {:5.2f} ms (worst)\n",
                 dimension, method, 1e3 * new_formula_seconds, 1e3 * change_seconds[kChangeCount / 2],
                 1e3 * change_seconds.back());
    }
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
