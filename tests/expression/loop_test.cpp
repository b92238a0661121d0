#include "expression/loop.hpp"

#include "core/cancellation.hpp"
#include "expression/helpers.hpp"

using namespace orthant;
using namespace orthant::test;

TEST_CASE("any term of a loop can be written out", "[formula][expression]") {
  const ParsedFormula parsed("sum(i,3,1002,sin(i*x)/i^2)");
  CHECK(count_loop_terms(parsed.f) == 1000);
  CHECK(count_loop_terms(parsed.f + 1) == 0);
  CHECK_THAT(evaluate(make_loop_term(parsed.f, 997), 0.5), WithinRel(std::sin(500) / 1e6, 1e-15));
}

TEST_CASE("the terms of a loop that are singular in a box are found without adding nodes", "[formula][expression]") {
  const ParsedFormula parsed("sum(i,1,100000,1/(x-i)+abs(y-i)+(x*y>1e9+i))");
  IntervalBounds bounds({{70000.5, 70002}, {4.5, 5.5}});
  const int node_count = parsed.f.get_graph().size();
  const auto find_terms = [&](Singularity::Kind kind, std::size_t max_term_count) {
    return find_singular_terms(
        parsed.f, bounds, [kind](SingularityReach reach) { return reach.kind == kind; }, max_term_count);
  };
  CHECK(find_terms(Singularity::Kind::kPole, 2).indices == std::vector<std::size_t>{70000, 70001});
  CHECK(find_terms(Singularity::Kind::kPole, 2).is_complete);
  CHECK_FALSE(find_terms(Singularity::Kind::kPole, 1).is_complete);
  CHECK(find_terms(Singularity::Kind::kKink, 9).indices == std::vector<std::size_t>{4});
  CHECK(find_terms(Singularity::Kind::kJump, 9).indices.empty());
  CHECK(find_terms(Singularity::Kind::kJump, 9).is_complete);
  CHECK(parsed.f.get_graph().size() == node_count);
}

TEST_CASE("the bounds of a loop isolate the terms that could be undefined", "[formula][interval]") {
  const Interval bounds = bound_formula("sum(i,1,100000,1/(x-i)^2)", {777.25, 777.75});
  CHECK_FALSE(bounds.may_be_undefined);
  CHECK(bounds.low > 3);
  CHECK(bounds.high < 36);
  CHECK(bound_formula("sum(i,1,100000,1/(x-i)^2)", {777.25, 778}).may_be_undefined);
}

TEST_CASE("the rounding error of a loop does not grow with its length", "[formula][expression]") {
  CHECK_THAT(evaluate(ParsedFormula("sum(i,1,1000000,x+0*i)").f, 0.1), WithinRel(1e5, 1e-15));
}

TEST_CASE("a loop can be cancelled while it is tabulated or evaluated", "[formula][expression]") {
  const std::string formula = "sum(i,1,100000,sin(i*x)/i^2)";
  const ParsedFormula parsed(formula);
  std::stop_source stop_source;
  stop_source.request_stop();
  const CancellationScope scope(stop_source.get_token());
  CHECK_THROWS_AS(ParsedFormula(formula), Cancelled);
  CHECK_THROWS_AS(evaluate(parsed.f, 1), Cancelled);
  CHECK_THROWS_AS(evaluate(parsed.f, 1e-200), Cancelled);
}
