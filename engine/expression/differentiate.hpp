// Differentiation of the expression graph.
//
// The results hold wherever the function is differentiable: a jump contributes nothing, and a kink gives the derivative
// of one side. A branch that is not taken does not leak its NaN. Central differences with a relative error of about
// 1e-10 replace what has no closed form: the derivatives of a user's function, of digamma, and with respect to the
// order or shape of a special function.
#pragma once

#include <vector>

#include "expression/graph.hpp"

namespace orthant {

// Returns the derivative of `f` with respect to input `variable`, in forward mode.
Expr differentiate(Expr f, int variable);

// Returns the derivatives of `f` with respect to inputs 0 to dimension - 1, in reverse mode. Outside loops, they
// together cost a small multiple of `f`.
std::vector<Expr> compute_gradient(Expr f, int dimension);

// Returns the derivative of `node` with respect to get_operands(node)[operand], with the other operands fixed.
Expr make_partial_derivative(Expr node, std::size_t operand);

}  // namespace orthant
