"""Wrap a dataframe as a `Table`: pandas, polars, Arrow, or any other that narwhals supports."""

import sys
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from fiedler.io.tables.columns import ArrowColumn, Column, ObjectColumn
from fiedler.io.tables.table import Table
from fiedler.runtime.arrays import to_object_array

LabelledColumns: TypeAlias = list[tuple[Any, Column]]
"""Columns or index levels, each with its pandas label."""


def is_frame(value: object) -> bool:
    """Return whether ``value`` is an eager or a lazy dataframe."""
    if _is_pandas_frame(value):
        return True
    if not any(hasattr(type(value), name) for name in ("columns", "collect_schema")):
        return False
    import narwhals as nw

    return isinstance(nw.from_native(value, pass_through=True), nw.DataFrame | nw.LazyFrame)


def frame_to_table(frame: Any, name: str = "the dataframe", *, keyed: bool = False) -> Table:
    """Return ``frame`` as a table called ``name`` whose rows are numbered from 0. A lazy frame is collected.

    Named pandas index levels become the first columns. So does a single unnamed index if it repeats the column labels,
    or if ``keyed`` and it is not integers.
    """
    if _is_pandas_frame(frame):
        return _convert_pandas_frame(frame, name, keyed=keyed)
    import narwhals as nw

    wrapped_frame = nw.from_native(frame)
    eager_frame = wrapped_frame.collect() if isinstance(wrapped_frame, nw.LazyFrame) else wrapped_frame
    columns = [_convert_narwhals_series(series) for series in eager_frame.iter_columns()]
    names = [str(label).strip() for label in eager_frame.columns]
    return Table(name, names, columns, len(eager_frame), "row {}".format)


def _convert_pandas_frame(frame: Any, name: str, *, keyed: bool) -> Table:
    """Return the pandas ``frame`` as a table called ``name``. ``keyed`` is as in `frame_to_table`."""
    columns = [(label, _convert_pandas_values(values)) for label, values in frame.items()]
    levels: LabelledColumns = []
    may_use_index = keyed or frame.index.names != [None] or len(frame) == len(frame.columns)
    if may_use_index:
        for level, label in enumerate(frame.index.names):
            levels.append((label, _convert_pandas_values(frame.index.get_level_values(level))))
    table = make_indexed_table(name, columns, levels, len(frame), "row {}".format, keyed=keyed)
    axis_name = frame.columns.name
    return replace(table, column_axis_name=None if axis_name is None else str(axis_name))


def _convert_narwhals_series(series: Any) -> Column:
    import narwhals as nw

    if series.dtype == nw.Object:
        return ObjectColumn(to_object_array(series.to_list()))
    column = ArrowColumn(series.to_arrow())
    if isinstance(series.dtype, nw.Enum):  # Some polars versions export an Enum as an unordered dictionary.
        column.category_order = list(series.dtype.categories)
    return column


def make_indexed_table(
    name: str,
    columns: LabelledColumns,
    levels: LabelledColumns,
    row_count: int,
    describe_row: Callable[[int], str],
    *,
    keyed: bool,
) -> Table:
    """Return a table of a pandas frame's ``columns``, preceded by those index ``levels`` that hold data.

    A single unnamed level holds data if it repeats the column labels, or if ``keyed`` and it is not integers.
    """
    labels = [label for label, _ in columns]
    has_header = labels != list(range(len(labels)))
    integer_index = None
    if len(levels) == 1 and not levels[0][0]:
        index_column = levels[0][1]
        is_square = has_header and row_count == len(labels)
        is_matrix = is_square and set(map(str, index_column.dictionary_encoding[0])) == set(map(str, labels))
        holds_data = is_matrix or (keyed and index_column.integers is None)
        if not holds_data:
            levels = []
            integer_index = index_column.integers if keyed else None
    elif not has_header and not any(label for label, _ in levels):
        columns = list(enumerate(column for _, column in [*levels, *columns]))
        levels = []

    index_columns = [(label or "", column) for label, column in levels if label is None or label not in labels]
    columns = [*index_columns, *columns]
    labels = [label for label, _ in columns]
    has_header = has_header or bool(levels)
    names = [str(label if has_header else label + 1).strip() for label in labels]
    table_columns = [column for _, column in columns]
    return Table(name, names, table_columns, row_count, describe_row, has_header, labels=labels, index=integer_index)


def _is_pandas_frame(value: object) -> bool:
    """Return whether ``value`` is a pandas DataFrame, without importing pandas."""
    return isinstance(value, getattr(sys.modules.get("pandas"), "DataFrame", ()))


def _convert_pandas_values(values: Any) -> Column:
    """Return the pandas Series or Index ``values`` as a column. Periods and intervals become strings.

    The result is an `ObjectColumn` for objects that are not all strings, and otherwise an `ArrowColumn`.
    """
    import pyarrow as pa

    value_dtype = getattr(values.dtype, "categories", values).dtype
    if str(value_dtype).startswith(("period", "interval")):  # Arrow would expose their internal representation.
        values = values.astype(object).map(str, na_action="ignore").astype(object)
    if values.dtype == object and set(map(type, values)) != {str}:
        cells = to_object_array(values.tolist())
        cells[values.isna()] = None
        return ObjectColumn(cells)
    if isinstance(values.dtype, np.dtype):
        values = values.to_numpy()
    return ArrowColumn(pa.array(values, from_pandas=True))
