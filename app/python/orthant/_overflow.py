"""Finds the points of an infinite range at which a black box overflows only after it has become negligible.

Examples are exp(z)*normal_density(z), which is inf*0 far out, and x**3/(math.exp(x) - 1).
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from ._adapter import CallableAdapter
from ._problem import FloatArray

_NEGLIGIBLE_RATIO = 1e-14
_MIN_DISTANCE_EXPONENT = -40
_LINEAR_POINT_COUNT = 64
_OVERFLOW_BISECTION_COUNT = 8
_ZERO_BISECTION_COUNT = 56


class TailOverflowTest:
    def __init__(self, adapter: CallableAdapter, origin: FloatArray) -> None:
        """`origin` holds the variables at a point where the callable is finite."""
        self._adapter = adapter
        self._origin = origin
        self._find_distance = lru_cache(maxsize=1024)(self._find_overflow_distance)

    def is_negligible(self, point: FloatArray) -> bool:
        """`point` holds the variables and then the swept parameters. The callable is not finite at it."""
        offset = np.nan_to_num(point[: len(self._origin)] - self._origin)
        distance = float(np.abs(offset).max())
        if distance == 0:
            return False
        return self._find_distance(tuple(offset / distance), tuple(point[len(self._origin) :])) <= 1.02 * distance

    def _find_overflow_distance(self, direction: tuple[float, ...], swept_values: tuple[float, ...]) -> float:
        """Returns the distance at which the callable overflows, or NaN unless it decays up to there."""

        def get_point(distance: float) -> list[float]:
            return [*(self._origin + distance * np.array(direction)).tolist(), *swept_values]

        # For each distance, the magnitude times the distance, which is the scale of the integral around it.
        masses: dict[float, float] = {}

        def compute_mass(distance: float) -> float:
            masses[distance] = distance * float(np.abs(self._adapter.evaluate_points([get_point(distance)])).max())
            return masses[distance]

        low, high = 0.0, 2.0**_MIN_DISTANCE_EXPONENT
        while high < 1e300 and math.isfinite(compute_mass(high)):
            low, high = high, high * (2 if high >= 1 else 32)
        low, high = _bisect(lambda x: math.isfinite(compute_mass(x)), low, high, _OVERFLOW_BISECTION_COUNT)
        if not self._overflows_at(get_point(high)):
            return math.nan
        for distance in np.linspace(0, low, _LINEAR_POINT_COUNT).tolist():
            compute_mass(distance)
        nonzero = sorted(distance for distance, mass in masses.items() if distance <= low and mass > 0)
        if len(nonzero) < 2:
            return math.nan
        threshold = _NEGLIGIBLE_RATIO * max(masses[distance] for distance in nonzero)
        if masses[nonzero[-2]] < masses[nonzero[-1]] < threshold:
            return math.nan  # It has begun to grow again.
        # A factor that underflows, or a denominator that overflows, makes a jump to 0 that is no decay.
        zero = min((distance for distance in masses if nonzero[-1] < distance <= low), default=nonzero[-1])
        last, _ = _bisect(lambda x: compute_mass(x) > 0, nonzero[-1], zero, _ZERO_BISECTION_COUNT)
        return high if masses[last] <= threshold else math.nan

    def _overflows_at(self, point: list[float]) -> bool:
        try:
            with np.errstate(all="ignore", over="raise"):
                self._adapter.call_at_point(point)
        except (ArithmeticError, ValueError) as error:
            return isinstance(error, (OverflowError, FloatingPointError))
        return False


def _bisect(predicate: Callable[[float], bool], low: float, high: float, step_count: int) -> tuple[float, float]:
    """`predicate` is true at `low` and false at `high`, and remains so."""
    for _ in range(step_count):
        middle = (low + high) / 2
        low, high = (middle, high) if predicate(middle) else (low, middle)
    return low, high
