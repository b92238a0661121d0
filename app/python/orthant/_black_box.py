"""Lets the engine call a callable that has no formula."""

from __future__ import annotations

import math
import warnings
from collections import deque
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._adapter import BATCH_LAYOUTS, SEPARATE_LAYOUTS, CallableAdapter, Layout, to_numeric_array
from ._overflow import TailOverflowTest
from ._problem import BlackBoxFunction, FloatArray, ProblemSpec
from ._verification import are_close

# A prime that is unlikely to equal the length of another axis, or of an array inside the callable.
_PROBE_POINT_COUNT = 23
_CACHED_BATCH_COUNT = 8
# Relative to the median magnitude. Vectorized code may round differently from scalar code.
_BATCH_TOLERANCE = 1e-13
_SPOT_CHECK_TOLERANCE = 1e-9
_GOLDEN_RATIO = (math.sqrt(5) - 1) / 2
_AMBIGUITY_MESSAGE = (
    "the callable gives different values for Python floats and for NumPy arrays, as + and ~ on Booleans do; it is "
    "called with floats, as with vectorized=False, and vectorized=True selects arrays"
)


class BatchMismatchError(Exception):
    """A value in a batch depends on the other points, as when np.vectorize takes an integer type from the first."""


class BlackBox:
    """Evaluates a callable in batches if that gives the same values as single points do, and otherwise by points."""

    def __init__(self, adapter: CallableAdapter, points: FloatArray, vectorized: bool | None) -> None:
        self._adapter = adapter
        self._batch_layout: Layout | None = None
        self._batch_axis = 0
        self._cache: deque[tuple[bytearray, FloatArray]] = deque(maxlen=_CACHED_BATCH_COUNT)
        points = points[:_PROBE_POINT_COUNT].copy()
        points[:, adapter.variable_count :] = points[0, adapter.variable_count :]
        expected = adapter.evaluate_points(points.tolist())
        self.shape = expected.shape[1:]
        self.is_complex = np.iscomplexobj(expected)
        magnitudes = np.nan_to_num(np.abs(expected * 1.0), posinf=0).reshape(len(points), -1).max(axis=1)
        self._median_magnitude = float(np.median(magnitudes))
        self._checks_batches = vectorized is None
        self._batch_count = 0
        is_unbounded = any(math.isinf(limit) for limits in adapter.constant_limits.values() for limit in limits)
        origin = points[magnitudes.argmax(), : adapter.variable_count]
        self._overflow_test = TailOverflowTest(adapter, origin) if is_unbounded else None
        if vectorized is not False:
            self._select_batch_layout(points, expected, is_required=bool(vectorized))

    @property
    def is_vectorized(self) -> bool:
        return self._batch_layout is not None

    def _select_batch_layout(self, points: FloatArray, expected: NDArray[Any], is_required: bool) -> None:
        point_layout = self._adapter.layout
        layouts = [Layout.ARRAYS] if point_layout in SEPARATE_LAYOUTS else [Layout.ROWS, Layout.COLUMNS]
        for layout in [point_layout] if point_layout in BATCH_LAYOUTS else layouts:
            try:
                values = to_numeric_array(self._adapter.call_on_batch(points.T, layout))
            except Exception:  # Code for scalars fails on arrays in any way.
                continue
            for axis in (0, -1) if values.ndim else ():
                actual = np.moveaxis(values, axis, 0)
                if actual.shape != expected.shape:
                    continue
                if not _are_all_close(actual, expected):
                    if not self._agrees_with_numpy_scalars(points, actual):
                        continue
                    if not is_required:
                        warnings.warn(_AMBIGUITY_MESSAGE, RuntimeWarning, stacklevel=1)
                        return
                    self._adapter.layout = Layout.NUMPY_SCALARS
                self._batch_layout, self._batch_axis, self.is_complex = layout, axis, np.iscomplexobj(actual)
                return
        if is_required:
            raise ValueError("vectorized is True, but the callable's values on arrays are not those at single points")

    def _agrees_with_numpy_scalars(self, points: FloatArray, actual: NDArray[Any]) -> bool:
        if self._adapter.layout is not Layout.FLOATS or not np.isfinite(actual).all():
            return False
        self._adapter.layout = Layout.NUMPY_SCALARS
        try:
            return _are_all_close(actual, self._adapter.evaluate_points(points.tolist()))
        finally:
            self._adapter.layout = Layout.FLOATS

    def add_to_problem(self, spec: ProblemSpec) -> list[str]:
        """Adds one function for each real output, and returns the formula of each output."""
        if self.is_complex and "I" in spec.declared_names:
            raise _core.InputError("the callable is complex, and the name I hides the imaginary unit; rename it")
        output_count = math.prod(self.shape)
        calls = []
        for index in range(output_count * (2 if self.is_complex else 1)):
            name = spec.allocate_name("f")
            callback = partial(self._evaluate_output, index)
            spec.functions.append(BlackBoxFunction(name, len(self._adapter.input_names), callback))
            calls.append(f"{name}({', '.join(self._adapter.input_names)})")
        if self.is_complex:
            return [f"{calls[index]} + I*{calls[output_count + index]}" for index in range(output_count)]
        return calls

    def _evaluate_output(self, index: int, buffer: bytearray) -> FloatArray:
        # The engine requests each output separately, at the same points.
        if self.shape or self.is_complex:
            outputs = next((outputs for key, outputs in self._cache.copy() if key == buffer), None)
            if outputs is None:
                outputs = self._evaluate_outputs(buffer)
                self._cache.appendleft((buffer, outputs))
        else:
            outputs = self._evaluate_outputs(buffer)
        return np.ascontiguousarray(outputs[index])

    def _evaluate_outputs(self, buffer: bytearray) -> FloatArray:
        """Returns one row per real output."""
        columns = np.frombuffer(buffer).reshape(len(self._adapter.input_names), -1)
        expected_shape = (columns.shape[1], *self.shape)
        with np.errstate(all="ignore"):
            values = self._evaluate_batch(columns, expected_shape)
            if values is None:
                values = self._adapter.evaluate_points(columns.T.tolist())
            elif self._checks_batches:
                self._check_batch(columns, values)
        if values.shape != expected_shape:
            if not np.isnan(values).all():
                raise ValueError(f"the shape of the callable's value changed from {self.shape} to {values.shape[1:]}")
            values = np.full(expected_shape, math.nan)
        outputs = values.reshape(len(values), -1).T
        if self.is_complex:
            outputs = np.concatenate([outputs.real, outputs.imag])
        elif outputs.dtype.kind == "c":  # Such as (-1e-17)**0.5 on the boundary.
            outputs = np.where(outputs.imag == 0, outputs.real, math.nan)
        outputs = outputs.astype(float)
        if self._overflow_test and not np.isfinite(outputs).all():
            with np.errstate(all="ignore"):
                for index in np.flatnonzero(~np.isfinite(outputs).all(axis=0)):
                    if self._overflow_test.is_negligible(columns[:, index]):
                        outputs[:, index] = 0
        return outputs

    def _check_batch(self, columns: FloatArray, values: NDArray[Any]) -> None:
        """Raises BatchMismatchError unless one of `values`, another in each call, is the value at that single point."""
        self._batch_count += 1
        if len(values) > 1:
            index = int(self._batch_count * _GOLDEN_RATIO % 1 * len(values))
            expected = self._adapter.evaluate_points([columns[:, index].tolist()])[0] * 1.0
            tolerance = _SPOT_CHECK_TOLERANCE * np.maximum(np.abs(expected), self._median_magnitude)
            if np.any(np.abs(values[index] - expected) > tolerance):
                raise BatchMismatchError

    def _evaluate_batch(self, columns: FloatArray, expected_shape: tuple[int, ...]) -> NDArray[Any] | None:
        """Returns None if the points must be evaluated singly, where an error may count as NaN or may not occur."""
        layout = self._batch_layout
        if layout is None:
            return None
        try:
            values = to_numeric_array(self._adapter.call_on_batch(columns, layout))
        except Exception:
            try:
                self._adapter.call_on_batch(columns, layout)
            except Exception:
                return None
            raise  # The error does not depend on the batch, so single points would hide it.
        values = np.moveaxis(values, -1, 0) if self._batch_axis and values.ndim else values
        return values if values.shape == expected_shape else None


def _are_all_close(actual: NDArray[Any], expected: NDArray[Any]) -> bool:
    actual, expected = actual * 1.0, expected * 1.0
    scale = np.median(np.abs(np.nan_to_num(expected)))
    # Python raises OverflowError for an intermediate result, where NumPy continues with an infinity.
    is_skipped = np.isnan(expected) & np.isfinite(expected).any()
    return bool((are_close(actual, expected, _BATCH_TOLERANCE * scale) | is_skipped).all())
