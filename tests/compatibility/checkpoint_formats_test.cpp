// The fixtures were written by earlier releases, and must open in every later one.
#include <fmt/format.h>

#include <boost/crc.hpp>
#include <nlohmann/json.hpp>

#include "orthant/orthant.hpp"
#include "support/catch.hpp"
#include "support/suite.hpp"

using namespace orthant;

namespace {

// Returns the problem `name` of format 2, with a copy of its checkpoint.
Problem load_fixture(const std::string& name) {
  const std::string stem = test::get_source_path("tests/compatibility/format-2/" + name);
  Problem problem = load_problem(stem + ".toml");
  problem.settings.backend = "cpu";
  problem.settings.checkpoint = test::make_temporary_directory() / "run";
  std::filesystem::copy_file(stem + ".checkpoint", problem.settings.checkpoint);
  return problem;
}

nlohmann::json load_stored_result(const std::string& name) {
  return nlohmann::json::parse(
      test::read_file(test::get_source_path("tests/compatibility/format-2/stored.json")))[name];
}

}  // namespace

// Each checkpoint file comes from a run that was stopped before convergence.
TEST_CASE("checkpoints in format 1 resume and converge to the correct value", "[checkpoint]") {
  const auto [name, method, rule] =
      GENERATE(table<std::string, std::string, std::string>({{"adaptive", "cubature", "adaptive"},
                                                             {"vegas", "vegas", "auto"},
                                                             {"qmc", "qmc", "auto"},
                                                             {"product", "cubature", "auto"}}));
  CAPTURE(name);
  const std::filesystem::path path = test::make_temporary_directory() / "run";
  std::filesystem::copy_file(test::get_source_path("tests/compatibility/format-1/" + name + ".checkpoint"), path);
  const Result result =
      integrate({"exp(-9*(x^2+y^2+z^2))",
                 {"x=0:1", "y=0:1", "z=0:1"},
                 {},
                 {},
                 {.method = method, .backend = "cpu", .rule = rule, .rel = 1e-6, .checkpoint = path}});
  CHECK(result.resumed_evaluations > 0);
  CHECK(result.status == Status::kConverged);
  CHECK_THAT(result.value.value(), WithinRel(std::pow(std::sqrt(M_PI) * std::erf(3) / 6, 3), 2e-6));
}

TEST_CASE("a run of format 2 opens with its regions and sums, and continues", "[checkpoint]") {
  const std::string name =
      GENERATE("auto", "adaptive", "product", "vegas", "qmc", "mixture", "list", "oscillating-tail");
  CAPTURE(name);
  const nlohmann::json stored = load_stored_result(name);
  Problem problem = load_fixture(name);
  problem.settings.max_evals = stored["evaluations"];
  const Result opened = integrate(problem);
  CHECK(opened.earlier_estimates.empty());
  CHECK(opened.resumed_evaluations == stored["evaluations"].get<std::uint64_t>());
  CHECK(opened.regions == stored["regions"]);
  CHECK(opened.value.value() == stored["value"]);
  CHECK_THAT(opened.error.value(), WithinRel(stored["error"].get<double>(), 0.01));

  CHECK(test::read_file(problem.settings.checkpoint).starts_with("Orthant checkpoint, format 3\n"));
  problem.settings.max_evals *= 20;
  const Result continued = integrate(problem);
  CHECK(continued.resumed_evaluations == opened.evaluations);
  CHECK(continued.error.value() < opened.error.value());
  CHECK_THAT(continued.value.value(), WithinAbs(continued.expected.value_or(*opened.value),
                                                continued.expected ? *continued.error : 2 * *opened.error));
}

TEST_CASE("a sweep of format 2 keeps its finished values", "[checkpoint]") {
  const std::string name = GENERATE("sweep", "interrupted-sweep");
  const nlohmann::json stored = load_stored_result(name);
  Problem problem = load_fixture(name);
  problem.settings.max_evals = name == "sweep" ? 1'000'000 : 0;
  const Result result = integrate(problem);
  CHECK(result.status == Status::kConverged);
  CHECK(result.resumed_evaluations == stored["evaluations"].get<std::uint64_t>());
  for (std::size_t k = 0; k < stored["values"].size(); ++k) CHECK(result.sweep[k].value.value() == stored["values"][k]);
  for (const Result& run : result.sweep)
    CHECK_THAT(run.value.value(), WithinAbs(run.expected.value(), 2 * run.error.value()));
}

TEST_CASE("a stored estimate whose transform has changed is kept as an earlier estimate", "[checkpoint]") {
  Problem problem = load_fixture("vegas");
  // Another constant in both the problem and the stored fingerprint has the effect of a changed transform.
  problem.integrand.replace(problem.integrand.find('9'), 1, "8");
  std::string bytes = test::read_file(problem.settings.checkpoint);
  bytes.replace(bytes.find("exp(-9"), 6, "exp(-8");
  bytes.resize(bytes.size() - 8);
  boost::crc_32_type crc;
  crc.process_bytes(bytes.data(), bytes.size());
  write_file(problem.settings.checkpoint, fmt::format("{}{:08x}", bytes, crc.checksum()));
  const nlohmann::json stored = load_stored_result("vegas");
  for (int opening = 0; opening < 2; ++opening) {
    const Result result = integrate(problem);
    CHECK_THAT(result.value.value(), WithinRel(std::pow(std::sqrt(M_PI / 8) * std::erf(std::sqrt(8)) / 2, 3), 2e-6));
    REQUIRE(result.earlier_estimates.size() == 1);
    CHECK(result.earlier_estimates[0].evaluations == stored["evaluations"]);
    CHECK(result.earlier_estimates[0].components.at(0).value.value() == stored["value"]);
    CHECK(nlohmann::json::parse(to_json(result))["earlier_estimates"][0]["value"] == stored["value"]);
  }
}
