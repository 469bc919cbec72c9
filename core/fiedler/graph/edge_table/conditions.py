"""A condition on one column, such as ``date>=2026-03-01``. It is parsed, and never run as code."""

import operator
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from fiedler.graph.bipartite import BipartiteId
from fiedler.graph.edge_table.column_coercion import coerce_to_dates, coerce_to_numbers, require_dates, require_numbers
from fiedler.graph.edge_table.columns import EdgeColumn
from fiedler.graph.edge_table.dates import is_time_name, parse_numeric_dates, split_words
from fiedler.graph.edge_table.number_parsing import AMOUNT_WORDS, NumberFormatError, is_amount, parse_numbers
from fiedler.graph.nodes import are_missing
from fiedler.runtime.arrays import Array
from fiedler.runtime.errors import InputError

_CONDITION = re.compile(r"\s*([^<>=!]*[^<>=!\s])\s*(<=|>=|!=|==?|<|>)(?![<>=])\s*(.*?)\s*", re.DOTALL)
_SECOND_CONDITION = re.compile(r"\s(and|or|&&?|\|\|?)\s.*[=<>]", re.IGNORECASE)
_ISO_DATE = re.compile(r"\d{4}-\d\d(-\d\d([T ]\d\d(:\d\d(:\d\d(\.\d+)?)?)?Z?)?)?")
_YEAR = re.compile(r"(19|20)\d\d")
_MIN_UNIX_TIME = 10**8
_WHOLE_AMOUNT = re.compile(r"(0|-?[1-9][0-9]*)(\.0+)?")
_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class Condition(NamedTuple):
    """A parsed condition. ``literal`` is the text after the operator, without any quotes."""

    column: str
    operator: str
    literal: str
    is_quoted: bool

    @property
    def is_ordering(self) -> bool:
        """Whether the operator is ``<``, ``<=``, ``>`` or ``>=``."""
        return self.operator in _ORDERINGS

    @property
    def compare(self) -> Callable[[Any, Any], Any]:
        """The function for the operator. It is equality for ``!=`` too, so the caller must negate the result."""
        return _ORDERINGS.get(self.operator, operator.eq)


def parse_condition(text: str) -> Condition:
    """Parse ``text`` as a column, an operator and a value, which may be quoted.

    Raise `InputError` if it is malformed, or if an unquoted value contains a second condition, as in ``a=1 and b=2``.
    """
    match = _CONDITION.fullmatch(text)
    if not match:
        raise InputError(
            f"the condition {text!r:.80} should be a column, one of = != < <= > >=, and a value, "
            "as in channel=card or date>=2026-03-01"
        )
    column, operator_text, literal = match.groups()
    is_quoted = len(literal) > 1 and literal[0] == literal[-1] and literal[0] in "'\""
    if not is_quoted and _SECOND_CONDITION.search(literal):
        raise InputError(f"{text!r:.80} is several conditions; pass them one at a time, or quote the value")
    return Condition(column, operator_text, literal[1:-1] if is_quoted else literal, is_quoted)


def evaluate_condition(condition: Condition, values: Array, column: EdgeColumn) -> Array:
    """Return the mask of the ``values`` that meet ``condition``. ``column`` supplies ``decimal`` and ``dayfirst``.

    A missing value meets only ``!=`` with a literal, and ``=`` without one. Raise `InputError` if the literal and the
    values can't be compared, or if the comparison is ambiguous.
    """
    if not condition.literal and not condition.is_ordering:
        mask = are_missing(values)
    elif values.dtype == object:
        mask = _evaluate_on_objects(condition, values, column)
    elif values.dtype.kind == "M" or _compares_numbers_with_date(condition, values):
        mask = _compare_dates(condition, require_dates(values, condition.column))
    else:
        mask = condition.compare(values, _parse_number_literal(condition, values.dtype))
    return ~mask if condition.operator == "!=" else mask


def _compares_numbers_with_date(condition: Condition, numbers: Array) -> bool:
    """Return whether ``condition`` should compare the numeric column ``numbers`` as dates.

    It should for an ISO date literal. For a year such as 2000, ``numbers`` must parse as dates, and the column must
    have a time name, or else YYYYMMDD values and no amount name. Raise `InputError` for Unix times under any other
    non-amount name if the two interpretations select different rows.
    """
    if _ISO_DATE.fullmatch(condition.literal):
        return True
    dates = parse_numeric_dates(numbers.astype(float)) if _YEAR.fullmatch(condition.literal) else None
    if dates is None:
        return False
    if is_time_name(condition.column):
        return True
    if _is_amount_name(condition.column):
        return False
    has_compact_dates = np.nanmax(numbers) < _MIN_UNIX_TIME  # Every value is a valid date such as 20260301.
    if has_compact_dates:
        return True
    year = condition.literal
    if np.array_equal(_compare_dates(condition, dates), condition.compare(numbers, int(year))):
        return False
    raise InputError(
        f"column {condition.column!r} could hold Unix times, so {year} could be a year or a number; "
        f"write {year}-01 for a date, or {year}.0 for the number"
    )


def _is_amount_name(name: str) -> bool:
    """Return whether the column name ``name`` contains one of `AMOUNT_WORDS`."""
    return not AMOUNT_WORDS.isdisjoint(split_words(name))


def _evaluate_on_objects(condition: Condition, values: Array, column: EdgeColumn) -> Array:
    """Return the mask of the object column ``values`` for ``condition``, with ``!=`` evaluated as ``=``.

    Equality with a quoted literal compares text. A date or year literal compares dates if the column has any. Other
    orderings compare numbers, or raise `InputError`. Other equalities compare text and, for a numeric literal, apply
    `_add_equal_numbers`.
    """
    if condition.is_quoted and not condition.is_ordering:
        return _match_text(condition.literal, values)
    if _ISO_DATE.fullmatch(condition.literal) or _YEAR.fullmatch(condition.literal):
        has_dates = coerce_to_dates(values, condition.column, column.dayfirst).valid_count > 0
        if has_dates or (condition.is_ordering and not _YEAR.fullmatch(condition.literal)):
            return _compare_dates(condition, require_dates(values, condition.column, column.dayfirst))
    if condition.is_ordering:
        return _order_numbers(condition, values, column)
    mask = _match_text(condition.literal, values)
    return _add_equal_numbers(condition, values, mask, column) if is_amount(condition.literal) else mask


def _order_numbers(condition: Condition, values: Array, column: EdgeColumn) -> Array:
    """Return the mask of the object column ``values`` that meet the ordering ``condition`` as numbers.

    Integers are compared exactly. Raise `InputError` if the literal or a non-blank cell is not a number.
    """
    numbers = require_numbers(values, condition.column, column.decimal)
    literal = _parse_number_literal(condition, numbers.dtype)
    if set(map(type, values)) <= {int, type(None)}:  # Integers beyond 2^53 would tie as floats.
        return np.array([value is not None and condition.compare(value, literal) for value in values], bool)
    mask: Array = condition.compare(numbers, literal)
    return mask


def _add_equal_numbers(condition: Condition, values: Array, text_mask: Array, column: EdgeColumn) -> Array:
    """Return the mask of the ``values`` that equal the literal as numbers, or else ``text_mask``, the text matches.

    Numeric equality applies if every non-blank cell is a number, and the column has an amount name or the matches are
    whole numbers, such as ``100`` and ``100.00``. Otherwise a cell that is equal only as a number, such as ``1.10`` for
    ``1.1``, raises `InputError`, unless all cells are numeric and one matches as text. A literal of magnitude 2^53 or
    more is compared as text. A parsing error is raised only if ``text_mask`` selects nothing.
    """
    try:
        coerced = coerce_to_numbers(values, condition.column, column.decimal)
        literal = _parse_number_literal(condition, coerced.values.dtype)
    except InputError:
        if text_mask.any():
            return text_mask
        raise
    is_equal: Array = coerced.values == literal
    missed_cells = values[is_equal & ~text_mask]
    has_inexact_floats = abs(literal) >= 2**53
    if not len(missed_cells) or has_inexact_floats:
        return text_mask
    if not coerced.is_invalid.any():
        spellings = {condition.literal, *map(str, missed_cells)}
        if _is_amount_name(condition.column) or all(map(_WHOLE_AMOUNT.fullmatch, spellings)):
            return is_equal
        if text_mask.any():
            return text_mask
    cell = missed_cells[0]
    cause = f" because of {values[coerced.is_invalid.argmax()]!r:.40}" if coerced.is_invalid.any() else ""
    raise InputError(
        f"column {condition.column!r} holds text{cause}, and {cell!r} equals {condition.literal} only as a number; "
        f'quote the value to compare text, as in {condition.column}="{cell}", or use >= and <= to compare numbers'
    )


def _match_text(literal: str, values: Array) -> Array:
    """Return the mask of the ``values`` whose ``str`` equals ``literal``. None never matches.

    A `BipartiteId` also matches by its ``id`` alone. ``true`` and ``false`` match in lower, title and upper case.
    """
    spellings = {literal}
    if literal.lower() in ("true", "false"):
        spellings |= {literal.lower(), literal.title(), literal.upper()}

    def is_match(value: Any) -> bool:
        if isinstance(value, BipartiteId) and str(value.id) in spellings:
            return True
        return value is not None and str(value) in spellings

    return np.fromiter(map(is_match, values), bool, len(values))


def _compare_dates(condition: Condition, dates: Array) -> Array:
    """Return the mask of the ``dates`` that meet ``condition`` when truncated to the precision of its literal.

    So ``=2026-03`` selects the entire month. ``!=`` is evaluated as ``=``.
    """
    literal = _parse_date_literal(condition)
    mask: Array = condition.compare(dates.astype(literal.dtype), literal)
    return mask


def _parse_date_literal(condition: Condition) -> np.datetime64:
    """Parse the literal of ``condition`` as an ISO 8601 date or a year, at its own precision, or raise `InputError`."""
    text = condition.literal
    with suppress(ValueError):
        if _ISO_DATE.fullmatch(text) or re.fullmatch(r"\d{4}", text):
            return np.datetime64(text.removesuffix("Z"))
    raise InputError(f"column {condition.column!r} holds dates, and {text!r:.60} is not one; write it as in 2026-03-01")


def _parse_number_literal(condition: Condition, dtype: np.dtype[Any]) -> float:
    """Parse the literal of ``condition`` as an int, a float or an amount such as ``$1,000``, or raise `InputError`.

    If the column's ``dtype`` is boolean, ``true`` and ``false`` are accepted too.
    """
    text = condition.literal
    if dtype.kind == "b" and text.lower() in ("true", "false"):
        return text.lower() == "true"
    for number_type in (int, float):
        with suppress(ValueError):
            return number_type(text)
    with suppress(NumberFormatError):
        if is_amount(text):
            return float(parse_numbers([text]).numbers[0])
    raise InputError(f"column {condition.column!r} holds numbers, and {text!r:.60} is not one; write it as in 1000.5")
