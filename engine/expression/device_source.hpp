// Generation of C++ source from a Program, for a device compiler. The source contains only generated names and numbers,
// never text from a formula.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "expression/program.hpp"

namespace orthant {

// Above this dimension a point does not fit in registers, and unrolling and inlining only slow down NVRTC.
constexpr int kMaxDimensionInRegisters = 64;

// Straight-line code in double or single precision, or an instruction table in double precision. The table compiles
// quickly for any program length, and keeps its inputs in memory instead of registers.
enum class FunctionForm { kDouble, kSingle, kInstructionTable };

// Defines `void name(const Real* in, const Uniforms& uniforms, Real* out)`. It reads the values of
// collect_runtime_uniforms(), starting at index `first_uniform`.
std::string generate_function_source(const Program& program, std::string_view name, FunctionForm form,
                                     std::size_t first_uniform = 0);

// Returns true if NVRTC would take more than a few seconds to compile `program` as straight-line code.
bool is_slow_to_compile(const Program& program);

// Defines `void name(const double* in, const ExtendedFloat* uniforms, double* out)`, which uses extended-exponent
// arithmetic. It reads the values of collect_extended_uniforms() from memory.
std::string generate_extended_source(const Program& program, std::string_view name);

// Adds to `preambles` the source that must precede the generated functions, at global scope.
void add_preambles(const Program& program, std::set<std::string>& preambles);

// Uploads an opaque function's data to the device, and returns its address bit-cast to a double.
using DataUploader = std::function<double(const std::shared_ptr<const OpaqueFunction>&)>;

// In both lists, the data addresses of the opaque functions come last. The first omits the literals, except in single
// precision, where a compiler could round its approximate operations on them differently. Each float fills the low half
// of its element.
std::vector<double> collect_runtime_uniforms(const Program& program, const DataUploader& upload_data,
                                             bool is_single_precision = false);
std::vector<ExtendedFloat> collect_extended_uniforms(const Program& program, const DataUploader& upload_data);

// Returns one statement per instruction. An opaque function with a body uses it too. Opaque function k of `program` is
// called as name_k, with the data at format_data_address(k).
std::string generate_device_instructions(const Program& program, std::string_view type, std::string_view name,
                                         const std::function<std::string(std::size_t)>& format_data_address);
std::string format_device_literal(double value);

// Returns the statements of the body of the opaque function `name`. Its inputs from `first_argument` on are in the
// array `in`.
std::string generate_nested_instructions(const Program& body, int first_argument, bool is_extended,
                                         std::string_view name);

}  // namespace orthant
