// The failure of an allocation on a device, from which a caller can recover.
#pragma once

#include "orthant/errors.hpp"

namespace orthant {

struct OutOfMemoryError : MachineError {
  using MachineError::MachineError;
};

}  // namespace orthant
