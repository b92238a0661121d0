// The list of all operations. The other kernel headers define each one in namespace op under the same name, for double
// and for ExtendedFloat.
#pragma once

#include "kernels/airy.h"
#include "kernels/inverse_functions.h"
#include "kernels/polylog.h"
#include "kernels/single_precision.h"

// clang-format off
#define ORTHANT_UNARY_OPERATIONS(X) \
  ORTHANT_LIBM_UNARY(X) X(abs) X(sign) X(norminv) X(ellipkm1) X(ellipe) X(li2) X(erfcx) X(digamma) \
  X(dawson) X(eix) X(si) X(ci) X(zeta) X(lambertw) X(erfinv) X(gamma) X(negate) X(square)
#define ORTHANT_BINARY_OPERATIONS(X) \
  X(pow) X(atan2) X(hypot) X(besselj) X(bessely) X(ive) X(kve) X(gammainc) X(pochhammer) \
  X(expintx) X(polylog) X(airy) X(mod) X(min) X(max) \
  X(add) X(subtract) X(multiply) X(divide) X(less) X(less_equal) X(equal)
// clang-format on

namespace orthant {

#define ORTHANT_ENUMERATOR(name) name,
enum class Op : unsigned char {
  ORTHANT_UNARY_OPERATIONS(ORTHANT_ENUMERATOR) ORTHANT_BINARY_OPERATIONS(ORTHANT_ENUMERATOR) betainc,
  select,
  invoke,  // Calls an OpaqueFunction on one argument or on a pack.
  pack,    // Appends one argument to another argument or to a pack.

  constant,
  parameter,
  input
};
#undef ORTHANT_ENUMERATOR

// Returns whether `op` has a version for floats. An interpreter of these operations alone compiles quickly.
ORTHANT_KERNEL constexpr bool is_elementary(Op op) {
#define ORTHANT_IS(name) op == Op::name ||
  return ORTHANT_SINGLE_UNARY_OPERATIONS(ORTHANT_IS) ORTHANT_SINGLE_BINARY_OPERATIONS(ORTHANT_IS) op == Op::select;
#undef ORTHANT_IS
}

}  // namespace orthant
