// Tests write_file() and read_file() on links, stale temporary files and pipes.
#include "core/files.hpp"

#include <sys/stat.h>

#include "core/cancellation.hpp"
#include "orthant/problem.hpp"
#include "problem/csv.hpp"
#include "support/catch.hpp"
#include "support/shell.hpp"

using namespace orthant;

namespace fs = std::filesystem;

TEST_CASE("writing through a chain of dangling links creates the target and keeps the links", "[problem]") {
  const fs::path directory = test::make_temporary_directory();
  fs::create_directory(directory / "data");
  fs::create_symlink("data/inner", directory / "outer");
  fs::create_symlink("target.csv", directory / "data/inner");
  write_file(directory / "outer", "contents");
  CHECK(fs::is_symlink(directory / "outer"));
  CHECK(test::read_file(directory / "data/target.csv") == "contents");
  fs::create_symlink("loop", directory / "loop");
  CHECK_THROWS_WITH(write_file(directory / "loop", ""), ORTHANT_CONTAINS("symbolic links"));
  fs::create_symlink("new.csv", directory / "dangling");
  CHECK_THROWS_WITH(validate_output_paths({}, {directory / "dangling", directory / "new.csv"}),
                    ORTHANT_CONTAINS("another output"));
}

TEST_CASE("a replaced file keeps its permissions", "[problem]") {
  const fs::path path = test::make_temporary_directory() / "shared.csv";
  constexpr fs::perms kPermissions = fs::perms::owner_read | fs::perms::owner_write | fs::perms::group_write;
  write_file(path, "old");
  fs::permissions(path, kPermissions);
  write_file(path, "new");
  CHECK(fs::status(path).permissions() == kPermissions);
}

TEST_CASE("stale temporary files of the same process id are skipped", "[problem]") {
  const fs::path directory = test::make_temporary_directory();
  CHECK(test::run_shell_command("sh -c 'echo stale >.orthant-$$-0.tmp; touch .orthant-$$-1.tmp; exec orthant integrate "
                                "x --over x=0:1 --output r.json' "
                                "&& grep -q converged r.json && grep -q stale .orthant-*-0.tmp",
                                directory)
            .exit_code == 0);
}

TEST_CASE("reading and parsing a table can be cancelled", "[problem]") {
  const fs::path pipe_path = test::make_temporary_directory() / "pipe";
  REQUIRE(mkfifo(pipe_path.c_str(), S_IRWXU) == 0);
  std::string text;
  for (int k = 0; k < 100'000; ++k) text += "0.5 1.5\n";
  const std::stop_source stop_source;
  stop_source.request_stop();
  const CancellationScope scope(stop_source.get_token());
  CHECK_THROWS_AS(read_file(pipe_path, 1 << 20, "a table"), Cancelled);
  CHECK_THROWS_AS(read_csv(text), Cancelled);
}

TEST_CASE("a table from a pipe serves every point of a sweep", "[problem]") {
  const test::CommandResult result = test::run_shell_command(
      "(sleep 0.2; printf 'z,dv\\n0,0\\n1,2\\n') | orthant integrate 'a*t.dv(x)' --over x=0:1 --table t=/dev/stdin "
      "--sweep a=1:3:3 --json");
  CHECK_THAT(result.parse_json()["sweep"][2]["value"].get<double>(), WithinRel(3, 1e-12));
}
