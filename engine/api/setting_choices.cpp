// Joins the settings schema with the method registry, which is in a higher layer than the schema.
#include "orthant/setting_descriptors.hpp"
#include "strategy/structure_search.hpp"

namespace orthant {

std::vector<std::string> list_setting_choices(const SettingDescriptor& descriptor) {
  if (descriptor.kind == SettingDescriptor::Kind::kFlag) return {"off", "on"};
  if (descriptor.member != SettingDescriptor::Member(&Settings::method)) return descriptor.choices;
  std::vector<std::string> names = get_method_names();
  std::ranges::copy(list_structured_method_names(), std::back_inserter(names));
  return names;
}

}  // namespace orthant
