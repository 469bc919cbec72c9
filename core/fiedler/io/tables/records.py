"""Rows with named fields as a table: a database cursor, named tuples, ``sqlite3.Row`` objects or dicts."""

from collections.abc import Iterable, Mapping, Sequence
from operator import itemgetter
from typing import Any

from fiedler.graph.node_attributes import records_to_columns
from fiedler.io.tables.arrow import to_arrow_numbers
from fiedler.io.tables.columns import ArrowColumn, Column, ObjectColumn
from fiedler.io.tables.table import Table
from fiedler.runtime.arrays import pack_homogeneous_numbers, to_object_array
from fiedler.runtime.errors import InputError


def is_cursor(obj: Any) -> bool:
    """Return whether ``obj`` is a DB-API cursor."""
    return hasattr(obj, "fetchall") and hasattr(obj, "description")


def read_cursor(cursor: Any) -> Table:
    """Fetch the remaining rows of the DB-API ``cursor`` as a table, or raise `InputError` if it has no result set."""
    if cursor.description is None:
        raise InputError("this cursor has no result; execute a SELECT statement on it first")
    names = [str(column[0]) for column in cursor.description]
    rows = cursor.fetchall()
    if rows and isinstance(rows[0], Mapping):
        rows = [list(row.values()) for row in rows]
    return _make_table("the cursor", names, _transpose(rows, len(names)))


def read_records(rows: Sequence[Any]) -> Table | None:
    """Return ``rows`` as a table, or None if there are none, their types differ or their fields have no names."""
    if not rows or len(set(map(type, rows))) > 1:
        return None
    first_row = rows[0]
    if isinstance(first_row, Mapping):
        columns = records_to_columns(rows)
        return _make_table("the records", list(columns), columns.values())
    if hasattr(first_row, "_fields"):
        names = list(first_row._fields)
    elif hasattr(first_row, "keys"):
        names = list(first_row.keys())
    else:
        return None
    return _make_table("the records", names, _transpose(rows, len(names)))


def _transpose(rows: Sequence[Any], column_count: int) -> list[list[Any]]:
    return [list(map(itemgetter(index), rows)) for index in range(column_count)]


def _make_table(name: str, column_names: Sequence[str], columns: Iterable[list[Any]]) -> Table:
    value_lists = list(columns)
    row_count = len(value_lists[0]) if value_lists else 0
    return Table(name, column_names, list(map(_make_column, value_lists)), row_count, "row {}".format)


def _make_column(values: list[Any]) -> Column:
    """Return ``values`` as an `ArrowColumn` if all are floats or all are ints within int64, else an `ObjectColumn`."""
    numbers = pack_homogeneous_numbers(values)
    return ObjectColumn(to_object_array(values)) if numbers is None else ArrowColumn(to_arrow_numbers(numbers))
