"""Assign rows to layers: by their value, or by the period that it falls in."""

import datetime
import re
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from fiedler.graph.edge_table.column_coercion import require_dates, require_numbers
from fiedler.graph.edge_table.columns import EdgeColumn
from fiedler.graph.edge_table.dates import (
    format_iso_dates,
    is_time_name,
    parse_numeric_dates,
    split_words,
    to_coarsest_unit,
)
from fiedler.graph.edge_table.layer_order import order_layer_names
from fiedler.graph.factorize import factorize
from fiedler.graph.nodes import are_missing, to_id_array
from fiedler.runtime.arrays import Array
from fiedler.runtime.errors import InputError, ParameterError
from fiedler.runtime.notes import Note

Period = str | float | datetime.timedelta | np.timedelta64
_PERIOD_UNITS = {
    "microsecond": "us",
    "s": "s",
    "sec": "s",
    "second": "s",
    "min": "m",
    "minute": "m",
    "h": "h",
    "hour": "h",
    "d": "D",
    "day": "D",
}
_PERIOD_UNITS |= {"w": "W", "week": "W", "mo": "M", "month": "M", "y": "Y", "year": "Y"}
_COLUMN_UNITS = {"ms": "ms", "millisecond": "ms", "sec": "s", "second": "s", "minute": "m", "hour": "h", "day": "D"}
_COLUMN_UNITS |= {"week": "W", "month": "M", "year": "Y"}
"""The unit of a column of elapsed times, by a word in its name."""


class LayerAssignment(NamedTuple):
    names: list[Any]
    """The layers' names, in order."""
    layer_indices: Array
    """Each row's index in ``names``, or -1 for a row without a value."""
    notes: list[Note]


def assign_layers(values: Array, column: EdgeColumn, every: Period | None) -> LayerAssignment:
    """Assign each of ``values``, the cells of ``column``, to a layer: by its value, or by its interval of ``every``.

    A number for ``every``, also as text, is a step in the column's own unit. A period such as ``"7d"`` applies to
    dates, or to elapsed times if the values are numbers that aren't dates. Raise if ``every`` is invalid or doesn't
    apply to the column.
    """
    notes: list[Note] = []
    if isinstance(every, str) and re.fullmatch(r"\s*\d+(\.\d+)?\s*", every):
        every = float(every)
    if isinstance(every, Real) and not isinstance(every, np.timedelta64):
        values = _floor_to_steps(values, column, float(every))
    elif every is not None and values.dtype.kind in "iuf" and parse_numeric_dates(values) is None:
        values, notes = _floor_elapsed_times(values, column, _parse_period(every))
    elif every is not None:
        values = _floor_to_periods(require_dates(values, column.name, column.dayfirst), _parse_period(every))

    is_present = ~are_missing(values)
    names, codes = _name_distinct_values(values[is_present])
    order = order_layer_names(names, column.category_order if every is None else None)
    layer_indices = np.full(len(values), -1)
    layer_indices[is_present] = np.argsort(order)[codes]
    return LayerAssignment([names[index] for index in order], layer_indices, notes)


def _name_distinct_values(values: Array) -> tuple[list[Any], Array]:
    """Return the sorted distinct ``values`` as layer names, and each value's index among them.

    Unless ``values`` has the object dtype, dates become ISO 8601 strings and whole floats become ints.
    """
    if values.dtype == object:
        ids, (codes,) = factorize([to_id_array(values)])
        return list(ids), codes
    distinct, codes = np.unique(values, return_inverse=True)
    if distinct.dtype.kind == "M":
        return format_iso_dates(to_coarsest_unit(distinct)).tolist(), codes
    names = [int(value) if isinstance(value, float) and value.is_integer() else value for value in distinct.tolist()]
    return names, codes


def _floor_to_steps(values: Array, column: EdgeColumn, step: float) -> Array:
    """Round each of ``values`` down to their minimum plus a multiple of ``step``. Text is parsed as numbers.

    Raise `InputError` if ``column`` is not numeric, and `ParameterError` unless ``step`` is positive and finite.
    """
    if values.dtype.kind not in "iufO":
        raise InputError(
            f'every={step:g} needs a column of numbers, which {column.name!r} is not; add a unit, as in "7d"'
        )
    if not 0 < step < np.inf:
        raise ParameterError(f"every={step:g} should be above 0")
    if values.dtype == object:
        values = require_numbers(values, column.name, column.decimal)
    start = np.fmin.reduce(values) if len(values) else 0
    step_counts = np.floor(np.round((values - start) / step, 9))
    floored: Array = np.round(start + step_counts * step, 12)
    return floored


def _floor_elapsed_times(times: Array, column: EdgeColumn, period: np.timedelta64) -> tuple[Array, list[Note]]:
    """Return the numeric ``times`` rounded down to multiples of ``period`` from their minimum, and any notes.

    Their unit is a word in the name of ``column``. Without one, they are seconds, with a note; `InputError` is then
    raised if the name is neither a time name nor ``column_N``, or if all fall in one period. It is also raised if only
    one of the unit and ``period`` is in months or years.
    """
    words = (word if word == "ms" else word.removesuffix("s") for word in split_words(column.name))
    unit = next((_COLUMN_UNITS[word] for word in words if word in _COLUMN_UNITS), None)
    is_unnamed = re.fullmatch(r"column_\d+", column.name) is not None
    advice = f"pass every= as a number in the unit of column {column.name!r}"
    if unit is None and not is_unnamed and not is_time_name(column.name):
        raise InputError(f"column {column.name!r} doesn't hold dates; {advice}")
    try:
        step = float(period / np.timedelta64(1, unit or "s"))  # type: ignore[call-overload]
    except TypeError:
        raise InputError(f"times without a start date have no calendar months or years; {advice}") from None
    floored = _floor_to_steps(times, column, step)
    if unit is not None:
        return floored, []
    if len(times) and np.nanmin(floored) == np.nanmax(floored):
        raise InputError(f"as seconds, the values of column {column.name!r} all fall in one period; {advice}")
    return floored, [Note(f"column {column.name!r} read as elapsed seconds")]


def format_period(every: Period | None) -> str | float | None:
    """Return ``every`` as a JSON value that `assign_layers` accepts. None and strings are returned unchanged.

    A number becomes a float, and a timedelta becomes whole months or whole seconds, as in ``"3mo"`` or ``"90s"``.
    """
    if not isinstance(every, datetime.timedelta | np.timedelta64):
        return every if every is None or isinstance(every, str) else float(every)
    period = np.timedelta64(every)
    if np.datetime_data(period.dtype)[0] in ("M", "Y"):
        return f"{period.astype('m8[M]').astype(np.int64)}mo"
    truncated_period = period.astype("m8[s]")
    if truncated_period != period:
        return f"{period.astype('m8[us]').astype(np.int64)}microseconds"
    return f"{truncated_period.astype(np.int64)}s"


def _parse_period(every: Any) -> np.timedelta64:
    """Return ``every``, a timedelta or text such as ``"7d"``, as a positive timedelta, or raise `ParameterError`."""
    period = None
    if isinstance(every, datetime.timedelta | np.timedelta64):
        period = np.timedelta64(every)
    elif isinstance(every, str):
        match = re.fullmatch(r"\s*(\d{0,10})\s*([a-z]+?)s?\s*", every.lower())
        if match and match[2] in _PERIOD_UNITS:
            period = np.int64(match[1] or 1).astype(f"m8[{_PERIOD_UNITS[match[2]]}]")
    if period is None or period.astype(np.int64) <= 0:
        raise ParameterError(f'every={every!r} should be a period such as "30min", "12h", "7d", "2w", "1mo" or "1y"')
    return period


def _floor_to_periods(dates: Array, period: np.timedelta64) -> Array:
    """Return the start of the ``period`` that contains each of ``dates``. NaT stays NaT.

    Periods count from the start of the earliest date's day, or of its month or year if that is the unit of ``period``.
    """
    present_rows = np.flatnonzero(~np.isnat(dates))
    starts = np.full(len(dates), "NaT", "M8[us]")
    if not len(present_rows):
        return starts
    unit = np.datetime_data(period.dtype)[0]
    present_dates = dates[present_rows]
    if unit in ("M", "Y"):
        present_dates = present_dates.astype(f"M8[{unit}]")
        first_start = present_dates.min()
    else:
        first_start = present_dates.min().astype("M8[D]")
    starts[present_rows] = first_start + (present_dates - first_start) // period * period
    return starts
