"""Traces operations on a long array of data once for all its rows, so that their sum becomes one loop over a table.

Only what is particular to such a sum is supported. Any other use fails the trace, which is then repeated elementwise.
"""

from __future__ import annotations

import hashlib
import operator
from collections.abc import Callable
from functools import partial, partialmethod, reduce
from typing import Any

import numpy as np

from ._graph import Graph, TraceError
from ._operations import NUMPY_OPERATIONS, WHERE, Operation, find_ufunc_operations
from ._problem import Table
from ._tracer import (
    LazyArray,
    TracedScalar,
    add_to_graph,
    apply_operation,
    clip_value,
    get_kind,
    list_operator_members,
)

_MIN_ROW_COUNT = 129  # The engine writes out a shorter sum.
_REDUCTIONS: dict[Any, str] = {np.add: "sum", np.multiply: "prod"}


def _is_data(value: Any, dimension_count: int) -> bool:
    return (
        type(value) is np.ndarray
        and value.ndim == dimension_count
        and len(value) >= _MIN_ROW_COUNT
        and value.dtype.kind in "biuf"
        and bool(np.isfinite(value).all())
    )


class ColumnTracer:
    """The `array_tracer` of a graph. Its methods return NotImplemented for operands that are not columns."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.is_used = False

    def apply(self, operation: Operation, operands: tuple[Any, ...]) -> Any:
        arrays = [operand for operand in operands if get_kind(operand) is None]
        if not all(type(array) is TracedColumn or _is_data(array, 1) for array in arrays):
            return NotImplemented
        if len({len(array) for array in arrays}) != 1:
            return NotImplemented
        self.is_used = True
        # The callable may change an operand in place later.
        copies = tuple(x.copy() if type(x) in (np.ndarray, TracedColumn) else x for x in operands)
        return TracedColumn(self, len(arrays[0]), operation, copies)

    def multiply_matrix(self, left: Any, right: Any) -> Any:
        """Returns the product of a matrix of data and a short vector, in either order."""
        matrix, vector = (left, right) if np.ndim(right) == 1 else (np.transpose(right), left)
        if not _is_data(matrix, 2) or np.shape(vector) != matrix.shape[1:]:
            return NotImplemented
        terms = [self.apply(NUMPY_OPERATIONS["multiply"], pair) for pair in zip(matrix.T, vector, strict=True)]
        return reduce(np.add, terms)


class _LoopBody:
    """The graph of one row. Its inputs are the columns of data, and the outer graph's nodes that it uses."""

    def __init__(self, outer_graph: Graph, index_name: str) -> None:
        self.graph = Graph({})
        self.columns: dict[str, Any] = {}
        self.operands: dict[int, TracedScalar] = {}
        self._outer_graph = outer_graph
        self._index_name = index_name
        self._converted: dict[int, Any] = {}

    def convert(self, value: Any) -> Any:
        key = id(value.operands if type(value) is TracedColumn else value)  # A column's copies share its operands.
        if key not in self._converted:
            self._converted[key] = self._convert_value(value)
        return self._converted[key]

    def _convert_value(self, value: Any) -> Any:
        if type(value) is TracedColumn:
            return apply_operation(value.operation, *map(self.convert, value.operands))
        if type(value) is TracedScalar:
            index = add_to_graph(self._outer_graph, value)
            self.operands.setdefault(index, value)
            return TracedScalar(self.graph, self.graph.add_input(f"{{{list(self.operands).index(index)}}}"), value.kind)
        if type(value) is not np.ndarray:
            return value
        column = value.astype(float)
        name = "table_" + hashlib.sha256(column.tobytes()).hexdigest()[:12]
        self._outer_graph.tables[name] = Table(("value",), (column,))
        text = f"{name}.value[{self._index_name}]"
        self.columns[text] = column
        return TracedScalar(self.graph, self.graph.add_input(text), bool if value.dtype == bool else float)


def _reduce_column(ufunc: np.ufunc, column: TracedColumn, is_dot_product: bool = False) -> Any:
    body = _LoopBody(column.tracer.graph, "row_index")
    term = body.convert(column)
    if body.graph.has_complex_constant() or any(operand.kind is complex for operand in body.operands.values()):
        raise TraceError("a column is complex")
    if is_dot_product and term.kind is bool:
        raise TraceError("a dot product of Booleans is not their count")
    output = add_to_graph(body.graph, term)

    def reduce_rows(*values: Any) -> Any:
        inputs = body.columns | {f"{{{index}}}": value for index, value in enumerate(values)}
        return ufunc.reduce(body.graph.evaluate(inputs)[output])

    template = f"{_REDUCTIONS[ufunc]}(row_index, 1, {len(column)}, {body.graph.format_inline(output)})"
    operation = Operation(template, np.vectorize(reduce_rows, otypes=[float]))
    graph = column.tracer.graph
    return TracedScalar(graph, graph.add_operation(operation, tuple(body.operands)))


def _sum_rows(column: TracedColumn, axis: int | None = None) -> Any:
    if axis not in (None, 0, -1):
        raise TraceError(f"a column has no axis {axis}")
    return _reduce_column(np.add, column)


def _compute_dot_product(left: Any, right: Any) -> Any:
    if np.shape(left) != np.shape(right):
        raise TraceError("a column is multiplied by a matrix")
    return _reduce_column(np.add, left * right, is_dot_product=True)


_FUNCTION_IMPLEMENTATIONS: dict[Any, Callable[..., Any]] = {
    np.sum: _sum_rows,
    np.mean: lambda a, axis=None: _sum_rows(a, axis) / len(a),
    np.prod: lambda a: _reduce_column(np.multiply, a),
    np.dot: _compute_dot_product,
    np.linalg.norm: lambda x: np.sqrt(_sum_rows(abs(x) ** 2)),
    np.where: lambda condition, x, y: apply_operation(WHERE, condition, x, y),
    np.clip: clip_value,
    np.shape: lambda a: a.shape,
    np.ndim: lambda a: a.ndim,
}


class TracedColumn(LazyArray):
    """A one-dimensional array: `operation` applied to scalars, arrays of data, and other columns."""

    ndim = 1

    def __init__(self, tracer: ColumnTracer, size: int, operation: Operation, operands: tuple[Any, ...]) -> None:
        self.tracer = tracer
        self.size = size
        self.shape = (size,)
        self.operation = operation
        self.operands = operands

    def copy(self) -> TracedColumn:
        return TracedColumn(self.tracer, self.size, self.operation, self.operands)

    def update(self, function: Callable[..., TracedColumn], other: Any) -> TracedColumn:
        """Applies an operator in place, so that every reference to this column sees the change."""
        result = function(self, other)
        self.operation, self.operands = result.operation, result.operands
        return self

    def __len__(self) -> int:
        return self.size

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        if method == "__call__" and not options:
            if ufunc is np.matmul:
                return _compute_dot_product(*operands)
            if len(operations := find_ufunc_operations(ufunc)) == 1:
                return self.apply(operations[0], *operands)
        return self.tracer.graph.reject(f"it calls {ufunc.__name__} on a column")

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        if function not in _FUNCTION_IMPLEMENTATIONS:
            self.tracer.graph.reject(f"it calls {function.__name__} on a column")
        return _FUNCTION_IMPLEMENTATIONS[function](*arguments, **options)

    def apply(self, operation: Operation, *operands: Any) -> Any:
        result = self.tracer.apply(operation, operands)
        return self.tracer.graph.reject("it broadcasts a column") if result is NotImplemented else result

    def __getattr__(self, name: str) -> Any:
        if name in ("sum", "mean", "prod", "dot", "clip"):
            return partial(getattr(np, name), self)
        return self._reject_use()

    def _reject_use(self, *_: Any) -> Any:
        self.tracer.graph.reject("it uses a column other than in a sum")

    def __matmul__(self, other: Any) -> Any:
        return _compute_dot_product(self, other)

    __bool__ = __getitem__ = __setitem__ = __iter__ = __float__ = __repr__ = _reject_use


for _name, _member in list_operator_members().items():
    setattr(TracedColumn, _name, _member)
for _name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow"):
    setattr(TracedColumn, f"__i{_name}__", partialmethod(TracedColumn.update, getattr(operator, _name)))
