"""Parsing of date columns, from text, date objects or numbers. A time with a zone is converted to UTC.

Arrow parses ISO 8601 text. Other text is first rewritten as ISO 8601, with one ``strptime`` call per distinct day.
That is the standard library's, which behaves the same on every platform. dateutil's parser is slower, and swaps an
invalid month with the day, which would hide a wrong day order.
"""

import datetime
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np

from fiedler.graph.edge_table.missing_markers import is_missing_marker
from fiedler.runtime.arrays import Array, factorize_values
from fiedler.runtime.errors import InputError

_DATETIME = re.compile(
    r"(?P<date>"
    r"\d{4}[-/.]\d\d?[-/.]\d\d?"  # 2026/4/3
    r"|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)"  # 03.04.2026
    r"|\d\d?[- ][A-Za-z]{3,9}\.?[- ](?:\d{4}|\d\d)"  # 3-Apr-26
    r"|[A-Za-z]{3,9}\.? \d\d?,? \d{4}"  # April 3, 2026
    r")(?:[T ,]+(?P<hour>\d\d?)(?P<minutes_and_seconds>:\d\d(?::\d\d(?:\.\d+)?)?)"
    r" ?(?P<meridiem>[AaPp][Mm])? ?(?P<zone>Z|UTC|[-+][\d:]+)?)?"
)
_DATE_FIELD = re.compile(r"\w+")
MONTH_NAMES = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
TIME_WORDS = frozenset(
    [
        "date",
        "time",
        "timestamp",
        "datetime",
        "ts",
        "day",
        "week",
        "month",
        "year",
        "hour",
        "timeset",
        "epoch",
        "seconds",
    ]
)
"""Words that name a column of times in any table."""
_EVENT_WORDS = frozenset(
    {"t", "at", "on", "when", "start", "end", "created", "updated", "modified", "posted", "booked"}
    | {"unix", "unixtime", "unixts"}
)
"""Words that name a column of times, given that its values could be times."""
_NUMBERED_MONTH = re.compile(r"(?P<year>\d{4})-(?P<month>0[1-9]|1[0-2])")
_NAMED_MONTH = re.compile(r"(?P<month>[A-Za-z]{3,9})\.?[- ](?P<year>\d{4})")
_TICKS_PER_SECOND = (1, 1e3, 1e6, 1e9)
_MIN_UNIX_SECONDS = 6.3e8  # About 1990.
_MAX_UNIX_SECONDS = 2.5e9  # About 2050.
_MIN_COMPACT_DATE = 19_000_101
_MAX_COMPACT_DATE = 21_001_231
_MIN_ABBREVIATION_LENGTH = 3
_PROBE_ROW_COUNT = 64


class AmbiguousDatesError(InputError):
    """The column reads both day-first and month-first."""


def parse_dates(values: Array, name: str, dayfirst: bool | None = None) -> Array | None:
    """Parse the object column ``values`` as ``datetime64``, with NaT for blanks.

    Return None if all values are blank, or if a non-blank one is not a date. If ``dayfirst`` is None and both orders
    parse with different results, raise an `AmbiguousDatesError` that names the column ``name``.
    """
    first_value = next((value for value in values if not is_blank(value)), None)
    if not matches_date_pattern(first_value):
        return None
    try:
        distinct_values, codes = factorize_values(values.tolist())
    except TypeError:  # Lists are unhashable.
        return None
    texts = [None if is_blank(value) else str(value) for value in distinct_values]
    dates = _parse_iso_texts(texts)
    if dates is None:
        dates = _parse_non_iso_texts(texts, name, dayfirst)
    return None if dates is None else to_coarsest_unit(dates)[codes]


def is_blank(value: Any) -> bool:
    """Return whether ``value`` is None or prints as a missing marker, as NaN and NaT do."""
    if isinstance(value, str | float | datetime.date | np.datetime64):
        return is_missing_marker(str(value))
    return value is None


def matches_date_pattern(value: Any) -> bool:
    """Return whether ``value`` is a date, or is text in the shape of one."""
    if isinstance(value, str):
        return _DATETIME.fullmatch(value) is not None
    return isinstance(value, datetime.date | np.datetime64) and not is_blank(value)


def parse_months(cells: Sequence[Any]) -> Array:
    """Return the first day of each cell such as ``2026-03`` or ``Mar 2026``, and NaT for any other cell."""
    dates = np.full(len(cells), "NaT", "M8[D]")
    for index, cell in enumerate(cells):
        match = isinstance(cell, str) and (_NUMBERED_MONTH.fullmatch(cell) or _NAMED_MONTH.fullmatch(cell))
        if not match:
            continue
        month = match["month"]
        month_index = int(month) - 1 if month.isdecimal() else find_name_index(month, MONTH_NAMES)
        if month_index is not None:
            dates[index] = np.datetime64(match["year"], "Y") + np.timedelta64(month_index, "M")
    return dates


def find_name_index(word: str, names: Sequence[str]) -> int | None:
    """Return the index of the first of the lowercase ``names`` that starts with ``word``, in any letter case.

    Return None if there is none, or if ``word`` has fewer than three characters.
    """
    if len(word) < _MIN_ABBREVIATION_LENGTH:
        return None
    matches = (index for index, name in enumerate(names) if name.startswith(word.lower()))
    return next(matches, None)


def split_words(name: str) -> tuple[str, ...]:
    """Split a column name into lowercase words, so that ``FromNodeId`` and ``from_node_id`` have the same."""
    spaced_name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return tuple(re.findall(r"[^\W\d_]+|\d+", spaced_name.casefold()))


def is_time_name(name: str) -> bool:
    """Return whether the column name ``name`` contains one of `TIME_WORDS` or `_EVENT_WORDS`, such as ``created``."""
    return not (TIME_WORDS | _EVENT_WORDS).isdisjoint(split_words(name))


def _parse_iso_texts(texts: Sequence[str | None]) -> Array | None:
    """Parse ISO 8601 ``texts`` with Arrow, or return None if one is invalid."""
    import pyarrow as pa

    strings = pa.array(texts, pa.large_string())
    for timestamp_type in (pa.timestamp(unit, zone) for unit in ("us", "ns") for zone in (None, "UTC")):
        with suppress(pa.ArrowInvalid):
            strings[:_PROBE_ROW_COUNT].cast(timestamp_type)  # Fail early, or Arrow formats an error for every row.
            dates: Array = strings.cast(timestamp_type).to_numpy(zero_copy_only=False)
            return dates
    return None


def _parse_non_iso_texts(texts: Sequence[str | None], name: str, dayfirst: bool | None) -> Array | None:
    """Parse ``texts`` as dates in the order ``dayfirst``, or if that is None in whichever order is valid for all.

    Return None if no order is valid. If both are, with different results, raise an `AmbiguousDatesError` that names the
    column ``name``.
    """
    is_order_explicit = dayfirst is not None
    readings = []
    for order in (True, False) if dayfirst is None else (dayfirst,):
        with suppress(ValueError):
            readings.append(_rewrite_as_iso(texts, order, is_order_explicit=is_order_explicit))
    if not readings:
        return None
    if len(readings) == 2 and readings[0] != readings[1]:
        rows = zip(texts, *readings, strict=True)
        example = next(text for text, day_first, month_first in rows if day_first != month_first)
        raise AmbiguousDatesError(
            f"the dates in {name!r}, such as {example!r}, read both day first and month first; say which when "
            "reading, with dayfirst=True or False (--dayfirst, --no-dayfirst)"
        )
    return _parse_iso_texts(readings[0])


def _rewrite_as_iso(texts: Sequence[str | None], dayfirst: bool, *, is_order_explicit: bool) -> list[str | None]:
    """Rewrite ``texts`` as ISO 8601 times with a zone, UTC by default. None stays None.

    Raise ValueError if one is not a date in the order ``dayfirst``. ``is_order_explicit`` is passed to `_to_iso_date`.
    """
    to_iso_date: Callable[[str], str] = cache(lambda text: _to_iso_date(text, dayfirst, is_order_explicit))

    def rewrite_text(text: str) -> str:
        match = _DATETIME.fullmatch(text)
        if not match:
            raise ValueError(text)
        date_text, hour_text, minutes_and_seconds, meridiem, zone = match.groups()
        hour = int(hour_text or 0)
        if meridiem:
            hour %= 12
            if meridiem.lower() == "pm":
                hour += 12
        if zone in (None, "UTC"):
            zone = "Z"
        return f"{to_iso_date(date_text)}T{hour:02}{minutes_and_seconds or ':00'}{zone}"

    return [text and rewrite_text(text) for text in texts]


def _to_iso_date(text: str, dayfirst: bool, is_order_explicit: bool) -> str:
    """Parse ``text``, the date group of `_DATETIME`, and return it as YYYY-MM-DD. Raise ValueError if it is invalid.

    A numeric date with a two-digit year and no slash, such as ``03.04.26``, is valid only if ``is_order_explicit``,
    which means that the user chose ``dayfirst``.
    """
    fields = _DATE_FIELD.findall(text)
    date_format = _choose_date_format(fields, dayfirst)
    is_numeric_short_date = date_format.endswith("%y") and fields[1].isdecimal()
    if is_numeric_short_date and "/" not in text and not is_order_explicit:
        raise ValueError(text)  # With dots or dashes, it is more often a version or a sort code.
    numeric_text = " ".join(map(_to_numeric_field, fields))
    return datetime.datetime.strptime(numeric_text, date_format).date().isoformat()


def _choose_date_format(fields: Sequence[str], dayfirst: bool) -> str:
    """Return the ``strptime`` format of the three ``fields``. ``dayfirst`` decides only where they leave it open."""
    first_field, second_field, last_field = fields
    year_format = "%y" if len(last_field) == 2 else "%Y"
    if first_field.isalpha():
        return f"%m %d {year_format}"
    if len(first_field) == 4:
        return "%Y %m %d"
    if dayfirst or second_field.isalpha():
        return f"%d %m {year_format}"
    return f"%m %d {year_format}"


def _to_numeric_field(field: str) -> str:
    """Return ``field`` in ASCII digits, with a month name as its number. Raise ValueError for any other word.

    Month names are resolved here, since ``%b`` depends on the locale.
    """
    if field.isdecimal():
        return field if field.isascii() else str(int(field)).zfill(len(field))
    month_index = find_name_index(field, MONTH_NAMES)
    if month_index is None:
        raise ValueError(field)
    return str(month_index + 1)


def to_coarsest_unit(dates: Array) -> Array:
    """Return ``dates`` in the coarsest of days, seconds and microseconds that is lossless, or else unchanged."""
    for unit in ("D", "s", "us"):
        coarse_dates = dates.astype(f"M8[{unit}]")
        if np.array_equal(coarse_dates, dates, equal_nan=True):
            return coarse_dates
    return dates


def parse_numeric_dates(numbers: Array) -> Array | None:
    """Return ``numbers`` as dates, with NaT for NaN, or None if they are not all dates of one form.

    The forms are Unix times between 1990 and 2050, in seconds or a finer unit, and compact dates such as 20240131.
    """
    is_present = ~np.isnan(numbers)
    if not is_present.any():
        return None
    present_numbers = numbers[is_present]
    dates = np.full(len(numbers), "NaT", "M8[us]")
    minimum = present_numbers.min()
    maximum = present_numbers.max()
    for ticks_per_second in _TICKS_PER_SECOND:
        if _MIN_UNIX_SECONDS * ticks_per_second <= minimum and maximum <= _MAX_UNIX_SECONDS * ticks_per_second:
            dates[is_present] = np.round(present_numbers * (1e6 / ticks_per_second)).astype(np.int64).view("M8[us]")
            return dates
    if not _MIN_COMPACT_DATE <= minimum <= maximum <= _MAX_COMPACT_DATE:
        return None
    days = _parse_compact_dates(present_numbers)
    if days is None:
        return None
    dates[is_present] = days
    return dates


def _parse_compact_dates(numbers: Array) -> Array | None:
    """Return ``numbers`` of the form YYYYMMDD as dates, or None if one is not a valid date."""
    year = numbers // 10_000
    month = numbers // 100 % 100
    day = numbers % 100
    is_valid_month = (month >= 1) & (month <= 12)
    is_valid_day = (day >= 1) & (day <= 31) & (day % 1 == 0)
    if not (is_valid_month & is_valid_day).all():
        return None
    months = ((year - 1970) * 12 + month - 1).astype(np.int64).view("M8[M]")
    dates: Array = months + (day - 1).astype("m8[D]")
    return dates if (dates < months + np.timedelta64(1, "M")).all() else None


def format_iso_dates(dates: Array) -> Array:
    """Return ``dates`` as an object array of ISO 8601 strings, with None for NaT."""
    distinct_dates, codes = np.unique(dates, return_inverse=True)
    texts: Array = np.datetime_as_string(distinct_dates).astype(object)
    texts[np.isnat(distinct_dates)] = None
    texts = texts[codes]
    return texts
