#include "expression/helpers.hpp"
#include "expression/loop.hpp"

using namespace orthant;
using namespace orthant::test;

TEST_CASE("the domain, range and monotonicity in the traits table match each operation's values",
          "[formula][expression]") {
  Random random(1, 0);
  for (const Op op : list_arithmetic_operations()) {
    const OperationTraits& traits = get_traits(op);
    for (int trial = 0; trial < 300; ++trial) {
      std::array<double, 3> x{};
      for (double& value : x) value = draw_between(random, -2, 4);
      const double value = apply(op, x[0], x[1], x[2]);
      CAPTURE(traits.name, x[0], x[1], x[2], value);
      REQUIRE_FALSE((value < traits.range.low || value > traits.range.high));
      for (int i = 0; i < traits.arity; ++i) {
        if (x[i] < traits.domain[i].low || x[i] > traits.domain[i].high) REQUIRE(std::isnan(value));
        std::array moved = x;
        moved[i] += traits.monotonicity[i] == Monotonicity::kIncreasingInAbs ? std::copysign(0.1, x[i]) : 0.1;
        const double change = apply(op, moved[0], moved[1], moved[2]) - value;
        if (traits.monotonicity[i] != Monotonicity::kNone)
          REQUIRE_FALSE((traits.monotonicity[i] == Monotonicity::kDecreasing ? change > 0 : change < 0));
      }
    }
  }
}

TEST_CASE("each node has the set of its variables, and equal sets are shared", "[formula][expression]") {
  Graph graph;
  const Expr a = graph.make_input(3) * graph.make_input(700);
  const Expr b = call(Op::sin, graph.make_input(700)) + graph.make_input(3) / graph.make_parameter(2);
  const Expr c = a + graph.make_input(kFirstIndexInput) * graph.make_input(64);
  CHECK(a.get_variables().to_vector() == std::vector{3, 700});
  CHECK(&a.get_variables() == &b.get_variables());
  CHECK(c.get_variables().to_vector() == std::vector{3, 64, 700, kFirstIndexInput});
  CHECK(c.get_variables().size() == 4);
  CHECK_FALSE(c.get_variables().contains(67));
  CHECK(a.get_variables().is_subset_of(c.get_variables()));
  CHECK_FALSE(c.get_variables().is_subset_of(a.get_variables()));
  CHECK(a.get_variables().contains(700));
  CHECK_FALSE(a.get_variables().contains(4));
  CHECK(graph.make_parameter(1).get_variables().empty());
  CHECK(ParsedFormula("sum(i,1,500,sin(i*y))").f.get_variables() == VariableSet(1));
}

TEST_CASE("a fingerprint depends on a function's kind, data and body, and on nothing else", "[formula][expression]") {
  const auto get_fingerprint = [](const std::string& formula) {
    return ParsedFormula(formula).f.get_function()->get_fingerprint();
  };
  const std::uint64_t reference = get_fingerprint("sum(i,1,500,sin(i*x))");
  CHECK(get_fingerprint("sum(k,1,500,sin(k*(y+1)))") == reference);
  CHECK(get_fingerprint("sum(i,2,501,sin(i*x))") != reference);
  CHECK(get_fingerprint("sum(i,1,500,cos(i*x))") != reference);
  CHECK(get_fingerprint("sum(i,1,500,sin(i*x+1))") != get_fingerprint("sum(i,1,500,sin(i*x+2))"));
  CHECK(make_test_interpolant(1, true)->get_fingerprint() == make_test_interpolant(1, true)->get_fingerprint());
  CHECK(make_test_interpolant(1, true)->get_fingerprint() != make_test_interpolant(1, false)->get_fingerprint());
}

TEST_CASE("a program can have no outputs", "[formula]") {
  const Program program = compile(std::span<const Expr>(), 3);
  CHECK(program.input_count == 3);
  CHECK(program.outputs.empty());
}
