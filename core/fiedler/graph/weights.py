"""Selection of the weight attribute, and conversion and validation of weights on input."""

from collections.abc import Callable, Iterable, Sequence
from enum import Enum
from typing import Any, TypeAlias

import numpy as np

from fiedler.runtime.arrays import Array, pack_homogeneous_numbers
from fiedler.runtime.errors import InputError, MalformedError, format_items, format_unknown_name
from fiedler.runtime.notes import Note, make_count_notes


class Auto(Enum):
    AUTO = "auto"

    def __repr__(self) -> str:
        return "AUTO"


AUTO = Auto.AUTO
"""The default for ``weight``: the attribute or column called weight, in any letter case, if there is one."""

Weight: TypeAlias = str | int | Auto | None


def choose_weight(weight: Weight, names: Iterable[Any], defaults: Sequence[str] = ("weight",)) -> Any:
    """Return the element of ``names`` that ``weight`` selects, preferring an exact to a case-insensitive match.

    `AUTO` tries ``defaults`` in order. Return None if ``weight`` is None or no default matches. Raise `InputError` if
    the match is ambiguous or an explicit ``weight`` is not found.
    """
    if weight is None:
        return None
    available_names = list(names)
    candidates = defaults if weight is AUTO else [weight]
    for candidate in candidates:
        if candidate in available_names:
            return candidate
        matches = [name for name in available_names if str(name).casefold() == str(candidate).casefold()]
        if len(matches) > 1:
            raise InputError(f"{format_items(sorted(matches))} could each be the weight; name one with weight=")
        if matches:
            return matches[0]
    if weight is AUTO:
        return None
    raise InputError(format_unknown_name("weight", weight, available_names))


def make_unread_notes(names: Iterable[Any], *used_names: Any, description: str = "edge attributes") -> list[Note]:
    """Return the note that lists the ``names`` outside ``used_names`` as not read, or no note if there are none."""
    unread_names = [name for name in names if name not in used_names]
    if not unread_names:
        return []
    return [Note(f"{description} left out", "unread", len(unread_names), format_items(unread_names, max_count=20))]


def make_default_weight_notes(edge_count: int) -> list[Note]:
    """Return the note that ``edge_count`` edges got the default weight, or no note for zero."""
    return make_count_notes("remark", edge_count, "edge", "without a weight given weight 1")


def fill_missing_weights(values: list[Any], notes: list[Note]) -> Any:
    """Return ``values`` with 1 in place of each None, and append the count of those to ``notes``."""
    numbers = pack_homogeneous_numbers(values)
    if numbers is not None:
        return numbers
    missing_count = values.count(None)
    if not missing_count:
        return values
    notes += make_default_weight_notes(missing_count)
    return [1 if value is None else value for value in values]


def to_float_array(values: Any) -> Array:
    """Convert ``values`` to float64, with NaN for each value that is not a real number."""
    try:
        array = pack_homogeneous_numbers(values) if isinstance(values, list) else None
        if array is None:
            array = np.asarray(values)
        if array.dtype.kind in "cmM" or array.ndim != 1:
            raise TypeError
        return array.astype(np.float64, copy=False)
    except (TypeError, ValueError, OverflowError):
        return np.array([_to_float_or_nan(value) for value in values], np.float64)


def validate_weights(values: Any, format_edge: Callable[[int], str]) -> Array:
    """Return ``values`` as finite float64 weights, or raise an error that names the edge by ``format_edge(index)``."""
    weights = to_float_array(values)
    is_finite = np.isfinite(weights)
    if is_finite.all():
        return weights
    invalid_index = int(is_finite.argmin())
    invalid_value = next(value for index, value in enumerate(values) if index == invalid_index)
    if isinstance(invalid_value, np.generic):
        invalid_value = invalid_value.item()
    raise MalformedError(
        f"{format_edge(invalid_index)}: weight {invalid_value!r:.60} is not a finite number; "
        "fix it, or pass weight=None"
    )


def _to_float_or_nan(value: Any) -> float:
    if isinstance(value, complex | np.complexfloating | np.ndarray):
        return np.nan
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return np.nan
