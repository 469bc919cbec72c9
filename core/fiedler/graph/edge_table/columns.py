"""The attribute columns of an edge table. None is parsed until it is used."""

import datetime
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property, partial
from typing import Any

import numpy as np

from fiedler.graph.edge_table.dates import AmbiguousDatesError, format_iso_dates, parse_dates, to_coarsest_unit
from fiedler.graph.node_attributes import to_column
from fiedler.runtime.arrays import Array, EncodedColumn, factorize_values, make_read_only, to_object_array


@dataclass(frozen=True, eq=False)
class EdgeColumn:
    """One attribute column, with a value for each row of the input."""

    name: str
    load_values: Callable[[], Collection[Any]]
    load_printable: Callable[[], EncodedColumn | None] | None = None
    """Returns values that print as the input's cells were typed, or None if the loaded values already do."""
    category_order: Sequence[Any] | None = None
    """The order that an ordered categorical column declares."""
    decimal: str | None = None
    dayfirst: bool | None = None

    @classmethod
    def from_values(cls, name: str, values: Collection[Any]) -> "EdgeColumn":
        """Return a column of ``values`` that are already loaded."""
        return cls(name, partial(_identity, values))

    @cached_property
    def raw_values(self) -> Array:
        """The loaded values, with None for a missing one. Dates that came as text are still text."""
        values = self.load_values()
        is_dates = isinstance(values, np.ndarray) and values.dtype.kind == "M"
        return make_read_only(to_coarsest_unit(np.asarray(values))) if is_dates else to_column(values)

    @cached_property
    def values(self) -> Array:
        """The values to compute with: dates are ``datetime64``, and numbers with missing values are floats with NaN.

        Integers of magnitude 2^53 or more keep the column as objects. Ambiguous dates raise `AmbiguousDatesError`.
        """
        raw_values = self.raw_values
        if raw_values.dtype != object:
            return raw_values
        dates = parse_dates(raw_values, self.name, self.dayfirst)
        if dates is not None:
            return make_read_only(dates)
        value_types = set(map(type, raw_values)) - {type(None)}
        if value_types and value_types <= {int, float, Decimal}:
            with suppress(OverflowError):
                numbers = raw_values.astype(np.float64)
                loses_digits = int in value_types and (np.abs(numbers) >= 2**53).any()
                return raw_values if loses_digits else make_read_only(numbers)
        return raw_values

    @property
    def typed_output(self) -> Array:
        """The values for a format with typed attributes: as loaded, but with unambiguous dates parsed."""
        with suppress(AmbiguousDatesError):
            if self.values.dtype.kind == "M":
                return self.values
        return self.raw_values

    @cached_property
    def table_output(self) -> Array | EncodedColumn:
        """The values for a table format, which print as they were typed. Only ``dayfirst`` rewrites dates."""
        printable = self.load_printable() if self.load_printable else None
        if printable is not None:
            return printable
        values = self.typed_output
        if values is self.raw_values or self.dayfirst is not None:
            return values
        return _preserve_date_text(self.raw_values, values)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the parsed column, since its loaders may hold the whole input file."""
        printable = self.load_printable() if self.load_printable else None
        loaders = (partial(_identity, self.raw_values), partial(_identity, printable))
        return EdgeColumn, (self.name, *loaders, self.category_order, self.decimal, self.dayfirst)


def _identity(values: Any) -> Any:
    return values


def _preserve_date_text(cells: Array, dates: Array) -> Array | EncodedColumn:
    """Return the parsed ``dates`` in a form that prints as the input ``cells``.

    That is ``dates`` itself if no cell is text or their ISO 8601 form equals ``cells``. Otherwise it is an
    `EncodedColumn` of datetime objects if those print the same, or else of ``cells``.
    """
    distinct_cells, codes = factorize_values(cells.tolist())
    if not any(isinstance(cell, str) for cell in distinct_cells):
        return dates
    distinct_dates = np.empty(len(distinct_cells), dates.dtype)
    distinct_dates[codes] = dates
    if format_iso_dates(distinct_dates).tolist() == distinct_cells:
        return dates
    datetimes: list[datetime.datetime | None] = distinct_dates.astype("M8[us]").tolist()
    if [value and str(value) for value in datetimes] == distinct_cells:
        return EncodedColumn(to_object_array(datetimes), codes)
    return EncodedColumn(to_object_array(distinct_cells), codes)


def build_edge_columns(columns: Iterable[tuple[Any, Any]]) -> Mapping[str, EdgeColumn]:
    """Return an `EdgeColumn` by name for each pair in ``columns``: a name, and values, a loader or an `EdgeColumn`.

    ``_input`` is appended to a name while it is ``source``, ``target`` or a duplicate.
    """
    columns_by_name: dict[str, EdgeColumn] = {}
    for label, values in columns:
        name = make_unique_name(str(label), ["source", "target", *columns_by_name])
        if isinstance(values, EdgeColumn):
            columns_by_name[name] = replace(values, name=name)
        elif callable(values):
            columns_by_name[name] = EdgeColumn(name, values)
        else:
            columns_by_name[name] = EdgeColumn.from_values(name, values)
    return columns_by_name


def make_unique_name(name: str, used_names: Collection[str]) -> str:
    """Return ``name``, with ``_input`` appended until it is not among ``used_names``."""
    while name in used_names:
        name += "_input"
    return name


def copy_column(values: Collection[Any]) -> Collection[Any]:
    """Return a copy of ``values``, so that the caller's later changes do not reach the graph."""
    return np.array(values) if hasattr(values, "__array__") and np.ndim(values) == 1 else list(values)  # type: ignore[arg-type]
