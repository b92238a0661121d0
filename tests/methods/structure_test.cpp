#include <algorithm>

#include "core/diagnostics.hpp"
#include "methods/structured_families.hpp"
#include "orthant/integrate.hpp"
#include "support/catch.hpp"
#include "support/suite.hpp"

using namespace orthant;

namespace {

// `over` and `let` may use d.
Problem make_structured_problem(std::string integrand, std::vector<std::string> over, int dimension,
                                std::vector<std::string> let = {}) {
  return {std::move(integrand),
          std::move(over),
          std::move(let),
          {{"d", static_cast<double>(dimension)}},
          {.backend = "cpu", .rel = 1e-8, .max_time = 1e6, .threads = 1}};
}

Problem make_gaussian_chain(int length) {
  return make_structured_problem("normpdf(x[1])*prod(i,2,d,normpdf(x[i],0.8*x[i-1],1))", {"x[1..d]=-inf:inf"}, length);
}

Result integrate_by(Problem problem, const std::string& method) {
  problem.settings.method = method;
  return integrate(problem);
}

bool reports_code(const Result& result, DiagnosticCode code) {
  return std::ranges::count(result.diagnostics, code, &Diagnostic::code) > 0;
}

void check_structured_value(const Result& result, double expected, const std::string& method) {
  CAPTURE(result.problem.integrand, result.warnings);
  REQUIRE(result.status == Status::kConverged);
  CHECK(result.method == method);
  // The references of the suite are rounded.
  CHECK_THAT(*result.value, WithinAbs(expected, *result.error + 5e-10 * std::abs(expected)));
}

}  // namespace

TEST_CASE("auto eliminates the variables of chains, stars and functions of a sum", "[structure]") {
  for (test::ReferenceIntegral& reference : test::load_suite("structure")) {
    if (reference.name.starts_with("ising") || reference.name == "borehole-8" ||
        reference.name == "lognormal-diffusion-32")
      continue;
    reference.problem.settings.max_time = 1e6;
    check_structured_value(integrate(reference.problem), reference.value, "elimination");
  }
}

TEST_CASE("the error bars of random chains, stars and ridges hold", "[structure]") {
  constexpr int kProblemCount = 1000;
  int converged_count = 0;
  int outside_count = 0;
  for (int seed = 0; seed < kProblemCount; ++seed) {
    const test::ReferenceIntegral reference =
        test::StructuredFamilies(seed).make_integral(seed % test::StructuredFamilies::kFamilyCount);
    CAPTURE(reference.name, seed);
    const Result result = test::integrate_with_budget(reference.problem, "elimination", 20'000'000);
    REQUIRE(test::classify_result(reference, result) != test::Outcome::kWrong);
    converged_count += result.status == Status::kConverged;
    outside_count += result.error && test::get_absolute_error(reference, result) > *result.error;
  }
  CHECK(converged_count >= kProblemCount * 97 / 100);
  CHECK(outside_count <= kProblemCount / 100);
}

TEST_CASE("elimination finds the structure in other spellings", "[structure]") {
  const std::vector<std::string> cube = {"x[1..d]=0:1"};
  const std::vector<std::string> space = {"x[1..d]=-inf:inf"};
  const std::vector<std::string> normals = {"z[1..d]~normal(0,1)"};
  const std::vector<std::pair<Problem, double>> cases = {
      {make_structured_problem("exp(-x[1]^2)*prod(i,2,d,exp(-(x[mod(3*i-3,d)+1]-x[mod(3*i-6,d)+1])^2))", space, 8),
       std::pow(M_PI, 4)},
      {make_structured_problem("cos(1+sum(i,1,d,1.4*x[i]))", cube, 10),
       std::cos(8) * std::pow(std::sin(0.7) / 0.7, 10)},
      {make_structured_problem("(1+sum(i,1,d,x[i]))^(-d-1)", cube, 10), 1 / std::tgamma(12)},
      {make_structured_problem("sum(i,2,d,x[i]*x[i-1])", cube, 10), 2.25},
      {make_structured_problem("abs(sum(i,1,d,w[i]))", normals, 6, {"w[0]=0", "w[i]=w[i-1]+z[i]"}),
       std::sqrt(182 / M_PI)},
      {make_structured_problem("x[1]*x[2]", {"x[1..d]=0:2"}, 10), 1024},
      {make_structured_problem("prod(i,1,d,1/sqrt(x[i]))", cube, 10), 1024},
      {make_structured_problem("prod(i,1,d,1/(1+x[i]^2))", space, 10), std::pow(M_PI, 10)},
      {make_structured_problem("exp(-sum(i,1,d,(x[i]-1e3*i)^2))", space, 10), std::pow(M_PI, 5)},
      {make_structured_problem("prod(i,1,d/2,abs(x[2*i]-x[2*i-1]))", cube, 10), std::pow(3, -5)},
      {make_structured_problem("max(x[1],x[2],x[3],x[4],x[5],x[6])<0.9", cube, 6), std::pow(0.9, 6)},
      {make_structured_problem("prod(i,1,d,S[i]>100)", normals, 6, {"S[0]=100", "S[i]=S[i-1]*exp(0.02*z[i])"}),
       231.0 / 1024}};
  for (const auto& [problem, expected] : cases) check_structured_value(integrate(problem), expected, "elimination");
}

TEST_CASE("elimination makes no false claim about hidden mass, atoms or divergence", "[structure]") {
  const std::vector<std::pair<Problem, double>> cases = {
      {make_structured_problem("prod(i,1,d,1+1e3*exp(-1e10*(x[i]-0.3)^2))", {"x[1..d]=0:1"}, 8),
       std::pow(1 + 1e-2 * std::sqrt(M_PI), 8)},
      {make_structured_problem("prod(i,1,d,(normpdf(x[i])+normpdf(x[i],300,1))/2)", {"x[1..d]=-inf:inf"}, 8), 1},
      {make_structured_problem("prod(i,1,d,1+tanh(1e6*(x[i]-0.3))-tanh(1e6*(x[i]-0.3001)))", {"x[1..d]=0:1"}, 8),
       std::pow(1.0002, 8)},
      {make_structured_problem("prod(i,1,d,(x[i]-sin(x[i]))/x[i]^3)", {"x[1..d]=0:1"}, 6),
       std::pow(0.16392818052160962, 6)},
      {make_structured_problem("1-normcdf(x)^2", {"x=8:inf"}, 1), 1.5100524823893e-16},
      {make_structured_problem("1/((1-x)*log(1-x)^2)", {"x=0.5:1"}, 1), 1 / std::log(2)},
      {make_structured_problem("sum(i,1,d,max(z[i],0))>0", {"z[1..d]~normal(0,1)"}, 8), 255.0 / 256},
      {make_structured_problem("prod(i,1,d,normpdf(x[i])/(x[i]-20)^2)", {"x[1..d]=-inf:inf"}, 8), NAN},
      {make_structured_problem("prod(i,1,d,1/x[i])", {"x[1..d]=0:1"}, 8), NAN},
      {make_structured_problem("exp(-sum(i,2,d,(x[i]-x[i-1])^2))", {"x[1..d]=-inf:inf"}, 8), NAN},
      {make_structured_problem("prod(i,1,d,sqrt(900-x[i]^2)*normpdf(x[i]))", {"x[1..d]=-inf:inf"}, 8), NAN}};
  for (const auto& [problem, expected] : cases) {
    CAPTURE(problem.integrand);
    const Result result = test::integrate_with_budget(problem, "elimination", 300'000);
    CHECK((!result.error || std::abs(*result.value - expected) <= *result.error));
  }
}

TEST_CASE("the result describes the factor graph and the marginals", "[structure]") {
  const Result result = integrate(make_gaussian_chain(12));
  check_structured_value(result, 1, "elimination");
  CHECK(result.findings == std::vector<std::string>{"a factor graph of 12 variables and width 1"});
  REQUIRE(result.structure != nullptr);
  CHECK(result.structure->width == 1);
  const Structure::Variable& first = result.structure->variables.at(0);
  REQUIRE(first.name == "x[1]");
  REQUIRE(!first.nodes.empty());
  for (std::size_t k = 0; k < first.nodes.size(); ++k)
    CHECK_THAT(first.densities[k],
               WithinAbs(std::exp(-first.nodes[k] * first.nodes[k] / 2) / std::sqrt(2 * M_PI), 1e-7));
}

TEST_CASE("the evaluations of a chain grow in proportion to its length", "[structure]") {
  const Result result = integrate(make_gaussian_chain(400));
  check_structured_value(result, 1, "elimination");
  CHECK(result.evaluations < 25 * integrate(make_gaussian_chain(40)).evaluations);
}

TEST_CASE("with structure off, auto samples the whole integrand", "[structure]") {
  Problem problem = make_structured_problem("prod(i,1,d,2*x[i])", {"x[1..d]=0:1"}, 8);
  problem.settings.rel = 1e-3;
  CHECK(integrate(problem).method == "elimination");
  problem.settings.structure = "off";
  const Result result = integrate(problem);
  CHECK(result.status == Status::kConverged);
  CHECK(result.method != "elimination");
  CHECK(result.structure == nullptr);
}

TEST_CASE("a graph that is too wide goes to another method, or is reported", "[structure]") {
  Problem problem = make_structured_problem("exp(sum(i,1,d,sum(j,i+1,d,x[i]*x[j]))/20)", {"x[1..d]=0:1"}, 12);
  problem.settings.rel = 1e-3;
  problem.settings.max_memory = 1 << 24;
  const Result automatic = integrate(problem);
  CHECK(automatic.status == Status::kConverged);
  CHECK(automatic.warnings.empty());
  const Result requested = integrate_by(problem, "elimination");
  CHECK(requested.status == Status::kMemoryLimit);
  CHECK_THAT(requested.warnings.at(0), ORTHANT_CONTAINS("width 11") && ORTHANT_CONTAINS("bytes"));
  problem.integrand = "sin(sum(i,1,d,x[i]))/(1+prod(i,1,d,x[i]))";
  const Result unstructured = integrate_by(problem, "elimination");
  CHECK(unstructured.status == Status::kUnreliable);
  CHECK(reports_code(unstructured, DiagnosticCode::kUnconfirmedStructure));
}

TEST_CASE("elimination handles lists, complex values and values beyond the range of a double", "[structure]") {
  const Result list = integrate(make_structured_problem("[1,z[1]*z[2],z[2]^2]", {"z[1..d]~normal(0,2)"}, 8));
  check_structured_value(list, 1, "elimination");
  CHECK(std::abs(*list.components[1].value) <= *list.components[1].error);
  CHECK_THAT(*list.components[2].ratio, WithinRel(4, 1e-7));
  const Result complex = integrate(make_structured_problem("exp(I*sum(i,1,d,z[i]))", {"z[1..d]~normal(0.1,1)"}, 8));
  check_structured_value(complex, std::exp(-4) * std::cos(0.8), "elimination");
  CHECK_THAT(*complex.imag, WithinAbs(std::exp(-4) * std::sin(0.8), *complex.error));
  const Result tiny = integrate(make_structured_problem("exp(-sum(i,1,d,x[i]^2+100))", {"x[1..d]=-inf:inf"}, 20));
  CHECK_THAT(tiny.log_abs_value.value(), WithinAbs(10 * std::log(M_PI) - 2000, tiny.relative_error.value()));
}

TEST_CASE("elimination works in sweeps, and with checkpoints, histograms and events", "[structure]") {
  Problem problem = make_structured_problem("prod(i,1,d,2*x[i])", {"x[1..d]=0:1"}, 6);
  SECTION("a sweep") {
    problem.integrand = "prod(i,1,d,a*x[i])";
    problem.sweeps = {"a=2:4:2"};
    const Result result = integrate(problem);
    check_structured_value(result.sweep.at(0), 1, "elimination");
    check_structured_value(result.sweep.at(1), 64, "elimination");
  }
  SECTION("a checkpoint") {
    problem.settings.checkpoint = test::make_temporary_directory() / "run";
    const Result first = integrate(problem);
    CHECK(std::filesystem::exists(problem.settings.checkpoint));
    CHECK(integrate(problem).value == first.value);
    Problem other = problem;
    other.integrand += "*2";
    CHECK_THROWS_AS(integrate(other), InputError);
    problem.settings.structure = "off";
    problem.settings.rel = 1e-3;
    CHECK(integrate(problem).status == Status::kConverged);
  }
  SECTION("a histogram and events") {
    problem.histograms = {"x[1]=0:1:2"};
    problem.settings.events = 100;
    const Result result = integrate(problem);
    check_structured_value(result, 1, "elimination");
    CHECK_THAT(result.histograms.at(0).values[0], WithinAbs(0.25, 2 * result.histograms[0].errors[0]));
    CHECK(result.events->weights.size() == 100);
  }
}

TEST_CASE("a tensor train's error covers the true value", "[structure]") {
  for (test::ReferenceIntegral& reference : test::load_suite("structure")) {
    if (reference.name != "ising-c32" && reference.name != "borehole-8") continue;
    reference.problem.settings.max_time = 1e6;
    const Result result = integrate_by(reference.problem, "tensor-train");
    check_structured_value(result, reference.value, "tensor-train");
    CHECK(result.structure->variables.at(3).rank > 1);
  }
  const Result kinked =
      integrate_by(make_structured_problem("abs(sum(i,1,d,x[i])-4)", {"x[1..d]=0:1"}, 8), "tensor-train");
  CHECK(reports_code(kinked, DiagnosticCode::kUnconfirmedStructure));
  CHECK(!kinked.value);
  const Result dip = integrate_by(make_structured_problem("1-exp(-1e6*(x-0.3)^2)", {"x=0:1"}, 1), "tensor-train");
  CHECK((!dip.error || std::abs(*dip.value - (1 - 1e-3 * std::sqrt(M_PI))) <= *dip.error));
}

// The payoff has Margrabe's value, and both of its sums have all variables.
TEST_CASE("auto rotates normal variables and integrates across a kink", "[structure]") {
  Problem problem = make_structured_problem("max(exp(sum(i,1,d,0.1*z[i])-0.06)-exp(sum(i,1,d,(-1)^i*0.1*z[i])-0.06),0)",
                                            {"z[1..d]~normal(0,1)"}, 12);
  problem.settings.rel = 1e-5;
  const Result result = integrate(problem);
  check_structured_value(result, std::erf(std::sqrt(0.03)), "qmc");
  CHECK(reports_code(result, DiagnosticCode::kRotation));
}
