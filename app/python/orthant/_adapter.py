"""Finds how a callable takes its arguments, and calls it at single points or on batches."""

from __future__ import annotations

import inspect
import math
import re
from collections.abc import Callable, Mapping, Sequence
from enum import Enum, auto
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._tracer import TracedArray

_POSITIONAL_KINDS = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
# The messages of the math module's ValueError, before Python 3.14 and since.
_MATH_ERROR_PATTERN = re.compile(r"math domain error|expected (a \w+ input|a number|argument value)")


class Signature(NamedTuple):
    positional_names: list[str]  # Without those that receive parameters by keyword.
    required_count: int
    is_variadic: bool
    keyword_names: list[str]  # The parameters that it takes by keyword.
    bound_indices: tuple[tuple[int, str], ...] = ()  # The index of each of those that may also be positional.


def read_signature(function: Callable[..., Any], parameter_names: Sequence[str]) -> Signature:
    # For a plain function, this is ten times faster than inspect.signature().
    if type(function) is FunctionType and not function.__dict__ and not parameter_names:
        code = function.__code__
        return Signature(
            list(code.co_varnames[: code.co_argcount]),
            code.co_argcount - len(function.__defaults__ or ()),
            bool(code.co_flags & inspect.CO_VARARGS),
            [],
        )
    try:
        arguments = inspect.signature(function).parameters
    except (TypeError, ValueError):
        return Signature([], 0, True, [])
    kinds = [argument.kind for argument in arguments.values()]
    keyword_names = [name for name in parameter_names if name in arguments or inspect.Parameter.VAR_KEYWORD in kinds]
    positional = [x for x in arguments.values() if x.kind in _POSITIONAL_KINDS and x.name not in keyword_names]
    return Signature(
        [argument.name for argument in positional],
        sum(argument.default is argument.empty for argument in positional),
        inspect.Parameter.VAR_POSITIONAL in kinds,
        keyword_names,
        tuple(
            (index, x.name)
            for index, x in enumerate(arguments.values())
            if x.name in keyword_names and x.kind in _POSITIONAL_KINDS
        ),
    )


def pass_by_position(function: Callable[..., Any], signature: Signature) -> Callable[..., Any]:
    """Returns a function that also accepts parameters by keyword where they precede variables, as in f(a, x)."""
    if not any(index < len(signature.positional_names) + k for k, (index, _) in enumerate(signature.bound_indices)):
        return function

    def call_function(*arguments: Any, **keywords: Any) -> Any:
        argument_list = list(arguments)
        for index, name in signature.bound_indices:
            if index < len(argument_list):
                argument_list.insert(index, keywords.pop(name))
        return function(*argument_list, **keywords)

    return call_function


class Layout(Enum):
    """How a callable receives n points of d coordinates."""

    FLOATS = auto()  # One point, as d floats.
    NUMPY_SCALARS = auto()  # One point, as d numpy.float64.
    VECTOR = auto()  # One point, as an array of shape (d,).
    ARRAYS = auto()  # d arrays of shape (n,).
    ROWS = auto()  # An array of shape (n, d).
    COLUMNS = auto()  # An array of shape (d, n).


SEPARATE_LAYOUTS = (Layout.FLOATS, Layout.NUMPY_SCALARS, Layout.ARRAYS)
VECTOR_LAYOUTS = (Layout.VECTOR, Layout.ROWS, Layout.COLUMNS)
BATCH_LAYOUTS = (Layout.ARRAYS, Layout.ROWS, Layout.COLUMNS)


def list_layouts(signature: Signature, variable_count: int, extra_argument_count: int) -> Sequence[Layout]:
    """Returns the layouts that `signature` allows, in order of preference."""
    if variable_count == 1 or signature.is_variadic:
        return SEPARATE_LAYOUTS + VECTOR_LAYOUTS
    if signature.required_count != 1 + extra_argument_count:
        return SEPARATE_LAYOUTS
    if len(signature.positional_names) >= variable_count + extra_argument_count:
        raise TypeError(
            f"the callable may take one vector of {variable_count} variables, or each variable separately, since its "
            f"argument '{signature.positional_names[signature.required_count]}' has a default; wrap it, as in "
            "lambda x: f(x), or make that argument keyword-only"
        )
    return VECTOR_LAYOUTS


def is_arithmetic_error(error: Exception) -> bool:
    """Returns whether `error` is how Python reports a result that NumPy gives as an infinity or NaN."""
    return isinstance(error, ArithmeticError) or (
        type(error) is ValueError and _MATH_ERROR_PATTERN.match(str(error)) is not None
    )


def _fill_mask(value: Any) -> Any:
    return np.where(value.mask, math.nan, value.data) if isinstance(value, np.ma.MaskedArray) else value


def to_numeric_array(value: Any) -> NDArray[Any]:
    array = np.asarray(_fill_mask(value))
    if array.dtype.kind in "biufc":
        return array
    # Such as Fraction and mpmath's numbers. NumPy would also convert None and strings.
    if array.dtype == object and all(hasattr(x, "__float__") or hasattr(x, "__complex__") for x in array.flat):
        array = array.astype(complex)
        return array if array.imag.any() else array.real
    raise TypeError(f"the callable must return numbers, but it returned {value!r:.80}")


class CallableAdapter:
    """Calls `function` with its inputs: the variables, and then the swept parameters, which it takes by keyword."""

    def __init__(
        self,
        function: Callable[..., Any],
        variable_names: Sequence[str],
        swept_names: Sequence[str],
        extra_arguments: tuple[Any, ...],
        parameters: Mapping[str, Any],
        constant_limits: Mapping[str, Sequence[float]],
    ) -> None:
        self.function = function
        self.variable_count = len(variable_names)
        self.swept_names = swept_names
        self.input_names = [*variable_names, *swept_names]
        self.extra_arguments = extra_arguments
        self.parameters = parameters
        self.constant_limits = constant_limits
        self.layout = Layout.FLOATS

    def select_layout(self, layouts: Sequence[Layout], point: Sequence[float]) -> None:
        """Selects the first of `layouts` that the callable accepts, or raises its error for the first one."""
        errors = []
        for layout in layouts:
            self.layout = layout
            try:
                self.call_at_point(point)
            except (ArithmeticError, AttributeError, IndexError, TypeError, ValueError) as error:
                if not is_arithmetic_error(error):
                    errors.append(error)
                    continue
            return
        raise errors[0]

    def call_at_point(self, point: Sequence[Any], parameters: Mapping[str, Any] | None = None) -> Any:
        """`point` holds floats, or proxies if `parameters` is given."""
        is_traced = parameters is not None
        keywords = self.parameters if parameters is None else parameters
        if self.swept_names:
            keywords = {**keywords, **dict(zip(self.swept_names, point[self.variable_count :], strict=True))}
            point = point[: self.variable_count]
        if self.layout is Layout.FLOATS or (is_traced and self.layout is Layout.NUMPY_SCALARS):
            return self.function(*point, *self.extra_arguments, **keywords)
        vector = np.array(point, dtype=object).view(TracedArray) if is_traced else np.array(point)
        if self.layout not in BATCH_LAYOUTS:
            return self._call_with_array(vector, self.layout, keywords)
        return np.squeeze(self._call_with_array(vector[:, None], self.layout, keywords))

    def call_on_batch(self, columns: NDArray[Any], layout: Layout) -> Any:
        """`columns` has one row per input. A swept parameter has one value in a batch, and is passed as a float."""
        swept_values = dict(zip(self.swept_names, columns[self.variable_count :, 0].tolist(), strict=True))
        return self._call_with_array(columns[: self.variable_count].copy(), layout, {**self.parameters, **swept_values})

    def _call_with_array(self, array: NDArray[Any], layout: Layout, keywords: Mapping[str, Any]) -> Any:
        arguments = list(array) if layout in SEPARATE_LAYOUTS else [array.T if layout is Layout.ROWS else array]
        return self.function(*arguments, *self.extra_arguments, **keywords)

    def evaluate_points(self, points: Sequence[Sequence[float]]) -> NDArray[Any]:
        """Returns the values along the first axis. An arithmetic error gives NaN, as does any error on the boundary."""
        values = []
        failed_indices = []
        is_direct = self.layout is Layout.FLOATS and not (self.swept_names or self.parameters)
        for index, point in enumerate(points):
            try:
                value = self.function(*point, *self.extra_arguments) if is_direct else self.call_at_point(point)
                # A callable may return the same array in every call.
                values.append(value if isinstance(value, (float, int, complex)) else np.array(_fill_mask(value)))
            except Exception as error:
                if not is_arithmetic_error(error) and not self._is_on_boundary(point):
                    raise
                failed_indices.append(index)
        return _insert_nan_rows(to_numeric_array(values), failed_indices)

    def _is_on_boundary(self, point: Sequence[float]) -> bool:
        return any(
            not math.isfinite(coordinate) or coordinate in self.constant_limits.get(name, ())
            for name, coordinate in zip(self.input_names, point, strict=True)
        )


def _insert_nan_rows(values: NDArray[Any], indices: Sequence[int]) -> NDArray[Any]:
    """Returns `values` with rows of NaN, which have the ascending `indices` in the result."""
    if not indices:
        return values
    result = np.full((len(values) + len(indices), *values.shape[1:]), math.nan, np.result_type(values, float))
    result[np.delete(np.arange(len(result)), list(indices))] = values
    return result
