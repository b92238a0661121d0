// Bytecode and its interpreter, for a device that cannot compile a formula at run time, or has not yet done so.
#pragma once

#include "kernels/hypergeometric.h"
#include "kernels/operations.h"
#include "kernels/table.h"

namespace orthant {

// The number of doubles in a register: a block of points for one CPU worker, or one point for each of that many
// workers.
constexpr int kTileSize = 64;
constexpr int kMaxLoopDepth = 8;  // The limit on a formula's term count is reached first.

// The action of an Op::invoke instruction. Fingerprints depend on the values, so new kinds are appended.
enum class CallKind : unsigned char {
  kCopy,
  kLoadRow,
  kLinear,
  kCubic,
  kBilinear,
  kBicubic,
  kFunctor,     // Its arguments are listed from Bytecode::argument_registers[immediate].
  kLoop,        // Starts a sum over the rows of `data`: the row count, then a column-major table.
  kLoadColumn,  // Loads column `immediate` of the current row.
  kRepeat,      // Adds `a` to the sum, and jumps to instruction `immediate` while rows remain.
  kTableDerivative,
  kHypergeometric,  // Its arguments are listed like those of kFunctor.
  kInnerIntegral,   // It has no bytecode.
  kMultiplyAdd,     // a * b + c. `immediate` holds kNegatesProduct and kNegatesAddend.
};

constexpr int kNegatesProduct = 1;
constexpr int kNegatesAddend = 2;

// An operand is a register index, or ~k for uniform k. `out` never aliases an operand.
struct alignas(16) Instruction {
  Op op;
  CallKind call_kind;
  int out, a, b, c;
  int immediate;
  const double* data;
};

// The first registers hold the inputs, which execution preserves. The output registers follow them.
struct Bytecode {
  const Instruction* instructions;
  const int* argument_registers;
  const double* uniforms;  // Each value is broadcast to a full register.
  const ExtendedFloat* extended_uniforms;
  int instruction_count, register_count, input_count, output_count, unchecked_output_count;
  const volatile u32* stop_flag;
};

// `stop_flag` may be null. Once it is set, a kernel ends early and its results are invalid.
ORTHANT_KERNEL bool is_stop_requested(const volatile u32* stop_flag) { return stop_flag != nullptr && *stop_flag != 0; }

ORTHANT_KERNEL void assign(double& target, double value) { target = value; }
ORTHANT_KERNEL void assign(ExtendedFloat& target, double value) { target = to_extended(value); }
ORTHANT_KERNEL void assign(double& target, ExtendedFloat value) { target = to_double(value); }
ORTHANT_KERNEL void assign(ExtendedFloat& target, ExtendedFloat value) { target = value; }

ORTHANT_KERNEL void assign(float& target, double value) { target = static_cast<float>(value); }
ORTHANT_KERNEL void assign(float& target, ExtendedFloat value) { assign(target, to_double(value)); }
ORTHANT_KERNEL double widen(double value) { return value; }
ORTHANT_KERNEL ExtendedFloat widen(ExtendedFloat value) { return value; }
ORTHANT_KERNEL ExtendedFloat multiply_add(ExtendedFloat a, ExtendedFloat b, ExtendedFloat c) {
  return op::add(op::multiply(a, b), c);
}

template <int kLaneCount, class Number, class Body>
ORTHANT_KERNEL void for_each_lane(int count, Number* __restrict__ out, const Body& body) {
  for (int i = 0; i < (kLaneCount == 1 ? 1 : count); ++i) out[i] = body(i);
}

ORTHANT_NOINLINE double look_up_table(CallKind call_kind, const double* data, double x, double y) {
  switch (call_kind) {
    case CallKind::kLoadRow: return load_row(data, x);
    case CallKind::kLinear: return interpolate<false>(data, x);
    case CallKind::kCubic: return interpolate<true>(data, x);
    case CallKind::kBilinear: return interpolate<false>(data, x, y);
    case CallKind::kTableDerivative: return interpolate_derivative(data, x, y);
    default: return interpolate<true>(data, x, y);
  }
}

// Executes `code` on the first `count` of kLaneCount lanes. Consecutive registers are kStride elements apart, and
// uniforms kUniformStride. Unless Traits::kHasSpecialFunctions is set, `code` must contain none.
template <int kLaneCount, int kStride, int kUniformStride = kStride, class Number, class Traits>
ORTHANT_NOINLINE void interpret(const Bytecode& code, const Number* uniforms, Number* registers, int count,
                                const Traits& traits) {
  const auto get_operand = [=](int operand) {
    return operand >= 0 ? registers + operand * kStride : uniforms + ~operand * kUniformStride;
  };
  u32 loop_rows[kMaxLoopDepth + 1] = {};
  int depth = 0;
  const Instruction* const instructions = code.instructions;
  const int instruction_count = code.instruction_count;
  for (int program_counter = 0; program_counter < instruction_count;) {
    if constexpr (requires { traits.reconverge(); }) traits.reconverge();
    const Instruction& instruction = instructions[program_counter++];
    Number* const out = registers + instruction.out * kStride;
    const Number* const a = get_operand(instruction.a);
    const Number* const b = get_operand(instruction.b);
    const Number* const c = get_operand(instruction.c);
    if (instruction.call_kind == CallKind::kMultiplyAdd) {
      const int signs = instruction.immediate;
      for_each_lane<kLaneCount>(count, out, [=](int i) {
        return multiply_add((signs & kNegatesProduct) != 0 ? op::negate(a[i]) : a[i], b[i],
                            (signs & kNegatesAddend) != 0 ? op::negate(c[i]) : c[i]);
      });
      continue;
    }
    // With one lane, the dispatch costs more than the operation, so the most frequent ones come first.
    if (kLaneCount == 1 && (instruction.op == Op::multiply || instruction.op == Op::add)) {
      *out = instruction.op == Op::multiply ? op::multiply(*a, *b) : op::add(*a, *b);
      continue;
    }
    if constexpr (kLaneCount > 1 && requires { Traits::run_on_vectors(instruction.op, out, a, b, count); }) {
      if (Traits::run_on_vectors(instruction.op, out, a, b, count)) continue;
    }
    const auto store_doubles = [&](const auto& value) {
      for (int i = 0; i < (kLaneCount == 1 ? 1 : count); ++i) assign(out[i], value(i));
    };
#define ORTHANT_CASE(name, ...)                                                            \
  case Op::name:                                                                           \
    if constexpr (Traits::kHasSpecialFunctions || is_elementary(Op::name))                 \
      for_each_lane<kLaneCount>(count, out, [=](int i) { return op::name(__VA_ARGS__); }); \
    continue;
#define ORTHANT_UNARY(name) ORTHANT_CASE(name, a[i])
#define ORTHANT_BINARY(name) ORTHANT_CASE(name, a[i], b[i])
    switch (instruction.op) {
      ORTHANT_UNARY_OPERATIONS(ORTHANT_UNARY)
      ORTHANT_BINARY_OPERATIONS(ORTHANT_BINARY)
      ORTHANT_CASE(betainc, a[i], b[i], c[i])
      ORTHANT_CASE(select, a[i], b[i], c[i])
      default: break;
    }
#undef ORTHANT_CASE
#undef ORTHANT_UNARY
#undef ORTHANT_BINARY
    switch (instruction.call_kind) {
      case CallKind::kCopy: for_each_lane<kLaneCount>(count, out, [=](int i) { return a[i]; }); break;
      case CallKind::kFunctor: {
        const Number* arguments[Traits::kArgumentCount];
        for (int k = 0; k < Traits::kArgumentCount; ++k)
          arguments[k] = get_operand(code.argument_registers[instruction.immediate + k]);
        constexpr int kGroupSize =
            kLaneCount == 1 ? 1 : 8;  // The calls between two checks of the flag can be vectorised.
        for (int first = 0; first < count; first += kGroupSize) {
          if (is_stop_requested(code.stop_flag)) return;
          for (int i = first, end = first + kGroupSize < count ? first + kGroupSize : count; i < end; ++i) {
            double x[Traits::kArgumentCount];
            for (int k = 0; k < Traits::kArgumentCount; ++k) x[k] = to_double(arguments[k][i]);
            assign(out[i], traits.functor(static_cast<const double*>(x)));
          }
        }
        break;
      }
      case CallKind::kHypergeometric:
        if constexpr (Traits::kHasSpecialFunctions) {
          for (int i = 0; i < (kLaneCount == 1 ? 1 : count); ++i) {
            decltype(widen(*a)) arguments[4] = {};
            for (int k = 0; k < instruction.data[0]; ++k)
              arguments[k] = get_operand(code.argument_registers[instruction.immediate + k])[i];
            assign(out[i], op::evaluate_hypergeometric(instruction.data, arguments));
          }
        }
        break;
      case CallKind::kLoop:
        loop_rows[++depth] = 0;
        store_doubles([](int) { return 0.0; });
        break;
      case CallKind::kLoadColumn: {
        const double value =
            instruction.data[1 + static_cast<u64>(instruction.data[0]) * instruction.immediate + loop_rows[depth]];
        store_doubles([=](int) { return value; });
        break;
      }
      case CallKind::kRepeat:
        if (is_stop_requested(code.stop_flag)) return;
        for (int i = 0; i < (kLaneCount == 1 ? 1 : count); ++i) out[i] = op::add(out[i], a[i]);
        if (++loop_rows[depth] < instruction.data[0]) {
          program_counter = instruction.immediate;
        } else {
          --depth;
        }
        break;
      default:
        store_doubles([&](int i) {
          return look_up_table(instruction.call_kind, instruction.data, to_double(a[i]), to_double(b[i]));
        });
    }
  }
}

}  // namespace orthant
