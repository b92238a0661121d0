"""Black boxes that overflow, underflow, raise, or give other values in a batch."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import pytest
import scipy.stats
from assertions import assert_converged_to

import orthant

REAL_LINE = (-np.inf, np.inf)
HALF_LINE = (0, np.inf)


@pytest.mark.parametrize("seed", [3, 11])
def test_integer_type_from_the_first_point_of_a_batch(seed: int) -> None:
    cap = np.vectorize(lambda x, y: max(1 - x * x - y * y, 0))
    assert_converged_to(orthant.integrate(lambda x, y: 2.0 * cap(x, y), [(0, 1)] * 2, rel=1e-2, seed=seed), np.pi / 4)


@pytest.mark.parametrize("scale", [300, 425, 1e3, 1e4])
@pytest.mark.parametrize(("power", "factor"), [(1, 2), (2, math.sqrt(math.pi) / 4)])
def test_underflow_is_not_cancellation(scale: float, power: int, factor: float) -> None:
    for over, side_count in ((HALF_LINE, 1), (REAL_LINE, 2)):
        result = orthant.integrate(lambda v: v * v * np.exp(-(np.abs(v / scale) ** power)), over, trace=False)
        assert_converged_to(result, side_count * factor * scale**3)


@pytest.mark.parametrize(
    ("function", "over", "expected"),
    [
        (lambda z: np.exp(0.2 * z) * scipy.stats.norm.pdf(z), REAL_LINE, math.exp(0.02)),
        (lambda z: math.exp(0.2 * z) * math.exp(-z * z / 2), REAL_LINE, math.sqrt(2 * math.pi) * math.exp(0.02)),
        (lambda x: x**3 / (math.exp(x) - 1), HALF_LINE, math.pi**4 / 15),
        (lambda x: 1 / math.cosh(x) ** 2, REAL_LINE, 2.0),
        (lambda x: 1 / (math.exp((x - 5) / 0.1) + 1), HALF_LINE, 5.0),
        (lambda x: max(2 - math.exp(x), 0), HALF_LINE, 2 * math.log(2) - 1),
        (lambda x, y: y / math.cosh(x) ** 2, [REAL_LINE, (0, 2)], 4.0),
    ],
)
def test_overflow_in_a_negligible_tail(function: Any, over: Any, expected: float) -> None:
    assert_converged_to(orthant.integrate(function, over), expected)


@pytest.mark.filterwarnings("ignore::orthant.IntegrationWarning")
@pytest.mark.parametrize(
    "function",
    [
        lambda x: np.exp(x) * np.exp(-x / 2),
        lambda x: np.exp(x) * np.exp(-2 * x) * np.exp(x),
        lambda x: np.power(x, 149) / np.power(1 + x, 153),
        lambda x: np.cosh(1.98 * x) / np.cosh(x) ** 2,
        lambda x: np.exp(x * x / 4) * scipy.stats.norm.pdf(x) * np.exp(x * x / 4),
        lambda x: np.exp(x * x / 1000) * np.exp(-x),
        lambda x: np.exp(x) / (1 + np.exp(x)) / (1 + x),
        lambda x: np.sqrt(1 - x) * np.exp(-1 / (1 - x) ** 2 - x),
    ],
)
def test_other_non_finite_values_are_kept(function: Any) -> None:
    assert not orthant.integrate(function, HALF_LINE, trace=False, max_time=0.5).converged


def test_error_at_one_value_keeps_the_rest_of_a_sweep() -> None:
    with pytest.warns(orthant.IntegrationWarning):
        result = orthant.integrate(lambda x, a: math.sqrt(a - x), (0, 1), sweep={"a": [0.5, 1, 2]})
    assert result.value == pytest.approx([math.nan, 2 / 3, (2**2.5 - 2) / 3], nan_ok=True)


def test_masked_value_is_undefined() -> None:
    mask_below: Any = np.ma.masked_less
    with pytest.warns(orthant.IntegrationWarning):
        assert orthant.integrate(lambda x: mask_below(x, 0.5), (0, 1)).status == "undefined"
