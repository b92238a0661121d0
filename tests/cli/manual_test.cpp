// Tests the commands and code examples in the manual.
#include <fmt/format.h>

#include <boost/algorithm/string/trim.hpp>
#include <sstream>

#include "support/catch.hpp"
#include "support/shell.hpp"

using namespace orthant;

namespace {

struct CodeBlock {
  std::filesystem::path page;
  std::vector<std::string> lines = {};
};

std::vector<CodeBlock> find_code_blocks(std::string_view language) {
  std::vector pages = {test::get_source_path("README.md")};
  for (const auto& page : std::filesystem::directory_iterator(test::get_source_path("docs")))
    pages.push_back(page.path());
  std::vector<CodeBlock> blocks;
  for (const auto& page : pages) {
    std::istringstream text(page.extension() == ".md" ? test::read_file(page) : "");
    bool is_inside_block = false;
    for (std::string line; std::getline(text, line);) {
      if (is_inside_block && !line.starts_with("```")) blocks.back().lines.push_back(line);
      if (line.starts_with("```") && (is_inside_block = line.substr(3) == language)) blocks.push_back({page});
    }
  }
  REQUIRE(!blocks.empty());
  return blocks;
}

// Rewrites `command` so that it runs on a single host without a display.
std::string adapt_command(const std::string& command) {
  if (command.starts_with("orthant-gui")) return "xvfb-run -a " + command;
  return command.starts_with("mpirun") ? std::string(test::kMpirunCommand) + command.substr(command.find(' '))
                                       : command;
}

}  // namespace

// Runs each line that starts with "$ ". Its output must contain the lines that follow it.
TEST_CASE("the manual's commands print the documented output", "[manual]") {
  for (const CodeBlock& block : find_code_blocks("console")) {
    const auto directory = test::make_temporary_directory();
    std::string output;
    for (const std::string& line : block.lines) {
      CAPTURE(block.page, line);
      if (line.starts_with("$ orthant-gui") && test::run_shell_command("command -v orthant-gui").exit_code != 0) break;
      if (line.starts_with("$ ")) {
        const test::CommandResult result = test::run_shell_command(adapt_command(line.substr(2)), directory);
        output = result.standard_output + result.standard_error;
        CHECK(result.exit_code < 3);
      } else {
        CHECK_THAT(output, ORTHANT_CONTAINS(line.substr(0, line.find("..."))));
      }
    }
  }
}

TEST_CASE("the manual's problem files converge", "[manual]") {
  for (const CodeBlock& block : find_code_blocks("toml")) {
    const auto directory = test::make_temporary_directory();
    write_file(directory / "p.toml", fmt::to_string(fmt::join(block.lines, "\n")));
    CHECK(test::run_shell_command("orthant integrate p.toml", directory).exit_code == 0);
  }
}

TEST_CASE("the manual's code appears in the examples that are built and run", "[manual]") {
  std::string example_sources = test::read_file(test::get_source_path("tests/packaging/fetched/CMakeLists.txt"));
  for (const auto& file : std::filesystem::directory_iterator(test::get_source_path("examples")))
    example_sources += test::read_file(file);
  for (const char* language : {"cpp", "cmake"}) {
    for (const CodeBlock& block : find_code_blocks(language)) {
      for (const std::string& line : block.lines) {
        CAPTURE(block.page, line);
        CHECK(example_sources.find(boost::trim_copy(line.substr(0, line.find("  //")))) != std::string::npos);
      }
    }
  }
}
