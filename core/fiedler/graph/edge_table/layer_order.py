"""The order of layers that are named by text: as declared, by the calendar, or by the numbers in their names."""

import re
from collections.abc import Sequence
from typing import Any

from fiedler.graph.edge_table.dates import MONTH_NAMES, find_name_index

_WEEKDAY_NAMES = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_TOKEN = re.compile(r"\d{1,18}|[^\W\d_]+")
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)|(?<=[A-Za-z][-'])\d\d$")
"""Four digits, or the last two of a label such as Excel's ``Jan-26``."""
_PERIOD_LABEL = re.compile(r"(?i)(?:(?:q|h|w|wk|week|quarter|month) ?)?\d\d?\W+\d{4}")


def order_layer_names(names: Sequence[Any], declared_order: Sequence[Any] | None) -> list[int]:
    """Return the indices of ``names`` in layer order, which is ``declared_order`` if that contains them all.

    Otherwise strings are sorted chronologically if all are calendar periods, or else in natural order. Other ``names``
    keep their order.
    """
    indices = range(len(names))
    if declared_order is not None and set(declared_order).issuperset(names):
        keys: list[Any] = [list(declared_order).index(name) for name in names]
    elif all(isinstance(name, str) for name in names):
        keys = _compute_calendar_keys(names) or list(map(_compute_natural_key, names))
    else:
        return list(indices)
    return sorted(indices, key=keys.__getitem__)


def _compute_calendar_keys(names: Sequence[str]) -> list[Any] | None:
    """Return a sort key, with the year first, for each of ``names``, such as ``Jan 2026``, ``Q1 2026`` or ``Mon``.

    Return None unless all are numbered periods, all have a month name, or all have a weekday name.
    """
    if all(map(_PERIOD_LABEL.fullmatch, names)):
        return [(_find_year(name), _compute_natural_key(name)) for name in names]
    for calendar_names in (MONTH_NAMES, _WEEKDAY_NAMES):
        ordinals = [_find_ordinal(name, calendar_names) for name in names]
        if None not in ordinals:
            pairs = zip(names, ordinals, strict=True)
            return [(_find_year(name), ordinal, _compute_natural_key(name)) for name, ordinal in pairs]
    return None


def _find_year(name: str) -> int:
    """Return the year in ``name`` as written, such as 2026, or 26 for ``Jan-26``, or 0 if there is none."""
    match = _YEAR.search(name)
    return int(match[0]) if match else 0


def _find_ordinal(name: str, calendar_names: Sequence[str]) -> int | None:
    """Return the index in ``calendar_names`` of the first word of ``name`` that is or abbreviates one, or None."""
    ordinals = (find_name_index(word, calendar_names) for word in _TOKEN.findall(name))
    return next((ordinal for ordinal in ordinals if ordinal is not None), None)


def _compute_natural_key(name: str) -> list[Any]:
    """Return a key that compares runs of digits as numbers, so that ``week2`` precedes ``week10``."""
    tokens = re.split(r"([0-9]{1,18})", name)
    return [int(token) if index % 2 else token for index, token in enumerate(tokens)]
