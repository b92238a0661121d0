// Tests indices, densities, tables, integrand lists, sweeps, events and user functions passed to the library.
#include "support/larger.hpp"

#include <fmt/core.h>

#include "orthant/orthant.hpp"
#include "support/catch.hpp"
#include "support/suite.hpp"

using namespace orthant;

TEST_CASE("special functions agree with Boost.Math", "[larger]") { test::check_special_functions("cpu"); }
TEST_CASE("tables and loops work with every method", "[larger]") { test::check_tables_and_loops("cpu"); }
TEST_CASE("each of multiple integrands meets its own tolerance", "[larger]") { test::check_multiple_integrands("cpu"); }
TEST_CASE("histograms and events are distributed according to the integrand", "[larger]") {
  test::check_histograms_and_events("cpu");
}

TEST_CASE("indices, user-defined functions and densities give the expected values", "[larger]") {
  const auto [problem, expected] = GENERATE(table<Problem, double>(
      {{{"sum(i,1,d,x[i]^2)", {"x[1..d]=0:1"}, {}, {{"d", 8}}}, 8.0 / 3},
       {{"sum(i,1,4,sum(j,i+1,4,x[i]*x[j]))", {"x[1..4]=0:1"}}, 1.5},
       {{"1", {"x[1]=0:1", "x[i=2..5]=0:x[i-1]"}}, 1.0 / 120},
       {{"w[6]^2", {"z[1..6]~normal(0,2)"}, {"w[0]=0", "w[i]=w[i-1]+z[i]"}}, 24},
       {{"bw(s,1,0.01)", {"s=-inf:inf"}, {"bw(s,m,w)=1/((s-m^2)^2+(m*w)^2)"}}, 100 * M_PI},
       {{"a*b*c", {"a~lognormal(0,0.5)", "b~exponential(2)", "c~uniform(1,3)"}}, std::exp(0.125)},
       {{"x<3", {"x~cauchy(1,2)"}}, 0.75},
       {{"sum(k,1,10000,x^k/k^2)", {"x=0:1"}}, 0.6449340618488931},
       {{"sum(i,1,200,sum(j,1,i,x*j))", {"x=0:1"}}, 200 * 201 * 202 / 12.0},
       {{"sum(i,1,300,normpdf(x,i^2/1000,1e-5))", {"x=0:100"}}, 300},
       {{"prod(i,3,2,x)+sum(i,3,2,x)", {"x=0:1"}}, 1},
       {{"1-normcdf(x)", {"x=9:inf"}}, std::exp(-40.5) / std::sqrt(2 * M_PI) - 4.5 * std::erfc(9 * M_SQRT1_2)},
       {{"(besseli(0,x)*exp(-x))^3", {"x=0:inf"}}, 0.505462019717326},
       {{"abs(1/(x-I))^2", {"x=-inf:inf"}}, M_PI}}));
  CAPTURE(problem.integrand);
  const Result result = integrate(problem);
  CHECK(result.status == Status::kConverged);
  CHECK_THAT(result.value.value(), WithinAbs(expected, 2 * result.error.value() + 1e-11 * expected));
  CHECK_FALSE(to_latex(result).empty());
}

TEST_CASE("invalid input and exceeded size limits are named in the error message", "[larger]") {
  const auto [problem, expected_fragment] = GENERATE(table<Problem, std::string>(
      {{{"x[3]", {"x[1..2]=0:1"}}, "x[3]"},
       {{"1", {"x[1..1e9]=0:1"}}, "limit of 1024"},
       {{"sum(i,1,1e12,x*i)", {"x=0:1"}}, "limit"},
       {{"sum(i,1,100,sum(j,1,100,sum(k,1,100,sum(l,1,100,x[i]*x[j]*sin(x[k]+l*x[l])))))", {"x[1..100]=0:1"}}, "limit"},
       {{"w[3]", {"x=0:1"}, {"w[i]=w[i-1]+x"}}, "the recurrence of w has no end"},
       {{"w[3]", {"x=0:1"}, {"w[0]=0", "w[i]=w[i+1]+x"}}, "the recurrence of w has no end"},
       {{"sum(i,1,2.5,x)", {"x=0:1"}}, "integer"},
       {{"x", {"x~normal(0,-1)"}}, "positive"},
       {{.integrand = "x*a", .over = {"x=0:1"}, .sweeps = {"a=0:1:1e6"}}, "limit of 40000"},
       {{.integrand = "I*x", .over = {"x=0:1"}, .histograms = {"x=0:1:4"}}, "real integrand"}}));
  CAPTURE(problem.integrand);
  CHECK_THROWS_WITH(validate_problem(problem), ORTHANT_CONTAINS(expected_fragment));
}

TEST_CASE("a table gives the same result in every supported file layout", "[larger]") {
  const std::filesystem::path directory = test::make_temporary_directory();
  const Problem problem{
      .integrand = "t.dv(z)*t.rows", .over = {"z=0.5:2.5"}, .tables = {"t=t.csv"}, .base_directory = directory};
  write_file(directory / "t.csv",
             GENERATE("z,dv\n0.5,1.25\n1.5,2\n2.5,4.5\n", "z;dv\n0,5;1,25\n1,5;2\n2,5;4,5",
                      "\xEF\xBB\xBFZ\tDV\r\n0.5\t1.25\r\n\r\n1.5\t2\r\n2.5\t4.5\r\n",
                      "Volume element, second run\n\n\"z\",\"dv\"\n0.5,1.25\n,\n1.5,2\n2.5,4.5\n",
                      ",z,dv\n0,0.5,1.25\n1,1.5,2\n2,2.5,4.5\n", "z  dv\n2.5  4.5\n1.5  2\n0.5  1.25\n"));
  CHECK_THAT(integrate(problem).value.value(), WithinRel(3 * 4.875, 1e-12));
  for (const char* row : {"1.5,n/a", "#DIV/0!,2", "#N/A,2"}) {
    write_file(directory / "t.csv", fmt::format("z,dv\n0.5,1.25\n{}\n2.5,4.5\n", row));
    CHECK_THROWS_WITH(validate_problem(problem), ORTHANT_CONTAINS("line 3") && ORTHANT_CONTAINS("t.csv"));
  }
}

TEST_CASE("a problem saved in another directory still resolves its table path", "[larger]") {
  Problem problem = load_problem(test::get_source_path("resources/examples/cluster-counts.toml"));
  problem.sweeps = {"a = 1:2:2"};
  problem.histograms = {"z = 0:1:4"};
  const std::filesystem::path path = test::make_temporary_directory() / "copy.toml";
  save_problem(problem, path);
  const Problem copy = load_problem(path);
  CHECK(std::tie(copy.sweeps, copy.histograms) == std::tie(problem.sweeps, problem.histograms));
  CHECK_NOTHROW(validate_problem(copy));
}

TEST_CASE("a sweep is bitwise identical for any thread count", "[larger]") {
  Problem problem{.integrand = "exp(-a*x-b*y)",
                  .over = {"x=0:1", "y=0:inf"},
                  .settings = {.method = GENERATE("auto", "vegas", "qmc"), .rel = 1e-4, .threads = 1},
                  .sweeps = {"a=1:10:10", "b=2:1:5"}};
  const Result single_threaded = integrate(problem);
  problem.settings.threads = 3;
  const Result multithreaded = integrate(problem);
  REQUIRE(single_threaded.status == Status::kConverged);
  REQUIRE(single_threaded.sweep.size() == 50);
  for (std::size_t k = 0; k < 50; ++k) {
    const double a = single_threaded.sweep_axes[0].values[k / 5];
    const double b = single_threaded.sweep_axes[1].values[k % 5];
    CHECK_THAT(single_threaded.sweep[k].value.value(),
               WithinAbs(-std::expm1(-a) / a / b, 2 * single_threaded.sweep[k].error.value()));
    CHECK(single_threaded.sweep[k].value == multithreaded.sweep[k].value);
  }
  CHECK(make_outputs_figure(single_threaded).rows.at(0).panels.at(0).raster.value().width == 10);
}

TEST_CASE("a callable is evaluated only within its bounds, and its exceptions propagate to the caller", "[larger]") {
  std::atomic<bool> is_out_of_bounds = false;
  const Result result = integrate(
      [&](std::span<const double> x) {
        if (!(x[0] >= 1 && x[0] <= 2 && x[1] >= 0)) is_out_of_bounds = true;
        return std::exp(-x[0] * x[1]);
      },
      {{1, 2}, {0, HUGE_VAL}});
  CHECK_FALSE(is_out_of_bounds);
  CHECK_THAT(result.value.value(), WithinRel(M_LN2, 1e-6));

  std::atomic<int> call_count = 0;
  const auto throwing_integrand = [&](std::span<const double> x) {
    return ++call_count > 200'000 ? throw std::logic_error("integrand failure") : std::abs(std::sin(99 * x[0] * x[1]));
  };
  CHECK_THROWS_AS(integrate(throwing_integrand, {{0, 1}, {0, 1}}, {.method = "vegas", .rel = 1e-12}), std::logic_error);
  CHECK_THROWS_WITH(integrate(throwing_integrand, {{0, 1}}, {.backend = "cuda"}),
                    ORTHANT_CONTAINS("cpu back end only"));
}

TEST_CASE("a narrow peak in a long table is never missed", "[larger]") {
  const std::filesystem::path directory = test::make_temporary_directory();
  std::string table_csv = "x,y\n";
  for (int k = 0; k <= 20'000; ++k) table_csv += fmt::format("{},{}\n", k, k == 12'345 ? 1001 : 1);
  write_file(directory / "line.csv", table_csv);
  const auto [integrand, over, expected] = GENERATE(table<std::string, std::vector<std::string>, double>(
      {{"t.y(x*(1+z))", {"x=0:10000", "z=0.5:1"}, 5000 + 1000 * std::log(4.0 / 3)},
       {"t.y(x+z)", {"x=0:19000", "z=0:1000"}, 2e7},
       {"t.y(x)", {"x=0:20000"}, 21'000}}));
  const std::string method = GENERATE("auto", "cubature", "vegas", "qmc");
  CAPTURE(integrand, method);
  const Problem problem{.integrand = integrand,
                        .over = over,
                        .settings = {.method = method, .rel = 1e-3, .max_evals = 200'000'000},
                        .tables = {"t=line.csv"},
                        .base_directory = directory};
  const Result result = integrate(problem);
  if (method == "auto") CHECK(result.status == Status::kConverged);
  if (result.error) CHECK_THAT(result.value.value(), WithinAbs(expected, 2 * *result.error + 1e-11 * expected));
  CHECK_THROWS_WITH(validate_output_paths(problem, {directory / "." / "line.csv"}), ORTHANT_CONTAINS("tables"));
}

TEST_CASE("a random walk with hundreds of steps is sampled from its densities", "[larger]") {
  const Result result = integrate({"w[252]^2",
                                   {"z[1..252]~normal(0,1)"},
                                   {"w[0]=0", "w[i]=w[i-1]+z[i]"},
                                   {},
                                   {.rel = 2e-2, .max_evals = 5'000'000}});
  CHECK(result.status == Status::kConverged);
  CHECK_THAT(result.value.value(), WithinRel(252, 4e-2));
}

TEST_CASE("points where a histogram's expression is undefined are counted as outside its range", "[larger]") {
  const Result result = integrate({.integrand = "x", .over = {"x=0:1"}, .histograms = {"sqrt(x-0.5)=0:1:2"}});
  CHECK(result.status == Status::kConverged);
  CHECK_THAT(result.histograms.at(0).outside, WithinAbs(0.125, 1e-3));
}

TEST_CASE("the size limit applies to the product of the term counts of nested loops", "[larger]") {
  CHECK_THROWS_WITH(validate_problem({"sum(a,1,9000,sum(b,1,9000,sin(x*a*b)))", {"x=0:1"}}), ORTHANT_CONTAINS("limit"));
}

TEST_CASE("a count that is too large or fractional is rejected with the cause", "[larger]") {
  CHECK_THROWS_WITH(integrate({"sum(i,1,1e15,x)", {"x=0:1"}}), ORTHANT_CONTAINS("must be below 1e+15"));
  CHECK_THROWS_WITH(integrate({"sum(i,1,2.5,x)", {"x=0:1"}}), ORTHANT_CONTAINS("must be an integer"));
}

TEST_CASE("a run generates no more events than it can write within the time limit", "[larger]") {
  const Result result =
      integrate({.integrand = "x*y", .over = {"x=0:1", "y=0:1"}, .settings = {.max_time = 0.5, .events = 10'000'000}});
  CHECK(result.status != Status::kConverged);
  CHECK((result.events ? result.events->weights.size() : 0) < 1'000'000);
}
