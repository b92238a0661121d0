// The properties of each operation, and its evaluation on the host.
#pragma once

#include <array>
#include <limits>
#include <optional>
#include <span>
#include <string_view>

#include "kernels/operations.h"

namespace orthant {

constexpr std::size_t kOperationCount = static_cast<std::size_t>(Op::input) + 1;

// How a result varies with one operand over that operand's whole domain, for any values of the other operands.
enum class Monotonicity : unsigned char { kNone, kIncreasing, kDecreasing, kIncreasingInAbs };

// A closed range of real numbers.
struct RealRange {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
};

// A set of operand values on which an operation is not analytic. Where the kind depends on an exponent or an order, it
// is the worst case, and classify_singularity() of singularities.hpp refines it.
struct Singularity {
  enum class Kind : unsigned char { kNone, kKink, kBranchPoint, kJump, kLogarithmicPole, kPole };
  enum class Locus : unsigned char {
    kPosition,              // The operand equals `position`.
    kIntegers,              // The operand is an integer.
    kNonPositiveIntegers,   // The operand is 0, -1, -2, ...
    kOddMultiplesOfHalfPi,  // The cosine of the operand is 0.
    kEqualOperands,         // Operands 0 and 1 are equal.
    kIntegerQuotient,       // Operand 0 divided by operand 1 is an integer.
    kOrigin,                // Operands 0 and 1 are both 0.
    kNegativeAxis,          // Operand 0 is 0, and operand 1 is not positive.
  };

  Kind kind = Kind::kNone;
  Locus locus = Locus::kPosition;
  int operand = 0;
  double position = 0;
};

struct OperationTraits {
  enum class Category : unsigned char {
    kStructure,  // A leaf, a pack or a call of an opaque function.
    kOperator,   // Written as an operator.
    kFunction,   // Called by name.
    kSpecial,    // Called by name, and missing from the C library.
  };

  Op op;
  std::string_view name;
  int arity;
  Category category;
  double cost;        // In multiplications.
  double error_ulps;  // A bound on the relative error in doubles, in units of kEpsilon. It is 0 if the result is exact.
  std::array<Monotonicity, 3> monotonicity = {};
  std::array<RealRange, 3> domain = {};  // The result is NaN if an operand is outside its range.
  RealRange range = {};
  std::array<Singularity, 2> singularities = {};  // Unused entries have the kind kNone.
};

extern const std::array<OperationTraits, kOperationCount> kOperationTraits;

inline const OperationTraits& get_traits(Op op) { return kOperationTraits[static_cast<std::size_t>(op)]; }
inline int get_arity(Op op) { return get_traits(op).arity; }
inline std::string_view get_op_name(Op op) { return get_traits(op).name; }
// Returns true if a formula calls `op` by name, as opposed to writing an operator.
inline bool is_function(Op op) { return get_traits(op).category >= OperationTraits::Category::kFunction; }
inline bool is_special(Op op) { return get_traits(op).category == OperationTraits::Category::kSpecial; }

std::optional<Op> find_function_op(std::string_view name);

double apply(Op op, double a, double b = 0, double c = 0);
ExtendedFloat apply(Op op, ExtendedFloat a, ExtendedFloat b, ExtendedFloat c);

}  // namespace orthant
