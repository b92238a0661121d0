"""The public functions."""

from __future__ import annotations

import os
import re
import subprocess
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from . import _core
from ._adapter import to_numeric_array
from ._black_box import BatchMismatchError
from ._builder import ProblemBuilder
from ._explore import launch_app
from ._graph import TraceError
from ._problem import SettingValue, format_setting
from ._result import Result
from ._run import run_problem

Limits: TypeAlias = Mapping[Any, Any] | Iterable[Any]

_COORDINATE_PATTERN = re.compile(r"(\w+) = (-?[\d.]+(?:e[-+]?\d+)?) ±")


class IntegrationWarning(UserWarning):
    """An integral ended with a status other than "converged"."""

    __module__ = "orthant"


class _ProblemArguments(NamedTuple):
    """The arguments that integrate() and explore() share."""

    integrand: Any
    over: Limits | None
    args: Any
    parameters: Mapping[Any, Any] | None
    let: Mapping[Any, Any] | Sequence[str] | None
    tables: Mapping[str, Any] | None
    sweep: Mapping[Any, Any] | None
    histograms: Mapping[Any, Sequence[float]] | None
    settings: Mapping[str, SettingValue]

    def build_problem(self, trace: bool | None, vectorized: bool | None) -> ProblemBuilder:
        builder = ProblemBuilder(trace, vectorized)
        builder.spec.settings = {
            key: format_setting(key, value) for key, value in self.settings.items() if value is not None
        }
        builder.add_parameters(self.parameters or {})
        builder.add_tables(self.tables or {})
        builder.add_sweeps(self.sweep or {})
        args = self.args if isinstance(self.args, tuple) else (self.args,)
        builder.set_integral(self.integrand, self.over, args, self.let or (), self.histograms or {})
        if builder.spec.functions:
            # Threads would only wait for the GIL, and the callable may not be thread-safe.
            builder.spec.settings.setdefault("threads", "1")
        return builder


def _make_result(native: _core.Result, builder: ProblemBuilder) -> Result:
    if (integrand := builder.integrand) is None:
        return Result(native, builder.spec)
    return Result(native, builder.spec, integrand.shape, integrand.trace_failure, integrand.is_vectorized)


def _run(builder: ProblemBuilder, progress: Callable[[Result], object] | None) -> Result:
    def report_progress(native: _core.Result) -> bool:
        should_continue = progress(_make_result(native, builder)) if progress else None
        return not isinstance(should_continue, (bool, np.bool_)) or bool(should_continue)

    return _make_result(run_problem(builder.spec.to_native(), report_progress if progress else None), builder)


def _build_and_run(
    arguments: _ProblemArguments,
    progress: Callable[[Result], object] | None,
    trace: bool | None,
    vectorized: bool | None,
) -> tuple[ProblemBuilder, Result]:
    try:
        builder = arguments.build_problem(trace, vectorized)
        return builder, _run(builder, progress)
    except BatchMismatchError:
        pass  # Earlier batches may be wrong too, so the run starts again.
    builder = arguments.build_problem(trace, vectorized=False)
    return builder, _run(builder, progress)


def _call_at_undefined_point(builder: ProblemBuilder, result: Result) -> Any:
    """Returns the callable's value where `result` is undefined, or NaN.

    An error that counted as NaN is raised, unless that would discard the other values of a sweep.
    """
    records = result.record.get("sweep", [result.record])
    for record in records:
        if builder.integrand and record["status"] == "undefined" and "point" in record:
            values = builder.spec.resolve_sweep_indices(record["problem"]["parameters"] | record["point"])
            adapter = builder.integrand.adapter
            if any(values.get(name) is None for name in adapter.input_names):
                continue
            try:
                with np.errstate(all="ignore"):
                    return adapter.call_at_point([float(values[name]) for name in adapter.input_names])
            except Exception as error:
                if any(other["status"] != "undefined" for other in records):
                    break
                if sys.version_info >= (3, 11):
                    error.add_note("at " + ", ".join(f"{name} = {values[name]:.17g}" for name in adapter.input_names))
                raise
    return np.nan


def _find_mismatch_at_peak(builder: ProblemBuilder, result: Result) -> str | None:
    """Compares a trace that the sample points could not check, such as a narrow likelihood's, at a peak."""
    integrand = builder.integrand
    if integrand is None or integrand.verify_at is None:
        return None
    for record in result.record.get("sweep", [result.record]):
        messages = (entry["message"] for entry in record.get("diagnostics", []) if entry["code"] == "mode")
        peak = {name: float(text) for name, text in _COORDINATE_PATTERN.findall(next(messages, ""))}
        values = builder.spec.resolve_sweep_indices(record["problem"]["parameters"] | peak)
        if all(name in values for name in integrand.adapter.input_names):
            try:
                with np.errstate(all="ignore"):
                    integrand.verify_at(np.array([[values[name] for name in integrand.adapter.input_names]], float))
            except TraceError as error:
                return str(error)
            break
    return None


def integrate(
    integrand: Any,
    over: Limits | None = None,
    *,
    args: Any = (),
    parameters: Mapping[Any, Any] | None = None,
    let: Mapping[Any, Any] | Sequence[str] | None = None,
    tables: Mapping[str, Any] | None = None,
    sweep: Mapping[Any, Any] | None = None,
    histograms: Mapping[Any, Sequence[float]] | None = None,
    progress: Callable[[Result], object] | None = None,
    trace: bool | None = None,
    vectorized: bool | None = None,
    **settings: SettingValue,
) -> Result:
    """Integrates a formula, a SymPy expression, a list of those, or a callable.

    Args:
        integrand: A callable takes each variable, or one vector of them, and returns a number or an array.
        over: A list of (low, high) pairs, or a dict of them by name, with the outermost variable first. A limit is a
            number, a formula, a SymPy expression, or a callable of the outer variables. In place of a pair, a string
            such as "~ normal(0, 1)" gives the variable a density.
        args: Further positional arguments of a callable.
        parameters: Numbers by name. A callable receives them as keyword arguments.
        let: Definitions for formulas, such as {"r2": "x^2 + y^2"}.
        tables: For formulas, by name: an array, a dict of columns, a data frame, or the path of a CSV file.
        sweep: For one or two parameters, a sequence of values, or a range such as "1:10:50".
        histograms: For each formula, (low, high, bin_count).
        progress: Receives the intermediate result up to 20 times a second. Returning False stops the run.
        trace: False runs a callable as a black box. True raises TraceError if it cannot become a formula.
        vectorized: Whether a black box is called on arrays. By default it is, if that gives the same values.

    Raises:
        InputError: The problem is invalid.
        MachineError: A device is missing or has failed, or a file cannot be written.

    Warns:
        IntegrationWarning: The status is not "converged", and `progress` did not stop the run.

    Settings:
    """

    over = list(over) if isinstance(over, Iterator) else over  # It may be read twice.
    arguments = _ProblemArguments(integrand, over, args, parameters, let, tables, sweep, histograms, settings)
    builder, result = _build_and_run(arguments, progress, trace, vectorized)
    failure = _find_mismatch_at_peak(builder, result)
    if result.status == "undefined":
        value = to_numeric_array(_call_at_undefined_point(builder, result))
        if builder.spec.functions and value.imag.any() and not np.iscomplexobj(result.value):
            raise TypeError(
                f"the callable returns {value} on part of the range, but real numbers at the sample points; if the "
                "integral is complex, return a complex number at every point"
            )
        # A formula keeps a NaN that a NumPy comparison, or a handler of an arithmetic error, discards.
        if result.traced and np.isfinite(value).all():
            failure = "its trace is undefined at a point where it returns a number"
    if failure:
        if trace:
            raise TraceError(f"the callable cannot be traced: {failure}")
        builder, result = _build_and_run(arguments, progress, False, vectorized)
        result.trace_failure = failure
        _call_at_undefined_point(builder, result)
    if not result.converged and (result.status != "cancelled" or progress is None):
        message = " ".join([result._native.format_status_message(), "; ".join(result.record["warnings"])])
        warnings.warn(message.strip(), IntegrationWarning, stacklevel=2)
    return result


integrate.__doc__ = (integrate.__doc__ or "").rstrip() + "".join(
    f"\n        {key}: {description}. Default: {default or 'none'}."
    for key, description, default in _core.list_settings()
)


def explore(
    integrand: Any,
    over: Limits | None = None,
    *,
    args: Any = (),
    parameters: Mapping[Any, Any] | None = None,
    let: Mapping[Any, Any] | Sequence[str] | None = None,
    tables: Mapping[str, Any] | None = None,
    sweep: Mapping[Any, Any] | None = None,
    histograms: Mapping[Any, Sequence[float]] | None = None,
    program: str | os.PathLike[str] | None = None,
    options: Sequence[str] = (),
    **settings: SettingValue,
) -> subprocess.Popen[bytes]:
    """Opens a problem in the desktop app, and returns the app's process without waiting for it.

    The arguments are those of integrate(). `program` is the path of orthant-gui, if that is not on PATH, and `options`
    are its flags. A callable that cannot become a formula raises TraceError.
    """
    arguments = _ProblemArguments(integrand, over, args, parameters, let, tables, sweep, histograms, settings)
    builder = arguments.build_problem(trace=True, vectorized=None)
    return launch_app(builder.spec, False, None, program, options)
