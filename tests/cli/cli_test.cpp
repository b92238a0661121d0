#include <fmt/core.h>
#include <sys/wait.h>

#include <nlohmann/json.hpp>

#include "orthant/orthant.hpp"
#include "support/catch.hpp"
#include "support/shell.hpp"
#include "support/suite.hpp"

using namespace orthant;

using test::run_shell_command;

TEST_CASE("a formula may start with a minus sign and appear at any argument position", "[cli]") {
  const test::CommandResult result = run_shell_command(
      GENERATE("orthant integrate '-x^2' --over x=0:1 --json", "orthant integrate --json --over x=0:1 '-x^2'",
               "orthant integrate --over x=1:0 --let 'h=x^2' --json h --expect -1/3"));
  CHECK(result.exit_code == 0);
  CHECK(result.standard_error.empty());
  CHECK_THAT(result.parse_json()["value"].get<double>(), WithinRel(-1.0 / 3, 1e-12));
}

TEST_CASE("flags override the problem file", "[cli]") {
  const auto record =
      run_shell_command(
          "orthant integrate resources/examples/gaussian-wedge.toml --param a=4 --over y=-x:x --rel 1e-9 --json")
          .parse_json();
  CHECK_THAT(record["value"].get<double>(), WithinRel(M_PI / 16, 1e-9));
}

TEST_CASE("exit codes distinguish the kinds of failure", "[cli]") {
  const auto [arguments, expected_exit_code, expected_fragment] =
      GENERATE(table<std::string, int, std::string>({{"2x --over x=0:1", 2, "position 2"},
                                                     {"x --over x=0:1 --over x=0:2", 2, "twice"},
                                                     {"x --over x=0:1 --max-memory lots", 2, "500M"},
                                                     {"x --over x=0:1 --tolerance 3", 2, "--tolerance"},
                                                     {"missing.toml", 2, "missing.toml"},
                                                     {"x --over x=0:1 --output r.xls", 2, ".csv"},
                                                     {"x --over x=0:1 --output nowhere/r.json", 3, "cannot write"},
                                                     {"'sqrt(x)' --over x=-1:1", 1, ""},
                                                     {"x --over x=0:1 >/dev/full", 3, "standard output"}}));
  CAPTURE(arguments);
  const test::CommandResult result = run_shell_command("orthant integrate " + arguments);
  CHECK(result.exit_code == expected_exit_code);
  CHECK_THAT(result.standard_error, ORTHANT_CONTAINS(expected_fragment));
}

TEST_CASE("requesting an unavailable back end is an error", "[cli]") {
  const test::CommandResult result =
      run_shell_command("CUDA_VISIBLE_DEVICES= orthant integrate x --over x=0:1 --backend cuda");
  CHECK(result.exit_code == 3);
  CHECK_THAT(run_shell_command("CUDA_VISIBLE_DEVICES= orthant devices").standard_output,
             ORTHANT_CONTAINS("cuda: unavailable") && ORTHANT_CONTAINS("instruction set"));
}

TEST_CASE("a missing module is an error that includes build instructions", "[cli]") {
  const auto [command_prefix, expected_fragment] =
      GENERATE(std::pair{"./alone integrate --backend kokkos", "./run build -DKokkos_ROOT"},
               std::pair{"./alone integrate --backend sycl", "./run build -DORTHANT_SYCL"},
               std::pair{"PMI_SIZE=2 ./alone integrate", "orthant-mpi"});
  const test::CommandResult result =
      run_shell_command(fmt::format("cp \"$(command -v orthant)\" alone && {} x --over x=0:1", command_prefix));
  CHECK(result.exit_code == 3);
  CHECK_THAT(result.standard_error, ORTHANT_CONTAINS(expected_fragment));
}

TEST_CASE("integer flags are decimal", "[cli]") {
  CHECK(
      run_shell_command("orthant integrate x --over x=0:1 --threads 010 --json").parse_json()["settings"]["threads"] ==
      10);
  CHECK(run_shell_command("orthant simulate nbody --preset kepler --backend cpu --threads 08").exit_code == 0);
}

TEST_CASE("fft accepts the common spellings of a shape, and names a malformed size", "[cli]") {
  const auto transform = [](const std::string& shape) {
    return run_shell_command("seq 20 >s.csv; orthant fft s.csv --json --shape " + shape);
  };
  for (const char* shape : {"2x10", "2X010", "2×10", "2,10"})
    CHECK_THAT(transform(shape).parse_json()["re"][10].get<double>(), WithinAbs(55 - 155, 1e-12));
  CHECK_THAT(transform("2x").standard_error, ORTHANT_CONTAINS("axis 2 in --shape 2x is ''"));
  CHECK_THAT(transform("2.5x8").standard_error, ORTHANT_CONTAINS("axis 1 in --shape 2.5x8 is '2.5'"));
  CHECK_THAT(transform("0x14").standard_error, ORTHANT_CONTAINS("axis 1 in --shape 0x14 is 0"));
}

TEST_CASE("bench writes its report in each format", "[cli]") {
  const auto directory = test::make_temporary_directory();
  REQUIRE(run_shell_command(
              "orthant bench --only corner-peak-3d --methods cubature,qmc --backends cpu --rels 1e-3,1e-6 --output "
              "b.json --output b.csv --output b.html",
              directory)
              .exit_code == 0);
  const auto report = nlohmann::json::parse(test::read_file(directory / "b.json"));
  REQUIRE(report["runs"].size() == 4);
  for (const auto& run : report["runs"]) CHECK(run["true_error"].get<double>() <= run["rel"].get<double>());
  CHECK(std::ranges::count(test::read_file(directory / "b.csv"), '\n') == 5);
  CHECK_THAT(test::read_file(directory / "b.html"), ORTHANT_CONTAINS("<svg"));
}

TEST_CASE("fft reads common CSV variations, and errors name their cause", "[cli]") {
  const auto [file_contents, expected_fragment] =
      GENERATE(table<std::string, std::string>({{R"(1\n3\n)", "4,0\r\n-2,0"},
                                                {R"(My run\r\n\r\nsignal,\r\n1.0,\r\n3.0,\r\n)", "4,0\r\n-2,0"},
                                                {R"(1,0\n3,0\n)", "4,0\r\n-2,0"},
                                                {R"(Im;Re\n0,5;1\n0,25;3\n)", "4,0.75\r\n-2,0.25"},
                                                {R"(signal\nNaN\n1\n2\n)", "line 2"},
                                                {R"(signal\n1\n""\n2\n)", "line 3"},
                                                {R"(a,b\n1.5,2\n"1,234.5",2.5\n)", "line 3 has '1,234.5'"},
                                                {R"(x,re\n0.5,1\n1.5,3\n)", "4,0\r\n-2,0"},
                                                {R"(x,f\n0,5\n1,2\n2,7\n3,1\n)", "choose one with --column"},
                                                {R"(Title\n""\nsignal\n1\n3\n)", "4,0\r\n-2,0"},
                                                {R"(signal,\n1.0,\n3,\n)", "4,0\r\n-2,0"},
                                                {R"(signal\nabout 1.5\n1\n3\n)", "mistyped"},
                                                {R"(time,volts\n0.1,2\n0.2,3\n)", "--column"}}));
  const test::CommandResult result =
      run_shell_command(fmt::format("printf '{}' >s.csv; orthant fft s.csv", file_contents));
  CHECK_THAT(result.standard_output + result.standard_error, ORTHANT_CONTAINS(expected_fragment));
}

TEST_CASE("simulate keeps its results after SIGINT and rejects an unwritable output path before running", "[cli]") {
  const test::CommandResult stopped = run_shell_command(
      "timeout --foreground --preserve-status -s INT 2 orthant simulate nbody --set bodies=300 --set steps=1e9 "
      "--backend cpu --json");
  CHECK(stopped.exit_code == 1);
  CHECK(stopped.parse_json()["status"] == "stopped");
  CHECK(stopped.parse_json()["measured"]["potential_energy"] < 0);
  CHECK(run_shell_command("orthant simulate nbody --set steps=1e9 --series nowhere/a.csv").exit_code == 3);
}
