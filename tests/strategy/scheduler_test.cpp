#include <cmath>

#include "expression/regroup.hpp"
#include "orthant/orthant.hpp"
#include "support/catch.hpp"
#include "support/suite.hpp"
#include "transforms/transform_set.hpp"

using namespace orthant;

namespace {

Problem make_cube_problem(const std::string& integrand, int dimension) {
  Problem problem{integrand};
  for (int i = 1; i <= dimension; ++i) problem.over.push_back(fmt::format("x{} = 0:1", i));
  return problem;
}

}  // namespace

TEST_CASE("the untuned problems are solved within a small budget, with valid error bars", "[methods]") {
  for (const test::ReferenceIntegral& reference : test::load_suite("untuned")) {
    if (reference.name == "shell-5d") continue;
    CAPTURE(reference.name);
    CHECK(test::classify_result(reference, test::integrate_with_budget(reference.problem, "auto", 30'000'000)) ==
          test::Outcome::kSolved);
  }
}

TEST_CASE("a looser tolerance needs no more evaluations, and a tighter one loses no accuracy", "[methods]") {
  Problem problem = make_cube_problem("exp(-30*((x2-x1^2)^2+(x3-x2^2)^2+(x4-x3^2)^2)-3*(0.8-x1)^2)", 4);
  std::uint64_t previous_count = 0;
  for (int digit_count = 2; digit_count <= 10; ++digit_count) {
    problem.settings.rel = std::pow(10, -digit_count);
    const Result result = test::integrate_with_budget(problem, "auto", 100'000'000);
    CHECK(result.status == Status::kConverged);
    CHECK(2 * std::exchange(previous_count, result.evaluations) <= 3 * result.evaluations);
  }
  problem = make_cube_problem("1/((1+exp(6*x1-4*x2+3*x3-5*x4))*(1+exp(4*x2+5*x5-6*x6+4*x7)))", 7);
  const auto get_error = [&](double tolerance) {
    problem.settings.rel = tolerance;
    return test::integrate_with_budget(problem, "auto", 3'000'000).error.value_or(1);
  };
  CHECK(get_error(1e-13) <= 2 * get_error(1e-7));
}

TEST_CASE("preintegration keeps the integral of kinks and jumps", "[methods]") {
  // The sum s of six uniform variables is symmetric about 3, and the mean of |s - 3| is 239/420.
  const auto [integrand, expected] = GENERATE(table<std::string, double>({
      {"abs(x1+x2+x3+x4+x5+x6-3)", 239.0 / 420},
      {"(x1+x2+x3+x4+x5+x6<3 ? 1 : 3)*cos(5*(x1-0.5))", 2 * std::sin(2.5) / 2.5},
  }));
  Problem problem = make_cube_problem(integrand, 6);
  CHECK(TransformSet(build_model(problem), 1).get_transformed_integrand(TransformKind::kPreintegrated) != nullptr);
  problem.settings.rel = 1e-4;
  const Result result = test::integrate_with_budget(problem, "qmc", 5'000'000);
  CHECK(result.status == Status::kConverged);
  CHECK_THAT(result.value.value_or(0), WithinAbs(expected, result.error.value_or(0)));
}

TEST_CASE("the integrand as written is no candidate if a thin cell holds a peak", "[methods]") {
  const Model model = build_model(make_cube_problem("x3+max(0,1e8-1e16*abs(x1-x2))", 3));
  CHECK(TransformSet(model, 1).get_transformed_integrand(TransformKind::kAsWritten) == nullptr);
}

TEST_CASE("regrouping keeps the values and hoists work out of the mixed program", "[methods]") {
  const Model model = build_model(make_cube_problem("exp(x3-2*x1+x4-x2)/(2+cos(x1-(x3-x2)/3))*x3*x1-x4+x1", 4));
  const std::vector<Expr> regrouped = regroup_operands(model.integrands, 4, 2, 3);
  const Program original_program = compile(model.integrands, 4);
  const Program regrouped_program = compile(regrouped, 4);
  const std::array point = {0.1, 0.7, 0.4, 0.9};
  CHECK_THAT(to_double(ExtendedInterpreter(regrouped_program)(point)),
             WithinRel(to_double(ExtendedInterpreter(original_program)(point)), 1e-14));
  CHECK(3 * split_program(regrouped, 4, 2).mixed.get_cost() < split_program(model.integrands, 4, 2).mixed.get_cost());
}
