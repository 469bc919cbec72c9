"""Build polars and pandas dataframes whose columns have plain types, which databases accept."""

import datetime
from collections.abc import Mapping
from decimal import Decimal
from importlib.util import find_spec
from itertools import chain
from operator import length_hint
from typing import Any, Literal

import numpy as np

from fiedler.runtime.arrays import Array, compute_offsets, to_object_array
from fiedler.runtime.errors import InputError, UnsupportedError, format_unknown_name

Library = Literal["polars", "pandas"]
_MAX_DECIMAL_DIGITS = 38
_INFERRED_TYPES = (str, float, bool, bytes, Decimal, datetime.date, datetime.datetime, datetime.timedelta)
"""The Python types for which polars infers a lossless column type."""
_stringified_id_types: set[type] = set()


def register_stringified_id_type(id_type: type) -> None:
    """Make dataframes store ids of ``id_type`` as strings, formatted as in files."""
    _stringified_id_types.add(id_type)


def make_frame(columns: Mapping[str, Array], library: str = "polars", *, stringify_ids: bool = True) -> Any:
    """Return ``columns`` as a dataframe of ``library``, which is "polars" or "pandas".

    With ``stringify_ids``, ids of a type passed to `register_stringified_id_type`, such as bipartite ids, become
    strings. Raise `InputError` for another ``library``, and `UnsupportedError` if pandas is requested but not
    installed.
    """
    plain_columns = dict(columns)
    if stringify_ids:
        plain_columns = {name: _stringify_structured_ids(column) for name, column in columns.items()}
    if library == "polars":
        import polars as pl

        return pl.DataFrame([_make_series(name, column) for name, column in plain_columns.items()])
    if library != "pandas":
        raise InputError(format_unknown_name("dataframe library", library, ("polars", "pandas")))
    if not find_spec("pandas"):
        raise UnsupportedError('pandas is not installed; run `pip install pandas`, or use to_frame("polars")')
    import pandas as pd

    return pd.DataFrame(plain_columns)


def _stringify_structured_ids(column: Array) -> Array:
    """Return ``column`` with the ids of a registered type as text, also inside lists."""
    if column.dtype != object:
        return column
    value_types = set(map(type, column))
    if list in value_types:
        value_types.update(type(value[0]) for value in column if type(value) is list and value)
    if _stringified_id_types.isdisjoint(value_types):
        return column

    def stringify_value(value: Any) -> Any:
        if type(value) is list:
            return list(map(stringify_value, value))
        return str(value) if type(value) in _stringified_id_types else value

    return to_object_array(list(map(stringify_value, column)))


def _make_series(name: str, column: Array) -> Any:
    """Return ``column`` as a polars series, of type Object if no other type is lossless, as for tuples or mixed ids.

    An object column that is empty or all None has the type String.
    """
    import polars as pl

    if column.dtype != object:
        return pl.Series(name, column)
    values = column.tolist()
    value_types = set(map(type, values)) - {type(None)}
    if not value_types:
        return pl.Series(name, values, pl.String)
    if value_types == {int}:
        return _make_integer_series(name, values)
    if value_types == {list}:
        return _make_list_series(name, values)
    if len(value_types) == 1 and value_types.issubset(_INFERRED_TYPES):
        return pl.Series(name, values)
    return pl.Series(name, values, pl.Object)


def _make_integer_series(name: str, values: list[int | None]) -> Any:
    """Return a series of the first type that holds ``values``: Int64, UInt64, Decimal or String."""
    import polars as pl

    integers = [value for value in values if value is not None]
    minimum = min(integers)
    maximum = max(integers)
    if minimum >= -(2**63) and maximum < 2**63:
        return pl.Series(name, values, pl.Int64)
    if minimum >= 0 and maximum < 2**64:
        return pl.Series(name, values, pl.UInt64)
    texts = pl.Series(name, [None if value is None else str(value) for value in values], pl.String)
    if max(-minimum, maximum) < 10**_MAX_DECIMAL_DIGITS:
        return texts.cast(pl.Decimal(_MAX_DECIMAL_DIGITS, 0))
    return texts


def _make_list_series(name: str, lists: list[list[Any] | None]) -> Any:
    """Return ``lists`` as a polars List series, or as an Object series if an item is None or has no lossless type.

    It is built in Arrow, since polars would make a series of each list.
    """
    import polars as pl
    import pyarrow as pa

    items = _make_series(name, to_object_array(list(chain.from_iterable(filter(None, lists)))))
    if items.dtype == pl.Object or items.has_nulls():
        return pl.Series(name, lists, pl.Object)
    offsets = pl.Series(compute_offsets(np.fromiter(map(length_hint, lists), np.int64, len(lists))))
    is_missing = pl.Series([value is None for value in lists])
    array = pa.LargeListArray.from_arrays(offsets.to_arrow(), items.to_arrow(), mask=is_missing.to_arrow())
    return pl.DataFrame(pa.table({name: array})).to_series()  # polars 1.35 to 1.38 corrupt a Series made directly
