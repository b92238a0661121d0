// Replacement of a function that one shared library imports.
#pragma once

#include <string_view>

namespace orthant::cuda {

// Makes `library`, a handle from dlopen(), call `replacement` instead of the imported function `symbol`, by
// overwriting its global offset table. The rest of the process is not affected.
void redirect_import(void* library, std::string_view symbol, void* replacement);

}  // namespace orthant::cuda
