#include <cmath>

#include "analysis/centered_form.hpp"
#include "analysis/domain_verification.hpp"
#include "analysis/narrow_features.hpp"
#include "analysis/reparametrization.hpp"
#include "expression/helpers.hpp"
#include "transforms/transform_set.hpp"

using namespace orthant;

TEST_CASE("the domain is empty only if interval arithmetic proves the integrand zero", "[analysis]") {
  CHECK(analyze_domain(build_model({"x>3", {"x=0:2"}})).is_empty);
  const std::string plateau = GENERATE("floor(x)<=0", "max(x-1,0)<=0", "ceil(x)>=2", "sign(x-1)>=1");
  CAPTURE(plateau);
  CHECK_FALSE(analyze_domain(build_model({plateau, {"x=0:2"}})).is_empty);
}

TEST_CASE("verify_domain rejects limits that exclude a nonzero part of the integrand", "[analysis]") {
  const Model model = build_model({"x<1.5", {"x=0:2"}});
  Domain domain = make_unanalyzed_domain(model);
  CHECK(verify_domain(model, domain));
  domain.axes[0].breakpoints.back() = model.graph->make_constant(1.5);
  CHECK(verify_domain(model, domain));
  domain.axes[0].breakpoints.back() = model.graph->make_constant(1);
  CHECK_FALSE(verify_domain(model, domain));
}

TEST_CASE("a variable inside norminv is replaced by a normal variable", "[analysis]") {
  const Model model = build_model({"norminv(x)^2", {"x=0.5:1"}});
  const Reparametrization result = substitute_normal_variables(model);
  CHECK(result.model.lower_limits[0].get_value() == 0);
  CHECK(result.model.upper_limits[0].get_value() == INFINITY);
  CHECK_THAT(test::evaluate(result.model.integrands[0], 20) / (400 * std::exp(-200) / std::sqrt(2 * M_PI)),
             WithinRel(1.0, 1e-5));
  CHECK_THAT(test::evaluate(result.user_variables[0], 0), WithinRel(0.5, 1e-5));
}

TEST_CASE("a logarithmic end becomes a power law", "[analysis]") {
  const Model model = build_model({"1/(x*log(x)^2)", {"x=2:inf"}});
  Reparametrization result = substitute_normal_variables(model);
  REQUIRE(substitute_logarithmic_variable(result, 0, 1));
  CHECK_THAT(result.model.lower_limits[0].get_value(), WithinRel(std::log(2), 1e-5));
  CHECK_THAT(test::evaluate(result.model.integrands[0], 1e30) * 1e60, WithinRel(1.0, 1e-5));

  CHECK(has_logarithm(model, 0));
  CHECK_FALSE(has_logarithm(result.model, 0));
}

TEST_CASE("the centred form overestimates in proportion to the square of the width", "[analysis]") {
  const test::ParsedFormula formula("x^2-2*x*y+y^2");
  const std::vector<Expr> nodes = find_reachable(formula.f);
  CenteredForm form(nodes);
  const double half_width = GENERATE(1e-2, 1e-4);
  const Interval range{5 - half_width, 5 + half_width};
  form.evaluate(std::array{range, range}, [](std::size_t, Interval&) {});
  const Interval enclosure = form.get_enclosure(nodes.size() - 1);
  CHECK(enclosure.contains(0));
  CHECK(enclosure.contains(4 * half_width * half_width));
  CHECK(enclosure.high - enclosure.low < 20 * half_width * half_width);
}

TEST_CASE("the enclosure check finds features that no mode explains, and none in a smooth integrand", "[analysis]") {
  const Model dip_model = build_model({"cos(exp(-(x-207)^2))", {"x=0:1000"}});
  const TransformSet dip(dip_model, 1);
  CHECK(dip.get_completeness() == Completeness::kEnclosure);
  CHECK_FALSE(dip.get_enclosure_check().has_hidden_features());

  const Model ovals_model = build_model({"(x^2+y^2)*((x-10)^2+y^2)<1", {"x=-inf:inf", "y=-inf:inf"}});
  CHECK(TransformSet(ovals_model, 1).get_enclosure_check().has_hidden_features());

  const Model smooth_model = build_model({"cos(x*y)*exp(-x)", {"x=0:1", "y=0:2"}});
  const TransformSet smooth(smooth_model, 1);
  CHECK(smooth.get_completeness() == Completeness::kEnclosure);
  CHECK_FALSE(smooth.get_enclosure_check().has_hidden_features());

  const Model high_dimensional_model = build_model({"cos(sum(i,1,5,x[i]))", {"x[1..5]=0:1"}});
  CHECK(TransformSet(high_dimensional_model, 1).get_completeness() == Completeness::kStatistical);
}

TEST_CASE("higher precision is chosen only if cancellation exceeds the tolerance", "[analysis]") {
  const Model model = build_model({"sqrt(x^2+1)-x", {"x=1e3:1e4"}});
  CHECK_FALSE(TransformSet(model, 1, 1e-3).uses_adaptive_precision());
  CHECK(TransformSet(model, 1, 1e-10).uses_adaptive_precision());
}

TEST_CASE("only a layer with an extremum on a background is a hidden feature", "[analysis]") {
  const auto count_hidden = [](const std::string& formula) {
    IntervalBounds bounds({{0, 1}, {0, 1}});
    return std::ranges::count(find_narrow_features(build_model({formula, {"x=0:1", "y=0:1"}}), bounds), true,
                              &NarrowFeature::is_hidden);
  };
  CHECK(count_hidden("1+exp(-1e8*(x-y)^2)") == 1);
  CHECK(count_hidden("y+erf(1e5*(x-0.5))-erf(1e5*(x-0.501))") == 2);
  CHECK(count_hidden("exp(-1e8*(x-y)^2)") == 0);
  CHECK(count_hidden("2+tanh(1e4*(x-y))") == 0);
  CHECK(count_hidden("1+exp(-10*(x-y)^2)") == 0);
}

TEST_CASE("a condition on any function of one solvable argument becomes breakpoints", "[analysis]") {
  const Domain domain = analyze_domain(build_model({"1+((x+y)^5+sin(x+y)<1)", {"x=0:0.2", "y=0:1"}}));
  CHECK(domain.axes[1].get_subinterval_count() == 2);
  CHECK_FALSE(domain.has_interior_discontinuity);
}

TEST_CASE("the mode search of a long sum is complete only if no term can be narrow", "[analysis]") {
  const auto [term, is_incomplete] = GENERATE(table<std::string, bool>({{"exp(-x*sin(i))", false},
                                                                        {"1/(2+x*sin(i))", false},
                                                                        {"exp(-1e6*(x-sin(i))^2)", true},
                                                                        {"1/(1e-6+(x-sin(i))^2)", true},
                                                                        {"exp(-x*i^2)", true}}));
  CAPTURE(term);
  const Model model = build_model({"sum(i,1,1000," + term + ")", {"x=0:1"}});
  CHECK(TransformSet(model, 1).get_analysis().is_mode_search_incomplete() == is_incomplete);
}
