// Tests that saving keeps a problem file's comments and layout, and the limits on nesting.
#include <boost/algorithm/string/replace.hpp>

#include "orthant/problem.hpp"
#include "support/catch.hpp"
#include "support/suite.hpp"

using namespace orthant;

namespace {

constexpr std::string_view kCommentedFile = R"(# Header comment.

Integrand = 'a*b*x*y'   # Trailing comment.
note = """Not a # comment, and "quoted"""" # After a multi-line string.
over = [
  # Before x.
  "x = 0:1",  # After x.
  'y = 0:1',  # After y.
  # At the end.
]
let = ["c = 1"]  # After a one-line array.

# Before a header.
[parameters]  # After a header.
a = "pi/4"  # After a.
# Before b.
b = 2

[Settings]
method = "auto"  # A default value.
max-memory = "2G"
checkpoint = "run.checkpoint"
rel = 1e-8  # After rel.
# Last line.
)";

}  // namespace

TEST_CASE("saving an unchanged problem reproduces its file", "[problem]") {
  const auto directory = test::make_temporary_directory();
  std::string text(kCommentedFile);
  if (GENERATE(false, true)) text = "\xEF\xBB\xBF" + boost::replace_all_copy(text, "\n", "\r\n");
  write_file(directory / "p.toml", text);
  save_problem(load_problem(directory / "p.toml"), directory / "copy.toml");
  CHECK(test::read_file(directory / "copy.toml") == text);
}

TEST_CASE("comments stay with values that are edited, reordered, added or removed", "[problem]") {
  Problem problem = parse_problem_toml(kCommentedFile);
  problem.integrand = "b*y";
  problem.note.clear();
  problem.over = {"y = 0:2", "z = 0:1", "w = 0:1"};
  problem.let.emplace_back("d = 2");
  problem.expect = "1";
  problem.parameters = {{"b", 3}, {"λ", 1}, problem.parameters[0]};
  problem.settings.method = "qmc";
  problem.settings.rel.reset();
  problem.settings.seed = 5;
  CHECK(parse_problem_toml(to_toml(problem)) == problem);
  CHECK(to_toml(problem) == R"(# Header comment.

Integrand = "b*y"   # Trailing comment.
# After a multi-line string.
over = [
  "y = 0:2",  # After y.
  "z = 0:1",
  "w = 0:1",
  # Before x.
  # After x.
  # At the end.
]
let = ["c = 1", "d = 2"]  # After a one-line array.
expect = "1"

# Before a header.
[parameters]  # After a header.
# Before b.
b = 3
"λ" = 1
a = "pi/4"  # After a.

[Settings]
method = "qmc"  # A default value.
max-memory = "2G"
checkpoint = "run.checkpoint"
# After rel.
seed = 5
# Last line.
)");
}

TEST_CASE("sections written as inline tables or dotted keys keep their values and comments", "[problem]") {
  Problem problem = parse_problem_toml(
      "parameters = {a = 1}  # One.\nsettings.rel = 1e-3  # Two.\nintegrand = 'a*x'\nover = 'x=0:1'  # Three.");
  problem.settings.seed = 2;
  problem.over.emplace_back("y=0:1");
  CHECK(parse_problem_toml(to_toml(problem)) == problem);
  CHECK_THAT(to_toml(problem), ORTHANT_CONTAINS("# One.\n# Two.\n") && ORTHANT_CONTAINS("]  # Three.\n"));
}

TEST_CASE("deep nesting is rejected with its line and the limit", "[problem]") {
  const auto [prefix, unit, suffix] =
      GENERATE(table<std::string, std::string, std::string>({{"", "a.", "a = 1"},
                                                             {"[", "a . ", "a]"},
                                                             {"[[", "'a'.", "a]]"},
                                                             {"a = {", "\"\".", "a = 1}"},
                                                             {"a = ", "[", ""},
                                                             {"a = ", "{a.a = ", ""}}));
  std::string nested_text;
  for (int level = 0; level < 60'000; ++level) nested_text += unit;
  CHECK_THROWS_WITH(parse_problem_toml("integrand = 'x'\n" + prefix + nested_text + suffix),
                    ORTHANT_CONTAINS("line 2") && ORTHANT_CONTAINS("limit of 32"));
  CHECK_NOTHROW(parse_problem_toml("integrand = '''" + nested_text + " '''  # " + nested_text));
}
