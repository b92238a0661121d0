// Tests tables in memory, and the evaluation of a problem at single points.
#include <cmath>

#include "orthant/evaluate.hpp"
#include "orthant/integrate.hpp"
#include "support/catch.hpp"
#include "support/suite.hpp"

using namespace orthant;

namespace {

Problem make_table_data_problem(const std::string& integrand, std::vector<std::string> column_names,
                                std::vector<std::vector<double>> columns) {
  Problem problem{integrand, {"x = 0:2"}};
  problem.table_data = {
      {"t", std::move(column_names), std::make_shared<const std::vector<std::vector<double>>>(std::move(columns))}};
  return problem;
}

}  // namespace

TEST_CASE("a table in memory is interpolated and indexed by name or by column number", "[problem]") {
  const std::vector<std::vector<double>> columns = {{0, 1, 2}, {1, 3, 0.1 + 0.2}};
  const Result result = integrate(make_table_data_problem("t.dV_dz(x)", {"z", "dV/dz"}, columns));
  CHECK(result.status == Status::kConverged);
  CHECK(std::abs(result.value.value() - 3.65) < 1e-12);
  const std::vector point = {0.5};
  CHECK(evaluate_integrands(make_table_data_problem("[t.c2[3], t.rows, t.c2(x)]", {}, columns), point).values ==
        std::vector{0.1 + 0.2, 3.0, 2.0});
  // In a file without a header, a first row that equals the row count would be ambiguous.
  CHECK(evaluate_integrands(make_table_data_problem("[t.c1[1], t.rows]", {}, {{2, 0.5, 1e-300}}), point).values ==
        std::vector{2.0, 3.0});
}

TEST_CASE("an invalid table in memory is refused", "[problem]") {
  const auto validate = [](std::vector<std::string> column_names, std::vector<std::vector<double>> columns) {
    validate_problem(make_table_data_problem("t.c2(x)", std::move(column_names), std::move(columns)));
  };
  CHECK_THROWS_WITH(validate({}, {}), ORTHANT_CONTAINS("has no columns"));
  CHECK_THROWS_WITH(validate({}, {{0, 2}, {1}}), ORTHANT_CONTAINS("2 rows in column 1, but 1 in column 2"));
  CHECK_THROWS_WITH(validate({"z"}, {{0, 2}, {1, 1}}), ORTHANT_CONTAINS("2 columns, but 1 column names"));
  CHECK_THROWS_WITH(validate({"z", "1.5"}, {{0, 2}, {1, 1}}), ORTHANT_CONTAINS("the column name '1.5'"));
  CHECK_THROWS_WITH(validate({}, {{0, 2}, {1, NAN}}), ORTHANT_CONTAINS("row 2 has 'nan', which is not a number"));
  CHECK_THROWS_WITH(validate({}, {{0, 2, 0}, {1, 1, 1}}), ORTHANT_CONTAINS("the rows 1 and 3 have the same c1"));
  CHECK_THROWS_WITH(validate({"Unnamed: 0", "z"}, {{0, 1}, {1, 1}}), ORTHANT_CONTAINS("holds row numbers"));
  CHECK_THROWS_WITH(save_problem(make_table_data_problem("x", {}, {{1}}), test::make_temporary_directory() / "p.toml"),
                    ORTHANT_CONTAINS("in memory"));
}

TEST_CASE("a checkpoint is refused once a table in memory has changed", "[problem]") {
  const std::string path = test::make_temporary_directory() / "run.checkpoint";
  const auto integrate_with_checkpoint = [&](double last_value) {
    Problem problem = make_table_data_problem("t.c2(x)", {}, {{0, 2}, {1, last_value}});
    problem.settings.checkpoint = path;
    return integrate(problem);
  };
  CHECK_FALSE(integrate_with_checkpoint(3).resumed_evaluations);
  CHECK(integrate_with_checkpoint(3).resumed_evaluations);
  CHECK_THROWS_AS(integrate_with_checkpoint(4), InputError);
}

TEST_CASE("domain samples lie within dependent, infinite and swept limits", "[problem]") {
  Problem problem{"[x*y, exp(z*I)]", {"x = a:inf", "y = x:0", "z = -inf:inf"}};
  problem.sweeps = {"a = 1:3:3"};
  const DomainSamples samples = sample_domain(problem, 40);
  REQUIRE(samples.names == std::vector<std::string>{"a", "x", "y", "z"});
  REQUIRE(samples.coordinates.size() == 160);
  for (std::size_t offset = 0; offset < samples.coordinates.size(); offset += 4) {
    const double* point = &samples.coordinates[offset];
    CHECK((point[0] == 1 || point[0] == 2 || point[0] == 3));
    CHECK((point[1] > point[0] && point[2] > 0 && point[2] < point[1] && std::isfinite(point[3])));
  }
  problem.parameters = {{"a", 1}};
  const IntegrandValues result = evaluate_integrands(problem, std::vector{3.0, 2.0, 0.0});
  CHECK(result.is_complex);
  CHECK(result.values == std::vector{6.0, 0.0, 1.0, 0.0});
  CHECK_THROWS_AS(evaluate_integrands(problem, std::vector{1.0}), InputError);
}
