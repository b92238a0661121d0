#include "dynamics/values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/erase.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <cmath>

#include "core/name_suggestions.hpp"
#include "frontend/source.hpp"
#include "problem/model.hpp"

namespace orthant::dynamics {

std::string normalize_name(std::string_view raw_name) {
  return boost::to_lower_copy(boost::trim_copy(std::string(raw_name)));
}

std::string format_formula_error(const InputError& error, std::vector<std::string> variables,
                                 const std::vector<Parameter>& numbers) {
  if (error.get_unknown_name().empty()) return error.get_reason();
  for (const Parameter& number : numbers) variables.push_back(number.name);
  return fmt::format("unknown name '{}'; {}use numbers{}{}", error.get_unknown_name(),
                     format_name_suggestion(error.get_unknown_name(), variables), variables.empty() ? "" : " and ",
                     fmt::join(variables, ", "));
}

void reject_setting(std::string_view name, std::string_view reason) {
  throw InputError(fmt::format("the setting '{}': {}", name, reason));
}

ParameterValues::ParameterValues(const Preset& preset, const std::map<std::string, std::string>& overrides)
    : preset_(&preset) {
  std::vector<std::string> names;
  for (const SimulationParameter& parameter : preset.parameters) names.push_back(parameter.name);
  for (const auto& [raw_name, value] : overrides) {
    const std::string name = normalize_name(raw_name);
    if (std::ranges::find(names, name) == names.end()) {
      throw InputError(fmt::format("the preset {} has no setting '{}'; {}choose from {}", preset.name, raw_name,
                                   format_name_suggestion(name, names), fmt::join(names, ", ")));
    }
    if (!texts_.emplace(name, boost::trim_copy(value)).second) reject_setting(name, "it is specified twice");
  }
  for (const SimulationParameter& parameter : preset.parameters) parse_parameter(parameter);
}

void ParameterValues::parse_parameter(const SimulationParameter& parameter) {
  std::string& text = texts_.try_emplace(parameter.name, parameter.value).first->second;
  if (parameter.kind == SimulationParameter::Kind::kFormula) return;
  if (parameter.kind == SimulationParameter::Kind::kChoice) {
    text = normalize_name(text);
    if (std::ranges::find(parameter.choices, text) == parameter.choices.end())
      reject_setting(parameter.name, fmt::format("'{}' is not one of {}", text, fmt::join(parameter.choices, ", ")));
    return;
  }
  double value = 0;
  try {
    value = evaluate_constant_formula(Formula({text, Field::kParameter}), numbers_);
  } catch (const InputError& error) {
    reject_setting(parameter.name, format_formula_error(error, {}, numbers_));
  }
  if (parameter.min_value == parameter.max_value && value != parameter.min_value)
    reject_setting(parameter.name, fmt::format("it is fixed at {} in this preset", parameter.min_value));
  if (!(value >= parameter.min_value && value <= parameter.max_value))
    reject_setting(parameter.name, fmt::format("{:g} is outside its range, {:g} to {:g}", value, parameter.min_value,
                                               parameter.max_value));
  if (parameter.kind == SimulationParameter::Kind::kCount && value != std::round(value))
    reject_setting(parameter.name, fmt::format("{} is not an integer", value));
  numbers_.push_back({parameter.name, value});
}

double ParameterValues::operator[](std::string_view name) const {
  return std::ranges::find(numbers_, name, &Parameter::name)->value;
}

bool ParameterValues::matches_preset(std::initializer_list<std::string> names) const {
  return std::ranges::all_of(names, [this](const std::string& name) {
    const SimulationParameter& parameter = *std::ranges::find(preset_->parameters, name, &SimulationParameter::name);
    if (parameter.kind == SimulationParameter::Kind::kFormula)
      return boost::erase_all_copy(get_text(name), " ") == boost::erase_all_copy(parameter.value, " ");
    return (*this)[name] == evaluate_constant_formula(Formula({parameter.value, Field::kParameter}), numbers_);
  });
}

}  // namespace orthant::dynamics
