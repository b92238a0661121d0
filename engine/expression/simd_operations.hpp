// One tape instruction over a block of points. Only sources that are compiled once for each instruction set include
// this header.
#pragma once

#include <limits>
#include <type_traits>

#include "expression/inline_math.hpp"
#include "expression/simd.hpp"
#include "expression/vectors.hpp"

#if defined(__AVX512F__) || defined(__AVX2__) || defined(__aarch64__)
#include <sleef.h>
#endif

#if defined(__AVX512F__)
#define ORTHANT_SLEEF(name, ulp_suffix) Sleef_##name##d8_##ulp_suffix##avx512f
#define ORTHANT_SINGLE_SLEEF(name, ulp_suffix) Sleef_##name##f16_##ulp_suffix##avx512f
#define ORTHANT_LIBMVEC(name) _ZGVeN8v_##name
#define ORTHANT_SINGLE_LIBMVEC(name) _ZGVeN16v_##name##f
#elif defined(__AVX2__)
#define ORTHANT_SLEEF(name, ulp_suffix) Sleef_##name##d4_##ulp_suffix##avx2
#define ORTHANT_SINGLE_SLEEF(name, ulp_suffix) Sleef_##name##f8_##ulp_suffix##avx2
#define ORTHANT_LIBMVEC(name) _ZGVdN4v_##name
#define ORTHANT_SINGLE_LIBMVEC(name) _ZGVdN8v_##name##f
#elif defined(__aarch64__)
#define ORTHANT_SLEEF(name, ulp_suffix) Sleef_##name##d2_##ulp_suffix##advsimd
#define ORTHANT_SINGLE_SLEEF(name, ulp_suffix) Sleef_##name##f4_##ulp_suffix##advsimd
#endif

#ifdef ORTHANT_LIBMVEC
// The error functions of glibc's vector library are six times as fast as SLEEF's.
extern "C" orthant::Vector<double> ORTHANT_LIBMVEC(erf)(orthant::Vector<double> x);
extern "C" orthant::Vector<double> ORTHANT_LIBMVEC(erfc)(orthant::Vector<double> x);
extern "C" orthant::Vector<float> ORTHANT_SINGLE_LIBMVEC(erf)(orthant::Vector<float> x);
extern "C" orthant::Vector<float> ORTHANT_SINGLE_LIBMVEC(erfc)(orthant::Vector<float> x);
#endif

namespace orthant {
namespace {

template <class Real>
constexpr int kLaneCount = kSimdLaneCount * kValuesPerDouble<Real>;

template <class Real>
struct Operands {
  Real* out;
  const Real* in[3];
  int masks[3];
  int count;
};

template <class Real, class Operation>
[[gnu::always_inline]] inline void apply_per_lane(const Operands<Real>& operands, Operation operation) {
  for (int i = 0; i < operands.count; i += kLaneCount<Real>) {
    const Real* a = operands.in[0] + (i & operands.masks[0]);
    const Real* b = operands.in[1] + (i & operands.masks[1]);
    const Real* c = operands.in[2] + (i & operands.masks[2]);
    Real* out = operands.out + i;
#pragma omp simd
    for (int k = 0; k < kLaneCount<Real>; ++k) out[k] = operation(a[k], b[k], c[k]);
  }
}

// Like apply_per_lane(), with a loop for each pattern of broadcast operands. Cheap operations are bound by their loads.
template <int kOperandCount, int kRowMask = 0, int kOperand = 0, class Real, class Operation>
[[gnu::always_inline]] inline void apply_specialized(const Operands<Real>& operands, Operation operation) {
  if constexpr (kOperand < kOperandCount) {
    if (operands.masks[kOperand] == 0)
      return apply_specialized<kOperandCount, kRowMask, kOperand + 1>(operands, operation);
    apply_specialized<kOperandCount, kRowMask | 1 << kOperand, kOperand + 1>(operands, operation);
  } else {
    Real* const out = operands.out;
    const Real* const in[3] = {operands.in[0], operands.in[1], operands.in[2]};
    const int count = operands.count;
    const Real scalars[3] = {*in[0], *in[1], *in[2]};
    for (int i = 0; i < count; i += kLaneCount<Real>) {
#pragma omp simd
      for (int k = 0; k < kLaneCount<Real>; ++k)
        out[i + k] =
            operation((kRowMask & 1) != 0 ? in[0][i + k] : scalars[0], (kRowMask & 2) != 0 ? in[1][i + k] : scalars[1],
                      (kRowMask & 4) != 0 ? in[2][i + k] : scalars[2]);
    }
  }
}

#ifdef ORTHANT_SLEEF
// Applies whichever of the two vector functions has the precision of `operands`.
template <class Real, class DoubleFunction, class SingleFunction>
[[gnu::always_inline]] inline bool apply_per_vector(const Operands<Real>& operands, DoubleFunction double_function,
                                                    SingleFunction single_function) {
  const auto apply = [&](auto function) {
    for (int i = 0; i < operands.count; i += kVectorBytes / sizeof(Real)) {
      const auto a = *reinterpret_cast<const Vector<Real>*>(operands.in[0] + (i & operands.masks[0]));
      const auto b = *reinterpret_cast<const Vector<Real>*>(operands.in[1] + (i & operands.masks[1]));
      if constexpr (requires { function(a); }) {
        *reinterpret_cast<Vector<Real>*>(operands.out + i) = function(a);
      } else {
        *reinterpret_cast<Vector<Real>*>(operands.out + i) = function(a, b);
      }
    }
  };
  if constexpr (kIsSingle<Real>) {
    apply(single_function);
  } else {
    apply(double_function);
  }
  return true;
}

// clang-format off
#define ORTHANT_SLEEF_FUNCTIONS(X) \
  X(sin, u35) X(cos, u35) X(tan, u35) X(asin, u35) X(acos, u35) X(atan, u35) X(sinh, u35) X(cosh, u35) X(tanh, u35) \
  X(atanh, u10) X(expm1, u10) X(log, u35) X(log1p, u10) X(log2, u10) X(log10, u10) X(cbrt, u35) \
  X(erf, u10) X(erfc, u15) X(pow, u10) X(atan2, u35) X(hypot, u35)
// clang-format on

template <class Real>
[[gnu::always_inline]] inline bool is_in_range(const Operands<Real>& operands, int index, Real low, Real high) {
  const Real* const in = operands.in[index];
  const int count = operands.masks[index] == 0 ? kLaneCount<Real> : operands.count;
  std::conditional_t<kIsSingle<Real>, int, long> outside_count = 0;
#pragma omp simd reduction(+ : outside_count)
  for (int i = 0; i < count; ++i) outside_count += in[i] >= low && in[i] <= high ? 0 : 1;
  return outside_count == 0;
}

// Applies `function` and returns true if every first operand is in [low, high].
template <class Real, class Function>
[[gnu::always_inline]] inline bool try_apply_in_range(const Operands<Real>& operands, Real low, Real high,
                                                      Function function) {
  if (!is_in_range(operands, 0, low, high)) return false;
  apply_per_lane(operands, function);
  return true;
}

#define ORTHANT_INLINE_MATH(name) [](Real x, Real, Real) { return compute_inline_##name(x); }

template <class Real>
[[gnu::always_inline]] inline bool try_run_fast_path(Op op, const Operands<Real>& operands) {
  constexpr Real kMaxAngle = kIsSingle<Real> ? kMaxSingleInlineAngle : kMaxInlineAngle;
  constexpr Real kMin = std::numeric_limits<Real>::min();
  constexpr Real kMax = std::numeric_limits<Real>::max();
  switch (op) {
    case Op::exp: apply_per_lane(operands, ORTHANT_INLINE_MATH(exp)); return true;
    case Op::sin: return try_apply_in_range(operands, -kMaxAngle, kMaxAngle, ORTHANT_INLINE_MATH(sin));
    case Op::cos: return try_apply_in_range(operands, -kMaxAngle, kMaxAngle, ORTHANT_INLINE_MATH(cos));
    case Op::log: return try_apply_in_range(operands, kMin, kMax, ORTHANT_INLINE_MATH(log));
    case Op::pow:
      return is_in_range<Real>(operands, 1, -kMaxInlineExponent, kMaxInlineExponent) &&
             try_apply_in_range<Real>(operands, kIsSingle<Real> ? 0 : kMin, kMax,
                                      [](Real x, Real y, Real) { return compute_inline_pow(x, y); });
    case Op::norminv:
      if constexpr (kIsSingle<Real>)
        return try_apply_in_range(operands, kMin, 1 - 0x1p-24F, ORTHANT_INLINE_MATH(norminv));
      return false;
#ifdef ORTHANT_LIBMVEC
    case Op::erf: return apply_per_vector(operands, ORTHANT_LIBMVEC(erf), ORTHANT_SINGLE_LIBMVEC(erf));
    case Op::erfc: return apply_per_vector(operands, ORTHANT_LIBMVEC(erfc), ORTHANT_SINGLE_LIBMVEC(erfc));
#endif
    default: return false;
  }
}

template <class Real>
[[gnu::always_inline]] inline bool try_run_vector_function(Op op, const Operands<Real>& operands) {
  if (try_run_fast_path(op, operands)) return true;
  if (kIsSingle<Real> && op == Op::pow) return false;  // op::pow() checks the base.
#define ORTHANT_CASE(name, ulp_suffix) \
  case Op::name:                       \
    return apply_per_vector(operands, ORTHANT_SLEEF(name, ulp_suffix), ORTHANT_SINGLE_SLEEF(name, ulp_suffix));
  switch (op) {
    ORTHANT_SLEEF_FUNCTIONS(ORTHANT_CASE)
    default: return false;
  }
#undef ORTHANT_CASE
}
#else
template <class Real>
bool try_run_vector_function(Op /*op*/, const Operands<Real>& /*operands*/) {
  return false;
}
#endif

void run_in_double_precision(const TapeInstruction& instruction, const Operands<float>& operands);

template <class Real>
[[gnu::always_inline]] inline void run_instruction(const TapeInstruction& instruction, const Operands<Real>& operands) {
  if (instruction.fusion == TapeInstruction::Fusion::kMultiplyAdd)
    return apply_specialized<3>(operands, [](Real a, Real b, Real c) { return a * b + c; });
  if (instruction.fusion == TapeInstruction::Fusion::kSquareDifference)
    return apply_specialized<3>(operands, [](Real a, Real b, Real c) { return (a - b) * (a - b) + c; });
  if (instruction.op == Op::add) return apply_specialized<2>(operands, [](Real a, Real b, Real) { return a + b; });
  if (instruction.op == Op::subtract) return apply_specialized<2>(operands, [](Real a, Real b, Real) { return a - b; });
  if (instruction.op == Op::multiply) return apply_specialized<2>(operands, [](Real a, Real b, Real) { return a * b; });
  if (instruction.op <= Op::hypot && try_run_vector_function(instruction.op, operands)) return;
#define ORTHANT_CASE(name, ...)                                                                                      \
  case Op::name:                                                                                                     \
    if constexpr (!kIsSingle<Real> || is_elementary(Op::name))                                                       \
      return apply_per_lane(                                                                                         \
          operands, [](Real a, [[maybe_unused]] Real b, [[maybe_unused]] Real c) { return op::name(__VA_ARGS__); }); \
    break;
#define ORTHANT_UNARY(name) ORTHANT_CASE(name, a)
#define ORTHANT_BINARY(name) ORTHANT_CASE(name, a, b)
  switch (instruction.op) {
    ORTHANT_UNARY_OPERATIONS(ORTHANT_UNARY)
    ORTHANT_BINARY_OPERATIONS(ORTHANT_BINARY)
    ORTHANT_CASE(betainc, a, b, c)
    ORTHANT_CASE(select, a, b, c)
    default: break;
  }
#undef ORTHANT_CASE
#undef ORTHANT_UNARY
#undef ORTHANT_BINARY
  if constexpr (kIsSingle<Real>) run_in_double_precision(instruction, operands);
}

}  // namespace
}  // namespace orthant
