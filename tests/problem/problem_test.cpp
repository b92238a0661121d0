#include <sys/resource.h>

#include <csignal>

#include "orthant/orthant.hpp"
#include "support/catch.hpp"
#include "support/suite.hpp"

using namespace orthant;

TEST_CASE("names resolve in any order and shadow built-in names", "[problem]") {
  const Problem problem{
      "gamma*e*θ", {"θ = 0 : top"}, {"gamma = 2*half", "top = e > 1 ? 2 : 1", "half = 1/2"}, {{"e", 3}}};
  CHECK_THAT(integrate(problem).value.value(), WithinRel(6, 1e-12));
  CHECK_THAT(integrate({"1", {"x=0:2", "y = x<1 ? 0 : 1 : 3"}}).value.value(), WithinRel(5, 1e-9));
}

TEST_CASE("invalid declarations are rejected", "[problem]") {
  CHECK_THROWS_WITH(validate_problem({"x", {"x=0:1", "x=0:2"}}), ORTHANT_CONTAINS("given twice"));
  CHECK_THROWS_WITH(validate_problem({"x", {"x=0:1"}, {"a=b", "b=2*a"}}), ORTHANT_CONTAINS("a -> b -> a"));
  CHECK_THROWS_WITH(validate_problem({"x", {"x=0:y", "y=0:1"}}), ORTHANT_CONTAINS("only earlier variables"));
  CHECK_THROWS_WITH(validate_problem({"x", {"x=0..1"}}), ORTHANT_CONTAINS("colon"));
  CHECK_THROWS_WITH(validate_problem({"x", {"x=0:sqrt(-1)"}}), ORTHANT_CONTAINS("not a number"));
  CHECK_THROWS_WITH(validate_problem({"1", {"2x=0:1"}}), ORTHANT_CONTAINS("not a name"));
  CHECK_THROWS_WITH(validate_problem({"1"}), ORTHANT_CONTAINS("no variable"));
  CHECK_THROWS_WITH(validate_problem({"1", std::vector<std::string>(1025, "x=0:1")}),
                    ORTHANT_CONTAINS("limit of 1024"));
  CHECK_THROWS_WITH(validate_problem({"x", {"x=0:1"}, {}, {}, {.method = "vegaz"}}), ORTHANT_CONTAINS("'vegas'"));
  CHECK_THROWS_WITH(validate_problem({"x", {"x=0:1"}, {}, {}, {.rel = -1}}), ORTHANT_CONTAINS("rel is -1"));
}

TEST_CASE("a problem is unchanged by a TOML round trip", "[problem]") {
  const Settings settings{"qmc", "cpu", "adaptive", 1e-8, 0.0, 1e30, 1000, 1ULL << 33, ~0ULL, 3, true};
  const Problem problem{"a*λ +\n x", {"x = -inf:inf"},
                        {"b = 1"},   {{"λ", 0.1}, {"a", -INFINITY}, {"big", 1e22}, {"whole", 9007199254740991}},
                        settings,    "\"Title\" \\ 'é'\t",
                        "pi"};
  CHECK(parse_problem_toml(to_toml(problem)) == problem);
}

TEST_CASE("a problem file in the released format 1 loads", "[problem]") {
  const Problem problem = load_problem(test::get_source_path("tests/compatibility/problem-format-1.toml"));
  CHECK(problem == Problem{"exp(-a*r2)",
                           {"x = 0:inf", "y = 0:x"},
                           {"r2 = x^2 + y^2"},
                           {{"a", 2}},
                           {"vegas", "cpu", "adaptive", 1e-8, 1e-12, 5, 1000000, 2ULL << 30, 7, 2, false},
                           "Gaussian wedge",
                           "pi/(8*a)"});
}

TEST_CASE("common variations of a problem file parse identically, and errors name their cause", "[problem]") {
  const Problem expected =
      parse_problem_toml("integrand = \"x\"\nover = [\"x=0:1\"]\n[settings]\nmax_time = 5\nmethod = \"qmc\"");
  CHECK(parse_problem_toml(
            "\uFEFF\r\nIntegrand = 'x'\r\n\r\nOVER = 'x=0:1'\r\n[Settings]\r\nmax-time = 5.0\r\nmethod = 'QMC'\r\n") ==
        expected);
  CHECK_THROWS_WITH(parse_problem_toml("\nintegrnd = 'x'"),
                    ORTHANT_CONTAINS("line 2") && ORTHANT_CONTAINS("'integrnd'") && ORTHANT_CONTAINS("'integrand'"));
  CHECK_THROWS_WITH(parse_problem_toml("integrand = 'x'\n[settings]\nrell = 1"), ORTHANT_CONTAINS("'rell'"));
  CHECK_THROWS_WITH(parse_problem_toml("integrand = 'x'\n[settings]\nrel = 'tight'"), ORTHANT_CONTAINS("rel = 1e-6"));
  CHECK_THROWS_WITH(parse_problem_toml("integrand = x^2"), ORTHANT_CONTAINS("straight quotes"));
  CHECK_THROWS_WITH(parse_problem_toml("added = 1\nformat = 2"), ORTHANT_CONTAINS("upgrade"));
}

TEST_CASE("a failed save leaves the existing file intact", "[problem]") {
  const auto directory = test::make_temporary_directory();
  const Problem original{"x", {"x=0:1"}};
  save_problem(original, directory / "p.toml");
  rlimit original_limit{};
  getrlimit(RLIMIT_FSIZE, &original_limit);
  const rlimit reduced_limit{200, original_limit.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &reduced_limit);
  bool has_failed = false;
  try {
    save_problem({std::string(5000, 'x'), {"x=0:1"}}, directory / "p.toml");
  } catch (const MachineError&) {
    has_failed = true;
  }
  setrlimit(RLIMIT_FSIZE, &original_limit);
  CHECK(has_failed);
  CHECK(load_problem(directory / "p.toml") == original);
  CHECK(std::distance(std::filesystem::directory_iterator(directory), {}) == 1);
}

TEST_CASE("every bundled example converges to its expected value", "[problem]") {
  for (const auto& file : std::filesystem::directory_iterator(test::get_source_path("resources/examples"))) {
    if (file.path().extension() != ".toml") continue;
    CAPTURE(file.path());
    const Result result = integrate(load_problem(file.path()));
    CHECK(result.status == Status::kConverged);
    if (result.expected) CHECK_THAT(result.value.value(), WithinAbs(*result.expected, 3 * result.error.value()));
  }
}
