// The text of a result's diagnostics.
#pragma once

#include "orthant/result.hpp"

namespace orthant {

// Returns `result` with `findings` and `warnings` formatted from `diagnostics`, also for each value of a sweep.
Result add_diagnostic_text(Result result);

}  // namespace orthant
