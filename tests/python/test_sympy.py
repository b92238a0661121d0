from __future__ import annotations

import math
from typing import Any

import pytest
import sympy
from assertions import assert_converged_to

import orthant
from orthant import _sympy

x, y, a = sympy.symbols("x y a")

UNARY_NAMES = """
    Abs Ci Ei LambertW Si acos acot airyai airyaiprime airybi airybiprime arg asin asinh atan atanh ceiling conjugate
    cos cosh cot coth csc csch digamma elliptic_e elliptic_k erf erfc erfi erfinv exp factorial floor frac gamma im log
    loggamma re sec sech sign sin sinc sinh sqrt tan tanh zeta Heaviside
"""
BINARY_NAMES = "Max Min Mod atan2 besseli besselj besselk bessely beta binomial expint lowergamma uppergamma rf polylog"
EXPRESSIONS = [
    *(getattr(sympy, name)(a) for name in UNARY_NAMES.split()),
    *(getattr(sympy, name)(1 / a) for name in ("acosh", "acoth", "acsc", "asec")),
    *(getattr(sympy, name)(1 + 2 * a, a) for name in BINARY_NAMES.split()),
    *(getattr(sympy, name)(3, a, evaluate=False) for name in ("hermite", "laguerre", "legendre")),
    sympy.jn(2, a),
    sympy.hyper([1, 2], [3], a) + sympy.hyper([1], [3], a),
    sympy.Piecewise((1, (a > 0.5) | (a < 0.1)), (a, (a >= 0.2) & sympy.Ne(a, 1)), (3, True)),
    sympy.Sum(a**y / y, (y, 1, 5)),
    (a + 1) ** sympy.Rational(-2, 3) / (3 * sympy.sqrt(a)) - (-2) ** 3 * a ** (-a),
    sympy.exp(sympy.I * sympy.pi * a) * sympy.E + sympy.EulerGamma,
    sympy.factorial(200) * sympy.exp(-2800 * a),
]


@pytest.mark.parametrize("expression", EXPRESSIONS, ids=lambda expression: str(expression)[:40])
def test_expression_has_the_value_that_sympy_gives(expression: Any) -> None:
    result = orthant.integrate(expression, {x: (0, 1)}, parameters={a: 0.3})
    assert result.value == pytest.approx(complex(expression.subs(a, sympy.Rational(3, 10)).evalf(20)), rel=1e-11)


def test_symbolic_limits_and_integral_objects() -> None:
    gaussian = sympy.exp(-(x**2) - y**2)
    assert_converged_to(orthant.integrate(gaussian, [(x, 0, sympy.oo), (y, 0, x)]), math.pi / 8)
    assert_converged_to(orthant.integrate(sympy.Integral(x * y**2, (x, 0, y), (y, 0, 1))), 0.1)


def test_shared_subexpressions_are_defined_once() -> None:
    expression = x
    for _ in range(8):
        expression = sympy.sin(expression) + sympy.cos(expression)
    assert len(orthant.integrate(expression, {x: (0, 1)}).problem["let"]) == 7


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        (sympy.Function("sin")(x), "no equivalent"),
        (sympy.fresnels(x), "lambdify"),
        (sympy.elliptic_e(x, 0.5), "no equivalent"),
        (sympy.Symbol("e") * x, "the symbol e has no value"),
    ],
)
def test_unsupported_expression_is_refused(expression: Any, message: str) -> None:
    with pytest.raises(orthant.InputError, match=message):
        orthant.integrate(expression, {x: (0, 1)})


def test_every_function_name_exists_in_sympy() -> None:
    assert [name for name in {*_sympy._FUNCTION_NAMES, *_sympy._TEMPLATES} if not hasattr(sympy, name)] == []
