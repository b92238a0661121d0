// Device source for a long program, as an instruction table and an interpreter loop. Compile time grows superlinearly
// with the length of straight-line code, and such code also exceeds a GPU's instruction cache.
#pragma once

#include <functional>
#include <string>

#include "expression/program.hpp"

namespace orthant {

struct InterpreterSourceOptions {
  std::string_view type;                                        // "double" or "ExtendedFloat".
  std::string_view name;                                        // Opaque function k is called as name_k.
  std::string uniform_expression;                               // Source text that reads uniform `k`.
  std::function<std::string(std::size_t)> format_data_address;  // Source text for function k's data address.
};

// Returns the body of a device function that reads `in` and writes `out`.
std::string generate_interpreter_body(const Program& program, const InterpreterSourceOptions& options);

}  // namespace orthant
