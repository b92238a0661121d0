// Validation of a problem's settings.
#pragma once

#include "problem/model.hpp"

namespace orthant {

// Throws InputError if `settings` are out of range or incompatible with `model`.
void validate_settings(const Settings& settings, const Model& model);

}  // namespace orthant
