"""Parse numbers as people and banks write them: decimal commas, digit groups, currencies and accounting signs."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fiedler.runtime.arrays import Array
from fiedler.runtime.errors import InputError

DECIMAL_OPTION_HINT = 'name the decimal mark, decimal="." or "," (--decimal)'

AMOUNT_WORDS = frozenset(
    {"amount", "amt", "weight", "value", "price", "total", "sum", "count", "quantity", "qty", "score"}
    | {"cost", "rating", "balance", "volume", "duration", "distance", "fee", "freq", "frequency"}
    | {"bytes", "size", "revenue", "salary", "income", "population", "views"}
)
"""Words that name a column of quantities."""

_GROUP_SPACES = " '\u2019\u00a0\u202f"
_GROUP_MARKS = {".": ",", ",": "."}


def _compile_number_pattern(decimal: str) -> re.Pattern[str]:
    """Compile a pattern for a number with the mark ``decimal``, and optional sign, digit groups and exponent."""
    group_separator = f"[{_GROUP_MARKS[decimal]}{_GROUP_SPACES}]"
    digits = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:{group_separator}[0-9]{{3}})+"
    return re.compile(rf"[-+\u2212]?(?:(?:{digits})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][-+]?[0-9]+)?")


def _build_translation_table(decimal: str) -> dict[int, Any]:
    """Return a ``str.translate`` table that rewrites a number with the decimal mark ``decimal`` for ``float``."""
    replacements = {"\u2212": "-", decimal: "."}
    deletions = dict.fromkeys(_GROUP_MARKS[decimal] + _GROUP_SPACES)
    return str.maketrans(replacements | deletions)


_NUMBER_PATTERNS = {mark: _compile_number_pattern(mark) for mark in ".,"}
_TO_FLOAT_SYNTAX = {mark: _build_translation_table(mark) for mark in ".,"}
_UNGROUPED_LINES = {mark: re.compile(rf"(?:-?[0-9]++(?:[{mark}][0-9]++)?+(?:[eE][-+]?[0-9]++)?+\n)++") for mark in ".,"}

# Codes are listed, because any three capitals would also match identifiers such as "INV 1024".
_CURRENCY_CODES = (
    "USD|EUR|GBP|JPY|CNY|CHF|CAD|AUD|NZD|HKD|SGD|INR|KRW|SEK|NOK|DKK|PLN|CZK|HUF|RON|TRY|RUB|UAH|ILS|AED|SAR|ZAR|NGN"
    "|KES|EGP|BRL|MXN|ARS|CLP|IDR|MYR|THB|VND|PHP|TWD|BTC|ETH"
)
_CURRENCY = re.compile(rf"\s?(\b[A-Z]{{1,2}}\$|[$\u00a3\u00a5\u20a0-\u20bf]|(?<![A-Za-z])(?:{_CURRENCY_CODES})\b)\s?")
_DECIMAL_POINT_CURRENCIES = ("$", "US$", "\u00a3", "\u00a5", "\u20b9")
"""Symbols beside which ``1,000`` is a thousand."""


class NumberFormatError(InputError):
    """A column's numbers have no single reading. ``value_index`` is the index of a value that shows it."""

    def __init__(self, message: str, value_index: int = 0) -> None:
        super().__init__(message)
        self.value_index = value_index


class ParsedNumbers(NamedTuple):
    """A column parsed as numbers."""

    numbers: Array
    """NaN where a value is not a number."""
    decimal: str | None = None
    """The decimal mark that was used, or None if both marks parse equally many values."""
    currency: str | None = None


def is_number(text: str) -> bool:
    """Return whether ``text`` is a plain number under either decimal mark."""
    return any(pattern.fullmatch(text) for pattern in _NUMBER_PATTERNS.values())


def is_amount(text: str) -> bool:
    """Return whether ``text`` is a number, optionally with a currency or an accounting sign."""
    return is_number(text) or is_number(_split_amount(text)[0])


def parse_numbers(values: Sequence[Any], decimal: str | None = None) -> ParsedNumbers:
    """Parse ``values`` with the decimal mark ``decimal``, or if that is None with the mark that parses more of them.

    Currencies and accounting signs are accepted, and an unparsable value is NaN. A tie uses the point. Raise
    `NumberFormatError` if the currencies differ, or on a tie if the marks disagree on a value that has a comma or, with
    a currency, either mark. `_DECIMAL_POINT_CURRENCIES` are never ambiguous.
    """
    marks = decimal or ".,"
    readings = [_parse_plain_numbers(values, mark) for mark in marks]
    unparsed_indices = np.flatnonzero(np.isnan(readings).all(axis=0))
    amount_indices, amount_texts, currency = _find_amounts(values, unparsed_indices)
    for mark, reading in zip(marks, readings, strict=True):
        reading[amount_indices] = _parse_plain_numbers(amount_texts, mark)

    if decimal is not None:
        return ParsedNumbers(readings[0], decimal, currency)
    point_numbers, comma_numbers = readings
    point_failures = np.isnan(point_numbers).sum()
    comma_failures = np.isnan(comma_numbers).sum()
    if point_failures < comma_failures:
        return ParsedNumbers(point_numbers, ".", currency)
    if comma_failures < point_failures:
        return ParsedNumbers(comma_numbers, ",", currency)
    if currency not in _DECIMAL_POINT_CURRENCIES:
        _reject_ambiguous_marks(values, point_numbers, comma_numbers, "," if currency is None else ".,")
    return ParsedNumbers(point_numbers, None, currency)


def _reject_ambiguous_marks(values: Sequence[Any], point_numbers: Array, comma_numbers: Array, marks: str) -> None:
    """Raise if a value with one of ``marks``, such as ``1,234``, is a different number under each decimal mark."""
    for index in np.flatnonzero(np.abs(point_numbers - comma_numbers) > 0).tolist():
        if any(mark in values[index] for mark in marks):
            readings = f"{point_numbers[index]:g} or {comma_numbers[index]:g}"
            raise NumberFormatError(f"{values[index]!r} could be {readings}; {DECIMAL_OPTION_HINT}", index)


def _find_amounts(values: Sequence[Any], candidate_indices: Array) -> tuple[list[int], list[str], str | None]:
    """Return the indices of the amounts among ``candidate_indices``, their texts as plain numbers, and the currency.

    The currency is None if none of those ``values`` has one. Raise `NumberFormatError` if two currencies occur.
    """
    indices = []
    number_texts = []
    column_currency = None
    for index in candidate_indices.tolist():
        if not isinstance(values[index], str):
            continue
        number_text, currency = _split_amount(values[index])
        if not is_number(number_text):
            continue
        if currency and column_currency and currency != column_currency:
            problem = f"{values[index]!r} is in {currency}, but other amounts are in {column_currency}"
            raise NumberFormatError(f"{problem}; convert them to one currency", index)
        column_currency = column_currency or currency
        indices.append(index)
        number_texts.append(number_text)
    return indices, number_texts, column_currency


def _split_amount(text: str) -> tuple[str, str | None]:
    """Return ``text`` without a leading or trailing currency, and that currency or None.

    ``(30.00)`` and ``30.00-`` are rewritten as ``-30.00``.
    """
    currency = None
    match = _CURRENCY.search(text)
    if match:
        before = text[: match.start()]
        after = text[match.end() :]
        if not before.strip("(-+\u2212 ") or not after.strip(")- "):
            currency = match[1]
            text = before + after
    text = text.strip()
    if text.startswith("(") and text.endswith(")"):
        return "-" + text[1:-1].strip(), currency
    if text.endswith("-"):
        return "-" + text[:-1].strip(), currency
    return text, currency


def _parse_plain_numbers(values: Sequence[Any], decimal: str) -> Array:
    """Return each value as a finite float under the mark ``decimal``, or NaN."""
    match_number = _NUMBER_PATTERNS[decimal].fullmatch
    translation = _TO_FLOAT_SYNTAX[decimal]

    def parse_value(value: Any) -> float:
        if isinstance(value, str):
            return float(value.translate(translation)) if match_number(value.strip()) else np.nan
        try:
            return float(value)
        except (TypeError, ValueError, OverflowError):
            return np.nan

    lines = _join_ungrouped_numbers(values, decimal)
    if lines is None:
        numbers = np.fromiter(map(parse_value, values), np.float64, len(values))
    else:
        numbers = np.fromiter(map(float, lines.replace(decimal, ".").split()), np.float64, len(values))
    return np.where(np.isinf(numbers), np.nan, numbers)


def _join_ungrouped_numbers(values: Sequence[Any], decimal: str) -> str | None:
    """Return ``values`` joined by newlines if all are strings of numbers without digit groups, and otherwise None.

    ``decimal`` is the decimal mark. One regular expression match is faster than one for each value.
    """
    if set(map(type, values)) != {str}:
        return None
    lines = "\n".join(values) + "\n"
    if lines.count("\n") > len(values) or not _UNGROUPED_LINES[decimal].fullmatch(lines):
        return None
    return lines
