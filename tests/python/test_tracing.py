"""Callables that become formulas, and callables that must not."""

from __future__ import annotations

import functools
import itertools
import math
import random
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
import scipy.integrate
import scipy.special
from assertions import assert_converged_to

import orthant
from orthant import _core, _operations

UNIT_SQUARE = [(0, 1), (0, 1)]
MATRIX = np.array([[2.0, 0.5], [0.5, 1.0]])
DATA = np.array([0.1, 0.4, 0.35, 0.8])

OPERATIONS = _operations.NUMPY_OPERATIONS | {
    f"{name}-{index}": operation
    for name in _operations.SPECIAL_TEMPLATES
    for index, operation in enumerate(_operations.find_ufunc_operations(getattr(scipy.special, name)))
}


def compute_gauss_integral(function: Callable[[float, float], Any]) -> Any:
    nodes, weights = scipy.special.roots_legendre(24)
    rule = list(zip((nodes / 2 + 0.5).tolist(), weights / 2, strict=True))
    return sum(u * v * np.asarray(function(x, y)) for (x, u), (y, v) in itertools.product(rule, rule))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", OPERATIONS)
def test_template_has_the_values_of_its_ufunc(name: str) -> None:
    operation = OPERATIONS[name]
    names = "abcd"[: len(operation.operand_use_counts)]
    grid = (
        [-2.5, -1.25, -0.375, 0.0, 0.125, 0.5, 0.875, 1.0, 1.5, 3.0, 6.25, 41.5] if len(names) < 3 else [0.25, 0.7, 2.1]
    )
    points = np.array(list(itertools.product(grid, repeat=len(names))))
    operands: list[Any] = list(points.T)
    if name.startswith("eval_"):
        points[:, 0] = operands[0] = np.clip(points[:, 0], 0, 15).astype(int)
    expected = operation.function(*operands) * 1.0
    problem = _core.Problem(operation.template.format(*names), [f"{x} = -inf:inf" for x in names], [], [])
    actual = np.frombuffer(problem.evaluate(points.ravel())[1])
    # A formula that is undefined where the ufunc is not makes the callable a black box.
    is_compared = np.isfinite(expected) & np.isfinite(actual)
    assert is_compared.sum() >= max(3, 0.8 * np.isfinite(expected).sum())
    np.testing.assert_allclose(actual[is_compared], expected[is_compared], rtol=1e-9, atol=1e-15)


def accumulate_in_place(x: Any, y: Any) -> Any:
    total = np.zeros_like(x)
    for power in range(4):
        total += (x * y) ** power
    return total


SMOOTH_CALLABLES: list[Callable[..., Any]] = [
    lambda x, y: -(x**2) - (-y) ** 2 + 2**-x - (x - y) - x / (y + 1) / 3 + (1 + x) ** y**2 + (x**2) ** 1.5 * 0,
    lambda x, y: 1 / (2 * (1 + x)) - -y * -3 + 1e-20 * x - (1 - (x - 2)),
    lambda x, y: scipy.special.jv(2, 3 * x) * scipy.special.erfc(y) + scipy.special.airy(x)[1],
    lambda x, y: np.exp(-np.array([x, y]) @ MATRIX @ np.array([x, y])),
    lambda x, y: np.sum(np.exp(np.array([x, y]))) + np.linalg.norm([1, 2]),
    lambda x, y: np.prod(np.exp(-((DATA - x) ** 2) / (1 + y))),
    lambda x, y: np.mean(np.sin(DATA * x)) + np.sum(DATA * y ** np.arange(4)),
    lambda x, y: np.polyval([1, 2, 3], x) * np.poly1d([2, -1])(y) + np.polynomial.Chebyshev([1, 2, 3])(x),
    lambda x, y: np.exp(2j * x * y) * (1 - 0.5j) + abs(x + 2 + 1j * y) + (1j * x).imag + np.angle(1 + 1j * y),
    lambda x, y: np.array([[x, y], [x * y, 1]]),
    lambda x, y: (np.sinc(x), np.cos(y)),
    lambda x, y: x if isinstance(x, float) and np.isscalar(y) else 2 * x,
    lambda x, y: scipy.special.lambertw(x).real * scipy.special.zeta(2 + y) + scipy.special.eval_hermite(3, x),
    lambda x, y: 3,
    accumulate_in_place,
]


@pytest.mark.parametrize("function", SMOOTH_CALLABLES)
def test_smooth_callable_is_traced(function: Callable[..., Any]) -> None:
    result = orthant.integrate(function, UNIT_SQUARE, trace=True)
    assert result.traced
    assert_converged_to(result, compute_gauss_integral(function))


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda x, y: np.where(x * x + y * y < 1, 1, 0), math.pi / 4),
        (lambda x, y: np.where(~((x > 0.25) & (y > 0.5)) | (x > 0.75), 1.0, 0.0), 0.75),
        (lambda x, y: np.select([x < 0.25, x < 0.5], [1, 2], 3), 2.25),
        (lambda x, y: (x < y) * np.clip(y, 0.5, None), 0.0625 + 7 / 24),
        (lambda x, y: sum(t > 0.5 for t in (x, y)), 1.0),
        (lambda x, y: np.maximum(x, y) + (4 * x) // 1 + (2 * y) % 1, 2 / 3 + 1.5 + 0.5),
        (lambda x, y: np.round(x / 3, 1), 0.165),
        (lambda x, y: np.interp(3 * x, [0, 1, 2], [1, 3, 0], right=1), 1.5),
    ],
)
def test_piecewise_callable_is_traced(function: Callable[..., Any], expected: float) -> None:
    assert_converged_to(orthant.integrate(function, UNIT_SQUARE, trace=True), expected)


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda x: x[0] * x[1] ** 2 * x[2], 1 / 12),
        (lambda x: x[:, 0] * x[:, 1] ** 2, 1 / 6),
        (lambda x: np.prod(x, axis=1), 1 / 8),
        (lambda x: (x**2).sum(axis=-1), 1.0),
        (lambda x: np.linalg.norm(x) ** 2 + x.dot(x) + x @ np.arange(3), 3.5),
        (lambda x: x[:2] @ np.linalg.solve(MATRIX, x[:2]), (1 - 0.25) / 1.75),
        (lambda x: np.sum(np.diff(x) ** 2) + np.cumsum(x)[-1], 1 / 3 + 1.5),
        (lambda x: np.sum(x > 0.25) + np.all(x < 0.5) + np.max(x), 2.25 + 0.125 + 0.75),
    ],
)
def test_callable_of_a_vector_is_traced(function: Callable[..., Any], expected: float) -> None:
    assert_converged_to(orthant.integrate(function, [(0, 1)] * 3, trace=True, rel=1e-4), expected)


def test_shared_subexpressions_keep_the_formula_small() -> None:
    def iterate(x: Any) -> Any:
        for _ in range(100):
            x = x + 0.01 * x * (1 - x)
        return x

    result = orthant.integrate(iterate, (0, 1), trace=True)
    assert len(" ".join(result.problem["let"])) < 100 * 50
    assert_converged_to(result, scipy.integrate.quad(iterate, 0, 1)[0])


def test_sum_longer_than_one_formula_is_traced() -> None:
    centres = np.linspace(0, 1, 4000)
    result = orthant.integrate(lambda x: np.sum((x - centres) ** 2), (0, 1), trace=True)
    assert_converged_to(result, np.sum(1 / 3 - centres + centres**2))


@pytest.mark.parametrize(
    ("function", "over", "expected"),
    [
        (lambda x: np.exp(x) / (1 + np.exp(x)) ** 2, (-np.inf, np.inf), 1.0),
        (lambda x: x**3 / (np.exp(x) - 1), (0, np.inf), math.pi**4 / 15),
        (lambda x: (1 - np.cos(x)) / x**2, (0, 1), scipy.special.sici(1)[0] + math.cos(1) - 1),
        (lambda x: np.exp(-((x - 1e6) ** 2)), (-np.inf, np.inf), math.sqrt(math.pi)),
    ],
)
def test_overflow_and_cancellation_in_the_callable_do_not_refute_its_trace(
    function: Any, over: Any, expected: float
) -> None:
    assert_converged_to(orthant.integrate(function, over, trace=True), expected)


def catch_branch_error(x: float) -> float:
    try:
        return 1000.0 if x > 1 - 1e-9 else x
    except BaseException:
        return x


@functools.lru_cache
def compute_cached_value(x: float) -> float:
    return x


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda x: x if x < 1 - 1e-9 else 1000.0, "branches"),
        (lambda x: max(x, 1e-9), "branches"),
        (catch_branch_error, "branches"),
        (lambda x: math.fabs(x), "to a float"),
        (lambda x: [x, x][int(x > 2)], "integer"),
        (lambda x: float(f"{x:.17g}"), "string"),
        (compute_cached_value, "key"),
        (lambda x: x if type(x) in (float, np.ndarray) else 2 * x, "its trace gives"),
        (lambda x: x + 1e-30 * random.random(), "two traces"),
        (lambda x: np.nan_to_num(x), "nan_to_num"),
        (lambda x: np.frompyfunc(abs, 1, 1)(x), "formulas lack"),
    ],
)
def test_untraceable_callable_is_a_black_box(function: Callable[..., Any], reason: str) -> None:
    with pytest.raises(orthant.TraceError, match=reason):
        orthant.integrate(function, (0, 1), trace=True)
    result = orthant.integrate(function, (0, 0.5))
    assert not result.traced
    assert result.value == pytest.approx(0.125, rel=1e-6)


def test_sum_of_booleans_has_the_meaning_that_it_has_for_floats() -> None:
    result = orthant.integrate(lambda x: (x > 0.25) + (x > 0.5), (0, 1), rel=1e-4)
    assert (result.traced, result.vectorized) == (False, False)
    assert_converged_to(result, 1.25)


def test_changed_state_is_seen_by_the_next_call() -> None:
    state = {"factor": 1.0}

    def scale(x: Any) -> Any:
        return state["factor"] * x

    for state["factor"] in (1.0, 3.0, 1.0):
        assert_converged_to(orthant.integrate(scale, (0, 1), trace=True), state["factor"] / 2)


def test_proxy_that_the_callable_stores_acts_as_a_float() -> None:
    state = {"root": 1.0}

    def solve_from_previous_root(x: Any) -> Any:
        root = state["root"]
        for _ in range(30):
            root = (root + x / root) / 2
        state["root"] = root
        return root

    result = orthant.integrate(solve_from_previous_root, (1, 4), vectorized=False)
    assert not result.traced
    assert_converged_to(result, 14 / 3)


def test_trace_that_is_undefined_between_the_sample_points_is_replaced() -> None:
    result = orthant.integrate(
        lambda x: np.where(np.sqrt(x - 5e-5) >= 0, 1.0, 0.0), iter([(0, 1)]), rel=1e-3, max_evals=1e6
    )
    assert result.trace_failure == "its trace is undefined at a point where it returns a number"
    assert result.value == pytest.approx(1, abs=1e-3)


def test_names_that_hide_built_in_names() -> None:
    result = orthant.integrate(lambda gamma, t1: scipy.special.gamma(gamma + 1) * t1 * t1, UNIT_SQUARE, trace=True)
    expected = compute_gauss_integral(lambda x, y: math.gamma(x + 1) * y * y)
    assert_converged_to(result, expected)
    result = orthant.integrate(lambda gamma, e: scipy.special.gamma(gamma + 1) * e * e, {"gamma": (0, 1), "e": (0, 1)})
    assert_converged_to(result, expected)


def test_parameters_stay_symbolic_unless_the_callable_needs_their_values() -> None:
    result = orthant.integrate(lambda x, a: np.exp(-a * x), (0, np.inf), parameters={"a": 4}, trace=True)
    assert "a" in result.problem["integrand"]
    assert_converged_to(result, 0.25)
    result = orthant.integrate(lambda x, n: sum(x**k for k in range(n)), (0, 1), parameters={"n": 3}, trace=True)
    assert_converged_to(result, 11 / 6)


def test_integral_inside_a_callable() -> None:
    result = orthant.integrate(lambda x: orthant.integrate(lambda y: x * y, (0, 1)).value, (0, 1), max_evals=200)
    assert not result.traced
    assert_converged_to(result, 0.25)


@pytest.mark.parametrize(
    ("function", "is_traced"),
    [
        (lambda x: np.log(-((4.001 + 0j) * x * (1 - x) - 1)), False),
        (lambda x: np.sqrt(-(1e-4 - (x - 0.37) ** 2 + 0j)), False),
        (lambda x: np.sqrt((x - 0.37) ** 2 - 1e-4 + 0j), True),
        (lambda x: np.log(1 - (4.001 + 0j) * x * (1 - x)), True),
        (lambda x: np.sqrt(-(x - 0.5 + 0.1j)), True),
    ],
)
def test_side_of_a_branch_cut_is_that_of_numpy(function: Any, is_traced: bool) -> None:
    result = orthant.integrate(function, (0, 1))
    assert result.traced == is_traced
    assert result.value.imag == pytest.approx(np.mean(function((np.arange(10**6) + 0.5) / 10**6)).imag, rel=1e-3)
