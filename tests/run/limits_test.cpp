// What a run keeps when a failure, a deadline or a stop ends it.
#include "core/cancellation.hpp"
#include "orthant/orthant.hpp"
#include "run/run.hpp"
#include "support/catch.hpp"
#include "support/suite.hpp"

using namespace orthant;

TEST_CASE("a divergent or undefined entry leaves the other entries their estimates", "[run]") {
  const Result result = integrate({"[x, 1/x, sqrt(x - 0.5), x^2]", {"x=0:1"}});
  CHECK(result.status == Status::kUndefined);
  REQUIRE(result.components.size() == 4);
  CHECK(result.components[0].status == Status::kConverged);
  CHECK(result.components[1].status == Status::kDivergent);
  CHECK(result.components[2].status == Status::kUndefined);
  CHECK_FALSE(result.components[1].value);
  CHECK_THAT(result.components[0].value.value(), WithinRel(0.5, 1e-6));
  CHECK_THAT(result.components[3].value.value(), WithinRel(1.0 / 3, 1e-6));
  CHECK_THAT(to_json(result), ORTHANT_CONTAINS("statuses") && ORTHANT_CONTAINS("not_integrable"));
}

TEST_CASE("an undefined sample during histogram sampling gives the status undefined", "[run]") {
  const Result result = integrate({.integrand = "exp(-x^2)*sqrt(1-1.0002*sin(40*x)^200)",
                                   .over = {"x=-inf:inf"},
                                   .settings = {.method = "cubature", .max_evals = 120, .threads = 1},
                                   .histograms = {"x=0:1:4"}});
  CHECK(result.status == Status::kUndefined);
}

TEST_CASE("a stop request before the run gives a cancelled result", "[run]") {
  const std::stop_source stop_source;
  stop_source.request_stop();
  const Result result = integrate({"exp(-x^2)", {"x=-inf:inf"}}, nullptr, {}, stop_source.get_token());
  CHECK(result.status == Status::kCancelled);
  CHECK_FALSE(result.value);
}

TEST_CASE("steps that are cancelled do not change the result", "[run]") {
  Problem problem = test::make_random_integral(GENERATE(3, 9, 10, 13), 4, 1).problem;
  problem.settings = {
      .method = GENERATE("auto", "cubature", "vegas", "qmc"), .backend = "cpu", .rel = 1e-5, .max_evals = 300'000};
  Run run(problem);
  while (run.is_running()) {
    {
      const CancellationScope expired_deadline({}, -1);
      run.advance();
    }
    run.advance();
  }
  CHECK(run.get_result().value == integrate(problem).value);
}

TEST_CASE("the time limit covers a whole sweep", "[run]") {
  // Each value would run for the whole time limit.
  const Result result =
      integrate({.integrand = "abs(sin(a*sum(i, 1, 8, i*x[i]^2)))",
                 .over = {"x[1..8] = 0:1"},
                 .settings = {.backend = "cpu", .rel = 1e-12, .max_time = 0.5, .threads = 1, .structure = "off"},
                 .sweeps = {"a = 1:2:4000"}});
  CHECK(result.status >= Status::kTimeLimit);
  CHECK(result.sweep.back().status == Status::kTimeLimit);
  CHECK(result.sweep.back().evaluations == 0);
}
