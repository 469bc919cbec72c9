"""Classify a column by its values, whether they came as text or with types."""

import datetime
import re
from collections.abc import Callable
from enum import Enum
from functools import cached_property
from numbers import Number
from typing import Any

import numpy as np

from fiedler.graph.edge_table.dates import MONTH_NAMES, parse_numeric_dates
from fiedler.graph.edge_table.number_parsing import NumberFormatError, is_amount, is_number, parse_numbers
from fiedler.io.inference.column_names import is_measure_name, is_row_number_name, normalize_column_name
from fiedler.io.tables.table import Table
from fiedler.runtime.arrays import Array, sort_unique

_UNIT = re.compile(r"\s?%$| [A-Za-z]{1,3}$")
_PADDED_CODE = re.compile(r"[0+][0-9]+")
_MONTH_PATTERN = "|".join(f"{name.title()}|{name[:3].title()}" for name in MONTH_NAMES)
_DATE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4}|\d\d?[- ][A-Za-z]{3,9}\.?[- ]\d{2,4}"
    rf"|(?:{_MONTH_PATTERN}) \d{{4}}$"
    r"|[A-Za-z]{3,9}\.? \d\d?, \d{4})([T ,].*)?|\d\d?:\d\d(:\d\d\S*)?"
)
_SYNTAX = re.compile(r"[(\[{][^)\]}]*|[^(\[{]*[)\]}][,;]?|.*[:;,]|\{.*\}|\[.*\]")
"""A cell with one bracket of a pair, with a closing punctuation mark, or with a whole list or dict."""
_KIND_SAMPLE_SIZE = 100
_MIN_ROWS_IN_A_COUNTER = 8
# A rising column changes at least this often, and this fraction of its changes are increases.
_MIN_CHANGES = 8
_MIN_RISING_FRACTION = 0.9


class ColumnKind(Enum):
    """What a column holds. Each value describes that in an error message."""

    INTEGER = "integers"
    TEXT = "text"
    FRACTION = "measurements"
    DATE = "dates"
    SYNTAX = "another format's syntax"
    OTHER = "flags, lists or no values"


class ColumnProfile:
    """The evidence that one column of a sample of rows offers. Each part is computed on first use."""

    def __init__(self, sample: Table, index: int, *, has_all_rows: bool) -> None:
        """Profile column ``index`` of ``sample``. ``has_all_rows`` is whether ``sample`` is the complete table."""
        self.index = index
        self._has_all_rows = has_all_rows
        self.name = sample.names[index]
        self.row_count = sample.row_count
        self._has_header = sample.has_header
        self._cells = sample.columns[index]

    @cached_property
    def kind(self) -> ColumnKind:
        """The `ColumnKind` of up to 100 evenly spaced rows."""
        step = self.row_count // _KIND_SAMPLE_SIZE + 1
        cells = self._cells.take(np.arange(0, self.row_count, step))
        if cells.integers is not None:
            return ColumnKind.INTEGER
        return _classify_values([value for value in cells.dictionary_encoding[0] if value is not None])

    @property
    def is_named_as_measure(self) -> bool:
        """Whether its name says that it holds times, amounts or row numbers."""
        return self._has_header and (is_measure_name(self.name) or is_row_number_name(self.name))

    @property
    def can_hold_ids(self) -> bool:
        """Whether it holds integers or text, and is not named as a time, an amount or a row number."""
        return not self.is_named_as_measure and self.kind in (ColumnKind.INTEGER, ColumnKind.TEXT)

    @cached_property
    def keys(self) -> Array:
        """An integer for each row, equal for values that print alike in any column."""
        if self._cells.integers is not None:
            return self._cells.integers.astype(np.int64)
        values, codes = self._cells.dictionary_encoding
        keys: Array = np.fromiter(map(_compute_key, values), np.int64, len(values))[codes]
        return keys

    @cached_property
    def distinct_keys(self) -> Array:
        return sort_unique(self.keys)

    @property
    def distinct_count(self) -> int:
        return len(self.distinct_keys)

    @property
    def is_unique(self) -> bool:
        """Whether no value repeats, as in the key of a table of records."""
        return self.distinct_count == self.row_count

    @property
    def is_counter(self) -> bool:
        """Whether it has at least 8 rows of integers that increase by a constant step, as sampled row numbers do."""
        if self.kind is not ColumnKind.INTEGER or self.row_count < _MIN_ROWS_IN_A_COUNTER:
            return False
        steps = np.diff(self.keys)
        return bool(steps.min() > 0 and steps.max() == steps.min())

    @property
    def is_rising(self) -> bool:
        """Whether its integers are mostly distinct and increasing, as elapsed times and row numbers are."""
        return (
            self.kind is ColumnKind.INTEGER and 2 * self.distinct_count > self.row_count and are_increasing(self.keys)
        )

    @property
    def holds_times(self) -> bool:
        """Whether its values are dates, Unix times or years."""
        if self.kind is ColumnKind.INTEGER:
            return are_timestamps(self.keys.astype(np.float64)) or are_years(self.keys)
        return self.kind is ColumnKind.DATE

    @property
    def identifies_rows(self) -> bool:
        """Whether it holds times or, if the sample is the complete table, `is_unique` or `is_rising`."""
        return self.holds_times or (self._has_all_rows and (self.is_unique or self.is_rising))

    def count_shared_values(self, other: "ColumnProfile") -> int:
        """Return how many distinct values this column and ``other`` both have."""
        return len(np.intersect1d(self.distinct_keys, other.distinct_keys, assume_unique=True))


def _compute_key(value: Any) -> int:
    """Return the value of a non-negative integer of up to 18 digits (7, "7" or 7.0), or else ``hash(str(value))``."""
    text = str(value)
    digits = text.removesuffix(".0")
    is_integer = digits.isascii() and digits.isdecimal() and len(digits) <= 18 and digits == str(int(digits))
    return int(digits) if is_integer else hash(text)


def _classify_values(values: list[Any]) -> ColumnKind:
    """Return the `ColumnKind` of a column from its distinct non-null ``values``.

    Dates and numbers need only be half of the values. Numbers with units are ``FRACTION``, and integers are ``TEXT`` if
    one has a leading zero or plus sign.
    """
    if not values or isinstance(values[0], bool | list | dict | np.ndarray):
        return ColumnKind.OTHER
    if matches_majority(values, looks_like_date):
        return ColumnKind.DATE
    if matches_majority(values, looks_numeric):
        texts = [value for value in values if isinstance(value, str)]
        if has_fractions(values) or matches_majority(texts, _has_unit):
            return ColumnKind.FRACTION
        return ColumnKind.TEXT if any(map(_PADDED_CODE.fullmatch, texts)) else ColumnKind.INTEGER
    if all(isinstance(value, str) and _SYNTAX.fullmatch(value) for value in values):
        return ColumnKind.SYNTAX
    return ColumnKind.TEXT


def _has_unit(text: str) -> bool:
    """Return whether ``text`` ends with ``%``, or is an amount that is not a plain number."""
    return text.endswith("%") or (is_amount(text) and not is_number(text))


def matches_majority(values: list[Any], predicate: Callable[[Any], bool]) -> bool:
    """Return whether ``values`` is not empty and at least half of them satisfy ``predicate``."""
    return bool(values) and 2 * sum(map(predicate, values)) >= len(values)


def looks_numeric(value: Any) -> bool:
    """Return whether ``value`` is a non-boolean number, or the text of one, including NaN and infinity.

    A number with a unit counts, so that its column is an error and not ignored.
    """
    if isinstance(value, str):
        return is_amount(value) or is_number(_UNIT.sub("", value)) or value.lower().lstrip("+-") in ("nan", "inf")
    return isinstance(value, Number) and not isinstance(value, bool)


def has_fractions(values: list[Any]) -> bool:
    """Return whether at least half of ``values`` look numeric, and one has a fractional part.

    Both decimal marks are tried, and one suffices. Amounts in several currencies also count as fractions.
    """
    if not matches_majority(values, looks_numeric):
        return False
    try:
        return any((parse_numbers(values, mark).numbers % 1 > 0).any() for mark in ".,")
    except NumberFormatError:  # Several currencies.
        return True


def is_date(text: str) -> bool:
    """Return whether ``text`` has the syntax of a date or a time of day. Its fields are not range-checked."""
    return bool(_DATE.fullmatch(text))


def looks_like_date(value: Any) -> bool:
    """Return whether ``value`` is a date, datetime or time object, or a string that satisfies `is_date`."""
    return is_date(value) if isinstance(value, str) else isinstance(value, datetime.date | datetime.time)


def are_timestamps(numbers: Array) -> bool:
    """Return whether all ``numbers`` are Unix times, or dates such as 20260301."""
    return not np.isnan(numbers).any() and parse_numeric_dates(numbers) is not None


def are_increasing(numbers: Array) -> bool:
    """Return whether consecutive ``numbers`` differ at least 8 times, and at least 90% of those steps are positive."""
    with np.errstate(invalid="ignore", over="ignore"):
        steps = np.diff(numbers)
    change_count = np.count_nonzero(steps)
    return bool(change_count >= _MIN_CHANGES and (steps > 0).sum() >= _MIN_RISING_FRACTION * change_count)


def are_years(numbers: Array) -> bool:
    """Return whether all ``numbers`` are integers from 1900 to 2100."""
    return bool(len(numbers) and numbers.min() >= 1900 and numbers.max() <= 2100 and not (numbers % 1).any())


def is_row_number(table: Table, column: int) -> bool:
    """Return whether ``column`` is named ``id`` or as a row number, or has 3 or more consecutive ascending integers."""
    name = table.names[column]
    if (table.has_header and is_row_number_name(name)) or normalize_column_name(name) == "id":
        return True
    values = table.columns[column].integers
    return values is not None and len(values) > 2 and bool((np.diff(values) == 1).all())
