// Complex arithmetic, expanded into real nodes of the expression graph.
#pragma once

#include <optional>

#include "expression/graph.hpp"

namespace orthant {

// If `im` is null, the value is real and follows real arithmetic: sqrt(-1) is undefined, but sqrt(-1 + 0*I) is defined.
struct Complex {
  Expr re;
  Expr im = {};

  [[nodiscard]] bool is_real() const { return !im; }
  [[nodiscard]] Expr get_imaginary() const { return im ? im : re.get_graph().make_constant(0); }
};

Complex operator-(const Complex& a);
Complex operator+(const Complex& a, const Complex& b);
Complex operator-(const Complex& a, const Complex& b);
Complex operator*(const Complex& a, const Complex& b);
Complex operator/(const Complex& a, const Complex& b);
Complex power(const Complex& base, const Complex& exponent);
Complex select(Expr condition, const Complex& a, const Complex& b);
Expr phase_angle(const Complex& a);
// Applies `op` on its principal branch. Returns std::nullopt if `a` is complex and `op` accepts only real arguments.
std::optional<Complex> call(Op op, const Complex& a);

}  // namespace orthant
