// Tests that every row of the settings table reaches the problem file, the command line and the record.
#include <fmt/format.h>

#include "orthant/setting_descriptors.hpp"
#include "support/catch.hpp"
#include "support/shell.hpp"

using namespace orthant;

namespace {

// Returns a valid value other than the default.
std::string make_sample_value(const SettingDescriptor& descriptor) {
  if (const auto choices = list_setting_choices(descriptor); !choices.empty()) return choices.at(1);
  if (descriptor.kind == SettingDescriptor::Kind::kPath) return "it's A file";
  return fmt::to_string(std::min(descriptor.bounds.min + 99, descriptor.bounds.max));
}

}  // namespace

TEST_CASE("each setting round-trips through the problem file, the command line and the record", "[problem]") {
  for (const SettingDescriptor& descriptor : get_setting_descriptors()) {
    CAPTURE(descriptor.key);
    Problem problem{"x", {"x=0:1"}};
    REQUIRE(descriptor.has_default_value(problem.settings));
    const std::string value = make_sample_value(descriptor);
    descriptor.parse_value(value, descriptor.key, problem.settings);
    CHECK(descriptor.format_value(problem.settings) == value);
    CHECK(std::ranges::count_if(get_setting_descriptors(), [&](const SettingDescriptor& other) {
            return !other.has_default_value(problem.settings);
          }) == 1);
    CHECK(parse_problem_toml(to_toml(problem)) == problem);
    CHECK_THAT(to_command(problem), ORTHANT_CONTAINS(descriptor.get_flag()));
    if (descriptor.key == "verify") continue;  // It needs a GPU.
    const nlohmann::json recorded =
        test::run_shell_command(to_command(problem) + " --json").parse_json().at("settings").at(descriptor.key);
    CHECK((recorded.is_number() ? fmt::to_string(recorded.get<double>())
                                : (recorded == true ? "on" : recorded.get<std::string>())) == value);
  }
}

TEST_CASE("a setting outside its bounds is rejected with the bounds", "[problem]") {
  const auto [settings, expected_message] =
      GENERATE(table<Settings, std::string>({{{.rule = "adaptiv"}, "unknown rule 'adaptiv'"},
                                             {{.abs = INFINITY}, "abs is inf; it must be at least 0 and finite"},
                                             {{.max_time = 0}, "max-time is 0; it must be greater than 0"},
                                             {{.threads = -1}, "threads is -1; it must be at least 0 and at most 4096"},
                                             {{.checkpoint_every = NAN}, "checkpoint-every is nan"}}));
  CHECK_THROWS_WITH(validate_problem({"x", {"x=0:1"}, {}, {}, settings}), ORTHANT_CONTAINS(expected_message));
}

TEST_CASE("an integer setting is decimal and does not wrap around", "[problem]") {
  const SettingDescriptor& threads = get_setting_descriptors().at(find_setting_index("threads"));
  Settings settings;
  threads.parse_value("010", "threads", settings);
  CHECK(settings.threads == 10);
  CHECK_THROWS_WITH(threads.parse_value("4294967297", "threads", settings), ORTHANT_CONTAINS("at most 4096"));
  CHECK_THROWS_WITH(threads.parse_value("0x10", "threads", settings), ORTHANT_CONTAINS("'0x10'"));
}
