"""Converts a callable to formulas: its trace if that is verified, and otherwise calls of a black box."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._adapter import CallableAdapter, Layout
from ._black_box import BlackBox
from ._columns import ColumnTracer
from ._graph import Graph, TraceError
from ._problem import FloatArray, ProblemSpec
from ._tracer import TracedScalar, add_to_graph, to_object_array
from ._verification import evaluate_formulas, verify_branch_cuts, verify_trace

_MAX_CACHED_TRACE_COUNT = 64
_MAX_CACHED_NODE_COUNT = 2000


@dataclass
class ConvertedCallable:
    adapter: CallableAdapter
    formulas: list[str]  # One for each element of the callable's value.
    shape: tuple[int, ...]
    trace_failure: str | None = None
    is_vectorized: bool = False
    # Set for a trace that was 0 at nearly all sample points. It raises TraceError if it is wrong at the given ones.
    verify_at: Callable[[FloatArray], object] | None = None


class _VerifiedTrace(NamedTuple):
    formulas: list[str]
    definitions: list[str]
    declared_names: set[str]


# Keyed by the trace and by the callable's values at the sample points, which every call computes again.
_verified_traces: dict[Any, _VerifiedTrace] = {}


def _record_trace(adapter: CallableAdapter, graph: Graph, parameter_names: Sequence[str]) -> tuple[list[int], Any]:
    """Returns the nodes of the callable's value, and its shape. Raises TraceError."""
    inputs = [TracedScalar(graph, graph.add_input(name)) for name in adapter.input_names]
    parameters = {
        **adapter.parameters,
        **{name: TracedScalar(graph, graph.add_input(name)) for name in parameter_names},
    }
    shape: tuple[int, ...]
    try:
        value = adapter.call_at_point(inputs, parameters)
        if type(value) is TracedScalar:
            outputs, shape = [add_to_graph(graph, value)], ()
        else:
            array = to_object_array(value)
            outputs, shape = [add_to_graph(graph, element) for element in array.flat], array.shape
    except Exception as error:
        raise TraceError(graph.failure or f"it raises {type(error).__name__} on symbolic values ({error})") from error
    finally:
        graph.is_open = False
    if graph.failure:
        raise TraceError(graph.failure)
    return outputs, shape


class CallableConverter:
    def __init__(self, adapter: CallableAdapter, samples: Mapping[str, FloatArray], spec: ProblemSpec) -> None:
        self._adapter = adapter
        self._spec = spec
        points = np.array([samples[name] for name in adapter.input_names]).T
        self._points = points if math.isfinite(points.sum()) else points[np.isfinite(points).all(axis=1)]
        self._has_boolean_arithmetic = False
        self._column_tracer: ColumnTracer | None = None  # Of the latest trace.
        if len(self._points) == 0:
            raise _core.InputError("the limits are undefined or infinite at every sample point")

    def convert(self, layouts: Sequence[Layout], trace: bool | None, vectorized: bool | None) -> ConvertedCallable:
        with np.errstate(all="ignore"):
            self._adapter.select_layout(layouts, self._points[0].tolist())
            failure = "trace is False"
            if trace is not False:
                # A parameter stays symbolic if it can, so that compiled kernels are reused and the app has a slider.
                attempts: list[list[str]] = [list(self._adapter.parameters), []] if self._adapter.parameters else [[]]
                for parameter_names in attempts:
                    try:
                        return self._trace_with_fallback(parameter_names)
                    except TraceError as error:
                        failure = str(error)
            if trace:
                raise TraceError(f"the callable cannot be traced: {failure}")
            if vectorized is None and self._has_boolean_arithmetic:
                vectorized = False
            black_box = BlackBox(self._adapter, self._points, vectorized)
        formulas = black_box.add_to_problem(self._spec)
        return ConvertedCallable(self._adapter, formulas, black_box.shape, failure, black_box.is_vectorized)

    def _trace_with_fallback(self, parameter_names: Sequence[str]) -> ConvertedCallable:
        try:
            return self._trace(parameter_names, uses_columns=True)
        except TraceError:
            if self._column_tracer is None or not self._column_tracer.is_used:
                raise
        return self._trace(parameter_names, uses_columns=False)

    def _make_graph(self, point: FloatArray, parameters: dict[str, float], uses_columns: bool) -> Graph:
        graph = Graph(dict(zip(self._adapter.input_names, point.tolist(), strict=True)) | parameters)
        graph.array_tracer = self._column_tracer = ColumnTracer(graph) if uses_columns else None
        return graph

    def _trace(self, parameter_names: Sequence[str], uses_columns: bool) -> ConvertedCallable:
        adapter = self._adapter
        parameters = {name: self._spec.parameters[name] for name in parameter_names}
        graph = self._make_graph(self._points[0], parameters, uses_columns)
        try:
            outputs, shape = _record_trace(adapter, graph, parameter_names)
        finally:
            self._has_boolean_arithmetic = graph.has_boolean_arithmetic
            if graph.needs_numpy_scalars and adapter.layout is Layout.FLOATS:
                adapter.layout = Layout.NUMPY_SCALARS
        expected = adapter.evaluate_points(self._points.tolist()) * 1.0
        key = (
            tuple(graph.nodes),
            tuple(outputs),
            tuple(parameters.items()),
            self._points.tobytes(),
            expected.tobytes(),
        )
        context = (frozenset(self._spec.declared_names), tuple(adapter.input_names))
        verified = _verified_traces.get((key, context))
        if verified is None:
            # A second trace, after other calls, detects state whose effect is below the tolerance of the comparison.
            second_graph = self._make_graph(self._points[-1], parameters, uses_columns)
            second_outputs, _ = _record_trace(adapter, second_graph, parameter_names)
            if (second_outputs, second_graph.nodes) != (outputs, graph.nodes):
                raise TraceError("two traces of it differ, so it has state or uses random numbers")
            verified = self._verify(graph, outputs, parameters, self._points, expected)
            if len(_verified_traces) >= _MAX_CACHED_TRACE_COUNT:
                _verified_traces.clear()
            if len(graph.nodes) <= _MAX_CACHED_NODE_COUNT:
                _verified_traces[key, context] = verified
        self._spec.definitions += verified.definitions
        self._spec.declared_names |= verified.declared_names
        self._spec.tables |= graph.tables
        converted = ConvertedCallable(adapter, verified.formulas, shape)
        if np.count_nonzero(expected) < expected.size / 4:
            converted.verify_at = lambda points: self._verify(
                graph, outputs, parameters, points, adapter.evaluate_points(points.tolist()) * 1.0
            )
        return converted

    def _verify(
        self, graph: Graph, outputs: list[int], parameters: dict[str, float], points: FloatArray, expected: NDArray[Any]
    ) -> _VerifiedTrace:
        """Raises TraceError unless the engine's values of the formulas of `outputs` are `expected`."""
        names = self._adapter.input_names
        if hidden_names := graph.list_builtin_names() & self._spec.declared_names:
            raise TraceError(f"the name {min(hidden_names)} hides a built-in name that its trace needs")
        trial = ProblemSpec(
            variables=[f"{name} = -inf:inf" for name in names],
            parameters=parameters,
            tables=graph.tables,
            declared_names=self._spec.declared_names.copy(),
        )
        formulas = graph.format(outputs, trial.add_definition)
        trial.integrand = f"[{', '.join(formulas)}]"
        try:
            actual = evaluate_formulas(trial, points)
        except _core.InputError as error:
            raise TraceError(f"its trace is not a valid formula: {error}") from error
        inputs: dict[str, Any] = dict(zip(names, points.T, strict=True))
        try:
            verify_branch_cuts(graph, inputs | parameters)
            verify_trace(graph, outputs, inputs | parameters, actual, expected.reshape(len(expected), -1))
        except (TypeError, ValueError) as error:
            raise TraceError(f"NumPy cannot evaluate its trace: {error}") from error
        return _VerifiedTrace(formulas, trial.definitions, trial.declared_names)
