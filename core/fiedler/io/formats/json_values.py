"""Convert between JSON and Python values, for graphs, tables and messages."""

import json
import math
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any

import numpy as np

from fiedler.contract.format import Source
from fiedler.io.formats.document import make_nesting_error
from fiedler.runtime.arrays import Array
from fiedler.runtime.settings import get_call_settings

Record = dict[str, Any]
_NON_DELIMITER_BYTES = bytes(set(range(256)) - set(b'"[]{}'))


def parse_json(source: Source, parse_float: Callable[[str], Any] | None = None) -> Any:
    """Parse ``source`` as JSON, or raise if it is malformed or exceeds ``limits.nesting``."""
    text = source.text()
    if _measure_depth(text) > get_call_settings().limits.nesting:
        raise make_nesting_error(source)
    try:
        return json.loads(text, parse_float=parse_float)
    except json.JSONDecodeError as error:
        raise source.error(f"this is not JSON: {error.msg}, at column {error.colno}", error.lineno) from None
    except ValueError as error:  # An integer of thousands of digits.
        raise source.error(str(error).partition(";")[0]) from None


def _measure_depth(text: str) -> int:
    """Return the maximum nesting depth of the brackets in ``text`` that are outside strings."""
    data = text.encode(errors="replace").replace(b"\\\\", b"").replace(b'\\"', b"")
    delimiters = np.frombuffer(data.translate(None, _NON_DELIMITER_BYTES), np.uint8)
    is_quote = delimiters == ord('"')
    brackets = delimiters[~np.logical_xor.accumulate(is_quote) & ~is_quote]
    is_opening = (brackets == ord("[")) | (brackets == ord("{"))
    return int(np.where(is_opening, 1, -1).cumsum().max(initial=0))


def convert_json_ids(source: Source, values: list[Any]) -> list[Any]:
    """Convert the JSON ``values`` to node ids. A list becomes a tuple, as in networkx, and an object is an error."""
    if set(map(type, values)) <= {str, int}:
        return values
    return [_convert_json_id(source, value) for value in values]


def _convert_json_id(source: Source, value: Any) -> Any:
    if isinstance(value, dict):
        raise source.error(f"an id can't be an object: {value!r:.60}")
    return tuple(_convert_json_id(source, item) for item in value) if isinstance(value, list) else value


def to_json_value(value: Any) -> Any:
    """Convert ``value`` recursively to JSON types. A non-finite float becomes None, and an unknown type a string.

    A Decimal becomes a number only if it round-trips as a float.
    """
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): to_json_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_json_value(item) for item in value]
    if isinstance(value, Decimal) and _round_trips_as_float(value):
        return float(value) if value.as_tuple().exponent else int(value)
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, str | int) else str(value)


def _round_trips_as_float(value: Decimal) -> bool:
    return value.is_finite() and Decimal(repr(float(value))) == value


def to_row_dicts(columns: Mapping[str, Array]) -> list[Record]:
    """Convert ``columns`` to one dict per row."""
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]
