"""The result of a run."""

from __future__ import annotations

import base64
import html
import json
import os
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._explore import launch_app
from ._problem import FloatArray, ProblemSpec

_FIGURE_SIZE = (720, 420)
_HISTORY_FIELDS = [("method", "U16"), ("evaluations", "i8"), ("seconds", "f8"), ("value", "f8"), ("error", "f8")]


@dataclass(frozen=True, eq=False)
class Histogram:
    """The integral over each bin of `expression`, in units of exp(log_unit).

    With a sweep, `values`, `errors`, `outside` and `log_unit` have its axes first, and are NaN where a run has no bins.
    """

    expression: str
    edges: FloatArray
    values: FloatArray
    errors: FloatArray
    outside: Any
    log_unit: Any


@dataclass(frozen=True, eq=False)
class Events:
    """Points with the density |f|, one per row. The sum of `weights` estimates the integral over exp(log_unit)."""

    names: list[str]
    coordinates: FloatArray
    weights: FloatArray
    log_unit: float


class Result:
    """An estimate of an integral. It unpacks as `value, error`, and every key of `record` is also an attribute."""

    value: Any
    """A float or a complex, or an array with the sweep's axes and then the integrand's. NaN if there is no estimate."""
    error: Any
    """The true value is within `value ± error` at least 99 times in 100. NaN if there is no error bound."""
    status: str
    """Such as "converged", "time_limit" or "divergent"."""
    traced: bool
    """Whether the integrand was a callable that became a formula."""
    trace_failure: str | None
    """Why a callable is a black box."""
    vectorized: bool
    """Whether a black box was called on arrays."""
    sweep: dict[str, FloatArray]
    """The values of each swept parameter, in the order of the axes of `value`."""

    def __init__(
        self,
        native: _core.Result,
        spec: ProblemSpec,
        shape: tuple[int, ...] | None = None,
        trace_failure: str | None = None,
        vectorized: bool = False,
    ) -> None:
        """`shape` is that of a callable's value, and None for a formula."""
        self._native = native
        self._spec = replace(spec, functions=[]) if spec.functions else spec
        self._has_black_box = bool(spec.functions)
        self.status = native.get_status()
        self.traced = shape is not None and trace_failure is None
        self.trace_failure = trace_failure
        self.vectorized = vectorized
        self.sweep = spec.resolve_sweep_indices({name: np.array(values) for name, values in native.list_sweep_axes()})
        estimates = native.list_estimates()
        if not self.sweep and not shape and not native.is_list():
            real, imag, self.error = estimates[0]
            self.value = complex(real, imag) if native.is_complex() else real
            return
        sweep_shape = tuple(map(len, self.sweep.values()))
        columns = np.array(estimates).T
        if native.is_list():
            columns = columns.reshape(3, *sweep_shape, *(shape or (-1,)))
        else:  # If the integrand is an array, the run has stopped before its first estimate.
            columns = np.multiply.outer(columns.reshape(3, *sweep_shape), np.ones(shape or ()))
        self.value = columns[0] + 1j * columns[1] if native.is_complex() else columns[0]
        self.error = columns[2]

    @property
    def converged(self) -> bool:
        return self.status == "converged"

    @cached_property
    def record(self) -> dict[str, Any]:
        """The JSON record of the command line."""
        record: dict[str, Any] = json.loads(self._native.to_json())
        return record

    @cached_property
    def history(self) -> NDArray[Any]:
        """The intermediate estimates, with the fields method, evaluations, seconds, value and error."""
        return np.array(self._native.list_iterations(), dtype=_HISTORY_FIELDS)

    @cached_property
    def histograms(self) -> list[Histogram]:
        runs: list[list[Any]] = [record.get("histograms", []) for record in self.record.get("sweep", [self.record])]
        sweep_shape = tuple(map(len, self.sweep.values()))
        histograms = []
        for index, first in enumerate(next((run for run in runs if run), [])):
            fields = {}
            for key in ("values", "errors", "outside", "log_unit"):
                missing = np.full(np.shape(first[key]), np.nan)
                array = np.array([run[index][key] if run else missing for run in runs], dtype=float)
                fields[key] = array.reshape(sweep_shape + missing.shape)[()]
            histograms.append(Histogram(first["expression"], np.array(first["edges"], dtype=float), **fields))
        return histograms

    @cached_property
    def events(self) -> Events | None:
        if (events := self._native.get_events()) is None:
            return None
        names, coordinates, weights, log_unit = events
        return Events(names, np.frombuffer(coordinates).reshape(-1, len(names)), np.frombuffer(weights), log_unit)

    @cached_property
    def _text(self) -> str:
        text = self._native.to_text()
        if self.trace_failure:
            mode = "in batches" if self.vectorized else "point by point"
            text += f"  callable  a black box, called {mode}, since {self.trace_failure}\n"
        return text.rstrip()

    @cached_property
    def _figures(self) -> list[str]:
        return self._native.render_figures(*_FIGURE_SIZE)

    def explore(
        self, *, program: str | os.PathLike[str] | None = None, options: Sequence[str] = ()
    ) -> subprocess.Popen[bytes]:
        """Opens this result's problem in the desktop app. See orthant.explore()."""
        return launch_app(self._spec, self._has_black_box, self.trace_failure, program, options)

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("_") and name != "record" and name in self.record:
            return self.record[name]
        raise AttributeError(f"this Result has no attribute '{name}'")

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *self.record})

    def __getstate__(self) -> dict[str, Any]:
        # The native result cannot be pickled, so everything that depends on it is computed first.
        for name in ("record", "history", "events", "_text", "_figures"):
            getattr(self, name)
        return {name: value for name, value in vars(self).items() if name != "_native"}

    def __iter__(self) -> Iterator[Any]:
        return iter((self.value, self.error))

    def __getitem__(self, index: int) -> Any:
        return (self.value, self.error)[index]

    def __float__(self) -> float:
        return float(self.value)

    def __complex__(self) -> complex:
        return complex(self.value)

    def __str__(self) -> str:
        return self._text

    def __repr__(self) -> str:
        names = ["value", "error", "log_abs_value", "status", "traced"]
        return f"Result({', '.join(f'{name}={getattr(self, name)!r}' for name in names if hasattr(self, name))})"

    def _repr_html_(self) -> str:
        # As separate images, the figures of several results cannot share element IDs.
        images = [base64.b64encode(figure.encode()).decode() for figure in self._figures]
        return f"<pre>{html.escape(self._text)}</pre>" + "".join(
            f'<img alt="Plot of the result" style="background: white" src="data:image/svg+xml;base64,{image}">'
            for image in images
        )
