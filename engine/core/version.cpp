#include "orthant/result.hpp"

namespace orthant {

std::string_view get_version() { return ORTHANT_VERSION; }

}  // namespace orthant
