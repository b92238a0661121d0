"""Translates the arguments of integrate() and explore() to a ProblemSpec."""

from __future__ import annotations

import numbers
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from . import _core
from ._adapter import SEPARATE_LAYOUTS, CallableAdapter, Signature, list_layouts, pass_by_position, read_signature
from ._callable import CallableConverter, ConvertedCallable
from ._names import NAME_PATTERN, SymbolNames, is_valid_name, make_unique_name
from ._problem import IndexedSweep, ProblemSpec, Table, format_number
from ._sympy import convert_sympy, is_sympy_object, split_integral
from ._tables import to_table

_BUILTIN_NAMES = frozenset([*_core.get_function_names(), "I"])


def _is_function(value: Any) -> bool:
    return callable(value) and not is_sympy_object(value)


def _is_scalar(value: Any) -> bool:
    if isinstance(value, tuple):
        return False
    return isinstance(value, numbers.Real) or getattr(value, "shape", None) == () or getattr(value, "is_scalar", False)


def _to_float(value: Any, description: str) -> float:
    if isinstance(value, (float, int)) or not (np.iscomplexobj(value) or isinstance(value, str)):
        try:
            return float(value)
        except TypeError:
            pass
    raise TypeError(f"{description} must be a real number, but is {value!r:.80}")


class ProblemBuilder:
    """Call the add_ methods, and then set_integral()."""

    def __init__(self, trace: bool | None, vectorized: bool | None) -> None:
        self.spec = ProblemSpec()
        self.integrand: ConvertedCallable | None = None
        self._trace = trace
        self._vectorized = vectorized
        self._parameters: dict[str, Any] = {}  # With the caller's types.
        self._swept_names: list[str] = []
        self._definition_names: set[str] = set()
        self._limit_keyword_names: set[str] = set()
        self._symbol_names = SymbolNames()
        self._argument_aliases: dict[str, str] = {}  # The variable of each argument that has another name in formulas.
        self._declarations: dict[str, str] = {}
        self._constant_limits: dict[str, list[float]] = {}

    def add_parameters(self, parameters: Mapping[Any, Any]) -> None:
        for key, value in parameters.items():
            name = self._symbol_names.declare(key)
            self.spec.parameters[name] = _to_float(value, f"the parameter {key}")
            self.spec.declared_names.add(name)
            self._parameters[name] = value

    def _add_definitions(self, definitions: Mapping[Any, Any] | Sequence[str]) -> None:
        if isinstance(definitions, Mapping):
            names = list(map(self._symbol_names.declare, definitions))
            self.spec.declared_names.update(*(NAME_PATTERN.findall(name)[:1] for name in names))
            definitions = [
                f"{x} = {self._format_definition(y)}" for x, y in zip(names, definitions.values(), strict=True)
            ]
        for definition in [definitions] if isinstance(definitions, str) else definitions:
            self.spec.definitions.append(definition)
            self._definition_names.update(NAME_PATTERN.findall(definition)[:1])
        self.spec.declared_names |= self._definition_names

    def _format_definition(self, value: Any) -> str:
        if isinstance(value, str) or is_sympy_object(value) or not np.ndim(value):
            return self._to_formula(value, "a definition")
        return f"[{', '.join(map(self._format_definition, value))}]"

    def add_tables(self, tables: Mapping[str, Any]) -> None:
        for name, source in tables.items():
            self.spec.declared_names.add(name)
            if isinstance(source, (str, os.PathLike)):
                self.spec.table_paths[name] = os.path.abspath(source)
            else:
                self.spec.tables[name] = to_table(name, source)

    def add_sweeps(self, sweeps: Mapping[Any, Any]) -> None:
        for key, source in sweeps.items():
            name = self._symbol_names.declare(key)
            self._swept_names.append(name)
            self._parameters.pop(name, None)
            self.spec.declared_names.add(name)
            if isinstance(source, str):
                self.spec.sweeps.append(f"{name} = {source}")
                continue
            values = np.array(source, dtype=float)
            if values.ndim != 1 or values.size == 0 or not np.isfinite(values).all():
                raise _core.InputError(f"the sweep of {name} must be a non-empty sequence of finite numbers")
            grid = np.linspace(values[0], values[-1], values.size)
            tolerances = np.minimum(4 * np.spacing(np.abs(values).max()), 1e-13 * np.abs(values))
            if (np.abs(values - grid) <= tolerances).all():
                self.spec.sweeps.append(
                    f"{name} = {format_number(values[0])}:{format_number(values[-1])}:{len(values)}"
                )
            else:
                index_name, table_name = f"{name}_index", f"{name}_values"
                self.spec.parameters.pop(name, None)
                self.spec.tables[table_name] = Table(("value",), (values,))
                self.spec.definitions.append(f"{name} = {table_name}.value[{index_name}]")
                self.spec.sweeps.append(f"{index_name} = 1:{len(values)}:{len(values)}")
                self.spec.indexed_sweeps[index_name] = IndexedSweep(name, values)

    def _add_histograms(self, histograms: Mapping[Any, Sequence[float]]) -> None:
        for expression, bins in histograms.items():
            if len(bins) != 3:
                raise TypeError(f"the histogram of {expression} needs (low, high, bin_count), but has {bins!r:.80}")
            formula = self._to_formula(expression, "the key of a histogram")
            self.spec.histograms.append(f"{formula} = {':'.join(map(format_number, bins))}")

    def set_integral(self, integrand: Any, over: Any, args: tuple[Any, ...], definitions: Any, histograms: Any) -> None:
        if over is None:
            integrand, over = split_integral(integrand)
        signature = self._read_signature(integrand) if _is_function(integrand) else None
        over = over if isinstance(over, (str, Mapping)) or not isinstance(over, Iterable) else list(over)
        ranges = self._name_ranges(over, signature, (over, definitions, histograms))
        self.spec.declared_names.update(*map(NAME_PATTERN.findall, ranges))
        self._add_definitions(definitions)
        self._add_histograms(histograms)
        self._declare_variables(ranges, args)
        if signature is not None:
            self._set_callable_integrand(integrand, signature, list(ranges), isinstance(over, Mapping), args)
        elif args:
            raise TypeError("args applies only to a callable; give a formula its values in parameters")
        elif isinstance(integrand, (list, tuple)):
            self.spec.integrand = f"[{', '.join(self._to_formula(entry, 'an integrand') for entry in integrand)}]"
        else:
            self.spec.integrand = self._to_formula(integrand, "an integrand that is not a formula or a callable")

    def _read_signature(self, function: Callable[..., Any]) -> Signature:
        return read_signature(function, [*self._parameters, *self._swept_names])

    def _to_formula(self, value: Any, description: str) -> str:
        if isinstance(value, str):
            return value
        return (
            convert_sympy(value, self.spec, self._symbol_names)
            if is_sympy_object(value)
            else format_number(_to_float(value, description))
        )

    def _name_ranges(self, over: Any, signature: Signature | None, formulas: Any) -> dict[str, Any]:
        """Returns the entries of `over` by the name of their variable. `formulas` is all that may use those names."""
        if isinstance(over, Mapping):
            return self._key_by_name(over.items())
        if isinstance(over, str) or not isinstance(over, Iterable):
            raise TypeError(f"over must be a list of (low, high) pairs, or a dict of them by name, but is {over!r:.80}")
        entries = list(over)
        if entries and _is_scalar(entries[0]):
            entries = [tuple(entries)]
        if entries and all(isinstance(x, tuple) and len(x) == 3 and is_sympy_object(x[0]) for x in entries):
            return self._key_by_name((entry[0], entry[1:]) for entry in entries)
        names = signature.positional_names[: len(entries)] if signature else []
        if len(names) < len(entries):
            return {f"x{index}": entry for index, entry in enumerate(entries)}
        for name in names:
            # The trace may call the function that the name would hide.
            is_renamed = name in _BUILTIN_NAMES and name not in NAME_PATTERN.findall(repr(formulas))
            if is_renamed or not is_valid_name(name):
                used_names = {*names, *self._argument_aliases.values(), *self.spec.declared_names}
                self._argument_aliases[name] = make_unique_name(name, used_names)
        return dict(zip(self._resolve_aliases(names), entries, strict=True))

    def _resolve_aliases(self, argument_names: Sequence[str]) -> list[str]:
        return [self._argument_aliases.get(name, name) for name in argument_names]

    def _key_by_name(self, items: Iterable[tuple[Any, Any]]) -> dict[str, Any]:
        ranges = {}
        for key, entry in items:
            if (name := self._symbol_names.declare(key)) in ranges:
                raise _core.InputError(f"the variable {name} is declared twice in over")
            ranges[name] = entry
        return ranges

    def _list_required_names(self, function: Any, args: tuple[Any, ...]) -> list[str]:
        signature = self._read_signature(function)
        return self._resolve_aliases(signature.positional_names[: max(signature.required_count - len(args), 0)])

    def _is_innermost_first(self, ranges: Mapping[str, Any], args: tuple[Any, ...]) -> bool:
        """As in SciPy's nquad, a callable that returns both limits takes the later variables, or names earlier ones."""
        names = list(ranges)
        functions = [(index, entry) for index, entry in enumerate(ranges.values()) if _is_function(entry)]
        required = [(index, set(self._list_required_names(function, args))) for index, function in functions]
        takes_earlier = any(x for _, x in required) and all(x <= set(names[:index]) for index, x in required)
        return bool(functions) and not takes_earlier

    def _declare_variables(self, ranges: Mapping[str, Any], args: tuple[Any, ...]) -> None:
        if not ranges:
            raise _core.InputError("over is empty; give the limits of at least one variable")
        names = list(ranges)
        is_innermost_first = self._is_innermost_first(ranges, args)
        order = names[::-1] if is_innermost_first else names
        # Sampling the outer variables needs a declaration of the inner ones.
        self._declarations = {name: f"{name} = 0:1" for name in order}
        for index, name in enumerate(order):
            entry = ranges[name]
            outer_names = order[:index][::-1] if is_innermost_first else order[:index]
            if isinstance(entry, str):
                self._declarations[name] = f"{name} {entry}" if entry.lstrip().startswith("~") else f"{name} = {entry}"
                continue
            if _is_function(entry):
                limits = self._convert_limit(entry, name, outer_names, args, (2,))
            elif not hasattr(entry, "__len__") or len(entry) != 2:
                raise TypeError(f"the limits of {name} must be a pair (low, high), but are {entry!r:.80}")
            else:
                limits = [self._format_limit(limit, name, outer_names) for limit in entry]
            self._declarations[name] = f"{name} = {limits[0]}:{limits[1]}"
        self.spec.variables = list(self._declarations.values())

    def _format_limit(self, limit: Any, name: str, outer_names: list[str]) -> str:
        if _is_function(limit):
            return self._convert_limit(limit, name, outer_names, (), ())[0]
        if isinstance(limit, str) or is_sympy_object(limit):
            return self._to_formula(limit, "")
        value = _to_float(limit, f"a limit of {name}")
        if value != value:
            raise _core.InputError(f"a limit of {name} is NaN")
        self._constant_limits.setdefault(name, []).append(value)
        return format_number(value)

    def _convert_limit(
        self, function: Any, name: str, outer_names: list[str], args: tuple[Any, ...], shape: tuple[int, ...]
    ) -> list[str]:
        signature = self._read_signature(function)
        required_names = self._list_required_names(function, args)
        is_permutation = required_names != outer_names and set(required_names) == set(outer_names)
        if shape and is_permutation:
            raise TypeError(
                f"the callable for the limits of {name} takes ({', '.join(required_names)}), but receives "
                f"({', '.join(outer_names)}); reorder or rename its arguments"
            )
        if required_names and set(required_names) <= set(outer_names):
            outer_names = required_names
        elif not signature.is_variadic:
            argument_names = self._resolve_aliases(signature.positional_names)
            for argument, variable in list(zip(argument_names, outer_names, strict=False))[len(required_names) :]:
                if argument != variable and not args:
                    raise TypeError(
                        f"in a limit of {name}, the variable {variable} would replace the default of '{argument}'; "
                        "name the variables that the limit takes, or make that argument keyword-only"
                    )
        if not signature.is_variadic and not len(required_names) <= len(outer_names) <= len(signature.positional_names):
            raise TypeError(
                f"a limit of {name} takes ({', '.join(required_names)}), but it must take the outer variables "
                f"({', '.join(outer_names)}); list the outermost variable first, and give it other values in parameters"
            )
        self._limit_keyword_names.update(signature.keyword_names)
        adapter = self._make_adapter(function, signature, outer_names, args)
        if adapter.input_names:
            converted = self._convert_callable(adapter, SEPARATE_LAYOUTS)
            formulas, actual_shape = converted.formulas, converted.shape
        else:
            values = np.asarray(adapter.call_at_point([]), dtype=float)
            formulas, actual_shape = list(map(format_number, values.flat)), values.shape
        if actual_shape != shape:
            raise TypeError(f"the callable for the limits of {name} must return the shape {shape}, not {actual_shape}")
        return formulas

    def _set_callable_integrand(
        self, function: Any, signature: Signature, names: list[str], has_names: bool, args: tuple[Any, ...]
    ) -> None:
        if not all(map(NAME_PATTERN.fullmatch, names)):
            raise _core.InputError("a callable needs one plain name for each variable, with no index and no list")
        argument_names = signature.positional_names[: len(names)]
        if has_names and set(argument_names) == set(names):
            names = argument_names
            signature = signature._replace(required_count=len(names) + len(args))
        elif has_names and len(argument_names) == len(names):
            for argument, variable in zip(argument_names, names, strict=True):
                if argument != variable and argument in names:
                    raise TypeError(
                        f"the callable takes ({', '.join(argument_names)}), but over has ({', '.join(names)}); use the "
                        "same names in both"
                    )
        unused_names = {*self._parameters, *self._swept_names} - {*signature.keyword_names}
        unused_names -= self._limit_keyword_names
        if unused_names:
            formulas = [x.partition("=")[2] or x for x in self.spec.variables + self.spec.definitions]
            unused_names -= {*NAME_PATTERN.findall(" ".join(formulas + self.spec.histograms))}
            if unused_names:
                raise TypeError(f"the callable has no argument named '{min(unused_names)}', and no limit uses it")
        adapter = self._make_adapter(function, signature, names, args)
        self.integrand = self._convert_callable(adapter, list_layouts(signature, len(names), len(args)))
        formula = ", ".join(self.integrand.formulas)
        self.spec.integrand = f"[{formula}]" if self.integrand.shape else formula

    def _make_adapter(
        self, function: Any, signature: Signature, variable_names: list[str], args: tuple[Any, ...]
    ) -> CallableAdapter:
        if names := self._definition_names.intersection(signature.positional_names):
            raise TypeError(f"a callable cannot receive the definition '{min(names)}'; give its value in parameters")
        swept_names = [name for name in self._swept_names if name in signature.keyword_names]
        parameters = {name: value for name, value in self._parameters.items() if name in signature.keyword_names}
        function = pass_by_position(function, signature)
        return CallableAdapter(function, variable_names, swept_names, args, parameters, self._constant_limits)

    def _convert_callable(self, adapter: CallableAdapter, layouts: Any) -> ConvertedCallable:
        samples = self.spec.sample_domain(list(self._declarations.values()))
        return CallableConverter(adapter, samples, self.spec).convert(layouts, self._trace, self._vectorized)
