// Fuzz targets for the readers of untrusted input. A reader must accept the input or throw InputError; any other
// behaviour is a bug.
#pragma once

#include <string_view>

namespace orthant::test {

// `reader_name` is "formula", "import", "problem", "table", "checkpoint", "runs", "scenario" or "signal". Returns
// whether the reader accepted `bytes`.
bool run_reader(std::string_view reader_name, std::string_view bytes);

}  // namespace orthant::test
