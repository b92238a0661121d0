// Reads the analysis and the transforms of a checkpoint of format 1 or 2.
#pragma once

#include "run/migration/legacy_reader.hpp"

namespace orthant::legacy {

Record read_transforms(Reader& in);

}  // namespace orthant::legacy
