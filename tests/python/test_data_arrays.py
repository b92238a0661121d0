"""Traces of callables that sum over long arrays of data."""

from __future__ import annotations

from typing import Any

import numpy as np
import pytest
import scipy.special
from assertions import assert_converged_to

import orthant

ROW_COUNT = 300
generator = np.random.default_rng(1)
X = generator.normal(size=ROW_COUNT)
Y = 2 * X + 1 + generator.normal(size=ROW_COUNT)
DESIGN = np.column_stack([X, np.ones(ROW_COUNT)])
LABELS = Y > 1


def reuse_buffer(a: Any, b: Any) -> Any:
    buffer = X.copy()
    residuals = a * buffer
    buffer[:] = Y
    residuals -= b * buffer
    return np.mean(residuals**2)


def scale_in_place(a: Any, b: Any) -> Any:
    residuals = Y - a
    product = residuals * b
    for column in (residuals, product):
        column /= 0.5
    return np.mean(residuals**2 + product)


def integrate_by_gauss_legendre(function: Any) -> float:
    nodes, weights = scipy.special.roots_legendre(24)
    return float(weights @ np.array([[function(a, b) for b in (nodes + 1) / 2] for a in (nodes + 1) / 2]) @ weights / 4)


@pytest.mark.parametrize(
    ("function", "is_loop"),
    [
        (lambda a, b: np.exp(-np.sum((Y - a * X - b) ** 2) / ROW_COUNT), True),
        (lambda a, b: np.log1p((Y - a * X - b) ** 2).mean(), True),
        (lambda a, b: np.linalg.norm(Y - DESIGN @ np.stack([a, b])), True),
        (lambda a, b: np.mean(np.where(LABELS, 1, -1) * scipy.special.expit(np.dot(DESIGN, np.stack([a, b])))), True),
        (lambda a, b: np.mean(np.where(LABELS, np.sin(a * X), b)), True),
        (lambda a, b: (a * X - np.mean(b * Y)) @ (Y + a), True),
        (lambda a, b: Y @ np.cos(a * X + b), True),
        (lambda a, b: np.prod(1 + a * b * X / ROW_COUNT), True),
        (reuse_buffer, True),
        (scale_in_place, True),
        (lambda a, b: sum(a * X + b), False),
        (lambda a, b: np.sum(np.diff(a * X + b * Y) ** 2), False),
        (lambda a, b: np.sum((a * X)[::2] + b), False),
        (lambda a, b: np.sum((a * X + b) * np.ones((2, 1))), False),
    ],
)
def test_sum_over_rows(function: Any, is_loop: bool) -> None:
    result = orthant.integrate(function, [(0, 1), (0, 1)], trace=True)
    assert_converged_to(result, integrate_by_gauss_legendre(function))
    assert ("row_index" in str(result.problem)) == is_loop


def test_row_count_may_exceed_the_limit_on_operations() -> None:
    data = np.linspace(0, 1, 200_001)
    result = orthant.integrate(lambda a: np.mean((data - a) ** 2), (0, 1), trace=True)
    assert_converged_to(result, np.mean(data**2) - 1 / 6)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_narrow_likelihood(dtype: Any) -> None:
    data = (50 + X).astype(dtype)
    result = orthant.integrate(lambda m: np.exp(-np.sum((data - m) ** 2) / 2), (-np.inf, np.inf), trace=True)
    assert_converged_to(result, np.sqrt(2 * np.pi / ROW_COUNT) * np.exp(-ROW_COUNT * np.var(data.astype(float)) / 2))


@pytest.mark.parametrize(
    "get_factor", [lambda m: 1 + (type(m) is float), lambda m: np.dot(m < 50 + X, X > 0)], ids=["type", "dot"]
)
def test_wrong_trace_of_a_narrow_likelihood_is_rejected(get_factor: Any) -> None:
    with pytest.raises(orthant.TraceError):
        orthant.integrate(
            lambda m: np.exp(-np.sum((50 + X - m) ** 2) / 2) * get_factor(m), (-np.inf, np.inf), trace=True
        )
