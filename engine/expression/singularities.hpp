// Which singularities of the OperationTraits table can occur, given bounds on the operands.
#pragma once

#include <functional>
#include <span>

#include "expression/interval.hpp"

namespace orthant {

struct SingularityReach {
  Singularity::Kind kind = Singularity::Kind::kNone;  // kNone if the operands cannot reach the singularity.
  bool is_interior = false;                           // The operands can lie on both sides of the locus.
};

// Refines `singularity`, an entry of get_traits(op).singularities. For example, pow(x, 2.5) has a branch point, not a
// pole, and besselj of an integer order has neither. A jump of a comparison whose result is constant is not reached.
SingularityReach classify_singularity(Op op, const Singularity& singularity, std::span<const Interval> operands);

// Calls `visit` for each singularity that `program` can reach in the box that `bounds` evaluated last. An opaque
// function counts as a kink or a jump, according to its smoothness and knots.
void visit_singularities(const Program& program, const IntervalInterpreter& bounds,
                         const std::function<void(SingularityReach)>& visit);

// Returns the smoothness of `program` in `box`. A pole or a jump counts only if it is interior.
OpaqueFunction::Smoothness classify_smoothness(const Program& program, std::span<const Interval> box);

}  // namespace orthant
