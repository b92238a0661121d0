#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "commands.hpp"

namespace orthant::cli {
namespace {

bool is_problem_file_path(const std::string& source) {
  const std::string extension = CLI::detail::to_lower(std::filesystem::path(source).extension().string());
  return extension == ".toml" || extension == ".txt" || source == "/dev/stdin";
}

}  // namespace

void ProblemOptions::add_to(CLI::App& command, bool is_benchmark) {
  command.add_option("problem", source_, "A formula, or a problem file (.toml)")->required(!is_benchmark);
  command
      .add_option("--over", over_,
                  "A variable and its limits, or x[1..d]=LO:HI, or z~normal(0,1); the first is the outermost")
      ->type_name("NAME=LO:HI")
      ->allow_extra_args(false);
  command.add_option("--let", let_, "A definition, or f(a,b)=..., or w[i]=...")
      ->type_name("NAME=FORMULA")
      ->allow_extra_args(false);
  command.add_option("--param", parameters_, "A parameter")->type_name("NAME=VALUE")->allow_extra_args(false);
  command.add_option("--table", tables_, "A table of numbers")->type_name("NAME=FILE.csv")->allow_extra_args(false);
  command.add_option("--expect", expect_, "The reference value to compare the result with")->type_name("FORMULA");
  for (const SettingDescriptor& descriptor : get_setting_descriptors()) {
    if (!is_benchmark || descriptor.applies_to_benchmarks) add_setting_option(command, descriptor);
  }
}

void ProblemOptions::add_setting_option(CLI::App& command, const SettingDescriptor& descriptor) {
  const auto store_text = [this, &descriptor](const std::string& text) {
    setting_texts_.emplace_back(&descriptor, text);
  };
  if (descriptor.kind == SettingDescriptor::Kind::kFlag) {
    command.add_flag_callback(descriptor.get_flag(), [store_text] { store_text("on"); }, descriptor.description);
    return;
  }
  const std::vector<std::string> choices = list_setting_choices(descriptor);
  command
      .add_option_function<std::string>(descriptor.get_flag(), store_text,
                                        fmt::format("{} ({})", descriptor.description, descriptor.describe_default()))
      ->type_name(choices.empty() ? descriptor.value_name : fmt::to_string(fmt::join(choices, "|")));
}

Problem ProblemOptions::make_problem() const {
  std::string source = source_.value_or("");
  if (source.starts_with(kFormulaPrefix)) source.erase(0, 1);
  Problem problem = is_problem_file_path(source) ? load_problem(source) : Problem{source};
  std::vector<Parameter> parameters;
  std::ranges::transform(parameters_, std::back_inserter(parameters), parse_parameter);
  if (!tables_.empty()) problem = rebase_table_paths(std::move(problem), {});
  override_by_name(problem.tables, tables_, get_declared_name);
  // A --param for a swept parameter removes its sweep.
  for (const Parameter& parameter : parameters)
    std::erase_if(problem.sweeps, [&](const std::string& sweep) { return get_declared_name(sweep) == parameter.name; });
  override_by_name(problem.over, over_, get_declared_name);
  override_by_name(problem.let, let_, get_declared_name);
  override_by_name(problem.parameters, parameters, [](const Parameter& parameter) { return parameter.name; });
  problem.expect = expect_.value_or(problem.expect);
  apply_settings(problem.settings);
  return problem;
}

void ProblemOptions::apply_settings(Settings& settings) const {
  for (const auto& [descriptor, text] : setting_texts_) descriptor->parse_value(text, descriptor->get_flag(), settings);
}

}  // namespace orthant::cli
