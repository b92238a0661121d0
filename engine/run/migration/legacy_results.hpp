// Reads the estimates and the sweep results of a checkpoint of format 1 or 2.
#pragma once

#include "run/migration/legacy_reader.hpp"

namespace orthant::legacy {

// Adds the field `reliability_issue` to `record`, unless the stored message is empty.
void read_reliability_issue(Reader& in, Record& record);
Record read_component_estimate(Reader& in);
Record read_estimate(Reader& in);
Record read_sweep(Reader& in);

}  // namespace orthant::legacy
