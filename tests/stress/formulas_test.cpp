// ORTHANT_TEST_BACKEND=cuda runs this test on the GPU.
#include <fmt/format.h>

#include "primitives/backend.hpp"
#include "problem/model.hpp"
#include "support/executors.hpp"
#include "support/random_formula.hpp"

using namespace orthant;

TEST_CASE("random formulas evaluated on the back end match muParser", "[stress][random]") {
  ORTHANT_SKIP_IF_EXECUTOR_UNAVAILABLE();
  constexpr std::size_t kFormulaCount = 40;
  constexpr std::size_t kPointCount = 16;
  RunStatistics statistics;
  const auto backend = open_backend({.backend = test::get_backend_name()}, statistics);
  Random random(GENERATE(range(0, 8)), 0);
  std::vector<std::string> formulas;
  while (formulas.size() < kFormulaCount)
    formulas.push_back(test::make_random_formula(random, 1 + static_cast<int>(formulas.size() % 5)));
  const Model model =
      build_model({fmt::format("[x, y, {}]", fmt::join(formulas, ", ")), {"u=0:1", "v=0:1"}, {"x=4*u-2", "y=4*v-2"}});
  const Program program = compile(model.integrands, 2);
  std::vector<double> points(2 * kPointCount);
  std::ranges::generate(points, [&] { return random.draw_uniform(); });
  std::vector<double> values((2 + kFormulaCount) * kPointCount);  // The rows are x, y and the formulas.
  backend->make_batch_evaluator(std::make_shared<const Integrand>(Integrand{program, program}))
      ->evaluate(points, values);
  for (std::size_t i = 0; i < kPointCount; ++i) {
    const double x = values[i];
    const double y = values[kPointCount + i];
    for (std::size_t k = 0; k < kFormulaCount; ++k) {
      CAPTURE(formulas[k], x, y);
      const double expected = test::evaluate_with_muparser(formulas[k], x, y);
      CHECK_THAT(values[(2 + k) * kPointCount + i], WithinRel(expected, 1e-9) || WithinAbs(expected, 1e-11));
    }
  }
}
