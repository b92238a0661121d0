#include "problem/settings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <charconv>
#include <cmath>
#include <utility>

#include "core/name_suggestions.hpp"
#include "kernels/region.h"
#include "orthant/setting_descriptors.hpp"

namespace orthant {
namespace {

using Kind = SettingDescriptor::Kind;

constexpr std::uint64_t kMaxEvents = 10'000'000;
constexpr std::uint64_t kMaxEventValues = 100'000'000;

void validate_choice(std::string_view setting, const std::string& value, const std::vector<std::string>& choices) {
  if (std::ranges::find(choices, value) != choices.end()) return;
  throw InputError(fmt::format("unknown {} '{}'; {}choose from {}", setting, value,
                               format_name_suggestion(value, choices), fmt::join(choices, ", ")));
}

// Returns the leading number of `text`, and the remainder in lower case with spaces removed.
std::pair<double, std::string> split_number_and_unit(std::string_view text) {
  double number = -1;
  const char* const end = text.data() + text.size();
  std::string unit(std::from_chars(text.data(), end, number).ptr, end);
  std::erase(unit, ' ');
  std::ranges::transform(unit, unit.begin(), [](unsigned char c) { return std::tolower(c); });
  return {number, unit};
}

double parse_number(std::string_view text, std::string_view name) {
  const std::string trimmed = boost::trim_copy(std::string(text));
  const char* const end = trimmed.data() + trimmed.size();
  double number = 0;
  const auto [parse_end, error_code] =
      std::from_chars(trimmed.data() + (trimmed.starts_with('+') ? 1 : 0), end, number);
  if (error_code != std::errc() || parse_end != end)
    throw InputError(fmt::format("{} is '{}'; give a number, such as 1e-6 or 0.5", name, text));
  return number;
}

// Returns the value of a numeric setting, or nothing if the setting is unset or is not numeric.
std::optional<double> get_numeric_value(const SettingDescriptor& descriptor, const Settings& settings) {
  return std::visit(
      [&]<class T>(T Settings::* member) -> std::optional<double> {
        if constexpr (std::is_same_v<T, std::string> || std::is_same_v<T, bool>) {
          return std::nullopt;
        } else {
          return settings.*member;
        }
      },
      descriptor.member);
}

[[noreturn]] void reject_out_of_bounds(const SettingDescriptor& descriptor, std::string_view name, double value) {
  const auto [min, max, excludes_min] = descriptor.bounds;
  const bool has_numeric_max = max < std::numeric_limits<double>::max();
  throw InputError(
      fmt::format("{} is {}; it must be {} {}{}", name, value, excludes_min ? "greater than" : "at least", min,
                  has_numeric_max ? fmt::format(" and at most {}", max) : (std::isinf(max) ? "" : " and finite")));
}

void validate_setting(const SettingDescriptor& descriptor, const Settings& settings) {
  const std::string name = descriptor.get_flag().substr(2);
  if (!descriptor.choices.empty()) validate_choice(name, descriptor.format_value(settings), descriptor.choices);
  const auto [min, max, excludes_min] = descriptor.bounds;
  if (const std::optional<double> value = get_numeric_value(descriptor, settings);
      value && !((excludes_min ? *value > min : *value >= min) && *value <= max))
    reject_out_of_bounds(descriptor, name, *value);
}

}  // namespace

std::string SettingDescriptor::get_flag() const {
  std::string flag = "--" + key;
  std::ranges::replace(flag, '_', '-');
  return flag;
}

bool SettingDescriptor::has_default_value(const Settings& settings) const {
  return std::visit([&](auto field) { return settings.*field == Settings().*field; }, member);
}

std::string SettingDescriptor::format_value(const Settings& settings) const {
  return std::visit(
      [&]<class T>(T Settings::* field) -> std::string {
        const T& value = settings.*field;
        if constexpr (std::is_same_v<T, bool>) {
          return value ? "on" : "off";
        } else if constexpr (std::is_same_v<T, std::optional<double>>) {
          return value ? fmt::to_string(*value) : "";
        } else {
          return fmt::to_string(value);
        }
      },
      member);
}

std::string SettingDescriptor::describe_default() const {
  return default_description.empty() ? format_value({}) : default_description;
}

void SettingDescriptor::parse_value(std::string_view text, std::string_view name, Settings& settings) const {
  std::visit(
      [&]<class T>(T Settings::* field) {
        T& value = settings.*field;
        if constexpr (std::is_same_v<T, bool>) {
          validate_choice(name, std::string(text), {"off", "on"});
          value = text == "on";
        } else if constexpr (std::is_same_v<T, std::string>) {
          value = text;
          if (kind == Kind::kChoice) boost::to_lower(value, std::locale::classic());
        } else if constexpr (std::is_integral_v<T>) {
          const std::uint64_t count = kind == Kind::kSize ? parse_size(text, name) : parse_count(text, name);
          if (!std::in_range<T>(count)) reject_out_of_bounds(*this, name, static_cast<double>(count));
          value = static_cast<T>(count);
        } else {
          value = parse_number(text, name);
        }
      },
      member);
}

std::size_t find_setting_index(std::string_view key) {
  const std::vector<SettingDescriptor>& descriptors = get_setting_descriptors();
  const auto descriptor = std::ranges::find(descriptors, key, &SettingDescriptor::key);
  if (descriptor == descriptors.end()) throw InputError(fmt::format("there is no setting '{}'", key));
  return descriptor - descriptors.begin();
}

void validate_settings(const Settings& settings, const Model& model) {
  const int dimension = model.get_dimension();
  for (const SettingDescriptor& descriptor : get_setting_descriptors()) validate_setting(descriptor, settings);
  if (const std::uint64_t max_events = std::min(kMaxEvents, kMaxEventValues / (dimension + 1));
      settings.events > max_events)
    throw InputError(
        fmt::format("{} events are over the limit of {} for {} variables", settings.events, max_events, dimension));
  if (model.is_complex && (settings.events > 0 || !model.histograms.empty()))
    throw InputError("histograms and events need a real integrand; take its re(), im() or abs()");
  if (settings.vegas_points == 1) throw InputError("vegas-points is 1; a variance estimate needs at least 2");
  if (settings.method == "cubature" && dimension > kMaxCubatureDimension) {
    throw InputError(
        fmt::format("cubature is limited to {} dimensions, and this integral has {}; use the method auto, qmc or vegas",
                    kMaxCubatureDimension, dimension));
  }
}

std::uint64_t parse_count(std::string_view text, std::string_view name) {
  std::uint64_t integer = 0;
  const auto [parse_end, error_code] = std::from_chars(text.data(), text.data() + text.size(), integer);
  if (error_code == std::errc() && parse_end == text.data() + text.size()) return integer;
  const auto [number, unit] = split_number_and_unit(text);
  if (!unit.empty() || !(number >= 0 && number < 0x1p64) || number != std::floor(number)) {
    throw InputError(fmt::format("{} is '{}'; give an integer from 0 to 1.8e19, such as 1000 or 1e9", name, text));
  }
  return static_cast<std::uint64_t>(number);
}

std::uint64_t parse_size(std::string_view text, std::string_view name) {
  const auto [number, unit] = split_number_and_unit(text);
  double bytes = unit.empty() || unit == "b" ? number : -1;
  double factor = 1;
  for (const std::string prefix : {"k", "m", "g", "t"}) {
    factor *= 1024;
    if (unit == prefix || unit == prefix + "b" || unit == prefix + "ib") bytes = number * factor;
  }
  if (!(bytes >= 0 && bytes < 0x1p63))
    throw InputError(fmt::format("{} is '{}'; give a size such as 500M or 2G", name, text));
  return static_cast<std::uint64_t>(std::ceil(bytes));
}

}  // namespace orthant
