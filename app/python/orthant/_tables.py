"""Converts arrays, dicts of columns and data frames to tables."""

from __future__ import annotations

from typing import Any

import numpy as np

from . import _core
from ._problem import FloatArray, Table


def _to_column(source: Any) -> FloatArray:
    column = np.array(source, dtype=float)
    if isinstance(source, np.ma.MaskedArray):
        column[np.broadcast_to(source.mask, column.shape)] = np.nan
    return column


def _is_numeric(source: Any) -> bool:
    try:
        _to_column(source)
    except (TypeError, ValueError):
        return False
    return True


def to_table(name: str, source: Any) -> Table:
    if hasattr(source, "items"):
        columns = list(source.items())
    elif (array := np.asanyarray(source)).dtype.names:
        columns = [(key, array[key]) for key in array.dtype.names]
    elif array.ndim in (1, 2):
        columns = list(enumerate(np.atleast_2d(array.T)))
    else:
        raise _core.InputError(f"the table {name} must have 1 or 2 dimensions, but has the shape {array.shape}")
    columns = [(key if isinstance(key, str) else f"c{index + 1}", x) for index, (key, x) in enumerate(columns)]
    # A data frame often has a column of labels, which no formula can use.
    columns = [
        (key, column) for key, column in columns if np.asarray(column).dtype.kind not in "OUS" or _is_numeric(column)
    ]
    if not columns:
        raise _core.InputError(f"the table {name} has no column of numbers")
    for key, column in columns:
        if np.ndim(column) != 1 or np.iscomplexobj(column):
            raise _core.InputError(f"the column {key} of the table {name} must be real and one-dimensional")
    return Table(
        tuple(key for key, _ in columns),
        tuple(_to_column(column) for _, column in columns),
    )
