#include "expression/simd.hpp"

#include <cstdlib>
#include <string_view>

namespace orthant {

ORTHANT_FOR_EACH_INSTRUCTION_SET(SimdLoops)

namespace {

InstructionSet detect_instruction_set() {
  using enum InstructionSet;
#ifdef __x86_64__
  const char* setting = std::getenv("ORTHANT_SIMD");
  const std::string_view limit = setting == nullptr ? "" : setting;
  if (limit == "generic" || !__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return kGeneric;
  const bool has_avx512 =
      __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  return has_avx512 && limit != "avx2" ? kAvx512 : kAvx2;
#else
  return kGeneric;
#endif
}

}  // namespace

InstructionSet get_instruction_set() {
  static const InstructionSet set = detect_instruction_set();
  return set;
}

const SimdLoops& get_simd_loops() {
  static const SimdLoops& loops = select_loops();
  return loops;
}

}  // namespace orthant
