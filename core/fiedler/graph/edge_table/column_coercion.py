"""Use a column of text or mixed values as numbers or as dates.

A column with one unparsable cell, such as ``pending``, stays text on reading. The operations that need numbers or dates
parse it here, and either report the unparsable cell or treat it as missing.
"""

from typing import Any, NamedTuple

import numpy as np

from fiedler.graph.edge_table.dates import (
    is_blank,
    matches_date_pattern,
    parse_dates,
    parse_months,
    parse_numeric_dates,
)
from fiedler.graph.edge_table.number_parsing import NumberFormatError, parse_numbers
from fiedler.runtime.arrays import Array, factorize_values, to_object_array
from fiedler.runtime.errors import InputError


class CoercedColumn(NamedTuple):
    """A column after parsing."""

    values: Array
    """NaN or NaT where a cell is missing or invalid."""
    is_invalid: Array
    """Whether each cell has a value that did not parse."""

    @property
    def valid_count(self) -> int:
        return int((~np.isnan(self.values)).sum())


def coerce_to_numbers(values: Array, name: str, decimal: str | None = None) -> CoercedColumn:
    """Parse the object column ``values`` as floats with the decimal mark ``decimal``, which is inferred if None.

    An unparsable cell is NaN and marked invalid. An ambiguous decimal mark or mixed currencies raise an `InputError`
    that names the column ``name``.
    """
    cells, codes = _encode_cells(values)
    try:
        numbers = parse_numbers(cells, decimal).numbers
    except NumberFormatError as error:
        raise InputError(f"column {name!r}: {error}") from None
    has_value = np.array([not is_blank(cell) for cell in cells], bool)
    is_invalid = has_value & np.isnan(numbers)
    return CoercedColumn(numbers[codes], is_invalid[codes])


def coerce_to_dates(values: Array, name: str, dayfirst: bool | None = None) -> CoercedColumn:
    """Parse the object column ``values`` as dates. An unparsable cell is NaT and marked invalid.

    Only if no cell is a full date, a month such as ``2026-03`` or ``Mar 2026`` is parsed as its first day. Raise an
    `InputError` that names the column ``name`` if the order of day and month is ambiguous, is inconsistent or
    contradicts ``dayfirst``.
    """
    cells, codes = _encode_cells(values)
    is_candidate = np.array(list(map(matches_date_pattern, cells)), bool)
    candidates = to_object_array(cells)[is_candidate]
    parsed = parse_dates(candidates, name, dayfirst)
    if parsed is None:
        is_candidate[is_candidate] = [_is_date_in_either_order(cell, name) for cell in candidates]
        parsed = parse_dates(to_object_array(cells)[is_candidate], name, dayfirst)
    if not is_candidate.any():
        dates = parse_months(cells)
    elif parsed is None:
        raise InputError(
            f"the dates in column {name!r} don't share one order of day and month, or contradict dayfirst="
        )
    else:
        dates = np.full(len(cells), "NaT", parsed.dtype)
        dates[is_candidate] = parsed
    has_value = np.array([not is_blank(cell) for cell in cells], bool)
    is_invalid = has_value & np.isnat(dates)
    return CoercedColumn(dates[codes], is_invalid[codes])


def require_dates(values: Array, name: str, dayfirst: bool | None = None) -> Array:
    """Return ``values`` as ``datetime64``, or raise an `InputError` that shows a non-date cell of the column ``name``.

    Objects are parsed by `coerce_to_dates` with ``dayfirst``, and numbers by `parse_numeric_dates`. Blanks become NaT.
    """
    if values.dtype.kind == "M":
        return values
    if values.dtype == object:
        coerced = coerce_to_dates(values, name, dayfirst)
        if not coerced.is_invalid.any():
            return coerced.values
        invalid_cell = values[coerced.is_invalid.argmax()]
        hint = _format_exclusion_hint(name, invalid_cell) if coerced.valid_count else ""
        raise InputError(f"column {name!r} doesn't hold dates only: {invalid_cell!r:.40} is not a date{hint}")
    dates = parse_numeric_dates(values) if values.dtype.kind in "iuf" else None
    if dates is None:
        example = f"{values.item(0)!r} is not a date" if len(values) else "it is empty"
        raise InputError(f"column {name!r} doesn't hold dates: {example}")
    return dates


def require_numbers(values: Array, name: str, decimal: str | None = None) -> Array:
    """Return the object column ``values`` as floats, or raise an error that shows a cell that is not a number."""
    coerced = coerce_to_numbers(values, name, decimal)
    if not coerced.is_invalid.any():
        return coerced.values
    invalid_cell = values[coerced.is_invalid.argmax()]
    hint = _format_exclusion_hint(name, invalid_cell) if coerced.valid_count else ""
    raise InputError(f"column {name!r} holds text: {invalid_cell!r:.40} is not a number{hint}")


def _format_exclusion_hint(name: str, cell: Any) -> str:
    """Return an error message suffix that suggests the condition ``name!=cell``."""
    condition = f"{name}!={cell}"
    return f"; correct it, or exclude its rows first with the condition {condition!r:.80}"


def _encode_cells(values: Array) -> tuple[list[Any], Array]:
    """Return the distinct ``values`` and each row's index among them.

    If one is unhashable, all except None are converted to strings first.
    """
    try:
        return factorize_values(values.tolist())
    except TypeError:  # Lists are unhashable, and are neither numbers nor dates.
        return factorize_values([value if value is None else str(value) for value in values])


def _is_date_in_either_order(cell: Any, name: str) -> bool:
    """Return whether ``cell`` parses as a date day-first or month-first. ``name`` is its column."""
    return any(parse_dates(to_object_array([cell]), name, dayfirst) is not None for dayfirst in (True, False))
