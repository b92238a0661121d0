// Sampling in single precision, on the back end that ORTHANT_TEST_BACKEND names.
#include <fmt/core.h>

#include "expression/tape.hpp"
#include "orthant/orthant.hpp"
#include "problem/model.hpp"
#include "run/run.hpp"
#include "support/executors.hpp"
#include "support/larger.hpp"
#include "support/suite.hpp"

using namespace orthant;

namespace {

Result integrate_with_precision(Problem problem, const std::string& precision, const std::string& method,
                                double tolerance) {
  problem.settings = {.method = method,
                      .backend = test::get_backend_name(),
                      .rel = tolerance,
                      .max_evals = 4'000'000,
                      .structure = "off",
                      .precision = precision};
  return integrate(problem);
}

bool has_diagnostic_code(const Result& result, DiagnosticCode code) {
  return std::ranges::count(result.diagnostics, code, &Diagnostic::code) > 0;
}

}  // namespace

TEST_CASE("every formula function in single precision is close to its value in double", "[backends]") {
  std::vector<std::string> formulas = test::make_calls_to_all_functions({"x", "y", "0.4"});
  formulas.insert(formulas.end(), {"norminv(x^40)", "exp(80*(x-y))", "log(x^30)", "sin(300*x)+2", "cos(300*x)+2",
                                   "(9*x)^(5*y)", "x<y ? x*y+x*x-3*y*y+x+9 : max(x,y)", "sum(i,1,300,x/(i+y))"});
  for (const std::string& formula : formulas) {
    CAPTURE(formula);
    const Program program = compile(build_model({formula, {"x,y=0:1"}}).integrands, 2);
    Tape expected(program);
    BasicTape<float> actual(program);
    for (int i = 0; i < 2 * kSimdBlockSize; ++i) {
      expected.get_input(0)[i / 2] = actual.get_input(0)[i] = 0.15F + static_cast<float>(i >> 1) / 160;
      expected.get_input(1)[i / 2] = actual.get_input(1)[i] = 0.31F + static_cast<float>((i >> 1) % 7) / 16;
    }
    expected.run(kSimdBlockSize);
    actual.run(2 * kSimdBlockSize);
    int mismatch_count = 0;
    for (int i = 0; i < 2 * kSimdBlockSize; ++i) {
      const double value = expected.get_output(0)[i / 2];
      const double difference = std::abs(actual.get_output(0)[i] - value);
      mismatch_count +=
          (is_nan(value) ? is_nan(actual.get_output(0)[i]) : difference <= 2e-5 * std::abs(value) + 2e-6) ? 0 : 1;
    }
    CHECK(mismatch_count == 0);
  }
}

TEST_CASE("error bars hold in single precision", "[single]") {
  ORTHANT_SKIP_IF_EXECUTOR_UNAVAILABLE();
  const std::string method = GENERATE("vegas", "qmc");
  int single_count = 0;
  for (int family = 0; family < test::kFamilyCount; ++family) {
    const test::ReferenceIntegral reference = test::make_random_integral(family, 2 + family % 3, 77);
    CAPTURE(method, reference.name);
    const Result result = integrate_with_precision(reference.problem, "single", method, 1e-4);
    CHECK(test::get_absolute_error(reference, result) <= 1.5 * result.error.value_or(infinity()));
    single_count += result.precision == "single" ? 1 : 0;
  }
  CHECK(single_count >= test::kFamilyCount - 4);
}

TEST_CASE("the bias of single precision is part of the error, and ends a run that it limits", "[single]") {
  ORTHANT_SKIP_IF_EXECUTOR_UNAVAILABLE();
  const std::string method = GENERATE("vegas", "qmc");
  // The constant rounds by 1e-3 as a float.
  const Result result = integrate_with_precision({"cos(20000.001+x*y)", {"x,y=0:1"}}, "single", method, 1e-6);
  const double expected = std::cos(20000.001) * 0.946083070367183 - std::sin(20000.001) * 0.2398117420005647;
  CHECK(result.precision == "single");
  CHECK_THAT(result.reason, ORTHANT_CONTAINS("single precision"));
  CHECK(result.status == Status::kPrecisionLimit);
  CHECK(std::abs(result.value.value() - expected) > 1e-4);
  CHECK(std::abs(result.value.value() - expected) <= result.error.value());
  CHECK(has_diagnostic_code(result, DiagnosticCode::kSinglePrecisionLimit));
}

TEST_CASE("an integrand beyond the range of floats stays in double precision", "[single]") {
  ORTHANT_SKIP_IF_EXECUTOR_UNAVAILABLE();
  const Result result =
      integrate_with_precision({"log(1+exp(200*x))*y", {"x,y=0:1"}}, "single", GENERATE("vegas", "qmc"), 1e-6);
  CHECK(result.precision == "double");
  CHECK(has_diagnostic_code(result, DiagnosticCode::kSinglePrecisionUnused));
  CHECK_THAT(result.value.value(), WithinRel(50 + M_PI * M_PI / 4800, 1e-6));
}

TEST_CASE("an overflow or an underflow that would leave a float finite is detected", "[single]") {
  ORTHANT_SKIP_IF_EXECUTOR_UNAVAILABLE();
  const auto [factor, range, expected] = GENERATE(table<std::string, std::string, double>({
      {"(1+x^12)^(-1/6)", "x=0:inf", std::tgamma(1.0 / 12) * std::tgamma(13.0 / 12) / std::tgamma(1.0 / 6)},
      {"x^8/(1+x^10)", "x=0:inf", M_PI / 10 / std::sin(0.9 * M_PI)},
      {"exp(-log(1+x^12))*x^10", "x=0:inf", M_PI / 12 / std::sin(11 * M_PI / 12)},
      {"(x^20+x^22)^1e-3", "x=0:1", 0.980654254028},
  }));
  CAPTURE(factor);
  const Result result =
      integrate_with_precision({factor + "*(0.875+y*z*w)", {range, "y,z,w=0:1"}}, "single", "qmc", 4e-5);
  CHECK_THAT(result.value.value(), WithinAbs(expected, 1.2 * result.error.value()));
}

TEST_CASE("samples in single precision are discarded when the tolerance falls below their bias", "[single]") {
  ORTHANT_SKIP_IF_EXECUTOR_UNAVAILABLE();
  Problem problem{"exp(-(x-1000)^2)*(1+y*z)", {"x=990:1010", "y,z=0:1"}};
  problem.settings = {.method = GENERATE("vegas", "qmc"),
                      .backend = test::get_backend_name(),
                      .rel = 1e-3,
                      .checkpoint = test::make_temporary_directory() / "run.checkpoint",
                      .precision = "single"};
  REQUIRE(integrate(problem).precision == "single");
  problem.settings.rel = 3e-6;
  problem.settings.precision = "auto";
  const Result result = integrate(problem);
  CHECK(result.precision == "double");
  CHECK_THAT(result.value.value(), WithinRel(1.25 * std::sqrt(M_PI), 3e-6));
}

TEST_CASE("the precision auto is single only where the bias is far below the tolerance", "[single]") {
  if (test::get_backend_name() != "cpu" || get_instruction_set() == InstructionSet::kGeneric) return;
  const auto get_precision = [](const std::string& offset, const std::string& precision, double tolerance) {
    const Problem problem{fmt::format("2+cos({}+sum(i,1,9,x[i]*x[i+1]))", offset), {"x[1..10]=0:1"}};
    return integrate_with_precision(problem, precision, "qmc", tolerance).precision;
  };
  CHECK(get_precision("0", "auto", 1e-5) == "single");
  CHECK(get_precision("0", "double", 1e-5) == "double");
  CHECK(get_precision("0", "auto", 1e-6) == "double");
  CHECK(get_precision("20000.001", "auto", 1e-5) == "double");
}

TEST_CASE("a run in single precision resumes from a checkpoint with the same bits", "[single]") {
  ORTHANT_SKIP_IF_EXECUTOR_UNAVAILABLE();
  Problem problem{"[1/(1+sum(i,1,9,x[i]*x[i+1])), x[1]]", {"x[1..10]=0:1"}};
  problem.settings = {.method = GENERATE("vegas", "qmc"),
                      .backend = test::get_backend_name(),
                      .rel = 3e-6,
                      .max_evals = 3'000'000,
                      .structure = "off",
                      .precision = "single"};
  const Result expected = integrate(problem);
  problem.settings.checkpoint = test::make_temporary_directory() / "run.checkpoint";
  {
    Run run(problem);
    while (run.get_result().evaluations < expected.evaluations / 4) run.advance();
    run.cancel();
  }
  const Result resumed = integrate(problem);
  CHECK(resumed.resumed_evaluations.value() > 0);
  CHECK(resumed.precision == "single");
  CHECK(resumed.value == expected.value);
  CHECK(resumed.error == expected.error);
}
