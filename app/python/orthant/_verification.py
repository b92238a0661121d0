"""Compares the engine's values of a traced formula with the values of its callable."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._graph import Graph, TraceError
from ._operations import ANGLE, EXACT_OPERATIONS, NUMPY_OPERATIONS
from ._problem import FloatArray, ProblemSpec

_RELATIVE_TOLERANCE = 1e-11
_MIN_NORMAL_VALUE = 1e-300
_MIN_COMPARED_POINT_COUNT = 4
# Where a value is ill-conditioned, the tolerance is its response to relative perturbations of the inputs and of each
# intermediate result.
_PERTURBATION = 1e-13
_PERTURBATION_TRIAL_COUNT = 8
_CANCELLING_OPERATIONS = EXACT_OPERATIONS | {NUMPY_OPERATIONS[name] for name in ("add", "subtract", "remainder")}
_ADD, _SUBTRACT = NUMPY_OPERATIONS["add"], NUMPY_OPERATIONS["subtract"]
_POWERS = frozenset(NUMPY_OPERATIONS[name] for name in ("power", "float_power"))
_REAL_CUT_NAMES = ("sqrt", "log", "log1p", "log2", "log10", "arcsin", "arccos", "arccosh", "arctanh")
# For each function with a branch cut, the part of its first operand that is zero on the cut.
_CUT_PARTS: dict[Any, Any] = {
    **dict.fromkeys([ANGLE, *_POWERS, *(NUMPY_OPERATIONS[name] for name in _REAL_CUT_NAMES)], np.imag),
    **dict.fromkeys([NUMPY_OPERATIONS["arctan"], NUMPY_OPERATIONS["arcsinh"]], np.real),
}


def are_close(actual: NDArray[Any], expected: NDArray[Any], tolerance: Any = _MIN_NORMAL_VALUE) -> NDArray[np.bool_]:
    """Compares elementwise. Two non-finite values are close, since Python's arithmetic errors stand for either kind."""
    is_finite = np.isfinite(expected)
    is_within_tolerance = np.abs(actual - expected) <= _RELATIVE_TOLERANCE * np.abs(expected) + tolerance
    result: NDArray[np.bool_] = np.where(is_finite, is_within_tolerance, ~np.isfinite(actual))
    return result


def evaluate_formulas(spec: ProblemSpec, points: FloatArray) -> NDArray[Any]:
    """Returns the engine's values of the integrands of `spec`, with one row per point."""
    is_complex, buffer = spec.to_native().evaluate(points.ravel())
    return np.frombuffer(buffer, dtype=complex if is_complex else float).reshape(len(points), -1)


def _find_range_errors(graph: Graph, values: Sequence[Any], point_count: int) -> NDArray[np.bool_]:
    """Returns, for each point, whether an intermediate result overflows or underflows. The engine's do not."""
    has_range_error = np.zeros(point_count, dtype=bool)
    for index, operation, operands in graph.list_operations():
        if operation not in _CANCELLING_OPERATIONS:
            is_out_of_range = np.isinf(values[index]) | (np.abs(values[index]) < _MIN_NORMAL_VALUE)
            for operand in operands:
                is_out_of_range = is_out_of_range & (values[operand] != 0)
            has_range_error |= is_out_of_range
    return has_range_error


def _estimate_rounding_error(graph: Graph, outputs: Sequence[int], inputs: Mapping[str, Any], shape: Any) -> Any:
    generator = np.random.default_rng(0)
    perturbation = max(_PERTURBATION, 8 * graph.data_epsilon)

    def perturb(value: Any) -> Any:
        return value * generator.uniform(1 - perturbation, 1 + perturbation, shape)

    values = graph.evaluate({name: perturb(x) if np.ndim(x) else x for name, x in inputs.items()}, perturb)
    trials = np.stack([np.broadcast_to(values[index], shape) for index in outputs], axis=-1)
    return np.nan_to_num(np.abs(trials - trials[0]), posinf=0).max(axis=0)


def verify_branch_cuts(graph: Graph, inputs: Mapping[str, Any]) -> None:
    """Raises TraceError if NumPy may choose the side of a branch cut by the sign of a zero, which formulas lack."""
    if not graph.has_complex_constant():
        return
    values = graph.evaluate(inputs)
    upper_side_nodes: set[int] = set()  # Their imaginary part is never -0.

    def is_upper_side(index: int) -> bool:
        value = values[index]
        is_constant = not graph.nodes[index][1]
        return index in upper_side_nodes or not np.iscomplexobj(value) or (is_constant and not np.signbit(value.imag))

    for index, operation, operands in graph.list_operations():
        is_real = [not np.iscomplexobj(values[operand]) for operand in operands]
        if (operation is _ADD and any(map(is_upper_side, operands))) or (
            operation is _SUBTRACT and is_upper_side(operands[0])
        ):
            upper_side_nodes.add(index)
        get_part = _CUT_PARTS.get(operation)
        if get_part is None or is_real[0] or (get_part is np.imag and is_upper_side(operands[0])):
            continue
        if operation in _POWERS and is_real[1] and np.ndim(values[operands[1]]) == 0 and values[operands[1]] % 1 == 0:
            continue
        if np.any((get_part(values[operands[0]]) == 0) & (values[operands[0]] != 0)):
            raise TraceError("the sign of a zero may select the side of a branch cut; write z + 0j for the upper side")


def verify_trace(
    graph: Graph, outputs: Sequence[int], inputs: Mapping[str, Any], actual: NDArray[Any], expected: NDArray[Any]
) -> None:
    """Raises TraceError unless the formula's `actual` values equal the callable's `expected` ones, up to rounding.

    Both have one row per point. `inputs` holds the coordinates of the points, and the values of the parameters.
    A single point supplements a comparison that has passed.
    """
    if actual.shape != expected.shape:
        raise TraceError(f"its trace has {actual.shape[1]} values, but it returns {expected.shape[1]}")
    is_equal = are_close(actual, expected)
    if is_equal.all():
        return
    point_count = len(expected)
    rounding_error = _estimate_rounding_error(graph, outputs, inputs, (_PERTURBATION_TRIAL_COUNT, point_count))
    is_equal |= are_close(actual, expected, rounding_error)
    values = graph.evaluate(inputs)
    replayed = np.stack([np.broadcast_to(values[index], point_count) for index in outputs], axis=-1)
    is_explained = _find_range_errors(graph, values, point_count)[:, None] & (
        are_close(replayed, expected) | ~np.isfinite(expected)
    )
    has_enough_points = point_count == 1 or is_equal.all(axis=1).sum() >= _MIN_COMPARED_POINT_COUNT
    is_accepted = is_equal | is_explained if has_enough_points else is_equal
    if not is_accepted.all():
        row, column = np.argwhere(~is_accepted)[0]
        point = ", ".join(f"{name} = {x[row]:.6g}" for name, x in inputs.items() if np.ndim(x))
        raise TraceError(f"at {point} it returns {expected[row, column]}, but its trace gives {actual[row, column]}")
