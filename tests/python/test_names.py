"""How arguments, limits, parameters and symbols are matched with variables."""

from __future__ import annotations

from typing import Any

import numpy as np
import pytest
import sympy
from assertions import assert_converged_to

import orthant

x, y, k, n = sympy.symbols("x y k n")


@pytest.mark.parametrize("trace", [True, False])
@pytest.mark.parametrize(
    ("function", "over", "options", "expected"),
    [
        (lambda beta, r, z: z, [(0, 1), (0, 2), (0, lambda r, beta: r + 3 * beta)], {}, 22 / 3),
        (lambda θ, r, z: z, [(0, 1), (0, 2), (0, lambda r, θ: r + 3 * θ)], {}, 22 / 3),
        (lambda ж, r, z: z, [(0, 1), (0, 2), (0, lambda r, ж: r + 3 * ж)], {}, 22 / 3),
        (lambda e, p: p, [(0, 1), (0, "e")], {}, 1 / 6),
        (lambda x1, x0, e: x1 * e, [(0, 1), (0, 2), (0, lambda x1: x1)], {}, 1 / 4),
        (lambda inf: np.exp(-inf), (0, np.inf), {}, 1.0),
        (lambda x, y: y, {"x": (0, 1), "y": lambda x: (0, x)}, {}, 1 / 6),
        (lambda x: x, (np.array(0.0), np.array(1.0)), {}, 1 / 2),
        (lambda x: x, [(0, lambda a: a)], {"parameters": {"a": 2}}, 2.0),
        (lambda a, x: a * x * x, (0, 1), {"sweep": {"a": [3, 6]}}, [1.0, 2.0]),
        (lambda x, a, b: a * x + b, (0, 1), {"sweep": {"a": [2, 4]}, "args": (10,)}, [11.0, 12.0]),
        (lambda x, a: a * x, (0, 1), {"sweep": {"a": [-1, 1e-17, 1]}}, [-0.5, 0.5e-17, 0.5]),
    ],
)
def test_argument_is_bound_by_its_name(function: Any, over: Any, options: Any, expected: Any, trace: bool) -> None:
    assert_converged_to(orthant.integrate(function, over, trace=trace, **options), expected)


def test_histogram_of_argument_that_hides_a_constant() -> None:
    result = orthant.integrate(lambda e, mu: e, [(0, 5), (0, 1)], histograms={"e": (0, 5, 5)})
    assert result.histograms[0].values == pytest.approx([0.5, 1.5, 2.5, 3.5, 4.5], rel=0.02)


def test_histogram_has_the_axes_of_the_sweep() -> None:
    result = orthant.integrate(
        y * sympy.Abs(x), [(x, -1, 1)], sweep={y: [1, 2, 3]}, histograms={sympy.Abs(x): (0, 1, 2)}
    )
    assert result.histograms[0].values == pytest.approx(np.outer([1, 2, 3], [0.25, 0.75]), rel=0.02)


@pytest.mark.parametrize(
    ("integrand", "over", "message"),
    [
        (lambda phi, theta: np.sin(theta), {"th": (0, 3), "phi": (0, 6)}, "same names"),
        (lambda x, y, z: 1, [(0, 1), (0, 2), (0, lambda u, a=3: a * u)], "replace the default"),
        (lambda x, y, z: x, [lambda z, y: (0, y + 2 * z), lambda z: (0, z), (0, 1)], "reorder"),
        (x, [(x, 0, 2), (x, 0, 3)], "declared twice"),
        (x * sympy.Symbol("x'"), {sympy.Symbol("x'"): (0, 1)}, "x has no value"),
    ],
)
def test_ambiguous_binding_is_rejected(integrand: Any, over: Any, message: str) -> None:
    with pytest.raises((TypeError, orthant.InputError), match=message):
        orthant.integrate(integrand, over)


@pytest.mark.parametrize("symbol", [sympy.Dummy("u"), *map(sympy.Symbol, [r"\theta", "x_{1}", "x'", "x"])])
def test_symbol_may_have_any_name(symbol: Any) -> None:
    other = sympy.Symbol("x", positive=True)
    assert_converged_to(orthant.integrate(sympy.Integral(symbol * other**2, (symbol, 0, 1), (other, 0, 2))), 4 / 3)


@pytest.mark.parametrize(
    ("expression", "over", "options", "expected"),
    [
        (sympy.Integral(sympy.Integral(x, (x, 0, 2)), (x, 0, 3)), None, {}, 6.0),
        (sympy.Integral(x, (x, 0, x), (x, 0, 3)), None, {}, 4.5),
        (x**2, (x, 0, 1), {}, 1 / 3),
        (x * sympy.Integral(y, (y, 0, x)), [(x, 0, 1)], {}, 1 / 8),
        (sympy.Sum(x**k, (k, 0, sympy.oo)), [(x, 0, 0.5)], {}, np.log(2)),
        (sympy.Sum(k * x ** (k - 1), (k, 1, n)), [(x, 0, 1)], {"parameters": {n: 20}}, 20.0),
        (sympy.Product(x + k, (k, 1, n)), [(x, -5, 0)], {"parameters": {n: 3}}, -13.75),
        (sympy.Sum(x**k, (k, 5, n)), [(x, 0, 1)], {"parameters": {n: 2}}, -0.45),
        (x, {sympy.Symbol("x'"): (0, 2), x: (0, 1), y: (0, lambda x: x)}, {}, 2 / 3),
        (sympy.binomial(x, 3), [(x, -4, 4)], {}, -64 / 3),
        (y, [(x, 0, 1)], {"let": {y: x**2}}, 1 / 3),
    ],
)
def test_sympy_scope(expression: Any, over: Any, options: Any, expected: float) -> None:
    assert_converged_to(orthant.integrate(expression, over, **options), expected)


def test_complex_loggamma_is_undefined() -> None:
    with pytest.warns(orthant.IntegrationWarning):
        assert orthant.integrate(sympy.exp(sympy.loggamma(x)), [(x, -0.9, -0.1)]).status == "undefined"


def test_column_of_labels_is_ignored() -> None:
    table = {"label": ["a", "b"], "z": [0, 1], "v": [0, 2]}
    assert_converged_to(orthant.integrate("t.v(z)", {"z": (0, 1)}, tables={"t": table}), 1.0)
