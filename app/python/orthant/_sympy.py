"""Converts SymPy expressions to formulas. The package does not depend on SymPy."""

from __future__ import annotations

import sys
from functools import cache, reduce
from typing import Any, NoReturn

from . import _core
from ._graph import Graph, TraceError
from ._names import SymbolNames, make_unique_name
from ._operations import NUMPY_OPERATIONS, WHERE, Operation
from ._problem import ProblemSpec

# The names of NumPy's equivalents. Those of two operands are applied from left to right.
_UFUNC_NAMES = {
    "Add": "add",
    "Mul": "multiply",
    "Pow": "power",
    "Max": "maximum",
    "Min": "minimum",
    "Mod": "remainder",
    "And": "logical_and",
    "Or": "logical_or",
    "Xor": "logical_xor",
    "Not": "logical_not",
    "StrictLessThan": "less",
    "LessThan": "less_equal",
    "StrictGreaterThan": "greater",
    "GreaterThan": "greater_equal",
    "Equality": "equal",
    "Unequality": "not_equal",
    "Heaviside": "heaviside",
}

_SAME_NAME_FUNCTIONS = """
    acos acosh airyai airybi arg asin asinh atan atan2 atanh besseli besselj besselk bessely beta binomial cos cosh cot
    coth csc csch erf erfc erfi erfinv exp expint factorial floor gamma hermite im laguerre legendre log polylog re sec
    sech sign sin sinc sinh tan tanh zeta
"""
_FUNCTION_NAMES = {name: name for name in _SAME_NAME_FUNCTIONS.split()} | {
    "Abs": "abs",
    "ceiling": "ceil",
    "conjugate": "conj",
    "Ei": "ei",
    "Si": "si",
    "Ci": "ci",
    "LambertW": "lambertw",
    "elliptic_k": "ellipk",
    "elliptic_e": "ellipe",
    "jn": "sphbesselj",
    "RisingFactorial": "pochhammer",
}
# These have variants with further arguments, which formulas lack.
_UNARY_FUNCTIONS = ("zeta", "LambertW", "elliptic_e")
_MAX_EXPANDED_TERM_COUNT = 100
_BINDING_FUNCTIONS = {"Integral": "integral", "Sum": "sum", "Product": "prod"}
_TEMPLATES = {
    "acot": "atan(1/{0})",
    "asec": "acos(1/{0})",
    "acsc": "asin(1/{0})",
    "acoth": "atanh(1/{0})",
    "airyaiprime": "airy(1, {0})",
    "airybiprime": "airy(3, {0})",
    "loggamma": "{0} >= 0 ? lgamma({0}) : 0/0",  # It is complex below 0, as log is.
    "frac": "mod({0}, 1)",
    "lowergamma": "gammainc({0}, {1})*gamma({0})",
    "uppergamma": "{1}^{0}*expint(1 - {0}, {1})",
}


def is_sympy_object(value: Any) -> bool:
    sympy = sys.modules.get("sympy")
    return sympy is not None and isinstance(value, sympy.Basic)


def split_integral(expression: Any) -> tuple[Any, list[tuple[Any, ...]]]:
    """Returns the integrand of a sympy.Integral, and its limits from the outermost variable inward."""
    if type(expression).__name__ != "Integral" or any(len(limit) != 3 for limit in expression.limits):
        raise TypeError("over is required, unless the integrand is a sympy.Integral with limits")
    function = expression.function
    limits: list[tuple[Any, ...]] = []
    for index, (symbol, low, high) in enumerate(expression.limits):
        # As in Integral(f(x), (x, 0, x), (x, 0, 1)), an inner variable may hide an outer one.
        is_hiding = any(outer[0] == symbol for outer in expression.limits[index + 1 :])
        variable = symbol.as_dummy() if is_hiding else symbol
        function = function.subs(symbol, variable) if is_hiding else function
        limits = [(variable, low, high), *[tuple(x.subs(symbol, variable) for x in limit) for limit in limits]]
    return function, limits


def _reject(expression: Any) -> NoReturn:
    raise _core.InputError(
        f"formulas have no equivalent of SymPy's {type(expression).__name__}, in {str(expression):.80}; "
        "pass a callable from sympy.lambdify instead"
    )


def _find_closed_form(series: Any) -> Any:
    """Returns None if SymPy finds none. Outside its condition of convergence, the closed form is undefined."""
    sympy = sys.modules["sympy"]
    value = series.doit()
    if isinstance(value, sympy.Piecewise):
        value = sympy.Piecewise(*[piece for piece in value.args if not piece.expr.has(type(series))])
    return None if value.has(type(series), sympy.nan) else value


def _refuse_evaluation(*_: Any) -> NoReturn:
    raise NotImplementedError("the graph of a SymPy expression is only formatted")


@cache
def _make_operation(template: str) -> Operation:
    return Operation(template, _refuse_evaluation)


class _Converter:
    def __init__(self, names: SymbolNames, used_names: set[str], bound_names: dict[Any, str]) -> None:
        """`bound_names` are those of the variables of the sums and integrals around the expression."""
        self.graph = Graph({})
        self.symbol_names: set[str] = set()
        self.inner_builtin_names: set[str] = set()
        self._names = names
        self._used_names = used_names
        self._bound_names = bound_names
        self._indices: dict[Any, int] = {}

    def convert(self, expression: Any) -> int:
        if expression not in self._indices:
            self._indices[expression] = self._convert_node(expression)
        return self._indices[expression]

    def _apply(self, template: str, arguments: Any) -> int:
        return self.graph.add_operation(_make_operation(template), tuple(map(self.convert, arguments)))

    def _call(self, name: str, arguments: Any) -> int:
        return self._apply(f"{name}({', '.join(f'{{{index}}}' for index in range(len(arguments)))})", arguments)

    def _convert_node(self, expression: Any) -> int:
        name = type(expression).__name__
        arguments = expression.args
        if expression in self._bound_names:
            return self.graph.add_input(self._bound_names[expression])
        if expression.is_Symbol:
            self.symbol_names.add(self._names.get_name(expression))
            return self.graph.add_input(self._names.get_name(expression))
        if name in ("BooleanTrue", "BooleanFalse"):
            return self.graph.add_constant(float(bool(expression)))
        if name == "ImaginaryUnit":
            return self.graph.add_constant(1j)
        if expression.is_Number or expression.is_NumberSymbol:
            return self._convert_number(expression)
        if not type(expression).__module__ or not type(expression).__module__.startswith("sympy."):
            _reject(expression)
        if name == "Pow" and arguments[1].is_Number and abs(float(arguments[1])) == 0.5:
            return self._apply("sqrt({0})" if arguments[1] > 0 else "1/sqrt({0})", arguments[:1])
        if name == "Mul":
            return self._convert_product(arguments)
        if name in _UFUNC_NAMES:
            return self._fold(NUMPY_OPERATIONS[_UFUNC_NAMES[name]], arguments)
        if name == "Piecewise":
            return self._convert_piecewise(arguments)
        if name == "ITE":
            return self.graph.add_operation(WHERE, tuple(map(self.convert, arguments)))
        if name in _BINDING_FUNCTIONS:
            return self._convert_binding(expression)
        if name == "polygamma" and arguments[0] == 0:
            return self._call("digamma", arguments[1:])
        if name == "hyper" and len(expression.ap) in (1, 2) and len(expression.bq) == 1:
            return self._call(f"hyp{len(expression.ap)}f1", [*expression.ap, *expression.bq, expression.argument])
        if name in _TEMPLATES:
            return self._apply(_TEMPLATES[name], arguments)
        if name not in _FUNCTION_NAMES or (name in _UNARY_FUNCTIONS and len(arguments) > 1):
            _reject(expression)
        return self._call(_FUNCTION_NAMES[name], arguments)

    def _convert_binding(self, expression: Any) -> int:
        """Converts a sum, a product or an inner integral."""
        name = _BINDING_FUNCTIONS[type(expression).__name__]
        if any(len(limit) != 3 for limit in expression.limits):
            _reject(expression)
        if name != "integral" and any(bound.is_infinite for limit in expression.limits for bound in limit[1:]):
            if (closed_form := _find_closed_form(expression)) is None:
                _reject(expression)
            return self.convert(closed_form)
        *inner_limits, (symbol, low, high) = expression.limits
        # This also applies SymPy's convention for reversed limits.
        is_short = name != "integral" and (high - low).is_Integer and high - low < _MAX_EXPANDED_TERM_COUNT
        if is_short and (expanded := expression.doit(deep=False)) != expression:
            return self.convert(expanded)
        variable = make_unique_name(f"{symbol.name}_", self._used_names | set(self._bound_names.values()))
        inner = _Converter(self._names, self._used_names, self._bound_names | {symbol: variable})
        body = inner.convert(
            type(expression)(expression.function, *inner_limits) if inner_limits else expression.function
        )
        self.symbol_names |= inner.symbol_names
        self.inner_builtin_names |= inner.list_builtin_names() | {name}
        low_text, high_text = (self.graph.format_inline(self.convert(limit)) for limit in (low, high))
        body_text = inner.graph.format_inline(body)
        text = f"{name}({variable}, {low_text}, {high_text}, {body_text})"
        if name != "integral" and not (high - low + 1).is_nonnegative:
            # In SymPy, a reversed range gives the inverse of the terms between its limits. One of the two is empty.
            inverse = f"{name}({variable}, ({high_text}) + 1, ({low_text}) - 1, {body_text})"
            text = f"{text} - {inverse}" if name == "sum" else f"{text}/{inverse}"
        return self.graph.add_input(text)

    def list_builtin_names(self) -> set[str]:
        return self.graph.list_builtin_names() | self.inner_builtin_names

    def _convert_number(self, number: Any) -> int:
        value = float(number)
        if number.is_finite and number != 0 and not 1e-300 < abs(value) < 1e300:
            return self._apply("{0}*exp({1})", [number / abs(number), sys.modules["sympy"].log(abs(number)).evalf(20)])
        return self.graph.add_constant(value)

    def _fold(self, operation: Operation, arguments: Any) -> int:
        if len(operation.operand_use_counts) == 1:
            return self.graph.add_operation(operation, (self.convert(arguments[0]),))
        return reduce(lambda *operands: self.graph.add_operation(operation, operands), map(self.convert, arguments))

    def _convert_product(self, factors: Any) -> int:
        """Writes negative powers as a denominator."""
        divisors = [x for x in factors if x.is_Pow and x.exp.is_Number and x.exp < 0]
        multipliers = [x for x in factors if x not in divisors]
        multiply = NUMPY_OPERATIONS["multiply"]
        numerator = self._fold(multiply, multipliers) if multipliers else self.graph.add_constant(1.0)
        if not divisors:
            return numerator
        denominator = self._fold(multiply, [x.base**-x.exp for x in divisors])
        return self.graph.add_operation(NUMPY_OPERATIONS["divide"], (numerator, denominator))

    def _convert_piecewise(self, pieces: Any) -> int:
        index = self.graph.add_constant(float("nan"))
        for value, condition in reversed(pieces):
            if type(condition).__name__ == "BooleanTrue":
                index = self.convert(value)
            else:
                index = self.graph.add_operation(WHERE, (self.convert(condition), self.convert(value), index))
        return index


def convert_sympy(expression: Any, spec: ProblemSpec, names: SymbolNames) -> str:
    """Returns the formula of `expression`, and adds its shared sub-expressions to the definitions of `spec`."""
    converter = _Converter(names, spec.declared_names, {})
    try:
        output = converter.convert(expression)
    except TraceError as error:
        raise _core.InputError(f"the SymPy expression is too large: {error}") from error
    if hidden_names := converter.list_builtin_names() & spec.declared_names:
        raise _core.InputError(
            f"the name {min(hidden_names)} hides a built-in name that the expression uses; rename it"
        )
    # An undeclared symbol must be reported, and not be read as a built-in constant or as a generated definition.
    if undeclared_names := converter.symbol_names - spec.declared_names:
        raise _core.InputError(
            f"the symbol {min(undeclared_names)} has no value; declare it in over, parameters or sweep"
        )
    return converter.graph.format([output], spec.add_definition)[0]
