// The schema of Settings. The problem file, the record, the flags, validation and the app's form are derived from it.
#pragma once

#include <limits>
#include <variant>

#include "orthant/problem.hpp"

namespace orthant {

struct SettingDescriptor {
  // Selects the syntax of the value. kChoice and kPath are strings, kCount and kSize are integers, and kFlag is a bool.
  enum class Kind { kChoice, kPath, kNumber, kCount, kSize, kFlag };
  using Member = std::variant<std::string Settings::*, double Settings::*, std::optional<double> Settings::*,
                              std::uint64_t Settings::*, int Settings::*, bool Settings::*>;
  // The valid values of a numeric setting.
  struct Bounds {
    double min = 0;
    double max = std::numeric_limits<double>::infinity();
    bool excludes_min = false;
  };

  std::string key;  // In the problem file and in the record.
  Member member;
  Kind kind;
  std::string label;                      // In the form.
  std::string description;                // For --help and tooltips.
  std::string value_name = {};            // The metavariable in --help, such as SECONDS.
  std::string default_description = {};   // Set if the default is a sentinel, such as 0 for "all cores".
  std::vector<std::string> choices = {};  // Empty if a registry defines them; see list_setting_choices().
  Bounds bounds = {};
  bool is_primary = false;  // The form shows it without "More settings".
  bool applies_to_benchmarks = true;

  // Returns the command-line flag, such as "--max-time".
  [[nodiscard]] std::string get_flag() const;
  [[nodiscard]] bool has_default_value(const Settings& settings) const;
  // Returns the value as text that parse_value() reads back exactly: "on" or "off" for a flag, and "" if it is unset.
  [[nodiscard]] std::string format_value(const Settings& settings) const;
  // Returns `default_description`, or else the formatted default value.
  [[nodiscard]] std::string describe_default() const;
  // Assigns the member of `settings`. Throws InputError, which calls the setting `name`, if `text` is malformed.
  void parse_value(std::string_view text, std::string_view name, Settings& settings) const;
};

// Returns one descriptor for each member of Settings, in the order of the record.
const std::vector<SettingDescriptor>& get_setting_descriptors();
// Returns the index in get_setting_descriptors(). Throws InputError if no setting has `key`.
std::size_t find_setting_index(std::string_view key);
// Returns the valid values of a kChoice or kFlag setting, and an empty list for the other kinds.
std::vector<std::string> list_setting_choices(const SettingDescriptor& descriptor);

}  // namespace orthant
