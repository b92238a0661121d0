"""Proxies for floats and arrays, which record the operations on them in a Graph.

A proxy has no value, so every conversion to a bool, a number or a string invalidates the trace. A trace that completes
therefore holds at every point, unless the callable has state or inspects type(x).
"""

from __future__ import annotations

import hashlib
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from ._graph import Graph, TraceError
from ._operations import (
    ANGLE,
    BOOLEAN_OPERATIONS,
    IMAG,
    NUMPY_OPERATIONS,
    REAL,
    REAL_OPERATIONS,
    SINC,
    WHERE,
    Operation,
    find_ufunc_operations,
)
from ._problem import Table, format_number

# These return a Boolean if their operands are Booleans.
_BOOLEAN_PRESERVING = frozenset(NUMPY_OPERATIONS[name] for name in ("multiply", "maximum", "minimum", "absolute"))
_BITWISE_UFUNCS: dict[Any, str] = {
    np.bitwise_and: "logical_and",
    np.bitwise_or: "logical_or",
    np.bitwise_xor: "logical_xor",
    np.invert: "logical_not",
}
_FLOAT_TYPES = (None, float, np.float64, object)


class LazyArray(ABC):
    """A proxy for an array whose elements are not traced one by one."""

    @abstractmethod
    def apply(self, operation: Operation, *operands: Any) -> Any: ...


def _iterate_proxies(value: Any) -> Iterator[TracedScalar]:
    if type(value) is TracedScalar:
        yield value
    elif isinstance(value, (list, tuple)) or (isinstance(value, np.ndarray) and value.dtype == object):
        for element in value.ravel().tolist() if isinstance(value, np.ndarray) else value:
            yield from _iterate_proxies(element)


def _reject(reason: str, operands: Any) -> NoReturn:
    for proxy in _iterate_proxies(operands):
        proxy.graph.failure = proxy.graph.failure or reason
    raise TraceError(reason)


def get_kind(value: Any) -> type | None:
    """Returns bool, float or complex, or None if `value` is not a scalar."""
    if type(value) is TracedScalar:
        return value.kind
    if isinstance(value, (bool, np.bool_)):
        return bool
    if isinstance(value, (float, int, np.floating, np.integer)):
        return float
    return complex if isinstance(value, (complex, np.complexfloating)) else None


def add_to_graph(graph: Graph, value: Any) -> int:
    """Returns the index of the node of a scalar."""
    if type(value) is TracedScalar:
        if value.graph is graph:
            return value.index
        if value.graph.is_open:
            _reject("it mixes the variables of two integrals", value)
    kind = get_kind(value)
    if kind is None:
        graph.reject(f"it uses a value of type {type(value).__name__}")
    # Some ufuncs of scipy.special take only an integer order.
    return graph.add_constant(value if type(value) is int else complex(value) if kind is complex else float(value))


def apply_operation(operation: Operation, *operands: Any) -> Any:
    """Applies `operation` to scalars, or elementwise to arrays."""
    graph = None
    kinds: list[type | None] = []
    for operand in operands:
        if type(operand) is TracedScalar:
            kinds.append(operand.kind)
            graph = operand.graph if operand.graph.is_open else graph
        else:
            kinds.append(get_kind(operand))
    if None in kinds:
        for operand in operands:
            if graph and type(operand) is np.ndarray and operand.dtype in (np.float16, np.float32):
                graph.needs_numpy_scalars = True
                graph.data_epsilon = max(graph.data_epsilon, float(np.finfo(operand.dtype).eps))
            if isinstance(operand, LazyArray):
                return operand.apply(operation, *operands)
        if (
            graph
            and graph.array_tracer
            and (column := graph.array_tracer.apply(operation, operands)) is not NotImplemented
        ):
            return column
        if not all(kind or isinstance(x, (np.ndarray, list, tuple)) for kind, x in zip(kinds, operands, strict=True)):
            _reject(f"it uses a value of type {type(operands[kinds.index(None)]).__name__}", operands)
        return _map_elements(partial(apply_operation, operation), *operands)
    if graph is None:
        values = [x.get_value() if type(x) is TracedScalar else x for x in operands]
        return np.asarray(operation.function(*values))[()]
    kind: type = float
    value_kinds = kinds[1:] if operation is WHERE else kinds
    if operation in BOOLEAN_OPERATIONS:
        kind = bool
    elif complex in value_kinds:
        kind = float if operation in REAL_OPERATIONS else complex
    elif float not in value_kinds:
        if operation is not WHERE and operation not in _BOOLEAN_PRESERVING:
            graph.has_boolean_arithmetic = True
            graph.reject("it does arithmetic on two Booleans, where Python and NumPy differ; multiply one by 1.0")
        kind = bool
    indices = tuple([add_to_graph(graph, operand) for operand in operands])
    return TracedScalar(graph, graph.add_operation(operation, indices), kind)


def to_object_array(value: Any) -> NDArray[Any]:
    if isinstance(value, np.ndarray) and type(value) not in (np.ndarray, TracedArray):
        _reject(f"it uses an array of type {type(value).__name__}", value)
    return np.asarray(value, dtype=object)


def _wrap_result(value: Any) -> Any:
    if isinstance(value, np.ndarray) and value.dtype == object:
        return value.view(TracedArray) if value.ndim else value.item()
    return type(value)(map(_wrap_result, value)) if type(value) in (list, tuple) else value


def _map_elements(function: Callable[..., Any], *operands: Any) -> Any:
    return _wrap_result(np.frompyfunc(function, len(operands), 1)(*map(to_object_array, operands)))


def _to_number(value: Any) -> Any:
    if get_kind(value) is not bool:
        return value
    return TracedScalar(value.graph, value.index, float) if type(value) is TracedScalar else float(value)


def _convert_type(value: Any, dtype: Any, **_: Any) -> Any:
    if dtype not in _FLOAT_TYPES:
        _reject(f"it converts a variable to {dtype}", value)
    return _map_elements(lambda x: _to_number(x.real if get_kind(x) is complex else x), value)


def _apply_bitwise(name: str, *operands: Any) -> Any:
    if any(get_kind(operand) is not bool for operand in operands):
        _reject("it applies a bitwise operator to a number", operands)
    if name == "logical_not" and type(operands[0]) is TracedScalar:
        operands[0].graph.needs_numpy_scalars = True
    return apply_operation(NUMPY_OPERATIONS[name], *operands)


def _reduce(ufunc: np.ufunc, operation: Operation, method: str, array: Any, options: dict[str, Any]) -> Any:
    elements = to_object_array(_map_elements(_to_number, array) if ufunc is np.add else array)
    if method == "reduce" and (elements.size == 0 or operation in BOOLEAN_OPERATIONS):
        options.setdefault("initial", ufunc.identity)
    traced_ufunc = np.frompyfunc(partial(apply_operation, operation), 2, 1, identity=None)
    return _wrap_result(getattr(traced_ufunc, method)(elements, dtype=object, **options))


def _multiply_matrices(left: Any, right: Any) -> Any:
    proxy = next(_iterate_proxies((left, right)), None)
    tracer = proxy.graph.array_tracer if proxy is not None and proxy.graph.is_open else None
    column = tracer.multiply_matrix(left, right) if tracer else NotImplemented
    return (
        _wrap_result(np.matmul(to_object_array(left), to_object_array(right))) if column is NotImplemented else column
    )


def _apply_ufunc(self: Any, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
    operations = find_ufunc_operations(ufunc)
    outputs = options.pop("out", None)
    valid_types = (None, bool) if operations and operations[0] in BOOLEAN_OPERATIONS else _FLOAT_TYPES
    if options.pop("dtype", None) not in valid_types or options.pop("where", True) is not True:
        _reject(f"it calls {ufunc.__name__} with dtype or where", operands)
    if method == "outer":
        operands = (to_object_array(operands[0])[(..., *[None] * to_object_array(operands[1]).ndim)], operands[1])
    if method in ("reduce", "accumulate") and operations:
        result = _reduce(ufunc, operations[0], method, operands[0], options)
    elif method not in ("__call__", "outer"):
        _reject(f"it calls {ufunc.__name__}.{method}", operands)
    elif operations:
        results = [apply_operation(operation, *operands) for operation in operations]
        result = results[0] if len(results) == 1 else tuple(results)
    elif ufunc in _BITWISE_UFUNCS:
        result = _map_elements(partial(_apply_bitwise, _BITWISE_UFUNCS[ufunc]), *operands)
    elif ufunc is np.matmul and not options:
        result = _multiply_matrices(*operands)
    elif ufunc.__name__ == "clip" and ufunc.nin == 3:
        result = clip_value(*operands)
    else:
        _reject(f"it calls {ufunc.__name__}, which formulas lack", operands)
    if outputs is None:
        return result
    if len(outputs) > 1 or not isinstance(outputs[0], np.ndarray) or outputs[0].dtype != object:
        _reject("it stores a variable in an array of floats", operands)
    outputs[0][...] = result
    return outputs[0]


def clip_value(value: Any, a_min: Any = None, a_max: Any = None) -> Any:
    value = value if a_min is None else np.maximum(value, a_min)
    return value if a_max is None else np.minimum(value, a_max)


def _select(condlist: Sequence[Any], choicelist: Sequence[Any], default: Any = 0) -> Any:
    for condition, choice in zip(reversed(condlist), reversed(choicelist), strict=True):
        default = apply_operation(WHERE, condition, choice, default)
    return default


def _compute_norm(x: Any, ord: Any = None, axis: Any = None, keepdims: Any = False) -> Any:
    if ord is not None and (ord not in (1, 2, np.inf) or not (isinstance(axis, int) or np.ndim(x) == 1)):
        _reject(f"it calls norm with ord={ord}", x)
    if ord in (1, np.inf):
        ufunc: Any = np.add if ord == 1 else np.maximum
        return ufunc.reduce(np.abs(x), axis, keepdims=keepdims)
    squares = _map_elements(lambda z: (abs(z) if get_kind(z) is complex else z) ** 2, x)
    return np.sqrt(np.add.reduce(np.atleast_1d(squares), axis, keepdims=keepdims))


def _evaluate_polynomial(p: Any, x: Any) -> Any:
    coefficients = list(p)
    value = coefficients[0] * _fill_like(x, 1.0)
    for coefficient in coefficients[1:]:
        value = value * x + coefficient
    return value


def _fill_like(prototype: Any, fill_value: Any, dtype: Any = None) -> Any:
    if dtype not in _FLOAT_TYPES or any(proxy.kind is not float for proxy in _iterate_proxies(prototype)):
        _reject("it creates an array whose type is not float", prototype)
    return _map_elements(lambda _, value: value * 1.0, prototype, fill_value)


def _interpolate(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None) -> Any:
    if np.iscomplexobj(fp):
        _reject("it interpolates complex values", x)
    knots, values = np.array(xp, dtype=float), np.array(fp, dtype=float)
    if knots.size < 2 or not np.all(np.diff(knots) > 0):
        _reject("it calls interp with knots that do not increase", x)
    name = "table_" + hashlib.sha256(knots.tobytes() + values.tobytes()).hexdigest()[:12]
    for proxy in _iterate_proxies(x):
        proxy.graph.tables[name] = Table(("x", "y"), (knots, values))
    template = f"{name}.y(clamp({{0}}, {format_number(knots[0])}, {format_number(knots[-1])}))"
    result = apply_operation(Operation(template, lambda point: np.interp(point, knots, values)), x)
    result = result if left is None else apply_operation(WHERE, x < knots[0], left, result)
    return result if right is None else apply_operation(WHERE, x > knots[-1], right, result)


_FUNCTION_IMPLEMENTATIONS: dict[Any, Callable[..., Any]] = {
    np.where: lambda condition, x, y: apply_operation(WHERE, condition, x, y),
    np.select: _select,
    np.clip: clip_value,
    np.real: partial(apply_operation, REAL),
    np.imag: partial(apply_operation, IMAG),
    np.angle: lambda z: apply_operation(ANGLE, z),
    np.sinc: partial(apply_operation, SINC),
    np.round: lambda a, decimals=0: np.rint(a * 10**decimals) / 10**decimals if decimals else np.rint(a),
    np.linalg.norm: _compute_norm,
    np.linalg.solve: lambda a, b: np.linalg.inv(np.asarray(a, dtype=float)) @ b,
    np.polyval: _evaluate_polynomial,
    np.interp: _interpolate,
    np.full_like: _fill_like,
    np.zeros_like: partial(_fill_like, fill_value=0.0),
    np.empty_like: partial(_fill_like, fill_value=0.0),
    np.ones_like: partial(_fill_like, fill_value=1.0),
}

# NumPy's own implementations of these only rearrange the elements, or apply operators and ufuncs to them.
_GENERIC_FUNCTION_NAMES = """
    all amax amin any append atleast_1d atleast_2d broadcast_arrays broadcast_to column_stack concatenate copy cross
    cumprod cumsum diag diff dot einsum expand_dims flip hstack inner max mean min moveaxis ndim outer prod ravel
    repeat reshape roll shape size squeeze stack sum swapaxes take tensordot tile trace transpose vstack
"""
_GENERIC_FUNCTIONS = frozenset(getattr(np, name) for name in _GENERIC_FUNCTION_NAMES.split())


def _apply_function(self: Any, function: Callable[..., Any], types: Any, arguments: Any, options: Any) -> Any:
    try:
        if function in _FUNCTION_IMPLEMENTATIONS:
            return _FUNCTION_IMPLEMENTATIONS[function](*arguments, **options)
        if function is np.dot and not options and sorted(map(np.ndim, arguments)) == [1, 2]:
            return _multiply_matrices(*arguments)
        if function in _GENERIC_FUNCTIONS:
            arrays = [to_object_array(x).view(TracedArray) if type(x) is TracedScalar else x for x in arguments]
            return _wrap_result(np.empty(0).__array_function__(function, (np.ndarray,), tuple(arrays), options))
    except TypeError as error:
        _reject(f"it calls {function.__name__} with unsupported arguments ({error})", self)
    _reject(f"it calls {function.__name__}, which formulas lack", self)


class TracedArray(np.ndarray[Any, np.dtype[np.object_]]):
    """An array of objects, whose elements are proxies and numbers."""


class TracedScalar:
    """A node of a graph. If the callable stores it beyond the trace, it acts as its value at the trace's point."""

    __slots__ = ("graph", "index", "kind")

    def __init__(self, graph: Graph, index: int, kind: type = float) -> None:
        self.graph = graph
        self.index = index
        self.kind = kind

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """Makes isinstance() take the same branch as for a number."""
        return self.kind

    def get_value(self) -> Any:
        return self.kind(self.graph.get_value(self.index))

    def __getattr__(self, name: str) -> Any:
        # A ufunc on a plain array of objects calls the method of its own name.
        if name in NUMPY_OPERATIONS:
            return partial(apply_operation, NUMPY_OPERATIONS[name], self)
        if name.startswith("__") or not hasattr(float, name):
            raise AttributeError(f"'float' object has no attribute '{name}'")
        if self.graph.is_open:
            self.graph.reject(f"it calls the method {name} of a variable")
        return getattr(self.get_value(), name)


# The special methods that need a value, by the reason that they give for the failure of a trace.
_CONVERSIONS: dict[str, dict[str, Callable[..., Any]]] = {
    "it branches on a variable, as if, and, or, max() and min() do": {"bool": bool},
    "it converts a variable to a float, as math.exp() does": {"float": float, "complex": complex},
    "it uses a variable as an integer or as an index": {
        "int": int,
        "trunc": int,
        "round": round,
        "index": operator.index,
    },
    "it converts a variable to a string": {"repr": repr, "str": str, "format": format},
    "it uses a variable as a key, as a cache does": {"hash": hash},
    "it copies or pickles a variable": {"reduce_ex": lambda x, _: (type(x), (x,))},
}


def _make_conversion(convert: Callable[..., Any], reason: str) -> Callable[..., Any]:
    def convert_proxy(self: TracedScalar, *arguments: Any) -> Any:
        if self.graph.is_open:
            self.graph.reject(reason)
        return convert(self.get_value(), *arguments)

    return convert_proxy


def _make_operator(function: Callable[..., Any], is_reflected: bool = False) -> Callable[..., Any]:
    if is_reflected:
        return lambda self, other: function(other, self)
    return lambda *operands: function(*operands)


def _list_common_members() -> dict[str, Any]:
    return {
        "__array_ufunc__": _apply_ufunc,
        "__array_function__": _apply_function,
        "real": property(partial(apply_operation, REAL)),
        "imag": property(partial(apply_operation, IMAG)),
        "astype": _convert_type,
        "clip": clip_value,
    }


def list_operator_members() -> dict[str, Any]:
    members: dict[str, Any] = {}
    arithmetic = {"add": "add", "sub": "subtract", "mul": "multiply", "truediv": "divide", "pow": "power"}
    arithmetic |= {"floordiv": "floor_divide", "mod": "remainder"}
    comparisons = {"lt": "less", "le": "less_equal", "gt": "greater", "ge": "greater_equal"}
    comparisons |= {"eq": "equal", "ne": "not_equal"}
    unary = {"neg": "negative", "pos": "positive", "abs": "absolute"}
    for name, ufunc_name in (arithmetic | comparisons | unary).items():
        function = partial(apply_operation, NUMPY_OPERATIONS[ufunc_name])
        members[f"__{name}__"] = _make_operator(function)
        if name in arithmetic:
            members[f"__r{name}__"] = _make_operator(function, is_reflected=True)
    return members


def _list_scalar_members() -> dict[str, Any]:
    members = list_operator_members()
    for name in ("and", "or", "xor"):
        function = partial(_map_elements, partial(_apply_bitwise, f"logical_{name}"))
        members[f"__{name}__"] = members[f"__r{name}__"] = _make_operator(function)
    members["__invert__"] = _make_operator(partial(_apply_bitwise, "logical_not"))
    members["__divmod__"] = lambda self, other: (self // other, self % other)
    members["__rdivmod__"] = lambda self, other: (other // self, other % self)
    for reason, conversions in _CONVERSIONS.items():
        members |= {f"__{name}__": _make_conversion(convert, reason) for name, convert in conversions.items()}
    return members


for _name, _member in _list_common_members().items():
    setattr(TracedArray, _name, _member)
    setattr(TracedScalar, _name, _member)
for _name, _member in _list_scalar_members().items():
    setattr(TracedScalar, _name, _member)
