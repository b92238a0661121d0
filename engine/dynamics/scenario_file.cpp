// The scenario file: TOML with the same strings as the flags of `orthant simulate`.
#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <sstream>

#include "core/files.hpp"
#include "orthant/simulate.hpp"
#include "problem/toml_scanner.hpp"

namespace orthant {
namespace {

constexpr std::size_t kMaxScenarioFileSize = 1 << 20;
constexpr std::int64_t kScenarioFormatVersion = 1;

[[noreturn]] void reject_scenario_entry(const std::filesystem::path& path, const toml::node& node,
                                        std::string_view reason) {
  throw InputError(fmt::format("{}, line {}: {}", path.string(), node.source().begin.line, reason));
}

// Returns a string, or a number or Boolean as text.
std::string read_scenario_text(const std::filesystem::path& path, std::string_view key, const toml::node& node) {
  if (node.is_integer()) return fmt::to_string(node.as_integer()->get());
  if (node.is_floating_point()) return fmt::to_string(node.as_floating_point()->get());
  if (node.is_boolean()) return fmt::to_string(node.as_boolean()->get());
  if (!node.is_string()) reject_scenario_entry(path, node, fmt::format("'{}' must be a string or a number", key));
  return node.as_string()->get();
}

toml::table parse_scenario_toml(const std::filesystem::path& path) try {
  const std::string text = read_file(path, kMaxScenarioFileSize, "a scenario file");
  validate_toml_nesting(text, path.string());
  return toml::parse(text, path.string());
} catch (const toml::parse_error& error) {
  throw InputError(fmt::format("{}, line {}: {}", path.string(), error.source().begin.line, error.description()));
}

}  // namespace

Scenario load_scenario(const std::filesystem::path& path) {
  const toml::table table = parse_scenario_toml(path);
  if (!table.contains("system"))
    throw InputError(fmt::format("{} is not a scenario file: it has no key 'system'", path.string()));
  Scenario scenario;
  for (const auto& [key, node] : table) {
    if (key == "settings" && node.is_table()) {
      for (const auto& [name, value] : *node.as_table())
        scenario.settings[std::string(name)] = read_scenario_text(path, name, value);
      continue;
    }
    const std::string text = read_scenario_text(path, key, node);
    if (key == "system") {
      scenario.system = text;
    } else if (key == "preset") {
      scenario.preset = text;
    } else if (key == "backend") {
      scenario.backend = text;
    } else if (key == "seed") {
      scenario.seed = parse_count(text, "seed");
    } else if (key == "verify" && node.is_boolean()) {
      scenario.verify = text == "true";
    } else if (key != "format" || node.value<std::int64_t>() != kScenarioFormatVersion) {
      reject_scenario_entry(path, node,
                            fmt::format("{} = {} is not an entry of a scenario file of format {}", key.str(), text,
                                        kScenarioFormatVersion));
    }
  }
  const Preset& preset = find_preset(scenario.system, scenario.preset);
  for (const auto& [name, value] : scenario.settings) {
    if (std::ranges::find(preset.parameters, name, &SimulationParameter::name) == preset.parameters.end())
      reject_scenario_entry(path, *table["settings"][name].node(),
                            fmt::format("{} has no setting '{}'", preset.name, name));
  }
  return scenario;
}

void save_scenario(const Scenario& scenario, const std::filesystem::path& path) {
  const Preset& preset = find_preset(scenario.system, scenario.preset);
  toml::table settings;
  for (const auto& [name, value] : scenario.settings) {
    const auto parameter = std::ranges::find(preset.parameters, name, &SimulationParameter::name);
    if (parameter == preset.parameters.end() || parameter->value != value) settings.insert(name, value);
  }
  std::ostringstream text;
  // The seed is a string, since TOML's integers are signed.
  text << toml::table{{"format", kScenarioFormatVersion},
                      {"system", preset.system},
                      {"preset", preset.name},
                      {"backend", scenario.backend},
                      {"seed", fmt::to_string(scenario.seed)},
                      {"verify", scenario.verify},
                      {"settings", std::move(settings)}}
       << '\n';
  write_file(path, text.str());
}

}  // namespace orthant
