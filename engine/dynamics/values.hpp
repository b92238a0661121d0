// The parameters of a preset with the user's overrides applied, parsed and validated.
#pragma once

#include "orthant/simulate.hpp"

namespace orthant::dynamics {

class ParameterValues {
 public:
  // Throws InputError, naming the setting, if an override is unknown or invalid.
  ParameterValues(const Preset& preset, const std::map<std::string, std::string>& overrides);

  [[nodiscard]] const Preset& get_preset() const { return *preset_; }
  [[nodiscard]] double operator[](std::string_view name) const;
  [[nodiscard]] std::uint32_t get_count(std::string_view name) const {
    return static_cast<std::uint32_t>((*this)[name]);
  }
  [[nodiscard]] const std::string& get_text(const std::string& name) const { return texts_.at(name); }
  // Returns whether all the numeric or formula parameters in `names` have the preset's default values.
  [[nodiscard]] bool matches_preset(std::initializer_list<std::string> names) const;

  [[nodiscard]] const std::map<std::string, std::string>& get_texts() const { return texts_; }
  // Returns the numeric parameters, which formulas may refer to.
  [[nodiscard]] const std::vector<Parameter>& get_numbers() const { return numbers_; }

 private:
  void parse_parameter(const SimulationParameter& parameter);

  const Preset* preset_;
  std::map<std::string, std::string> texts_;
  std::vector<Parameter> numbers_;
};

// Converts `raw_name` to lower case and trims surrounding whitespace.
std::string normalize_name(std::string_view raw_name);

// Describes `error` for a formula that may refer only to `variables` and `numbers`.
std::string format_formula_error(const InputError& error, std::vector<std::string> variables,
                                 const std::vector<Parameter>& numbers);

// Throws an InputError that attributes `reason` to the setting `name`.
[[noreturn]] void reject_setting(std::string_view name, std::string_view reason);

}  // namespace orthant::dynamics
